"""A small client folder, and one plan that uses every kind of step on it."""

import contextlib
import os
import sqlite3
import time

from recover_fast import Settings
from recover_fast.sessions import changes
from recover_fast.system.files import current_stamp
from recover_fast.system.journal import Plan
from tests.support import write


def idle(path):
    os.utime(path, (time.time() - 3600,) * 2)
    return path


def build(root):
    for name in ("p/rewritten", "p/appended", "p/side/deleted", "single", "log"):
        idle(write(root / name, f"old {name}"))
    execute(
        root,
        """
        PRAGMA journal_mode = WAL;
        CREATE TABLE threads (id TEXT PRIMARY KEY, cwd TEXT, extra);
        INSERT INTO threads VALUES ('a', '/old', 1.5), ('b', NULL, x'00ff');
        """,
    )
    return root


def execute(root, script):
    with contextlib.closing(sqlite3.connect(root / "state.sqlite")) as database:
        database.executescript(script)


def everything(root):
    def stamped(name):
        return str(root / name), current_stamp(root / name)

    plan, database = Plan("repair", "everything"), str(root / "state.sqlite")
    plan.rewrite(*stamped("p/rewritten"), lambda: [b"new ", b"bytes\n"])
    plan.append(str(root / "p/appended"), b"a line\n", current_stamp(root / "p/appended"))
    plan.append(str(root / "log"), b"a name\n")
    plan.append(str(root / "new-log"), b"a name\n")
    plan.create(str(root / "made/deep/created"), lambda: [b"created\n"])
    plan.delete(*stamped("p/side/deleted"))
    plan.remove_folder(str(root / "p/side"))
    plan.move(str(root / "p"), str(root / "elsewhere/q"))
    plan.move(str(root / "single"), str(root / "elsewhere/q/single"))
    plan.update_rows(database, "threads", {"id": "a"}, {"cwd": "/new"})
    plan.delete_rows(database, "threads", {"id": "b"})
    plan.insert_row(database, "threads", {"id": "c"}, {"cwd": "/new"})
    return plan


def apply(plan):
    return changes.apply(plan, Settings.load())


def state(root):
    """Every name, with a file's bytes, and the rows."""
    with contextlib.closing(sqlite3.connect(root / "state.sqlite")) as database:
        rows = database.execute("SELECT * FROM threads ORDER BY id").fetchall()
    paths = (path for path in root.rglob("*") if ".sqlite" not in path.name)
    return {str(p.relative_to(root)): p.is_file() and p.read_bytes() for p in paths}, rows


NEW = (
    {
        "elsewhere": False,
        "elsewhere/q": False,
        "elsewhere/q/appended": b"old p/appended\na line\n",
        "elsewhere/q/rewritten": b"new bytes\n",
        "elsewhere/q/single": b"old single",
        "log": b"old log\na name\n",
        "made": False,
        "made/deep": False,
        "made/deep/created": b"created\n",
        "new-log": b"a name\n",
    },
    [("a", "/new", 1.5), ("c", "/new", None)],
)
