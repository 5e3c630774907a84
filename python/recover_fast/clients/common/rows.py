"""What the clients that keep sessions in SQLite share. A bad row or page costs only itself."""

import contextlib
import re
import sqlite3
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from functools import cache
from typing import Any, TypeVar

import msgspec
from msgspec import structs

from recover_fast.clients.common.values import parse, text_or_none
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Client, Faults, Kind, Reading, Transcript
from recover_fast.system import odometer
from recover_fast.system.native import Query
from recover_fast.system.sqlite import Database, DatabaseChangedError, open_read_only, translate

T = TypeVar("T")

_OPENS_JSON = re.compile(r"[\ufeff \t\r\n]*[{[]").match


class Tally:
    """Decodes one session's stored values, and keeps count of them and of what went wrong."""

    def __init__(self, path: str) -> None:
        self.path = path
        self.bytes = 0
        self.records = 0
        self.bad = 0
        self.error: str | None = None
        self.changed = False

    def decode(self, data: bytes | None, shape: type[T]) -> T | None:
        """Count a record. NULL is a value that was cleared, which is no damage."""
        if data is None:
            return None
        self.bytes += len(data)
        odometer.add(len(data))
        record = parse(data, shape)
        if record is None:
            self.bad += 1
        else:
            self.records += 1
        return record

    def fail(self, error: OSError | ValueError) -> None:
        cause = error.strerror if isinstance(error, OSError) else None
        self.error = self.error or cause or str(error)

    def reading(self) -> Reading:
        faults = Faults(self.error, self.changed, bad_lines=self.bad)
        lines = self.records + self.bad
        return Reading(
            None, self.bytes, lines, self.records, None if faults == Faults() else faults
        )

    def report(self, context: ReadContext) -> None:
        context.report(self.path, self.reading())
        if self.changed:
            context.warn(self.path, "changed while it was being read")


class Rows(Tally):
    """A tally over an open database."""

    def __init__(self, path: str, database: Database) -> None:
        super().__init__(path)
        self.database = database

    def fresh(self) -> "Rows":
        return Rows(self.path, self.database)

    def query(self, sql: str, *parameters: object) -> Iterator[Any]:
        """The rows up to the first error, which is noted and not raised."""
        try:
            # Not `yield from`: that closes an abandoned cursor, perhaps after its database.
            for row in self.database.execute(sql, parameters):  # noqa: UP028
                yield row
        except sqlite3.Error as error:
            self.fail(translate(error, self.path))

    def value(self, sql: str, *parameters: object) -> Any:
        """The first column of the first row, or None."""
        return next(self.query(f"{sql} LIMIT 1", *parameters), (None,))[0]

    def blob(self, table: str, column: str, key_column: str, key: object) -> bytes | None:
        """One cell as it is stored. None if there is no such row."""
        sql = f"SELECT CAST({column} AS BLOB) FROM {table} WHERE {key_column} = ?"
        value: bytes | None = self.value(sql, key)
        return value

    def item(self, key: str) -> bytes | None:
        """What an editor of the VS Code family keeps under a key."""
        has_items = self.database.columns("ItemTable")
        return self.blob("ItemTable", "value", "key", key) if has_items else None

    def select(self, table: str, names: Iterable[str], rest: str = "", *parameters: object) -> Any:
        """Rows of the named columns, with NULL for each one that this version's table lacks."""
        if not (present := self.database.columns(table)):
            return iter(())
        columns = _column_list(tuple(names), present)
        return self.query(f"SELECT {columns} FROM {table} {rest}", *parameters)

    def session_ids(self, table: str) -> list[str]:
        found = self.select(table, ["session_id"], "GROUP BY 1")
        return [session_id for (session_id,) in found if text_or_none(session_id)]

    def stored(
        self, table: str, column: str, rest: str, *parameters: object
    ) -> Iterator[bytes | None]:
        """One column's values as they are stored, if this version has the table."""
        if self.database.columns(table):
            sql = f"SELECT CAST({column} AS BLOB) FROM {table} {rest}"
            yield from (value for (value,) in self.query(sql, *parameters))

    def dump(self, table: str, rest: str, *parameters: object) -> Iterator[bytes]:
        """Whole rows, as JSON lines."""
        names = sorted(self.database.columns(table))
        for row in self.select(table, names, rest, *parameters):
            yield row_line(table, dict(zip(names, row, strict=True)))


@contextlib.contextmanager
def read_rows(path: str, tables: Collection[str], context: ReadContext | None) -> Iterator[Rows]:
    """Open a database. What went wrong in the block goes to `context`, or else is raised."""
    rows = None
    try:
        with open_read_only(path, tables=tables) as database:
            rows = Rows(path, database)
            yield rows
    except DatabaseChangedError:
        if rows is None or context is None:
            raise
        rows.changed = True
    if context is not None:
        rows.report(context)
    elif rows.error:
        raise ValueError(rows.error)


def none_passes(
    query: Query, path: str, tables: Collection[str], values: Callable[[Rows], Iterable[object]]
) -> bool:
    """Whether no stored value can hold a match. After any trouble, one may."""
    try:
        with read_rows(path, tables, None) as rows:
            return not any(isinstance(v, bytes) and query.passes(v) for v in values(rows))
    except (OSError, ValueError):
        return False


def describe_database(
    path: str,
    client: Client,
    tables: Collection[str],
    sessions: Callable[[Rows], Iterable[Transcript]],
) -> list[Transcript]:
    """What `sessions` finds, and one more transcript if the database itself gave trouble."""
    found: list[Transcript] = []
    whole = Tally(path)
    try:
        with open_read_only(path, tables=tables) as database:
            whole = Rows(path, database)
            for transcript in sessions(whole):
                found.append(transcript)  # One by one: an error must not cost the others.
    except DatabaseChangedError:
        found = [_as_changed(transcript) for transcript in found]
        whole.changed = not found
    except (OSError, ValueError) as error:
        whole.fail(error)
    if whole.error or whole.changed:
        found.append(Transcript(path, client, Kind.OTHER, whole.reading()))
    return found


def row_line(table: str, row: Mapping[str, object]) -> bytes:
    """One row as a line of JSON. Stored JSON stays JSON, and other binary values become base64."""
    values = {name: _embedded(value) for name, value in row.items()}
    return msgspec.json.encode({"table": table, "row": values}) + b"\n"


@cache
def _column_list(names: tuple[str, ...], present: frozenset[str]) -> str:
    return ", ".join(f'"{name}"' if name in present else "NULL" for name in names)


def _as_changed(transcript: Transcript) -> Transcript:
    faults = structs.replace(transcript.reading.faults or Faults(), changed=True)
    return structs.replace(transcript, reading=structs.replace(transcript.reading, faults=faults))


def _embedded(value: object) -> object:
    if isinstance(value, bytes):
        try:
            value = value.decode()
        except UnicodeDecodeError:
            return value
    if isinstance(value, str) and _OPENS_JSON(value):
        try:
            return msgspec.Raw(msgspec.json.format(value.lstrip("\ufeff"), indent=-1))
        except (msgspec.DecodeError, RecursionError):
            pass
    return value
