"""Private folders among the system's temporary files."""

import contextlib
import errno
import os
import weakref
from collections.abc import Iterable, Iterator, Sequence

from recover_fast.system.signals import uninterrupted
from recover_fast.system.writer.primitives import FOLDER_MODE, discard, make_private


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

    folder = temporary_folder("recover-fast-")
    try:
        if sum(map(os.path.getsize, paths)) > shutil.disk_usage(folder).free // 2:
            raise OSError(errno.ENOSPC, "No room for a private copy; set TMPDIR", paths[0])
        for path in paths:
            shutil.copyfile(path, os.path.join(folder, os.path.basename(path)))
        yield folder
    finally:
        discard(folder)


class Scratch:
    """A private temporary folder, which is deleted with this object or at exit."""

    def __init__(self) -> None:
        import shutil

        self.path = temporary_folder("recover-fast-")
        weakref.finalize(self, shutil.rmtree, self.path, ignore_errors=True)

    def write(self, name: str, chunks: Iterable[bytes]) -> None:
        path = os.path.join(self.path, name)
        os.makedirs(os.path.dirname(path), FOLDER_MODE, exist_ok=True)
        with open(path, "xb") as file:
            file.writelines(chunks)
