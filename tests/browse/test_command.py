"""The real command, on a real pseudo-terminal."""

import fcntl
import os
import pty
import shlex
import struct
import subprocess
import sys
import termios

import pytest

from tests.strength.terminal import read_until
from tests.support import COMMAND, write

_PATIENCE_SECONDS = 60
_LEAVING_FULL_SCREEN = "\x1b[?1049l"


def run_browser(*exchanges, code=0, **variables):
    """What is printed after the full screen. Each exchange is text to wait for, and keys."""
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 160, 0, 0))
    environment = {**os.environ, "TERM": "xterm-256color", **variables}
    streams = dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    with subprocess.Popen([*COMMAND, "browse"], env=environment, **streams) as run:
        os.close(terminal)
        try:
            for expected, keys in exchanges:
                assert expected in (shown := read_until(screen, expected)), shown
                os.write(screen, keys.encode())
            rest = read_until(screen, None)
            assert run.wait(_PATIENCE_SECONDS) == code, rest
        finally:
            run.kill()
            os.close(screen)
    assert _LEAVING_FULL_SCREEN in rest or not exchanges
    return rest.rpartition(_LEAVING_FULL_SCREEN)[2]


@pytest.mark.parametrize(
    ("exchanges", "started"),
    [
        ([("refunds", "r"), ("run it", "y")], "claude ran in {} with: --resume "),
        ([("refunds", "n"), ("choose", "2"), ("run it", "y")], "codex ran in {} with: --cd "),
        (
            [("refunds", "o"), ("choose", "1"), ("go ahead", "y"), ("run it", "y")],
            "Read the handoff in",
        ),
        (
            [("refunds", "m"), ("choose", "1"), ("do it", "y"), ("start codex", "y")],
            "codex ran in {} with: resume ",
        ),
    ],
    ids=["resume", "new", "handoff", "migrate"],
)
def test_a_client_starts_after_the_terminal_is_handed_back(lived_in, exchanges, started):
    printed = run_browser(*exchanges)
    assert started.format(lived_in / "src/storefront") in printed
    assert {"icanon", "echo"} <= set(printed.split())


def test_a_copied_path_is_printed_for_a_terminal_that_ignores_copying(lived_in):
    printed = run_browser(("refunds", "c"), ("print it", "y"))
    assert f"@{lived_in}/.claude/projects/" in printed


def test_keys_right_behind_the_slash_go_into_the_search(lived_in):
    run_browser(("refunds", "/homebrew"), ("1 of 15", "\x03"), code=130)


def test_without_textual_it_says_how_to_install_it(tmp_path):
    write(tmp_path / "textual.py", "raise ModuleNotFoundError('textual')")
    printed = run_browser(code=2, PYTHONPATH=str(tmp_path))
    command = shlex.split(printed.partition("To install it:")[2])
    assert sys.executable in command
    assert command[-1].startswith("textual>=")


def test_without_a_terminal_it_points_to_list(cli):
    assert "recover-fast list" in cli.run("browse", code=2, stdin=subprocess.DEVNULL).stderr
    assert "needs a full terminal" in run_browser(code=2, TERM="dumb")
