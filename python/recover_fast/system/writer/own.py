"""Replacing and adding to files and folders that are wholly ours."""

import contextlib
import os
from collections.abc import Iterable, Iterator

from recover_fast.errors import RecoverFastError
from recover_fast.model import Stamp
from recover_fast.system.acl import clear_acl
from recover_fast.system.files import current_stamp
from recover_fast.system.writer.primitives import (
    FILE_MODE,
    FOLDER_MODE,
    discard,
    make_folder,
    make_folders,
    remove,
    rename_new,
    sync,
    sync_parents,
    sync_path,
    write_new,
)
from recover_fast.system.writer.publishing import Stage, publish_file, staging_name

_REPLACED = ".replaced"
_UNFINISHED = ".unfinished"


def replace_own(path: str, chunks: Iterable[bytes], read_as: Stamp) -> None:
    """Put a new version of one of our own documents in its place, unless it has changed since."""
    with staging_name(path) as name:
        write_new(name, chunks)
        sync_path(name)
        if current_stamp(path) != read_as:
            raise RecoverFastError(
                "output_changed",
                f"Something else changed {path} in the meantime, and it was left as it is.",
                "Close the other program, then try again.",
            )
        os.replace(name, path)
        sync_parents(path)


def save_own(path: str, data: bytes) -> None:
    """Create a small document of ours, or replace it all at once."""
    make_folders(os.path.dirname(path))
    if stamp := current_stamp(path):
        replace_own(path, [data], stamp)
    else:
        publish_file(path, [data])


def put_own(path: str, chunks: Iterable[bytes], *, keep_old_as: str | None = None) -> None:
    """Write a file whole or not at all, over any that is there. The caller holds its folder."""
    folder = os.path.dirname(path)
    make_folders(folder)
    staging = os.path.join(folder, _UNFINISHED)
    remove(staging)
    try:
        write_new(staging, chunks)
        sync_path(staging)
        if keep_old_as:
            os.rename(path, keep_old_as)
        os.replace(staging, path)
    finally:
        remove(staging)
    sync_parents(path)


def append_own(path: str, lines: bytes) -> None:
    """Add whole lines to a log, closing a torn last line first."""
    flags = os.O_RDWR | os.O_CREAT | os.O_APPEND | os.O_NOFOLLOW
    with open(os.open(path, flags, FILE_MODE), "ab") as file:
        if (end := file.tell()) and os.pread(file.fileno(), 1, end - 1) != b"\n":
            file.write(b"\n")
        file.write(lines)
        file.flush()
        sync(file.fileno())
    sync_parents(path)


@contextlib.contextmanager
def own_stage(name: str) -> Iterator[Stage]:
    """A folder beside `name`, to fill and `put_in_place`. Otherwise it is deleted."""
    make_folders(os.path.dirname(name))
    with staging_name(name, wait=True) as path:
        yield Stage(path)


def put_in_place(stage: Stage, target: str) -> None:
    """The folder of ours that is at `target` is deleted only once the new one has its name."""
    stage.sync()
    make_folders(os.path.dirname(target))
    aside = target + _REPLACED
    if os.path.lexists(target):
        discard(aside)
        os.rename(target, aside)
    try:
        rename_new(stage.path, target)
    except BaseException:
        if os.path.lexists(aside) and not os.path.lexists(target):
            os.rename(aside, target)
        raise
    discard(aside)


def in_place(target: str) -> str | None:
    """The folder that stands for `target`. A kill in `put_in_place` leaves the old one aside."""
    return next(filter(os.path.isdir, (target, target + _REPLACED)), None)


def take_away(name: str) -> None:
    """Delete a folder of ours, with whatever a killed run left of its `own_stage`."""
    if os.path.isdir(os.path.dirname(name)):
        with staging_name(name, wait=True):
            discard(name + _REPLACED)
            discard(name)


def replace_disposable(path: str, chunks: Iterable[bytes], *, keep_newest: int) -> None:
    """Write over one of our own files that is safe to lose, and trim its folder to the newest.

    Readers see the old file or the new one. It is not synced, so they must check what they read.
    """
    folder = os.path.dirname(path)
    if not os.path.isdir(folder):
        os.makedirs(os.path.dirname(folder), FOLDER_MODE, exist_ok=True)
        make_folder(folder)
        clear_acl(folder)
    staging = f"{path}.{os.urandom(6).hex()}"
    try:
        write_new(staging, chunks)
        os.replace(staging, path)
    finally:
        discard(staging)
    with os.scandir(folder) as entries:
        by_age = sorted((entry.stat().st_mtime_ns, entry.path) for entry in entries)
    for _, old in by_age[:-keep_newest]:
        os.unlink(old)
