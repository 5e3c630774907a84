"""What Claude Code's tools did to files."""

import re

from recover_fast.clients import edits
from recover_fast.clients.claude_code.backups import backups
from recover_fast.clients.common.values import as_dict
from recover_fast.clients.edits import (
    Call,
    Checkout,
    Delegate,
    Dialect,
    Excerpt,
    Hunk,
    Operation,
    Outcome,
    Replace,
    Run,
    Sight,
    Touch,
    Write,
)
from recover_fast.model import Event, Session

_DEFAULT_READ_LINES = 2_000
_KEPT_OUTPUT = 30_000
_GIT_STATUS = (
    r"(?s)This is the git status at the start.{,1000}?\nStatus:\n(.{,50000}?)"
    r"\n\nRecent commits:\n([0-9a-f]{7,64}) "
)


def _read(call: Call) -> list[Operation]:
    path = call.path
    if not path or path.endswith((".ipynb", ".pdf")):  # These are shown rendered.
        return []
    file = as_dict(call.details.get("file"))
    match file:
        case {"content": str(text), "startLine": int(start), "totalLines": int(total)}:
            lines = text.split("\n")
            if file.get("truncatedByTokenCap") or file.get("numLines") != len(lines):
                lines.pop()
            return [Excerpt(path, max(start, 1), lines, total)] if total else [Sight(path, "")]
    # A subagent's transcript has only what the model was shown.
    separator = "→" if "→" in call.output[:12].partition("\t")[0] else "\t"
    start, lines, rest = edits.numbered_lines(call.output, separator)
    limit = call.get("limit")
    asked = limit if isinstance(limit, int) else _DEFAULT_READ_LINES
    is_reminder = rest.lstrip().startswith("<system-reminder>")
    is_cut = len(lines) == asked or re.search("(?i)truncat|partial|offset", rest)
    ended = not is_cut and (is_reminder or not rest.strip())
    return [Excerpt(path, start, lines, start + len(lines) - 1 if ended else None)] if lines else []


def _write(call: Call) -> list[Operation]:
    text = call.details.get("content")  # The user may have changed it before accepting.
    return [Write(call.path, text)] if call.path and isinstance(text, str) else edits.write(call)


def _edit(call: Call) -> list[Operation]:
    details, path = call.details, call.path
    steps = [edits.replacement(part) for part in edits.parts(call, "edits")]
    if not path or not steps:
        return [Touch(path)]
    match details:
        case {"oldString": str(old), "newString": str(new)}:
            everywhere = details.get("replaceAll", call.get("replace_all")) is True
            steps = [Replace(path, old, new, everywhere)]
    before = details.get("originalFile", details.get("originalFileContents"))
    operations: list[Operation] = [Sight(path, before)] if isinstance(before, str) else []
    for step in steps:
        if isinstance(step, Replace):
            step.keeps_crlf = True
            step.hunks = _hunks(details.get("structuredPatch")) if len(steps) == 1 else []
    is_unrecorded = details.get("userModified") and not details.get("structuredPatch")
    return [*operations, *steps, *([Touch(path)] if is_unrecorded else [])]


def _hunks(patch: object) -> list[Hunk]:
    hunks = []
    for hunk in patch if isinstance(patch, list) else ():
        match hunk:
            case {"lines": list(lines), "oldStart": int(old), "newStart": int(new)}:
                hunks.append(Hunk(list(map(str, lines)), old, new))
    return hunks


def _bash(call: Call) -> list[Operation]:
    details = call.details
    running = "backgroundTaskId" in details or "in background with ID" in call.output[:500]
    operations = edits.run(call, running=running)
    if isinstance(run := operations[0], Run) and run.outcome is Outcome.DONE:
        # The client reports some exit codes, such as grep's 1, as a success with a remark.
        if details.get("interrupted") or details.get("returnCodeInterpretation"):
            run.outcome = Outcome.UNKNOWN
        if (errors := details.get("stderr")) and str(errors) not in run.output:
            run.output += f"\n{errors}"
        is_whole = len(run.output) < _KEPT_OUTPUT and "persistedOutputPath" not in details
        run.trimmed = is_whole and not errors and details.get("stdout") == run.output
    return operations


def _agent(call: Call) -> list[Operation]:
    agent = call.details.get("agentId")
    return [Delegate(agent)] if isinstance(agent, str) else []


def _notices(event: Event, _: Session) -> list[Operation]:
    if event.details:
        return [Touch(event.details["edited_file"])]
    if event.text.startswith("<bash-input>"):  # Typed by the user, after `!`.
        command = event.text.removeprefix("<bash-input>").partition("</bash-input>")[0]
        return [Run(command, None, Outcome.UNKNOWN)]
    if "\nRecent commits:\n" in event.text and (found := re.search(_GIT_STATUS, event.text)):
        return [Checkout(found[2], None if "truncated" in found[1] else found[1])]
    return []


DIALECT = Dialect(
    file_tools={
        "Read": _read,
        "Write": _write,
        "Edit": _edit,
        "MultiEdit": _edit,
        "NotebookEdit": lambda call: [Touch(call.text("notebook_path"))],
        "Agent": _agent,
        "Task": _agent,
    },
    command_tools={"Bash": _bash, "PowerShell": edits.touch_any},
    harmless_tools=edits.names(
        """
        AskUserQuestion BashOutput CronCreate CronDelete CronList EnterPlanMode EnterWorktree
        ExitPlanMode Glob Grep KillBash KillShell LS LSP ListMcpResourcesTool NotebookRead
        ReadMcpResourceTool SendMessage Skill StructuredOutput TaskCreate TaskGet TaskList
        TaskOutput TaskStop TaskUpdate TodoRead TodoWrite ToolSearch WebFetch WebSearch
        exit_plan_mode mcp__ide__getDiagnostics web_fetch web_search
        """
    ),
    notices=_notices,
    beside=backups,
    one_at_a_time=True,
)
