"""What the archive's commands report."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct


class Result(StrEnum):
    DONE = "done"
    """Or would be, in a dry run."""
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    """For a stated, safe reason."""
    FAILED = "failed"


class Outcome(Struct, frozen=True, gc=False):
    """What became of one session, or of one file that belongs to none."""

    key: str
    result: Result
    files: int = 0
    bytes: int = 0
    reason: str | None = None
    destination: str | None = None


class Report(Struct, kw_only=True):
    ok: bool
    applied: bool
    vault: str
    skipped: int
    failed: int
    files: int
    bytes: int
    """Of the sessions that are `done`."""
    sessions: list[Outcome]
    """All but those with nothing to do or say."""


class Exported(Report, kw_only=True):
    archived: int
    unchanged: int
    new_bytes: int
    """What the vault did not hold yet, before compression. 0 in a dry run."""


class Pruned(Report, kw_only=True):
    pruned: int
    recent: int
    """Sessions that were used after the cutoff."""
    cutoff: datetime
    changes: list[str]
    """For `undo`."""


class Restored(Report, kw_only=True):
    restored: int
    unchanged: int
    output: str | None
    changes: list[str]


class Usage(Struct):
    tool: str
    sessions: int = 0
    bytes: int = 0


class Ran(Struct):
    ok: bool
    tools: list[Usage]
    export: Exported
    prune: Pruned


class Damaged(Struct, frozen=True):
    key: str
    version: int
    current: bool
    """It is the session's latest version."""
    files: list[str]
    healable: bool
    """Each file is still on the disk, perhaps grown, so the next export stores it again."""


class Verified(Struct, kw_only=True):
    ok: bool
    vault: str
    sessions: int
    versions: int
    bytes: int
    damaged: list[Damaged]
    problems: list[str]
    """With the vault's own files."""


def count(outcomes: list[Outcome], result: Result) -> int:
    return sum(outcome.result is result for outcome in outcomes)


def totals(outcomes: list[Outcome], vault: str, applied: bool) -> dict[str, Any]:
    """The fields of a `Report`."""
    done = [outcome for outcome in outcomes if outcome.result is Result.DONE]
    return {
        "ok": not count(outcomes, Result.FAILED),
        "applied": applied,
        "vault": vault,
        "skipped": count(outcomes, Result.SKIPPED),
        "failed": count(outcomes, Result.FAILED),
        "files": sum(outcome.files for outcome in done),
        "bytes": sum(outcome.bytes for outcome in done),
        "sessions": [o for o in outcomes if o.reason or o.result is not Result.UNCHANGED],
    }


def why(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}: {error.filename}" if error.filename else error.strerror
    return getattr(error, "message", None) or str(error)
