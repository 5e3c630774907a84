import pytest

import recover_fast
from recover_fast.model import EventKind, Image
from tests.clients.one_session import events_of, listed, opened, story
from tests.support import jsonl, write

ID = "abcd1234-0000-4000-8000-000000000000"
PROJECT = ".gemini/tmp/shop"
SNAPSHOT = "<state_snapshot>So far</state_snapshot>"


def log(home, *records):
    header = {"sessionId": ID, "projectHash": "h", "startTime": "2026-03-01T10:00:00Z"}
    path = home / PROJECT / "chats/session-2026-03-01T10-00-abcd1234.jsonl"
    return write(path, jsonl(header, *records))


def user(message_id, content):
    return {"id": message_id, "type": "user", "content": content}


def model(message_id, content, **fields):
    return {"id": message_id, "type": "gemini", "content": content, **fields}


def response(output):
    return [{"functionResponse": {"id": "c", "name": "n", "response": {"output": output}}}]


def shell(output):
    call = {"id": "c", "name": "run_shell_command", "status": "success", "result": response(output)}
    return model("m", "", toolCalls=[call])


TWO_TURNS = (user("1", "Q1"), model("2", "A1"), user("3", "Q2"), model("4", "A2"))


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ([{"$rewindTo": "absent"}], "~Q1 ~A1 ~Q2 ~A2"),
        ([{"$rewindTo": "3"}, user("3", "Q3")], "Q1 A1 ~Q2 ~A2 Q3"),
        ([{"$patch": {"id": "4", "content": "B2"}}], "Q1 A1 Q2 B2"),
        ([{"$patch": {"removeIds": ["3", "4"]}}], "Q1 A1 ~Q2 ~A2"),
        ([{"$patch": {"removeIds": ["1", "2"]}}], "Q1 A1 Q2 A2"),
        ([{"$set": {"messages": [*TWO_TURNS[:2], user("5", "Q3")]}}], "Q1 A1 ~Q2 ~A2 Q3"),
        (
            [{"$set": {"messages": [user("5", SNAPSHOT), user("6", "Q2"), model("7", "A2")]}}],
            "Q1 A1 Q2 A2 So far",
        ),
    ],
)
def test_changes_to_the_list_lose_no_message(home, changes, expected):
    log(home, *TWO_TURNS, *changes)
    assert " ".join(story()) == expected


def test_a_turn_kept_by_two_compactions_comes_once_and_can_be_rewound(home):
    log(
        home,
        *TWO_TURNS,
        *(user("5", SNAPSHOT), user("6", "Q2"), model("7", "A2")),
        {"$patch": {"removeIds": ["1", "2", "3", "4"]}},
        *(user("8", SNAPSHOT), user("9", "Q2"), model("10", "A2")),
        {"$patch": {"removeIds": ["5", "6", "7"]}},
        {"$rewindTo": "9"},
    )
    assert [text for text in story() if "So far" not in text] == ["Q1", "A1", "~Q2", "~A2"]


def test_referenced_files_and_hook_context_are_not_part_of_the_prompt(home):
    image = {"inlineData": {"mimeType": "image/png", "data": "AAAA"}}
    files = ["\n--- Content from referenced files ---", "print(1)"]
    log(home, user("1", ["Explain @a.py", image, "<hook_context>x</hook_context>", *files]))
    (prompt,) = events_of(EventKind.USER)
    assert (prompt.text, prompt.images) == ("Explain @a.py", (Image("image/png", "AAAA"),))
    assert "print(1)" in events_of(EventKind.SYSTEM)[0].text


def test_masking_an_old_output_does_not_hide_it(home):
    masked = {"id": "c", "result": response("<tool_output_masked>…</tool_output_masked>")}
    log(home, shell("whole"), {"$patch": {"updates": [{"id": "m", "toolCalls": [masked]}]}})
    assert events_of(EventKind.TOOL_RESULT)[0].text == "whole"


def test_a_result_that_only_the_next_message_holds_is_read(home):
    call = {"functionCall": {"id": "c", "name": "n", "args": {"path": "a"}}}
    log(home, model("1", [call]), user("2", response("found")))
    assert story() == ["a", "found"]


@pytest.mark.parametrize(
    ("output", "failed"),
    [
        ("Output: x\nExit Code: 2\nProcess Group PGID: 3", True),
        ("Output: x\nExit Code: 0\nSignal: (none)", False),
        ("Output: a log\nExit Code: 1\nmore of the log\nProcess Group PGID: 3", False),
    ],
)
def test_only_the_clients_own_exit_code_marks_a_failure(home, output, failed):
    log(home, shell(output))
    assert events_of(EventKind.TOOL_RESULT)[0].failed is failed


def test_a_saved_output_is_read_from_this_home_and_never_through_a_link(home):
    preview = "Output too large. For full output see: C:\\Users\\ann\\out.txt\nthe start"
    log(home, shell(preview))
    saved = write(home / PROJECT / f"tool-outputs/session-{ID}/out.txt", "the middle too")
    assert events_of(EventKind.TOOL_RESULT)[0].text == "the middle too"
    assert [hit.session_id for hit in recover_fast.search("middle")] == [ID]
    saved.unlink()
    saved.symlink_to(write(home / ".gemini/oauth_creds.json", "token"))
    assert events_of(EventKind.TOOL_RESULT)[0].text == preview


def test_unknown_types_are_counted(home):
    log(home, {"id": "1", "type": "future"}, user("2", "Q"))
    session = opened()
    assert [event.text for event in session.events()] == ["Q"]
    assert session.unknown_records == {"future": 1}


def test_the_variable_replaces_the_home(home, monkeypatch):
    log(home / "moved", user("1", "Q"))
    assert listed() == []
    monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "moved"))
    assert [session.id for session in listed()] == [ID]


def test_a_project_may_be_called_chats(home):
    log(home, *TWO_TURNS)
    write(home / PROJECT / ".project_root", "/src/chats")
    (home / PROJECT).rename(home / ".gemini/tmp/chats")
    (session,) = recover_fast.list_sessions()
    assert (session.id, session.cwd, session.parent_id) == (ID, "/src/chats", None)
