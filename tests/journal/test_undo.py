"""Applying a plan, and what `undo` does with it afterwards."""

import fcntl
import json
import os
import shutil

import pytest

import recover_fast
from recover_fast import RecoverFastError
from recover_fast.sessions.changes import Usage
from recover_fast.system.files import current_stamp
from recover_fast.system.journal import Kept, Plan
from recover_fast.system.store import Store
from tests.journal import world
from tests.support import FIXTURES, unchanged, write

SESSION = "0c6bdf0d-7796-468d-9bd2-1b6aec89b7a6"
JOURNAL = ".local/state/recover-fast/journal"


def rewriting(path, content=b"new"):
    plan = Plan("repair", "one file")
    plan.rewrite(str(path), current_stamp(path), lambda: [content])
    return plan


def refusal(action, *arguments, **options):
    with pytest.raises(RecoverFastError) as raised:
        action(*arguments, **options)
    return raised.value.code


def test_every_kind_of_step_is_made_and_taken_back(home, root, cli):
    old = world.state(root)
    change = world.apply(world.everything(root))
    assert world.state(root) == world.NEW

    assert f"recover-fast undo {change.id} --apply" in cli.run("undo").stdout
    assert world.state(root) == world.NEW
    assert cli.json("undo", "--apply")["change"]["undone"]

    assert world.state(root) == old
    assert cli.json("undo", change.id[:4], "--apply", code=2)["error"] == "already_undone"
    assert cli.json("undo", code=2)["error"] == "change_not_found"
    assert not any(path.stat().st_mode & 0o077 for path in (home / JOURNAL).rglob("*"))


def test_changes_are_undone_newest_first_without_waiting_out_our_own_writes(root):
    path = root / "single"
    first = world.apply(rewriting(path, b"second"))
    world.apply(rewriting(path, b"third"))

    assert refusal(recover_fast.undo, first.id, apply=True) == "changed_since"
    recover_fast.undo(apply=True)
    assert path.read_bytes() == b"second"
    recover_fast.undo(apply=True)
    assert path.read_bytes() == b"old single"


@pytest.mark.parametrize(
    "newer_work",
    [
        lambda root: world.idle(write(root / "elsewhere/q/rewritten", "NEW bytes\n")),
        lambda root: world.idle(write(root / "elsewhere/q/appended", "old p/appended\na line\nx")),
        lambda root: world.idle(write(root / "made/deep/created", "created\nmore\n")),
        lambda root: write(root / "p/another", "a new session in the old place"),
        lambda root: world.execute(root, "UPDATE threads SET cwd = '/newer' WHERE id = 'a'"),
        lambda root: world.execute(root, "INSERT INTO threads VALUES ('b', '/newer', 1)"),
    ],
)
def test_undo_never_overwrites_newer_work(root, newer_work):
    world.apply(world.everything(root))
    newer_work(root)
    before = world.state(root)

    assert refusal(recover_fast.undo, apply=True) == "changed_since"
    assert world.state(root) == before


def test_a_shared_log_that_has_grown_keeps_its_lines_and_stops_nothing(root, cli):
    world.apply(world.everything(root))
    for name in ("log", "new-log"):
        write(root / name, (root / name).read_bytes() + b"the client's\n")

    assert cli.run("undo", "--apply").stderr.count("stay") == 2
    assert (root / "log").read_bytes() == b"old log\na name\nthe client's\n"
    assert (root / "p/rewritten").read_bytes() == b"old p/rewritten"


def test_the_original_of_a_session_that_went_on_can_still_be_had(root, cli, tmp_path):
    world.apply(rewriting(root / "single"))
    write(root / "single", "new, and a turn more")

    assert "--output" in cli.run("undo", "--apply", code=2).stderr
    with unchanged(root):
        cli.run("undo", "--output", tmp_path / "out")
    assert (tmp_path / "out/single").read_bytes() == b"old single"


def test_forgetting_deletes_only_the_chosen_originals(home, root, cli):
    first = world.apply(rewriting(root / "single"))
    world.apply(rewriting(root / "log"))
    with unchanged(home):
        cli.run("undo", "--forget", first.id)
    assert cli.json("undo", "--forget", "--before", "1d", "--apply")["changes"] == []

    assert cli.json("undo", "--forget", first.id, "--apply")["freed_bytes"] > 0
    cli.run("undo", "--apply")
    assert [(root / name).read_bytes() for name in ("single", "log")] == [b"new", b"old log"]

    cli.run("undo", "--forget", "--before", "0s", "--apply")
    assert cli.json("undo", "--list")["journal_bytes"] == 0
    assert cli.json("undo", "--forget", "--apply", code=2)["error"] == "usage"


def test_a_deletion_may_point_at_another_store(home, root, tmp_path):
    vault, path = str(tmp_path / "vault"), root / "single"
    [stored] = Store(vault).add_files([str(path)])
    plan = Plan("archive prune")
    plan.delete(str(path), stored.stamp, kept=Kept(vault, stored.sha256))
    world.apply(plan)
    assert not (home / JOURNAL / "store").exists()

    os.rename(vault, f"{vault}.away")
    assert refusal(recover_fast.undo, apply=True) == "original_unavailable"
    os.rename(f"{vault}.away", vault)
    recover_fast.undo(apply=True)
    assert path.read_bytes() == b"old single"


def test_a_cleared_cache_is_cleared_again_by_undo(root):
    plan = rewriting(root / "single")
    plan.clear_rows(str(root / "state.sqlite"), "threads", {"id": "a"})
    world.apply(plan)
    world.execute(root, "INSERT INTO threads VALUES ('a', 'refilled', 0)")

    recover_fast.undo(apply=True)
    assert [row[0] for row in world.state(root)[1]] == ["b"]


def test_a_name_that_is_not_utf8_is_journalled(root, cli):
    try:
        path = world.idle(write(root / os.fsdecode(b"caf\xe9"), "old"))
    except OSError:
        pytest.skip("this file system has no such names")
    world.apply(rewriting(path))
    cli.json("undo", "--apply")
    assert path.read_bytes() == b"old"


def test_a_write_during_the_change_stops_it(root):
    def chunks():
        world.idle(write(root / "single", "the client's newer bytes"))
        yield b"ours"

    plan = Plan("repair")
    plan.rewrite(str(root / "single"), current_stamp(root / "single"), chunks)

    assert refusal(world.apply, plan) == "file_changed"
    assert (root / "single").read_bytes() == b"the client's newer bytes"
    assert not list(root.glob(".*"))


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda root, plan: plan.create(str(root / "log"), list), "output_exists"),
        (lambda root, plan: (root / "elsewhere/q").mkdir(parents=True), "output_exists"),
        (
            lambda root, plan: world.execute(root, "INSERT INTO threads VALUES ('c', 0, 0)"),
            "database_refused",
        ),
        (
            lambda root, plan: plan.delete_rows(str(root / "state.sqlite"), "threads", {"x": "x"}),
            "database_refused",
        ),
        (lambda root, plan: plan.move(str(root / "absent"), str(root / "b")), "filesystem_error"),
        (
            lambda root, plan: write(root / "p/fresh", "in a folder that would move"),
            "session_in_use",
        ),
    ],
)
def test_one_step_that_cannot_be_made_stops_them_all(root, spoil, code):
    plan = world.everything(root)
    spoil(root, plan)
    before = world.state(root)

    assert refusal(world.apply, plan) == code
    assert world.state(root) == before
    assert recover_fast.list_changes().changes == []


def test_a_file_is_in_use_while_open_for_writing_or_just_written(root):
    path = root / "single"
    with path.open("rb"):
        assert Usage().of_file(str(path)) is None
    with path.open("ab"):
        assert refusal(world.apply, rewriting(path)) == "session_in_use"
    os.utime(path)
    assert refusal(world.apply, rewriting(path)) == "session_in_use"


def test_a_session_is_in_use_while_its_client_lives(home):
    transcript = str(world.idle(write(home / f".claude/projects/-work/{SESSION}.jsonl", "")))
    for pid, reason in ((os.getpid(), "is open in its client"), (2**22 + 1, None)):
        write(home / ".claude/sessions/1.json", json.dumps({"pid": pid, "sessionId": SESSION}))
        assert Usage().of_file(transcript) == reason

    stale = {"pid": os.getpid(), "sessionId": SESSION, "procStart": "1"}
    write(home / ".claude/sessions/1.json", json.dumps(stale))
    assert (Usage().of_file(transcript) is None) == os.path.isdir("/proc")

    rollout = str(world.idle(write(home / f".codex/sessions/2027/rollout-x-{SESSION}.jsonl", "")))
    with write(home / f".codex/thread-writer-locks/{SESSION}.lock", "").open() as lock:
        assert Usage().of_file(rollout) is None
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert Usage().of_file(rollout) == "is open in its client"


def test_a_damaged_entry_is_never_skipped_over_or_its_originals_freed(home, root, cli):
    first = world.apply(rewriting(root / "single"))
    world.apply(rewriting(root / "log"))
    max((home / JOURNAL / "changes").iterdir()).write_text("{")

    assert cli.json("undo", "--apply", code=2)["error"] == "journal_damaged"
    assert cli.json("undo", "--forget", first.id, "--apply", code=2)["error"] == "journal_damaged"
    assert "cannot be read" in cli.run("undo", first.id, "--apply").stderr
    assert (root / "single").read_bytes() == b"old single"


def test_a_journal_of_format_1_is_still_undone(home, root, cli):
    old = world.state(root)
    world.apply(world.everything(root))
    shutil.rmtree(home / JOURNAL)
    shutil.copytree(FIXTURES / "journal-1", home / JOURNAL)
    [entry] = (home / JOURNAL / "changes").iterdir()
    entry.write_text(entry.read_text().replace("/home/dev", str(home)))
    for path in root.rglob("*"):
        world.idle(path)

    cli.run("undo", "--apply")
    assert world.state(root) == old
