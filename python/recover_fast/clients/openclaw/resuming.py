"""OpenClaw resumes by a session's key, which is kept beside the session."""

import os

from recover_fast.clients.openclaw import database, files
from recover_fast.clients.reading import ReadContext
from recover_fast.clients.rows import read_rows
from recover_fast.model import Session
from recover_fast.system.settings import Settings


def key_of(session: Session, settings: Settings) -> str | None:
    if session.transcripts[0].reading.stamp:
        listing = files.index(os.path.dirname(session.path), settings).get(session.id)
    else:
        with read_rows(session.path, database.TABLES, ReadContext(settings)) as rows:
            listing = database.listings(rows, session.id).get(session.id)
    return listing.key if listing else None
