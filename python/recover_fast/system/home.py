"""Where a user's programs keep their files."""

import os
import sys
from collections.abc import Mapping

from msgspec import Struct

_APP_DATA = {
    "linux": ("XDG_CONFIG_HOME", ".config"),
    "darwin": ("", "Library/Application Support"),
    "win32": ("APPDATA", "AppData/Roaming"),
}
_CACHES = {
    "linux": ("XDG_CACHE_HOME", ".cache"),
    "darwin": ("XDG_CACHE_HOME", "Library/Caches"),
    "win32": ("LOCALAPPDATA", "AppData/Local"),
}
_STATES = {
    "linux": ("XDG_STATE_HOME", ".local/state"),
    "darwin": ("XDG_STATE_HOME", "Library/Application Support"),
    "win32": ("LOCALAPPDATA", "AppData/Local"),
}

HALF_MADE_CHANGE = ("journal", "applying.json")
"""There while a change renames its files. Every run looks, without importing the journal."""


class Home(Struct, frozen=True):
    """A home folder, with the environment variables that move things out of it."""

    path: str
    variables: Mapping[str, str] = {}

    @classmethod
    def current(cls) -> "Home":
        return cls(os.path.expanduser("~"), os.environ)

    def folder(self, default: str, variable: str = "") -> str:
        """The folder that `variable` names if it is set, else `default` under the home."""
        moved = self.variables.get(variable)
        return os.path.abspath(os.path.expanduser(moved) if moved else f"{self.path}/{default}")

    def app_data(self) -> list[str]:
        """Where desktop programs keep data, on every OS: a home may come from another one."""
        return [self.folder(default, variable) for variable, default in _APP_DATA.values()]

    def own_cache(self) -> str:
        variable, default = _CACHES.get(sys.platform, _CACHES["linux"])
        return os.path.join(self.folder(default, variable), "recover-fast")

    def own_state(self) -> str:
        variable, default = _STATES.get(sys.platform, _STATES["linux"])
        return os.path.join(self.folder(default, variable), "recover-fast")

    def own_config(self) -> str:
        variable, default = _APP_DATA.get(sys.platform, _APP_DATA["linux"])
        return os.path.join(self.folder(default, variable), "recover-fast", "config.toml")


def state_path(*names: str) -> str:
    """A place in our own state folder, whichever home is being read."""
    return os.path.join(Home.current().own_state(), *names)
