"""The CLI's `store.db`: blobs named by their hash, and a root blob that lists the messages."""

import os
import re
from collections.abc import Iterator
from typing import Any

from recover_fast.clients.common.overview import first_prompt
from recover_fast.clients.common.rows import Rows, describe_database, read_rows, row_line
from recover_fast.clients.common.values import parse, text_or_none, title_from
from recover_fast.clients.cursor import messages
from recover_fast.clients.cursor.folders import names_for, stored_name
from recover_fast.clients.cursor.keys import from_hex, without_keys
from recover_fast.clients.reading import Conversation, ReadContext
from recover_fast.model import Client, Event, EventKind, Kind, Session, Transcript
from recover_fast.system.files import current_stamp, sqlite_side_files
from recover_fast.system.limits import MIB
from recover_fast.system.loose_json import optional_object
from recover_fast.system.times import moment

TABLES = ("blobs", "meta")

_MESSAGE_IDS_FIELD = 1
_WRAPPED_MESSAGE_FIELD = 4
_VARINT, _LENGTH_DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_UNTITLED = "New Agent"
_WORKSPACE = re.compile(r"^Workspace Path: (.+)$", re.MULTILINE)


def describe(path: str) -> list[Transcript]:
    return describe_database(path, Client.CURSOR, TABLES, _transcripts)


def read(session: Session, context: ReadContext) -> Conversation:
    def events() -> Iterator[Event]:
        with read_rows(session.path, TABLES, context) as rows:
            for message in _messages(rows):
                yield from messages.events(message, context)

    return Conversation(events())


def raw(transcript: Transcript) -> Iterator[bytes]:
    with read_rows(transcript.path, TABLES, None) as rows:
        yield row_line("meta", {"key": "0", "value": without_keys(_stored_meta(rows))})
        for blob_id, data in rows.query("SELECT id, CAST(data AS BLOB) FROM blobs ORDER BY rowid"):
            yield row_line("blobs", {"id": blob_id, "data": without_keys(data)})


def _transcripts(whole: Rows) -> Iterator[Transcript]:
    if not whole.database.columns("blobs"):
        return
    rows, path = whole.fresh(), whole.path
    meta = _meta(rows)
    beside = optional_object(os.path.join(os.path.dirname(path), "meta.json"), MIB)
    prompt, cwd, calls = None, text_or_none(beside.get("cwd")), 0
    for message in _messages(rows):
        calls += sum(block.type in messages.CALLS for block in message.blocks)
        if message.role == "user" and prompt is None:
            events = list(messages.user_events(message))
            prompt, cwd = first_prompt(events), cwd or _announced_folder(events, path)
    titles = (title for title in (beside.get("title"), meta.get("name")) if title != _UNTITLED)
    stamps = filter(None, map(current_stamp, (path, *sqlite_side_files(path))))
    written = max((stamp.mtime_ns // 1_000_000 for stamp in stamps if stamp.size), default=None)
    yield Transcript(
        path,
        Client.CURSOR,
        Kind.SUBAGENT if beside.get("isSubagent") is True else Kind.MAIN,
        rows.reading(),
        text_or_none(meta.get("agentId")) or os.path.basename(os.path.dirname(path)),
        cwds=(cwd,) if cwd else (),
        tool_calls=calls,
        started_at=moment(beside.get("createdAtMs") or meta.get("createdAt")),
        updated_at=moment(beside.get("updatedAtMs") or written),
        title=title_from(*titles, prompt),
    )


def _announced_folder(events: list[Event], path: str) -> str | None:
    """The folder that the client told the model about, if it has this store's hash."""
    told = (_WORKSPACE.search(event.text) for event in events if event.kind is EventKind.SYSTEM)
    folders = (match[1].strip() for match in told if match)
    return next((folder for folder in folders if stored_name(path) in names_for(folder)), None)


def _stored_meta(rows: Rows) -> bytes | None:
    stored = rows.blob("meta", "value", "key", "0")
    return stored if stored is None or stored.startswith(b"{") else from_hex(stored)


def _meta(rows: Rows) -> dict[str, Any]:
    return parse(_stored_meta(rows), dict[str, Any]) or {}


def _messages(rows: Rows) -> Iterator[messages.Message]:
    root = _blob(rows, text_or_none(_meta(rows).get("latestRootBlobId")))
    if root is None:
        yield from _unlisted_messages(rows)
        return
    for blob_id in _field(root, _MESSAGE_IDS_FIELD):
        # A blob that is gone counts as a damaged one.
        data = _unwrapped(_blob(rows, blob_id.hex()) or b"")
        if message := rows.decode(data, messages.Message):
            yield message


def _unlisted_messages(rows: Rows) -> Iterator[messages.Message]:
    """With the root lost, the order of writing is the best there is."""
    for data in rows.stored("blobs", "data", "ORDER BY rowid"):
        data = _unwrapped(data or b"")
        if data.startswith(b"{") and (message := rows.decode(data, messages.Message)):
            rows.fail(ValueError("The list of its messages is lost; they are in order of writing"))
            yield message


def _blob(rows: Rows, blob_id: str | None) -> bytes | None:
    return rows.blob("blobs", "data", "id", blob_id)


def _unwrapped(data: bytes) -> bytes:
    return data if data.startswith(b"{") else next(_field(data, _WRAPPED_MESSAGE_FIELD), data)


def _field(data: bytes, number: int) -> Iterator[bytes]:
    """The length-delimited values of one protobuf field, up to the first malformed byte."""
    at = 0
    while at < len(data):
        tag, at = _varint(data, at)
        if tag & 7 in (_VARINT, _LENGTH_DELIMITED):
            length, at = _varint(data, at)
            if tag & 7 == _LENGTH_DELIMITED:
                if tag >> 3 == number:
                    yield data[at : at + length]
                at += length
        else:
            at += _FIXED_SIZES.get(tag & 7, len(data))


def _varint(data: bytes, at: int) -> tuple[int, int]:
    """The value and the position after it, which is the end of `data` if it is malformed."""
    value = 0
    for index, byte in enumerate(data[at : at + 10]):
        value |= (byte & 0x7F) << (7 * index)
        if byte < 0x80:
            return value, at + index + 1
    return 0, len(data)
