"""What a migrated session holds."""

import json
import re
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from recover_fast import list_sessions, migrate, pack, repair, unpack
from recover_fast.migrating.steps import NO_PROMPT, NO_RESULT
from tests.clients.cases import all_cases
from tests.mending.samples import CASES, place_case
from tests.migrating.sessions import (
    assistant,
    call,
    claude_session,
    codex_session,
    events_in,
    image,
    item,
    outline_of,
    output,
    png,
    records_in,
    result,
    said,
    use,
    user,
)
from tests.support import needs_samples, unchanged

TARGETS = ("claude-code", "codex", "opencode", "gemini-cli", "copilot")


def texts(session, kind):
    return [event.text for event in events_in(session, kind) if event.text.strip()]


def calls_in(session):
    return [(event.tool, event.arguments) for event in events_in(session, "tool_call")]


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_every_sample_keeps_what_was_said_and_is_left_as_it_was(home, project, case):
    case.lay_out(home / ".")
    sessions = [s for s in list_sessions() if texts(s, "user")]
    sources = {Path(session.path).parent for session in sessions}
    with unchanged(*sources):
        for session in sessions[:6]:
            for target in TARGETS[:2]:
                moved = migrate(session, target, output=project / target, cwd=project)
                for kind in ("user", "assistant", "tool_result"):
                    carried = iter(texts(moved.output, kind))
                    assert all(any(t in each for each in carried) for t in texts(session, kind))


def test_commands_and_single_edits_become_claude_codes_own_and_the_rest_come_back(home, project):
    update = "*** Update File: a.py\n@@\n keep\n-old\n+new\n"
    patches = [update, "*** Add File: b.py\n+text\n", f"{update}*** Delete File: c.py\n"]
    patches = [f"*** Begin Patch\n{patch}*** End Patch" for patch in patches]
    records = [call("a", "exec_command", cmd="ls", workdir="my src"), output("a", "x")]
    for n, patch in enumerate(patches):
        records.append(item("custom_tool_call", call_id=f"p{n}", name="apply_patch", input=patch))
        records.append(item("custom_tool_call_output", call_id=f"p{n}", output="Success."))
    there = migrate(codex_session(home, project, said("user", "Go."), *records))
    edit = {"old_string": "keep\nold\n", "new_string": "keep\nnew\n", "replace_all": False}
    assert calls_in(there.output) == [
        ("Bash", {"command": f"cd '{project}/my src' && ls"}),
        ("Edit", {"file_path": f"{project}/a.py", **edit}),
        ("Write", {"file_path": f"{project}/b.py", "content": "text\n"}),
        ("mcp__from-codex__apply_patch", {"input": patches[2]}),
    ]
    back = migrate(there.output)
    assert calls_in(back.output) == [*calls_in(there.output)[:3], ("apply_patch", patches[2])]
    assert calls_in(migrate(back.output).output) == calls_in(there.output)


@pytest.mark.parametrize("target", TARGETS)
def test_no_permission_instruction_or_model_is_carried(home, project, target):
    context = {"model": "gpt-private", "approval_policy": "never", "cwd": str(project)}
    from_codex = codex_session(
        home,
        project,
        {"type": "turn_context", "payload": context},
        said("developer", "PRIVATE rules"),
        said("user", "Go."),
        base_instructions={"text": "PRIVATE prompt"},
        account_id="PRIVATE account",
    )
    from_claude = claude_session(
        home,
        project,
        user("<system-reminder>PRIVATE</system-reminder>Go.", permissionMode="bypassPermissions"),
        assistant("Gone.", model="claude-private"),
    )
    for source in (from_codex, from_claude):
        written = Path(migrate(source, target).output).read_text().lower()
        assert "go." in written
        assert [word for word in ("private", "never", "bypass") if word in written] == []


def test_a_summary_comes_before_the_turns_that_were_kept_beside_it(home, project):
    boundary = {"type": "system", "subtype": "compact_boundary", "parentUuid": None}
    boundary |= {
        "logicalParentUuid": "u3",
        "compactMetadata": {"preservedMessages": {"uuids": ["u2", "u3"]}},
    }
    before = [user("One."), assistant("1"), user("Two."), assistant("2")]
    source = claude_session(home, project, *before, boundary, user("Sum.", isCompactSummary=True))
    in_codex = migrate(source)
    assert [e.text for e in events_in(in_codex.output)] == ["One.", "1", "Sum.", "Two.", "2"]
    in_gemini = migrate(source, "gemini")
    assert len(records_in(in_gemini.output)[0]["messages"]) == 4
    assert in_gemini.dropped == {"summaries": 1}


def test_the_result_of_a_background_subagent_is_carried_but_is_no_prompt(home, project):
    text = "Message Type: FINAL_ANSWER\nPayload:\nNo bugs."
    report = item("agent_message", content=[{"type": "input_text", "text": text}])
    source = codex_session(home, project, said("user", "Go."), report, said("assistant", "Clean."))
    there = unpack(pack(source, project / "pack.json").output, "claude-code")
    for moved in (there, migrate(there.output)):
        assert moved.carried == {"prompts": 1, "task_reports": 1, "answers": 1}
        assert texts(moved.output, "user") == ["Go."]
        assert texts(moved.output, "system") == [
            f"<task-notification>\n{text}\n</task-notification>"
        ]


def test_a_session_with_no_prompt_is_given_a_note_as_one(home, project):
    moved = migrate(claude_session(home, project, assistant("Hello.")))
    assert [event.text for event in events_in(moved.output)] == [NO_PROMPT, "Hello."]


def test_a_damaged_source_is_read_as_it_would_be_mended(home, project):
    source = claude_session(
        home, project, user("One."), assistant("", "1"), user("Two.", parentUuid="gone")
    )
    source.write_bytes(b"\xef\xbb\xbf" + source.read_bytes().replace(b"\n", b"", 1) + b'{"type":')
    moved = migrate(source)
    assert [event.text for event in events_in(moved.output)] == ["One.", "1", "Two."]
    assert "line 1" in moved.warnings[0]


@needs_samples
@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_a_damaged_sample_gives_what_it_gives_once_repaired(home, project, case):
    def moved(output):
        """Without the notes that stand in for what is missing, which each words its own way."""
        events = events_in(migrate(path, output=project / output).output)
        return [
            (e.kind, e.call_id, e.failed, e.images, e.failed or re.sub(r"^\[.*\]", "", e.text))
            for e in events
            if e.kind != "thought"
        ]

    path = place_case(home, case.name)
    damaged = moved("before")
    repair(str(path), apply=True)
    assert damaged == moved("after")


def test_a_slash_command_is_a_prompt_only_if_the_model_answered_it(home, project):
    def typed(name, arguments):
        return user(f"<command-name>{name}</command-name><command-args>{arguments}</command-args>")

    review = typed("/review", "the cart"), user("Review it well.", isMeta=True), assistant("Good.")
    setting = typed("/model", "opus"), user("<local-command-stdout>Set</local-command-stdout>")
    moved = migrate(claude_session(home, project, *review, *setting, assistant("More.")))
    assert [event.text for event in events_in(moved.output)] == [
        "/review the cart",
        "Good.",
        "More.",
    ]
    assert (moved.changed, moved.dropped) == ({"commands_as_prompts": 1}, {"system": 3})


def test_documents_in_results_and_injected_images_are_counted(home, project):
    pdf = {"type": "document", "source": {"type": "base64", "data": "JVBE" * 100}}
    records = (
        user("Go."),
        assistant(use("a")),
        result("a", [pdf]),
        user([image(png())], isMeta=True),
    )
    moved = migrate(claude_session(home, project, *records))
    assert moved.dropped == {"document": 1, "system": 1, "images_injected": 1}


IDS = st.sampled_from(["a", "b", "c", "a.b:c", "", "x" * 99])
WORDS = st.text('ab \n"\\é😀\u2028', max_size=6)
RECORDS = st.one_of(
    st.builds(user, WORDS),
    st.builds(assistant, WORDS),
    st.builds(lambda id, name: assistant(use(id, name)), IDS, st.sampled_from(["Bash", "", "a.b"])),
    st.builds(result, IDS, WORDS, st.booleans()),
)


@settings(max_examples=60)
@given(records=st.lists(RECORDS, max_size=12), target=st.sampled_from(TARGETS[:2]))
def test_any_order_of_records_gives_paired_calls_and_loses_no_text(
    tmp_path_factory, records, target
):
    folder = tmp_path_factory.mktemp("case")
    source = claude_session(folder, folder, user("Go."), *records)
    moved = migrate(source, target, output=folder / "out")
    asked = [event.call_id for event in events_in(moved.output, "tool_call")]
    answers = events_in(moved.output, "tool_result")
    assert sorted(set(asked)) == sorted(answer.call_id for answer in answers)
    assert len(asked) == len(events_in(source, "tool_call"))
    assert texts(moved.output, "assistant") == texts(source, "assistant")
    written = json.dumps([each[1] for each in outline_of(moved.output)])
    for text in texts(source, "user") + texts(source, "tool_result"):
        assert json.dumps(text)[1:-1] in written
    successes = sum(not answer.failed for answer in answers)
    assert successes <= sum(not event.failed for event in events_in(source, "tool_result"))
    assert all(answer.failed for answer in answers if answer.text == NO_RESULT)
