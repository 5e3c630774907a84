"""What Copilot Chat's tools did to files."""

from recover_fast.clients import edits
from recover_fast.clients.common.patches import apply_patch
from recover_fast.clients.edits import Call, Dialect, Operation


def _replace_many(call: Call) -> list[Operation]:
    return [edits.replacement(part) for part in edits.parts(call, "replacements")]


DIALECT = Dialect(
    file_tools={
        "create_file": edits.write,
        "replace_string_in_file": edits.replace,
        "multi_replace_string_in_file": _replace_many,
        "apply_patch": apply_patch,
        # A second model applies these, from a sketch of the change.
        "insert_edit_into_file": edits.touch,
        "edit_notebook_file": edits.touch,
    },
    command_tools={"run_in_terminal": edits.run},
    harmless_tools=edits.names(
        """
        copilot_findFiles copilot_findTextInFiles copilot_getErrors copilot_listDirectory
        copilot_readFile copilot_searchCodebase create_directory fetch_webpage file_search
        get_changed_files get_errors get_terminal_output grep_search list_code_usages list_dir
        manage_todo_list read_file runSubagent semantic_search think
        """
    ),
    exact_times=False,
    shell_stays=True,
    undo_restores_files=True,
    edits_await_review=True,
)
