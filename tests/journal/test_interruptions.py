"""A kill or a full disk, at any step of a change or its undo, leaves the old state or the new."""

import contextlib
import errno
import itertools
import multiprocessing
import os
import random
import resource

import pytest

import recover_fast
from recover_fast import RecoverFastError, Settings
from recover_fast.sessions.changes import settle
from recover_fast.system import writer
from recover_fast.system.files import current_stamp
from recover_fast.system.journal import Plan
from recover_fast.system.journal.rows import Transactions
from tests.journal import world
from tests.support import write

KILLED = 9
STEPS = [
    *((os, name) for name in ("rename", "link", "unlink", "mkdir", "rmdir", "utime", "fsync")),
    (writer, "write_new"),
    (writer, "rename_new"),
    (Transactions, "commit"),
]
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "recover_fast.mending.undoing"])


def act(root, undoing):
    return recover_fast.undo(apply=True) if undoing else world.apply(world.everything(root))


def break_at(patch, strikes):
    """`strikes` is called before each step, with its name, and may raise or exit."""

    def watched(name, real):
        return lambda *arguments, **options: strikes(name) or real(*arguments, **options)

    for owner, name in STEPS:
        patch.setattr(owner, name, watched(name, getattr(owner, name)))


def die_at(step, home, action, *arguments):
    os.environ.clear()
    os.environ["HOME"] = str(home)
    count = itertools.count()
    break_at(pytest.MonkeyPatch(), lambda name: step in (next(count), name) and os._exit(KILLED))
    action(*arguments)


def is_killed(step, home, action, *arguments):
    process = PROCESSES.Process(target=die_at, args=(step, home, action, *arguments))
    process.start()
    process.join()
    assert process.exitcode in (0, KILLED)
    return process.exitcode == KILLED


def next_run():
    warnings = []
    settle(Settings.load(on_warning=warnings.append))
    return warnings


def fresh_worlds(home, monkeypatch, undoing):
    for step in itertools.count():
        monkeypatch.setenv("HOME", str(home / str(step)))
        root = world.build(home / str(step) / "client")
        old = world.state(root)
        if undoing:
            act(root, undoing=False)
        yield step, root, old


def can_end_in(old, root):
    """The journal agrees with the files, so whichever state they are in can be left again."""
    assert world.state(root) in (old, world.NEW)
    standing = [change for change in recover_fast.list_changes().changes if not change.undone]
    assert len(standing) == (world.state(root) == world.NEW)
    if standing:
        recover_fast.undo(apply=True)
    return world.state(root) == old


@pytest.mark.parametrize("undoing", [False, True])
def test_a_kill_at_each_step(home, monkeypatch, undoing):
    told = set()
    for step, root, old in fresh_worlds(home, monkeypatch, undoing):
        if not is_killed(step, root.parent, act, root, undoing):
            break
        if step % 2:
            is_killed(step % 13, root.parent, next_run)  # The putting right is killed too.
        told.update(next_run())
        assert can_end_in(old, root), step
    assert any("as it was before" in warning for warning in told)
    assert any("stands" in warning for warning in told)


@pytest.mark.parametrize("undoing", [False, True])
def test_a_disk_that_is_full_from_each_step_on(home, monkeypatch, undoing):
    for step, root, old in fresh_worlds(home, monkeypatch, undoing):
        count, before = itertools.count(), world.state(root)

        def full(name, count=count, step=step):
            if next(count) >= step and name not in ("unlink", "rmdir"):
                raise OSError(errno.ENOSPC, "No space left on device")

        with monkeypatch.context() as patch, contextlib.suppress(RecoverFastError):
            break_at(patch, full)
            act(root, undoing)
            before = None
        warnings = next_run()
        if before and not any("stands" in warning for warning in warnings):
            assert world.state(root) == before, step
        assert can_end_in(old, root), step
        if next(count) <= step:
            break
    assert step > 30


def test_no_room_for_the_original_changes_nothing(root):
    content = random.Random(0).randbytes(1 << 20)
    path = world.idle(write(root / "large", content))
    plan, before = Plan("slim"), world.state(root)
    plan.rewrite(str(path), current_stamp(path), lambda: [b"small"])

    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (500_000, limits[1]))
    try:
        with pytest.raises(RecoverFastError, match="store"):
            world.apply(plan)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)

    assert (world.state(root), next_run()) == (before, [])


def test_what_a_client_wrote_after_a_kill_is_kept_and_so_is_the_original(home, root):
    assert is_killed("commit", home, act, root, False)
    with (root / "elsewhere/q/rewritten").open("ab") as file:
        file.write(b"a new turn\n")

    [warning] = next_run()

    [aside] = root.glob("p/rewritten.before-*")
    assert str(aside) in warning
    assert aside.read_bytes() == b"old p/rewritten"
    assert (root / "p/rewritten").read_bytes() == b"new bytes\na new turn\n"


def test_a_folder_that_a_client_made_anew_after_a_kill_is_not_touched(home, root):
    assert is_killed("commit", home, act, root, False)
    write(root / "p/new", "a new session")

    [warning] = next_run()

    assert "elsewhere/q stays" in warning
    assert os.listdir(root / "p") == ["new"]
    assert (root / "elsewhere/q/side/deleted").exists()
    assert not list(root.rglob(".*"))


@pytest.mark.parametrize("command", [("undo", "--list"), ("check",)])
def test_the_next_command_says_what_happened(home, root, cli, command):
    old = world.state(root)
    assert is_killed("commit", home, act, root, False)
    assert "An earlier repair was interrupted" in cli.run(*command).stderr
    assert (cli.run(*command).stderr, world.state(root)) == ("", old)


def test_check_goes_on_when_a_change_cannot_be_settled(home, root, cli):
    assert is_killed("commit", home, act, root, False)
    write(next(home.rglob("applying.json")), "{")
    assert "still unsettled" in cli.run("check").stderr


def test_new_bytes_that_do_not_read_back_replace_nothing(root):
    def chunks():
        yield from [bytes(1 << 20)] * 40
        with next(root.glob(".*.new")).open("r+b") as file:
            file.write(b"?")

    plan, before = Plan("slim"), world.state(root)
    plan.rewrite(str(root / "single"), current_stamp(root / "single"), chunks)
    with pytest.raises(RecoverFastError, match="does not read back"):
        world.apply(plan)
    assert world.state(root) == before


@pytest.mark.parametrize("settling", [(), ("undo", "--list")])
def test_a_half_made_change_is_told_of_until_it_is_settled(home, root, cli, settling):
    assert is_killed("commit", home, act, root, False)
    for reading in ("list", "scan"):
        assert "interrupted halfway" in cli.run(reading).stderr
    told = cli.run(*settling).stderr
    assert ("as it was before" in told, "halfway" in told) == (True, False)
    assert "interrupted" not in cli.run("list").stderr
