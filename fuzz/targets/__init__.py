"""One module a target. Whatever its `check` raises is a finding."""

import contextlib
import os

from recover_fast import RecoverFastError

LONG_AGO = (1_700_000_000, 1_700_000_000)
WRITABLE_CLIENTS = ("claude-code", "codex", "gemini-cli", "copilot", "opencode")


def refusal_allowed():
    return contextlib.suppress(RecoverFastError)


def files_in(folder):
    return sorted(path for path in folder.rglob("*") if path.is_file())


def age(folder):
    """A file that was written this instant may be waited for, or taken to be in use."""
    for path in files_in(folder):
        os.utime(path, LONG_AGO)
