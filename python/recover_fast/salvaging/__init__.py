"""Finds sessions whose transcript is gone, and gives back what survives of them elsewhere."""

from collections.abc import Sequence

from msgspec import Struct

from recover_fast.salvaging.documents import write_documents
from recover_fast.salvaging.lost import LostSession, Prompt, Remains, chosen, find_lost
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.library import Reference
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings
from recover_fast.system.writer import new_path

__all__ = ["LostSession", "Prompt", "Remains", "Salvage", "salvage"]


class Salvage(Struct, frozen=True):
    sessions: list[LostSession]
    """Newest first."""
    output: str | None
    """None if nothing was written: none was asked for, or no session is lost."""
    archived: list[str]
    """As `CLIENT:ID`, the sessions that are gone from the disk but whole in the vault."""


def salvage(
    filters: Filters | None = None,
    *,
    sessions: Sequence[str] = (),
    output: StrPath | None = None,
    settings: Settings | None = None,
) -> Salvage:
    """The lost Claude Code and Codex sessions. With `output`, a new folder, write them there.

    `sessions` keeps those with one of these ids, starts or ends of an id, or `CLIENT:ID`.
    """
    settings = settings or Settings.load()
    target = None if output is None else new_path(output)
    wrecks, safe = find_lost(filters, settings)
    fitting = {text: list(filter(Reference(text).names, safe)) for text in sessions}
    if sessions:
        safe = [session for found in fitting.values() for session in found]
        rest = [text for text, found in fitting.items() if not found]
        wrecks = chosen(wrecks, rest) if rest else []
    archived = [f"{session.client}:{session.id}" for session in safe]
    if target is None or not wrecks:
        return Salvage([wreck.summary(settings) for wreck in wrecks], None, archived)
    return Salvage(write_documents(wrecks, target, settings), target, archived)
