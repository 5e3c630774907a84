"""Commands that can be pasted into a shell."""

import os
import shlex


def shell_command(*arguments: str) -> str:
    return " ".join(map(_quoted, arguments))


def _quoted(argument: str) -> str:
    if argument.isprintable():
        return shlex.quote(argument)
    # Spelled in escapes, a name with control characters is both safe to show and still exact.
    escaped = "".join(f"\\x{byte:02x}" for byte in os.fsencode(argument))
    return f"$'{escaped}'"
