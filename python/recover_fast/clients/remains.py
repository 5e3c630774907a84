"""What is left of a session outside its own transcript."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from recover_fast.clients.abilities import Ability, clients_with, offered
from recover_fast.clients.base import Adapter
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Client, Event, EventKind, Kind, Session, Status
from recover_fast.system.settings import Settings

BACKUP_SUFFIX = r"\.jsonl(?:\.zst)?(?:[._~-].*)"
"""What follows the name of a transcript that a person or a tool has copied aside."""


class RemnantKind(StrEnum):
    """In order of how much of a conversation each can hold."""

    BACKUP_COPY = "backup_copy"
    DISPLAY_CACHE = "display_cache"
    FORK = "fork"
    PROMPT_HISTORY = "prompt_history"
    INDEX = "index"
    DESKTOP_METADATA = "desktop_metadata"
    SUBAGENT = "subagent"
    REQUEST_LOG = "request_log"
    TOOL_RESULT = "tool_result"
    FILE_BACKUP = "file_backup"


class Remnant(Struct, frozen=True):
    """One place that says something of a lost session. It has `events`, a `session`, or neither."""

    session_id: str
    kind: RemnantKind
    path: str
    title: str | None = None
    cwd: str | None = None
    started_at: datetime | None = None
    updated_at: datetime | None = None
    events: Callable[[], Iterable[Event]] | None = None
    session: Session | None = None
    """A transcript to read, which for a fork is the lost session's only up to `copied_until`."""
    copied_until: datetime | None = None
    keeps_times: bool = True


Finder = Callable[[Sequence[Session], ReadContext, bool], Iterable[Remnant]]
"""Given a client's sessions, and whether to look in their forks too."""


def finders() -> dict[Client, Finder]:
    """For the clients that leave anything."""
    ability = Ability.REMNANT_FINDER
    return {client: offered(client, ability) for client in clients_with(ability)}


def survivors(sessions: Iterable[Session]) -> set[str]:
    """The ids that have a transcript. One that cannot be opened is not lost; an emptied one is."""
    return {
        session.id.lower()
        for session in sessions
        for transcript in session.transcripts
        if transcript.reading.records or transcript.reading.status is Status.READ_ERROR
    }


def of_session(session_id: str, kind: RemnantKind, session: Session) -> Remnant:
    title = session.title if kind is RemnantKind.BACKUP_COPY else None
    times = (session.started_at, session.updated_at)
    return Remnant(session_id, kind, session.path, title, session.cwd, *times, session=session)


def of_fork(
    session_id: str, fork: Session, copied_until: datetime | None, *, keeps_times: bool
) -> Remnant:
    """With no `copied_until`, the fork only shows that the session existed."""
    times = (None, copied_until if keeps_times else None)
    copy = fork if copied_until else None
    named = (session_id, RemnantKind.FORK, fork.path, None, fork.cwd)
    return Remnant(*named, *times, None, copy, copied_until, keeps_times)


def of_prompts(session_id: str, path: str, prompts: Sequence[Event], cwd: str | None) -> Remnant:
    times = [prompt.time for prompt in prompts if prompt.time]
    span = (min(times, default=None), max(times, default=None))
    return Remnant(session_id, RemnantKind.PROMPT_HISTORY, path, None, cwd, *span, lambda: prompts)


def first_prompt(text: object) -> Callable[[], Iterable[Event]] | None:
    return (lambda: [Event(EventKind.USER, None, text)]) if text and isinstance(text, str) else None


def copied_session(adapter: Adapter, path: str, settings: Settings) -> Iterator[Session]:
    """The session in a file that its client would not find by its name, if anything is in it."""
    transcripts = [t for t in adapter.describe([path], settings) if t.reading.records]
    return iter(adapter.sessions(transcripts, settings))


def orphans(sessions: Iterable[Session], alive: set[str]) -> Iterator[Remnant]:
    """Subagents, at any depth, under the lost session at the top of their line."""
    subagents = [session for session in sessions if session.kind is Kind.SUBAGENT]
    parents = {session.id.lower(): session.parent_id for session in subagents}
    for session in subagents:
        top, passed = (session.parent_id or "").lower(), set()
        while top in parents and top not in passed:
            passed.add(top)
            top = (parents[top] or "").lower()
        if top and top not in alive and session.transcripts[0].reading.records:
            yield of_session(top, RemnantKind.SUBAGENT, session)
