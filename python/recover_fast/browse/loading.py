"""Fills the listing in the background: the newest sessions, all of them, their health, matches."""

import asyncio
from collections.abc import Callable
from functools import partial

from recover_fast.browse.jobs import Jobs, checkpoint
from recover_fast.browse.listing import Listing
from recover_fast.continuity.grouping import Placed, mains_above, placed
from recover_fast.errors import RecoverFastError
from recover_fast.mending.verdicts import is_checkable, quick_to_check, verdicts
from recover_fast.model import Kind, Session
from recover_fast.searching.hits import Hit, search
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.projects.registry import ThreadKey
from recover_fast.survey.glancing import glance
from recover_fast.survey.listing import list_sessions
from recover_fast.system.settings import Settings

MOST_HITS = 2000
_SHORTEST_QUERY = 2
_SECONDS_AFTER_A_KEY = 0.2
_SECONDS_BETWEEN_UPDATES = 0.2


class Loader:
    """It changes the listing only on the thread that draws, and calls `changed` after."""

    def __init__(
        self,
        listing: Listing,
        jobs: Jobs,
        filters: Filters | None,
        settings: Settings,
        changed: Callable[[], None],
    ) -> None:
        self._listing, self._jobs, self._changed = listing, jobs, changed
        self._filters, self._settings = filters, settings
        self._mains: dict[ThreadKey, ThreadKey] = {}
        self._listed = asyncio.Event()
        self._loading, self._search_note = "reading…", ""
        self.is_searching = self.checks_all = False

    @property
    def activity(self) -> str:
        return self._search_note or self._loading

    def why_empty(self) -> str:
        if not self._listed.is_set() or self.is_searching:
            return "Looking…"
        if self._listing.sessions:
            keys = "x to clear the search" if self._listing.query else "! to show them all"
            return f"No session matches. Press {keys}."
        if self._filters:
            return "No session passes the filters."
        return (
            "No sessions were found.\n\n"
            "To look in a backup or another user's home:\n  recover-fast browse --home DIR"
        )

    def glance(self) -> None:
        """Before the first screen, so that it has sessions on it."""
        self._listing.take(placed(glance(self._filters, self._settings), self._settings))

    async def load(self) -> None:
        self._report("reading…")
        outcome = "not all read"
        try:
            sessions, self._mains = await self._jobs.run("load", self._list)
            self._listing.take(sessions)
            self._listed.set()
            self._report("checking…")
            outcome = "not checked"
            check = partial(verdicts, self._to_check(), self._settings)
            self._listing.take_verdicts(await self._jobs.run("load", check))
            left = 0 if self.checks_all else self._listing.unchecked
            outcome = f"! checks {left:,} more" if left else ""
        except RecoverFastError:
            self._listed.set()  # A search must not wait for ever.
            self._report(outcome)
            raise
        self._report(outcome)

    def _to_check(self) -> list[Session]:
        sessions = [each.session for each in self._listing.sessions]
        return list(filter(is_checkable, sessions) if self.checks_all else quick_to_check(sessions))

    async def regroup(self) -> None:
        await self._listed.wait()
        sessions = [each.session for each in self._listing.sessions]
        self._listing.take(await self._jobs.run("action", lambda: placed(sessions, self._settings)))

    async def search(self) -> None:
        query, self._search_note = self._listing.query, ""
        if len(query) < _SHORTEST_QUERY:
            return
        found: dict[ThreadKey, Hit] = {}
        self.is_searching, self._search_note = True, "searching messages…"
        self._changed()
        outcome = "search stopped"
        try:
            await asyncio.sleep(_SECONDS_AFTER_A_KEY)
            await self._listed.wait()
            count = await self._follow(partial(self._find, query, found), found)
            outcome = f"newest {count:,} matches" if count == MOST_HITS else ""
        finally:
            self.is_searching = False
            self._search_note = outcome if query == self._listing.query else ""
            self._changed()

    async def _follow(self, find: Callable[[], int], found: dict[ThreadKey, Hit]) -> int:
        """Shows what `find` has found so far, a few times a second."""
        job = asyncio.ensure_future(self._jobs.run("search", find))
        try:
            while not job.done():
                await asyncio.wait([job], timeout=_SECONDS_BETWEEN_UPDATES)
                if len(found) != len(self._listing.hits):
                    self._listing.hits = found.copy()
                    self._changed()
            return job.result()
        finally:
            job.cancel()

    def _find(self, query: str, found: dict[ThreadKey, Hit]) -> int:
        count = 0
        for hit in search(query, self._filters, limit=MOST_HITS, settings=self._settings):
            checkpoint()
            count += 1
            key = (hit.client, hit.session_id)
            found.setdefault(self._mains.get(key, key), hit)  # A subagent has no row.
        return count

    def _list(self) -> tuple[list[Placed], dict[ThreadKey, ThreadKey]]:
        sessions = list(list_sessions(self._filters, subagents=True, settings=self._settings))
        mains = (session for session in sessions if session.kind is Kind.MAIN)
        return placed(mains, self._settings), mains_above(sessions)

    def _report(self, loading: str) -> None:
        self._loading = loading
        self._changed()
