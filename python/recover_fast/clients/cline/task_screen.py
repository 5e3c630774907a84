"""`ui_messages.json`: what a task showed on the screen, with times and the prompts as typed."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from recover_fast.clients.common.values import as_dict, as_list, as_text, joined
from recover_fast.clients.common.whole_json import Document, shaped
from recover_fast.clients.reading import ReadContext, decoded_arguments, image_from_url, tool_call
from recover_fast.model import Event, EventKind
from recover_fast.system.times import moment

ERRORS = ("error", "diff_error", "api_req_failed")
_SPOKEN = ("text", "completion_result", "followup", "plan_mode_respond", "act_mode_respond")


class _Stored(Struct, rename="camel"):
    ts: Any = None
    say: str | None = None
    ask: str | None = None
    text: str | None = None
    images: Any = None
    conversation_history_index: int | None = None


class Line(Struct, eq=False):
    kind: str
    text: str
    time: datetime | None
    position: int
    """How many messages had been exchanged with the model before this was shown."""
    prompt: Event | None = None


def screen_lines(document: Document, context: ReadContext) -> list[Line]:
    lines: list[Line] = []
    requests = 0
    for entry in shaped(document.value, _Stored, document.path, context):
        kind, index = entry.say or entry.ask or "", entry.conversation_history_index
        # Early versions kept no index, but each request adds a message, and its answer another.
        position = index + 1 if index is not None else max(2 * requests - 1, 0)
        if kind == "api_req_started":
            position = 2 * requests if index is None else position
            requests += 1
        line = Line(kind, entry.text or "", moment(entry.ts), position)
        if kind in ("task", "user_feedback") or (kind == "text" and not lines):
            urls = map(as_text, as_list(entry.images))
            images = tuple(filter(None, map(image_from_url, urls)))
            if line.text or images:
                line.prompt = Event(EventKind.USER, line.time, line.text, images=images)
        lines.append(line)
    return lines


def screen_events(lines: list[Line]) -> Iterator[Event]:
    """The conversation, as far as the screen tells it, for where the model's messages are lost."""
    running: Event | None = None
    output: list[str] = []
    for number, line in enumerate([*lines, Line("", "", None, 0)]):
        if line.kind == "command_output":
            output.append(line.text)
            continue
        if running and output:
            text = joined(output)
            yield Event(EventKind.TOOL_RESULT, running.time, text, running.tool, running.call_id)
        event, output = _event(line, f"shown-{number}"), []
        running = event if line.kind == "command" else None
        if event:
            yield event


def _event(line: Line, call_id: str) -> Event | None:
    if line.prompt or not line.text:
        return line.prompt
    fields = as_dict(decoded_arguments(line.text))
    if line.kind == "command":
        return tool_call(line.time, "execute_command", call_id, {"command": line.text})
    if line.kind in ("tool", "use_mcp_server"):
        tool = as_text(fields.pop("tool", None)) or line.kind
        return tool_call(line.time, tool, call_id, fields or line.text)
    if line.kind in _SPOKEN:
        text = as_text(fields.get("question") or fields.get("response")) or line.text
        return Event(EventKind.ASSISTANT, line.time, text)
    if line.kind == "reasoning":
        return Event(EventKind.THOUGHT, line.time, line.text)
    if line.kind in ERRORS:
        return Event(EventKind.SYSTEM, line.time, line.text, failed=True)
    return None
