"""What Git knows: the text of a file that no session saw whole, and the line ends of any."""

import os
import posixpath
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from recover_fast.clients.edits import Checkout
from recover_fast.rebuilding.marks import Marks
from recover_fast.rebuilding.project import Project
from recover_fast.rebuilding.timeline import NEVER
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.system.git import Git

_BLOBS_HELD = 300
_TRUE = ("true", "yes", "on", "1", "")


class Stored(Struct, frozen=True, gc=False):
    marks: Marks = Marks()
    """Of the file in `HEAD`."""
    is_converted: bool = False
    """Git turns its CRLF into LF on the way in."""
    gets_crlf: bool = False
    """Git turns its LF into CRLF on the way out."""


class Commits:
    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._settings = settings
        self._checkout = Checkout("HEAD")
        self.checked_out_at = NEVER
        self.stored: dict[str, Stored] = {}

    def note(self, checkout: Checkout, time: datetime) -> None:
        if checkout.commit.isascii() and checkout.commit.isalnum():
            self._checkout, self.checked_out_at = checkout, time

    def was_clean(self, path: str) -> bool:
        """Whether `git status` left the file out when the commit was noted."""
        status, name = self._checkout.status, posixpath.basename(path)
        is_never_quoted = name.isascii() and name.isprintable() and not set(name) & set('"\\')
        return status is not None and is_never_quoted and name not in status

    def text(self, path: str) -> str | None:
        name = self._project.relative(path)
        blob = self._blobs(self._checkout.commit, [name]).get(name) if name else None
        return None if blob is None else blob.decode(errors="surrogateescape")

    def look_up(self, wanted: set[str]) -> None:
        """Add these names to `stored`."""
        folder, names = self._project.folder, sorted(wanted - self.stored.keys())
        if not names:
            return
        attributes = self._git.attributes(folder, ("text", "eol"), names) if self._is_there else {}
        # Git reads its trees again for each name that it is asked, even one that it lacks.
        known = [name for name in names if self._committed is None or name in self._committed]
        marks: dict[str, Marks] = {}
        for start in range(0, len(known), _BLOBS_HELD):
            blobs = self._blobs("HEAD", known[start : start + _BLOBS_HELD])
            marks |= {name: Marks.of(blob) for name, blob in blobs.items()}
        for name in names:
            conversions = self._conversions(**attributes.get(name, {}))
            self.stored[name] = Stored(marks.get(name, Marks()), *conversions)

    def is_executable(self, name: str) -> bool:
        return (self._committed or {}).get(name, False)

    @cached_property
    def _committed(self) -> dict[str, bool] | None:
        return self._git.committed(self._project.folder) if self._is_there else {}

    def _conversions(self, text: str | None = None, eol: str | None = None) -> tuple[bool, bool]:
        """On the way in and on the way out, by the rules of gitattributes(5)."""
        if text == "unset":
            return False, False
        if eol in ("lf", "crlf"):
            return True, eol == "crlf"
        autocrlf = self._config.get("core.autocrlf")
        if autocrlf in (*_TRUE, "input"):
            return True, autocrlf != "input"
        return bool(text), bool(text) and self._config.get("core.eol") == "crlf"

    @cached_property
    def _config(self) -> dict[str, str]:
        home, pattern = self._settings.home, r"^core\.(autocrlf|eol)$"
        own = (
            os.path.join(home.folder(".config", "XDG_CONFIG_HOME"), "git", "config"),
            os.path.join(home.path, ".gitconfig"),
        )
        found = [self._git.values(home.path, pattern, file) for file in own if os.path.isfile(file)]
        if self._is_there:
            found.append(self._git.values(self._project.folder, pattern))
        return {key: value.lower() for config in found for key, value in config}

    @cached_property
    def _is_there(self) -> bool:
        return os.path.isdir(self._project.folder)

    def _blobs(self, commit: str, names: Sequence[str]) -> dict[str, bytes]:
        return self._git.blobs(self._project.folder, commit, names) if self._is_there else {}

    @cached_property
    def _git(self) -> "Git":
        from recover_fast.system.git import Git

        return Git(self._settings.recovery_limits)
