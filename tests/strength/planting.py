"""Writes a marked secret and marked text into the fields of whatever a client stores.

Each mark names the key that it was planted under, so a leak says where it came from.
"""

import contextlib
import itertools
import json
import re
import sqlite3

import zstandard

from tests.clients.mutations import SQLITE_MAGIC

KEY = "(key)"
LINE = "(line)"
_STRUCTURE = re.compile(
    r"(?i:.*(id|ids|type|kind|role|status|source|cwd|directory|version|timestamp))"
    r"|.*(At|_at|Time)|k|v|say|ask|folder|workspace|worktree|fsPath|key|channel"
)


def marks_in(data, kind="zqx|qzk"):
    """Of text (`zqx`) or secrets (`qzk`): each one's key, and the number that tells it apart."""
    found = re.findall(rf"({kind})([0-9a-f]*)n(\d+)\1", data.decode("latin-1"))
    return {(bytes.fromhex(name).decode(), number) for _, name, number in found}


class Planter:
    """With no `random`, every string but those that a reader needs in order to find the rest.

    With one, that `share` of all keys and of all values, whatever their type.
    """

    def __init__(self, random=None, share=1.0):
        self._random, self._share = random, share
        self._numbers = itertools.count()

    def plant(self, path):
        data = path.read_bytes()
        if data.startswith(SQLITE_MAGIC):
            self._in_database(path)
        elif path.suffix == ".zst":
            text = zstandard.ZstdDecompressor().stream_reader(data, read_across_frames=True).read()
            path.write_bytes(zstandard.compress(self._in_lines(text)))
        else:
            path.write_bytes(self._in_json(data, LINE) or self._in_lines(data))

    def _mark(self, key):
        name = key.encode(errors="replace")[:24].decode(errors="ignore").encode().hex()
        name += f"n{next(self._numbers)}"
        return f" zqx{name}zqx sk-ant-api03-qzk{name}qzk"

    def _chooses(self, key, value):
        if self._random:
            return self._random.random() < self._share
        return isinstance(value, str) and not _STRUCTURE.fullmatch(key)

    def _in_lines(self, data):
        return b"".join(self._in_line(line) + b"\n" for line in data.splitlines())

    def _in_line(self, line):
        if marked := self._in_json(line, LINE):
            is_torn = self._random and self._random.random() < self._share / 10
            return marked[:-9] if is_torn else marked
        member = re.match(rb"(\w+): ", line)  # YAML.
        key = member[1].decode() if member else LINE
        is_text = line.strip() and not line.endswith(b":") and not line.startswith(b"/")
        return line + self._mark(key).encode() if is_text and self._chooses(key, "") else line

    def _in_json(self, data, key):
        """None unless it is an object or an array."""
        with contextlib.suppress(ValueError):
            if isinstance(value := json.loads(data), dict | list):
                return json.dumps(self._in_value(value, key)).encode()
        return None

    def _in_value(self, value, key):
        if isinstance(value, dict):
            members = {self._name(name): self._in_value(v, name) for name, v in value.items()}
            return members | {self._mark(KEY): self._mark(KEY)}
        if isinstance(value, list):
            return [self._in_value(each, key) for each in value]
        if isinstance(value, str) and (inner := self._in_json(value, key)):
            return inner.decode()
        if not self._chooses(key, value):
            return value
        return f"{value if isinstance(value, str) else ''}{self._mark(key)}"

    def _name(self, name):
        return name + self._mark(KEY) if self._random and self._random.random() < 0.02 else name

    def _in_database(self, path):
        with contextlib.closing(sqlite3.connect(path)) as database, database:
            database.execute("PRAGMA synchronous = OFF")
            query = "SELECT name FROM sqlite_master WHERE type = 'table'"
            for (table,) in database.execute(query).fetchall():
                with contextlib.suppress(sqlite3.OperationalError):  # No rowid, or virtual.
                    self._in_table(database, table)

    def _in_table(self, database, table):
        cursor = database.execute(f'SELECT rowid, * FROM "{table}"')
        columns = [column[0] for column in cursor.description[1:]]
        for rowid, *cells in cursor.fetchall():
            for column, cell in zip(columns, cells, strict=True):
                with contextlib.suppress(sqlite3.IntegrityError):
                    update = f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?'
                    database.execute(update, (self._in_cell(cell, column), rowid))

    def _in_cell(self, cell, column):
        if isinstance(cell, bytes):
            return self._in_json(cell, column) or cell
        with contextlib.suppress(ValueError, TypeError):
            if inner := self._in_json(bytes.fromhex(cell), column):
                return inner.hex()
        return self._in_value(cell, column)
