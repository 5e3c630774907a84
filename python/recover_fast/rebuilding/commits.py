"""The text that Git holds for a file which a session changed without ever seeing it whole."""

import os
import posixpath
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from recover_fast.clients.edits import Checkout
from recover_fast.rebuilding.project import Project
from recover_fast.rebuilding.timeline import NEVER
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.system.git import Git


class Commits:
    def __init__(self, project: Project, settings: Settings) -> None:
        self._project = project
        self._settings = settings
        self._checkout = Checkout("HEAD")
        self.checked_out_at = NEVER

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
        blob = self.blobs(self._checkout.commit, [name]).get(name) if name else None
        return None if blob is None else blob.decode(errors="surrogateescape")

    def blobs(self, commit: str, names: Sequence[str]) -> dict[str, bytes]:
        folder = self._project.folder
        return self._git.blobs(folder, commit, names) if names and os.path.isdir(folder) else {}

    @cached_property
    def _git(self) -> "Git":
        from recover_fast.system.git import Git

        return Git(self._settings.recovery_limits)
