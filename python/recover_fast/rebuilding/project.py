"""Where the project is, however a transcript spells its paths."""

import os
import posixpath
import re
from functools import cached_property

from recover_fast.clients.edits import is_windows, resolved
from recover_fast.sessions.filters import Filters
from recover_fast.system.files import read_regular
from recover_fast.system.limits import MIB

_LONGEST_PATH = 4_096
_LARGEST_ON_DISK = 64 * MIB


class Project:
    def __init__(self, filters: Filters) -> None:
        self._filters = filters
        typed = filters.project or "."
        self.folder = typed if is_windows(typed) else os.path.abspath(typed)
        """As it is, or was, on the disk."""
        self.root = posixpath.normpath(resolved(self.folder, None) or self.folder)
        self._prefix = f"{self.root.rstrip('/')}/"
        self._near: dict[str, bool] = {}
        self._places: dict[str, str] = {}

    def place(self, path: str, cwd: str | None) -> str | None:
        """The one name of a file in the workspace. None if it depends on an unknown folder."""
        absolute = resolved(path, cwd)
        if absolute is None or len(absolute) > _LONGEST_PATH:
            return None
        if not (absolute.startswith("/") or is_windows(absolute)):
            return None
        if (place := self._places.get(absolute)) is None:
            place = posixpath.normpath(absolute).replace("//", "/")
            if (inside := self._filters.relative(place)) is not None:
                place = self._prefix + inside if inside else self.root
            self._places[absolute] = place
        return place

    def relative(self, place: str) -> str | None:
        return place[len(self._prefix) :] if place.startswith(self._prefix) else None

    def within(self, typed: str) -> str:
        """A path or glob that may have been given in full, as one relative to the project."""
        place = self.place(typed, None)
        return "." if place == self.root else (place and self.relative(place)) or typed

    def is_near(self, folder: str) -> bool:
        """Whether a folder is in the project, or the project in it."""
        if (known := self._near.get(folder)) is None:
            filters = self._filters
            known = self._near[folder] = filters.has_folder([folder]) or filters.lies_under(folder)
        return known

    def is_named_in(self, text: str) -> bool:
        return re.search(self.naming, text, re.IGNORECASE) is not None

    @cached_property
    def naming(self) -> str:
        """A regular expression for the end of a path that leads to the project from elsewhere."""
        endings = []
        for folder in self._filters.folders:
            parent, name = map(_escaped, f"/{folder}".split("/")[-3:-1])
            if folder.startswith("/") or is_windows(folder):
                endings.append(rf"(?:{parent}|\.\.|~|HOME)[/\\]{name}(?:[^a-z0-9_.-]|$)")
        return "|".join(dict.fromkeys(endings))


def on_disk(folder: str, name: str) -> bytes | None:
    """None if there is no such file. Raises OSError or ValueError if it cannot be read."""
    try:
        return read_regular(os.path.join(folder, name), _LARGEST_ON_DISK).data
    except (FileNotFoundError, NotADirectoryError):
        return None


def _escaped(text: str) -> str:
    """In a way that both Python and the scanner read."""
    return re.sub(r"[\\.+*?()|\[\]{}^$]", r"\\\g<0>", text.encode(errors="replace").decode())
