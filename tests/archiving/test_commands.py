"""Archived sessions in the other commands, and setting the archive up."""

import json
import os
import plistlib
import re
import subprocess
import sys
import time
from datetime import UTC, datetime

import pytest

import recover_fast
from tests.archiving.homes import VAULT, age, append, export, files_in, old_session, restore
from tests.finding.transcripts import CWD, call, new_id, result, said
from tests.support import FIXTURES, PROJECT, jsonl, unchanged, write

SAMPLE = FIXTURES / "vault-1"
SAMPLE_PLACE = f".claude/projects/-src-shop/{new_id(1)}.jsonl"


@pytest.fixture
def vault(tmp_path):
    return ("--vault", tmp_path / "vault")


@pytest.fixture
def pruned(home, cli, vault):
    """The id of a session that is now only in a vault other than the usual one."""
    writing = call("t", "Write", file_path=f"{CWD}/cart.py", content="total = 0\n")
    path = old_session(home, 1, "Fix the cart.", writing, result("t", "Created."), "Done.")
    prompt = {"display": "Fix the cart.", "sessionId": path.stem, "project": CWD, "timestamp": 1}
    write(home / ".claude/history.jsonl", jsonl(prompt))
    assert cli.json("archive", "run", "--apply", *vault)["prune"]["pruned"] == 1
    return path.stem


def test_list_show_and_search_see_a_session_once(cli, pruned, vault):
    for archived in (True, False):
        (listed,) = cli.json("list", *vault)["sessions"]
        assert (listed["id"], listed["archived"]) == (pruned, archived)
        assert cli.json("show", pruned[:8], *vault)["events"][0]["text"] == "Fix the cart."
        assert pruned[:8] in cli.run("show", pruned, "--tree", *vault).stdout
        assert [hit["session_id"] for hit in cli.json("search", "Done", *vault)["hits"]] == [pruned]
        cli.run("archive", "restore", pruned[:8], "--apply", *vault)


def test_a_vault_that_is_not_there_is_not_taken_for_an_empty_one(cli, vault):
    assert "no such vault" in cli.run("list", *vault).stderr
    assert cli.run("list").stderr == ""


def test_reading_leaves_no_unpacked_copy(cli, pruned, vault, tmp_path, monkeypatch):
    (tmp_path / "scratch").mkdir()
    monkeypatch.setenv("TMPDIR", str(tmp_path / "scratch"))
    assert "Fix the cart." in cli.run("show", pruned, "--raw", *vault).stdout
    assert os.listdir(tmp_path / "scratch") == []


def test_files_are_rebuilt_from_the_vault(cli, pruned, vault, tmp_path):
    cli.run("files", "--project", CWD, "--output", tmp_path / "out", *vault)
    assert (tmp_path / "out/cart.py").read_text() == "total = 0\n"


def test_salvage_points_to_the_vault(cli, pruned, vault):
    assert cli.json("salvage", *vault)["sessions"] == []
    assert f"archive restore claude-code:{pruned}" in cli.run("salvage", pruned, *vault).stdout


def test_migrate_reads_from_the_vault(cli, pruned, vault, tmp_path):
    migrated = cli.json("migrate", pruned, "--to", "codex", "--cwd", tmp_path, *vault)
    assert cli.json("show", migrated["target_id"])["events"][0]["text"] == "Fix the cart."


def test_pack_reads_from_the_vault(cli, pruned, vault, tmp_path):
    cli.run("pack", pruned, tmp_path / "cart.pack.json", *vault)
    unpacked = cli.json("unpack", tmp_path / "cart.pack.json", "--cwd", tmp_path)
    assert cli.json("show", unpacked["target_id"])["events"][0]["text"] == "Fix the cart."


def test_handoff_reads_from_the_vault(home, cli, pruned, vault, tmp_path):
    cli.run("handoff", pruned, "--project", tmp_path, "--yes", *vault)
    made = [path.read_bytes() for path in (*home.rglob("*.md"), *tmp_path.rglob("*.md"))]
    assert b"Fix the cart." in b"".join(made)


def test_a_command_that_needs_the_files_says_to_restore(home, cli):
    path = old_session(home)
    recover_fast.run_archive(apply=True)
    assert cli.json("slim", path.stem, code=2)["error"] == "session_archived"


def test_check_warns_of_a_clean_up_only_for_what_the_vault_lacks(home, cli):
    def is_warned():
        return '"clean-up"' in cli.run("check", "--json").stdout

    path = old_session(home)
    assert is_warned()
    export()
    assert not is_warned()
    append(path, jsonl({"type": "custom-title", "customTitle": "Cart"}))
    age(home)
    assert is_warned()


def test_a_restored_session_outlives_the_next_clean_up(home):
    claude = old_session(home)
    then = "2025-01-01T00:00:00.000Z"
    header = {"sessionId": new_id(2), "projectHash": "x", "startTime": then, "lastUpdated": then}
    lines = jsonl(header, {"id": "1", "timestamp": then, "type": "user", "content": "Hello."})
    gemini = write(home / ".gemini/tmp/shop/chats/session-2025-01-01T00-00-aaaaaaaa.jsonl", lines)
    age(home)
    assert recover_fast.run_archive(apply=True).prune.pruned == 2
    assert restore().ok
    assert time.time() - claude.stat().st_mtime < 3600
    added = json.loads(gemini.read_bytes().removeprefix(lines))
    assert added["$set"]["lastUpdated"].startswith(str(datetime.now(UTC).year))


def test_a_moved_client_folder_is_restored_to_where_it_is_here(home, tmp_path, monkeypatch):
    path = old_session(home)
    (home / ".claude").rename(tmp_path / "there")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "there"))
    export()
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    restore()
    assert path.exists()


def test_export_can_leave_new_sessions_and_other_clients_out(home, cli):
    old_session(home, 1)
    append(
        old_session(home, 2), jsonl(said(3, "user", "Hi.", timestamp=datetime.now(UTC).isoformat()))
    )
    assert cli.json("archive", "export", "--tool", "codex")["archived"] == 0
    assert cli.json("archive", "export", "--older-than", 5)["archived"] == 1
    assert (
        "archive export --older-than 5 --apply"
        in cli.run("archive", "export", "--older-than", 5).stdout
    )


def test_init_writes_a_config_that_works_and_replaces_none_unasked(home, cli):
    old_session(home)
    with unchanged(home):
        text = cli.run("archive", "init", "--dry-run").stdout
    assert '\nclaude_projects = "~/.claude/projects"' in text
    assert "\n# codex_sessions" in text
    cli.run("archive", "init", "--vault", home / "kept")
    assert cli.json("archive", "init", code=2)["error"] == "output_exists"
    assert cli.json("archive", "export", "--apply")["vault"] == str(home / "kept")
    cli.run("archive", "init", "--force")


@pytest.fixture
def schedulers(tmp_path, monkeypatch):
    """Stand-ins, which are the only programs on the PATH. They log to the file that this gives."""
    log = write(tmp_path / "log", "5 5 * * * backup\n")
    scripts = dict.fromkeys(("systemctl", "launchctl"), f'echo "$@" >> {log}')
    scripts["crontab"] = f'if [ "$1" = -l ]; then /bin/cat {log}; else /bin/cat > {log}; fi'
    for name, script in scripts.items():
        write(tmp_path / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return log


def test_the_cron_line_is_added_once_and_exports(home, cli, schedulers, tmp_path, monkeypatch):
    old_session(home)
    (home / ".claude").rename(home / "my claude")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "my claude"))
    for _ in range(2):
        cli.run("archive", "schedule", "--scheduler", "cron", "--apply")
    theirs, ours = schedulers.read_text().splitlines()
    assert theirs == "5 5 * * * backup"
    job = ["/bin/sh", "-c", ours.split(maxsplit=5)[5]]
    assert subprocess.check_output(job, env={"HOME": home}) == b""
    assert recover_fast.verify_archive().sessions == 1
    (home / VAULT / "store").rename(home / "away")
    write(home / VAULT / "store", "")
    assert b"export failed" in subprocess.check_output(job, env={"HOME": home})


def test_a_timer_or_an_agent_is_installed_only_on_request(home, cli, schedulers):
    for scheduler in ("systemd", "launchd"):
        with unchanged(home):
            assert "--apply" in cli.run("archive", "schedule", "--scheduler", scheduler).stdout
        cli.run("archive", "schedule", "--scheduler", scheduler, "--apply")
    assert "enable --now recover-fast-archive.timer" in schedulers.read_text()
    agent = plistlib.loads((home / "Library/LaunchAgents/recover-fast-archive.plist").read_bytes())
    assert agent["ProgramArguments"][-4:] == ["export", "--apply", "--vault", str(home / VAULT)]


def test_a_vault_of_format_1_still_restores(tmp_path, cli):
    cli.run("archive", "restore", "--all", "--vault", SAMPLE, "--output", tmp_path / "out")
    assert b"Fix the cart." in (tmp_path / "out" / SAMPLE_PLACE).read_bytes()
    listed = cli.json("list", "--home", tmp_path / "out")["sessions"]
    assert {session["client"] for session in listed} == {"claude-code", "cursor"}


def test_the_manuals_script_restores_a_file_without_us(home):
    path = old_session(home, 1, os.urandom(400_000).hex())
    export()
    append(path, b"{}\n")
    export()
    (script,) = re.findall(
        r"```python\n(import .*?)```", (PROJECT / "docs/formats.md").read_text(), re.S
    )
    assert "recover_fast" not in script
    done = subprocess.run(
        [sys.executable, "-c", script, home / VAULT / "store", path.name], capture_output=True
    )
    assert (done.returncode, done.stdout) == (0, files_in(home)[SAMPLE_PLACE])
