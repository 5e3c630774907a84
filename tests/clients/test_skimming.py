"""After a write to a database, a listing reads only the sessions that may have changed."""

import time

import pytest
from msgspec import Struct

import recover_fast
from recover_fast import Settings, Status
from recover_fast.clients import rows
from tests.clients.databases import build, editing

LONG_AGO = 1_700_000_000_000


class Store(Struct):
    path: str
    session: str
    message: str
    damage: str


STORES = {
    "opencode": Store(
        ".local/share/opencode/opencode.db",
        "INSERT OR REPLACE INTO session (id, title, time_updated) VALUES (:id, :title, :time)",
        "INSERT INTO message VALUES (:id || :n, :id, :time, json_object('role', :text))",
        "UPDATE message SET data = '{'",
    ),
    "cursor": Store(
        ".config/Cursor/User/globalStorage/state.vscdb",
        "INSERT INTO cursorDiskKV VALUES"
        " ('composerData:' || :id, json_object('name', :title, 'lastUpdatedAt', :time))",
        "INSERT INTO cursorDiskKV VALUES"
        " ('bubbleId:' || :id || ':' || :n, json_object('type', 1, 'text', :text))",
        "UPDATE cursorDiskKV SET value = '{' WHERE key LIKE 'bubbleId:%'",
    ),
    "openclaw": Store(
        ".openclaw/agents/main/agent/openclaw-agent.sqlite",
        "INSERT OR REPLACE INTO session_nodes (session_key, current_session_id, label)"
        " VALUES (:id, :id, :title);"
        "INSERT OR REPLACE INTO session_windows VALUES (:id, :id, :time, :time)",
        "INSERT INTO transcript_events VALUES (:id, :n, json_object('id', :text), NULL)",
        "UPDATE transcript_events SET event_json = '{'",
    ),
}


class Client:
    def __init__(self, name, home):
        self.store = STORES[name]
        self.path = build(home / self.store.path, f"{name}/schema.sql")
        for id in ("idle", "other"):
            self.write(f"{self.store.session};{self.store.message}", id)

    def write(self, statements, id="other", title="Title", n=0, when=LONG_AGO):
        values = {"id": id, "title": title, "n": n, "time": when, "text": f"said in {id}"}
        with editing(self.path) as database:
            for statement in statements.split(";"):
                database.execute(statement, values)


@pytest.fixture(params=STORES)
def client(request, home):
    return Client(request.param, home)


@pytest.fixture
def decoded(monkeypatch):
    """Every stored value that is decoded."""
    seen, parse = [], rows.parse
    monkeypatch.setattr(rows, "parse", lambda data, shape: seen.append(data) or parse(data, shape))
    return seen


def listed(**options):
    sessions = recover_fast.list_sessions(settings=Settings.load(**options))
    return {s.id: (s.title, s.bytes, s.updated_at) for s in sessions}


@pytest.mark.parametrize("change", ["message", "session"])
def test_only_the_session_that_changed_is_read(client, decoded, change):
    before = listed()
    client.write(getattr(client.store, change), title="Renamed", n=1)
    decoded.clear()

    after = listed()

    assert "said in other" in str(decoded)
    assert "said in idle" not in str(decoded)
    assert before != after == listed(cache=False)


def test_a_session_in_use_is_always_read(client):
    client.write(client.store.session, when=int(time.time() * 1000))
    before = listed()
    client.write(client.store.damage)

    assert before["other"] != listed()["other"] == listed(cache=False)["other"]


def test_scan_reads_what_a_listing_passed_over(client):
    listed()
    client.write(client.store.damage)
    time.sleep(0.1)  # Or the cache would distrust the database's new stamp anyway.
    listed()

    assert Status.OK not in [file.status for file in recover_fast.scan().files]
