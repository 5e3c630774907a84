"""What is known of one file."""

import contextlib
from datetime import datetime

from msgspec import Struct

from recover_fast.model import Session
from recover_fast.rebuilding.timeline import NEVER

FROM_GIT = "it starts from Git's copy, and nothing shows that it had no uncommitted changes"
"""The disk can settle this doubt, so any other takes its place."""
TRIMMED = "the client's record of it leaves out blank space at its ends"


class File(Struct, gc=False):
    held: str | bytes | None = None
    """Its text, or None if nothing is known of it. A deleted file keeps its last text."""
    doubt: str | None = None
    suspects_seen: int = 0
    """How many steps that may have changed any file came before its text was last certain."""
    certain_at: datetime = NEVER
    gone: str | None = None
    """What deleted it."""
    moved: bool = False
    """Its text lives on under another name in the project."""
    verbatim: bool = True
    """False if it is known only as a client showed it, which hides CRLF."""
    end_unknown: bool = False
    """Whether it ends in a newline was not shown."""
    open_ended: bool = False
    """Its last gap stands for any number of lines."""
    session: Session | None = None
    time: datetime = NEVER
    """When, and in which session, its text last changed or was first seen."""
    used_by: Session | None = None
    used_until: datetime = NEVER
    changed_until: datetime = NEVER
    copied_until: datetime = NEVER

    @property
    def text(self) -> str | None:
        return self.held.decode() if isinstance(self.held, bytes) else self.held

    def add_doubt(self, doubt: str | None) -> None:
        if doubt and self.doubt in (None, FROM_GIT):
            self.doubt = doubt

    def pack(self) -> None:
        """Hold it as UTF-8: a string with one emoji in it takes four bytes a character."""
        if isinstance(self.held, str):
            with contextlib.suppress(UnicodeEncodeError):  # It has gaps or stray bytes.
                self.held = self.held.encode()
