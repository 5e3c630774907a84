"""Reads an OpenClaw session from all of its stores, oldest first, each entry once.

A reset can retire a file and start another under the same id, and cold storage can split a
session, so no one store is sure to have all of it.
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from typing import TypeVar

from recover_fast.clients.common.rows import Tally, read_rows
from recover_fast.clients.openclaw import database, entries, files
from recover_fast.clients.openclaw.branches import Branches, Link, Position
from recover_fast.clients.openclaw.entries import Entry, Listing
from recover_fast.clients.openclaw.places import Place
from recover_fast.clients.reading import Conversation, ReadContext
from recover_fast.model import Event, Session, Transcript
from recover_fast.system.folds import Facts
from recover_fast.system.native import RecordStream

T = TypeVar("T")

_WITHOUT_EVENTS = ("session", "leaf", *entries.BOOKKEEPING)


def read(session: Session, context: ReadContext) -> Conversation:
    paths = [transcript.path for transcript in stores(session)]
    listing, live_tip = listing_of(session, context)
    branches, last_id = Branches(), None
    for position, link in _records(paths, session.id, Link, context):
        branches.add(position, link)
        last_id = link.id if position == live_tip else last_id
    branches.end_at(last_id)
    return Conversation(_events(paths, session.id, branches, listing, context), branches.tree)


def stores(session: Session) -> list[Transcript]:
    def age(transcript: Transcript) -> tuple[bool, float, int]:
        time = transcript.updated_at
        return transcript.path == session.path, time.timestamp() if time else 0, transcript.size

    # What the migration set aside is all in the database, unless that has lost it.
    useful = [
        transcript
        for transcript in session.transcripts
        if transcript.path == session.path or Place.of(transcript.path) is not Place.IMPORTED
    ]
    return sorted(useful, key=age)


def listing_of(session: Session, context: ReadContext) -> tuple[Listing, Position | None]:
    """Also the end of the live branch, where a database has it on record."""
    for path in (store.path for store in reversed(stores(session))):
        if Place.of(path) is Place.DATABASE:
            # If it cannot be read, that is reported when its records are asked for.
            with suppress(OSError, ValueError), read_rows(path, database.TABLES, context) as rows:
                stored = database.Stored(rows, session.id, context.settings)
                stored.check_cold_files()
                listing = database.listings(rows, session.id).get(session.id, Listing())
                return listing, (path, stored.live_tip())
    index = files.index(os.path.dirname(session.path), context.settings)
    return index.get(session.id, Listing()), None


def _events(
    paths: list[str], session_id: str, branches: Branches, listing: Listing, context: ReadContext
) -> Iterator[Event]:
    opener = listing.opener
    for position, entry in _records(paths, session_id, Entry, context):
        if entry.type not in entries.SPOKEN:
            if entry.type not in _WITHOUT_EVENTS:
                context.unknown(entry.type)
        # An entry that was written since the first pass goes on from the tip.
        elif (node := branches.nodes.get(position, branches.tree.tip)) is not None:
            for event in entries.events(entry, opener, context.unknown):
                event.node = node
                yield event
            if entry.message and entry.message.role == "user":
                opener = None


def _records(
    paths: list[str], session_id: str, shape: type[T], context: ReadContext
) -> Iterator[tuple[Position, T]]:
    for path in paths:
        try:
            yield from _records_in(path, session_id, shape, context)
        except (OSError, ValueError) as error:
            if len(paths) == 1:
                raise
            context.failed(path, error)


def _records_in(
    path: str, session_id: str, shape: type[T], context: ReadContext
) -> Iterator[tuple[Position, T]]:
    place = Place.of(path)
    if place is Place.DATABASE:
        with read_rows(path, database.TABLES, context) as rows:
            stored = database.Stored(rows, session_id, context.settings)
            yield from (((f"packed in {path}", n), record) for n, record in stored.packed(shape))
            yield from (((path, seq), record) for seq, record in stored.events(shape))
    elif place is Place.COLD:
        tally = Tally(path)
        stream = RecordStream(path, Facts, context.settings)
        cold = files.ColdLines(tally).records(files.lines_of(stream), shape)
        yield from (((path, number), record) for number, record in cold)
        tally.report(context)
        context.report(path, stream.reading())
    else:
        records = context.records(path, shape, files.FileFacts)
        yield from (((path, number), record) for number, record in records)
