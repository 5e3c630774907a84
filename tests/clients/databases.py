"""Databases for tests, built from SQL text."""

import contextlib
import sqlite3

import zstandard

from tests.support import FIXTURES

SECRET = "sk-planted-3c1f9d"
"""What every fixture keeps where its client keeps credentials."""


@contextlib.contextmanager
def editing(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database:
        database.execute("PRAGMA synchronous = OFF")
        database.create_function("zstd", 1, lambda text: zstandard.compress(text.encode()))
        with database:
            yield database


def build(path, *scripts):
    """A closed database in WAL mode, from scripts under `fixtures/`."""
    with editing(path) as database:
        database.execute("PRAGMA journal_mode = WAL")
        for script in scripts:
            database.executescript((FIXTURES / script).read_text())
    return path


def wreck_page_holding(path, text):
    data = bytearray(path.read_bytes())
    size = int.from_bytes(data[16:18])
    start = data.index(text.encode()) // size * size
    data[start : start + size] = b"\xff" * size
    path.write_bytes(data)
