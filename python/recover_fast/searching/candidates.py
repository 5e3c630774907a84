"""Narrows a search to the sessions whose raw bytes leave room for a match, newest files first."""

import math
import os
from collections.abc import Iterator

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.model import Client, Session
from recover_fast.sessions import catalog
from recover_fast.sessions.library import recency, sessions_in
from recover_fast.sessions.mentions import may_match
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings

_FIRST_BATCH = 16
_GROWTH = 4
_CLOCK_SLACK = 60


class Batch(Struct, frozen=True):
    sessions: list[Session]
    rest_until: float
    """No later batch has anything newer than this, in epoch seconds."""


class _Files(Struct, gc=False):
    """The files of one session, which is known by their names."""

    client: Client
    paths: list[str]
    modified: float = 0


def batches(
    found: catalog.Found, query: Query, settings: Settings, *, newest_first: bool
) -> Iterator[Batch]:
    """With `newest_first` the batches start small, so that a caller with enough can stop early."""
    named = _take_named(found)
    size = len(named)
    if newest_first:
        size = _FIRST_BATCH
        for files in named:
            files.modified = max(map(_modified, files.paths))
        named.sort(key=lambda files: files.modified, reverse=True)

    sessions = sessions_in(found, settings)
    owners = [(s.client, [t.path for t in s.transcripts]) for s in sessions]
    sessions = [
        s for s, keep in zip(sessions, may_match(owners, query, settings), strict=True) if keep
    ]
    while True:
        now, named = named[:size], named[size:]
        owners = [(files.client, files.paths) for files in now]
        chosen = catalog.Found(found.scope, {})
        for (client, paths), keep in zip(owners, may_match(owners, query, settings), strict=True):
            if keep:
                chosen.files.setdefault(client, []).extend(paths)
        fresh = sessions_in(chosen, settings.without_cache())
        sessions += fresh
        if named and any(recency(s) > _modified(s.path) + _CLOCK_SLACK for s in fresh):
            size = len(named)  # A copy has set the files' times back, so they tell nothing.
            continue
        sessions.sort(key=recency, reverse=True)
        yield Batch(sessions, named[0].modified if named else -math.inf)
        if not named:
            return
        sessions, size = [], size * _GROWTH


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


def _modified(path: str) -> float:
    try:
        return os.stat(path).st_mtime
    except OSError:
        return math.inf
