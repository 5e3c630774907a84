"""Turns a chat's requests and responses into events."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from recover_fast.clients.common.values import as_dict, as_list, as_text, joined
from recover_fast.clients.reading import Conversation, ReadContext, text_of, tool_call
from recover_fast.clients.vscode_copilot.calls import Call, calls_made, markdown, pair
from recover_fast.clients.vscode_copilot.state import Chat, Request
from recover_fast.model import Event, EventKind
from recover_fast.system.times import moment

_Step = Event | Call | dict[str, Any]
"""A text, a call or a group of edits."""

_FENCE = "```"
_MARKDOWN = (None, "markdownContent", "markdownVuln")
_EDITS = ("textEditGroup", "notebookEditGroup")
_NOTICES = ("warning", "confirmation", "elicitationSerialized")
_DECORATION = (
    "codeblockUri",
    "command",
    "mcpServersStarting",
    "prepareToolInvocation",
    "progressMessage",
    "progressTask",
    "progressTaskSerialized",
    "treeData",
    "undoStop",
)


def conversation(chat: Chat, context: ReadContext) -> Conversation:
    turns, tree = chat.turns()

    def events() -> Iterator[Event]:
        for node, request in turns:
            for event in _turn(request, context):
                event.node = node
                yield event

    return Conversation(events(), tree)


def _turn(request: Request, context: ReadContext) -> Iterator[Event]:
    time = moment(request.get("timestamp"))
    if prompt := _prompt(request.get("message")):
        yield Event(EventKind.USER, time, prompt)
    result = as_dict(request.get("result"))
    response = _Response(time, context)
    stored = request.get("response")
    for item in stored if isinstance(stored, list) else [stored]:
        if item:
            response.add({"value": item} if isinstance(item, str) else as_dict(item))
    yield from response.events(as_dict(result.get("metadata")))
    errors = as_dict(result.get("errorDetails") or request.get("responseErrorDetails"))
    if message := as_text(errors.get("message")):
        yield Event(EventKind.SYSTEM, time, message, failed=True)


def _prompt(message: Any) -> str:
    fields = as_dict(message)
    parts = (as_text(as_dict(part).get("text")) for part in as_list(fields.get("parts")))
    return as_text(message) or as_text(fields.get("text")) or "".join(parts)


class _Response:
    def __init__(self, time: datetime | None, context: ReadContext) -> None:
        self.time = time
        self.context = context
        self.steps: list[_Step] = []
        self.calls: dict[object, Call] = {}

    def add(self, item: dict[str, Any]) -> None:
        kind = item.get("kind")
        if kind in _MARKDOWN:
            self._say(markdown(item) or markdown(item.get("content")))
        elif kind == "inlineReference":
            self._say(_reference_name(item))
        elif kind == "thinking":
            if thought := text_of(item.get("value")):
                self.steps.append(Event(EventKind.THOUGHT, self.time, thought))
        elif kind == "toolInvocationSerialized":
            self._add_call(item)
        elif kind in _EDITS:
            self._add_edits(item)
        elif kind in _NOTICES:
            texts = (markdown(item.get(key)) for key in ("title", "message", "content"))
            self.steps.append(Event(EventKind.SYSTEM, self.time, joined(texts)))
        elif kind not in _DECORATION:
            self.context.unknown(as_text(kind) or "(no kind)")

    def events(self, metadata: dict[str, Any]) -> Iterator[Event]:
        if not self.steps:
            yield from self._from_rounds(metadata)
            return
        own = [call for call in self.calls.values() if not call.shown.get("subAgentInvocationId")]
        hidden = pair(own, calls_made(metadata))
        steps: list[_Step] = []
        for step in self.steps:
            steps += [*hidden.get(step, ()), step] if isinstance(step, Call) else [step]
        closing = len(steps) - isinstance(steps[-1], Event)  # The answer comes after the work.
        steps[closing:closing] = hidden[None]
        for step in _with_edits_attached(steps):
            if isinstance(step, Call):
                yield from step.events(self.time)
            elif isinstance(step, dict):
                yield _edit_call(step, self.time)
            elif text := step.text.strip():
                step.text = text
                yield step

    def _from_rounds(self, metadata: dict[str, Any]) -> Iterator[Event]:
        for each in map(as_dict, as_list(metadata.get("toolCallRounds"))):
            if text := as_text(each.get("response")):
                yield Event(EventKind.ASSISTANT, self.time, text)
            for call in calls_made({**metadata, "toolCallRounds": [each]}):
                yield from call.events(self.time)

    def _say(self, text: str) -> None:
        last = self.steps[-1] if self.steps else None
        if isinstance(last, Event) and last.kind is EventKind.ASSISTANT:
            last.text += text
        elif text and not (isinstance(last, dict) and text.strip() == _FENCE):
            self.steps.append(Event(EventKind.ASSISTANT, self.time, text))

    def _add_edits(self, group: dict[str, Any]) -> None:
        """On the screen they stand in a code block, whose fences are no part of the answer."""
        last = self.steps[-1] if self.steps else None
        if isinstance(last, Event) and last.text.count(_FENCE) % 2:
            last.text = last.text.rstrip().removesuffix(_FENCE)
        self.steps.append(group)

    def _add_call(self, item: dict[str, Any]) -> None:
        """A call can be stored again as it goes on: its first place and its last state count."""
        key = as_text(item.get("toolCallId")) or id(item)
        if key not in self.calls:
            self.calls[key] = Call()
            self.steps.append(self.calls[key])
        self.calls[key].shown = item


def _with_edits_attached(
    steps: list[_Step],
) -> list[_Step]:
    """Edits belong to the call that made them. In edit mode there is none, and they stay."""
    editor = next((step for step in steps if isinstance(step, Call) and step.edits_files), None)
    if editor is None:
        return steps
    for step in steps:
        if isinstance(step, dict):
            editor.edits.append(step)
        elif isinstance(step, Call) and step.edits_files:
            editor = step
    return [step for step in steps if not isinstance(step, dict)]


def _edit_call(group: dict[str, Any], time: datetime | None) -> Event:
    path = as_text(as_dict(group.get("uri")).get("path"))
    call = tool_call(time, group["kind"], None, {"path": path, "edits": group.get("edits")})
    edits = [as_dict(edit) for batch in as_list(group.get("edits")) for edit in as_list(batch)]
    call.text = joined([path, *(as_text(edit.get("text")) for edit in edits)])
    return call


def _reference_name(item: dict[str, Any]) -> str:
    target = as_dict(item.get("inlineReference"))
    path = as_text(target.get("path")) or as_text(as_dict(target.get("uri")).get("path"))
    return as_text(item.get("name")) or as_text(target.get("name")) or path.rpartition("/")[2]
