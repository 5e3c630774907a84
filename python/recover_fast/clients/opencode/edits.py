"""What OpenCode's tools did to files."""

import re

from recover_fast.clients import edits
from recover_fast.clients.common.patches import apply_patch, unified_hunks
from recover_fast.clients.common.values import as_dict, as_list, as_text
from recover_fast.clients.edits import Call, Delegate, Dialect, Excerpt, Operation, Replace, Write

_LISTING = re.compile(r"<type>file</type>\n<content>\n?|\ARead file .*, lines \d+-\d+\n")


def _read(call: Call) -> list[Operation]:
    opening = _LISTING.search(call.output)
    if not call.path or not opening:
        return []
    start, lines, rest = edits.numbered_lines(call.output[opening.end() :], ": ")
    is_unasked = not rest and call.get("limit") is None and call.details.get("truncated") is False
    ended = is_unasked or rest.startswith("\n(End of file")
    # Early versions, whose listing starts on the line of its tag, show a final newline.
    shows_newline = opening[0].endswith("<content>")
    total = start + len(lines) - 1 if ended else None
    return [Excerpt(call.path, start, lines, total, shows_newline)] if lines else []


def _edit(call: Call) -> list[Operation]:
    details = call.details
    if call.path and isinstance(after := as_dict(details.get("filediff")).get("after"), str):
        return [Write(call.path, after, verbatim=False)]
    edit = edits.replacement(call)
    if isinstance(edit, Replace):
        patches = [as_dict(file).get("patch") for file in as_list(details.get("files"))]
        edit.hunks = unified_hunks(as_text(patches[0] if patches else details.get("diff")))
    return [edit]


def _subagent(call: Call) -> list[Operation]:
    session = as_text(call.details.get("sessionId") or call.details.get("sessionID"))
    return [Delegate(session)] if session else []


DIALECT = Dialect(
    file_tools={
        "read": _read,
        "write": edits.write,
        "edit": _edit,
        "multiedit": edits.touch,
        "apply_patch": apply_patch,
        "patch": apply_patch,
        "task": _subagent,
        "subagent": _subagent,
    },
    command_tools={"bash": edits.run, "shell": edits.run},
    harmless_tools=edits.names(
        "codesearch glob grep invalid list lsp question skill todoread todowrite webfetch websearch"
    ),
    exact_times=False,
    undo_restores_files=True,
)
