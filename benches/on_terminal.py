"""Runs a command on a terminal until it shows some text. Usage: on_terminal.py REGEX PROGRAM...

Prints what matched. The command is killed then, so that its time ends with that screen.
"""

import fcntl
import os
import re
import signal
import struct
import sys
import termios

LINES, COLUMNS = 40, 160


def main(pattern: str, *argv: str) -> None:
    pid, screen = os.forkpty()
    if pid == 0:
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", LINES, COLUMNS, 0, 0))
        os.execve(argv[0], argv, {**os.environ, "TERM": "xterm-256color"})
    shown = b""
    try:
        while not (match := re.search(pattern.encode(), shown)):
            if not (chunk := os.read(screen, 1 << 16)):
                raise OSError
            shown += chunk
    except OSError:  # How Linux says that the other end has closed.
        sys.exit(f"It ended with: {shown[-200:]!r}")
    finally:
        os.kill(pid, signal.SIGKILL)
        os.waitpid(pid, 0)
    os.write(1, match[0])


if __name__ == "__main__":
    main(*sys.argv[1:])
