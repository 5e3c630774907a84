"""The desktop's clipboard, for terminals that ignore the escape code that copies (OSC 52)."""

import contextlib
import os
import subprocess

from recover_fast.system.executables import find_program

_SECONDS = 2
_PROGRAMS = (
    (("pbcopy",), None),
    (("wl-copy",), "WAYLAND_DISPLAY"),
    (("xclip", "-selection", "clipboard"), "DISPLAY"),
    (("xsel", "--clipboard", "--input"), "DISPLAY"),
)
"""Each with the variable that is set where it can work."""


def copy_with_program(text: str) -> bool:
    """Whether some program took the text. Over SSH none is tried: the user's desk is elsewhere."""
    for argv, variable in () if os.environ.get("SSH_CONNECTION") else _PROGRAMS:
        program = find_program(argv[0])
        if program and (variable is None or os.environ.get(variable)):
            with contextlib.suppress(OSError, subprocess.SubprocessError):
                subprocess.run(
                    argv,
                    executable=program,
                    input=os.fsencode(text),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    timeout=_SECONDS,
                    check=True,
                )
                return True
    return False
