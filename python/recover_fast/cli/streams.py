"""Standard output and error, which may be closed, full, or read by a program that has gone."""

import contextlib
import os
import sys
from collections.abc import Iterator
from typing import TextIO

import click


def open_missing() -> None:
    """A stream that was closed, as by `>&-`, would give its number to the next file we open."""
    for name, mode in (("stdin", "r"), ("stdout", "w"), ("stderr", "w")):
        if getattr(sys, name) is None:
            setattr(sys, name, open(os.devnull, mode))  # noqa: SIM115 - It lasts as we do.


def abandon(stream: TextIO) -> None:
    """Whatever else is written to it, up to the interpreter's last flush, goes nowhere."""
    with open(os.devnull, "wb") as nowhere:
        os.dup2(nowhere.fileno(), stream.fileno())


@contextlib.contextmanager
def writing_stdout() -> Iterator[None]:
    """If the reader has gone, as `head` does, the command still finishes and gives its own code."""
    try:
        yield
    except BrokenPipeError:
        abandon(sys.stdout)
    except OSError as error:
        error.filename = error.filename or "standard output"
        raise


def settle_stdout() -> None:
    """Drop what could not be written, so that it does not fail once more at exit."""
    try:
        sys.stdout.flush()
    except OSError:
        abandon(sys.stdout)


def tell(text: str) -> None:
    """Print a line on standard error. If that cannot be done, the work matters more."""
    try:
        click.echo(text, err=True)
    except OSError:
        abandon(sys.stderr)
