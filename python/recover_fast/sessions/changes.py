"""Altering sessions through the journal, and leaving alone those that are in use."""

from recover_fast.clients.common.locks import Locks
from recover_fast.model import Session
from recover_fast.system.journal import Change, Plan, applying
from recover_fast.system.journal.applying import settle
from recover_fast.system.journal.usage import FileUsage
from recover_fast.system.settings import Settings

__all__ = ["Usage", "apply", "settle"]


class Usage(FileUsage):
    """Make one for a whole run: it looks at processes and locks once, then costs a stat a file."""

    def __init__(self) -> None:
        self._locks = Locks()

    def of_file(self, path: str) -> str | None:
        return "is open in its client" if self._locks.cover(path) else super().of_file(path)

    def of_session(self, session: Session) -> str | None:
        """Why the session counts as in use, in words that follow "it". None if it does not."""
        reasons = (self.of_file(transcript.path) for transcript in session.transcripts)
        return next(filter(None, reasons), None)


def apply(plan: Plan, settings: Settings) -> Change:
    """Make all of the plan's steps, or raise RecoverFastError having made none.

    Call `settle` before reading the files that a plan will rest on. `undo` takes the change's id.
    """
    return applying.apply(plan, settings, Usage)
