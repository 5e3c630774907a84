import pytest

import recover_fast
from recover_fast.model import EventKind
from tests.clients.one_session import events_of, listed, opened, story, write_json
from tests.support import jsonl, write

STORAGE = "User/workspaceStorage/0a1b"


def log(home, *changes, requests=(), data=".config/Code"):
    state = {"kind": 0, "v": {"sessionId": "s1", "requests": requests}}
    return write(home / data / STORAGE / "chatSessions/s1.jsonl", jsonl(state, *changes))


def request(prompt, *response, **fields):
    return {"requestId": prompt, "message": {"text": prompt}, "response": response, **fields}


def shown(tool):
    return {"kind": "toolInvocationSerialized", "toolId": tool, "toolCallId": f"shown-{tool}"}


def made(*tools):
    calls = [{"id": tool, "name": tool, "arguments": f'{{"of": "{tool}"}}'} for tool in tools]
    return {"metadata": {"toolCallRounds": [{"toolCalls": calls}]}}


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"kind": 2, "k": ["requests"], "i": 1}, "a ~b ~c"),
        ({"kind": 2, "k": ["requests"], "i": 1, "v": [request("b"), request("c")]}, "a b c"),
        ({"kind": 2, "k": ["requests"], "i": 1, "v": [request("c")]}, "a ~b c"),
        ({"kind": 0, "v": {"requests": [request("a"), request("d")]}}, "a ~b ~c d"),
        ({"kind": 1, "k": ["requests", 2, "shouldBeRemovedOnSend"], "v": {"id": 1}}, "a b ~c"),
        ({"kind": 1, "k": ["requests", 10**9, "result"], "v": {}}, "a b c"),
    ],
)
def test_a_request_that_leaves_the_list_is_rewound(home, change, expected):
    log(home, change, requests=[request("a"), request("b"), request("c")])
    assert " ".join(story()) == expected


def test_a_lost_line_does_not_shift_later_answers(home):
    def answer(number, text):
        return {"kind": 2, "k": ["requests", number, "response"], "v": [{"value": text}]}

    add = {"kind": 2, "k": ["requests"], "v": [request("Q2")]}
    log(home, answer(0, "A1"), add, answer(1, "A2"))
    assert story() == ["A1", "Q2", "A2"]


def test_a_word_that_lies_across_two_pieces_is_found(home):
    log(home, requests=[request("Q", {"value": "zep"}, {"value": "pelin"})])
    assert [hit.session_id for hit in recover_fast.search("zeppelin")] == ["s1"]


@pytest.mark.parametrize(
    ("on_screen", "by_model", "expected"),
    [
        (["copilot_findTextInFiles"], ["grep_search"], ["grep_search"]),
        (["copilot_readFile"], ["think", "read_file", "plan"], ["think", "read_file", "plan"]),
        (["extra", "copilot_readFile"], ["read_file"], ["extra", "read_file"]),
        (["copilot_readFile"], [], ["copilot_readFile"]),
    ],
)
def test_the_two_records_of_a_call_count_once(home, on_screen, by_model, expected):
    response = [*map(shown, on_screen), {"value": "Done."}]
    log(home, requests=[request("Q", *response, result=made(*by_model))])
    calls = events_of(EventKind.TOOL_CALL)
    assert [call.tool for call in calls] == expected
    assert [call.arguments for call in calls if call.arguments] == [{"of": t} for t in by_model]
    assert story()[-1] == "Done."


def test_an_edit_is_kept_with_or_without_a_call(home):
    edit = {"kind": "textEditGroup", "uri": {"path": "/a"}, "edits": [[{"text": "new"}]]}
    log(home, requests=[request("Q1", edit), request("Q2", shown("copilot_applyPatch"), edit)])
    assert events_of(EventKind.TOOL_CALL)[0].arguments == {"path": "/a", "edits": edit["edits"]}
    assert events_of(EventKind.TOOL_RESULT)[0].details == {"edits": [edit]}


@pytest.mark.parametrize(
    ("workspace", "cwd"),
    [
        ({"folder": "file:///home/ann/caf%C3%A9"}, "/home/ann/café"),
        ({"folder": "file:///d%3A/shop"}, "D:\\shop"),
        ({"folder": "file://server/share/shop"}, "\\\\server\\share\\shop"),
        ({"folder": "vscode-remote://wsl%2Bubuntu/home/ann"}, "/home/ann"),
        ({"workspace": "file:///srv/all.code-workspace"}, "/srv"),
        ({"workspace": "file:///home/ann/.config/Code/Workspaces/1/workspace.json"}, None),
        ({"folder": 7}, None),
    ],
)
def test_the_folder_comes_from_the_workspace(home, workspace, cwd):
    log(home)
    write_json(home / ".config/Code" / STORAGE / "workspace.json", workspace)
    assert opened().session.cwd == cwd


@pytest.mark.parametrize(
    ("variable", "below"),
    [
        ("VSCODE_PORTABLE", "user-data"),
        ("VSCODE_APPDATA", "Code"),
        ("XDG_CONFIG_HOME", "VSCodium"),
        ("APPDATA", "Code"),
    ],
)
def test_variables_move_the_folder(home, monkeypatch, variable, below):
    log(home, data=f"moved/{below}")
    assert listed() == []
    monkeypatch.setenv(variable, str(home / "moved"))
    assert [session.id for session in listed()] == ["s1"]
