"""Reading small files, and finding files, without following links or blocking."""

import errno
import os
import stat
from collections.abc import Iterator
from enum import StrEnum
from typing import BinaryIO

from msgspec import Struct

from recover_fast.model import Stamp
from recover_fast.system import odometer

StrPath = str | os.PathLike[str]

_READ_FLAGS = os.O_RDONLY | sum(
    getattr(os, name, 0) for name in ("O_NOFOLLOW", "O_NONBLOCK", "O_BINARY")
)


class Contents(Struct, frozen=True):
    data: bytes
    stamp: Stamp
    stable: bool
    """The file did not change, and was not replaced, during the read."""


class SkipReason(StrEnum):
    SYMLINK = "symlink"
    SPECIAL_FILE = "special_file"
    UNREADABLE_FOLDER = "unreadable_folder"


class Skipped(Struct, frozen=True):
    path: str
    reason: SkipReason


def stamp_of(status: os.stat_result) -> Stamp:
    return Stamp(
        status.st_dev,
        status.st_ino,
        status.st_size,
        status.st_mtime_ns,
        status.st_ctime_ns,
        status.st_mode,
    )


def current_stamp(path: StrPath) -> Stamp | None:
    """The stamp of `path` itself, or None if there is nothing to look at."""
    try:
        return stamp_of(os.lstat(path))
    except OSError:
        return None


def open_regular(path: StrPath, *, follow: bool = False) -> BinaryIO:
    """Open a file to read. Raises OSError as `read_regular` does. `follow` allows a symlink."""
    descriptor = os.open(os.path.realpath(path) if follow else path, _READ_FLAGS)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(errno.EINVAL, "Not a regular file", os.fspath(path))
    return open(descriptor, "rb")


def read_regular(path: StrPath, limit: int) -> Contents:
    """Read a whole regular file.

    Raises OSError: ELOOP for a symlink, EINVAL for a folder, FIFO or device, and EFBIG for a file
    over `limit` bytes.
    """
    with open_regular(path) as file:
        stamp = stamp_of(os.fstat(file.fileno()))
        if stamp.size > limit:
            raise OSError(errno.EFBIG, f"Larger than the limit of {limit} bytes", os.fspath(path))
        data = file.read(stamp.size)
    odometer.add(len(data))
    return Contents(data, stamp, stable=current_stamp(path) == stamp)


def read_chunks(path: StrPath, length: int) -> Iterator[bytes]:
    """Up to the first `length` bytes of a file, in pieces. Raises OSError."""
    with open_regular(path) as file:
        while length and (chunk := file.read(min(length, 1 << 20))):
            length -= len(chunk)
            odometer.add(len(chunk))
            yield chunk


def walk(root: str, skipped: list[Skipped]) -> Iterator[str]:
    """Every regular file under `root`, in no order. What is passed over goes to `skipped`."""
    folders = [root]
    while folders:
        folder = folders.pop()
        try:
            with os.scandir(folder) as entries:
                for entry in entries:
                    if entry.is_file(follow_symlinks=False):
                        yield entry.path
                    elif entry.is_dir(follow_symlinks=False):
                        folders.append(entry.path)
                    elif entry.is_symlink():
                        skipped.append(Skipped(entry.path, SkipReason.SYMLINK))
                    else:
                        skipped.append(Skipped(entry.path, SkipReason.SPECIAL_FILE))
        except OSError:
            skipped.append(Skipped(folder, SkipReason.UNREADABLE_FOLDER))


def names_in(folder: str) -> list[str]:
    """The names of whatever is directly in `folder`, in order. Empty if it cannot be listed."""
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []


def sqlite_side_files(database: str) -> tuple[str, str]:
    """The files that can hold changes which a SQLite database itself does not show yet."""
    return f"{database}-wal", f"{database}-journal"


def subfolders(folder: str) -> list[str]:
    """The folders directly in `folder`, in order of name. Empty if it cannot be listed."""
    try:
        with os.scandir(folder) as entries:
            return sorted(entry.path for entry in entries if entry.is_dir(follow_symlinks=False))
    except OSError:
        return []


def sha256_of(path: str, length: int | None = None) -> str | None:
    """Of a file, or of its first `length` bytes. None if it cannot be read."""
    import hashlib  # Slow to load, and a scan has no use for it.

    digest = hashlib.sha256()
    try:
        for chunk in read_chunks(path, os.lstat(path).st_size if length is None else length):
            digest.update(chunk)
    except OSError:
        return None
    return digest.hexdigest()
