"""Whatever goes wrong, each byte stays on the disk or in the vault."""

import contextlib
import fcntl
import json
import os
import random
import resource
import shutil
import sqlite3
import subprocess
import sys
import threading

import pytest

import recover_fast
from recover_fast import RecoverFastError, Settings
from recover_fast.system.store import Store
from tests.archiving.homes import (
    VAULT,
    age,
    append,
    elsewhere,
    export,
    files_in,
    flip,
    old_session,
    packs,
    prune,
    reasons,
    restore,
    rows,
)
from tests.finding.transcripts import codex_session, new_id, result, said
from tests.support import COMMAND, jsonl, unchanged, write

KILLED_AT_STEP = """
import itertools, os, sys, recover_fast

steps = itertools.count()

def fatal(call):
    return lambda *a, **k: os._exit(9) if next(steps) == int(sys.argv[1]) else call(*a, **k)

for name in ("fsync", "rename", "replace", "rmdir"):
    setattr(os, name, fatal(getattr(os, name)))
recover_fast.run_archive(apply=True)
recover_fast.restore_archived(apply=True)
"""


def noise(size, seed=0):
    return random.Random(seed).randbytes(size // 2).hex()


def fork(home, number, base):
    header = {"history_base": {"thread_id": new_id(base), "end_ordinal_exclusive": 3}}
    return codex_session(home, new_id(number), "Fork.", "Yes.", header=header, first_ordinal=3)


def test_a_kill_at_any_step_loses_nothing(home):
    write(old_session(home).with_suffix("") / "tool-results/a.txt", "output")
    before = files_in(home)
    for step in range(500):
        age(home)
        shutil.rmtree(home / VAULT, ignore_errors=True)
        killed = subprocess.run([sys.executable, "-c", KILLED_AT_STEP, str(step)], timeout=60)
        export()
        assert restore().ok, step
        assert files_in(home) == before, step
        assert recover_fast.verify_archive().ok, step
        if killed.returncode != 9:
            break
    assert (killed.returncode, step > 20) == (0, True)


@pytest.mark.parametrize("room", [200, 1500, 50_000])
def test_a_full_disk_deletes_nothing_that_is_not_stored(home, cli, room, monkeypatch):
    monkeypatch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # Python would keep a cut-off .pyc.

    def limit():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    old_session(home, 1, noise(400_000 if room > 2000 else 10))
    old_session(home, 2)
    before = files_in(home)
    assert cli.json("archive", "run", "--apply", code=1, preexec_fn=limit)["export"]["failed"]
    export()
    assert restore().ok
    assert files_in(home) == before
    assert recover_fast.verify_archive().ok


def test_a_second_run_is_refused(home, cli):
    old_session(home)
    export()
    with (home / VAULT / "lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for command in ("export", "prune", "run"):
            assert cli.json("archive", command, "--apply", code=2)["error"] == "vault_locked"


def test_runs_that_start_together_lose_nothing(home):
    for number in range(1, 20):
        old_session(home, number, noise(20_000, number))
    before = files_in(home)
    command = [*COMMAND, "archive", "run", "--apply"]
    runs = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(3)]
    assert 0 in (codes := {run.wait(60) for run in runs})
    assert codes <= {0, 2}
    assert (files_in(home), len(rows(home))) == ({}, 19)
    restore()
    assert files_in(home) == before


@pytest.mark.parametrize("change", ["grows", "gains a file", "gains a fork"])
def test_a_session_that_changes_while_it_is_read_back_stays(home, monkeypatch, change):
    def then_change(*arguments):
        if change == "grows":
            append(claude, jsonl(said(3, "user", "More.")))
        elif change == "gains a file":
            write(claude.with_suffix("") / "tool-results/new.txt", "new")
        else:
            fork(home, 3, base=2)
        return read_back(*arguments)

    codex = codex_session(home, new_id(2), "Base.", "Yes.")
    claude, read_back = old_session(home), Store.damaged
    export()
    monkeypatch.setattr(Store, "damaged", then_change)
    assert prune().pruned == 1
    assert (codex if change == "gains a fork" else claude).exists()


def test_a_session_that_grows_during_its_copy_is_left_for_the_next_run(home):
    def keep_writing():
        while not done.is_set():
            append(busy, b"{}\n")

    busy, _ = old_session(home, 1, noise(20_000_000)), old_session(home, 2)
    done = threading.Event()
    (writer := threading.Thread(target=keep_writing)).start()
    try:
        report = recover_fast.run_archive(apply=True)
    finally:
        done.set()
        writer.join()
    assert (report.ok, report.prune.pruned, busy.exists()) == (True, 1, True)
    export()
    assert rows(home)[-1]["total_source_size"] == busy.stat().st_size


def test_a_session_that_is_open_for_writing_stays(home):
    path = old_session(home)
    export()
    with path.open("ab"):
        assert "open for writing" in reasons(prune())


def test_a_grown_file_costs_about_its_new_bytes(home):
    path = old_session(home, 1, noise(3_000_000))
    export()
    append(path, jsonl(said(2, "assistant", noise(10_000, 1))))
    assert export().new_bytes < 300_000


def test_a_base_stays_while_a_fork_of_a_fork_does(home, tmp_path):
    paths = [codex_session(home, new_id(1), "Base.", "Yes."), fork(home, 2, 1), fork(home, 3, 2)]
    age(home)
    os.utime(paths[2])
    export()
    assert reasons(prune()).count("stays, and needs it") == 2
    assert all(path.exists() for path in paths)
    age(home)
    assert prune().pruned == 3
    assert restore(new_id(2)).restored == 2
    assert [path.exists() for path in paths] == [True, True, False]


def test_a_base_stays_for_a_fork_that_was_never_archived(home):
    base = codex_session(home, new_id(1), "Base.", "Yes.")
    export()
    fork(home, 2, 1)
    age(home)
    assert (prune().pruned, base.exists()) == (0, True)


def test_a_parent_stays_for_its_subagent_and_its_outputs_for_a_fork(home):
    parent = codex_session(home, new_id(1), "Parent.")
    source = {"source": {"subagent": {"thread_spawn": {"parent_thread_id": new_id(1)}}}}
    child = codex_session(home, new_id(2), "Child.", header=source)
    output = write(old_session(home, 3).with_suffix("") / "tool-results/big.txt", "output")
    branch = old_session(home, 4, result("t", f"<persisted-output>Saved to: {output}"))
    for path in (child, branch):
        os.utime(path)
    export()
    assert prune().skipped == 2
    assert parent.exists()
    assert output.exists()


def test_a_link_is_reported_and_neither_followed_nor_left_behind(home):
    path = old_session(home)
    path.with_suffix("").mkdir()
    (path.with_suffix("") / "link").symlink_to(write(home / "private.txt", "private"))
    assert "symbolic link" in reasons(export())
    assert rows(home)[0]["source_paths"] == [str(path)]
    assert prune().skipped == 1


def test_any_one_damaged_file_of_the_vault_is_named_and_healed(home, tmp_path):
    for number in (1, 2):
        old_session(home, number, noise(100_000, number))
        export(format="jsonl")
    before, chance = files_in(home), random.Random(7)
    shutil.copytree(home / VAULT, tmp_path / "whole")
    names = [name for name, data in files_in(tmp_path / "whole").items() if data]
    for number, name in enumerate(sorted(names) * 3):
        shutil.rmtree(home / VAULT)
        path = shutil.copytree(tmp_path / "whole", home / VAULT) / name
        if number < len(names):
            path.unlink()
        else:
            flip(path, chance.randrange(12, path.stat().st_size - 1))
        assert not recover_fast.verify_archive().ok, name
        assert export().ok, name
        assert recover_fast.verify_archive().ok, name
        restore(settings=elsewhere(home, tmp_path / str(number)))
        assert files_in(tmp_path / str(number)) == before


def test_damage_with_no_original_costs_only_its_own_session(home, cli):
    lost = old_session(home, 1)
    export()
    (pack,) = packs(home)
    kept = old_session(home, 2, "Another.")
    recover_fast.run_archive(apply=True)
    pack.unlink()
    (damaged,) = cli.json("archive", "verify", code=1)["damaged"]
    assert (damaged["files"], damaged["healable"]) == ([str(lost)], False)
    assert "damaged or missing" in cli.run("show", lost.stem, code=1).stderr
    assert cli.json("archive", "restore", "--all", "--apply", code=1)["failed"] == 1
    assert (lost.exists(), kept.exists()) == (False, True)


def test_sessions_come_back_with_no_manifest(home):
    path = old_session(home)
    recover_fast.run_archive(apply=True)
    (home / VAULT / "manifest.jsonl").unlink()
    assert (restore().restored, path.exists()) == (1, True)


def test_a_restore_overwrites_nothing(home):
    longer, other = old_session(home, 1), old_session(home, 2)
    export()
    append(longer, b"{}\n")
    other.write_bytes(b"{}\n")
    with unchanged(home / ".claude"):
        report = restore()
    assert (report.unchanged, report.failed) == (1, 1)


def test_a_rollout_that_codex_moved_is_not_restored_twice(home):
    path = codex_session(home, new_id(1), "Hello.")
    export()
    write(home / ".codex/archived_sessions" / path.name, path.read_bytes())
    path.unlink()
    assert restore().restored == 0
    export()
    assert len(rows(home)[-1]["source_paths"]) == 1


def test_undo_takes_a_prune_back_from_the_vault(home, cli):
    old_session(home)
    before = files_in(home)
    recover_fast.run_archive(apply=True)
    cli.run("undo", "--apply")
    assert files_in(home) == before


def test_a_dry_run_decides_the_same_and_creates_nothing(home):
    old_session(home)
    with unchanged(home):
        planned = recover_fast.run_archive(settings=Settings.load(cache=False))
    done = recover_fast.run_archive(apply=True)
    assert planned.prune.sessions == done.prune.sessions != []


@pytest.mark.parametrize(
    "vault", [".claude/projects/vault", ".claude/file-history/vault", ".claude", "."]
)
def test_the_vault_may_not_overlap_a_source(home, vault):
    old_session(home)
    with unchanged(home), pytest.raises(RecoverFastError, match="overlaps"):
        export(settings=Settings.load(vault=home / vault))


@pytest.mark.parametrize("days", ["-1", "nan", "inf"])
def test_an_impossible_age_is_refused(cli, days):
    assert (
        cli.json("archive", "prune", "--older-than", days, code=2)["error"] == "older_than_invalid"
    )


def test_an_earlier_version_is_healed_from_the_grown_file(home, tmp_path):
    path = old_session(home, 1, noise(300_000))
    first = path.read_bytes()
    export()
    (pack,) = packs(home)
    append(path, jsonl(said(3, "user", noise(300_000, 1))))
    export()
    pack.unlink()
    assert [each.healable for each in recover_fast.verify_archive().damaged] == [True, True]
    assert export().ok
    assert recover_fast.verify_archive().ok
    recover_fast.restore_archived([path.stem], version=1, output=tmp_path / "out")
    assert list(files_in(tmp_path / "out").values()) == [first]


def test_a_pruned_session_is_moved_out_of_a_pack_that_was_damaged(home):
    path = old_session(home, 1, noise(100_000))
    data = path.read_bytes()
    recover_fast.run_archive(apply=True)
    (pack,) = packs(home)
    copy = pack.read_bytes()
    flip(pack, len(copy) // 2)
    assert not recover_fast.verify_archive().ok
    assert export().ok
    assert not recover_fast.verify_archive().ok
    pack.write_bytes(copy)
    assert export().ok
    assert recover_fast.verify_archive().ok
    pack.unlink()
    assert (restore().ok, path.read_bytes()) == (True, data)


def test_an_old_write_ahead_log_is_not_played_over_a_later_database(home):
    folder = old_session(home).with_suffix("")
    folder.mkdir()
    with contextlib.closing(sqlite3.connect(folder / "todo.db", isolation_level=None)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE todo (task)")
        export()
        database.execute("INSERT INTO todo VALUES ('Ship it.')")
    age(home)
    assert recover_fast.run_archive(apply=True).prune.pruned == 1
    assert restore().ok
    with contextlib.closing(sqlite3.connect(folder / "todo.db")) as database:
        assert database.execute("SELECT * FROM todo").fetchall() == [("Ship it.",)]


@pytest.mark.parametrize("name", ["shop.jsonl", "shop/subagents/agent-a1.jsonl"])
def test_a_stray_transcript_does_not_bring_its_neighbours_along(home, name):
    original = old_session(home)
    stray = write(home / "work" / name, original.read_bytes())
    original.unlink()
    write(home / "work/shop/.env", "KEY=sk-planted")
    config = write(home / "config.toml", '[paths]\nextra = ["work"]')
    export(settings=Settings.load(config=config))
    assert [row["source_paths"] for row in rows(home)] == [[str(stray)]]


@pytest.mark.parametrize("grows", [False, True])
def test_naming_a_folder_in_the_config_later_changes_nothing(home, grows):
    tasks = home / ".config/Cursor/User/globalStorage/saoudrizwan.claude-dev/tasks"
    messages = [{"role": "user", "content": "<task>Fix the cart.</task>"}]
    path = write(tasks / "1700000000000/api_conversation_history.json", json.dumps(messages))
    age(home)
    export()
    if grows:
        path.write_text(json.dumps([*messages, {"role": "assistant", "content": "Done."}]))
        age(home)
    data = path.read_bytes()
    assert "\n# cline_tasks" in recover_fast.init_archive(dry_run=True).config
    write(home / ".config/recover-fast/config.toml", f'[paths]\ncline_tasks = "{tasks}"')
    assert recover_fast.run_archive(apply=True).prune.pruned == 1
    assert restore().ok
    assert files_in(home) == {str(path.relative_to(home)): data}


def test_no_vault_is_made_where_a_disk_is_missing(home, cli):
    old_session(home)
    with unchanged(home):
        refusal = cli.json("archive", "run", "--apply", "--vault", home / "disk/vault", code=2)
    assert refusal["error"] == "vault_not_found"


def test_restoring_a_file_that_was_cut_names_the_fuller_version(home, cli):
    path = old_session(home)
    export()
    path.write_bytes(path.read_bytes()[:-20])
    export()
    assert "--version 1 --output" in cli.run("archive", "restore", path.stem, "--apply").stdout


def test_a_folder_that_is_linked_to_another_disk_gets_its_sessions_back(home, tmp_path):
    start = {"type": "session.start", "id": "1", "data": {"sessionId": new_id(1)}}
    prompt = {"type": "user.message", "id": "2", "data": {"content": "Fix the cart."}}
    path = write(tmp_path / f"disk/session-state/{new_id(1)}/events.jsonl", jsonl(start, prompt))
    age(tmp_path / "disk")
    (home / ".copilot").mkdir()
    (home / ".copilot/session-state").symlink_to(tmp_path / "disk/session-state")
    assert recover_fast.run_archive(apply=True).prune.pruned == 1
    assert restore().ok
    assert path.read_bytes() == jsonl(start, prompt)
