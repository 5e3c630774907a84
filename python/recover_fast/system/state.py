"""The writer's part for our own state folder, where replacing and deleting are allowed."""

import contextlib
import os
import time
from collections.abc import Iterator

from recover_fast.errors import RecoverFastError
from recover_fast.system import writer
from recover_fast.system.files import current_stamp, names_in
from recover_fast.system.home import Home

_LOCK_SECONDS = 5.0
_STAGING = ".staging"
_REPLACED = ".replaced"


def state_path(*names: str) -> str:
    return os.path.join(Home.current().own_state(), *names)


def ensure_folder(path: str) -> None:
    """Make a private folder, and any that are missing above it."""
    writer.require_writing()
    if not os.path.isdir(path):
        ensure_folder(os.path.dirname(path))
        with contextlib.suppress(FileExistsError):
            writer.make_private_folder(path)


@contextlib.contextmanager
def locked(path: str, timeout_code: str) -> Iterator[None]:
    """The kernel holds the lock, so one that a killed run left behind is no obstacle."""
    ensure_folder(os.path.dirname(path))
    import fcntl

    descriptor = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, writer.FILE_MODE)
    deadline = time.monotonic() + _LOCK_SECONDS
    try:
        while True:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                break
            except BlockingIOError:
                if time.monotonic() > deadline:
                    raise RecoverFastError(
                        timeout_code,
                        f"Another run has held {path} for more than {_LOCK_SECONDS:.0f} seconds.",
                        "Wait for it to finish, then try again.",
                    ) from None
                time.sleep(0.02)
        yield
    finally:
        os.close(descriptor)


def save(path: str, data: bytes) -> None:
    """Create a small document, or replace it all at once."""
    ensure_folder(os.path.dirname(path))
    if stamp := current_stamp(path):
        writer.replace_own(path, [data], stamp)
    else:
        writer.publish_file(path, [data])


def remove(path: str) -> None:
    if os.path.isdir(path) and not os.path.islink(path):
        import shutil

        shutil.rmtree(path)
    elif os.path.lexists(path):
        os.unlink(path)


def remove_if_empty(folder: str) -> None:
    if os.path.isdir(folder) and not names_in(folder):
        os.rmdir(folder)


@contextlib.contextmanager
def staging(name: str) -> Iterator[writer.Stage]:
    """A private folder beside `name`, to fill and `put_in_place`. Otherwise it is deleted."""
    with locked(f"{name}.lock", "output_locked"):
        remove(name + _STAGING)  # Whoever left it no longer holds the lock, so was killed.
        try:
            yield writer.Stage(name + _STAGING)
        finally:
            remove(name + _STAGING)


def put_in_place(stage: writer.Stage, target: str) -> None:
    """Whatever is at `target` is deleted only once the new folder has taken its name."""
    stage.sync()
    ensure_folder(os.path.dirname(target))
    aside = target + _REPLACED
    if os.path.lexists(target):
        remove(aside)
        os.rename(target, aside)
    try:
        writer.rename_new(stage.path, target)
    except BaseException:
        if os.path.lexists(aside) and not os.path.lexists(target):
            os.rename(aside, target)
        raise
    remove(aside)


def in_place(target: str) -> str | None:
    """The folder that stands for `target`. A kill in `put_in_place` leaves the old one aside."""
    return next(filter(os.path.isdir, (target, target + _REPLACED)), None)


def remove_with_leftovers(target: str) -> None:
    for ending in (_STAGING, _REPLACED, ""):
        remove(target + ending)
