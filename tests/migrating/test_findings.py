"""`check` names the field that a client or its API cannot use."""

import pytest

from recover_fast import check, migrate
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
from tests.support import write

BLOCK = "/message/content/0"
FOREIGN = {"type": "output_text", "text": "Kept."}


def in_fields(*references):
    findings = [f for session in check(*references).sessions for f in session.findings]
    return [(f.code, f.severity, f.line, f.pointer) for f in findings if f.pointer]


@pytest.mark.parametrize("reason", [None, "stop_sequence", "max_tokens", "refusal"])
def test_each_of_claude_codes_own_stop_reasons_is_accepted(home, project, cli, reason):
    claude_session(home, project, user("Go."), assistant("Gone.", stop_reason=reason))
    assert cli.json("check", CLAUDE_ID)["ok"]
    assert in_fields(CLAUDE_ID) == []


@pytest.mark.parametrize(
    ("records", "finding"),
    [
        ([assistant("A", model=None)], ("claude_model_missing", "notice", 2, "/message/model")),
        ([assistant("A", model="")], ("assistant_model_empty", "notice", 2, "/message/model")),
        (
            [assistant("A", stop_reason="stop")],
            ("claude_stop_reason_invalid", "notice", 2, "/message/stop_reason"),
        ),
        ([assistant({"type": "text"})], ("claude_text_missing", "error", 2, f"{BLOCK}/text")),
        (
            [assistant({"type": "text", "text": 5})],
            ("claude_text_missing", "error", 2, f"{BLOCK}/text"),
        ),
        ([assistant(use("a", ""))], ("tool_name_empty", "error", 2, f"{BLOCK}/name")),
        ([assistant(use("a.b"))], ("claude_call_id_invalid", "error", 2, f"{BLOCK}/id")),
        (
            [assistant(use("a") | {"input": "ls"})],
            ("claude_input_not_object", "notice", 2, f"{BLOCK}/input"),
        ),
        (
            [assistant(use("a")), result("a", [FOREIGN])],
            ("claude_foreign_block", "error", 3, f"{BLOCK}/content/0/type"),
        ),
        (
            [assistant(use("a")), assistant("Later."), result("a", "x")],
            ("claude_result_not_adjacent", "error", 4, BLOCK),
        ),
    ],
)
def test_a_claude_code_field_is_named_and_migrating_cures_it(home, project, records, finding):
    claude_session(home, project, user("Go."), *records)
    assert in_fields(CLAUDE_ID) == [finding]
    assert finding in in_fields() or "notice" in finding
    assert in_fields(migrate(CLAUDE_ID, "claude-code").target_id) == []


def native_call(*between, id="toolu_1", input=None, content="Fine."):
    """A call and its result, with the marks that Claude Code itself gives them."""
    asking = assistant(use(id) | {"input": input or {}}, id="msg_1")
    return [asking, *between, result(id, content) | {"sourceToolAssistantUUID": "u1"}]


@pytest.mark.parametrize(
    ("records", "code"),
    [
        (native_call(), None),
        (native_call(content=[{"type": "text", "text": "A"}, {"type": "tool_reference"}]), None),
        (native_call(assistant("The same reply.", id="msg_1")), None),
        (native_call(assistant("Later.")), "claude_result_not_adjacent"),
        (native_call(assistant("Later.", id=None)), "claude_result_not_adjacent"),
        (native_call(id="toolu_a.b"), "claude_call_id_invalid"),
        (native_call(id="toolu_é"), "claude_call_id_invalid"),
        (native_call(input="ls"), "claude_input_not_object"),
        (native_call(content=[{"type": "text", "text": "A"}, FOREIGN]), "claude_foreign_block"),
        (native_call(content=[{"type": "text"}]), "claude_text_missing"),
        (native_call(content=[{"type": "text", "text": 5}]), "claude_text_missing"),
        (native_call(content=[use("b", "")]), "tool_name_empty"),
    ],
)
def test_checking_all_finds_damage_in_a_call_that_looks_native(home, project, records, code):
    claude_session(home, project, user("Go."), *records)
    assert [found for found, *_ in in_fields()] == ([code] if code else [])
    assert in_fields() == in_fields(CLAUDE_ID)
    was_read_closely = check().sessions[0].messages is not None
    assert was_read_closely == bool(code)


@pytest.mark.parametrize(
    ("records", "finding"),
    [
        (
            [item("function_call", call_id="a", name="x", arguments={}), output("a", "")],
            ("codex_arguments_not_string", "error", 3, "/payload/arguments"),
        ),
        (
            [said("assistant", "A", {"type": "text", "text": "B"})],
            ("codex_unknown_content", "error", 3, "/payload/content/1/type"),
        ),
        (
            [said("assistant", "A", {"text": "B"})],
            ("codex_unknown_content", "error", 3, "/payload/content/1/type"),
        ),
        ([call("a", ""), output("a", "")], ("tool_name_empty", "error", 3, "/payload/name")),
        ([call("a", "x")], ("unanswered_tool_call", "notice", 3, "/payload/call_id")),
        ([output("a", "")], ("orphan_tool_result", "notice", 3, "/payload/call_id")),
    ],
)
def test_a_codex_field_is_named_and_migrating_cures_it(home, project, records, finding):
    codex_session(home, project, said("user", "Go."), *records)
    assert in_fields(CODEX_ID) == [finding]
    assert in_fields() == [finding]
    assert in_fields(migrate(CODEX_ID, "codex").target_id) == []


def test_a_whole_home_is_screened_and_the_fix_keeps_the_text(home, project, cli):
    path = claude_session(home, project, user("Go."), assistant(FOREIGN))
    write(path, b"\n\n" + path.read_bytes())
    [session] = cli.json("check", code=1)["sessions"]
    [finding] = [each for each in session["findings"] if each["pointer"]]
    assert finding["line"] == 4
    assert cli.json(*finding["fix"][1:])["carried"] == {"prompts": 1, "answers": 1}


@pytest.mark.parametrize("target", ["claude-code", "codex"])
def test_what_migrate_writes_is_found_healthy(home, project, target):
    [session] = check(migrate(long_session(home, project), target).target_id).sessions
    assert {finding.code for finding in session.findings} <= {"clean-up", "missing-database"}
