"""The writer's part for folders that are wholly ours, such as a vault. Failures are OSError."""

import contextlib
import os
import shutil
import weakref
from collections.abc import Iterable, Iterator

from recover_fast.system import writer

_UNFINISHED = ".unfinished"


@contextlib.contextmanager
def exclusive(folder: str) -> Iterator[None]:
    """Make the folder if need be, and be its only writer. BlockingIOError if there is another."""
    writer.require_writing()
    import fcntl

    writer.make_folders(folder)
    if not os.listdir(folder):
        os.chmod(folder, writer.FOLDER_MODE)
    flags = os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW
    lock = os.open(os.path.join(folder, "lock"), flags, writer.FILE_MODE)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(lock)


def put(path: str, chunks: Iterable[bytes], *, keep_old_as: str | None = None) -> None:
    """Write a file whole or not at all, over any that is there. One writer a folder at a time."""
    folder = os.path.dirname(path)
    writer.make_folders(folder)
    staging = os.path.join(folder, _UNFINISHED)
    remove(staging)
    try:
        writer.write_new(staging, chunks)
        writer.sync_path(staging)
        if keep_old_as:
            os.rename(path, keep_old_as)
        os.replace(staging, path)
    finally:
        remove(staging)
    writer.sync_path(os.path.realpath(folder))


def append(path: str, lines: bytes) -> None:
    """Add whole lines to a log, closing a torn last line first."""
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
    with open(os.open(path, flags, writer.FILE_MODE), "ab") as file:
        if (end := file.tell()) and os.pread(file.fileno(), 1, end - 1) != b"\n":
            file.write(b"\n")
        file.write(lines)
        file.flush()
        writer.sync(file.fileno())
    writer.sync_path(os.path.realpath(os.path.dirname(path)))


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.unlink(path)


class Scratch:
    """A private temporary folder, which is deleted with this object or at exit."""

    def __init__(self) -> None:
        self.path = writer.temporary_folder("recover-fast-")
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        path = os.path.join(self.path, name)
        os.makedirs(os.path.dirname(path), writer.FOLDER_MODE, exist_ok=True)
        with open(path, "xb") as file:
            file.writelines(chunks)
