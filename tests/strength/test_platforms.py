"""What only macOS or an unusual disk would show, with the system calls stood in for."""

import errno
import fcntl
import os
import shutil
import subprocess
import sys

import pytest

import recover_fast
from recover_fast import Filters, RecoverFastError
from recover_fast.system import acl, writer
from recover_fast.system.journal import usage
from tests.archiving.homes import age
from tests.finding.transcripts import chat, claude_session
from tests.support import write

FULL_SYNC, GET_PATH = 51, 50


@pytest.fixture
def macos(monkeypatch):
    monkeypatch.setattr(sys, "platform", "darwin")
    monkeypatch.setattr(fcntl, "F_FULLFSYNC", FULL_SYNC, raising=False)
    monkeypatch.setattr(fcntl, "F_GETPATH", GET_PATH, raising=False)
    monkeypatch.setattr(acl._native, "has_macos_acl", lambda _: False)
    monkeypatch.setattr(acl._native, "clear_macos_acl", failing(errno.ENOTSUP))


def failing(code):
    def fail(*_):
        raise OSError(code, os.strerror(code))

    return fail


@pytest.mark.usefixtures("macos")
def test_the_drives_cache_is_drained_before_a_name_appears_and_after(home, monkeypatch):
    drains = []
    monkeypatch.setattr(fcntl, "fcntl", lambda _, ask: drains.append((ask, (home / "a").exists())))
    with writer.staged_folder(home / "a") as stage:
        stage.write("b/c", [b"1"])
        stage.write("d", [b"2"])
    assert drains == [(FULL_SYNC, False), (FULL_SYNC, True)]


@pytest.mark.usefixtures("macos")
def test_a_share_that_cannot_drain_is_written_but_a_failing_disk_is_not(home, monkeypatch):
    monkeypatch.setattr(fcntl, "fcntl", failing(errno.ENOTSUP))
    writer.publish_file(home / "a", [b"1"])
    monkeypatch.setattr(fcntl, "fcntl", failing(errno.EIO))
    with pytest.raises(RecoverFastError):
        writer.publish_file(home / "b", [b"2"])
    assert os.listdir(home) == ["a"]


def test_only_a_folder_may_go_unsynced(home, monkeypatch):
    monkeypatch.setattr(os, "fsync", failing(errno.EINVAL))
    writer.sync_path(str(home))
    with pytest.raises(OSError, match="Invalid"):
        writer.sync_path(str(write(home / "a", "1")))


@pytest.mark.usefixtures("macos")
def test_a_project_typed_in_another_case_finds_its_sessions(home, monkeypatch):
    (typed := home / "shop").mkdir()
    stored = f"{home}/Shop"
    claude_session(home, 1, [record | {"cwd": stored} for record in chat("Hello")])
    monkeypatch.setattr(fcntl, "fcntl", lambda *_: stored.encode().ljust(1024, b"\0"))
    assert [s.cwd for s in recover_fast.list_sessions(Filters(project=typed))] == [stored]


@pytest.mark.skipif(not shutil.which("lsof") and not os.environ.get("CI"), reason="needs lsof")
@pytest.mark.usefixtures("macos")
def test_lsof_finds_a_writer_whatever_the_files_name(home):
    written, read = write(home / "José 商店\\x41\t.jsonl", "1"), write(home / "read.jsonl", "2")
    age(home)
    with written.open("ab"), read.open("rb"):
        look = usage.FileUsage()
        assert (look.of_file(str(written)), look.of_file(str(read))) == (
            "is open for writing",
            None,
        )


@pytest.mark.usefixtures("macos")
def test_nothing_counts_as_idle_when_lsof_hangs(home, monkeypatch):
    def hang(command, timeout, **_):
        raise subprocess.TimeoutExpired(command, timeout)

    path = write(home / "a.jsonl", "1")
    age(home)
    monkeypatch.setattr(subprocess, "run", hang)
    assert "no answer" in usage.FileUsage().of_file(str(path))
