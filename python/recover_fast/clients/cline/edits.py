"""What Cline's tools did to files, in SDK sessions and in tasks."""

import re

from recover_fast.clients import edits
from recover_fast.clients.common.patches import apply_patch
from recover_fast.clients.common.values import as_dict, as_list, as_text
from recover_fast.clients.edits import (
    Call,
    Dialect,
    Excerpt,
    Operation,
    Outcome,
    Replace,
    Run,
    Touch,
    Write,
)

_SAVED = r'(?s)<final_file_content path="[^\n]*">\n(.*)\n</final_file_content>'
_BLOCK = r"(?ms)^[-<]{3,} SEARCH\n(.*?)^={3,}\n(.*?)^[+>]{3,} REPLACE$"


def _read_files(call: Call) -> list[Operation]:
    operations: list[Operation] = []
    for answer in map(as_dict, as_list(call.result and call.result.details)):
        path = re.sub(r":\d+-\w*$", "", as_text(answer.get("query")))
        start, lines, _ = edits.numbered_lines(as_text(answer.get("result")), " | ")
        if path and lines and answer.get("success"):
            operations.append(Excerpt(path, start, lines))
    return operations


def _editor(call: Call) -> list[Operation]:
    path, text = call.path, call.text("new_text")
    if path and text is not None and call.output.startswith("File created"):
        return [Write(path, text)]
    return edits.replace(call) if call.get("insert_line") is None else [Touch(path)]


def _task_edit(call: Call) -> list[Operation]:
    """The editor formats a file as it saves it, so only the text that it reports back counts."""
    path = call.path
    if path and (saved := re.search(_SAVED, call.output)):
        return [Write(path, saved[1], verbatim=False, trimmed=True)]
    if path and (diff := call.text("diff")):
        return [*(Replace(path, old, new) for old, new in re.findall(_BLOCK, diff)), Touch(path)]
    return [*edits.write(call), Touch(path)]


def _run_commands(call: Call) -> list[Operation]:
    commands = as_list(call.get("commands"))
    # Several run side by side, in no known order.
    outcome = call.outcome if len(commands) == 1 else Outcome.UNKNOWN
    return [
        Run(command, call.cwd, outcome, call.output) if isinstance(command, str) else Touch()
        for command in commands or [None]
    ]


def _execute_command(call: Call) -> list[Operation]:
    """A task does not record how a command ended."""
    command = call.text("command")
    outcome = Outcome.RUNNING if "still running" in call.output[:200] else Outcome.UNKNOWN
    return [Run(command, call.cwd, outcome, call.output) if command else Touch()]


DIALECT = Dialect(
    file_tools={
        "read_files": _read_files,
        "editor": _editor,
        "apply_patch": apply_patch,
        "write_to_file": _task_edit,
        "replace_in_file": _task_edit,
        "new_rule": _task_edit,
    },
    command_tools={"run_commands": _run_commands, "execute_command": _execute_command},
    harmless_tools=edits.names(
        """
        access_mcp_resource ask_followup_question ask_question attempt_completion browser_action
        fetch_web_content focus_chain list_code_definition_names list_files load_mcp_documentation
        new_task plan_mode_respond read_file search_codebase search_files skills spawn_agent
        submit_and_exit use_skill web_fetch web_search
        """
    ),
    exact_times=False,
    shell_stays=True,
)
