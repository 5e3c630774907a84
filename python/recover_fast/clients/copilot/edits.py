"""What Copilot CLI's tools did to files."""

import os

from recover_fast.clients import edits
from recover_fast.clients.common.patches import apply_patch, unified_hunks
from recover_fast.clients.common.values import as_text
from recover_fast.clients.edits import Call, Dialect, Operation, Replace, Sight, Touch
from recover_fast.model import Event, Session
from recover_fast.system.files import names_in

_SHOWN_WHOLE = 10_000
"""A longer view may have been cut."""


def _view(call: Call) -> list[Operation]:
    """The text is the file's only if the diff beside it, which holds no notes, says the same."""
    hunks = unified_hunks(as_text(call.details.get("detailedContent")))
    text = call.output
    if not call.path or call.get("view_range") or len(hunks) != 1 or len(text) > _SHOWN_WHOLE:
        return []
    return [Sight(call.path, text)] if "\n".join(hunks[0].new) == text else []


def _edit(call: Call) -> list[Operation]:
    edit = edits.replacement(call)
    if isinstance(edit, Replace):
        edit.hunks = unified_hunks(as_text(call.details.get("detailedContent")))
    return [edit]


def _bash(call: Call) -> list[Operation]:
    is_left = call.get("mode") == "async" or "still running" in call.output[-500:]
    return edits.run(call, running=is_left)


def _notices(event: Event, session: Session) -> list[Operation]:
    """A rewind takes its turns out of the transcript. The snapshots tell if there were edits."""
    if event.details != {"infoType": "rewind"}:
        return []
    snapshots = os.path.join(os.path.dirname(session.path), "rewind-file-snapshots")
    return [] if names_in(snapshots) == ["tracking.json"] else [Touch()]


DIALECT = Dialect(
    file_tools={"view": _view, "create": edits.write, "edit": _edit, "apply_patch": apply_patch},
    command_tools={"bash": _bash, "powershell": edits.touch_any},
    harmless_tools=edits.names(
        """
        ask_user exit_plan_mode fetch_copilot_cli_documentation glob grep list_agents list_bash
        read_agent read_bash report_intent rg skill sql stop_bash store_memory task task_complete
        think update_todo web_fetch web_search
        """
    ),
    notices=_notices,
    shell_stays=True,
)
