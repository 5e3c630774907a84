"""A turn's tool calls. Each is stored twice, under two ids: as shown, and as the model made it."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from recover_fast.clients.common.values import as_dict, as_list, as_text, joined, text_or_none
from recover_fast.clients.reading import decoded_arguments, text_of, tool_call
from recover_fast.model import Event, EventKind

_EDITING = re.compile("edit|replace|patch|create_?file", re.IGNORECASE)


class Call(Struct, eq=False):
    shown: dict[str, Any] = {}
    """The `toolInvocationSerialized` item of the response."""
    made: dict[str, Any] = {}
    """The entry of `toolCallRounds`. A cancelled turn has none."""
    output: Any = None
    """The entry of `toolCallResults`."""
    edits: list[dict[str, Any]] = []

    @property
    def tool(self) -> str:
        return as_text(self.made.get("name")) or as_text(self.shown.get("toolId"))

    @property
    def edits_files(self) -> bool:
        return bool(_EDITING.search(self.tool))

    def events(self, time: datetime | None) -> Iterator[Event]:
        specific = as_dict(self.shown.get("toolSpecificData"))
        outcome = self.shown.get("resultDetails")
        call_id = as_text(self.shown.get("toolCallId")) or text_or_none(self.made.get("id"))
        subagent = text_or_none(self.shown.get("subAgentInvocationId"))
        call = tool_call(time, self.tool or None, call_id, self._arguments(specific, outcome))
        call.subagent = subagent
        yield call
        text = _rendered(as_dict(self.output).get("content")) or _shown_output(specific, outcome)
        failed = (
            bool(as_dict(outcome).get("isError"))
            or bool(as_dict(specific.get("terminalCommandState")).get("exitCode"))
            or self.shown.get("isConfirmed") in (False, {"type": 0})
        )
        if text or failed or self.edits or self.output is not None or self.shown.get("isComplete"):
            details = {"toolSpecificData": specific, "resultDetails": outcome, "edits": self.edits}
            yield Event(
                EventKind.TOOL_RESULT,
                time,
                text,
                call.tool,
                call_id,
                failed,
                details={key: value for key, value in details.items() if value} or None,
                subagent=subagent,
            )

    def _arguments(self, specific: dict[str, Any], outcome: Any) -> Any:
        command = as_dict(specific.get("commandLine")).get("original") or specific.get("command")
        prompt = specific.get("prompt")
        return (
            decoded_arguments(self.made.get("arguments"))
            or (command and {"command": command})
            or (prompt and {"prompt": prompt})
            or decoded_arguments(as_dict(outcome).get("input"))
            or specific.get("rawInput")
            or markdown(self.shown.get("invocationMessage"))
        )


def markdown(value: Any) -> str:
    return as_text(value) or as_text(as_dict(value).get("value"))


def calls_made(metadata: dict[str, Any]) -> list[Call]:
    outputs = as_dict(metadata.get("toolCallResults"))
    return [
        Call(made=call, output=outputs.get(as_text(call.get("id"))))
        for each in as_list(metadata.get("toolCallRounds"))
        for call in map(as_dict, as_list(as_dict(each).get("toolCalls")))
        if call
    ]


def pair(shown: list[Call], made: list[Call]) -> dict[Call | None, list[Call]]:
    """Complete each shown call with the one that the model made, by order.

    Where one list is longer, names decide which to pass over. Gives the calls that were never
    shown, by the shown call that they precede, or by None.
    """
    hidden: dict[Call | None, list[Call]] = {}
    at = 0
    for number, call in enumerate(shown):
        if at == len(made):
            break
        spare = (len(made) - at) - (len(shown) - number)
        reach = range(at, at + max(spare, 0) + 1)
        found = next((n for n in reach if _alike(call.tool, made[n].tool)), None)
        if found is None:
            if any(
                _alike(later.tool, made[at].tool) for later in shown[number:][: max(-spare, 0) + 1]
            ):
                continue
            found = at
        hidden[call] = made[at:found]
        call.made, call.output, at = made[found].made, made[found].output, found + 1
    hidden[None] = made[at:]
    return hidden


def _alike(shown: str, made: str) -> bool:
    """`copilot_replaceString` is `replace_string_in_file`."""
    stem = shown.removeprefix("copilot_").replace("_", "").lower()
    return made.replace("_", "").lower().startswith(stem)


def _shown_output(specific: dict[str, Any], outcome: Any) -> str:
    if terminal := as_text(as_dict(specific.get("terminalCommandOutput")).get("text")):
        return terminal
    if isinstance(outcome, list):
        places = (as_dict(as_dict(each).get("uri") or each) for each in outcome)
        return joined(as_text(place.get("path")) for place in places)
    output = as_dict(outcome).get("output")
    texts = [
        markdown(each)
        for each in as_list(output)
        if as_dict(each).get("isText") is not False and not as_dict(each).get("mimeType")
    ]
    return text_of(specific.get("result")) or as_text(output) or joined(texts)


def _rendered(content: Any) -> str:
    """Each item's value is text, or a tree of prompt elements with text at its leaves."""
    texts = []
    for item in as_list(content):
        value = as_dict(item).get("value")
        texts.append(value if isinstance(value, str) else _leaves(value) or text_of(value))
    return joined(texts)


def _leaves(tree: Any) -> str:
    pieces: list[str] = []
    pending = [as_dict(tree)]
    while pending:
        node = pending.pop()
        if text := as_text(node.get("text")):
            breaks = node.get("lineBreakBefore") and pieces and not pieces[-1].endswith("\n")
            pieces.append("\n" + text if breaks else text)
        below = [node.get("node"), *as_list(node.get("children"))]
        pending += [each for each in reversed(below) if isinstance(each, dict)]
    return "".join(pieces)
