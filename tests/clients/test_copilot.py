import pytest

import recover_fast
from recover_fast.model import Client, EventKind
from tests.clients.one_session import events_of, listed, opened, story
from tests.support import jsonl, write


def event(event_type, **data):
    return {"type": event_type, "data": data, "timestamp": "2026-03-01T10:00:00Z"}


def log(root, *events):
    start = event("session.start", sessionId="s1")
    return write(root / "session-state/s1/events.jsonl", jsonl(start, *events))


@pytest.mark.parametrize(
    ("stored", "title"),
    [
        ("name: Fix #3, please", "Fix #3, please"),
        ("name: 'Fix: it''s broken'", "Fix: it's broken"),
        ('name: "Say \\"hi\\"\\n\\u00e9\\U0001F6D2\\ud83d"', 'Say "hi"\né🛒\ufffd'),
        ('name: "one \\\n  two\n  three"', "one two three"),
        ("name: one\n  two", "one two"),
        ("name: >-\n  one\n  two\n\n  three", "one two\nthree"),
        ("name: |-\n  cwd: /not/this\n    two", "cwd: /not/this\n  two"),
        ("summary: An older version's", "An older version's"),
        ("name: null", "The prompt"),
    ],
)
def test_a_title_is_read_however_yaml_spells_it(home, stored, title):
    path = log(home / ".copilot", event("user.message", content="The prompt"))
    write(path.with_name("workspace.yaml"), f"cwd: C:\\shop\n{stored}\nuser_named: false\n")
    assert [(session.title, session.cwd) for session in listed()] == [(title, "C:\\shop")]


def test_what_a_skill_injects_is_no_prompt_and_no_title(home):
    injected = event("user.message", content="Rules", source="skill-pdf")
    log(home / ".copilot", injected, event("user.message", content="Q"))
    assert (opened().session.title, story()) == ("Q", ["Q"])


def test_the_system_prompt_is_not_searched(home):
    log(home / ".copilot", event("system.message", content="You are helpful"))
    assert opened().unknown_records == {}
    assert list(recover_fast.search("helpful", kinds=list(EventKind))) == []


def test_calls_that_share_an_id_each_count(home):
    request = {"toolCallId": "0", "name": "view", "arguments": '{"path": "a"}'}
    step = (
        event("assistant.message", toolRequests=[request]),
        event("tool.execution_start", toolCallId="0", toolName="view"),
        event("tool.execution_complete", toolCallId="0", success=True, result={"content": "x"}),
    )
    log(home / ".copilot", *step, *step)
    assert [call.arguments for call in events_of(EventKind.TOOL_CALL)] == [{"path": "a"}] * 2
    assert recover_fast.scan().files[0].tool_calls == 2


def test_an_edits_diff_is_kept_in_its_details(home):
    edits = [{"path": "a", "kind": "edit"}]
    result = {"content": "Updated.", "detailedContent": "diff"}
    log(home / ".copilot", event("tool.execution_complete", result=result, fileEdits=edits))
    details = events_of(EventKind.TOOL_RESULT)[0].details
    assert details == {"detailedContent": "diff", "fileEdits": edits}


def test_a_log_copied_elsewhere_is_known_by_its_content(home):
    copy = log(home, event("user.message", content="Q")).rename(home / "saved.jsonl")
    (file,) = recover_fast.scan(copy).files
    assert (file.client, file.session_id) == (Client.COPILOT, "s1")


@pytest.mark.parametrize(
    ("variable", "below"), [("COPILOT_HOME", ""), ("XDG_STATE_HOME", ".copilot")]
)
def test_variables_move_the_folder(home, monkeypatch, variable, below):
    log(home / "moved" / below)
    assert listed() == []
    monkeypatch.setenv(variable, str(home / "moved"))
    assert [session.id for session in listed()] == ["s1"]
