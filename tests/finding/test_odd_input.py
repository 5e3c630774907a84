import json
import os
import pty
import subprocess
import termios

import pytest

import recover_fast
from recover_fast import RecoverFastError, Settings
from tests.finding.transcripts import call, chat, claude_session, codex_session, new_id, said
from tests.support import COMMAND, jsonl, write

ID = new_id(1)


@pytest.fixture
def warnings():
    return []


@pytest.fixture
def settings(warnings):
    return Settings.load(on_warning=warnings.append)


def on_a_terminal(*arguments):
    screen, terminal = pty.openpty()
    termios.tcsetwinsize(terminal, (24, 80))
    environment = {**os.environ, "NO_COLOR": "1"}
    subprocess.run([*COMMAND, *arguments], stdout=terminal, env=environment, check=True)
    with open(screen, "rb", buffering=0) as shown, open(terminal, "wb", buffering=0) as end:
        end.write(b"\0")
        return b"".join(iter(lambda: shown.read(1), b"\0")).decode()


def test_a_field_of_the_wrong_type_costs_only_itself(home, settings, warnings):
    records = [
        said(1, "user", "a", isMeta="no"),
        said(2, "assistant", [7, {"type": "text", "text": "b", "id": 4}], timestamp={}),
        said(3, "user", "rewound"),
        said(4, "user", "c", parent=2, isSidechain=[]),
    ]
    claude_session(home, 1, records)
    assert [e.text for e in recover_fast.open_session(ID, settings=settings).events()] == list(
        "abc"
    )
    assert len(warnings) == 1


@pytest.mark.parametrize("turns", ["1", 1.0])
def test_a_number_in_another_spelling_still_counts(turns, home):
    path = codex_session(home, ID, "a", "b", "undone", "too")
    undo = {"type": "event_msg", "payload": {"type": "thread_rolled_back", "num_turns": turns}}
    write(path, path.read_bytes() + jsonl(undo))
    assert [event.text for event in recover_fast.open_session(ID).events()] == ["a", "b"]


@pytest.mark.parametrize("grows", [True, False])
def test_a_session_may_grow_while_it_is_read_but_a_cut_is_named(grows, home, settings, warnings):
    path = claude_session(home, 1, chat("a", "b"))
    events = recover_fast.open_session(ID, settings=settings).events()
    claude_session(home, 1, chat("a", "b", "c") if grows else chat("a"))
    assert [event.text for event in events] == (["a", "b"] if grows else ["a"])
    assert warnings == ([] if grows else [f"{path}: was rewritten while it was being read"])


def test_a_closed_client_folder_is_not_taken_for_an_absent_one(
    home, settings, warnings, monkeypatch
):
    path, closed, stat = claude_session(home, 1, chat("a")), home / ".claude", os.stat

    def refusing(name, **options):  # Permissions do not bind the root user.
        if str(name).startswith(f"{closed}/"):
            raise PermissionError
        return stat(name, **options)

    monkeypatch.setattr(os, "stat", refusing)
    assert list(recover_fast.list_sessions(settings=settings)) == []
    with pytest.raises(RecoverFastError, match="No session"):
        recover_fast.open_session(ID, settings=settings)
    assert warnings == [f"{closed}: this folder could not be read"] * 2
    with pytest.raises(RecoverFastError, match="Permission denied"):
        recover_fast.scan(path)


def test_only_a_link_that_hides_transcripts_is_warned_of(home, tmp_path, settings, warnings):
    project = claude_session(home, 1, chat("a")).parent
    (project / "memory").symlink_to(write(tmp_path / "notes/a.md", "").parent)
    project.with_name("alias").symlink_to(project)
    link = project.with_name("synced")
    link.symlink_to(claude_session(tmp_path, 2, chat("b")).parent)
    assert len(list(recover_fast.list_sessions(settings=settings))) == 1
    assert [warning.partition(": ")[0] for warning in warnings] == [str(link)]


def test_subagents_that_share_an_id_are_told_apart_by_path(home, cli):
    paths = [
        write(
            home / f".claude/projects/shop/{id}/subagents/agent-a1b2c3d.jsonl",
            jsonl(*chat("task", isSidechain=True, agentId="a1b2c3d", sessionId=id)),
        )
        for id in (new_id(1), new_id(2))
    ]
    message = cli.json("show", "a1b2c3d", code=2)["message"]
    assert all(str(path) in message for path in paths)


def test_a_client_folder_given_as_the_home_gets_a_command_that_finds_it(home, cli):
    claude_session(home, 1, chat("a"))
    folder = home / ".claude"
    assert cli.run("list", "--home", folder).stdout.endswith(f"recover-fast scan {folder}\n")


def test_a_limit_may_be_any_size(home, cli):
    claude_session(home, 1, chat("word"))
    assert len(cli.json("search", "word", "--limit", 10**30)["hits"]) == 1


def test_full_adds_inline_subagents_to_every_form(home, cli):
    claude_session(home, 1, [*chat("a"), said(2, "user", "the task", isSidechain=True)])
    for form in ("--json", "--output=-"):
        assert "the task" not in cli.run("show", ID, form).stdout
        assert "the task" in cli.run("show", ID, form, "--full").stdout


def test_a_folded_call_starts_with_its_text(home, cli):
    edit = call("c", "Edit", replace_all=False, file_path="cart.py")
    claude_session(home, 1, chat("a", edit))
    assert "▸ Edit cart.py\n" in cli.run("show", ID).stdout


def test_the_list_fits_80_columns(home):
    claude_session(home, 1, chat("word " * 30, cwd="/src/" + "long" * 9))
    assert max(map(len, on_a_terminal("list").splitlines())) <= 80


@pytest.mark.parametrize(
    "command", [("list", "--json"), ("show", ID, "--json"), ("show", ID, "--raw")]
)
def test_json_on_a_terminal_is_exact_but_has_no_control_character(command, home):
    text = "a\x9b31m\u202eb"
    claude_session(home, 1, chat(text))
    shown = on_a_terminal(*command)
    assert shown.isascii()
    assert json.dumps(text) in json.dumps(json.loads(shown))


def test_search_gives_the_newest_hit_though_a_copy_set_the_files_times_back(home):
    for day in range(1, 21):
        path = claude_session(home, day, chat(f"word {day}", day=day))
        os.utime(path, (1000 - day, 1000 - day))
    assert [hit.snippet for hit in recover_fast.search("word", limit=1)] == ["word 20"]


def test_the_api_takes_the_names_of_clients_that_the_command_takes():
    assert recover_fast.Filters(["Claude"]).clients == {recover_fast.Client.CLAUDE_CODE}
    with pytest.raises(RecoverFastError, match="not a client"):
        recover_fast.Filters(["clod"])
