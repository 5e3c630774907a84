"""`recover-fast` with no command."""

import os
import shlex
import time

import pytest

import recover_fast
from recover_fast.clients.claude_code.places import project_folder_name
from tests.finding.transcripts import chat, new_id
from tests.support import jsonl, unchanged, write


def session(home, project, number, *, days_old=1, text="Hello", tail=b""):
    id = new_id(number)
    path = home / ".claude/projects" / project_folder_name(str(project)) / f"{id}.jsonl"
    write(path, jsonl(*chat(text, "Hi", cwd=str(project), sessionId=id)) + tail)
    os.utime(path, (time.time() - days_old * 86400,) * 2)
    return path


def codes(document):
    return [advice["code"] for advice in document["advice"]]


def test_an_empty_machine_is_told_where_we_looked(cli):
    shown = cli.run().stdout
    assert ".claude/projects" in shown
    assert all(client in shown for client in recover_fast.Client)
    assert "recover-fast demo" in shown
    assert cli.json()["advice"] == []


def test_the_three_most_pressing_things_come_in_order_and_their_commands_run(cli, home, tmp_path):
    session(home, tmp_path, 1)
    assert codes(cli.json()) == ["not-archived"]
    session(home, tmp_path, 2, text="x" * 50_000_000)
    assert codes(cli.json()) == ["bloat", "not-archived"]
    cli.run(*cli.json()["advice"][0]["argv"][1:])
    session(home, tmp_path / "it's gone", 3)
    session(home, tmp_path, 4, days_old=25)
    session(home, tmp_path, 5, tail=b'{"type":')
    with unchanged(home / ".claude"):
        found = cli.json()
        assert codes(found) == ["damage", "clean-up", "missing-project"]
        assert [(c["client"], c["sessions"]) for c in found["clients"]] == [("claude-code", 5)]
        check, export, relink = (advice["argv"] for advice in found["advice"])
        assert shlex.join(relink) in cli.run().stdout
        cli.run(*check[1:], code=1)
        cli.run(*export[1:])
        assert "Would relink" in cli.run(*relink[1:-1], tmp_path).stdout


def test_archived_sessions_need_nothing(cli, home, tmp_path):
    session(home, tmp_path, 1, days_old=25)
    deleted = session(home, tmp_path, 2)
    cli.run("archive", "export", "--apply")
    deleted.unlink()
    assert cli.json()["advice"] == []
    assert "1 only in the vault" in cli.run().stdout


def test_another_home_is_carried_into_the_advice(cli, tmp_path):
    session(tmp_path, tmp_path, 1, days_old=25)
    (advice,) = cli.json("--home", tmp_path)["advice"]
    assert advice["argv"][-2:] == ["--home", str(tmp_path)]


def test_a_large_home_has_its_largest_sessions_left_out(home, tmp_path, monkeypatch):
    monkeypatch.setattr("recover_fast.mending.overview._BYTES_READ", 5_000)
    small = session(home, tmp_path, 1, tail=b'{"type":')
    large = session(home, tmp_path, 2, text="x" * 10_000, tail=b'{"type":')
    found = recover_fast.overview()
    assert (found.unchecked, found.advice[0].sessions, found.clients[0].sessions) == (1, 1, 2)
    assert found.clients[0].bytes == small.stat().st_size + large.stat().st_size


@pytest.mark.parametrize("command", [("list",), ("archive", "export")])
def test_shared_options_may_come_before_the_command(cli, tmp_path, command):
    session(tmp_path, tmp_path, 1)
    assert new_id(1) in cli.run("--json", "--home", tmp_path, *command).stdout
