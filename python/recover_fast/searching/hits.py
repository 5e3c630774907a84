"""Reads the candidate sessions, and gives their matches newest first."""

import heapq
import itertools
import math
import sys
from collections.abc import Collection, Iterator
from datetime import datetime

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Event, EventKind, Kind, Session
from recover_fast.searching.candidates import Candidates
from recover_fast.sessions import archived
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.library import only_in_vault, recency
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings

DEFAULT_LIMIT = 20
DEFAULT_KINDS = frozenset(EventKind) - {EventKind.SYSTEM, EventKind.COMPACTION}
"""Injected text and summaries mostly repeat, in every session, what is found elsewhere."""

_BEFORE, _AFTER, _LONGEST_MATCH = 60, 100, 300


class Hit(Struct, frozen=True, gc=False):
    """One message that matches."""

    client: Client
    session_id: str
    kind: EventKind
    time: datetime | None
    snippet: str
    match: tuple[int, int]
    """Where the first match starts and ends in the snippet."""
    rewound: bool
    branch: int | None
    """The abandoned branch that a rewound message is on."""
    subagent: bool
    title: str | None
    cwd: str | None
    path: str


def search(
    query: str,
    filters: Filters | None = None,
    *,
    regex: bool = False,
    ignore_case: bool | None = None,
    kinds: Collection[EventKind] = (),
    limit: int = DEFAULT_LIMIT,
    settings: Settings | None = None,
) -> "Hits":
    """The newest `limit` messages that hold `query`; with 0, all of them.

    Case matters only if the query has a capital, unless `ignore_case` says otherwise. A `regex`
    has the syntax of ripgrep's.
    """
    finder = _Finder(
        _compile(query, regex, ignore_case),
        filters or Filters(),
        frozenset(map(EventKind, kinds)) or DEFAULT_KINDS,
        limit,
        settings or Settings.load(),
    )
    return Hits(finder)


def _compile(query: str, regex: bool, ignore_case: bool | None) -> Query:
    try:
        if not query:
            raise ValueError("it is empty")
        return Query(query, regex=regex, ignore_case=ignore_case)
    except ValueError as error:
        raise RecoverFastError(
            "query_invalid",
            f"Cannot search for {query!r}: {error}.",
            "Without --regex, the query is taken letter for letter.",
        ) from error


_Ranked = tuple[float, int, Hit]


class Hits(Iterator[Hit]):
    """A search, which goes on as its hits are asked for."""

    def __init__(self, finder: "_Finder") -> None:
        self.unread = finder.unread
        """The paths of the sessions, so far, that could not be searched to their end."""
        self._hits = itertools.islice(finder.hits(), min(finder.limit, sys.maxsize) or None)

    def __next__(self) -> Hit:
        return next(self._hits)


class _Finder(Struct):
    query: Query
    filters: Filters
    kinds: frozenset[EventKind]
    limit: int
    settings: Settings
    unread: list[str] = []

    def hits(self) -> Iterator[Hit]:
        """A hit is let out as soon as nothing that is still to be read could be newer."""
        candidates = Candidates(self.query, self.filters.clients, self.settings)
        waiting: list[_Ranked] = []
        shelved = only_in_vault(candidates.found, self.settings, self.filters.clients)
        to_read = list(filter(self.filters.keeps, shelved))
        order = itertools.count(0, -1)
        for batch in candidates.batches(newest_first=self.limit > 0):
            to_read += filter(self.filters.keeps, batch.sessions)
            # Neither the order nor a batch's end may let the limit decide between equal times.
            to_read.sort(key=lambda session: (recency(session), session.path, session.id))
            while True:
                next_session = recency(to_read[-1]) if to_read else -math.inf
                while waiting and -waiting[0][0] >= max(next_session, batch.rest_until):
                    yield heapq.heappop(waiting)[2]
                if not to_read or next_session <= batch.rest_until:
                    break
                ranked = self._ranked(to_read.pop(), order)
                for entry in heapq.nsmallest(self.limit, ranked) if self.limit else ranked:
                    heapq.heappush(waiting, entry)

    def _ranked(self, session: Session, order: Iterator[int]) -> Iterator[_Ranked]:
        from recover_fast.sessions.conversation import OpenSession  # While files are filtered.

        if not self._may_match(session):
            return
        opened = OpenSession(session, self.settings, self.query)
        opened.skip_copies()
        for event in opened.all_events():
            if event.kind in self.kinds and (match := self.query.find(event.text)):
                time = event.time or session.updated_at
                if self.filters.overlaps(time, time):
                    hit = _hit(session, event, time, *match)
                    yield -(time.timestamp() if time else 0), next(order), hit
        if opened.failed:
            self.unread.append(session.path)

    def _may_match(self, session: Session) -> bool:
        if session.vault_key:
            return archived.may_match(session, self.query, self.settings)
        return not ADAPTERS[session.client].rules_out(session, self.query, self.settings)


def _hit(session: Session, event: Event, time: datetime | None, start: int, end: int) -> Hit:
    text = event.text
    end = min(end, start + _LONGEST_MATCH)
    before = ("…" if start > _BEFORE else "") + text[max(start - _BEFORE, 0) : start]
    after = text[end : end + _AFTER] + ("…" if len(text) > end + _AFTER else "")
    return Hit(
        session.client,
        session.id,
        event.kind,
        time,
        before + text[start:end] + after,
        (len(before), len(before) + end - start),
        event.rewound,
        event.branch or None,
        bool(event.subagent) or session.kind is Kind.SUBAGENT,
        session.title,
        session.cwd,
        session.path,
    )
