"""What is particular to OpenClaw. The contract suite covers the rest."""

import shutil

import pytest
import zstandard

import recover_fast
from recover_fast.clients.openclaw.resuming import PROGRAM
from recover_fast.model import EventKind, Status
from tests.clients.cases.openclaw import AGENT, migrated, one_prompt
from tests.clients.databases import editing
from tests.clients.listed import Listed
from tests.support import jsonl, write

BOTH_PROMPTS = ["When is the last train?", "And on Sundays?"]


def said(entry_id, parent, text, **more):
    message = {"role": "user", "content": text, **more.pop("message", {})}
    return {"type": "message", "id": entry_id, "parentId": parent, "message": message, **more}


def session_of(home, *entries):
    write(home / AGENT / "sessions/s.jsonl", jsonl({"type": "session", "id": "s"}, *entries))
    return Listed()


@pytest.mark.parametrize(
    ("variable", "state"),
    [
        ("OPENCLAW_STATE_DIR", "moved"),
        ("OPENCLAW_HOME", "moved/.openclaw"),
        ("OPENCLAW_HOME", "moved/.openclaw-work"),
        ("UNRELATED", ".openclaw-work"),
        ("UNRELATED", ".moltbot"),
    ],
)
def test_variables_profiles_and_former_names(variable, state, home, monkeypatch):
    write(home / state / "agents/ops/sessions/s.jsonl", one_prompt("s", "Hello."))
    monkeypatch.setenv(variable, str(home / "moved"))
    assert Listed().sessions.keys() == {"s"}


def test_a_file_from_elsewhere_is_known_by_its_header(tmp_path):
    path = write(tmp_path / "copy.jsonl", one_prompt("s", "Hello."))
    assert [(f.client, f.session_id) for f in recover_fast.scan(path).files] == [("openclaw", "s")]


def test_a_file_without_its_header_is_known_by_its_name(home):
    name = "2026-09-10T15-59-44-125Z_abc-topic-3.jsonl"
    write(home / AGENT / "sessions" / name, jsonl(said("a", None, "Hello.")))
    assert Listed().texts("abc") == ["Hello."]


@pytest.mark.parametrize(
    ("entries", "live", "rewound"),
    [
        ([said("a", "b", "1"), said("b", "a", "2"), said("c", "c", "3")], "123", ""),
        ([said("a", None, "1"), said("b", "a", "2"), said("c", "a", "3")], "13", "2"),
        (
            [said("a", None, "1"), {"type": "leaf", "targetId": None}, said("b", None, "2")],
            "2",
            "1",
        ),
        ([said("a", None, "1"), {"type": "leaf", "targetId": "gone"}], "1", ""),
        ([said("a", None, "1"), said("a", None, "1"), said("b", "a", "2")], "12", ""),
        ([said(None, None, "1", timestamp=5), said(None, None, "2", timestamp=5)], "12", ""),
        (
            [
                *(said("a", None, "1"), said("b", "a", "2")),
                said("c", None, "3", supersedesEntryId="a"),
                said("d", "c", "4", supersedesEntryId="b"),
            ],
            "34",
            "",
        ),
    ],
)
def test_links_decide_the_live_branch(entries, live, rewound, home):
    events = list(session_of(home, *entries).open("s").all_events())
    assert "".join(event.text for event in events if not event.rewound) == live
    assert "".join(event.text for event in events if event.rewound) == rewound


def test_only_what_a_person_typed_is_a_prompt(home):
    envelope = 'Sender (untrusted metadata):\n```json\n{"name": "Ada"}\n```'
    listed = session_of(
        home,
        said("a", None, "[cron:1 digest] Sum up the news."),
        said("b", "a", "The task is done.", message={"provenance": {"kind": "inter_session"}}),
        said("c", "b", f"{envelope}\n\n[Thu 2026-05-28 20:00 GMT+2] [urgent] Call me."),
    )
    assert listed.sessions["s"].title == "[urgent] Call me."
    assert listed.texts("s", EventKind.USER) == ["[urgent] Call me."]
    assert len(listed.texts("s", EventKind.SYSTEM)) == 3


def test_failures_images_and_unknown_types(home):
    image = {"type": "image", "mimeType": "image/jpeg", "data": "AAAA"}
    result = {"role": "toolResult", "details": {"exitCode": 2}}
    opened = session_of(
        home,
        said("a", None, [image]),
        said("b", "a", "not found", message=result),
        {"type": "novel", "id": "c", "parentId": "a"},
        said("d", "c", [], message={"role": "assistant", "stopReason": "aborted"}),
    ).open("s")
    prompt, failure, notice = opened.events()
    assert prompt.images[0].media_type == "image/jpeg"
    assert (failure.failed, failure.details) == (True, {"exitCode": 2})
    assert notice.text == "The turn was aborted."
    assert opened.unknown_records == {"novel": 1}


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE session_transcript_index_state SET indexed_seq = 3",
        "UPDATE session_transcript_index_state SET needs_rebuild = 1",
        "DROP TABLE session_transcript_active_events",
    ],
)
def test_an_index_that_is_behind_hides_nothing(script, home):
    with editing(migrated(home)) as database:
        database.execute(script)
    assert Listed().texts("current", EventKind.USER) == BOTH_PROMPTS


def test_a_schema_with_only_the_events_is_enough(home):
    with editing(home / AGENT / "agent/openclaw-agent.sqlite") as database:
        database.execute("CREATE TABLE transcript_events (session_id, seq, event_json)")
        database.execute(
            "INSERT INTO transcript_events VALUES ('s', 1, ?)", [jsonl(said("a", None, "Hi"))]
        )
    listed = Listed()
    assert (listed.texts("s"), listed.warnings) == (["Hi"], [])


@pytest.mark.parametrize("payload", ["NULL", "x'28b52ffd00'"])
def test_a_row_without_a_usable_payload_is_reported(payload, home):
    with editing(migrated(home)) as database:
        database.execute(f"UPDATE transcript_events SET event_zstd = {payload} WHERE seq = 2")
    listed = Listed()
    assert len(listed.warnings) == 1
    assert listed.texts("current") == ["When is the last train?", "23:52"]


def test_a_missing_cold_file_is_an_error_and_not_an_empty_session(home):
    path = migrated(home)
    (home / AGENT / "sessions/cold/f0.jsonl.zst").unlink()
    failed = [file for file in recover_fast.scan().files if file.status is Status.READ_ERROR]
    assert [(file.path, file.session_id) for file in failed] == [(str(path), "frozen")]


def test_files_are_read_when_the_database_is_lost(home):
    migrated(home).unlink()
    plain = zstandard.compress(one_prompt("plain", "Hello."))
    write(home / AGENT / "sessions/cold/f2.jsonl.zst", plain)
    listed = Listed()
    assert {session_id: listed.texts(session_id) for session_id in listed.sessions} == {
        "frozen": ['Where is "High Stile"?'],
        "current": ["When is the last train?"],
        "deleted": ["Cancel my ticket."],
        "plain": ["Hello."],
    }


def test_raw_rows_are_decompressed(home):
    migrated(home)
    rows = [line["row"] for line in Listed().raw("current") if line["table"] == "transcript_events"]
    assert [row["event_json"]["id"] for row in rows] == ["current", "a", "b", "c", "d"]


def test_a_copy_of_the_state_folder_changes_no_conversation(home):
    migrated(home)
    alone = Listed()
    before = {session_id: alone.texts(session_id) for session_id in alone.sessions}
    shutil.copytree(home / ".openclaw", home / ".openclaw-backup")
    twice = Listed()
    assert {session_id: twice.texts(session_id) for session_id in twice.sessions} == before


def test_a_session_in_cold_storage_is_resumed_by_its_key(home):
    with editing(migrated(home)) as database:
        query = "SELECT session_key FROM session_windows WHERE session_id = 'frozen'"
        (key,) = database.execute(query).fetchone()
    listed = Listed()
    argv = PROGRAM.resume(listed.sessions["frozen"], str(home), listed.settings, moved=False)
    assert argv == ["openclaw", "chat", "--session", key]
