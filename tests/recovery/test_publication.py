"""What is written is private, whole or absent, and replaces nothing."""

import errno
import os
import signal
import struct
import subprocess
import sys

import pytest

from recover_fast import _native, recovery
from recover_fast.recovery import family
from recover_fast.system.writer import publish_file, staged_folder
from tests.recovery.world import git, refused
from tests.support import write


@pytest.mark.parametrize(("routes", "files"), [((), 47), (["agent-neutral"] * 2, 41)])
@pytest.mark.parametrize("umask", [0, 0o277])
def test_a_bundle_is_private_under_any_umask(world, umask, routes, files):
    before = os.umask(umask)
    try:
        bundle = world.build(routes=routes)
    finally:
        os.umask(before)
    paths = [bundle.path, *bundle.path.rglob("*")]
    assert {(p.is_dir(), p.stat().st_mode & 0o7777) for p in paths} == {
        (True, 0o700),
        (False, 0o600),
    }
    assert (sum(path.is_file() for path in paths), world.leftovers()) == (files, [])


def test_inherited_access_is_stripped(world):
    anyone = 0xFFFFFFFF
    entries = [(1, 7, anyone), (2, 7, 4242), (4, 5, anyone), (16, 7, anyone), (32, 5, anyone)]
    acl = struct.pack("<I", 2) + b"".join(struct.pack("<HHI", *entry) for entry in entries)
    try:
        os.setxattr(world.folder, "system.posix_acl_default", acl)
    except (AttributeError, OSError):
        pytest.skip("no POSIX access control lists here")
    bundle = world.build()
    publish_file(world.folder / "file", [b"x"])
    paths = [world.folder / "file", bundle.path, *bundle.path.rglob("*")]
    assert [path for path in paths if "posix_acl" in str(os.listxattr(path))] == []
    os.setxattr(bundle.path / "share", "system.posix_acl_default", acl)
    assert bundle.verify().errors == ["extended_acl_present"]


@pytest.mark.parametrize(
    ("output", "codes"),
    [
        ("shop", "output_exists"),
        ("dangling", "output_exists"),
        ("absent/new", "output_parent_invalid"),
        ("shop/new", "source_output_overlap"),
        ("into-shop/new", "source_output_overlap"),
        ("SHOP", "source_output_overlap output_exists"),
        ("tree/new", "source_output_overlap"),
        ("~/.claude/new", "source_output_overlap"),
        ("~/.codex/new", "source_output_overlap"),
    ],
)
def test_an_output_may_not_exist_or_touch_a_source(world, output, codes):
    world.main()
    (world.home / ".codex/sessions").mkdir(parents=True)
    (world.folder / "dangling").symlink_to("nowhere")
    (world.folder / "into-shop").symlink_to("shop")
    git(world.project, "worktree", "add", "--quiet", world.folder / "tree")
    with refused(*codes.split()):
        recovery.build(world.project, output if output[0] == "~" else world.folder / output)


def test_a_second_writer_is_refused_while_the_first_lives(world):
    with staged_folder(world.folder / "new"), refused("output_locked"):
        recovery.build(world.project, world.folder / "new")


def test_a_killed_writer_leaves_nothing_in_the_way(world):
    script = (
        "import os, sys; from recover_fast.system.writer import staged_folder\n"
        "with staged_folder(sys.argv[1]) as stage:\n"
        "    stage.write('half', [b'x']); os.kill(os.getpid(), 9)"
    )
    done = subprocess.run([sys.executable, "-c", script, world.folder / "new"], check=False)
    assert (done.returncode, len(world.leftovers())) == (-signal.SIGKILL, 2)
    assert recovery.build(world.project, world.folder / "new").verification.ok
    assert world.leftovers() == []


def test_a_folder_that_appears_meanwhile_is_not_replaced(world):
    target = world.folder / "new"
    with refused("output_race_detected"), staged_folder(target):
        target.mkdir()
    assert (os.listdir(target), world.leftovers()) == ([], [])


def test_an_interrupted_file_never_appears(world):
    def chunks():
        yield b"half"
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        publish_file(world.folder / "new", chunks())
    assert os.listdir(world.folder) == ["shop"]


def test_without_an_exclusive_rename_files_and_folders_are_still_published(world, monkeypatch):
    def unsupported(*_):
        raise OSError(errno.EINVAL, "Invalid argument")

    monkeypatch.setattr(_native, "rename_no_replace", unsupported)
    publish_file(world.folder / "file", [b"a", b"b"])
    with staged_folder(world.folder / "new") as stage:
        stage.write("a/b", [b"c"])
    with refused("output_race_detected"), staged_folder(world.folder / "taken") as stage:
        stage.write("a", [b"c"])
        (world.folder / "taken").mkdir()
    assert sorted(os.listdir(world.folder)) == ["file", "new", "shop", "taken"]
    assert (world.folder / "new/a/b").read_bytes() == b"c"
    assert not os.listdir(world.folder / "taken")
    assert (world.folder / "file").read_bytes() == b"ab"


@pytest.mark.parametrize("name", ["../out", "/out", "a//b", ""])
def test_a_stage_cannot_be_left(world, name):
    with refused("filesystem_error"), staged_folder(world.folder / "new") as stage:
        stage.write(name, [b"x"])
    assert os.listdir(world.folder) == ["shop"]


def test_a_secret_that_escaped_redaction_stops_the_build(world, monkeypatch):
    git(world.project, "checkout", "--quiet", "-b", "ghp_" + "a1" * 10)
    assert world.build()["project/git_state.json"]["branch"] == "[REDACTED]"
    monkeypatch.setattr(family, "shareable_name", str)
    with refused("secret_canary_detected_in_output"):
        world.build()


def test_a_bundle_that_verify_could_not_read_is_not_published(world):
    write(world.project / "a.py", "")
    with refused("staging_verification_failed"):
        world.build(settings=world.settings(bundle_line_bytes=50))
    assert os.listdir(world.folder) == ["shop"]
