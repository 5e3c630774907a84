"""Everything that a command prints goes through `Output`."""

import contextlib
import functools
import os
import stat
import sys
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING

import click

from recover_fast.cli import streams
from recover_fast.errors import RecoverFastError
from recover_fast.system.text import harmless as harmless
from recover_fast.system.text import harmless_json
from recover_fast.system.text import printable as printable

if TYPE_CHECKING:
    from recover_fast.cli.progress import ProgressBar

_WARNINGS_SHOWN = 10
_PROSE_CELLS = 100


class Output:
    """Prints for people or, with `as_json`, for scripts. All text is made harmless here."""

    def __init__(self, *, as_json: bool) -> None:
        streams.open_missing()
        self.as_json = as_json
        self.is_terminal = sys.stdout.isatty()
        self.shared_options: list[str] = []
        """The `--home`, `--config` and `--vault` of this run, for a suggested command."""
        self._color = self.is_terminal and not os.environ.get("NO_COLOR")
        self._bar: ProgressBar | None = None
        self._warnings: set[str] = set()

    @functools.cached_property
    def columns(self) -> int:
        return (os.get_terminal_size().columns if self.is_terminal else 0) or 160

    def progress_reporter(self) -> "ProgressBar | None":
        if sys.stderr.isatty() and os.environ.get("TERM") != "dumb":
            from recover_fast.cli.progress import ProgressBar

            self._bar = ProgressBar()
        return self._bar

    def document(self, value: object, *, compact: bool = False) -> None:
        """Print one JSON document: indented with sorted keys, or `compact` for a long listing."""
        from recover_fast.system.documents import encode_json, pretty_json

        # The newline goes by itself, since adding it would copy many megabytes.
        self.encoded((encode_json(value), b"\n") if compact else (pretty_json(value),))

    def encoded(self, document: Iterable[bytes]) -> None:
        """Print the pieces of one JSON document."""
        for data in document:
            self._write(harmless_json(data) if self.is_terminal else data)

    def line(self, text: str = "", *, color: str | None = None, bold: bool = False) -> None:
        self._write(f"{self.styled(printable(text), color, bold)}\n".encode())

    def heading(self, text: str) -> None:
        self.line()
        self.line(text, bold=True)

    def paragraph(self, text: str, *, indent: int = 0, hang: int = 0) -> None:
        """Print prose, broken at spaces. `hang` indents the lines after the first further."""
        import textwrap

        for line in textwrap.wrap(
            printable(text),
            min(self.columns, _PROSE_CELLS),
            initial_indent=" " * indent,
            subsequent_indent=" " * (indent + hang),
            break_long_words=False,
            break_on_hyphens=False,
        ):
            self.line(line)

    def more(self, count: int, *, indent: int = 2) -> None:
        """Say how many rows were left out, if any were."""
        if count > 0:
            self.line(f"{' ' * indent}and {count:,} more; --json lists them all")

    def table(
        self,
        header: Sequence[str],
        rows: Sequence[Sequence[str]],
        *,
        right: Sequence[int] = (),
        fit: bool = False,
    ) -> None:
        """Print aligned columns. `right` holds the indexes of those that are numbers.

        With `fit`, the last column is cut to the width of the terminal.
        """
        from recover_fast.cli.text import align

        cells = [[printable(cell) for cell in row] for row in ([header, *rows] if header else rows)]
        lines = [f"  {line}" for line in align(cells, right, self.columns - 2 if fit else None)]
        if header:
            lines[0] = self.styled(lines[0], "bright_black")
        self._write("".join(f"{line}\n" for line in lines).encode())

    def next_step(self, purpose: str, *arguments: str) -> None:
        self.line(f"{purpose}:")
        self.command(*arguments)

    def offer_to_apply(self, *arguments: str) -> None:
        self.next_step("Nothing was changed. To do it", *arguments, "--apply")

    def command(self, *arguments: str) -> None:
        """Print a command to run, quoted so that it can be pasted into a shell."""
        from recover_fast.cli.text import shell_command

        self.line(f"  {shell_command('recover-fast', *arguments)}", color="cyan")

    def stream(self, chunks: Iterable[bytes]) -> None:
        """Print what the caller has made harmless, or is JSON."""
        if not stat.S_ISREG(os.fstat(sys.stdout.fileno()).st_mode):  # A pipe may end in a pager.
            self.end_progress()
        with (
            streams.writing_stdout(),
            open(sys.stdout.fileno(), "wb", buffering=1 << 16, closefd=False) as stdout,
        ):
            stdout.writelines(chunks)

    def page(self, chunks: Iterable[str]) -> None:
        """Print text that the caller has made harmless, on a terminal through the pager."""
        if self.is_terminal:
            self.end_progress()
            # As Git does: keep colours, and leave a short text on the screen.
            os.environ.setdefault("LESS", "FRX")
            click.echo_via_pager(chunks, color=self._color)
        else:
            self.stream(chunk.encode() for chunk in chunks)

    def warning(self, text: str) -> None:
        if text not in self._warnings:
            self._warnings.add(text)
            if len(self._warnings) > _WARNINGS_SHOWN + 1:
                return
            if len(self._warnings) > _WARNINGS_SHOWN:
                text = "and more. `recover-fast scan` names them all."
            with self._bar.aside() if self._bar else contextlib.nullcontext():
                streams.tell(f"Warning: {printable(text)}")

    def error(self, error: RecoverFastError) -> None:
        """As the document, if one was asked for and can be written. Else on standard error."""
        if self.as_json:
            with contextlib.suppress(OSError):
                self.document(
                    {"ok": False, "error": error.code, "message": error.message, "hint": error.hint}
                )
                return
        self._hide_progress()
        streams.settle_stdout()
        lines = [*f"Error: {error.message}".split("\n"), error.hint]
        streams.tell("\n".join(map(printable, lines)))

    def styled(self, text: str, color: str | None = None, bold: bool = False) -> str:
        if self._color and (color or bold):
            return click.style(text, fg=color, bold=bold or None)
        return text

    def resume_progress(self) -> None:
        """Printing hides the bar. This is for long work that follows."""
        if self._bar is not None:
            self._bar.show()

    def end_progress(self) -> None:
        """Must come before anything else takes the terminal."""
        if self._bar is not None:
            self._bar.close()

    def _hide_progress(self) -> None:
        if self._bar is not None:
            self._bar.hide()

    def _write(self, data: bytes) -> None:
        self._hide_progress()
        with streams.writing_stdout():
            sys.stdout.buffer.write(data)
            sys.stdout.buffer.flush()
