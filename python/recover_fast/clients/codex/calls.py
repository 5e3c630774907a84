"""The items from which Codex draws a tool call. The model never sees them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Any
from urllib.parse import quote

from recover_fast.clients.edits import Delete, Hunk, Move, Outcome, Patch, Replace, Run, Write
from recover_fast.clients.writing import Result, Work, as_object, preview

Item = dict[str, Any]


def items_of(result: Result, cwd: str) -> list[Item]:
    """Commands and file changes where the call was just that, else one call of an outside tool."""
    if not result.work:
        return [_outside_call(result)]
    items: list[Item] = []
    for work in result.work:
        if isinstance(work, Run):
            items.append(_command(work, result, cwd))
            continue
        if not items or "changes" not in items[-1]:
            status = "failed" if result.failed and len(result.work) == 1 else "completed"
            items.append({"type": "FileChange", "changes": {}, "status": status})
        _add_change(items[-1]["changes"], work)
    for number, item in enumerate(items):
        item["id"] = f"{result.call.id}-{number}" if number else result.call.id
    return items


def _command(run: Run, result: Result, cwd: str) -> Item:
    is_alone = len(result.work) == 1
    failed = result.failed if is_alone else run.outcome is Outcome.FAILED
    folder = run.cwd if run.cwd and run.cwd.startswith("/") else cwd
    return {
        "type": "CommandExecution",
        "command": ["bash", "-lc", run.command],
        "cwd": _folder_url(folder),
        "parsed_cmd": [{"type": "unknown", "cmd": run.command}],
        "source": "agent",
        "status": "failed" if failed else "completed",
        "aggregated_output": result.text if is_alone else run.output,
        "exit_code": None if failed else 0,
    }


@lru_cache(maxsize=64)
def _folder_url(folder: str) -> str:
    return f"file://{quote(folder)}"


def _add_change(changes: dict[str, Item], work: Work) -> None:
    if isinstance(work, (Replace, Patch)):
        change = changes.setdefault(work.path, _update())
        change["unified_diff"] = change.get("unified_diff", "") + "".join(_diff(work.hunks))
    elif isinstance(work, Write):
        changes[work.path] = {"type": "add", "content": work.text}
    elif isinstance(work, Delete):
        changes[work.path] = {"type": "delete", "content": ""}
    elif isinstance(work, Move):
        changes.setdefault(work.path, _update())["move_path"] = work.target


def _update() -> Item:
    return {"type": "update", "unified_diff": "", "move_path": None}


def _diff(hunks: list[Hunk]) -> Iterator[str]:
    """A hunk that was placed by its context has no line numbers, so they are counted from 1."""
    line = 1
    for hunk in hunks:
        rows = [row or " " for row in hunk.lines if row[:1] != "\\"]
        body = "\n".join(["", *rows, ""])
        old, new = len(rows) - body.count("\n+"), len(rows) - body.count("\n-")
        yield f"@@ -{hunk.old_start or line},{old} +{hunk.new_start or line},{new} @@{body}"
        line += max(old, new) + 1


def _outside_call(result: Result) -> Item:
    call, text = result.call, preview(result.text)
    item = {
        "type": "McpToolCall",
        "id": call.id,
        "server": call.origin,
        "tool": call.tool,
        "arguments": as_object(call.arguments),
    }
    if result.failed:
        return item | {"status": "failed", "error": {"message": text}}
    return item | {"status": "completed", "result": {"content": [{"type": "text", "text": text}]}}
