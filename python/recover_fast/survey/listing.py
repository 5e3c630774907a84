from collections.abc import Iterator

from recover_fast.model import Kind, Session
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.library import every_session
from recover_fast.system.settings import Settings


def list_sessions(
    filters: Filters | None = None, *, subagents: bool = False, settings: Settings | None = None
) -> Iterator[Session]:
    """Every conversation of every client, newest first."""
    sessions = every_session(
        settings or Settings.load(), filters.clients if filters else None, vault=True
    )
    return chosen(sessions, filters, subagents=subagents)


def chosen(
    sessions: list[Session], filters: Filters | None, *, subagents: bool
) -> Iterator[Session]:
    kept = (s for s in sessions if subagents or s.kind is Kind.MAIN)
    return filter(filters.keeps, kept) if filters else kept
