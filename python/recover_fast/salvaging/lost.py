"""Puts remnants together by session, and reads them."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from datetime import UTC, datetime
from itertools import takewhile

from msgspec import Struct
from msgspec.structs import replace

from recover_fast.clients.base import TITLE_CHARACTERS
from recover_fast.clients.reading import ReadContext
from recover_fast.clients.remains import Remnant, RemnantKind
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Event, EventKind, Kind, Session
from recover_fast.sessions import archived
from recover_fast.sessions.conversation import OpenSession
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.library import Reference, every_session
from recover_fast.sessions.remnants import FINDERS, remnants_by_session
from recover_fast.system.settings import Settings

_RANK = list(RemnantKind).index
_NO_TIME = datetime.min.replace(tzinfo=UTC)


class Prompt(Struct, frozen=True):
    time: datetime | None
    text: str
    source: RemnantKind


class Remains(Struct, frozen=True):
    kind: RemnantKind
    path: str


class LostSession(Struct, frozen=True):
    """Its times are the earliest and latest that its remains show."""

    client: Client
    id: str
    title: str | None
    cwd: str | None
    started_at: datetime | None
    updated_at: datetime | None
    prompts: list[Prompt]
    remains: list[Remains]
    document: str | None = None
    """Its Markdown file, relative to the output."""


class Wreck:
    """One lost session, with the remnants that hold the most first."""

    def __init__(self, client: Client, session_id: str, remnants: Iterable[Remnant]) -> None:
        self.client = client
        self.id = session_id
        self.remnants = sorted(remnants, key=lambda remnant: _RANK(remnant.kind))
        self.cwd = next(filter(None, (remnant.cwd for remnant in self.remnants)), None)
        times = [time for r in self.remnants for time in (r.started_at, r.updated_at) if time]
        self.started_at, self.updated_at = min(times, default=None), max(times, default=None)

    def may_pass(self, filters: Filters) -> bool:
        """What is not known of a session cannot rule it out."""
        return (self.cwd is None or filters.has_folder([self.cwd])) and (
            self.updated_at is None or filters.overlaps(self.started_at, self.updated_at)
        )

    def summary(self, settings: Settings) -> LostSession:
        prompts = self._prompts(settings)
        titles = [*(remnant.title for remnant in self.remnants), *(p.text for p in prompts)]
        title = next(filter(None, titles), None)
        times = [prompt.time for prompt in prompts if prompt.time]
        return LostSession(
            self.client,
            self.id,
            title and title[:TITLE_CHARACTERS],
            self.cwd,
            min(filter(None, [self.started_at, *times]), default=None),
            max(filter(None, [self.updated_at, *times]), default=None),
            prompts,
            [Remains(remnant.kind, remnant.path) for remnant in self.remnants],
        )

    def _prompts(self, settings: Settings) -> list[Prompt]:
        """Each as often as the one remnant that has it most often, and with a time if any has."""
        found: dict[tuple[str, int], Prompt] = {}
        for remnant in self.remnants:
            if remnant.kind is RemnantKind.INDEX and found:
                break  # It has only the first prompt, and may have cut that.
            if remnant.kind is RemnantKind.SUBAGENT:
                continue  # An agent wrote its prompts.
            uses: Counter[str] = Counter()
            for event in events_of(remnant, settings):
                if event.kind is EventKind.USER and (text := event.text.strip()):
                    uses[text] += 1
                    prompt = Prompt(event.time, event.text, remnant.kind)
                    known = found.setdefault((text, uses[text]), prompt)
                    found[text, uses[text]] = replace(known, time=known.time or event.time)
        return sorted(found.values(), key=lambda prompt: prompt.time or _NO_TIME)


def find_lost(filters: Filters | None, settings: Settings) -> tuple[list[Wreck], list[Session]]:
    """Also the sessions whose transcript is gone, but which are whole in the vault."""
    clients = [c for c in FINDERS if not filters or not filters.clients or c in filters.clients]
    sessions = every_session(settings, clients) if clients else []
    shelved = archived.besides(sessions, settings, clients) if clients else []
    sessions += (session for session in shelved if session.kind is Kind.SUBAGENT)
    safe = {(s.client, s.id.lower()): s for s in shelved if s.kind is Kind.MAIN}
    wrecks = []
    for client in clients:
        by_session = remnants_by_session(client, sessions, settings)
        wrecks += [Wreck(client, name, remnants) for name, remnants in sorted(by_session.items())]
    wrecks.sort(key=lambda wreck: wreck.updated_at or _NO_TIME, reverse=True)
    wrecks = [wreck for wreck in wrecks if (wreck.client, wreck.id.lower()) not in safe]
    return (
        [wreck for wreck in wrecks if filters is None or wreck.may_pass(filters)],
        [session for session in safe.values() if filters is None or filters.keeps(session)],
    )


def chosen(wrecks: list[Wreck], references: Sequence[str]) -> list[Wreck]:
    wanted: set[Wreck] = set()
    for text in references:
        reference = Reference(text)
        fitting = [
            w for w in wrecks if reference.fits(w.id) and reference.client in (None, w.client)
        ]
        if not fitting:
            raise RecoverFastError(
                "session_not_found",
                f"No lost session with remains has an id that starts or ends with {text!r}.",
                "If it is not lost, `recover-fast show` has it. `salvage` alone lists the ids.",
            )
        wanted.update(fitting)
    return [wreck for wreck in wrecks if wreck in wanted or not references]


def events_of(remnant: Remnant, settings: Settings) -> Iterator[Event]:
    """Whatever cannot be read costs a warning, and ends in an event that says so."""
    if remnant.events:
        try:
            yield from remnant.events()
        except (OSError, ValueError) as error:
            ReadContext(settings).failed(remnant.path, error)
            yield Event(EventKind.SYSTEM, text="(The rest could not be read)", failed=True)
    elif remnant.session:
        opened = OpenSession(remnant.session, settings)
        events: Iterable[Event] = filter(_is_conversation, opened.all_events())
        if until := remnant.copied_until:
            events = takewhile(lambda e: not _is_later_turn(e, until), events)
        yield from events if remnant.keeps_times else (replace(e, time=None) for e in events)
        if opened.warnings:
            yield Event(EventKind.SYSTEM, text="(Part of this could not be read)", failed=True)


def _is_conversation(event: Event) -> bool:
    """What the client injected is most of a short transcript, and the same in all."""
    return event.kind is not EventKind.SYSTEM or event.failed


def _is_later_turn(event: Event, until: datetime) -> bool:
    """The turn that was under way at `until` is the lost session's to its end."""
    starts_turn = event.kind in (EventKind.USER, EventKind.COMPACTION) and not event.subagent
    return starts_turn and (event.time is None or event.time > until)
