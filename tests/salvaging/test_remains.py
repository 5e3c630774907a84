"""Remains of every shape, damaged and hostile ones among them."""

import json
import shlex

import pytest

from recover_fast import Filters, salvage
from tests.recovery.world import MAIN, SECOND, World, prompt, refused
from tests.support import jsonl, write

NOON = 1_767_355_200_000  # 2026-01-02, three hours after a `World`'s records.


@pytest.fixture
def world(home, tmp_path):
    return World(home, tmp_path)


def typed(text, session=MAIN, **fields):
    return {"display": text, "timestamp": NOON, "project": "/shop", "sessionId": session, **fields}


def history(home, *lines):
    return write(home / ".claude/history.jsonl", jsonl(*lines))


def prompts(*arguments, **options):
    sessions = salvage(*arguments, **options).sessions
    return {lost.id: [said.text for said in lost.prompts] for lost in sessions}


@pytest.mark.parametrize("content", [b"", b"\0" * 4096])
def test_an_emptied_transcript_is_lost_and_a_whole_one_is_not(world, content):
    history(world.home, typed("One"), typed("Two", SECOND))
    world.main().write_bytes(content)
    world.main(session=SECOND)
    assert prompts() == {MAIN: ["One"]}


def test_a_stale_backup_and_the_history_add_up_without_repeats(world):
    path = world.main(prompt("Go on"))
    path.rename(f"{path}.backup-20260102")
    history(world.home, typed("Go on"), typed("Go on"), typed("Stop"))
    [lost] = salvage().sessions
    assert [(said.text, said.source) for said in lost.prompts] == [
        ("Go on", "backup_copy"),
        ("Go on", "prompt_history"),
        ("Stop", "prompt_history"),
    ]


def test_pasted_text_is_put_back_but_never_fetched_from_outside(home):
    write(home / ".claude/paste-cache/ab12.txt", "stored")
    write(home / "private.txt", "private")
    pastes = {
        "1": {"content": "inline"},
        "2": {"contentHash": "ab12"},
        "3": {"contentHash": "../../private"},
    }
    text = "[Pasted text #1 +2 lines] [Pasted text #2] [Pasted text #3]"
    history(home, typed(text, pastedContents=pastes))
    assert prompts() == {MAIN: ["inline stored [Pasted text #3]"]}


def test_only_real_losses_are_listed(world):
    world.main()
    early = {"project": str(world.project)}
    history(
        world.home,
        typed("/exit", SECOND),
        typed("Hello", None, timestamp=NOON - 3 * 3_600_000, **early),
        typed("Long ago", None, **early),
    )
    [(name, said)] = prompts().items()
    assert (name.startswith("unattributed-"), said) == (True, ["Long ago"])


def test_desktop_metadata_names_a_session_unless_a_local_agent_still_has_it(world):
    for session in (MAIN, SECOND):
        record = {"cliSessionId": session, "title": "Tax", "cwd": "/shop", "createdAt": NOON}
        write(world.desktop / f"local_{session}.json", json.dumps(record))
    agents = world.desktop.with_name("local-agent-mode-sessions")
    write(agents / f"a/.claude/projects/x/{SECOND}.jsonl", jsonl(prompt()))
    [lost] = salvage().sessions
    assert (lost.id, lost.title, lost.cwd, lost.started_at.hour) == (MAIN, "Tax", "/shop", 12)


def test_a_damaged_source_costs_a_warning_and_no_other_line(world, cli):
    lines = jsonl(typed("One")) + b'{"display":\n' + jsonl({"display": 7}, typed("Two"))
    write(world.home / ".claude/history.jsonl", b"\xef\xbb\xbf" + lines.replace(b"\n", b"\r\n"))
    write(world.projects / "shop/sessions-index.json", "[" * 100_000)
    (world.home / ".codex/history.jsonl").mkdir(parents=True)
    done = cli.run("salvage", "--json")
    [lost] = json.loads(done.stdout)["sessions"]
    assert [said["text"] for said in lost["prompts"]] == ["One", "Two"]
    assert "sessions-index.json" in done.stderr


def test_the_output_is_private_exact_and_inert(world, cli):
    hostile = "```\n![x](https://example.invalid/x) \x1b[2J"
    write(world.home / ".codex/history.jsonl", jsonl({"session_id": "../../up", "text": hostile}))
    results = world.projects / f"shop/{MAIN}/tool-results"
    exact = write(results / "Big Output.bin", b"\xff\r\n" * 500_000).read_bytes()
    (results / "link.txt").symlink_to(write(world.home / "private.txt", "private"))
    output = world.folder / "out"
    assert "\x1b" not in cli.run("salvage", "--output", output).stdout

    assert sorted(path.name for path in world.folder.iterdir()) == ["out", "shop"]
    assert {path.stat().st_mode & 0o077 for path in (output, *output.rglob("*"))} == {0}
    assert [path.read_bytes() for path in output.glob("*/*")] == [exact]
    [document] = output.glob("codex-*.md")
    assert "````text\n```\n![x](https://example.invalid/x) \ufffd[2J\n````" in document.read_text()
    assert cli.json("salvage", "--output", output, code=2)["error"] == "output_exists"


def test_filters_and_ids_choose_and_the_suggested_command_keeps_them(world, cli):
    history(world.home, typed("One"), typed("Two", SECOND, project="/shed"))
    write(world.home / ".codex/history.jsonl", jsonl({"session_id": "c0de", "text": "Three"}))
    assert prompts(Filters(project="/shed")).keys() == {SECOND, "c0de"}
    assert prompts(sessions=["claude:1111", "DE"]).keys() == {MAIN, "c0de"}
    with refused("session_not_found"):
        salvage(sessions=["codex:1111"])

    listed = cli.run("salvage", "--client", "claude", "--project", "/shop", "--home", world.home)
    cli.run(*shlex.split(listed.stdout.splitlines()[-1])[1:], cwd=world.folder)
    written = {path.name for path in (world.folder / "salvaged").iterdir()}
    assert written == {"README.md", f"claude-code-{MAIN}.md"}


def test_with_nothing_lost_nothing_is_written(tmp_path, cli):
    answer = cli.json("salvage", "--output", tmp_path / "out")
    assert answer == {"sessions": [], "output": None, "archived": []}
    assert not (tmp_path / "out").exists()
