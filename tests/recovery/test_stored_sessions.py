"""A client that keeps many sessions in one database needs no rules of its own to be evidence."""

import contextlib
import hashlib
import sqlite3

import pytest

from recover_fast.clients import ADAPTERS
from recover_fast.clients.base import Adapter
from recover_fast.model import Client, Kind, Reading, Transcript
from tests.recovery.world import OWNED


def execute(path, statement, *values):
    with contextlib.closing(sqlite3.connect(path)) as database, database:
        return database.execute(statement, values).fetchall()


class TinyStore(Adapter):
    client = Client.OPENCODE

    def roots(self, home):
        return [f"{home.path}/tiny.db"]

    def claims(self, path):
        return path.endswith(".db")

    def describe(self, paths, settings):
        return [
            Transcript(
                path,
                self.client,
                Kind.SUBAGENT if parent else Kind.MAIN,
                Reading(None, len(record), 1, 1),
                name,
                cwds=(cwd,),
                parent_id=parent,
            )
            for path in paths
            for name, parent, cwd, record in execute(path, "select * from sessions")
        ]

    def raw(self, transcript, settings):
        query = "select record from sessions where id = ?"
        return (record for (record,) in execute(transcript.path, query, transcript.session_id))

    def read(self, session, context):
        raise AssertionError("Recovery never reads a conversation.")


@pytest.fixture
def store(world, monkeypatch):
    monkeypatch.setitem(ADAPTERS, Client.OPENCODE, TinyStore())
    path = world.home / "tiny.db"
    execute(path, "create table sessions (id, parent, cwd, record)")
    for row in (
        ("a-main", None, str(world.project), b'{"text":"one"}\n'),
        ("b-child", "a-main", "/elsewhere", b'{"password":"two"}\n'),
        ("c-other", None, "/elsewhere", b'{"text":"three"}\n'),
    ):
        execute(path, "insert into sessions values (?, ?, ?, ?)", *row)
    return path


def test_each_stored_session_is_hashed_traced_and_watched_alone(world, store):
    digest = hashlib.sha256(b'{"text":"one"}\n').hexdigest()
    bundle = world.reviewed(sessions_by_id={}, transcripts_by_sha256={digest: OWNED})
    main, child = bundle["sessions/transcript_index.jsonl"]
    assert (main["sha256"], bundle.readiness) == (digest, "HANDOFF_READY")
    assert child["parent_transcripts"] == [main["transcript_id"]]
    assert child["structural_match_basis"] == "parent_session_lineage"
    assert (main["sensitive_fields_present"], child["sensitive_fields_present"]) == (False, True)

    change = "update sessions set record = ? where id = ?"
    execute(store, change, b"{}\n", "c-other")
    assert bundle.drift() == {}
    execute(store, change, b"{}\n", "b-child")
    assert bundle.drift() == {"T-0002": "drifted"}
