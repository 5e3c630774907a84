"""A command on a pseudo-terminal of its own, so that Ctrl-C and a hang-up are the real ones."""

import contextlib
import fcntl
import os
import pty
import select
import struct
import subprocess
import termios
import time
from pathlib import Path

from tests.strength.sample import HANG_SECONDS

CTRL_C = "\x03"
HANG_UP = None
PROMPT = "> "
FULL_SCREEN, _NORMAL_SCREEN = "\x1b[?1049h", "\x1b[?1049l"


def converse(sample, arguments, exchanges, *, through=(), **options):
    """Each exchange is text to wait for, and then keys to type, a signal to send, or `HANG_UP`.

    What the screen got is both `stdout` and `stderr`. The terminal must be left as it was found.
    With no exchanges there is no terminal.
    """
    if not exchanges:
        return sample.run(arguments, through=through, **options)
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 40, 160, 0, 0))
    modes = termios.tcgetattr(screen)
    options |= dict.fromkeys(("stdin", "stdout", "stderr"), terminal)
    options["env"] = sample.environment | {"TERM": "xterm-256color", "NO_COLOR": "1"}
    process = sample.start(arguments, through=("setsid", "--ctty", *through), **options)
    os.close(terminal)
    with process, open(screen, "r+b", buffering=0) as keyboard:
        try:
            shown = "".join(_exchange(process, keyboard, *each) for each in exchanges)
            if not keyboard.closed:
                shown += read_until(keyboard.fileno(), None)
                assert termios.tcgetattr(keyboard) == modes, shown[-2000:]
                assert shown.rfind(FULL_SCREEN) <= shown.rfind(_NORMAL_SCREEN), shown[-2000:]
            process.wait(HANG_SECONDS)
        finally:
            process.kill()
    shown = shown.replace("\r\n", "\n")
    return subprocess.CompletedProcess(process.args, process.returncode, shown, shown)


def _exchange(process, keyboard, expected, answer):
    shown = read_until(keyboard.fileno(), expected)
    assert expected in shown, shown[-2000:]
    if expected == PROMPT:
        _wait_until_asleep(process)
    if answer is HANG_UP:
        keyboard.close()
    elif isinstance(answer, str):
        keyboard.write(answer.encode())
    else:
        os.killpg(process.pid, answer)
    return shown


def _wait_until_asleep(process):
    """Python's `input` misses a signal that comes between its prompt and its wait for a key."""
    status = Path(f"/proc/{process.pid}/stat")
    while status.read_text().rpartition(") ")[2][0] in "RD":
        time.sleep(0.005)


def read_until(screen, expected):
    shown = b""
    with contextlib.suppress(OSError):  # How Linux says that the other end has closed.
        while expected is None or expected.encode() not in shown:
            assert select.select([screen], [], [], HANG_SECONDS)[0], (expected, shown[-2000:])
            if not (chunk := os.read(screen, 1 << 16)):
                break
            shown += chunk
    return shown.decode(errors="replace")
