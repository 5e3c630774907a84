"""Turns a Gemini CLI history into events."""

import re
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

from recover_fast.clients.common.values import as_dict, as_list, as_text, joined, text_or_none
from recover_fast.clients.gemini_cli import places
from recover_fast.clients.gemini_cli.history import INJECTED, Call, History, Message, parts_of
from recover_fast.clients.reading import Conversation, ReadContext, text_of, tool_call
from recover_fast.model import Event, EventKind, Image
from recover_fast.system.times import moment

_NOTICES = ("info", "error", "warning")
_STOCK_REPLY = "Got it. Thanks for the additional context!"
_REFERENCED_FILES = "--- Content from referenced files ---"
_SAVED_OUTPUT = re.compile(r"Output too large\.[^\n]*For full output see: [^\n]*[/\\]([^/\\\n]+)\n")
_EXIT_CODE = re.compile(
    r"^Exit Code: (-?\d+)(?:\n(?:Signal|Background PIDs|Process Group PGID): .*)*\s*\Z",
    re.MULTILINE,
)


def read(path: str, context: ReadContext) -> Conversation:
    history = History.of_file(path, context)
    return Conversation(events_of(history), history.tree)


def events_of(history: History) -> Iterator[Event]:
    reader = _Reader(history.path, history.context)
    for entry in history.entries:
        if entry.original is None:
            for event in reader.events(entry.message):
                event.node = entry.node
                yield event


class _Reader:
    def __init__(self, path: str, context: ReadContext) -> None:
        self.path = path
        self.context = context
        self.unanswered: list[Call] = []
        """The next user message repeats every result. Only those of these calls are news."""

    def events(self, message: Message) -> Iterator[Event]:
        time = moment(message.timestamp)
        if message.type == "user":
            yield from self._user(message, time)
        elif message.type == "gemini":
            yield from self._model(message, time)
        elif message.type not in _NOTICES:
            self.context.unknown(message.type)
        elif text := message.text:
            yield Event(EventKind.SYSTEM, time, text, failed=message.type == "error")

    def _user(self, message: Message, time: datetime | None) -> Iterator[Event]:
        parts = message.parts
        if _responses(parts):
            for call in self.unanswered[:]:
                if response := _response_to(call, parts):
                    self.unanswered.remove(call)
                    yield self._result(call, response, time)
            if text := message.text:
                yield Event(EventKind.SYSTEM, time, text)
        elif message.is_snapshot:
            yield Event(EventKind.COMPACTION, time, _unwrapped(message.text, "state_snapshot"))
        else:
            yield from _prompt(parts, time)

    def _model(self, message: Message, time: datetime | None) -> Iterator[Event]:
        # After a resume the parts repeat the thoughts and calls, so they are only a fallback.
        parts = message.parts
        thoughts = [_thought(each) for each in as_list(message.thoughts)]
        for thought in thoughts or [as_text(p.get("text")) for p in parts if p.get("thought")]:
            if thought:
                yield Event(EventKind.THOUGHT, time, thought)
        if text := message.text:
            kind = EventKind.SYSTEM if text == _STOCK_REPLY else EventKind.ASSISTANT
            yield Event(kind, time, text)
        calls = message.tool_calls or _calls_in(parts)
        for call in calls:
            yield tool_call(time, call.name, call.id, call.args)
        self.unanswered = []
        for call in calls:
            if call.result or call.status in ("error", "cancelled"):
                response = _response_to(call, parts_of(call.result))
                yield self._result(call, response, moment(call.timestamp) or time)
            else:
                self.unanswered.append(call)

    def _result(self, call: Call, response: dict[str, Any], time: datetime | None) -> Event:
        body = as_dict(response.get("response"))
        parts = parts_of(call.result)
        text = text_of(body) or joined(as_text(p.get("text")) for p in parts)
        text = _unwrapped(self._whole(text or as_text(call.result_display)), "untrusted_context")
        exit_code = _EXIT_CODE.search(text) if call.name == "run_shell_command" else None
        return Event(
            EventKind.TOOL_RESULT,
            time,
            text,
            call.name,
            call.id,
            failed=call.status in ("error", "cancelled")
            or bool(body.get("error") or (exit_code and exit_code[1] != "0")),
            details=as_dict(call.result_display) or None,
            images=_images([*parts, *parts_of(response.get("parts"))]),
        )

    def _whole(self, text: str) -> str:
        cut = _SAVED_OUTPUT.match(text)
        if cut and (saved := self._saved_outputs.get(cut[1].strip())):
            return self.context.side_text(saved, places.project_folder(self.path) or saved) or text
        return text

    @cached_property
    def _saved_outputs(self) -> dict[str, str]:
        return places.saved_outputs(self.path)


def _prompt(parts: list[dict[str, Any]], time: datetime | None) -> Iterator[Event]:
    typed: list[str] = []
    injected: list[str] = []
    in_files = False
    for text in filter(None, (as_text(part.get("text")) for part in parts)):
        in_files = in_files or text.lstrip().startswith(_REFERENCED_FILES)
        (injected if in_files or text.lstrip().startswith(INJECTED) else typed).append(text)
    if (images := _images(parts)) or typed:
        yield Event(EventKind.USER, time, "\n".join(typed), images=images)
    if injected:
        yield Event(EventKind.SYSTEM, time, "\n".join(injected))


def _thought(stored: Any) -> str:
    lines = (as_text(as_dict(stored).get(key)) for key in ("subject", "description"))
    return joined(lines)


def _calls_in(parts: list[dict[str, Any]]) -> list[Call]:
    return [
        Call(text_or_none(call.get("id")), text_or_none(call.get("name")), call.get("args"))
        for part in parts
        if (call := as_dict(part.get("functionCall")))
    ]


def _responses(parts: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [response for part in parts if (response := as_dict(part.get("functionResponse")))]


def _response_to(call: Call, parts: list[dict[str, Any]]) -> dict[str, Any]:
    """After a resume, each of several parallel calls lists the responses to all of them."""
    responses = _responses(parts)
    by_id = [each for each in responses if call.id and each.get("id") == call.id]
    by_name = [each for each in responses if each.get("name") == call.name]
    return (by_id or by_name or [{}])[0]


def _images(parts: list[dict[str, Any]]) -> tuple[Image, ...]:
    blobs = (as_dict(part.get("inlineData")) for part in parts)
    images = (Image(as_text(blob.get("mimeType")), as_text(blob.get("data"))) for blob in blobs)
    return tuple(image for image in images if image.media_type.startswith("image/"))


def _unwrapped(text: str, tag: str) -> str:
    opening, closing, bare = f"<{tag}>", f"</{tag}>", text.strip()
    if bare.startswith(opening) and bare.endswith(closing):
        return bare[len(opening) : -len(closing)].strip("\n")
    return text
