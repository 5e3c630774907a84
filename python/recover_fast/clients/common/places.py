"""Names for files that hold on any machine: their paths in a home where nothing was moved."""

import os
from functools import cached_property

from recover_fast.clients import ADAPTERS
from recover_fast.clients.base import Variable
from recover_fast.model import Client
from recover_fast.system.settings import Settings

ELSEWHERE = "recover-fast-elsewhere"
"""Stands for the root of the disk, for a file outside the home and every client's folder."""

_ADAPTERS = [ADAPTERS[client] for client in Client]
_KEYS = {key.name: key for adapter in _ADAPTERS for key in adapter.config_keys}
_VARIABLES = (
    Variable("XDG_CONFIG_HOME", ".config"),
    Variable("XDG_DATA_HOME", ".local/share"),
    Variable("XDG_STATE_HOME", ".local/state"),
    *(variable for adapter in _ADAPTERS for variable in adapter.variables),
)

CONFIGURABLE = {name: key.place for name, key in _KEYS.items()}
"""The place that each key of the config's `[paths]` moves."""
SIDE_PLACES = (
    *(key.place for key in _KEYS.values() if not key.replaces),
    *(place for adapter in _ADAPTERS for place in adapter.often_linked),
)
"""Where the clients keep what goes with their sessions, outside their roots."""
VARIABLES = tuple(dict.fromkeys(variable.name for variable in _VARIABLES))
"""Every one that says where some client's sessions are."""


class Places:
    """Turns the paths of one home into places, and places into its paths."""

    def __init__(self, settings: Settings) -> None:
        home = self._home = settings.home
        self._folders = {"": os.path.realpath(home.path)}
        for variable in _VARIABLES:
            if variable.place and home.variables.get(variable.name):
                folder = home.folder("", variable.name)
                self._folders[variable.place] = os.path.join(folder, variable.inside)
        for name, path in settings.client_paths.items():
            key = _KEYS[name]
            is_database = key.database and path.endswith(os.path.splitext(key.database)[1])
            self._folders[f"{key.place}/{key.database}" if is_database else key.place] = path
            if key.moves_parent and os.path.basename(path) == os.path.basename(key.place):
                self._folders[os.path.dirname(key.place)] = os.path.dirname(path)
        known = [variable.place for variable in _VARIABLES if variable.place]
        known += (*CONFIGURABLE.values(), *SIDE_PLACES)
        self._folders |= {
            place: os.path.realpath(self.path_of(place)) for place in (*known, *self._folders)
        }
        self._places = {folder: place for place, folder in self._folders.items()}
        self._places[self._folders[""]] = ""

    def place_of(self, path: str) -> str:
        folder = path
        while folder not in self._places:
            folder, separator, _ = folder.rpartition(os.sep)
            if not separator:
                return ELSEWHERE + path
        return (self._places[folder] + path[len(folder) :]).lstrip("/")

    def path_of(self, place: str) -> str:
        original = place.removeprefix(ELSEWHERE)
        if original != place and original.startswith(self._roots):
            return original  # A client here looks there too, as through a link to another disk.
        known = place
        while known not in self._folders:
            known = known.rpartition("/")[0]
        return os.path.normpath(f"{self._folders[known]}/{place[len(known) :]}")

    @cached_property
    def _roots(self) -> tuple[str, ...]:
        roots = (root for adapter in ADAPTERS.values() for root in adapter.roots(self._home))
        return tuple(os.path.join(os.path.realpath(root), "") for root in roots)


def is_place(text: str) -> bool:
    """Whether it stays inside whichever folder it is put in."""
    return "\0" not in text and {"", ".", ".."}.isdisjoint(text.split("/"))
