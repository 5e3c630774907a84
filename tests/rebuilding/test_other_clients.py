"""Clients of which no sample holds a whole file, in the shapes that their sources describe."""

import json

import pytest

from tests.support import jsonl, write

TIME, MILLISECONDS = "2026-03-01T10:00:00Z", 1772359200000


def rebuilt(cli, tmp_path):
    (file,) = cli.json("files", "--project", "/src/app", "--output", tmp_path / "out")["files"]
    return file["state"], (tmp_path / "out/a.py").read_text()


def test_openclaw(cli, home, tmp_path):
    calls = [
        ("write", {"path": "a.py", "content": "one\ntwo\n"}),
        ("edit", {"path": "a.py", "edits": [{"oldText": "one", "newText": "1"}]}),
        ("exec", {"command": "echo three >> a.py"}),
    ]
    messages = [{"role": "user", "content": "Go."}]
    for name, arguments in calls:
        block = {"type": "toolCall", "id": name, "name": name, "arguments": arguments}
        messages.append({"role": "assistant", "content": [block]})
        messages.append({"role": "toolResult", "toolCallId": name, "content": "Done."})
    header = {"type": "session", "version": 3, "id": "s1", "timestamp": TIME, "cwd": "/src/app"}
    entries = (
        {"type": "message", "id": f"e{number}", "timestamp": TIME, "message": message}
        for number, message in enumerate(messages)
    )
    write(home / ".openclaw/agents/main/sessions/s1.jsonl", jsonl(header, *entries))
    assert rebuilt(cli, tmp_path) == ("exact", "1\ntwo\nthree\n")


def test_cline(cli, home, tmp_path):
    calls = [
        ({"new_text": "one\ntwo\n"}, "File created successfully at: /src/app/a.py"),
        ({"old_text": "one", "new_text": "1"}, "Edited /src/app/a.py"),
    ]
    messages = [{"role": "user", "content": "Go."}]
    for number, (arguments, said) in enumerate(calls):
        call = {"id": f"t{number}", "name": "editor", "input": {"path": "a.py", **arguments}}
        result = {"tool_use_id": f"t{number}", "content": [{"result": said, "success": True}]}
        messages.append({"role": "assistant", "content": [{"type": "tool_use", **call}]})
        messages.append({"role": "user", "content": [{"type": "tool_result", **result}]})
    folder = home / ".cline/data/sessions/s1"
    manifest = {"session_id": "s1", "cwd": "/src/app", "started_at": TIME}
    write(folder / "s1.json", json.dumps(manifest))
    write(folder / "s1.messages.json", json.dumps({"sessionId": "s1", "messages": messages}))
    assert rebuilt(cli, tmp_path) == ("exact", "1\ntwo\n")


@pytest.mark.parametrize(
    ("said", "text"),
    [
        ('Saved.\n<final_file_content path="a.py">\n1\nTWO\n\n</final_file_content>', "1\nTWO\n"),
        ("The content was successfully saved to a.py.", "1\ntwo\n"),
        ("The user denied this operation.", "one\ntwo\n"),
        ("The tool execution failed with the following error:", "one\ntwo\n"),
    ],
)
def test_a_cline_task_whose_editor_formats_and_trims(cli, home, tmp_path, said, text):
    saved = '<final_file_content path="a.py">\none\ntwo\n\n</final_file_content>'
    diff = "------- SEARCH\none\n=======\n1\n+++++++ REPLACE"
    calls = [
        ("write_to_file", "<content>\none\ntwo\n</content>", saved),
        ("replace_in_file", f"<diff>\n{diff}\n</diff>", said),
    ]
    turns = [("user", "<task>\nGo.\n</task>")]
    for tool, body, result in calls:
        turns.append(("assistant", f"<{tool}>\n<path>a.py</path>\n{body}\n</{tool}>"))
        turns.append(("user", f"[{tool} for 'a.py'] Result:\n{result}"))
    messages = [{"role": role, "content": [{"type": "text", "text": t}]} for role, t in turns]
    entry = {"id": str(MILLISECONDS), "ts": MILLISECONDS, "cwdOnTaskInitialization": "/src/app"}
    folder = home / ".cline/data"
    write(folder / "state/taskHistory.json", json.dumps([entry]))
    write(folder / f"tasks/{MILLISECONDS}/api_conversation_history.json", json.dumps(messages))
    assert rebuilt(cli, tmp_path) == ("doubtful", text)


def test_copilot_chat_whose_edits_can_be_discarded_unrecorded(cli, home, tmp_path):
    arguments = json.dumps({"filePath": "/src/app/a.py", "content": "one\n"})
    metadata = {
        "toolCallRounds": [
            {"toolCalls": [{"id": "c", "name": "create_file", "arguments": arguments}]}
        ],
        "toolCallResults": {"c": {"content": [{"value": "Created."}]}},
    }
    request = {"timestamp": MILLISECONDS, "message": {"text": "Go."}, "response": []}
    state = {"sessionId": "s1", "requests": [request | {"result": {"metadata": metadata}}]}
    folder = home / ".config/Code/User/workspaceStorage/0a"
    write(folder / "workspace.json", '{"folder": "file:///src/app"}')
    write(folder / "chatSessions/s1.jsonl", jsonl({"kind": 0, "v": state}))
    assert rebuilt(cli, tmp_path) == ("doubtful", "one\n")
