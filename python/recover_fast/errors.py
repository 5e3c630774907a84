"""The one exception that recover-fast raises on purpose."""

import contextlib
from collections.abc import Iterator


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
            "Check the path, its permissions and the free space, then try again.",
        )

    def __str__(self) -> str:
        return f"{self.message} {self.hint}"


@contextlib.contextmanager
def refusing_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RecoverFastError.from_os_error(error) from error
