"""What a listing knows of Claude Code sessions beyond each one's own transcript."""

import os

from msgspec import Struct

from recover_fast.clients.base import TITLE_CHARACTERS
from recover_fast.clients.claude_code.places import project_folder_name
from recover_fast.model import Kind, Session
from recover_fast.system.files import read_regular
from recover_fast.system.limits import MIB
from recover_fast.system.loose_json import load_json


class _TitleFile(Struct, rename="camel"):
    custom_title: str


def complete(sessions: list[Session]) -> list[Session]:
    by_origin: dict[str, list[Session]] = {}
    for session in sessions:
        if session.kind is Kind.MAIN:
            _apply_title_file(session)
            if len(session.transcripts[0].cwds) > 1:  # It may have been moved since it began.
                session.cwd = next(iter(fitting_folders(session)), session.cwd)
            if origin := session.transcripts[0].origin:
                by_origin.setdefault(origin, []).append(session)
    for family in by_origin.values():
        if len(family) > 1:
            _link_unmarked_forks(family)
    return sessions


def fitting_folders(session: Session) -> list[str]:
    """Those of a session's folders for which the client would look where its file is."""
    name = os.path.basename(os.path.dirname(session.path))
    return [cwd for cwd in session.transcripts[0].cwds if project_folder_name(cwd) == name]


def _apply_title_file(session: Session) -> None:
    path = f"{session.path.removesuffix('.jsonl')}{os.sep}custom-title.json"
    if os.access(path, os.F_OK):  # Mostly absent, and asking is cheaper than an exception.
        session.title = stored_title(path) or session.title


def stored_title(path: str) -> str:
    """The title in a `custom-title.json`. Empty if it cannot be read."""
    try:
        stored: _TitleFile = load_json(read_regular(path, MIB).data, _TitleFile)
    except (OSError, ValueError):
        return ""
    return stored.custom_title[:TITLE_CHARACTERS]


def _link_unmarked_forks(family: list[Session]) -> None:
    """`--fork-session` copies the messages, ids and all, and leaves no mark."""
    unmarked = [session for session in family if not session.forked_from]
    unmarked.sort(key=lambda s: [t.timestamp() for t in (s.started_at, s.updated_at) if t])
    for fork in unmarked[1:]:
        fork.forked_from = unmarked[0].id
