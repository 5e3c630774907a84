"""Whether some program may still be writing a file."""

import contextlib
import itertools
import os
import re
import sys
import time
from functools import cached_property

from recover_fast.errors import RecoverFastError
from recover_fast.system.files import current_stamp, names_in
from recover_fast.system.journal.entries import Journal

_QUIET_NANOSECONDS = 60 * 1_000_000_000
_LSOF_SECONDS = 30
_ESCAPE = re.compile(rb"\\(?:x[0-9a-f]{2}|[bfrnt\\])")


class FileUsage:
    """A look at the machine, taken once, that then answers for any number of files."""

    def of_file(self, path: str) -> str | None:
        """Why the file counts as in use, in words that follow "it". None if it does not."""
        stamp = current_stamp(path)
        if stamp is None:
            return None
        if self._open_for_writing is None:
            return "may be open for writing (lsof gave no answer in time)"
        if (stamp.device, stamp.inode) in self._open_for_writing:
            return "is open for writing"
        recent = abs(time.time_ns() - stamp.mtime_ns) < _QUIET_NANOSECONDS
        if recent and stamp.mtime_ns not in self._own_writes:
            return "was written less than a minute ago"
        return None

    def is_open(self, path: str) -> bool:
        """Whether a process is seen to have it open for writing, however long it has been idle."""
        stamp = current_stamp(path)
        return stamp is not None and (stamp.device, stamp.inode) in (self._open_for_writing or ())

    def refuse_if_used(self, path: str) -> None:
        if reason := self.of_file(path):
            raise RecoverFastError(
                "session_in_use",
                f"{path} {reason}, so nothing was changed.",
                "Close the session in its client, wait a minute, and try again.",
            )

    @cached_property
    def _own_writes(self) -> set[int]:
        return Journal().write_times()

    @cached_property
    def _open_for_writing(self) -> set[tuple[int, int]] | None:
        paths = _written_by_proc() if sys.platform == "linux" else _written_by_lsof()
        if paths is None:
            return None
        files = set()
        for path in paths:
            with contextlib.suppress(OSError):
                status = os.stat(path)
                files.add((status.st_dev, status.st_ino))
        return files


def _written_by_proc() -> list[str]:
    """A descriptor's link has the write bit if the descriptor has."""
    links = (
        f"/proc/{process}/fd/{descriptor}"
        for process in names_in("/proc")
        if process.isdecimal()
        for descriptor in names_in(f"/proc/{process}/fd")
    )
    return [link for link in links if (stamp := current_stamp(link)) and stamp.mode & 0o200]


def _written_by_lsof() -> list[str] | None:
    """None if it hangs. It writes bytes outside ASCII as C escapes, which are taken back here."""
    import subprocess

    try:
        listing = subprocess.run(
            ["lsof", "-nPw", "-Fan"],
            capture_output=True,
            timeout=_LSOF_SECONDS,
            env={"PATH": "/usr/sbin:/usr/bin", "LC_ALL": "C"},
        ).stdout.splitlines()
    except subprocess.TimeoutExpired:
        return None
    except OSError:
        return []
    return [
        os.fsdecode(
            _ESCAPE.sub(lambda e: e[0].decode("unicode_escape").encode("latin-1"), name[1:])
        )
        for access, name in itertools.pairwise(listing)
        if access in (b"aw", b"au") and name.startswith(b"n/")
    ]


def lock_is_held(path: str) -> bool:
    """Whether a process has an exclusive `flock` on the file."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    except OSError:
        return False
    try:
        fcntl.flock(descriptor, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except OSError as error:
        return isinstance(error, BlockingIOError)
    finally:
        os.close(descriptor)
    return False


def process_is_running(pid: int, started: str | None) -> bool:
    """`started`, in Linux's clock ticks, tells a process from a later one with the same id."""
    if sys.platform == "win32" or pid <= 0:
        return False
    with contextlib.suppress(OSError), open(f"/proc/{pid}/stat", "rb") as status:
        if started and started.isdecimal():
            return status.read().rpartition(b")")[2].split()[19] == started.encode()
    try:
        os.kill(pid, 0)
    except (OSError, OverflowError) as error:
        return isinstance(error, PermissionError)
    return True
