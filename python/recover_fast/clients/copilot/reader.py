"""Streams Copilot's event log, which the CLI and the VS Code extension both write."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, field

from recover_fast.clients.common.values import as_dict, as_list, as_text, text_or_none
from recover_fast.clients.common.whole_json import open_document
from recover_fast.clients.copilot.legacy import legacy_events
from recover_fast.clients.reading import (
    Conversation,
    ReadContext,
    decoded_arguments,
    text_of,
    tool_call,
)
from recover_fast.model import Event, EventKind, Image
from recover_fast.system.folds import Facts
from recover_fast.system.times import moment

INJECTED_SOURCES = ("agent-", "autopilot", "hook", "instruction", "skill", "system")
"""How the `source` starts on a user message that no person typed."""

_NOTICES = ("session.error", "session.warning", "session.info", "system.notification")
_BOOKKEEPING = (
    "abort",
    "assistant.turn_",
    "assistant.usage",
    "hook.",
    "permission.",
    "session.compaction_start",
    "session.context_changed",
    "session.mode_changed",
    "session.model_change",
    "session.plan_changed",
    "session.resume",
    "session.shutdown",
    "session.start",
    "session.truncation",
    "session.usage_",
    "subagent.",
    "system.message",  # The system prompt: the same 20 KB in every session.
    "tool.user_requested",
)
_EXIT_CODE = re.compile(r"with exit code (-?\d+)>\s*\Z")
"""Versions without `shellExecution` tell only in the output's last line."""


class LogFacts(Facts, frozen=True):
    record_marks = (("type", "data", "timestamp"),)


class _Data(Struct, rename="camel", gc=False):
    """The fields of all types of event together. Loose, as one name can mean several things."""

    content: Any = None
    source: Any = None
    attachments: Any = None
    reasoning_text: Any = None
    tool_requests: Any = None
    tool_call_id: Any = None
    parent_tool_call_id: Any = None
    tool_name: Any = None
    arguments: Any = None
    success: Any = None
    result: Any = None
    error: Any = None
    shell_execution: Any = None
    file_edits: Any = None
    summary_content: Any = None
    message: Any = None
    info_type: Any = None
    legacy_session: Any = None


class _Record(Struct, rename="camel", gc=False):
    type: str | None = None
    data: _Data = field(default_factory=_Data)
    timestamp: Any = None
    agent_id: Any = None


def read(path: str, context: ReadContext) -> Conversation:
    if path.endswith(".json"):
        return Conversation(legacy_events(open_document(path, context).fields, path, context))
    return Conversation(_Reader(path, context).events())


class _Reader:
    def __init__(self, path: str, context: ReadContext) -> None:
        self.path = path
        self.context = context
        self.running: dict[str | None, str | None] = {}
        """The tool of each call that has no result yet."""
        self.last_thought = ""

    def events(self) -> Iterator[Event]:
        for _, record in self.context.records(self.path, _Record, LogFacts, lenient=True):
            subagent = as_text(record.agent_id) or text_or_none(record.data.parent_tool_call_id)
            for event in self._events_of(record, moment(record.timestamp)):
                event.subagent = subagent
                yield event

    def _events_of(self, record: _Record, time: datetime | None) -> Iterator[Event]:
        data = record.data
        match record.type:
            case "user.message":
                yield from _prompt(record, time)
            case "assistant.message":
                yield from self._answer(data, time)
            case "assistant.reasoning":
                yield from self._thought(as_text(data.content), time)
            case "tool.execution_start":
                yield from self._call(time, data.tool_name, data.tool_call_id, data.arguments)
            case "tool.execution_complete":
                yield self._result(data, time)
            case "session.import_legacy":
                yield from legacy_events(as_dict(data.legacy_session), self.path, self.context)
            case _:
                yield from self._notice(record, time)

    def _notice(self, record: _Record, time: datetime | None) -> Iterator[Event]:
        data = record.data
        if record.type == "session.compaction_complete":
            if data.success is not False:
                yield Event(EventKind.COMPACTION, time, as_text(data.summary_content))
        elif record.type in _NOTICES:
            if text := as_text(data.message) or as_text(data.content):
                failed = record.type == "session.error"
                details = {"infoType": data.info_type} if data.info_type else None
                yield Event(EventKind.SYSTEM, time, text, failed=failed, details=details)
        elif not (record.type or "").startswith(_BOOKKEEPING):
            self.context.unknown(record.type)

    def _answer(self, data: _Data, time: datetime | None) -> Iterator[Event]:
        yield from self._thought(as_text(data.reasoning_text), time)
        if text := as_text(data.content):
            yield Event(EventKind.ASSISTANT, time, text)
        for call in map(as_dict, as_list(data.tool_requests)):
            name, call_id = call.get("name"), call.get("toolCallId")
            self.running.pop(text_or_none(call_id), None)  # Some providers use an id again.
            yield from self._call(time, name, call_id, call.get("arguments"))

    def _thought(self, text: str, time: datetime | None) -> Iterator[Event]:
        """A thought can be both an event of its own and a field of the message beside it."""
        if text and text != self.last_thought:
            yield Event(EventKind.THOUGHT, time, text)
        self.last_thought = text

    def _call(
        self, time: datetime | None, name: Any, call_id: Any, arguments: Any
    ) -> Iterator[Event]:
        """A call is logged when it is requested, and again when it starts."""
        name, call_id = text_or_none(name), text_or_none(call_id)
        if call_id not in self.running:
            self.running[call_id] = name
            yield tool_call(time, name, call_id, decoded_arguments(arguments))

    def _result(self, data: _Data, time: datetime | None) -> Event:
        call_id = text_or_none(data.tool_call_id)
        tool = self.running.pop(call_id, None)
        result = data.result if isinstance(data.result, dict) else {"content": data.result}
        error = as_dict(data.error).get("message", data.error)
        text = text_of(result.get("content")) or text_of(error)
        exit_code = as_dict(data.shell_execution).get("exitCode")
        if exit_code is None and tool in ("bash", "powershell"):
            exit_code = (stated := _EXIT_CODE.search(text[-100:])) and int(stated[1])
        details = {
            "detailedContent": result.get("detailedContent"),
            "fileEdits": data.file_edits,
            "shellExecution": data.shell_execution,
        }
        return Event(
            EventKind.TOOL_RESULT,
            time,
            text,
            tool,
            call_id,
            failed=data.success is False or bool(exit_code),
            details={key: value for key, value in details.items() if value} or None,
        )


def _prompt(record: _Record, time: datetime | None) -> Iterator[Event]:
    data = record.data
    attached = map(as_dict, as_list(data.attachments))
    blobs = (Image(as_text(each.get("mimeType")), as_text(each.get("data"))) for each in attached)
    images = tuple(blob for blob in blobs if blob.base64 and blob.media_type.startswith("image/"))
    is_injected = not record.agent_id and as_text(data.source).startswith(INJECTED_SOURCES)
    if (text := as_text(data.content)) or images:
        yield Event(EventKind.SYSTEM if is_injected else EventKind.USER, time, text, images=images)
