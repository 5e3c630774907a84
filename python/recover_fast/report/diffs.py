"""What a tool call changed, as diffs to show."""

import difflib
from collections.abc import Iterable, Iterator
from itertools import groupby

from msgspec import Struct

from recover_fast.clients.common.patches import unified_hunks
from recover_fast.clients.edits import Change, Delete, Hunk, Move, Operation, Patch, Replace, Write

_MOST_COMPARISONS = 40_000  # Matching lines is quadratic. Past this, old is simply followed by new.


class Diff(Struct, gc=False):
    path: str
    action: str
    runs: list[tuple[str, str]] = []
    """Consecutive lines with the same sign, which is `@` for a hunk's place."""
    added: int = 0
    removed: int = 0
    lines: int = 0


def diffs_of(operations: Iterable[Operation], cwd: str | None) -> list[Diff]:
    changes = [each for each in operations if isinstance(each, Change)]
    diffs = [diff for diff in map(_diff, changes) if diff]
    for diff in diffs if cwd else ():
        diff.path = diff.path.removeprefix(f"{cwd}/")
    return diffs


def _diff(change: Change) -> Diff | None:
    match change:
        case Write(path, diff=diff) if diff and (hunks := unified_hunks(diff)):
            return _of_hunks(path, "written", hunks)
        case Write(path, text):
            text = text.removesuffix("\n")
            count = text.count("\n") + bool(change.text)
            runs = [("+", "+" + text.replace("\n", "\n+"))] if count else []
            return Diff(path, "written", runs, count, 0, count)
        case Replace(path, old, new, everywhere, hunks):
            action = "edited throughout" if everywhere else "edited"
            return _of_hunks(path, action, hunks or [Hunk(list(_compared(old, new)))])
        case Patch(path, hunks):
            return _of_hunks(path, "edited", hunks)
        case Delete(path):
            return Diff(path, "deleted")
        case Move(path, target):
            return Diff(path, f"moved to {target}")
    return None


def _of_hunks(path: str, action: str, hunks: list[Hunk]) -> Diff:
    diff = Diff(path, action)
    for hunk in hunks:
        if hunk.new_start or hunk.anchors or diff.runs:
            place = f"line {hunk.new_start}" if hunk.new_start else " ".join(hunk.anchors)
            diff.runs.append(("@", f"@@ {place}"))
        for sign, group in groupby(hunk.lines, lambda line: line[:1]):
            lines = list(group)
            diff.runs.append((sign, "\n".join(lines)))
            diff.added += len(lines) * (sign == "+")
            diff.removed += len(lines) * (sign == "-")
        diff.lines += len(hunk.lines)
    return diff


def _compared(old_text: str, new_text: str) -> Iterator[str]:
    old, new = (text.split("\n") if text else [] for text in (old_text, new_text))
    matches = [(len(old), len(new), 0)]
    if len(old) * len(new) <= _MOST_COMPARISONS:
        matches = [*difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()]
    old_at = new_at = 0
    for old_start, new_start, count in matches:
        yield from (f"-{line}" for line in old[old_at:old_start])
        yield from (f"+{line}" for line in new[new_at:new_start])
        old_at, new_at = old_start + count, new_start + count
        yield from (f" {line}" for line in old[old_start:old_at])
