"""What is particular to Cursor. The contract suite covers the rest."""

import json
from datetime import UTC, datetime

import pytest

import recover_fast
from recover_fast.clients.cursor.keys import without_keys
from recover_fast.clients.cursor.messages import tagged_time
from recover_fast.model import EventKind
from recover_fast.system import sqlite
from tests.clients.cases import Fixture
from tests.clients.cases.cursor import chats_of, ide, store
from tests.clients.databases import SECRET, build, editing, wreck_page_holding
from tests.clients.listed import Listed
from tests.support import jsonl, write


def transcript(home, slug, session_id, text):
    path = home / ".cursor/projects" / slug / "agent-transcripts" / f"{session_id}.jsonl"
    return write(path, jsonl({"role": "user", "message": {"content": text}}))


@pytest.mark.parametrize("base", [".config", "Library/Application Support", "AppData/Roaming"])
def test_a_home_from_any_system_is_read(base, tmp_path):
    ide(tmp_path, base)
    assert Listed(tmp_path).sessions["inline"].cwd == "/src/boat yard"


def test_variables_move_the_stores(home, monkeypatch):
    store(home / "config/chats" / ("0" * 32) / "stored")
    Fixture("cursor/transcripts", "data")(home)
    ide(home, "xdg")
    for variable in ("CURSOR_CONFIG_DIR=config", "CURSOR_DATA_DIR=data", "XDG_CONFIG_HOME=xdg"):
        name, folder = variable.split("=")
        monkeypatch.setenv(name, str(home / folder))
    assert {"stored", "flat", "current"} <= Listed().sessions.keys()


def test_another_editors_database_is_left_alone(home):
    build(
        home / ".config/Code/User/globalStorage/state.vscdb",
        "cursor/schema.sql",
        "cursor/global.sql",
    )
    assert not recover_fast.scan(home).files


def test_no_query_scans_a_table_of_keys(home, monkeypatch):
    """A scan would pass over the tokens, and over tens of gigabytes."""
    path, statements, connect = ide(home), set(), sqlite._connect

    def traced(*arguments):
        database = connect(*arguments)
        database.set_trace_callback(statements.add)
        return database

    monkeypatch.setattr(sqlite, "_connect", traced)
    listed = Listed()
    for session_id in listed.sessions:
        assert listed.events(session_id)
        assert listed.raw(session_id)
    queries = [s for s in statements if s.startswith("SELECT") and "composerHeaders " not in s]
    with editing(path) as database:
        plans = {row[3] for sql in queries for row in database.execute(f"EXPLAIN QUERY PLAN {sql}")}
    assert {plan.split()[0] for plan in plans} == {"SEARCH"}


def test_an_edit_has_its_arguments_and_both_versions_of_the_file(home):
    ide(home)
    listed = Listed()
    *_, call, result, _ = listed.events("current")
    assert call.arguments == {"relativeWorkspacePath": "tides.py", "why": "units"}
    assert result.details["beforeContent"] == 'UNIT = "ft"'
    assert result.details["afterContent"] == 'UNIT = "m"'
    assert {"key": "composer.content.bb", "value": 'UNIT = "m"'} in [
        line["row"] for line in listed.raw("current")
    ]


def test_a_content_id_cannot_lead_to_another_row(home):
    with editing(ide(home)) as database:
        database.execute("INSERT INTO cursorDiskKV VALUES ('token', ?)", [SECRET])
        database.execute(
            "UPDATE cursorDiskKV SET value = replace(value, 'composer.content.aa', 'token')"
        )
    listed = Listed()
    assert SECRET not in repr((listed.events("current"), listed.raw("current")))


def test_an_edited_prompt_branches_where_it_was_sent(home):
    ide(home)
    events = [e for e in Listed().open("current").all_events() if e.kind is not EventKind.THOUGHT]
    assert [(event.text, event.rewound) for event in events[2:6]] == [
        ("No such command", False),
        ("Use feet.", True),
        ("In feet now.", True),
        ("Use metres.", False),
    ]


def test_a_chat_with_a_torn_row_is_read_from_its_bubbles_without_its_key(home):
    with editing(ide(home)) as database:
        database.execute(
            "UPDATE cursorDiskKV SET value = substr(value, 1, 80) WHERE key GLOB 'comp*:current'"
        )
    listed = Listed()
    assert listed.texts("current", EventKind.USER) == [
        "Print the tides.",
        "Use feet.",
        "Use metres.",
    ]
    assert listed.warnings
    assert SECRET not in repr(listed.raw("current"))


def test_a_corrupt_page_costs_only_its_bubbles(home):
    path = ide(home)
    chat = {"fullConversationHeadersOnly": [{"bubbleId": str(n), "type": 1} for n in range(10, 30)]}
    rows = [(f"bubbleId:long:{n}", {"text": f"turn {n} " + "x" * 3000}) for n in range(10, 30)]
    with editing(path) as database:
        for key, value in [("composerData:long", chat), *rows]:
            database.execute("INSERT INTO cursorDiskKV VALUES (?, ?)", (key, json.dumps(value)))
    wreck_page_holding(path, "turn 20 ")
    turns = [int(text.split()[1]) for text in Listed().texts("long")]
    assert turns == [n for n in range(10, 30) if n != 20]


def test_the_database_is_preferred_until_it_has_lost_the_bubbles(home):
    path, copy = ide(home), transcript(home, "src-harbour", "current", "Print the tides.")
    assert Listed().sessions["current"].path == str(path)
    with editing(path) as database:
        database.execute("DELETE FROM cursorDiskKV WHERE key GLOB 'bubbleId:current:*'")
    session = Listed().sessions["current"]
    assert (session.path, session.cwd) == (str(copy), "/src/harbour")


def test_a_hash_or_slug_is_matched_with_known_folders(home):
    ide(home)
    store(chats_of(home, "/src/harbour") / "hashed", [{"role": "user", "content": "Hello."}])
    store(chats_of(home, "/src/unknown") / "unknown")  # It names a folder with another hash.
    transcript(home, "src-boat-yard", "slugged", "Hello.")
    cwds = {session.id: session.cwd for session in Listed().sessions.values()}
    assert {id_: recover_fast.open_session(id_).session.cwd for id_ in cwds} == cwds
    assert [cwds["hashed"], cwds["slugged"], cwds["unknown"]] == [
        "/src/harbour",
        "/src/boat yard",
        None,
    ]


def test_a_store_without_its_root_gives_every_message_and_a_warning(home):
    with editing(store(chats_of(home, "/src/orchard") / "chat")) as database:
        database.execute("DELETE FROM blobs WHERE rowid = (SELECT max(rowid) FROM blobs)")
    listed = Listed()
    assert listed.texts("chat", EventKind.USER) == ["Count the pears.", "Unreachable."]
    assert "order of writing" in listed.warnings[0]


def test_the_title_is_found_behind_a_long_attachment(home):
    transcript(
        home,
        "p",
        "chat",
        f"<attached_files>{'x' * 9000}</attached_files><user_query>Why?</user_query>",
    )
    listed = Listed()
    assert listed.sessions["chat"].title == "Why?"
    assert [event.kind for event in listed.events("chat")] == [EventKind.SYSTEM, EventKind.USER]


def test_a_text_transcript_is_the_same_with_a_bom_and_crlf(home):
    Fixture("cursor/transcripts", ".cursor")(home)
    before = Listed().events("plain")
    assert before[2].arguments == {"pattern": "assistant", "path": "/src/my_app/log.c"}
    (path,) = home.rglob("plain.txt")
    path.write_bytes(b"\xef\xbb\xbf\r\n" + path.read_bytes().replace(b"\n", b"\r\n"))
    assert Listed().events("plain") == before


@pytest.mark.parametrize(
    ("tag", "time"),
    [
        ("Monday, Aug 24, 2026, 3:01 PM (UTC-5)", datetime(2026, 8, 24, 20, 1, tzinfo=UTC)),
        ("Friday, May 29, 2026, 12:05 AM (UTC+5:30)", datetime(2026, 5, 28, 18, 35, tzinfo=UTC)),
        ("Friday, January 2, 2026, 12:05\u202fPM (UTC)", datetime(2026, 1, 2, 12, 5, tzinfo=UTC)),
        ("Friday, Feb 31, 2026, 9:05 AM (UTC+2)", None),
        ("yesterday", None),
    ],
)
def test_time_tags(tag, time):
    assert tagged_time(f"<timestamp>{tag}</timestamp>") == time


@pytest.mark.parametrize(
    ("stored", "kept"),
    [
        ({"blobEncryptionKey": "k"}, {}),
        ({"blobEncryptionKey": "k", "encryptionKey": [1, 2], "a": 1}, {"a": 1}),
        ({"a": {"b": 1, "summaryEncryptionKey": {"0": 7}, "c": 2}}, {"a": {"b": 1, "c": 2}}),
        ({"text": 'set "encryptionKey": "here"'}, {"text": 'set "encryptionKey": "here"'}),
    ],
)
def test_keys_are_dropped_and_prose_about_them_is_not(stored, kept):
    assert json.loads(without_keys(json.dumps(stored).encode())) == kept


@pytest.mark.parametrize("text", ['say "ahoy"', "C:\\dock\\bay", "smörgås", "one\ttwo"])
def test_search_finds_text_that_is_escaped_twice(text, home):
    tool = {"name": "read", "status": "completed", "result": json.dumps({"output": text})}
    with editing(ide(home)) as database:
        bubble = json.dumps({"type": 2, "toolFormerData": tool})
        database.execute(
            "UPDATE cursorDiskKV SET value = ? WHERE key = 'bubbleId:child:a'", [bubble]
        )
    hits = recover_fast.search(text, kinds=list(EventKind))
    assert [hit.session_id for hit in hits] == ["child"]
