"""What Cursor's tools did to files."""

from recover_fast.clients import edits
from recover_fast.clients.common.patches import apply_patch
from recover_fast.clients.edits import Dialect

DIALECT = Dialect(
    file_tools={
        **dict.fromkeys(("Write", "write"), edits.write),
        **dict.fromkeys(("StrReplace", "search_replace"), edits.replace),
        **dict.fromkeys(("Delete", "delete_file"), edits.delete),
        **dict.fromkeys(("ApplyPatch", "apply_patch"), apply_patch),
        # A second model applies these, from a sketch of the change.
        **dict.fromkeys(("edit_file", "edit_file_v2", "reapply", "MultiEdit"), edits.touch),
    },
    command_tools=dict.fromkeys(
        ("Shell", "run_terminal_cmd", "run_terminal_command_v2"), edits.run
    ),
    harmless_tools=edits.names(
        """
        AskQuestion CreatePlan Glob Grep LS Read ReadFile ReadLints SemanticSearch SwitchMode Task
        TodoWrite WebFetch WebSearch codebase_search create_plan fetch_rules file_search
        glob_file_search grep grep_search list_dir list_dir_v2 read_file read_file_v2 read_lints
        ripgrep_raw_search search semantic_search_full task_v2 todo_write web_search
        """
    ),
    exact_times=False,
    shell_stays=True,
    undo_restores_files=True,
    edits_await_review=True,
)
