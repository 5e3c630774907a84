"""The one exception that recover-fast raises on purpose."""

import contextlib
import errno
from collections.abc import Iterator

_FREE_SPACE = "Free some space on that disk, then run the command again."
_IN_THE_WAY = "Look at what has that name, and move it away if it does not belong there."
_HINTS = {
    errno.ENOSPC: _FREE_SPACE,
    errno.EDQUOT: _FREE_SPACE,
    errno.EFBIG: "Raise the limit on its size (the config file's, or `ulimit -f`), then try again.",
    errno.EACCES: "Check who owns it and the folders above it, and their permissions.",
    errno.EROFS: "Mount that disk for writing, or work on a copy.",
    errno.ELOOP: "A link on that path leads in a circle, or is not followed. Put the file there.",
    errno.ENOTDIR: _IN_THE_WAY,
    errno.EISDIR: _IN_THE_WAY,
}


class RecoverFastError(Exception):
    """A request that was refused or could not be met.

    `code` is stable and meant for scripts, `message` says what happened and to which file, and
    `hint` says what to do next. None of them holds transcript text.
    """

    def __init__(self, code: str, message: str, hint: str) -> None:
        super().__init__(code, message, hint)
        self.code = code
        self.message = message
        self.hint = hint

    @classmethod
    def from_os_error(cls, error: OSError) -> "RecoverFastError":
        subject = f": {error.filename}" if error.filename else ""
        return cls(
            "filesystem_error",
            f"{error.strerror or error}{subject}.",
            _HINTS.get(error.errno or 0)
            or "Check the path, its permissions and the free space, then try again.",
        )

    @classmethod
    def out_of_memory(cls) -> "RecoverFastError":
        return cls(
            "out_of_memory",
            "There is not enough memory: a record needs several times its own size.",
            "Free some memory, or lower limits.line_bytes in the config file to skip long lines.",
        )

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"


def reason_of(error: Exception) -> str:
    """Its words, without the number and the path that an OSError adds."""
    return getattr(error, "strerror", None) or str(error)


@contextlib.contextmanager
def refusing_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RecoverFastError.from_os_error(error) from error
