"""The lines of a JSONL view. Each is valid JSON, whatever bytes it was made from."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw

from recover_fast.clients.common.extracts import Entry, Row, plain
from recover_fast.clients.cursor.keys import without_keys_even_in_hex
from recover_fast.sessions.vault.contents import Vault
from recover_fast.sessions.vault.records import Format, Member, Record
from recover_fast.system.documents import compact_json
from recover_fast.system.native import decompress_zstd, repair_json
from recover_fast.system.settings import Settings

_Fields = dict[str, Any]
_OBJECT = msgspec.json.Decoder(dict[str, Raw])
_NOT_JSON = (msgspec.DecodeError, RecursionError, UnicodeError)


def header(record: Record) -> bytes:
    names = ("tool", "session_id", "project", "stable_key", "archived_at")
    meta = {name: getattr(record, name) for name in (*names, "started_at", "last_activity")}
    meta["files"] = [{"path": m.path, "role": m.role, "size": m.size} for m in record.members]
    meta["extra"] = {"titles": {s.id: s.title for s in record.sessions if s.title}}
    return repair_json(compact_json({"_archive_meta": meta}).rstrip()) + b"\n"


def lines_of(member: Member, vault: Vault, settings: Settings) -> Iterator[bytes]:
    name = _text(member.place.rpartition("/")[2].encode(errors="surrogateescape"))
    for fields in _contents(member, vault, settings):
        fields.setdefault("_file_role", member.role)
        fields.setdefault("_file_name", name)
        yield msgspec.json.encode(fields) + b"\n"


def _contents(member: Member, vault: Vault, settings: Settings) -> Iterable[_Fields]:
    if member.format is Format.ROWS:
        return (_row(p) for p in vault.pieces(member) if isinstance(p, Row | Entry))
    chunks: Iterable[bytes] = vault.store.read(member.sha256)
    limit = settings.limits.line_bytes
    is_whole = member.format is not Format.JSONL or member.place.endswith(".zst")
    if is_whole and member.size > limit:
        return [{"_omitted": "larger than limits.line_bytes"}]
    if member.place.endswith(".zst"):
        try:
            chunks = [decompress_zstd(b"".join(chunks), limit)]
        except ValueError as error:
            return [{"_omitted": str(error)}]
    if member.format is Format.JSONL:
        return (_object(line) or {"_raw_line": _text(line)} for line in _lines(chunks))
    data = b"".join(chunks)
    document = _one_line(data) if member.format is Format.JSON else None
    if document is None:
        return [{"_text_payload": _text(data)}]
    values = msgspec.json.decode(document, type=list[Raw]) if document[:1] == b"[" else [document]
    return (_object(bytes(value)) or {"_payload": Raw(bytes(value))} for value in values)


def _lines(chunks: Iterable[bytes]) -> Iterator[bytes]:
    start: list[bytes] = []
    for chunk in chunks:
        *whole, rest = chunk.split(b"\n")
        if whole:
            whole[0], start = b"".join([*start, whole[0]]), []
        start.append(rest)
        yield from (line.removesuffix(b"\r") for line in whole if line.strip())
    if (last := b"".join(start)).strip():
        yield last


def _object(data: bytes) -> _Fields | None:
    """Values stay as they were spelt, so that `1.10` and `1e999` do too."""
    try:
        return _OBJECT.decode(repair_json(data))
    except _NOT_JSON:
        return None


def _one_line(data: bytes) -> bytes | None:
    try:
        return msgspec.json.format(repair_json(data), indent=-1)
    except _NOT_JSON:
        return None


def _row(piece: Row | Entry) -> _Fields:
    key: object
    if isinstance(piece, Entry):
        table, key = piece.index.item, piece.name
        value = json.dumps(piece.value).encode()
    else:
        cells = {name: plain(cell) for name, cell in piece.cells.items()}
        table, key = piece.table, ":".join(str(cells[name]) for name in piece.key)
        if cells.keys() == {"key", "value"}:
            stored = cells["value"] or b"null"
            value = stored if isinstance(stored, bytes) else str(stored).encode()
        else:
            value = msgspec.json.encode({name: _nested(cell) for name, cell in cells.items()})
    parsed = _one_line(value := without_keys_even_in_hex(value))
    fields = {"table": table, "key": _nested(key), "value_json": parsed and Raw(parsed)}
    return fields if parsed else fields | {"value_raw": _text(value)}


def _nested(cell: object) -> object:
    """JSON inside a column stays JSON. Binary values are left for the encoder's base64."""
    data = cell.encode(errors="replace") if isinstance(cell, str) else cell
    if isinstance(data, bytes) and data[:1] in (b"{", b"[") and (parsed := _one_line(data)):
        return Raw(parsed)
    return _text(data) if isinstance(cell, str) and isinstance(data, bytes) else cell


def _text(data: bytes) -> str:
    return data.decode(errors="replace")
