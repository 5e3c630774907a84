"""OpenClaw's command line."""

import os

from recover_fast.clients.resuming import Program, safe_name
from recover_fast.model import Session
from recover_fast.system.settings import Settings


class OpenClawProgram(Program):
    name = "openclaw"

    def start(self, folder: str, prompt: str | None = None) -> list[str]:
        return [self.name, "chat"]

    def resume(
        self, session: Session, folder: str, settings: Settings, *, moved: bool
    ) -> list[str] | None:
        key = _key_of(session, settings)
        return self.resume_by_name(safe_name(key, session)) if key else None

    def resume_by_name(self, name: str, folder: str | None = None) -> list[str]:
        return [self.name, "chat", "--session", name]


def _key_of(session: Session, settings: Settings) -> str | None:
    """OpenClaw resumes by a session's key, which is kept beside the session."""
    from recover_fast.clients.common.rows import read_rows
    from recover_fast.clients.openclaw import database, files
    from recover_fast.clients.reading import ReadContext

    if session.transcripts[0].reading.stamp:
        listing = files.index(os.path.dirname(session.path), settings).get(session.id)
    else:
        with read_rows(session.path, database.TABLES, ReadContext(settings)) as rows:
            listing = database.listings(rows, session.id).get(session.id)
    return listing.key if listing else None


PROGRAM = OpenClawProgram()
