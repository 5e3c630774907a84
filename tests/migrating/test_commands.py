"""Refusals, failures, overwriting and starting a client."""

import json
import os
import resource
import sqlite3
import stat
import subprocess
from contextlib import closing
from pathlib import Path

import pytest

from recover_fast import RecoverFastError, migrate
from recover_fast.clients.claude_code import writer as claude_writer
from recover_fast.clients.codex import writer as codex_writer
from recover_fast.clients.writing import target_class
from recover_fast.migrating.targets import TARGETS
from tests.migrating.sessions import (
    CLAUDE_ID,
    assistant,
    claude_session,
    codex_index,
    long_session,
    records_in,
    use,
    user,
)
from tests.support import COMMAND, PROJECT, unchanged, write

TESTED = {client: target_class(client).tested_version for client in TARGETS}


@pytest.fixture
def session(home, project):
    return claude_session(home, project, user("Go."), assistant("Gone.", use("a", command="ls")))


@pytest.fixture
def install(tmp_path, monkeypatch):
    """Puts a shell script on an otherwise empty PATH."""
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    return lambda name, script: write(tmp_path / "bin" / name, f"#!/bin/sh\n{script}\n").chmod(
        0o755
    )


@pytest.mark.parametrize(
    ("options", "code"),
    [
        (("--to", "cursor"), "target_not_supported"),
        (("--to", "emacs"), "target_not_supported"),
        (("--claude-model", ""), "claude_model_invalid"),
        (("--claude-model", "gpt-5.5"), "claude_model_invalid"),
        (("--output", "/dev/null"), "output_invalid"),
        (("--cwd", ""), "cwd_invalid"),
        (("--cwd", __file__), "cwd_invalid"),
    ],
)
def test_a_bad_request_is_refused_by_name(home, session, cli, options, code):
    assert cli.json("migrate", CLAUDE_ID, *options, code=2)["error"] == code
    assert not (home / ".codex").exists()


def test_a_session_in_which_nothing_was_said_is_refused(home, project, cli):
    claude_session(home, project, user("<command-name>/clear</command-name>"), user(" "))
    assert cli.json("migrate", CLAUDE_ID, code=2)["error"] == "empty_conversation"


def test_a_session_past_a_limit_is_refused_rather_than_cut(home, session, cli):
    config = write(home / "config.toml", "[limits]\nfile_records = 1\n")
    refusal = cli.json("migrate", CLAUDE_ID, "--config", config, code=2)
    assert refusal["error"] == "source_unreadable"


def test_it_is_private_ends_with_the_command_and_can_be_undone(home, project, session, cli):
    database = codex_index(home)
    printed = cli.run("migrate", CLAUDE_ID).stdout
    [path] = (home / ".codex").rglob("rollout-*")
    assert printed.endswith(f"cd {project} && codex resume {path.stem[-36:]}\n")
    assert [stat.S_IMODE(p.stat().st_mode) for p in (path, path.parent)] == [0o600, 0o700]
    cli.run("undo", "--apply")
    assert not path.exists()
    with closing(sqlite3.connect(database)) as connection:
        assert connection.execute("SELECT * FROM threads").fetchall() == []


def test_cwd_retargets_it_with_links_resolved(home, project, session):
    (home / "link").symlink_to(moved_to := project.parent / "new shop")
    moved_to.mkdir()
    moved = migrate(session, "claude", cwd=home / "link", claude_model="claude-opus-5-6")
    assert Path(moved.output).parent.name.endswith("-new-shop")
    reply = records_in(moved.output)[1]
    assert (reply["cwd"], reply["message"]["model"]) == (str(moved_to), "claude-opus-5-6")


@pytest.mark.parametrize("target", ["claude-code", "codex", "opencode"])
def test_overwriting_shows_its_plan_then_keeps_a_backup(home, session, cli, target):
    codex_index(home)
    path = Path(migrate(session, target).output)
    fresh = path.read_bytes()
    make_idle(write(path, continued := fresh + b'{"type":"more"}\n'))
    with unchanged(path.parent):
        assert not cli.json("migrate", CLAUDE_ID, "--to", target, "-f")["applied"]
    done = cli.json("migrate", CLAUDE_ID, "--to", target, "-f", "--apply")
    assert (path.read_bytes(), Path(done["backup"]).read_bytes()) == (fresh, continued)
    assert done["warnings"] == []


def test_a_copy_that_is_in_use_is_not_overwritten(session, cli):
    path = Path(migrate(session).output)
    write(path, continued := path.read_bytes() + b'{"type":"more"}\n')
    cli.run("migrate", CLAUDE_ID, "-f", "--apply", code=2)
    assert (list(path.parent.iterdir()), path.read_bytes()) == ([path], continued)


def make_idle(path):
    os.utime(path, (0, 0))


def test_a_full_disk_leaves_nothing_behind(home, project, cli):
    long_session(home, project)

    def limit_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, 200_000))

    with unchanged(home / ".claude"):
        cli.run("migrate", CLAUDE_ID, code=2, preexec_fn=limit_files)
    assert not (home / ".codex").exists()


@pytest.mark.parametrize(
    ("writer", "good", "bad", "problem"),
    [
        (claude_writer, b"Gone.", b"Lost.", "read back"),
        (claude_writer, b'"tool_use_id":"a"', b'"tool_use_id":"b"', "orphan_tool_result"),
        (claude_writer, b'"input":{"command":"ls"}', b'"input":"ls"', "/message/content/1/input"),
        (claude_writer, b'"parentUuid":"', b'"parentUuid":"x', "claude_chain_broken"),
        (codex_writer, b"Gone.", b"Lost.", "read back"),
        (codex_writer, b'"output_text"', b'"text"', "/payload/content/0/type"),
    ],
)
def test_what_does_not_read_back_is_never_put_in_place(
    project, session, monkeypatch, writer, good, bad, problem
):
    encode = writer.json_lines
    monkeypatch.setattr(writer, "json_lines", lambda r: (c.replace(good, bad) for c in encode(r)))
    with pytest.raises(RecoverFastError, match=problem):
        migrate(session, "codex" if writer is codex_writer else "claude", output=project / "out")
    assert list(project.iterdir()) == []


def add_required_column(home):
    with closing(sqlite3.connect(codex_index(home))) as database:
        database.execute("DROP TABLE threads")
        database.execute("CREATE TABLE threads (id, rollout_path, novelty NOT NULL)")


@pytest.mark.parametrize(
    ("spoil", "registered"),
    [
        (lambda home: write(home / ".codex/state_5.sqlite", "junk" * 999), ["thread names"]),
        (add_required_column, ["thread names"]),
        (lambda home: (home / ".codex/session_index.jsonl").mkdir(parents=True), []),
    ],
)
def test_a_store_that_refuses_the_entry_costs_a_warning(home, session, spoil, registered):
    spoil(home)
    moved = migrate(session)
    assert [each.store for each in moved.registrations] == registered
    assert "could not be added" in moved.warnings[0]
    assert moved.carried["prompts"] == 1
    assert Path(moved.output).exists()


def test_only_open_starts_the_client_and_in_the_projects_folder(project, session, cli, install):
    install("codex", 'echo "started $* in $PWD with $CODEX_HOME"')
    assert "started" not in cli.run("migrate", CLAUDE_ID).stdout
    done = cli.run("migrate", CLAUDE_ID, "--open", "--json", "-o", project / "other")
    thread = json.loads(done.stdout)["target_id"]
    assert f"started resume {thread} in {project} with {project}/other\n" in done.stderr


def test_copilot_is_said_to_sync_before_its_importer_runs(session, cli, install):
    install("copilot", '[ "$1" = sessions ] && echo \'{"sessionId":"new-id"}\' || echo "ran $*"')
    done = cli.run("migrate", CLAUDE_ID, "--to", "copilot", "--open")
    assert "syncs its sessions to GitHub" in done.stderr
    assert done.stdout.endswith("ran --no-remote-export --resume=new-id\n")


def test_a_client_that_is_missing_or_fails_is_reported(session, cli, install):
    assert "not on the PATH" in cli.run("migrate", CLAUDE_ID, "--open", code=1).stderr
    install("opencode", "echo bad document >&2; exit 3")
    failure = cli.json("migrate", CLAUDE_ID, "--to", "opencode", "--open", code=1)
    assert (failure["error"], failure["message"][-12:]) == ("import_failed", "bad document")


def test_doctor_gives_each_clients_version(home, cli, install):
    install("claude", f"echo '{TESTED['claude-code']} (Claude Code)'")
    install("codex", "echo codex-cli 0.46.0")
    install("gemini", "exit 1")
    done = subprocess.run([*COMMAND, "doctor", "--clients"], capture_output=True)
    clients = json.loads(done.stdout)["clients"]
    assert [(c["version"], c["tested"], c["found"]) for c in clients[:4]] == [
        (TESTED["claude-code"], True, True),
        ("0.46.0", False, True),
        (None, False, False),
        (None, False, True),
    ]
    assert clients[1]["home"] == str(home / ".codex")


def test_the_versions_that_are_called_tested_are_those_that_the_tests_install():
    pinned = (PROJECT / "tests/real_clients/pinned.txt").read_text().split()
    assert {line.rpartition("@")[2] for line in pinned} == set(TESTED.values())
    manual = (PROJECT / "docs/migrate.md").read_text()
    assert all(version in manual for version in TESTED.values())
