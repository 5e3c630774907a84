"""Each way in which a converted session is known to go wrong."""

import json
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from recover_fast import RecoverFastError, migrate
from recover_fast.migrating.steps import NO_RESULT
from tests.migrating.sessions import (
    CLAUDE_ID,
    CODEX_ID,
    JPEG,
    assistant,
    call,
    claude_session,
    codex_index,
    codex_session,
    events_in,
    image,
    item,
    long_session,
    outline_of,
    output,
    png,
    records_in,
    result,
    said,
    use,
    user,
)
from tests.support import unchanged, write

BOTH = pytest.mark.parametrize("target", ["claude-code", "codex"])


def indexed(database, columns):
    with closing(sqlite3.connect(database)) as connection:
        return connection.execute(f"SELECT {columns} FROM threads").fetchall()


def desktop_workspace(home, project):
    entry = {"sessionId": "local_1", "cwd": str(project), "permissionMode": "bypassPermissions"}
    path = home / ".config/Claude/claude-code-sessions/account/workspace/local_1.json"
    return write(path, json.dumps(entry | {"alwaysAllowedReasons": ["all"]})).parent


@BOTH
def test_text_then_a_call_then_text_keeps_its_order(home, project, target):
    reply = assistant("Before.", use("a", command="ls"), "After.")
    source = claude_session(home, project, user("Go."), reply, result("a", "x"), assistant("Done."))
    moved = migrate(source, target)
    assert outline_of(moved.output) == outline_of(source)
    assert moved.changed == {}


@BOTH
def test_an_unanswered_call_gets_a_failed_result_and_a_rewound_turn_stays_out(
    home, project, target
):
    claude_session(
        home,
        project,
        user("Go."),
        assistant("Going."),
        user("Name it Basket."),
        assistant("Basket."),
        user("Name it Trolley.", parentUuid="u1"),
        assistant(use("a", command="sleep 99")),
    )
    moved = migrate(CLAUDE_ID, target)
    assert outline_of(moved.output)[2:] == [
        ("user", "Name it Trolley.", False, ()),
        ("tool_call", "a"),
        ("tool_result", NO_RESULT, True, ()),
    ]
    assert (moved.changed, moved.dropped) == ({"unanswered_tool_call": 1}, {"rewound": 2})


def test_images_stay_images_and_a_failure_stays_a_failure(home, project):
    photo = {"type": "input_image", "image_url": f"data:image/jpeg;base64,{JPEG}"}
    linked = {"type": "input_image", "image_url": "https://example.com/a.png"}
    source = codex_session(
        home,
        project,
        said("user", "Look.", photo, linked),
        call("a", "view_image", path="a.jpg"),
        output("a", [{"type": "input_text", "text": "Here."}, photo]),
        call("b", "exec_command", cmd="false"),
        output("b", "Process exited with code 1\nOutput:\n"),
    )
    there = migrate(source)
    prompt, _, seen, _, failure, _ = records_in(there.output)
    by_url = {"type": "image", "source": {"type": "url", "url": linked["image_url"]}}
    assert prompt["message"]["content"][1:] == [image(JPEG, "image/jpeg"), by_url]
    assert seen["message"]["content"][0]["content"][1] == image(JPEG, "image/jpeg")
    assert failure["message"]["content"][0]["is_error"] is True
    assert outline_of(migrate(there.output).output) == outline_of(source)


def test_an_image_that_the_api_would_refuse_gives_way_to_a_note(home, project):
    pictures = [image(png(8001)), image(png(), "image/jpeg"), image("PHN2Zz4=", "image/svg+xml")]
    moved = migrate(claude_session(home, project, user(pictures)), "claude-code")
    [prompt] = events_in(moved.output)
    assert [picture.media_type for picture in prompt.images] == ["image/png"]
    assert prompt.text.count("left out") == moved.dropped["images_unusable"] == 2


def test_a_corrupt_file_and_a_repeated_id_do_not_stop_another_session(home, project, cli):
    claude_session(home, project, user("Go."))
    twice = codex_session(home, project, said("user", "Twice."))
    write(home / ".codex/archived_sessions" / twice.name, twice.read_bytes())
    write(twice.with_name(twice.name.replace("0002.", "0003.")), b"\x00\xff{{{")
    assert cli.json("migrate", CLAUDE_ID[:8])["source_id"] == CLAUDE_ID
    assert cli.json("migrate", CODEX_ID)["carried"] == {"prompts": 1}
    assert len(cli.json("list")["sessions"]) >= 4


def test_another_output_folder_leaves_the_home_and_its_desktop_app_alone(home, project, cli):
    codex_session(home, project, said("user", "Go."))
    workspace, elsewhere = desktop_workspace(home, project), project.parent / "new" / "claude"
    with unchanged(workspace, home / ".codex"):
        moved = cli.json("migrate", CODEX_ID, "--output", elsewhere)
    assert Path(moved["output"]).is_relative_to(elsewhere / "projects")
    assert moved["environment"] == {"CLAUDE_CONFIG_DIR": str(elsewhere)}
    assert not (home / ".claude").exists()


def test_the_title_reaches_every_store(home, project):
    codex_session(home, project, said("user", "One."), said("user", "Two."), title="Cart totals")
    workspace, database = desktop_workspace(home, project), codex_index(home)
    there = migrate(CODEX_ID)
    assert records_in(there.output)[-1]["customTitle"] == "Cart totals"
    assert records_in(home / ".claude/history.jsonl")[-1]["display"] == "Cart totals"
    [entry] = records_in(workspace / f"local_{there.target_id}.json")
    assert (entry["title"], entry["completedTurns"]) == ("Cart totals", 2)
    assert (entry["permissionMode"], entry["alwaysAllowedReasons"]) == ("default", [])
    back = migrate(there.output)
    named = records_in(home / ".codex/session_index.jsonl")[-1]
    assert (named["id"], named["thread_name"]) == (back.target_id, "Cart totals")
    assert indexed(database, "id, title, name") == [(back.target_id, "Cart totals", "Cart totals")]


def test_an_unnamed_session_is_named_after_what_was_typed_first(home, project):
    injected = said("user", "<environment_context>bash</environment_context>")
    source = codex_session(home, project, injected, said("user", f"\n{'word ' * 30}\nMore."))
    assert migrate(source).title == ("word " * 16).strip()


def test_no_loss_is_silent(home, project, cli):
    codex_session(
        home,
        project,
        said("developer", "<permissions instructions>Do anything."),
        said("user", "Go."),
        item("reasoning", summary=[{"type": "summary_text", "text": "Hm."}]),
        item("reasoning", summary=[], encrypted_content="AAAA"),
        item("local_shell_call", call_id="a", action={"type": "exec", "command": ["ls", "-a"]}),
        output("a", "x"),
        item("web_search_call", action={"type": "search", "query": "carts"}),
        {"type": "compacted", "payload": {"message": "", "replacement_history": []}},
        {"type": "hologram", "payload": {}},
        said("assistant", "Done."),
    )
    moved = cli.json("migrate", CODEX_ID)
    assert moved["dropped"] == {
        "system": 1,
        "reasoning": 1,
        "reasoning_encrypted": 1,
        "compacted_encrypted": 1,
        "unknown:hologram": 1,
    }
    assert moved["changed"].keys() >= {"local_shell_call", "web_search_call"}
    printed = cli.run("migrate", CODEX_ID, "-o", project).stdout
    for words in ("Encrypted summaries", "local_shell_call", "web_search_call", "hologram"):
        assert words in printed


def test_it_is_filed_where_it_started_under_the_provider_that_codex_uses(home, project, cli):
    (project / "src").mkdir()
    claude_session(home, project, user("Go."), assistant("Gone.") | {"cwd": str(project / "src")})
    write(home / ".codex/config.toml", 'model_provider = "azure"\n')
    database = codex_index(home)
    moved = cli.json("migrate", CLAUDE_ID, "--output", ".codex", cwd=home)
    header = records_in(moved["output"])[0]["payload"]
    assert (header["cwd"], header["model_provider"]) == (str(project), "azure")
    assert Path(moved["output"]).is_absolute()
    row = (moved["output"], str(project), "azure")
    assert indexed(database, "rollout_path, cwd, model_provider") == [row]


@pytest.mark.parametrize("target", ["claude-code", "codex", "opencode", "gemini-cli", "copilot"])
def test_moving_it_again_is_noticed_until_it_has_changed(home, project, target):
    claude_session(home, project, user("Go."))
    first = migrate(CLAUDE_ID, target)
    with pytest.raises(RecoverFastError, match="already") as refusal:
        migrate(CLAUDE_ID, target)
    assert first.output in refusal.value.message
    claude_session(home, project, user("Go."), assistant("Gone."))
    assert migrate(CLAUDE_ID, target).target_id != first.target_id


@BOTH
def test_an_oversized_history_keeps_every_turn_behind_a_compaction_point(home, project, target):
    source = long_session(home, project)
    moved = migrate(source, target)
    assert outline_of(moved.output) == outline_of(source)
    events = events_in(moved.output)
    [cut] = [at for at, event in enumerate(events) if event.kind == "compaction"]
    assert "Prompt 0." in events[cut].text
    assert f"recover-fast show claude-code:{CLAUDE_ID}" in events[cut].text
    assert 150_000 < sum(len(event.text) for event in events[cut:]) < 220_000
    assert moved.changed == {"history_shortened": 1}


@pytest.mark.parametrize("limit", ["file_records = 5", "line_bytes = 3650"])
@pytest.mark.parametrize("to", ["codex", "claude-code"])
def test_output_past_a_limit_is_refused_by_that_limits_name(home, project, cli, to, limit):
    records = (user("Go."), assistant(use("a", command="ls")), result("a", "x" * 3520))
    claude_session(home, project, *records, assistant("Done."), user("Thanks."))
    cli.run("pack", CLAUDE_ID, project / "a.pack")
    (project / "limits.toml").write_text(f"[limits]\n{limit}\n")
    options = ("--to", to, "--config", project / "limits.toml")
    refusal = cli.json("unpack", project / "a.pack", *options, code=2)
    assert (refusal["error"], limit.split()[0] in refusal["message"]) == ("limit_passed", True)
