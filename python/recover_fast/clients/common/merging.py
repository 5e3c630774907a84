"""Puts a session's rows and entries back into a shared file, beside whatever is there."""

import contextlib
import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from recover_fast.clients.common.extracts import (
    ITEMS,
    Entry,
    Index,
    Piece,
    Row,
    Shared,
    Table,
    opened,
    plain,
    quoted,
)
from recover_fast.system.files import current_stamp
from recover_fast.system.journal import Plan
from recover_fast.system.sqlite import translate


def is_database(pieces: Iterable[Piece]) -> bool:
    return any(isinstance(piece, Table) for piece in pieces)


def new_file(path: str, pieces: Sequence[Piece]) -> bytes:
    """A database or an index with only these pieces. Raises OSError or ValueError."""
    documents = {i: _with_entries(None, entries) for i, entries in _by_index(pieces).items()}
    if not is_database(pieces):
        (document,) = documents.values()
        return _lines(document) if path.endswith(".jsonl") else _text(document).encode()
    try:
        with contextlib.closing(sqlite3.connect(":memory:")) as database:
            for sql in {p.name: p.sql for p in pieces if isinstance(p, Table)}.values():
                if not sql.startswith("CREATE TABLE"):
                    raise ValueError("A stored table's definition is not one")
                database.execute(sql)
            rows = [(p.table, p.cells) for p in _distinct_rows(pieces)]
            rows += [(ITEMS, {"key": i.item, "value": _text(d)}) for i, d in documents.items()]
            for table, cells in rows:
                names, marks = ", ".join(map(quoted, cells)), ", ".join("?" * len(cells))
                statement = f"INSERT OR REPLACE INTO {quoted(table)} ({names}) VALUES ({marks})"
                database.execute(statement, [*map(plain, cells.values())])
            database.commit()
            return database.serialize()
    except sqlite3.Error as error:
        raise translate(error, path) from error


def add_missing(plan: Plan, path: str, owners: Mapping[str, Sequence[Piece]]) -> set[str]:
    """Plan to add the pieces that an existing file lacks, and return whose they are.

    Raises OSError or ValueError.
    """
    stamp, missing, touched = current_stamp(path), [], set()
    tables = {p.name for pieces in owners.values() for p in pieces if isinstance(p, Table)}
    with opened(path, tables) as shared:
        for owner, pieces in owners.items():
            if absent := [piece for piece in pieces if _is_absent(piece, shared)]:
                missing += absent
                touched.add(owner)
        for row in _distinct_rows(missing):
            columns = shared.columns(row.table)
            cells = {name: plain(cell) for name, cell in row.cells.items() if name in columns}
            plan.insert_row(path, row.table, {name: cells.pop(name) for name in row.key}, cells)
        for index, entries in _by_index(missing).items():
            if path.endswith(".jsonl"):
                plan.append(path, _lines(entry.value for entry in entries))
                continue
            before = shared.document(index)
            write_row = plan.insert_row if before is None else plan.update_rows
            text = _text(_with_entries(before, entries))
            if index.item:
                write_row(path, ITEMS, {"key": index.item}, {"value": text})
            elif stamp:
                plan.rewrite(path, stamp, [text.encode()].copy)
    return touched


def _is_absent(piece: Piece, shared: Shared) -> bool:
    if isinstance(piece, Entry):
        return _owner(piece) not in shared.by_id(piece.index)
    if isinstance(piece, Table):
        return False
    if not set(piece.key).issubset(shared.columns(piece.table)):
        raise ValueError(f"{shared.path} is of another version, with no such table {piece.table}")
    return shared.stored(piece) is None


def _distinct_rows(pieces: Iterable[Piece]) -> Iterable[Row]:
    """Sessions can share a row, such as their project's."""
    rows = (piece for piece in pieces if isinstance(piece, Row))
    return {(row.table, *(row.cells[name] for name in row.key)): row for row in rows}.values()


def _by_index(pieces: Iterable[Piece]) -> dict[Index, list[Entry]]:
    found: dict[Index, dict[str, Entry]] = {}
    for piece in pieces:
        if isinstance(piece, Entry):
            found.setdefault(piece.index, {})[_text([piece.name, piece.value])] = piece
    return {index: list(entries.values()) for index, entries in found.items()}


def _owner(entry: Entry) -> str:
    field = entry.index.id_field
    return str(entry.value.get(field) if field else entry.name)


def _with_entries(document: Any, entries: list[Entry]) -> Any:
    first = entries[0]
    if document is None and first.version is not None:
        document = {"version": first.version}
    top = holder = {} if document is None else {"": document}
    *above, last = ("", *first.index.within)
    try:
        for key in above:
            holder = holder.setdefault(key, {})
        for entry in entries:
            if entry.name is None:
                holder.setdefault(last, []).append(entry.value)
            else:
                holder.setdefault(last, {}).setdefault(entry.name, entry.value)
    except AttributeError as error:
        raise ValueError("Its index has another shape than the archived one") from error
    return top[""]


def _text(document: Any) -> str:
    return json.dumps(document, separators=(",", ":"))


def _lines(values: Iterable[Any]) -> bytes:
    return "".join(f"{_text(value)}\n" for value in values).encode()
