"""A folder's path as the programs that run in it record it."""

import os
import sys
import unicodedata

_LONGEST_PATH = 1024


def real_folder(path: str | os.PathLike[str]) -> str:
    """With links resolved and, on macOS, in the letter case and Unicode form that the disk has.

    There `~/shop` opens `~/Shop`, and `realpath` keeps what was typed, which no session names.
    """
    real = os.path.realpath(path)
    if sys.platform == "darwin":
        import fcntl

        try:
            descriptor = os.open(real, os.O_RDONLY | os.O_DIRECTORY)
            try:
                answer = fcntl.fcntl(descriptor, fcntl.F_GETPATH, bytes(_LONGEST_PATH))
            finally:
                os.close(descriptor)
        except OSError:
            return real
        stored = os.fsdecode(answer.partition(b"\0")[0])
        if folded(stored) == folded(real):
            return stored
    return real


def folded(path: str) -> str:
    """A path as a file system that ignores case and Unicode form sees it."""
    return unicodedata.normalize("NFC", path).casefold()
