"""The two forms of patch that clients record: unified diffs, and `*** Begin Patch`."""

import re

from recover_fast.clients.edits import Call, Delete, Hunk, Move, Operation, Patch, Touch, Write

_HUNK_HEADER = re.compile(r"(?m)^@@ -(\d{1,9})(?:,\d+)? \+(\d{1,9})(?:,\d+)? @@.*\n")
_FILE_HEADER = re.compile(r"(?m)^\*\*\* (Add|Update|Delete) File: (.+)\n")
_MOVE = "*** Move to: "


def unified_hunks(diff: str) -> list[Hunk]:
    """The hunks of one file's diff."""
    _, *pieces = _HUNK_HEADER.split(diff)
    return [
        Hunk(body.rstrip("\n").split("\n"), int(old), int(new))
        for old, new, body in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True)
    ]


def apply_patch(call: Call) -> list[Operation]:
    text = call.arguments if isinstance(call.arguments, str) else None
    return patch_operations(text or call.text("input", "patchText", "patch") or "")


def patch_operations(patch: str) -> list[Operation]:
    body, end, _ = patch.rpartition("\n*** End Patch")
    _, *pieces = _FILE_HEADER.split(f"{body}\n")
    if not end or not pieces or "\r" in patch:
        return [Touch()]
    operations: list[Operation] = []
    for action, name, text in zip(pieces[::3], pieces[1::3], pieces[2::3], strict=True):
        path, lines = name.strip(), text.split("\n")[:-1]
        if action == "Delete":
            operations.append(Delete(path))
        elif action == "Update":
            operations += _update(path, lines)
        elif all(line.startswith("+") for line in lines):
            operations.append(Write(path, "".join(f"{line[1:]}\n" for line in lines)))
        else:
            operations.append(Touch(path))
    return operations


def _update(path: str, lines: list[str]) -> list[Operation]:
    moves: list[Operation] = []
    if lines and lines[0].startswith(_MOVE):
        moves.append(Move(path, lines.pop(0).removeprefix(_MOVE).strip()))
    hunks = [Hunk([])]
    for line in lines:
        if line.startswith("@@"):
            if hunks[-1].lines:
                hunks.append(Hunk([]))
            hunks[-1].anchors += (line[3:],) if line[3:] else ()
        elif line == "*** End of File":
            hunks[-1].at_end = True
        elif line[:1] in ("", " ", "+", "-"):
            hunks[-1].lines.append(line)
        else:
            return [Touch(path), *moves]
    return [Patch(path, [hunk for hunk in hunks if hunk.lines]), *moves]
