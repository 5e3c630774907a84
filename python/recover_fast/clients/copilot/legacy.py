"""Copilot CLI's first format: the model's messages, and a timeline of what was on the screen."""

import re
from collections.abc import Iterator
from typing import Any

from msgspec import Struct

from recover_fast.clients.common.values import as_dict, as_list, as_text
from recover_fast.clients.common.whole_json import shaped
from recover_fast.clients.reading import ReadContext, decoded_arguments, image_from_url, tool_call
from recover_fast.model import Event, EventKind
from recover_fast.system.times import moment

_INJECTED = re.compile(r"\A<current_datetime>[^<]*</current_datetime>|<reminder>.*\Z", re.DOTALL)
_TIMELINE_TEXTS = {
    "user": EventKind.USER,
    "copilot": EventKind.ASSISTANT,
    "reasoning": EventKind.THOUGHT,
    "info": EventKind.SYSTEM,
    "error": EventKind.SYSTEM,
}


class _ChatMessage(Struct):
    role: str
    content: Any = None
    tool_calls: Any = None
    tool_call_id: str | None = None


class _TimelineEntry(Struct, rename="camel"):
    type: str
    timestamp: Any = None
    text: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    result: Any = None
    timeline_entries: Any = None


def legacy_events(session: dict[str, Any], path: str, context: ReadContext) -> list[Event]:
    """Both lists tell the same story. The timeline has times and failures, so it wins a tie."""
    entries: list[_TimelineEntry] = []
    for entry in shaped(session.get("timeline"), _TimelineEntry, path, context):
        is_group = entry.timeline_entries is not None
        group = shaped(entry.timeline_entries, _TimelineEntry, path, context)
        entries += group if is_group else [entry]
    shown = [event for entry in entries for event in _timeline_events(entry, context)]
    messages = shaped(session.get("chatMessages"), _ChatMessage, path, context)
    sent = list(_chat_events(messages, context))
    return max(shown, sent, key=lambda events: sum(e.kind is not EventKind.SYSTEM for e in events))


def _timeline_events(entry: _TimelineEntry, context: ReadContext) -> Iterator[Event]:
    time = moment(entry.timestamp)
    if entry.type in ("tool_call_requested", "tool_call_completed"):
        yield tool_call(time, entry.name, entry.call_id, decoded_arguments(entry.arguments))
        if result := as_dict(entry.result):
            text, failed = as_text(result.get("log")), result.get("type") != "success"
            yield Event(EventKind.TOOL_RESULT, time, text, entry.name, entry.call_id, failed)
    elif entry.type not in _TIMELINE_TEXTS:
        context.unknown(entry.type)
    elif entry.text:
        yield Event(_TIMELINE_TEXTS[entry.type], time, entry.text)


def _chat_events(messages: Iterator[_ChatMessage], context: ReadContext) -> Iterator[Event]:
    tools: dict[str | None, str] = {}
    for message in messages:
        parts = [as_dict(part) for part in as_list(message.content)]
        texts = filter(None, (as_text(part.get("text")) for part in parts))
        text = as_text(message.content) or "\n".join(texts)
        if message.role == "user":
            urls = (as_text(as_dict(part.get("image_url")).get("url")) for part in parts)
            images = tuple(filter(None, map(image_from_url, urls)))
            if (typed := _INJECTED.sub("", text).strip()) or images:
                yield Event(EventKind.USER, text=typed, images=images)
            yield from (Event(EventKind.SYSTEM, text=each) for each in _INJECTED.findall(text))
        elif message.role == "assistant":
            if text:
                yield Event(EventKind.ASSISTANT, text=text)
            for call in map(as_dict, as_list(message.tool_calls)):
                function, call_id = as_dict(call.get("function")), as_text(call.get("id"))
                tools[call_id] = as_text(function.get("name"))
                arguments = decoded_arguments(function.get("arguments"))
                yield tool_call(None, tools[call_id], call_id, arguments)
        elif message.role == "tool":
            answered = message.tool_call_id
            yield Event(EventKind.TOOL_RESULT, None, text, tools.get(answered), answered)
        elif message.role not in ("system", "developer"):
            context.unknown(message.role)
