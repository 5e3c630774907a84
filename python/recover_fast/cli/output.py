"""Everything that a command prints goes through `Output`."""

import os
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING

import click

from recover_fast.errors import RecoverFastError

if TYPE_CHECKING:
    from recover_fast.cli.progress import ProgressBar

# C0 and C1 controls drive a terminal, and bidirectional overrides reorder what it shows.
_UNSAFE = [*range(0x20), *range(0x7F, 0xA0), *range(0x202A, 0x202F), *range(0x2066, 0x206A)]
_PRINTABLE = {**dict.fromkeys(_UNSAFE, "\ufffd"), ord("\t"): " ", ord("\n"): " "}


def printable(text: str) -> str:
    """Untrusted text as one harmless line."""
    return text.translate(_PRINTABLE).encode(errors="replace").decode()


class Output:
    """Prints for people or, with `as_json`, for scripts. All text is made harmless here."""

    def __init__(self, *, as_json: bool) -> None:
        self.as_json = as_json
        self.is_terminal = sys.stdout.isatty()
        self._color = self.is_terminal and not os.environ.get("NO_COLOR")
        self._bar: ProgressBar | None = None

    def progress_reporter(self) -> "ProgressBar | None":
        if sys.stderr.isatty():
            from recover_fast.cli.progress import ProgressBar

            self._bar = ProgressBar()
        return self._bar

    def document(self, value: object, *, compact: bool = False) -> None:
        """Print one JSON document: indented with sorted keys, or `compact` for a long listing."""
        from recover_fast.system.documents import compact_json, pretty_json

        self._write(compact_json(value) if compact else pretty_json(value))

    def line(self, text: str = "", *, color: str | None = None, bold: bool = False) -> None:
        self._write(f"{self._styled(printable(text), color, bold)}\n".encode())

    def heading(self, text: str) -> None:
        self.line()
        self.line(text, bold=True)

    def table(
        self, header: Sequence[str], rows: Sequence[Sequence[str]], *, right: Sequence[int] = ()
    ) -> None:
        """Print aligned columns. `right` holds the indexes of those that are numbers."""
        from recover_fast.cli.text import align

        cells = [[printable(cell) for cell in row] for row in ([header, *rows] if header else rows)]
        for number, text in enumerate(align(cells, right)):
            self.line(f"  {text}", color="bright_black" if header and not number else None)

    def next_step(self, purpose: str, *arguments: str) -> None:
        """Say what to run next, quoted so that it can be pasted into a shell."""
        from recover_fast.cli.text import shell_command

        self.line(f"{purpose}:")
        self.line(f"  {shell_command('recover-fast', *arguments)}", color="cyan")

    def warning(self, text: str) -> None:
        self._stop_progress()
        click.echo(f"Warning: {printable(text)}", err=True)

    def error(self, error: RecoverFastError) -> None:
        if self.as_json:
            self.document(
                {"ok": False, "error": error.code, "message": error.message, "hint": error.hint}
            )
        else:
            self._stop_progress()
            lines = [*f"Error: {error.message}".split("\n"), error.hint]
            click.echo("\n".join(map(printable, lines)), err=True)

    def abandon(self) -> None:
        """The reader has gone: let the interpreter's last flush go nowhere."""
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())

    def _styled(self, text: str, color: str | None, bold: bool) -> str:
        if self._color and (color or bold):
            return click.style(text, fg=color, bold=bold or None)
        return text

    def _stop_progress(self) -> None:
        if self._bar is not None:
            self._bar.stop()

    def _write(self, data: bytes) -> None:
        self._stop_progress()
        sys.stdout.buffer.write(data)
        sys.stdout.buffer.flush()
