"""Cursor names a project by a hash or a slug. Neither is reversible, but a guess can be tested."""

import hashlib
import os
import re
from collections.abc import Iterable

from msgspec import structs

from recover_fast.clients.cursor import TRANSCRIPTS
from recover_fast.model import Kind, Session

_NOT_ALPHANUMERIC = re.compile(r"[^a-zA-Z0-9]+")
_COMPONENT = re.compile(r"[^/\\]+")


def stored_name(path: str) -> str:
    """The slug or hash of the project that a transcript or a CLI store belongs to."""
    project, marker, _ = path.rpartition(TRANSCRIPTS)
    if marker:
        return _slug(os.path.basename(project))
    return os.path.basename(os.path.dirname(os.path.dirname(path)))


def names_for(folder: str) -> tuple[str, str]:
    data = folder.encode(errors="replace")
    return _slug(folder), hashlib.md5(data, usedforsecurity=False).hexdigest()


def project_among(mentioned: Iterable[str], path: str) -> str | None:
    """The project of the transcript at `path`, if a path that it mentions lies in it."""
    slug = stored_name(path)
    for candidate in mentioned:
        if candidate.startswith(("/", "\\")) or candidate[1:2] == ":":
            for component in _COMPONENT.finditer(candidate):
                if (guess := _slug(candidate[: component.end()])) == slug:
                    return candidate[: component.end()]
                if not slug.startswith(guess):
                    break
    return None


def completed(sessions: list[Session]) -> list[Session]:
    """Adds what only another copy, or another session of the same project, knows."""
    known: dict[str, str | None] = {}
    for folder in {session.cwd for session in sessions if session.cwd}:
        for name in names_for(folder):
            known[name] = None if name in known else folder  # Two folders can share a slug.
    return [_completed(session, known) for session in sessions]


def _completed(session: Session, known: dict[str, str | None]) -> Session:
    cwd, parent = session.cwd, session.parent_id
    for transcript in session.transcripts:
        cwd = cwd or known.get(stored_name(transcript.path))
        parent = parent or transcript.parent_id
    kind = Kind.SUBAGENT if parent else session.kind
    return structs.replace(session, cwd=cwd, parent_id=parent, kind=kind)


def _slug(folder: str) -> str:
    """Runs of dashes and the case of a drive letter differ between versions, so ignore both."""
    return _NOT_ALPHANUMERIC.sub("-", folder).strip("-").lower()
