"""What is known of one file."""

from datetime import datetime

from msgspec import Struct

from recover_fast.model import Session
from recover_fast.rebuilding.marks import Marks, marks_by_size
from recover_fast.rebuilding.spool import Spool, Spooled
from recover_fast.rebuilding.timeline import NEVER

FROM_GIT = "it starts from Git's copy, and nothing shows that it had no uncommitted changes"
"""The disk can settle this doubt, so any other takes its place."""
TRIMMED = "the client's record of it leaves out blank space at its ends"
REWRITTEN = "it had CRLF line ends or a byte order mark, which the client may have kept"
UNDECODED = "the client could not decode some of its bytes"


class File(Struct, gc=False):
    held: str | bytes | Spooled | None = None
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
    marks: Marks | None = None
    """Those of its last version that was known byte for byte, where this one is not."""
    marks_at_risk: bool = False
    """A step may have changed its line ends, had they been CRLF."""
    copied_from: str | None = None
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
        held = self.held
        return held if held is None or isinstance(held, str) else bytes(held).decode()

    def add_doubt(self, doubt: str | None) -> None:
        if doubt and self.doubt in (None, FROM_GIT):
            self.doubt = doubt

    def own_marks(self) -> Marks | None:
        if not (held := self.held) or not self.verbatim:
            return None
        return Marks.of(held.encode(errors="replace") if isinstance(held, str) else bytes(held))

    def weigh(self, size: int) -> None:
        """Learn from its size what a client hid when it showed all of it."""
        if self.verbatim or self.end_unknown or (shown := _encoded(self.text)) is None:
            return
        if (marks := marks_by_size(shown, size)) and marks.crlf and marks.lf:
            self.marks = marks
        elif marks:
            self.held, self.verbatim = marks.put_on(shown), True

    def pack(self, spool: Spool) -> None:
        """Put it by as UTF-8: a string with one emoji in it takes four bytes a character."""
        if isinstance(self.held, str) and (data := _encoded(self.held)) is not None:
            self.held = spool.keep(data)


def _encoded(text: str | None) -> bytes | None:
    """None if it has gaps or stray bytes."""
    try:
        return None if text is None else text.encode()
    except UnicodeEncodeError:
        return None
