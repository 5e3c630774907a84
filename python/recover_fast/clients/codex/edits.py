"""What Codex's commands and patches did to files."""

import os
import re
import shlex
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from recover_fast.clients import edits
from recover_fast.clients.codex import CodexFacts
from recover_fast.clients.common.patches import apply_patch, unified_hunks
from recover_fast.clients.edits import (
    Call,
    Checkout,
    Dated,
    Delete,
    Dialect,
    Move,
    Operation,
    Outcome,
    Patch,
    Run,
    Touch,
    Write,
)
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Client, Event, Session

_HARMLESS = edits.names(
    """
    close_agent followup_task get_goal list_agents list_dir list_mcp_resource_templates
    list_mcp_resources grep_files read_file read_mcp_resource request_user_input resume_agent
    send_input send_message spawn_agent tool_search update_goal update_plan view_image wait_agent
    web_search
    """
)
_PREAMBLE = re.compile(r"(?:(?:Chunk ID|Wall time|Process|Exit code|Original|Total).*\n)+Output:\n")
_CUT = re.compile(r"truncated|omitted|Total output lines")
_KEPT_OUTPUT = 500_000
"""Near a megabyte, the client drops output with no mark."""
_ENDINGS = {"completed": Outcome.DONE, "failed": Outcome.FAILED, "declined": Outcome.REFUSED}


class _Git(Struct):
    commit_hash: str | None = None


class _Header(Struct):
    git: _Git | None = None


class _Record(Struct):
    payload: _Header | None = None


def _items(call: Call) -> list[dict[str, Any]]:
    """The commands and patches that ended during the call, where the client recorded them."""
    details = call.result and call.result.details
    return details if isinstance(details, list) else []


def _of_items(call: Call) -> list[Operation]:
    operations: list[Operation] = []
    for item in _items(call):
        outcome = _ENDINGS.get(item["status"], Outcome.UNKNOWN)
        if item["type"] == "CommandExecution":
            if outcome is Outcome.DONE and item["exit_code"]:
                outcome = Outcome.FAILED
            output = item["aggregated_output"]
            cwd = _folder(item["cwd"]) if item["cwd"] else call.cwd
            operations.append(_run(call, item["command"], cwd, outcome, output))
        elif outcome is Outcome.DONE and isinstance(item["changes"], dict):
            for path, change in item["changes"].items():
                operations += _of_change(path, change)
        elif outcome is not Outcome.REFUSED:
            # A patch that got this far passed its checks, so some of it may have been written.
            changes = item["changes"]
            operations += map(Touch, changes) if isinstance(changes, dict) else [Touch()]
    return operations


def _of_change(path: str, change: Any) -> list[Operation]:
    match change:
        case {"type": "add", "content": str(text)}:
            return [Write(path, text)]
        case {"type": "delete", "content": str(text)}:
            return [edits.Sight(path, text, verbatim=True), Delete(path)]
        case {"type": "delete"}:
            return [Delete(path)]
        case {"type": "update", "unified_diff": str(diff), "move_path": str(target)}:
            return [Patch(path, unified_hunks(diff.split("\n\nMoved to: ")[0])), Move(path, target)]
        case {"type": "update", "unified_diff": str(diff)} if hunks := unified_hunks(diff):
            return [Patch(path, hunks)]
    return [Touch(path)]


def _folder(url: str) -> str:
    if not url.startswith("file://"):
        return url
    path = url.removeprefix("file://")
    if "%" in path:
        from urllib.parse import unquote

        path = unquote(path)
    return path[1:] if edits.is_windows(path[1:]) else path


def _run(
    call: Call, command: Any, cwd: str | None, outcome: Outcome, output: str | None
) -> Operation:
    match command:
        case [str(shell), "-c" | "-lc", str(script)] if os.path.basename(shell) in ("bash", "zsh"):
            command = script
        case list():
            command = shlex.join(map(str, command))
    if not isinstance(command, str):
        return Touch()
    verbatim = output is not None and len(output) < _KEPT_OUTPUT and not call.get("tty")
    return Run(command, cwd, outcome, output or "", verbatim and not _CUT.search(output or ""))


def _command(call: Call) -> list[Operation]:
    if _items(call):
        return _of_items(call)
    preamble = _PREAMBLE.match(call.output)
    head = preamble[0] if preamble else ""
    outcome = Outcome.RUNNING if "Process running" in head else call.outcome
    folder = call.text("workdir", "working_directory")
    cwd = edits.resolved(folder, call.cwd) if folder else call.cwd
    run = _run(call, call.get("cmd", "command"), cwd, outcome, call.output[len(head) :])
    if isinstance(run, Run) and (_CUT.search(head) or not (head or call.tool == "shell")):
        run.verbatim = False
    return [run]


def _patch(call: Call) -> list[Operation]:
    if _items(call):
        return _of_items(call)
    head, changes = call.output[:200], apply_patch(call)
    if call.outcome is Outcome.UNKNOWN or (call.outcome is Outcome.DONE and "Success" in head):
        return changes
    if re.search("Failed to (?:write|delete|remove|create)", call.output):  # It stopped half-way.
        return edits.as_unreadable(changes)
    if call.outcome is Outcome.FAILED or re.search("(?i)fail|reject|invalid", head):
        return []
    return [*changes, *edits.as_unreadable(changes)]


def _script(call: Call) -> list[Operation]:
    """Code mode. The JavaScript is not read for what it did, only for what was not recorded."""
    script = call.arguments if isinstance(call.arguments, str) else ""
    used = [name for name in re.findall(r"\btools\b\.?(\w*)[(\[]", script) if name not in _HARMLESS]
    operations = _of_items(call)
    if "Promise." in script:  # They ran side by side, in no known order.
        for operation in operations:
            if isinstance(operation, Run) and operation.outcome is Outcome.DONE:
                operation.outcome = Outcome.UNKNOWN
    was_rejected = "apply_patch verification failed" in call.output
    is_recorded = set(used) <= {"exec_command", "shell_command", "apply_patch"}
    if not is_recorded or len(used) > len(_items(call)) + was_rejected:
        operations.append(Touch(goes_on=not call.output.startswith("Script failed")))
    return operations


def _input(call: Call) -> list[Operation]:
    """Keys sent to a running command. Sending none only asks for its output."""
    return [Touch()] if call.get("chars") else []


def _notices(event: Event, _: Session) -> list[Operation]:
    typed = re.match(r"(?s)\s*<user_shell_command>\s*<command>(.*?)</command>", event.text)
    return [Run(typed[1], None, Outcome.UNKNOWN)] if typed else []


def _checkout(session: Session, context: ReadContext) -> Iterator[Dated]:
    for _, record in context.records(session.path, _Record, CodexFacts):
        git = record.payload and record.payload.git
        if git and git.commit_hash and session.started_at:
            yield session.started_at, Checkout(git.commit_hash)
        break  # Only the first header is its own.


DIALECT = Dialect(
    file_tools={"write_stdin": _input},
    command_tools={
        **dict.fromkeys(("exec_command", "shell", "shell_command", "local_shell"), _command),
        "apply_patch": _patch,
        "exec": _script,
        "wait": _of_items,
    },
    harmless_tools=_HARMLESS,
    notices=_notices,
    beside=_checkout,
    tools_with_own_records=("local_shell", "web_search"),
    takes_tools_of=Client.CLAUDE_CODE,
)
