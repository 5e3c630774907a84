"""The full-screen session browser. It shows and asks; the features decide and do."""

import os
import sys
from importlib.util import find_spec

import click

from recover_fast.cli.output import Output
from recover_fast.cli.text import shell_command
from recover_fast.errors import RecoverFastError
from recover_fast.sessions.filters import Filters
from recover_fast.system import signals
from recover_fast.system.settings import Settings

TEXTUAL = "textual>=8.2"
THEME = "ansi-dark"
"""It takes the terminal's own colours, so it suits a light terminal too."""


def run(filters: Filters | None, settings: Settings, out: Output) -> None:
    """Run the browser. A client that was asked for starts once the terminal is handed back."""
    _require_terminal(out)
    _require_textual()
    from recover_fast.browse.app import Browser

    out.end_progress()
    browser = Browser(filters, settings, out.shared_options)
    signals.interrupt_on_stop(even_if_ignored=True)  # Textual spins on a terminal that has closed.
    with signals.deferred(browser.wind_up):
        departure = browser.run()
    for line in dict.fromkeys(browser.printed_at_exit):
        out.line(line)
    if departure:
        departure(out)
    elif browser.return_code:
        raise click.exceptions.Exit(browser.return_code)


def _require_terminal(out: Output) -> None:
    # Textual draws on stderr.
    is_terminal = all(stream and stream.isatty() for stream in (sys.stdin, sys.stdout, sys.stderr))
    if not is_terminal or os.environ.get("TERM") == "dumb":
        listing = shell_command("recover-fast", "list", *out.shared_options)
        raise RecoverFastError(
            "terminal_required",
            "`browse` needs a full terminal for its input and output, and this is not one.",
            f"Run it in a terminal, or use `{listing}`, `search` and `show`.",
        )


def _require_textual() -> None:
    try:
        from textual.theme import BUILTIN_THEMES
    except ImportError:
        pass
    else:
        if THEME in BUILTIN_THEMES:  # Older releases lack it.
            return
    # An environment that uv made has no pip.
    with_pip = (sys.executable, "-m", "pip", "install")
    install = with_pip if find_spec("pip") else ("uv", "pip", "install", "--python", sys.executable)
    raise RecoverFastError(
        "textual_missing",
        f"`browse` needs the library {TEXTUAL}, which is not installed. Other commands do not.",
        f"To install it: {shell_command(*install, TEXTUAL)}",
    )
