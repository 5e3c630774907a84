"""Changing rows of a client's SQLite database, and changing them back."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path

from recover_fast.errors import RecoverFastError, reason_of
from recover_fast.system.journal.entries import Blob, Cells, RowRecord
from recover_fast.system.journal.plan import Action, Row, RowStep, Value
from recover_fast.system.sqlite import translate

_LOCK_SECONDS = 5.0


class Transactions(contextlib.ExitStack):
    """One open transaction for each database. What is not committed is dropped on leaving."""

    def __init__(self) -> None:
        super().__init__()
        self._open: dict[str, sqlite3.Connection] = {}

    def run(self, step: RowStep) -> RowRecord:
        with _refusing(step.database):
            database = self._connection(step.database)
            before = _run(database, step)
        key, after = _cells(step.key), _cells(step.values)
        return RowRecord(step.action, step.database, step.table, key, before, after)

    def take_back(self, records: list[RowRecord]) -> None:
        """Reverse those of the records that did take effect and still stand."""
        for record in reversed(records):
            with _refusing(record.database):
                database = self._connection(record.database)
                if _stands(database, record):
                    for step in reversal(record):
                        _run(database, step)

    def commit(self) -> None:
        for path, database in self._open.items():
            with _refusing(path):
                database.execute("COMMIT")

    def _connection(self, path: str) -> sqlite3.Connection:
        if path not in self._open:
            uri = f"{Path(path).as_uri()}?mode=rw"
            database = sqlite3.connect(uri, _LOCK_SECONDS, isolation_level=None, uri=True)
            self.callback(database.close)
            database.execute("PRAGMA synchronous = FULL")
            database.execute("PRAGMA fullfsync = ON")  # Off by default, and needed on macOS.
            database.execute("BEGIN IMMEDIATE")
            self._open[path] = database
        return self._open[path]


def reversal(record: RowRecord) -> list[RowStep]:
    def step(action: Action, key: Row, values: Row) -> RowStep:
        return RowStep(action, record.database, record.table, key, values)

    key, before = _row(record.key), [_row(cells) for cells in record.before]
    match record.action:
        case Action.UPDATE_ROWS:
            return [step(Action.UPDATE_ROWS, _key_after(record), row) for row in before]
        case Action.INSERT_ROW:
            return [step(Action.DELETE_ROWS, key, {})]
        case Action.DELETE_ROWS:
            return [step(Action.INSERT_ROW, row, {}) for row in before]
        case _:
            return [step(Action.CLEAR_ROWS, key, {})]


def has_moved_on(database: sqlite3.Connection, record: RowRecord) -> bool:
    """Whether reversing the record would overwrite what something else has put in its rows."""
    # The client updates a row that we added as it likes, and it is still ours to delete.
    if record.action is Action.INSERT_ROW or _stands(database, record):
        return False
    now = _select(database, record.table, _key_after(record), record.after)
    return bool(now and record.before) and now != record.before


def _stands(database: sqlite3.Connection, record: RowRecord) -> bool:
    """Whether the rows are as the record left them."""
    match record.action:
        case Action.INSERT_ROW | Action.UPDATE_ROWS:
            return bool(_select(database, record.table, _row(record.key | record.after), ()))
        case Action.DELETE_ROWS if record.before:
            return not _select(database, record.table, _row(record.key), ())
        case _:
            return True


def _key_after(record: RowRecord) -> Row:
    return _row({name: record.after.get(name, value) for name, value in record.key.items()})


def _run(database: sqlite3.Connection, step: RowStep) -> list[Cells]:
    """Returns what the rows held before."""
    table, where, key = _quoted(step.table), _where(step.key), [*step.key.values()]
    cache = step.action is Action.CLEAR_ROWS
    before = [] if cache else _select(database, step.table, step.key, step.values)
    if step.action is Action.INSERT_ROW:
        if before and step.values:
            raise sqlite3.IntegrityError("the row to be added is there already")
        row = {**step.key, **step.values}
        marks = ", ".join("?" * len(row))
        database.execute(f"INSERT INTO {table} ({_names(row)}) VALUES ({marks})", [*row.values()])
    elif step.action is Action.UPDATE_ROWS:
        if len(before) > 1:
            raise sqlite3.IntegrityError("the row to be changed is there more than once")
        columns = ", ".join(f"{_quoted(name)} = ?" for name in step.values)
        database.execute(f"UPDATE {table} SET {columns} {where}", [*step.values.values(), *key])
    else:
        database.execute(f"DELETE FROM {table} {where}", key)
    return before


def _select(
    database: sqlite3.Connection, table: str, key: Row, columns: Iterable[str]
) -> list[Cells]:
    query = f"SELECT {_names(columns) or '*'} FROM {_quoted(table)} {_where(key)}"
    cursor = database.execute(query, [*key.values()])
    names = [column[0] for column in cursor.description]
    return [_cells(dict(zip(names, row, strict=True))) for row in cursor]


def _where(key: Row) -> str:
    return "WHERE " + " AND ".join(f"{_quoted(name)} IS ?" for name in key)


def _names(names: Iterable[str]) -> str:
    return ", ".join(map(_quoted, names))


def _quoted(name: str) -> str:
    """In backticks, since SQLite takes an unknown name in double quotes for a string."""
    return "`" + name.replace("`", "``") + "`"


def _cells(row: Row) -> Cells:
    return {name: Blob(v) if isinstance(v, bytes) else v for name, v in row.items()}


def _row(cells: Cells) -> dict[str, Value]:
    return {name: v.blob if isinstance(v, Blob) else v for name, v in cells.items()}


@contextlib.contextmanager
def _refusing(path: str) -> Iterator[None]:
    try:
        yield
    except sqlite3.Error as error:
        cause = translate(error, path)
        raise RecoverFastError(
            "database_refused",
            f"Cannot change {path}. {reason_of(cause)}.",
            "Close the client, check the free space, and try again.",
        ) from error
