"""What a file's name and place under `agents/AGENT` say about it."""

import os
from enum import IntEnum

DATABASE = "openclaw-agent.sqlite"
IMPORTED = "session-sqlite-import-archive"
INDEX = "sessions.json"

_COPIES = (".trajectory.", ".checkpoint.")
_RETIRED = (".jsonl.reset.", ".jsonl.deleted.")


class Place(IntEnum):
    """In order of how current a session's records there are."""

    COPY = 0
    """A trace or a checkpoint, which repeats a session's header but is not a session."""
    IMPORTED = 1
    """An original that the migration to the database set aside."""
    ELSEWHERE = 2
    RETIRED = 3
    SESSIONS = 4
    COLD = 5
    DATABASE = 6

    @classmethod
    def of(cls, path: str) -> "Place":
        if path.endswith(f"{os.sep}{DATABASE}"):
            return cls.DATABASE
        *folders, name = path.rsplit(os.sep, 5)
        if ".jsonl" not in name:
            return cls.ELSEWHERE
        if _COPIES[0] in name or _COPIES[1] in name:
            return cls.COPY
        if IMPORTED in folders:
            return cls.IMPORTED
        if folders[-4:-3] == ["agents"] and folders[-2:] == ["sessions", "cold"]:
            return cls.COLD if name.endswith(".jsonl.zst") else cls.ELSEWHERE
        if _RETIRED[0] in name or _RETIRED[1] in name:
            return cls.RETIRED
        in_sessions = folders[-3:-2] == ["agents"] and folders[-1] == "sessions"
        is_current = in_sessions and name.endswith((".jsonl", ".jsonl.zst"))
        return cls.SESSIONS if is_current else cls.ELSEWHERE


def cold_folder(database: str) -> str:
    return os.path.join(os.path.dirname(os.path.dirname(database)), "sessions", "cold")
