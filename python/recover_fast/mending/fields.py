"""Fields that a client or its API cannot use, as other programs' converters write them."""

import contextlib
from collections import defaultdict
from typing import TYPE_CHECKING

from recover_fast.clients.common.problems import PROGRAM, SESSION, Problem, Severity
from recover_fast.clients.mender import Mender
from recover_fast.clients.reading import ReadContext
from recover_fast.mending.examining import Located
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.common.treatment import Treatment

_COPED_WITH = (
    "assistant_model_empty",
    "claude_input_not_object",
    "claude_model_missing",
    "claude_stop_reason_invalid",
    "orphan_tool_result",
    "unanswered_tool_call",
)
"""Today's clients resume these, so they are notices."""


def in_fields(treatment: "Treatment", mender: Mender, settings: Settings) -> list[Located]:
    """The fix is a new session, which `migrate` writes by the client's rules."""
    lines: dict[tuple[str, str, str], list[int]] = defaultdict(list)
    with contextlib.suppress(OSError):  # The diagnosis has reported it.
        for each in mender.violations(treatment.path, ReadContext(settings.without_warnings())):
            if each.record <= len(treatment.lines):
                lines[each.code, each.path, each.message].append(treatment.lines[each.record - 1])
    rewrite = (PROGRAM, "migrate", SESSION, "--to", mender.adapter.client)
    located = []
    for (code, pointer, message), found in lines.items():
        severity, fix = (
            (Severity.NOTICE, None) if code in _COPED_WITH else (Severity.ERROR, rewrite)
        )
        problem = Problem(code, severity, f"{message} See {pointer}.", None, fix, pointer)
        located.append(Located(problem, treatment.path, found))
    return located
