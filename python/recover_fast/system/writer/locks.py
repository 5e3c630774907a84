"""Being the only writer. The kernel holds each lock, so it ends with its process."""

import contextlib
import os
import time
from collections.abc import Iterator

from recover_fast.errors import RecoverFastError
from recover_fast.system.files import current_stamp
from recover_fast.system.signals import uninterrupted
from recover_fast.system.writer.primitives import FILE_MODE, FOLDER_MODE, discard, make_folders

_WAIT_SECONDS = 5.0


@contextlib.contextmanager
def folder_locked(folder: str, *, wait: bool = False) -> Iterator[None]:
    """Make a folder of ours if need be, and be its only writer.

    Without `wait`, raises BlockingIOError if there is another.
    """
    make_folders(folder)
    import fcntl

    if not os.listdir(folder):
        os.chmod(folder, FOLDER_MODE)
    descriptor = _open_lock(os.path.join(folder, "lock"))
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


@contextlib.contextmanager
def locked(path: str, target: str, refusal: str, *, wait: bool) -> Iterator[None]:
    """Be the only writer of `target`, through a file at `path` that goes when the block ends."""
    deadline = time.monotonic() + _WAIT_SECONDS * wait
    with contextlib.ExitStack() as held:
        while not _take_lock(path, held):
            if time.monotonic() >= deadline:
                hint = "then try again" if wait else "or choose another name"
                raise RecoverFastError(
                    refusal, f"Another run is writing {target}.", f"Wait for it to finish, {hint}."
                )
            time.sleep(0.02)
        yield


@uninterrupted()
def _take_lock(path: str, held: contextlib.ExitStack) -> bool:
    if (descriptor := _lock(path)) is not None:
        held.callback(os.close, descriptor)
        held.callback(discard, path)
    return descriptor is not None


def _lock(path: str) -> int | None:
    import fcntl

    descriptor = _open_lock(path)
    with contextlib.ExitStack() as unless_held, contextlib.suppress(BlockingIOError):
        unless_held.callback(os.close, descriptor)
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        # The last holder may have unlinked the file between our open and our lock.
        if (stamp := current_stamp(path)) and stamp.inode == os.fstat(descriptor).st_ino:
            unless_held.pop_all()
            return descriptor
    return None


def _open_lock(path: str) -> int:
    return os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW | os.O_NONBLOCK, FILE_MODE)
