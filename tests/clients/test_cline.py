import os

import pytest

import recover_fast
from recover_fast.model import EventKind, Status
from tests.clients.one_session import events_of, listed, opened, story, write_json

TASK = ".cline/data/tasks/1772359200000"


def message(role, *texts):
    return {"role": role, "content": [{"type": "text", "text": text} for text in texts]}


def session(sessions, *messages):
    return write_json(sessions / "s1/s1.messages.json", {"agent": "lead", "messages": messages})


def task(home, *messages, screen=None):
    if screen:
        write_json(home / TASK / "ui_messages.json", screen)
    return write_json(home / TASK / "api_conversation_history.json", messages)


def said(kind, text, index):
    return {"ts": 1772359200000, "say": kind, "text": text, "conversationHistoryIndex": index}


def cut_at(path, text):
    path.write_bytes(path.read_bytes().partition(text)[0])
    os.utime(path, (0, 0))


def test_a_document_that_was_cut_keeps_its_whole_messages(home):
    messages = message("user", "Q1"), message("assistant", "A1"), message("user", "Q2")
    path = session(home / ".cline/data/sessions", *messages)
    cut_at(path, b"Q2")
    cut = opened()
    assert [event.text for event in cut.events()] == ["Q1", "A1"]
    assert [str(path) in warning for warning in cut.warnings] == [True]
    assert recover_fast.scan().files[0].status is Status.MALFORMED_PARTIAL


def test_a_message_of_the_wrong_shape_costs_only_itself(home):
    session(home / ".cline/data/sessions", {"role": 7}, message("user", "Q"))
    assert story() == ["Q"]


def test_the_screen_fills_in_for_messages_that_were_cut_off(home):
    screen = [said("task", "Q1", -1), said("text", "A1", 0)]
    screen += [said("user_feedback", "Q2", 1), said("completion_result", "A2", 2)]
    sent = message("user", "<task>Q1</task>"), message("assistant", "A1")
    cut_at(task(home, *sent, message("user", "<feedback>Q2</feedback>"), screen=screen), b"Q2")
    assert story() == ["Q1", "A1", "Q2", "A2"]


def test_reasoning_and_errors_that_only_the_screen_has_are_kept(home):
    screen = [said("task", "Q", -1), said("reasoning", "Hm", 0), said("error", "Quota", 1)]
    task(home, message("user", "<task>Q</task>"), message("assistant", "A"), screen=screen)
    assert story() == ["Q", "Hm", "A"]
    assert [(e.text, e.failed) for e in events_of(EventKind.SYSTEM)] == [("Quota", True)]


def test_a_prompt_sent_without_tags_comes_once(home):
    task(home, message("user", "Q"), message("assistant", "A"), screen=[said("text", "Q", -1)])
    assert [event.text for event in opened().events()] == ["Q", "A"]


def test_tags_in_a_file_that_was_read_are_no_prompt(home):
    call = message("assistant", "<read_file><path>a.xml</path></read_file>")
    result = message("user", "[read_file for 'a.xml'] Result:\n<feedback>Nice</feedback>")
    task(home, message("user", "<task>Q</task>"), call, result)
    assert story() == ["Q", "a.xml", "<feedback>Nice</feedback>"]


def test_a_written_file_keeps_its_indentation_and_its_own_tags(home):
    content = "  <content><path>x</path></content>\n"
    call = f"<write_to_file>\n<path>a</path>\n<content>\n{content}</content>\n</write_to_file>"
    task(home, message("assistant", call))
    assert events_of(EventKind.TOOL_CALL)[0].arguments == {"path": "a", "content": content}


def test_a_call_that_was_never_finished_stays_text(home):
    task(home, message("assistant", "Look: <read_file><path>a"))
    assert [event.text for event in events_of(EventKind.ASSISTANT)] == ["Look: <read_file><path>a"]


def test_another_extensions_tasks_are_left_alone(home):
    write_json(home / "globalStorage/some.fork/tasks/1/api_conversation_history.json", [])
    assert recover_fast.scan(home).files == []


@pytest.mark.parametrize(
    ("variable", "below"),
    [
        ("CLINE_DIR", "data/sessions"),
        ("CLINE_DATA_DIR", "sessions"),
        ("CLINE_SESSION_DATA_DIR", ""),
    ],
)
def test_variables_move_the_folder(home, monkeypatch, variable, below):
    session(home / "moved" / below, message("user", "Q"))
    assert listed() == []
    monkeypatch.setenv(variable, str(home / "moved"))
    assert [each.id for each in listed()] == ["s1"]
