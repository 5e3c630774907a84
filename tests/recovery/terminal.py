"""Runs the command as a person does: at a pseudo-terminal."""

import contextlib
import os
import pty
import select
import shlex
import subprocess

from tests.support import COMMAND

_PATIENCE_SECONDS = 30


def on_terminal(*arguments, answers=(), code=None):
    """The lines that a person would see.

    `answers` are pairs of what the screen must show since the last answer, and the line to type.
    In place of a line, a function is called with the process, and returns the line if any.
    """
    screen, terminal = pty.openpty()
    environment = {**os.environ, "NO_COLOR": "1", "TERM": "dumb"}
    command = [*COMMAND, *map(str, arguments)]
    streams = {"stdin": terminal, "stdout": terminal, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, env=environment, **streams) as run:
        os.close(terminal)
        try:
            shown = ""
            for expected, answer in answers:
                question = _read(screen)
                assert _asks(question), shown + question + run.stderr.read().decode()
                assert expected in question, shown + question
                shown += question
                if (line := answer(run) if callable(answer) else answer) is not None:
                    os.write(screen, f"{line}\n".encode())
            shown += _read(screen)
            assert not _asks(shown) or code, shown
            errors = run.communicate(timeout=_PATIENCE_SECONDS)[1].decode()
        finally:
            run.kill()
            os.close(screen)
    assert "Traceback" not in errors, errors
    assert code in (None, run.returncode), shown + errors
    return shown.splitlines()


def _asks(shown):
    return shown.rpartition("\n")[2].startswith("> ")


def _read(screen):
    """Up to the next prompt, or the end."""
    shown = b""
    with contextlib.suppress(OSError):  # How Linux says that the other end has closed.
        while not _asks(shown.decode(errors="ignore")):
            assert select.select([screen], [], [], _PATIENCE_SECONDS)[0], shown
            if not (chunk := os.read(screen, 1 << 16)):
                break
            shown += chunk
    return shown.decode()


def suggested(lines):
    program, *arguments = shlex.split(lines[-1])
    assert program == "recover-fast"
    return arguments
