"""Seeded damage to whatever a client stores: JSON, JSON Lines, SQLite or plain bytes."""

import contextlib
import json
import sqlite3

SQLITE_MAGIC = b"SQLite format 3\0"
ODD_VALUES = (
    None,
    True,
    False,
    0,
    -1,
    2**70,
    1e300,
    "",
    "x",
    "\ud83d",
    "../\0",
    "{",
    [],
    [None],
    [[1], "x", {}],
    {},
    {"type": {}, "text": [], "value": 1},
)


def mutate(path, random):
    data = path.read_bytes()
    if random.random() < 0.1:
        path.write_bytes(_cut(data, random))
    elif data.startswith(SQLITE_MAGIC):
        _mutate_rows(path, random)
    else:
        whole = _mutated_json(data, random)
        lines = (_mutated_json(line, random) or line for line in data.split(b"\n"))
        path.write_bytes(whole or b"\n".join(lines))


def _cut(data, random):
    start = random.randint(0, len(data))
    return data[:start] + random.choice((b"", b"\0" * 9, data[start + 40 :]))


def _mutated_json(data, random):
    """None if it is not JSON."""
    try:
        root = [json.loads(data)]
    except ValueError:
        return None
    share = random.choice((0, 0.01, 0.05, 0.2))
    pending = [root]
    while pending:
        holder = pending.pop()
        for key in list(holder) if isinstance(holder, dict) else range(len(holder)):
            if random.random() >= share:
                pending += [holder[key]] if isinstance(holder[key], dict | list) else []
            elif isinstance(holder, dict) and random.random() < 0.2:
                del holder[key]
            else:
                holder[key] = random.choice(ODD_VALUES)
    return json.dumps(root[0]).encode()


def _mutate_rows(path, random):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        database.execute("PRAGMA synchronous = OFF")
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in tables:
            with contextlib.suppress(sqlite3.OperationalError):  # It has no rowid, or is virtual.
                _mutate_table(database, table, random)


def _mutate_table(database, table, random):
    cursor = database.execute(f'SELECT rowid, * FROM "{table}"')
    columns = [column[0] for column in cursor.description[1:]]
    for rowid, *cells in cursor.fetchall():
        for column, cell in zip(columns, cells, strict=True):
            if random.random() < 0.02:
                cell = random.choice((None, 0, -1, 1e300, "", "x", b"\xff\0"))
            elif isinstance(cell, str) and cell.startswith(("{", "[")):
                cell = (_mutated_json(cell, random) or b"").decode()
            elif isinstance(cell, bytes):
                cell = _mutated_json(cell, random) or random.choice((cell, _cut(cell, random)))
            else:
                continue
            with contextlib.suppress(sqlite3.IntegrityError):
                update = f'UPDATE "{table}" SET "{column}" = ? WHERE rowid = ?'
                database.execute(update, (cell, rowid))
