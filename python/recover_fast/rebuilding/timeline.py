"""What every session did to files, as one stream in order of time."""

import heapq
import re
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime

from msgspec import Struct

from recover_fast.clients.edits import Call, Operation, Run, Touch, as_unreadable, dialect_of
from recover_fast.clients.reading import ReadContext
from recover_fast.model import DamageKind, Event, EventKind, Session
from recover_fast.sessions.conversation import OpenSession
from recover_fast.system.settings import Settings

NEVER = datetime.min.replace(tzinfo=UTC)

_UNIQUE_ID_CHARACTERS = 16
"""Some models number their calls, so a shorter id can recur in an unrelated session."""
_LOSES_NOTHING = (DamageKind.TORN_TAIL, DamageKind.GLUED_RECORDS)
_LOST_CALL = "a call in a part of the transcript that cannot be read"
_CHANGE_OF_FOLDER = re.compile(r"\b(?:cd|pushd|popd)\b[ \t]*([^\s;&|]*)")


class Step(Struct, gc=False):
    """A tool call, or something else that a session recorded about files."""

    session: Session
    name: str
    """Completes "may have been changed by"."""
    operations: list[Operation]
    start: datetime
    time: datetime
    """Its place in the order: when it ended, as far as that is known."""
    until: datetime
    """It was over by then."""
    cwd: str | None = None
    identity: int | None = None
    """The same for each copy of a call."""
    unconfirmed: str | None = None
    """Why its changes may not have been made, or may not have lasted."""
    is_aside: bool = False
    """Recorded beside the calls, possibly in the middle of one."""
    is_last: bool = False
    """Marks the end of the session."""


def timeline(sessions: Iterable[Session], settings: Settings) -> Iterator[Step]:
    """Each step once. A session is open only while its time lasts, which bounds the memory."""
    waiting = sorted(sessions, key=_seniority, reverse=True)
    heap: list[tuple[datetime, int, Step, Iterator[Step]]] = []
    replayed: dict[int, datetime] = {}
    while waiting or heap:
        if waiting and (not heap or _seniority(waiting[-1])[0] <= heap[0][0]):
            rank, steps = -len(waiting), _steps(waiting.pop(), settings)
        else:
            _, rank, step, steps = heapq.heappop(heap)
            if not _is_copy(step, replayed):
                yield step
        if following := next(steps, None):
            heapq.heappush(heap, (following.time, rank, following, steps))


def _seniority(session: Session) -> tuple[datetime, bool, datetime]:
    """An original comes before its forks, so that a call is credited to it."""
    updated = session.updated_at or NEVER
    return session.started_at or updated, session.forked_from is not None, updated


def _is_copy(step: Step, replayed: dict[int, datetime]) -> bool:
    if step.identity is None:
        return False
    is_known = step.identity in replayed
    same_time = replayed.get(step.identity) == step.time
    replayed[step.identity] = step.time
    # Odd identities come from ids that are unique everywhere.
    return is_known and (bool(step.identity & 1) or same_time or bool(step.session.forked_from))


def _steps(session: Session, settings: Settings) -> Iterator[Step]:
    reader = _SessionSteps(session, settings)
    return heapq.merge(reader.asides(), reader.steps(), key=lambda step: step.time)


class _SessionSteps:
    def __init__(self, session: Session, settings: Settings) -> None:
        self._session = session
        self._settings = settings
        self._dialect = dialect_of(session.client)
        self._clock = NEVER
        self._waiting: dict[str | None, tuple[Event, datetime, int]] = {}
        """Calls without a result yet, with when each was made and how many came before it."""
        self._calls = 0
        self._ready: list[Step] = []
        cwds = {cwd for transcript in session.transcripts for cwd in transcript.cwds}
        self._cwd = session.cwd if len(cwds) <= 1 else None

    def asides(self) -> Iterator[Step]:
        if beside := self._dialect.beside:
            try:
                context = ReadContext(self._settings.without_warnings())
                opened = OpenSession(self._session, context.settings)
                for time, operation in beside(opened.stored, context):
                    step = Step(self._session, "a backup", [operation], time, time, time)
                    step.is_aside = True
                    yield step
            except OSError:
                return  # Reading the conversation meets the same error, and reports it.

    def steps(self) -> Iterator[Step]:
        session = self._session
        opened = OpenSession(session, self._settings)
        is_coarse = not self._dialect.exact_times
        asks_branch = self._dialect.undo_restores_files
        if _has_lost_records(session):  # There is no telling when, so it holds for any `--at`.
            start = self._now()
            yield Step(session, _LOST_CALL, [Touch(goes_on=True)], start, start, start)
        for event in opened.all_events() if asks_branch else opened.events_as_written():
            if event.time and event.time > self._clock:
                if self._ready:
                    yield from self._release(event.time if is_coarse else None)
                self._clock = event.time
            self._take(event)
        self._give_up_waiting()
        end = max(self._clock, session.updated_at or NEVER)
        yield from self._release(end if is_coarse else None)
        is_unread = opened.failed or "(unexpected shape)" in opened.unknown_records
        yield Step(session, _LOST_CALL, [Touch()] if is_unread else [], end, end, end, is_last=True)

    def _release(self, until: datetime | None) -> list[Step]:
        ready, self._ready = self._ready, []
        for step in ready if until else ():
            step.until = until or step.until
        return ready

    def _take(self, event: Event) -> None:
        kind = event.kind
        if kind is EventKind.TOOL_CALL:
            if event.call_id in self._waiting:
                self._add_unanswered(*self._waiting.pop(event.call_id))
            self._cwd = event.cwd or self._cwd
            self._calls += 1
            self._waiting[event.call_id] = event, self._now(), self._calls
        elif kind is EventKind.TOOL_RESULT:
            if made := self._waiting.pop(event.call_id, None):
                self._add_call(made[0], made[1], event)
            elif not event.failed:
                self._add("a call of which only the result is left", [Touch()], self._now())
            self._cwd = event.cwd or self._cwd
        elif kind is EventKind.USER and not event.subagent:
            self._give_up_waiting()
        elif kind is EventKind.SYSTEM:
            self._add_notice(event)

    def _add_notice(self, event: Event) -> None:
        if (notices := self._dialect.notices) and (operations := notices(event, self._session)):
            step = self._add("the user, a formatter or a rewind", operations, self._now())
            step.identity = hash((event.text, self._clock)) | 1

    def _now(self) -> datetime:
        return _seniority(self._session)[0] if self._clock is NEVER else self._clock

    def _add(self, name: str, operations: list[Operation], start: datetime) -> Step:
        now = self._now()
        step = Step(self._session, name, operations, min(start, now), now, now, self._cwd)
        self._ready.append(step)
        return step

    def _add_call(self, made: Event, start: datetime, result: Event | None) -> Step | None:
        dialect, tool = self._dialect, made.tool or ""
        operations = dialect.operations(Call(tool, made.arguments, result, self._cwd))
        if not operations:
            return None
        step = self._add(f"the tool {tool[:80]}", operations, start)
        if made.call_id:
            is_unique = len(made.call_id) >= _UNIQUE_ID_CHARACTERS
            # A copy with no result must not stand in for one that has it.
            key = hash((self._session.client, made.call_id, made.text, result is None))
            step.identity = key & ~1 | is_unique
        if result is None or (result.failed and tool not in dialect.command_tools):
            step.unconfirmed = f"the transcript does not say whether {tool[:80]} succeeded"
        elif made.rewound and dialect.undo_restores_files:
            step.unconfirmed = "its turn was undone, and this client may then restore files"
        elif dialect.edits_await_review and tool in dialect.file_tools:
            step.unconfirmed = "the editor does not record whether its edits were kept"
        if dialect.shell_stays:
            self._follow_shell(operations)
        return step

    def _follow_shell(self, operations: list[Operation]) -> None:
        for run in operations:
            if isinstance(run, Run) and set(_CHANGE_OF_FOLDER.findall(run.command)) - {self._cwd}:
                self._cwd = None

    def _give_up_waiting(self) -> None:
        for waiting in self._waiting.values():
            self._add_unanswered(*waiting)
        self._waiting.clear()

    def _add_unanswered(self, made: Event, start: datetime, number: int) -> None:
        step = self._add_call(made, start, None)
        if step and made.call_id and number < self._calls:
            # Later calls have been replayed, and this one's text must not replace theirs.
            step.operations = as_unreadable(step.operations)


def _has_lost_records(session: Session) -> bool:
    for transcript in session.transcripts:
        if faults := transcript.reading.faults:
            harmless = sum(damage.kind in _LOSES_NOTHING for damage in faults.damage)
            if faults.error or faults.bounded or faults.long_lines or faults.bad_lines > harmless:
                return True
    return False
