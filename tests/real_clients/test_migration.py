"""Migrated sessions are listed, shown and resumed by the real Claude Code and Codex."""

import json
import re

import pytest

from recover_fast import Client, list_sessions, migrate, open_session
from recover_fast.clients.codex.records import FAILURE_MARK
from recover_fast.migrating.steps import NO_PROMPT, NO_RESULT
from tests.clients import cases
from tests.migrating.sessions import (
    CLAUDE_ID,
    CODEX_ID,
    assistant,
    call,
    claude_session,
    codex_session,
    item,
    long_session,
    output,
    result,
    said,
    use,
    user,
)
from tests.support import SHARED, copy_sample, needs_samples

SHOP = "/home/dev/acme-shop"
FILLER = "No response requested."
CORPUS = [
    *(("claude-code", version) for version in ("2.1.358", "2.1.22", "2.0.50", "1.0.100")),
    *(("codex", version) for version in ("0.177.4", "0.120.0", "0.46.0")),
]
WHOLE_OUTPUT = 30_000
"""Each client cuts a longer output before it sends it."""


@pytest.fixture
def clients(claude, codex):
    return {Client.CLAUDE_CODE: claude, Client.CODEX: codex}


def comparable(kind, text, failed=False):
    text = text.strip()
    return kind, text[:200] if len(text) > WHOLE_OUTPUT else text, failed


def sent(request):
    steps = []
    for step in request.steps:
        if step.kind == "result":
            failed = step.failed or step.text.startswith(FAILURE_MARK)
            steps.append(comparable("tool_result", step.text.removeprefix(FAILURE_MARK), failed))
        elif step.kind == "call":
            steps.append(("tool_call", step.call_id))
        elif step.kind == "image":
            steps.append(("image", step.text))
        elif step.kind in ("user", "assistant") and step.text != FILLER:
            steps.append(comparable(step.kind, step.text))
    return steps


def spoken(session):
    """What the session says, from its last readable summary on."""
    events = list(open_session(session).events())
    for at, event in reversed(list(enumerate(events))):
        if event.kind == "compaction" and event.text:
            kept = [e for e in events[:at] if event.details and e.node >= event.details]
            events = [event, *kept, *events[at + 1 :]]
            break
    steps = []
    for event in events:
        if event.kind == "tool_call":
            steps.append(("tool_call", event.call_id))
        elif event.kind in ("user", "assistant", "tool_result"):
            steps.append(comparable(event.kind, event.text, event.failed))
            steps += [("image", f"data:{i.media_type};base64,{i.base64}") for i in event.images]
        elif event.kind == "compaction" and event.text:
            steps.append(comparable("user", event.text))
    return steps


def recorded_outlines(client, version):
    """What each client sent when it resumed its own sessions, by their ids."""
    entries = json.loads((SHARED / "corpus" / client / "expected.json").read_bytes())[version]
    return {
        entry.get("session_id") or entry["thread_id"]: entry["sent_on_resume"]
        for entry in entries
        if entry.get("sent_on_resume") and "compaction" not in entry["sent_on_resume"]
    }


def without_tool_names(outline):
    lines = (re.sub(r"^call: \S+", "call:", line) for line in outline)
    return [line for line in lines if ": " in line and not re.search(f"{FILLER}|Summary:", line)]


def is_listed(title, picker):
    return title[:40] in picker


@needs_samples
@pytest.mark.parametrize(("client", "version"), CORPUS)
def test_every_sample_goes_there_and_back(home, clients, codex, client, version):
    copy_sample(f"corpus/{client}/{version}", home / f".{client.removesuffix('-code')}")
    sessions = [s for s in list_sessions() if s.bytes]
    if client == "codex":
        copy_sample("corpus/claude-code/2.1.358", home / ".claude")
    else:
        for cwd in {session.cwd for session in sessions}:
            codex.seed(cwd)
    moved = {session.id: migrate(session) for session in sessions}
    target = clients[moved[sessions[0].id].target_client]
    pickers = {cwd: target.picker(cwd) for cwd in {session.cwd for session in sessions}}
    recorded = recorded_outlines(client, version)
    for session in sessions:
        there = moved[session.id]
        assert is_listed(session.title, pickers[session.cwd])
        back = migrate(there.output)
        for migration in (there, back):
            request = clients[migration.target_client].resume(migration.target_id, session.cwd)
            assert request.refusals == []
            assert sent(request) == spoken(session)
            assert json.dumps(request.body).count("</task-notification>") >= there.carried.get(
                "task_reports", 0
            )
            if session.id in recorded:
                assert without_tool_names(request.outline) == without_tool_names(
                    recorded[session.id]
                )


def richest_session(client, home):
    for case in cases.all_cases():
        if case.client is client:
            case.lay_out(home)
            break
    sessions = [s for s in list_sessions() if s.client is client]
    whole = [
        s for s in sessions if not any(e.kind == "compaction" for e in open_session(s).events())
    ]
    return max(whole, key=lambda session: len(spoken(session)))


@needs_samples
@pytest.mark.parametrize("client", sorted(set(Client) - {Client.CLAUDE_CODE, Client.CODEX}))
def test_a_session_of_each_other_client_resumes_in_both(home, clients, codex, client):
    session = richest_session(client, home)
    codex.seed(SHOP)
    expected = [step if step[0] != "tool_call" else "call" for step in spoken(session)]
    for name, target in clients.items():
        migration = migrate(session, name, cwd=SHOP)
        assert is_listed(migration.title, target.picker(SHOP))
        request = target.resume(migration.target_id, SHOP)
        assert request.refusals == []
        steps = [s for s in sent(request) if s[1] not in (NO_RESULT, NO_PROMPT)]
        assert [step if step[0] != "tool_call" else "call" for step in steps] == expected


def test_codex_shows_commands_edits_and_other_calls_and_keeps_its_own_settings(home, codex):
    claude_session(
        home,
        SHOP,
        user("Tidy up."),
        assistant({"type": "thinking", "thinking": "Look first.", "signature": "s" * 80}),
        assistant(
            "Looking.", use("a", command="make"), "And reading.", use("b", "Grep", pattern="x")
        ),
        result("a", "No rule.", failed=True),
        result("b", "x.py"),
        assistant(use("c", "Edit", file_path=f"{SHOP}/x.py", old_string="1", new_string="2")),
        result("c", "Edited."),
        assistant(use("d", command="sleep 99")),
    )
    native = codex.resume(codex.seed(SHOP), SHOP, app_server=True)
    request = codex.resume(migrate(CLAUDE_ID).target_id, SHOP, app_server=True)
    [shown] = request.shown
    assert [(each["type"], each.get("status")) for each in shown] == [
        ("userMessage", None),
        ("reasoning", None),
        ("agentMessage", None),
        ("agentMessage", None),
        ("commandExecution", "failed"),
        ("mcpToolCall", "completed"),
        ("fileChange", "completed"),
        ("commandExecution", "failed"),
    ]
    assert shown[6]["changes"][0]["diff"] == "@@ -1,1 +1,1 @@\n-1\n+2\n"
    assert request.refusals == []
    assert request.texts("thought") == ["Look first."]
    assert request.texts("result")[-1] == FAILURE_MARK + NO_RESULT
    for setting in ("model", "instructions"):
        assert request.body.get(setting) == native.body.get(setting)


def test_claude_code_shows_commands_edits_and_other_calls(home, claude):
    patch = "*** Begin Patch\n*** Update File: x.py\n@@\n-old line\n+new line\n*** End Patch"
    codex_session(
        home,
        SHOP,
        said("user", "Tidy up."),
        call("a", "exec_command", cmd="make"),
        said("assistant", "While that runs."),
        output("a", "Built."),
        item("custom_tool_call", call_id="b", name="apply_patch", input=patch),
        item("custom_tool_call_output", call_id="b", output="Success."),
        call("c", "update_plan", plan=[]),
        output("c", "Updated."),
        said("assistant", "All tidy."),
        call("d", "exec_command", cmd="sleep 99"),
    )
    session_id = migrate(CODEX_ID).target_id
    screen = claude.screen(session_id, SHOP, until="All tidy.")
    for shown in ("Ran 1 shell command", "Update(x.py)", "+new line", "from-codex"):
        assert shown in screen
    request = claude.resume(session_id, SHOP)
    assert request.refusals == []
    assert request.texts("result") == ["Built.", "Success.", "Updated.", NO_RESULT]


def test_an_oversized_history_is_all_shown_and_only_its_end_is_sent(home, claude, codex):
    long_session(home, SHOP, turns=30)
    in_codex, in_claude = migrate(CLAUDE_ID, "codex"), migrate(CLAUDE_ID, "claude")
    screen = claude.screen(in_claude.target_id, SHOP, until="Answer 29.")
    requests = [
        codex.resume(in_codex.target_id, SHOP, app_server=True),
        claude.resume(in_claude.target_id, SHOP),
    ]
    assert len(requests[0].shown) == 30
    assert "Answer 15." in screen
    for request in requests:
        assert request.refusals == []
        assert request.prompts[0].startswith("[Moved here by recover-fast.")
        assert request.prompts[-1] == "Prompt 29."
        assert "Answer 15." not in request.answers
        assert sum(len(step.text) for step in request.steps) < 250_000


@needs_samples
@pytest.mark.parametrize("case", sorted(p.name for p in SHARED.glob("damage/[01]*")))
def test_a_damaged_session_resumes_in_both(home, clients, case):
    [path] = copy_sample(f"damage/{case}", home / "found").glob("*.jsonl")
    prompts = [step for step in spoken(path) if step[0] == "user" and step[1]]
    for name, target in clients.items():
        request = target.resume(migrate(path, name, cwd=SHOP).target_id, SHOP)
        assert request.refusals == []
        assert [step for step in sent(request) if step in prompts] == prompts
