"""Questions at a terminal. None has an answer by default, so Enter alone approves nothing."""

import contextlib
from collections.abc import Iterator, Mapping

import click

from recover_fast.cli.output import Output
from recover_fast.system.text import printable


class Stopped(Exception):  # noqa: N818 - It is no error.
    """The person chose to go on later."""


def choose(question: str, choices: Mapping[str, str], out: Output) -> str:
    """The key of one of `choices`, typed as that key or as its whole label."""
    offered = {**choices, "q": "quit"}
    out.line(question, bold=True)
    out.line("  " + "  ".join(f"[{key}] {label}" for key, label in offered.items()))
    while True:
        answer = _read().lower()
        key = next((key for key, label in offered.items() if answer in (key, label)), None)
        if key == "q":
            raise Stopped
        if key is not None:
            return key
        out.line(f"Type one of: {', '.join(offered)}")


def confirm(question: str, out: Output) -> bool:
    return choose(question, {"y": "yes", "n": "no"}, out) == "y"


def ask(question: str, out: Output, start: str = "") -> str:
    """A line of text. `start` is there to be edited, and is the answer if the line is empty."""
    out.line(question, bold=True)
    answer = _read(printable(start))
    if answer.lower() in ("q", "quit"):
        raise Stopped
    return answer or start


def _read(start: str = "") -> str:
    while True:
        try:
            with _line_editing(start):
                return input("> ").strip()
        except UnicodeDecodeError:
            click.echo("That was not valid text. Type it again.")
        except EOFError:
            click.echo()
            raise Stopped from None


@contextlib.contextmanager
def _line_editing(text: str) -> Iterator[None]:
    try:
        import readline
    except ImportError:  # Python can be built without it.
        yield
        return
    readline.set_startup_hook(lambda: readline.insert_text(text))
    try:
        yield
    finally:
        readline.set_startup_hook(None)
