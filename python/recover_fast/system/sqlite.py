"""Reading another program's SQLite database without changing it or creating a file beside it.

No single way of opening does that, so the files beside the database decide:

    nothing pending          `immutable=1`, with no lock; stamps tell if it changed meanwhile
    `-wal` and `-shm`        `readonly_shm=1`, as one more reader of a live or crashed database
    anything else            a private copy, which SQLite is free to recover
"""

import atexit
import contextlib
import errno
import os
import sqlite3
import stat
import sys
import time
from collections.abc import Collection, Iterator
from operator import methodcaller
from pathlib import Path

from recover_fast.model import Stamp
from recover_fast.system.files import StrPath, current_stamp

_SIDE_FILES = ("-wal", "-shm", "-journal")
_SMALLEST_DATABASE = 512
_LOCK_SECONDS = 1.0
_COMMIT_SECONDS = 0.2
_SCHEMA_TABLES = ("sqlite_master", "sqlite_schema")
_HARMLESS = (sqlite3.SQLITE_SELECT, sqlite3.SQLITE_FUNCTION)


class DatabaseChangedError(OSError):
    """The database was written during a read that held no lock, so rows may not fit together."""

    def __init__(self, path: str) -> None:
        super().__init__(errno.EAGAIN, "The database changed while it was being read", path)


class Database(sqlite3.Connection):
    """One snapshot of a database, in which only the allowed tables can be read."""

    known_columns: dict[str, frozenset[str]]
    """A snapshot's schema cannot change, and readers ask about it for every row."""

    def columns(self, table: str) -> frozenset[str]:
        """The columns of an allowed table. None at all if there is no such table."""
        if table not in self.known_columns:
            rows = self.execute(f'PRAGMA table_info("{table}")')
            self.known_columns[table] = frozenset(row[1] for row in rows)
        return self.known_columns[table]


_idle_copy: dict[object, Database] = {}
"""The last private copy, by its source's stamps: a search opens a database once a session."""


@contextlib.contextmanager
def open_read_only(
    path: StrPath, *, tables: Collection[str], errors: str = "replace"
) -> Iterator[Database]:
    """Open a database, live, crashed or closed. Any statement but a read of `tables` fails.

    `errors` is what `bytes.decode` does with text that is not UTF-8.

    SQLite's errors, from opening or from the block, leave as OSError or ValueError: see
    `translate`. `DatabaseChangedError` comes at the end of the block, after the rows.
    """
    real = os.path.realpath(path)  # SQLite looks for the side files beside the link's target.
    unlocked: Stamp | None = None
    try:
        with contextlib.ExitStack() as stack:
            stamps = _settled_stamps(real)
            if _is_self_contained(real, stamps):
                unlocked = stamps[""]
                database: Database | None = _connect(real, "mode=ro&immutable=1")
            else:
                database = _join_readers(real, stamps)
            if database is None:
                database = stack.enter_context(_private_copy(real))
            else:
                stack.callback(database.close)
            database.text_factory = methodcaller("decode", "utf-8", errors)
            _allow_only(database, tables)
            yield database
    except sqlite3.Error as error:
        if unlocked is None or current_stamp(real) == unlocked:
            raise translate(error, real) from error
    if unlocked is not None and current_stamp(real) != unlocked:
        raise DatabaseChangedError(real)


def translate(error: sqlite3.Error, path: str) -> OSError | ValueError:
    """The cause in words that quote no content: SQLite's own may, for a damaged schema."""
    match getattr(error, "sqlite_errorcode", 0) & 0xFF:
        case sqlite3.SQLITE_BUSY | sqlite3.SQLITE_LOCKED | sqlite3.SQLITE_PROTOCOL:
            return OSError(errno.EBUSY, "The database is locked by another program", path)
        case sqlite3.SQLITE_CANTOPEN | sqlite3.SQLITE_PERM | sqlite3.SQLITE_READONLY:
            return OSError(errno.EACCES, "The database cannot be opened", path)
        case sqlite3.SQLITE_IOERR | sqlite3.SQLITE_FULL:
            return OSError(errno.EIO, f"Input/output error ({error.sqlite_errorname})", path)
        case sqlite3.SQLITE_NOTADB:
            return ValueError("Not a SQLite database, or an encrypted one")
        case sqlite3.SQLITE_CORRUPT:
            return ValueError("The database is corrupt")
        case sqlite3.SQLITE_AUTH:
            return ValueError("The query goes beyond reading the allowed tables")
        case _:
            return ValueError(f"The database cannot be queried: {error}")


def _stamps(path: str) -> dict[str, Stamp]:
    """By suffix. SQLite would wait for ever on a FIFO, so only regular files pass."""
    os.lstat(path)  # For the exact reason, if it cannot be seen.
    stamps = {s: stamp for s in ("", *_SIDE_FILES) if (stamp := current_stamp(path + s))}
    for suffix, stamp in stamps.items():
        if not stat.S_ISREG(stamp.mode):
            what = f"Its {suffix} file is not" if suffix else "Not"
            raise OSError(errno.EINVAL, f"{what} a regular file", path + suffix)
    if "" not in stamps:
        raise DatabaseChangedError(path)
    return stamps


def _settled_stamps(path: str) -> dict[str, Stamp]:
    """A commit that is under way looks like a crash. Waiting it out saves making a copy."""
    deadline = time.monotonic() + _COMMIT_SECONDS
    stamps = _stamps(path)
    while _is_half_written(path, stamps) and time.monotonic() < deadline:
        time.sleep(_COMMIT_SECONDS / 10)
        stamps = _stamps(path)
    return stamps


def _is_half_written(path: str, stamps: dict[str, Stamp]) -> bool:
    """SQLite fills in a journal's first bytes just before it touches the database."""
    if "-journal" not in stamps:
        return False
    try:
        with open(f"{path}-journal", "rb") as journal:
            return journal.read(1) not in (b"", b"\0")
    except FileNotFoundError:
        return False


def _is_self_contained(path: str, stamps: dict[str, Stamp]) -> bool:
    if stamps[""].size < _SMALLEST_DATABASE:
        return True  # Opened any other way, an empty database has its `-wal` deleted.
    has_log = "-wal" in stamps and (stamps["-wal"].size > 0 or "-shm" in stamps)
    return not has_log and not _is_half_written(path, stamps)


def _join_readers(path: str, stamps: dict[str, Stamp]) -> Database | None:
    if stamps.keys() != {"", "-wal", "-shm"}:
        return None
    try:
        return _connect(path, "mode=ro&readonly_shm=1")
    except sqlite3.OperationalError as error:
        if error.sqlite_errorcode & 0xFF == sqlite3.SQLITE_BUSY:
            raise
        return None


@contextlib.contextmanager
def _private_copy(path: str) -> Iterator[Database]:
    from recover_fast.system.writer import scratch_copies

    stamps = _stamps(path)
    stamps.pop("-shm", None)  # Only an index of the log, which SQLite rebuilds.
    key = (path, *stamps.items())
    with contextlib.ExitStack() as scratch:
        if (database := _idle_copy.pop(key, None)) is None:
            folder = scratch.enter_context(scratch_copies([path + suffix for suffix in stamps]))
            if any(current_stamp(path + suffix) != stamp for suffix, stamp in stamps.items()):
                raise DatabaseChangedError(path)
            database = _connect(os.path.join(folder, os.path.basename(path)), "mode=rw")
        if sys.platform == "win32":  # An open file cannot be deleted there.
            scratch.callback(database.close)
        else:
            scratch.close()  # It holds credentials. Without a name, no kill can leave it behind.
            scratch.callback(_keep_idle, key, database)
        yield database


def _keep_idle(key: object, database: Database) -> None:
    _close_idle()
    _idle_copy[key] = database


@atexit.register
def _close_idle() -> None:
    while _idle_copy:
        _idle_copy.popitem()[1].close()


def _connect(path: str, options: str) -> Database:
    database = sqlite3.connect(
        f"{Path(path).as_uri()}?{options}",
        timeout=_LOCK_SECONDS,
        isolation_level=None,
        check_same_thread=False,  # A generator that holds it may be finished by any thread.
        factory=Database,
        uri=True,
    )
    try:
        database.execute("PRAGMA temp_store = MEMORY")  # Sorting must not spill rows to a file.
        database.execute("BEGIN")
        database.execute("SELECT count(*) FROM sqlite_master").fetchall()  # Takes the snapshot.
        # Only now: before 3.42, SQLite would call a schema with a JSON index malformed.
        database.execute("PRAGMA trusted_schema = OFF")
    except UnicodeDecodeError as error:  # SQLite's message quotes a damaged schema.
        database.close()
        raise ValueError("The database is corrupt") from error
    except BaseException:
        database.close()
        raise
    return database


def _allow_only(database: Database, tables: Collection[str]) -> None:
    allowed = {name.lower() for name in (*tables, *_SCHEMA_TABLES)}

    def authorize(action: int, first: str | None, second: str | None, *_: str | None) -> int:
        if action == sqlite3.SQLITE_READ:
            permitted = (first or "").lower() in allowed
        elif action == sqlite3.SQLITE_PRAGMA:
            permitted = first == "table_info" and (second or "").lower() in allowed
        else:
            permitted = action in _HARMLESS
        return sqlite3.SQLITE_OK if permitted else sqlite3.SQLITE_DENY

    database.set_authorizer(authorize)
    database.known_columns = {}
