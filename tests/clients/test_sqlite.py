"""A database is read in every state without a byte changing or a file appearing beside it."""

import contextlib
import errno
import os
import sqlite3
import subprocess
import sys
import tempfile

import pytest

from recover_fast.clients.common import extracts
from recover_fast.system.sqlite import DatabaseChangedError, open_read_only
from tests.support import unchanged

SCHEMA = """
CREATE TABLE note(text); CREATE TABLE credential(token);
INSERT INTO note VALUES ('old'); INSERT INTO credential VALUES ('made-up');
"""
LOGGED = f"""
PRAGMA journal_mode = WAL; {SCHEMA} PRAGMA wal_checkpoint(TRUNCATE);
INSERT INTO note VALUES ('new');
"""
HALF_WRITTEN = f"""
{SCHEMA} INSERT INTO note VALUES ('new'); PRAGMA cache_size = 1;
BEGIN; UPDATE note SET text = 'uncommitted'; INSERT INTO credential VALUES (zeroblob(1000000));
"""
CLIENT = """
import sqlite3, sys
database = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
for script in sys.stdin:
    database.executescript(script)
    print(flush=True)
database.close()
"""
NOTES = ["old", "new"]


class Client:
    """Another process, since SQLite shares locks and memory within one."""

    def __init__(self, path):
        self.process = subprocess.Popen(
            [sys.executable, "-S", "-c", CLIENT, path],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            text=True,
        )

    def run(self, script):
        print(script.replace("\n", " "), file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "\n"

    def crash(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.process.stdin.close()
        self.process.wait()


@pytest.fixture
def path(tmp_path):
    folder = tmp_path / "odd ?#% name"
    folder.mkdir()
    return folder / "store.db"


@pytest.fixture
def client(path):
    client = Client(path)
    with client.process:
        yield client


@pytest.fixture(autouse=True)
def scratch(tmp_path, monkeypatch):
    folder = tmp_path / "scratch"
    folder.mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    return folder


def bring_about(state, client, path):
    client.run(HALF_WRITTEN if state.startswith("half-written") else LOGGED)
    if state == "closed":
        client.close()
    elif not state.endswith("live"):
        client.crash()
    if state == "log-alone":
        os.unlink(f"{path}-shm")


def notes(database):
    return [text for (text,) in database.execute("SELECT text FROM note")]


def read_notes(path):
    with open_read_only(path, tables=["note"]) as database:
        return notes(database)


@pytest.mark.parametrize(
    "state", ["closed", "live", "crashed", "log-alone", "half-written", "half-written-live"]
)
def test_every_state_gives_the_committed_rows_and_stays_untouched(state, client, path, scratch):
    bring_about(state, client, path)
    with unchanged(path.parent):
        assert read_notes(path) == NOTES
    assert not list(scratch.iterdir())


@pytest.mark.parametrize("state", ["closed", "live", "crashed"])
def test_the_usual_states_need_no_copy(state, client, path, scratch):
    bring_about(state, client, path)
    with unchanged(scratch):
        read_notes(path)


def test_a_copy_is_reused_under_the_new_allow_list_until_its_source_changes(client, path, scratch):
    bring_about("log-alone", client, path)
    read_notes(path)
    with unchanged(scratch):
        assert read_notes(path) == NOTES
        with (
            pytest.raises(ValueError, match="allowed"),
            open_read_only(path, tables=[]) as database,
        ):
            notes(database)
    os.truncate(f"{path}-wal", 40)
    assert read_notes(path) == ["old"]


def test_a_reused_copy_decodes_text_as_its_new_reader_asks(client, path, scratch):
    bring_about("log-alone", client, path)
    with extracts.opened(str(path), ["note"]):
        pass
    with open_read_only(path, tables=["note"]) as database:
        assert database.execute("SELECT CAST(x'ff' AS TEXT)").fetchone() == ("\ufffd",)


def test_a_copy_has_no_name_while_it_is_read(client, path, scratch):
    bring_about("log-alone", client, path)
    with open_read_only(path, tables=["note"]) as database:
        assert not list(scratch.iterdir())
        assert notes(database) == NOTES


@pytest.mark.parametrize(
    ("options", "state", "rows", "touched"),
    [
        ("mode=ro", "closed", NOTES, {"store.db-wal", "store.db-shm"}),
        ("mode=ro", "crashed", NOTES, {"store.db-shm"}),
        ("mode=ro&immutable=1", "closed", NOTES, set()),
        ("mode=ro&immutable=1", "live", ["old"], set()),
        ("mode=ro&immutable=1", "crashed", ["old"], set()),
        ("mode=ro&readonly_shm=1", "closed", None, {"store.db-wal"}),
        ("mode=ro&readonly_shm=1", "live", NOTES, set()),
        ("mode=ro&readonly_shm=1", "crashed", NOTES, set()),
    ],
)
def test_sqlite_still_behaves_as_the_choice_assumes(options, state, rows, touched, client, path):
    """`readonly_shm` is barely documented, so a change in SQLite must show here."""
    bring_about(state, client, path)
    before = {file.name: file.read_bytes() for file in path.parent.iterdir()}
    with contextlib.closing(sqlite3.connect(f"{path.as_uri()}?{options}", uri=True)) as database:
        try:
            found = notes(database)
        except sqlite3.OperationalError:
            found = None
    assert found == rows
    assert {
        f.name for f in path.parent.iterdir() if f.read_bytes() != before.get(f.name)
    } == touched


def test_a_live_client_goes_on_writing_while_we_see_one_snapshot(client, path):
    client.run(LOGGED)
    with open_read_only(path, tables=["note"]) as database:
        client.run("INSERT INTO note VALUES ('later'); PRAGMA wal_checkpoint")
        assert notes(database) == NOTES
    assert read_notes(path) == [*NOTES, "later"]


def test_a_write_during_an_unlocked_read_succeeds_and_is_reported(client, path):
    client.run(SCHEMA)
    with pytest.raises(DatabaseChangedError), open_read_only(path, tables=["note"]):
        client.run("INSERT INTO note VALUES (zeroblob(10000))")


def test_a_lock_is_an_error_and_not_a_wait(client, path):
    client.run(f"{LOGGED} PRAGMA locking_mode = EXCLUSIVE; BEGIN EXCLUSIVE;")
    with unchanged(path.parent), pytest.raises(OSError, match="locked") as raised:
        read_notes(path)
    assert raised.value.errno == errno.EBUSY


@pytest.mark.parametrize(
    "statement",
    [
        "SELECT token FROM credential",
        "SELECT count(*) FROM credential",
        "SELECT * FROM note WHERE text IN (SELECT token FROM credential)",
        "SELECT * FROM disguise",
        "SELECT * FROM endless",
        "PRAGMA table_info(credential)",
        "PRAGMA wal_checkpoint",
        "DELETE FROM note",
        "ATTACH ':memory:' AS other",
    ],
)
def test_only_reads_of_allowed_tables_pass(statement, client, path):
    client.run(
        f"""{LOGGED} CREATE VIEW disguise AS SELECT token FROM credential;
        CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n)
        SELECT max(i) FROM n;"""
    )
    with (
        pytest.raises(ValueError, match="allowed tables"),
        open_read_only(path, tables=["note", "disguise", "endless"]) as database,
    ):
        database.execute(statement)


def test_columns_and_text_that_is_not_utf8(client, path):
    client.run(f"{SCHEMA} UPDATE note SET text = CAST(x'61ff' AS TEXT);")
    with open_read_only(path, tables=["Note", "absent"]) as database:
        assert (database.columns("note"), database.columns("absent")) == ({"text"}, set())
        assert notes(database) == ["a\ufffd"]


def test_a_link_is_read_with_its_targets_log(client, path, tmp_path):
    client.run(LOGGED)
    (tmp_path / "link.db").symlink_to(path)
    assert read_notes(tmp_path / "link.db") == NOTES


@pytest.mark.parametrize("suffix", ["", "-wal", "-shm", "-journal"])
def test_a_fifo_is_refused(suffix, path):
    os.mkfifo(f"{path}{suffix}")
    if suffix:
        path.write_bytes(bytes(4096))
    with pytest.raises(OSError, match="regular file"):
        read_notes(path)


def test_a_missing_database_is_not_created(path):
    with unchanged(path.parent), pytest.raises(FileNotFoundError):
        read_notes(path)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"private words " * 100, "Not a SQLite database"),
        (lambda data: data[:4096] + b"\xff" * (len(data) - 4096), "corrupt"),
        (lambda data: data[:5000], "corrupt"),
        (lambda data: data.replace(b"TABLE note", b"private no"), "corrupt"),
        (lambda data: data.replace(b"TABLE note", b"\xffrivate no"), "corrupt"),
    ],
)
def test_damage_is_named_without_quoting_it(damage, cause, client, path):
    bring_about("closed", client, path)
    path.write_bytes(damage(path.read_bytes()))
    with unchanged(path.parent), pytest.raises(ValueError, match=cause) as raised:
        read_notes(path)
    assert "rivate" not in str(raised.value)


def test_the_log_of_an_emptied_database_survives(client, path):
    """SQLite deletes such a log even in read-only mode, and it may be the only copy."""
    bring_about("crashed", client, path)
    path.write_bytes(b"")
    with unchanged(path.parent), pytest.raises(ValueError, match="no such table"):
        read_notes(path)
