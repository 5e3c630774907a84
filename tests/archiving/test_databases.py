"""Sessions that live in a database: what an export reads again, and what `secrets` sees."""

import contextlib
import sqlite3

import pytest

import recover_fast
from recover_fast.archiving import extracting
from recover_fast.clients.common import extracts
from tests.archiving.homes import export, packs
from tests.leaks.test_secrets import TOKEN
from tests.support import write

SESSION = "00000000-0000-4000-8000-000000000001"


@pytest.fixture
def database(home):
    return write(home / ".config/Cursor/User/globalStorage/state.vscdb", "")


def say(database, text):
    chat = f'{{"composerId":"{SESSION}","fullConversationHeadersOnly":[{{"bubbleId":"b"}}]}}'
    rows = {
        f"composerData:{SESSION}": chat,
        f"bubbleId:{SESSION}:b": f'{{"type":1,"text":"{text}"}}',
    }
    with contextlib.closing(sqlite3.connect(database)) as connection, connection:
        connection.execute("CREATE TABLE IF NOT EXISTS cursorDiskKV (key TEXT UNIQUE, value BLOB)")
        connection.executemany("REPLACE INTO cursorDiskKV VALUES (?, ?)", rows.items())


def test_rows_are_read_again_only_if_the_database_or_the_vault_changed(home, database, monkeypatch):
    def counted(pieces, encode=extracts.encode):
        reads.append(data := encode(pieces))
        return data

    reads = []
    monkeypatch.setattr(extracting, "_SETTLED_NANOSECONDS", 0)
    monkeypatch.setattr(extracts, "encode", counted)
    say(database, "First.")
    assert export().archived == 1
    assert (export().unchanged, sum(b"First." in data for data in reads)) == (1, 1)
    say(database, "Other.")
    assert export().archived == 1
    for pack in packs(home):
        pack.unlink()
    assert export().archived == 1


def test_a_secret_in_rows_that_are_only_in_the_vault_is_found(database):
    say(database, f"Use {TOKEN} here.")
    export()
    say(database, "Taken out.")
    export()
    (secret,) = recover_fast.find_secrets().secrets
    assert [(each.session_id, each.in_vault) for each in secret.sightings] == [(SESSION, True)]
