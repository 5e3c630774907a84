"""Narrows a search to the sessions whose raw bytes leave room for a match, newest files first."""

import math
import os
from collections.abc import Callable, Collection, Iterator
from itertools import compress
from operator import attrgetter

from msgspec import Struct, structs

from recover_fast.clients import ADAPTERS
from recover_fast.clients.base import PlainLogAdapter
from recover_fast.model import Client, Session
from recover_fast.sessions import catalog
from recover_fast.sessions.library import recency, sessions_in
from recover_fast.sessions.mentions import passing
from recover_fast.system.native import FileFilter, Query
from recover_fast.system.settings import Settings

_FIRST_BATCH = 16
_GROWTH = 4
_CLOCK_SLACK = 60
_SELDOM = 16
"""With a match in fewer than one session in so many, nearly all will have to be filtered."""


class Batch(Struct, frozen=True):
    sessions: list[Session]
    rest_until: float
    """No later batch has anything newer than this, in epoch seconds."""


class _Files(Struct, gc=False):
    """The files of one session, which is known by their names."""

    client: Client
    paths: list[str]
    until: float = math.inf
    """Nothing in them is newer, in epoch seconds."""


class Candidates:
    """Finds the files. The other cores filter them from then on, whatever this one is doing."""

    def __init__(self, query: Query, clients: Collection[Client], settings: Settings) -> None:
        self._settings = settings
        self._sieve = FileFilter(query, settings)
        self.found = catalog.find(settings, clients, self._start)

    def batches(self, *, newest_first: bool) -> Iterator[Batch]:
        """With `newest_first` they start small, so that a caller with enough can stop early."""
        named = _take_named(self.found)
        size, is_by_content = len(named), False
        if newest_first:
            size = _FIRST_BATCH
            self._put_in_order(named, _modified)
        sessions = self._unnamed()
        while True:
            fresh, named = self._passing(named[:size]), named[size:]
            sessions += fresh
            if named and not is_by_content and _times_mislead(fresh, size, named[0].until):
                self._date_by_content(named)
                size, is_by_content = _FIRST_BATCH, True
                continue
            sessions.sort(key=recency, reverse=True)
            yield Batch(sessions, named[0].until if named else -math.inf)
            if not named:
                return
            sessions, size = [], size * _GROWTH

    def _date_by_content(self, named: list[_Files]) -> None:
        settings, times = structs.replace(self._settings, progress=None), dict[str, float]()
        for client in {files.client for files in named}:
            if isinstance(adapter := ADAPTERS[client], PlainLogAdapter):
                paths = [path for files in named if files.client is client for path in files.paths]
                times |= {p: t.timestamp() for p, t in adapter.last_times(paths, settings).items()}
        self._put_in_order(named, lambda path: times.get(path, math.inf))

    def _put_in_order(self, named: list[_Files], time_of: Callable[[str], float]) -> None:
        for files in named:
            files.until = max(map(time_of, files.paths))
        named.sort(key=attrgetter("until"), reverse=True)
        self._sieve.start([path for files in named for path in files.paths])

    def _start(self, client: Client, paths: list[str]) -> None:
        if isinstance(ADAPTERS[client], PlainLogAdapter):
            self._sieve.start(paths)

    def _unnamed(self) -> list[Session]:
        sessions = sessions_in(self.found, self._settings)
        owners = [(s.client, [t.path for t in s.transcripts]) for s in sessions]
        return list(compress(sessions, passing(owners, self._sieve)))

    def _passing(self, named: list[_Files]) -> list[Session]:
        owners = [(files.client, files.paths) for files in named]
        chosen = catalog.Found(self.found.scope, {})
        for client, paths in compress(owners, passing(owners, self._sieve)):
            chosen.files.setdefault(client, []).extend(paths)
        return sessions_in(chosen, self._settings.without_cache())


def _take_named(found: catalog.Found) -> list[_Files]:
    """Moves the files whose names say their session out of `found`."""
    named: dict[tuple[Client, str], _Files] = {}
    for client, paths in found.files.items():
        session_in, rest = ADAPTERS[client].session_in, []
        for path in paths:
            if path in found.strays or (id := session_in(path)) is None:
                rest.append(path)
            elif (client, id) in named:
                named[client, id].paths.append(path)
            else:
                named[client, id] = _Files(client, [path])
        found.keep_files(client, rest)
    return list(named.values())


def _times_mislead(fresh: list[Session], filtered: int, rest_until: float) -> bool:
    """A clock was wrong, or the files were copied, so that their times hold many hits back."""
    if any(recency(s) > _modified(s.path) + _CLOCK_SLACK for s in fresh):
        return True
    return sum(recency(s) + _CLOCK_SLACK < rest_until for s in fresh) > filtered // _SELDOM


def _modified(path: str) -> float:
    """A copy or a sync can set the mtime back, but nothing can do so to the ctime."""
    try:
        status = os.stat(path)
    except OSError:
        return math.inf
    return max(status.st_mtime, status.st_ctime)
