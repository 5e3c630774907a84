"""A few chosen edits to JSON, JSON Lines, SQLite or plain bytes."""

import contextlib
import copy
import json
import sqlite3

import zstandard

from tests.clients.mutations import ODD_VALUES, SQLITE_MAGIC

_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"
_VALUES = (
    *ODD_VALUES,
    *(1, 2**31, 2**63 - 1, -(2**63), 10**15, 253402300800000, -1e18, 0.5, 10**400),
    *("0001-01-01T00:00:00+23:59", "9999-12-31T23:59:59-23:59", "2026-03-01T10:00:00"),
    *("0001-01-01T00:00:00Z", "9999-12-31T23:59:59.999999Z", "2026-02-30"),
    *(".", "..", "../../escaped", "a/b", "/\0", "~nobody-at-all/x", "C:\\x", "x" * 5000),
    *("file://[", "file:///%00", "data:", "data:image/png;base64,=", "\x1b[2J\u202e", "\n", " "),
    *("9" * 5000, "²", "İß", "[" * 2000, '{"a":"\\ud83d"}', "null", "[]", "%s{0}\\1"),
    json.loads("[" * 120 + "]" * 120),
)
_BYTES = (b"", b"\0", b"\n", b"\r\n", b"\xff", b'"', b"\\", b"{", b"]", b",", b"\xef\xbb\xbf")


def damage_file(path, choices):
    data = path.read_bytes()
    if data.startswith(SQLITE_MAGIC) and not choices.one_in(8):
        with (
            contextlib.suppress(sqlite3.Error, UnicodeDecodeError),  # Broken, or constrained.
            contextlib.closing(sqlite3.connect(path)) as database,
            database,
        ):
            database.execute("PRAGMA synchronous = OFF")
            _damage_row(database, choices)
    else:
        path.write_bytes(damaged(data, choices))


def damaged(data, choices):
    if choices.one_in(10):
        return _damaged_bytes(data, choices)
    if data.startswith(_ZSTD_MAGIC):
        with contextlib.suppress(zstandard.ZstdError):
            text = zstandard.ZstdDecompressor().decompressobj().decompress(data)
            return zstandard.compress(damaged(text, choices))
    with contextlib.suppress(ValueError, RecursionError):
        return json.dumps(edited(json.loads(data), choices)).encode()
    lines = data.split(b"\n")
    with contextlib.suppress(ValueError, RecursionError):
        records = edited([json.loads(line) for line in lines if line], choices)
        if isinstance(records, list):
            return b"".join(json.dumps(record).encode() + b"\n" for record in records)
    return _damaged_bytes(data, choices)


def edited(document, choices):
    """A copy in which a few values are replaced, removed, repeated, wrapped or added to."""
    root = [copy.deepcopy(document)]
    keeps_types = choices.one_in(2)  # A wrong type seldom gets past the first check.
    for _ in choices.some(4):
        places = list(_places(root))
        holder, key = choices.choice(places)
        value = holder[key]
        if keeps_types and isinstance(value, str | int | float):
            holder[key] = choices.choice([v for v in _VALUES if type(v) is type(value)])
            continue
        match choices.randrange(9):
            case 0 if holder is not root:
                del holder[key]
            case 1:
                # What the same key holds elsewhere makes cycles, twins and other record types.
                holder[key] = copy.deepcopy(choices.choice([h[k] for h, k in places if k == key]))
            case 2:
                other, its_key = choices.choice(places)
                holder[key] = copy.deepcopy(other[its_key])
            case 3 if isinstance(holder, list) and holder is not root:
                holder.insert(choices.randrange(len(holder)), copy.deepcopy(value))
            case 3 | 4 if isinstance(value, str):
                holder[key] = _damaged_text(value, choices)
            case 5 if isinstance(holder, dict):
                holder[str(choices.choice(_VALUES))] = holder.pop(key)
            case _:
                holder[key] = copy.deepcopy(choices.choice(_VALUES))
    return root[0]


def _places(root):
    pending = [root]
    while pending:
        holder = pending.pop()
        for key in holder if isinstance(holder, dict) else range(len(holder)):
            yield holder, key
            if isinstance(holder[key], dict | list):
                pending.append(holder[key])


def _damaged_text(text, choices):
    if text.startswith(("{", "[")):
        return damaged(text.encode(errors="replace"), choices).decode(errors="replace")
    at = choices.randint(0, len(text))
    return text[:at] + str(choices.choice(_VALUES)) + choices.choice(("", text[at:]))


def _damaged_bytes(data, choices):
    start = choices.randint(0, len(data))
    end = choices.choice((start, start + 1, start + choices.randrange(64), len(data)))
    piece = choices.choice((choices.choice(_BYTES), choices.randbytes(max(1, min(end - start, 4)))))
    return data[:start] + piece + data[end:]


def _damage_row(database, choices):
    tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
    filled = [t for (t,) in tables if database.execute(f'SELECT 1 FROM "{t}"').fetchone()]
    if not filled:
        return
    table = choices.choice(filled)
    cursor = database.execute(f'SELECT rowid, * FROM "{table}"')
    rows = cursor.fetchall()
    row = choices.choice(rows)
    documents = [at for at, cell in enumerate(row) if _is_document(cell)]
    at = choices.choice(choices.choice((documents, [])) or range(1, len(row)))
    column, cell = cursor.description[at][0], row[at]
    if choices.one_in(20):
        database.execute(f'ALTER TABLE "{table}" RENAME COLUMN "{column}" TO renamed')
        return
    if choices.one_in(4):
        cell = choices.choice(rows)[at]
    elif at in documents and not choices.one_in(6):
        cell = damaged(cell, choices) if isinstance(cell, bytes) else _damaged_text(cell, choices)
    else:
        cell = _as_cell(choices.choice((*_VALUES, *_BYTES)))
    database.execute(f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?', (cell, row[0]))


def _is_document(cell):
    return isinstance(cell, bytes) or (isinstance(cell, str) and cell.startswith(("{", "[")))


def _as_cell(value):
    if isinstance(value, str):
        return value.encode(errors="replace").decode()
    is_too_large = isinstance(value, int) and value.bit_length() > 63
    return json.dumps(value) if is_too_large or isinstance(value, list | dict) else value
