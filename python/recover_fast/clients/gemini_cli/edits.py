"""What Gemini CLI's tools did to files."""

from recover_fast.clients import edits
from recover_fast.clients.common.values import as_text
from recover_fast.clients.edits import Call, Dialect, Operation, Sight, Touch, Write

_NOT_THE_FILE = ("IMPORTANT: The file content", "Cannot display", "Binary content", "<tool_output")


def _read(call: Call) -> list[Operation]:
    text = call.output
    is_part = call.get("offset", "limit", "start_line", "end_line") is not None
    has_additions = "[truncated]" in text or "Newly Discovered Project Context" in text
    if not call.path or not text or is_part or has_additions:
        return []
    return [] if text.lstrip().startswith(_NOT_THE_FILE) else [Sight(call.path, text)]


def _change(call: Call) -> list[Operation]:
    """The client may correct what the model asked for, so only its own record counts."""
    path, text = call.path, call.details.get("newContent")
    if path and isinstance(text, str):
        diff = as_text(call.details.get("fileDiff"))
        return [Write(path, text, verbatim=call.tool == "write_file", diff=diff)]
    return [*(edits.write if call.tool == "write_file" else edits.replace)(call), Touch(path)]


DIALECT = Dialect(
    file_tools={"read_file": _read, "write_file": _change, "replace": _change},
    command_tools={"run_shell_command": edits.run},
    harmless_tools=edits.names(
        """
        activate_skill ask_user cli_help codebase_investigator complete_task enter_plan_mode
        exit_plan_mode get_internal_docs glob google_web_search grep_search invoke_agent
        list_directory read_many_files search_file_content update_topic web_fetch write_todos
        """
    ),
)
