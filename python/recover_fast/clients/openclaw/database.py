"""An agent's database. Its schema changes often, so columns are tested for, not versions."""

import os
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import Any, TypeVar

from msgspec import Struct, structs

from recover_fast.clients.base import IdTest
from recover_fast.clients.common.rows import (
    Rows,
    describe_database,
    none_passes,
    read_rows,
    row_line,
)
from recover_fast.clients.common.values import text_or_none, title_from
from recover_fast.clients.openclaw.entries import Entry, Listing, Summary
from recover_fast.clients.openclaw.files import ColdLines
from recover_fast.clients.openclaw.places import cold_folder
from recover_fast.model import Client, Transcript
from recover_fast.system.native import Query, decompress_zstd
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

T = TypeVar("T")

_NODES = "session_nodes"
_WINDOWS = "session_windows"
_EVENTS = "transcript_events"
_ACTIVE = "session_transcript_active_events"
_INDEX_STATE = "session_transcript_index_state"
_RETIRED = "session_transcript_archives"
_COLD = "session_transcript_cold_archives"
_COLD_CHUNKS = "session_transcript_cold_archive_chunks"
TABLES = (_NODES, _WINDOWS, _EVENTS, _ACTIVE, _INDEX_STATE, _RETIRED, _COLD, _COLD_CHUNKS)

_OF_SESSION = "WHERE session_id = ?"


class _Node(Struct, gc=False):
    """A key with its current session. Not `entry_json`, in which plugins may keep anything."""

    session_key: Any
    current_session_id: Any
    label: Any
    display_name: Any
    spawned_by: Any
    parent_session_key: Any
    created_via: Any
    fork_source_session_id: Any
    archived_at: Any

    @property
    def parent_key(self) -> Any:
        return self.spawned_by or self.parent_session_key


class Stored:
    """One session's records: its event rows, and before them what was packed into blobs."""

    def __init__(self, rows: Rows, session_id: str, settings: Settings) -> None:
        self._rows = rows
        self._id = session_id
        self._limit = settings.limits.line_bytes

    def packed(self, shape: type[T]) -> Iterator[tuple[int, T]]:
        return ColdLines(self._rows).records((line for _, line in self.packed_lines()), shape)

    def events(self, shape: type[T]) -> Iterator[tuple[Any, T]]:
        for seq, payload in self.payloads():
            if record := self._rows.decode(payload, shape):
                yield seq, record

    def packed_lines(self) -> Iterator[tuple[str, bytes]]:
        columns = ("archive_blob", "encoding")
        for table, order in ((_RETIRED, "rowid"), (_COLD, "rowid"), (_COLD_CHUNKS, "chunk_index")):
            rest = f"{_OF_SESSION} ORDER BY {order}"
            for blob, encoding in self._rows.select(table, columns, rest, self._id):
                if blob is not None:
                    data = _bytes(blob) if encoding == "identity" else self._decompressed(blob)
                    yield from ((table, line) for line in data.split(b"\n") if line.strip())

    def payloads(self) -> Iterator[tuple[Any, bytes]]:
        """A row with neither payload gives an empty one, which counts as damaged."""
        rows, columns = self._rows, self._rows.database.columns(_EVENTS)
        plain = "CAST(event_json AS BLOB)" if "event_json" in columns else "NULL"
        packed = "event_zstd" if "event_zstd" in columns else "NULL"
        fetch = f"SELECT {plain}, {packed} FROM {_EVENTS} {_OF_SESSION} AND seq = ?"
        # Rows are fetched singly, so that a bad page does not end the session.
        for (seq,) in rows.select(_EVENTS, ["seq"], f"{_OF_SESSION} ORDER BY seq", self._id):
            for text, blob in rows.query(fetch, self._id, seq):
                yield seq, text or (self._decompressed(blob) if blob else b"")

    def live_tip(self) -> Any:
        """The `seq` that ends the live branch, unless the client's index is missing or behind."""
        rows = self._rows
        state = ("indexed_seq", "needs_rebuild")
        for indexed, needs_rebuild in rows.select(_INDEX_STATE, state, _OF_SESSION, self._id):
            newer = f"{_OF_SESSION} AND seq > ? LIMIT 1"
            if needs_rebuild or any(rows.select(_EVENTS, ["seq"], newer, self._id, indexed)):
                return None
        last = f"{_OF_SESSION} ORDER BY active_position DESC LIMIT 1"
        return next(rows.select(_ACTIVE, ["event_seq"], last, self._id), (None,))[0]

    def check_cold_files(self) -> None:
        rows = self._rows
        chunks = list(rows.select(_COLD_CHUNKS, ["archive_name"], _OF_SESSION, self._id))
        for name, storage in rows.select(_COLD, ("archive_name", "storage"), _OF_SESSION, self._id):
            names = [os.path.basename(text_or_none(n) or "") for (n,) in chunks or [(name,)]]
            paths = [os.path.join(cold_folder(rows.path), name) for name in names]
            if storage == "file" and not all(map(os.path.isfile, paths)):
                rows.fail(ValueError("Its file in sessions/cold is missing"))

    def _decompressed(self, blob: object) -> bytes:
        try:
            return decompress_zstd(_bytes(blob), self._limit)
        except ValueError as error:
            self._rows.fail(error)
            return b""


def describe(path: str, settings: Settings, is_wanted: IdTest = bool) -> list[Transcript]:
    def transcripts(whole: Rows) -> Iterator[Transcript]:
        known = listings(whole)
        retired = set(whole.session_ids(_RETIRED))
        columns = ("session_id", "created_at", "updated_at")
        times = {session_id: rest for session_id, *rest in whole.select(_WINDOWS, columns)}
        ids = chain(times, whole.session_ids(_EVENTS), whole.session_ids(_COLD), sorted(retired))
        for session_id in filter(is_wanted, dict.fromkeys(filter(text_or_none, ids))):
            rows = whole.fresh()
            stored = Stored(rows, session_id, settings)
            summary = Summary(chain(stored.packed(Entry), stored.events(Entry)))
            stored.check_cold_files()
            created, updated = map(moment, times.get(session_id, (None, None)))
            found = summary.transcript(path, session_id, rows.reading())
            found = structs.replace(
                found,
                started_at=found.started_at or created,
                updated_at=found.updated_at or updated,
            )
            yield known.get(session_id, Listing(archived=session_id in retired)).applied_to(found)

    return describe_database(path, Client.OPENCLAW, TABLES, transcripts)


def rules_out(path: str, session_id: str, query: Query, settings: Settings) -> bool:
    def values(rows: Rows) -> Iterator[object]:
        stored = Stored(rows, session_id, settings)
        return (value for _, value in chain(stored.packed_lines(), stored.payloads()))

    return none_passes(query, path, TABLES, values)


def raw(transcript: Transcript, settings: Settings) -> Iterator[bytes]:
    session_id = transcript.session_id or ""
    with read_rows(transcript.path, TABLES, None) as rows:
        for node in _nodes(rows, "WHERE current_session_id = ?", session_id):
            yield row_line(_NODES, structs.asdict(node))
        yield from rows.dump(_WINDOWS, _OF_SESSION, session_id)
        stored = Stored(rows, session_id, settings)
        for table, line in stored.packed_lines():
            yield row_line(table, {"session_id": session_id, "record": line})
        for seq, payload in stored.payloads():
            yield row_line(_EVENTS, {"session_id": session_id, "seq": seq, "event_json": payload})


def listings(rows: Rows, only: str | None = None) -> dict[Any, Listing]:
    """By session id. A key's windows are all the sessions that it has had."""
    where = (_OF_SESSION, only) if only else ("",)
    windows = dict(rows.select(_WINDOWS, ("session_id", "session_key"), *where))
    selected = _with_parent(rows, windows[only]) if only and only in windows else None
    nodes = {node.session_key: node for node in selected or _nodes(rows)}
    keys = {node.current_session_id: key for key, node in nodes.items()} | windows
    found: dict[Any, Listing] = {}
    for session_id, key in keys.items():
        found[session_id] = listing = Listing(text_or_none(key) or "")
        if node := nodes.get(key):
            parent = nodes.get(node.parent_key)
            is_current = node.current_session_id in (None, session_id)
            listing.title = title_from(node.label, node.display_name)
            listing.spawned = bool(node.spawned_by) or node.created_via == "spawn"
            listing.parent_id = text_or_none(parent.current_session_id) if parent else None
            listing.forked_from = text_or_none(node.fork_source_session_id)
            listing.archived = bool(node.archived_at) or not is_current
    return found


def _nodes(rows: Rows, where: str = "", *parameters: object) -> list[_Node]:
    return [_Node(*row) for row in rows.select(_NODES, _Node.__struct_fields__, where, *parameters)]


def _with_parent(rows: Rows, key: object) -> list[_Node]:
    """A node and its parent's. A search asks for each session, so it cannot read them all."""
    by_key = partial(_nodes, rows, "WHERE session_key = ?")
    return [each for node in by_key(key) for each in (node, *by_key(node.parent_key))]


def _bytes(value: object) -> bytes:
    return value if isinstance(value, bytes) else str(value).encode()
