"""What OpenClaw's tools did to files."""

from recover_fast.clients import edits
from recover_fast.clients.common.patches import apply_patch
from recover_fast.clients.edits import Call, Dialect, Operation


def _edit(call: Call) -> list[Operation]:
    return [edits.replacement(part) for part in edits.parts(call, "edits")]


def _exec(call: Call) -> list[Operation]:
    if call.get("host") == "node":  # On another machine, which may or may not share the folder.
        return edits.touch_any(call)
    return edits.run(call, running="still running" in call.output[:200])


DIALECT = Dialect(
    file_tools={"write": edits.write, "edit": _edit, "apply_patch": apply_patch},
    command_tools={"exec": _exec, "bash": _exec},
    harmless_tools=edits.names(
        """
        agents_list find grep image ls memory_get memory_search message read session_status
        sessions_history sessions_list sessions_send sessions_spawn web_fetch web_search
        """
    ),
)
