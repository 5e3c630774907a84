"""Private folders among the system's temporary files."""

import contextlib
import errno
import functools
import os
import sys
import weakref
from collections.abc import Iterable, Iterator, Sequence

from recover_fast.system.files import names_in
from recover_fast.system.signals import uninterrupted
from recover_fast.system.writer.primitives import FOLDER_MODE, discard, make_private

_SCRATCH = "recover-fast-scratch-"


def temporary_folder(prefix: str) -> str:
    """A new private folder among the system's temporary files. It is left for the user."""
    import tempfile

    with uninterrupted():
        tempfile.gettempdir()  # It tries the folder out with a file.
    path = os.path.realpath(tempfile.mkdtemp(prefix=prefix))
    try:
        make_private(path)
    except BaseException:
        discard(path)
        raise
    return path


@uninterrupted()
def nameless_file() -> int:
    """The descriptor of a private file that is gone once that is closed, even by a kill."""
    import tempfile

    with tempfile.TemporaryFile(prefix="recover-fast-") as file:
        return os.dup(file.fileno())


@contextlib.contextmanager
def scratch_copies(paths: Sequence[str]) -> Iterator[str]:
    """A private temporary folder with a copy of each file, deleted when the block ends."""
    import shutil

    with contextlib.ExitStack() as held:
        folder = _scratch_folder(held)
        if sum(map(os.path.getsize, paths)) > shutil.disk_usage(folder).free // 2:
            raise OSError(errno.ENOSPC, "No room for a private copy; set TMPDIR", paths[0])
        for path in paths:
            shutil.copyfile(path, os.path.join(folder, os.path.basename(path)))
        yield folder


class Scratch:
    """A private temporary folder, which is deleted with this object or at exit."""

    def __init__(self) -> None:
        held = contextlib.ExitStack()
        weakref.finalize(self, held.close)
        self.path = _scratch_folder(held)

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        path = os.path.join(self.path, name)
        os.makedirs(os.path.dirname(path), FOLDER_MODE, exist_ok=True)
        with open(path, "xb") as file:
            file.writelines(chunks)


def _scratch_folder(held: contextlib.ExitStack) -> str:
    """It is locked until `held` deletes it, so one that is not locked was left by a kill."""
    import shutil

    with uninterrupted():
        folder = temporary_folder(_SCRATCH)
        _lock(folder, held)
        held.callback(shutil.rmtree, folder, ignore_errors=True)
    _sweep(os.path.dirname(folder))
    return folder


@functools.cache
def _sweep(parent: str) -> None:
    import shutil

    for name in names_in(parent):
        folder = os.path.join(parent, name)
        if name.startswith(_SCRATCH) and names_in(folder):  # An empty one may await its lock.
            with contextlib.ExitStack() as held:
                if _lock(folder, held):
                    shutil.rmtree(folder, ignore_errors=True)


def _lock(folder: str, held: contextlib.ExitStack) -> bool:
    """False if it is locked, a link or another user's, or if its file system has no locks."""
    if sys.platform == "win32":
        return False
    import fcntl

    try:
        descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
        held.callback(os.close, descriptor)
        if os.fstat(descriptor).st_uid != os.geteuid():
            return False
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except OSError:
        return False
    return True
