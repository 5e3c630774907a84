"""Puts another client's tool calls in a form that Claude Code shows.

Its screen leaves out a call to a tool that it does not know, unless that is named like an MCP tool.
"""

import shlex
from typing import Any

from recover_fast.clients.edits import Hunk, Outcome, Patch, Replace, Run, Write
from recover_fast.clients.writing import FOREIGN_TOOL, Result, as_object, preview
from recover_fast.model import Client

_LONGEST_NAME = 64


def name_and_input(result: Result) -> tuple[str, dict[str, Any]]:
    """One call stays one call, so a patch to several places keeps its own name."""
    call = result.call
    if call.origin is Client.CLAUDE_CODE or call.tool.startswith("mcp__"):
        return call.tool, as_object(call.arguments)
    match _only_work(result):
        case Run(command, str(folder)):
            return "Bash", {"command": f"cd {shlex.quote(folder)} && {command}"}
        case Run(command):
            return "Bash", {"command": command}
        case Write(path, text):
            return "Write", {"file_path": path, "content": text}
        case Replace(path, old, new, everywhere):
            change = {"old_string": old, "new_string": new, "replace_all": everywhere}
            return "Edit", {"file_path": path, **change}
    name = FOREIGN_TOOL.format(call.origin) + call.tool
    return name[:_LONGEST_NAME], as_object(call.arguments)


def shown_result(name: str, result: Result) -> object:
    """The `toolUseResult` from which the screen draws an output or a diff. None for none."""
    if result.failed or name.startswith("mcp__"):
        return preview(result.text)
    if name == "Bash":
        return {"stdout": preview(result.text), "stderr": "", "interrupted": False}
    match name, result.work and _only_work(result):
        case "Write", Write(path, text):
            before: dict[str, object] = {"structuredPatch": [], "originalFile": None}
            return {"type": "create", "filePath": path, "content": text, **before}
        case "Edit", Replace(path, old, new, everywhere, hunks):
            return {
                "filePath": path,
                "oldString": old,
                "newString": new,
                "originalFile": None,
                "structuredPatch": [_structured(hunk) for hunk in hunks],
                "userModified": False,
                "replaceAll": everywhere,
            }
    return None


def _only_work(result: Result) -> Run | Write | Replace | None:
    match result.work:
        case [Run() as run] if run.outcome is not Outcome.RUNNING:
            return run
        case [Write() | Replace() as change]:
            return change
        case [Patch(path, [hunk])] if hunk.old:
            old, new = ("".join(f"{line}\n" for line in side) for side in (hunk.old, hunk.new))
            return Replace(path, old, new, hunks=[hunk])
    return None


def _structured(hunk: Hunk) -> dict[str, object]:
    return {
        "oldStart": hunk.old_start or 1,
        "oldLines": len(hunk.old),
        "newStart": hunk.new_start or 1,
        "newLines": len(hunk.new),
        "lines": hunk.lines,
    }
