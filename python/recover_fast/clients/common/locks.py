"""The marks by which clients say that they have a session open."""

import os
import re
from functools import cache, lru_cache

import msgspec
from msgspec import Struct

from recover_fast.system.files import names_in, read_regular
from recover_fast.system.folders import ancestors
from recover_fast.system.journal.usage import lock_is_held, process_is_running
from recover_fast.system.limits import MIB

_UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}")


class _ClaudeProcess(Struct, rename="camel"):
    pid: int
    session_id: str
    proc_start: str | None = None


class Locks:
    """Found from a file's own place, so that a copy of a home is not taken for the original."""

    def __init__(self) -> None:
        self._open_in = cache(_open_in)

    def cover(self, path: str) -> bool:
        """Whether the file belongs, by the ids in its path, to a session that is open."""
        ids = _UUID.findall(path)
        return any(
            not self._open_in(folder).isdisjoint(ids) for folder in _roots(os.path.dirname(path))
        )


@lru_cache(maxsize=256)
def _roots(folder: str) -> list[str]:
    holders = ("projects", "file-history", "sessions", "archived_sessions")
    return [os.path.dirname(p) for p in ancestors(folder) if os.path.basename(p) in holders]


def _open_in(root: str) -> set[str]:
    return _claude_sessions(f"{root}/sessions") | _codex_threads(f"{root}/thread-writer-locks")


def _claude_sessions(folder: str) -> set[str]:
    """Claude Code keeps `PID.json` while it runs, and leaves it behind when it is killed."""
    ids = set()
    for name in names_in(folder):
        if not name.endswith(".json"):
            continue  # Keys lie here too.
        try:
            document = read_regular(os.path.join(folder, name), MIB).data
            process = msgspec.json.decode(document, type=_ClaudeProcess)
        except (OSError, ValueError, RecursionError):
            continue
        if process_is_running(process.pid, process.proc_start):
            ids.add(process.session_id)
    return ids


def _codex_threads(folder: str) -> set[str]:
    """Codex holds a lock on `THREAD.lock` for as long as it has the thread loaded."""
    held = (name for name in names_in(folder) if lock_is_held(os.path.join(folder, name)))
    return {name.removesuffix(".lock") for name in held}
