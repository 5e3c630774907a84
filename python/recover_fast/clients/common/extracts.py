"""One session's share of a file that many sessions use: rows of a database, entries of an index."""

import contextlib
import json
from collections.abc import Collection, Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from recover_fast.system.files import read_regular
from recover_fast.system.journal.entries import Blob, Cells
from recover_fast.system.limits import GIB
from recover_fast.system.sqlite import Database, open_read_only

ITEMS = "ItemTable"
"""The table in which the editors of the VS Code family keep JSON documents by key."""


class Table(Struct, frozen=True, tag="table"):
    name: str
    sql: str


class Row(Struct, frozen=True, tag="row"):
    table: str
    key: list[str]
    """The columns that tell it from other rows."""
    cells: Cells


class Index(Struct, frozen=True):
    """A JSON list or object of entries, or a JSON Lines file of them."""

    within: tuple[str, ...] = ()
    """The keys that lead to it from the top of its document."""
    id_field: str | None = None
    """The field of an entry that names its session. None where its key in the object does."""
    item: str | None = None
    """The key in `ITEMS`, where the document is in a database."""


class Entry(Struct, frozen=True, tag="entry"):
    index: Index
    name: str | None
    """Its key in an object; None in a list."""
    value: Any
    version: Any = None
    """Of the document, for when that has to be made again."""


Piece = Table | Row | Entry


def encode(pieces: Iterable[Piece]) -> bytes:
    # Unlike msgspec's, this encoder keeps text that is not valid Unicode.
    return "".join(f"{json.dumps(msgspec.to_builtins(p))}\n" for p in pieces).encode()


def decode(data: bytes) -> list[Piece]:
    """Raises ValueError."""
    return msgspec.convert([json.loads(line) for line in data.splitlines()], list[Piece])


def parse_document(data: bytes) -> Any:
    try:
        return json.loads(data.decode(json.detect_encoding(data), "surrogateescape"))
    except RecursionError as error:
        raise ValueError("JSON is nested too deeply") from error


class Shared:
    """An open database or index. Its methods raise OSError or ValueError."""

    def __init__(self, path: str, database: Database | None) -> None:
        self.path = path
        self._database = database
        self._tables: dict[str, tuple[Table, list[str]] | None] = {}
        self._columns: dict[str, list[str]] = {}
        self._indexes: dict[Index, dict[str, list[Entry]]] = {}

    def rows(self, table: str, column: str, value: object, until: str | None = None) -> list[Piece]:
        """The rows with `value` in a column, or with a value from it up to `until`."""
        if until is None:
            return self._select(table, column, f'WHERE "{column}" = ?', value)
        return self._select(
            table, column, f'WHERE "{column}" >= ? AND "{column}" < ?', value, until
        )

    def all_rows(self, table: str) -> list[Piece]:
        return self._select(table, None, "")

    def definitions(self, tables: Iterable[str]) -> list[Piece]:
        return [known[0] for known in map(self._table, tables) if known]

    def entries(self, index: Index, session_id: str) -> list[Piece]:
        found: list[Piece] = [*self.by_id(index).get(session_id, ())]
        items = self._table(ITEMS) if found and index.item else None
        return [items[0], *found] if items else found

    def by_id(self, index: Index) -> dict[str, list[Entry]]:
        if index not in self._indexes:
            found: dict[str, list[Entry]] = {}
            holder = document = self.document(index)
            version = document.get("version") if index.within and type(document) is dict else None
            for key in index.within:
                holder = holder.get(key) if isinstance(holder, dict) else None
            listed = [(None, value) for value in holder] if isinstance(holder, list) else []
            for name, value in holder.items() if isinstance(holder, dict) else listed:
                has_field = index.id_field and isinstance(value, dict)
                owner = value.get(index.id_field) if has_field else name
                found.setdefault(str(owner), []).append(Entry(index, name, value, version))
            self._indexes[index] = found
        return self._indexes[index]

    def document(self, index: Index) -> Any:
        """All of the document that holds the index. None if there is none."""
        if self._database is not None:
            query = f"SELECT CAST(value AS BLOB) FROM {ITEMS} WHERE key = ?"
            has_items = self._table(ITEMS)
            row = self._database.execute(query, (index.item,)).fetchone() if has_items else None
            return parse_document(row[0]) if row and row[0] else None
        data = read_regular(self.path, GIB).data
        if not self.path.endswith(".jsonl"):
            return parse_document(data)
        lines = []
        for line in data.splitlines():
            with contextlib.suppress(ValueError):
                lines.append(parse_document(line))
        return lines

    def columns(self, table: str) -> list[str]:
        return self._columns[table] if self._table(table) else []

    def stored(self, row: Row) -> Cells | None:
        """What the database has now under the row's key."""
        where = "WHERE " + " AND ".join(f"{quoted(name)} IS ?" for name in row.key)
        found = self._select(row.table, None, where, *(plain(row.cells[n]) for n in row.key))
        return next((each.cells for each in found if isinstance(each, Row)), None)

    def _select(self, name: str, column: str | None, where: str, *values: object) -> list[Piece]:
        known = self._table(name)
        if self._database is None or not known or (column and column not in self._columns[name]):
            return []
        cursor = self._database.execute(f"SELECT * FROM {quoted(name)} {where}", values)
        names = [description[0] for description in cursor.description]
        rows = [Row(name, known[1], dict(zip(names, map(_cell, r), strict=True))) for r in cursor]
        return [known[0], *rows] if rows else []

    def _table(self, name: str) -> tuple[Table, list[str]] | None:
        if name not in self._tables and self._database is not None:
            query = "SELECT sql FROM sqlite_master WHERE type = 'table' AND name = ?"
            self._tables[name] = None
            if sql := self._database.execute(query, (name,)).fetchone():
                info = self._database.execute(f"PRAGMA table_info({quoted(name)})").fetchall()
                names = self._columns[name] = [column[1] for column in info]
                primary = [column[1] for column in info if column[5]]
                key = primary or (["key"] if "key" in names else names)
                self._tables[name] = Table(name, sql[0]), key
        return self._tables.get(name)


@contextlib.contextmanager
def opened(path: str, tables: Collection[str]) -> Iterator[Shared]:
    """A database, in which only `tables` can be read, or with no tables a JSON file."""
    if not tables:
        yield Shared(path, None)
        return
    with open_read_only(path, tables=tables, errors="surrogateescape") as database:
        yield Shared(path, database)


def cells_in(pieces: Iterable[Piece], column: str) -> list[Any]:
    return [plain(p.cells[column]) for p in pieces if isinstance(p, Row) and column in p.cells]


def plain(cell: str | int | float | Blob | None) -> str | int | float | bytes | None:
    """A cell as SQLite takes it. Text that is not UTF-8 can only be given as its bytes."""
    if isinstance(cell, str) and not cell.isascii():
        try:
            cell.encode()
        except UnicodeEncodeError:
            return cell.encode(errors="surrogateescape")
    return cell.blob if isinstance(cell, Blob) else cell


def quoted(name: str) -> str:
    return "`" + name.replace("`", "``") + "`"


def _cell(value: Any) -> Any:
    return Blob(value) if isinstance(value, bytes) else value
