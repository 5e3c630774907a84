"""OpenClaw's records, which are the same in every store, and the events in each."""

import re
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, field, structs

from recover_fast.clients.common.overview import first_prompt
from recover_fast.clients.common.values import as_dict, text_or_none, title_from
from recover_fast.clients.reading import text_of, tool_call
from recover_fast.model import Client, Event, EventKind, Image, Kind, Reading, Transcript
from recover_fast.system.times import moment

Unknown = Callable[[object], None]

MIRROR = "delivery-mirror"
"""The model named on a copy of a reply that was sent to a channel."""
SPOKEN = ("message", "compaction", "branch_summary", "custom_message", "reset")
BOOKKEEPING = ("custom", "model_change", "thinking_level_change", "label", "session_info")
INJECTED = (
    "[OpenClaw heartbeat poll]",
    "[cron:",
    "[Inter-session message]",
    "Read HEARTBEAT.md",
    "A new session was started via",
    "Pre-compaction memory flush",
)
AUTOMATIC_SOURCES = ("inter_session", "internal_system")

_DATE = re.compile(r"\[(?:\w{3} )?\d{4}-\d\d-\d\d[ T]\d\d:\d\d[^\]\n]{0,40}\] ?")
_ENVELOPE = re.compile(
    r"(?:[^\n]{1,80}\(untrusted[^\n]{0,80}\):\n```json\n.*?\n```\s*)+", re.DOTALL
)
_FILE_NAME = re.compile(r"(?:\d{4}-[\dT-]+Z_)?(.+?)(?:-topic-.+)?\.jsonl")


class Block(Struct, rename="camel", gc=False):
    type: Any = None
    text: Any = None
    thinking: Any = None
    id: Any = None
    name: Any = None
    arguments: Any = None
    data: Any = None
    mime_type: Any = None


class Message(Struct, rename="camel", gc=False):
    role: Any = None
    content: list[Block] | str | None = None
    model: Any = None
    provenance: Any = None
    stop_reason: Any = None
    error_message: Any = None
    tool_call_id: Any = None
    tool_name: Any = None
    is_error: Any = False
    details: Any = None
    command: Any = None
    output: Any = None
    exit_code: Any = None


class Entry(Struct, rename="camel", gc=False):
    type: Any = None
    id: Any = None
    timestamp: Any = None
    message: Message | None = None
    summary: Any = None
    content: list[Block] | str | None = None
    cwd: Any = None
    parent_session: Any = None
    supersedes: Any = field(default=None, name="supersedesEntryId")


class Listing(Struct, gc=False):
    """What the index, or the database, says about a session beside its records."""

    key: str = ""
    title: str | None = None
    spawned: bool = False
    parent_id: str | None = None
    forked_from: str | None = None
    archived: bool = False

    @property
    def is_subagent(self) -> bool:
        return self.spawned or ":subagent:" in self.key

    @property
    def opener(self) -> EventKind | None:
        """What the first message is, where the kind of session settles that."""
        if self.is_subagent:
            return EventKind.USER
        scope = self.key.split(":", 2)[-1] if self.key.startswith("agent:") else self.key
        return EventKind.SYSTEM if scope.startswith(("cron:", "hook:")) else None

    def applied_to(self, transcript: Transcript) -> Transcript:
        prompt = None if self.opener is EventKind.SYSTEM else transcript.title
        return structs.replace(
            transcript,
            kind=Kind.SUBAGENT if self.is_subagent else transcript.kind,
            title=self.title or prompt,
            parent_id=self.parent_id if self.is_subagent else None,
            forked_from=self.forked_from or transcript.forked_from,
            archived=self.archived or transcript.archived,
        )


class Summary:
    """For the records that the scanner cannot fold: rows, and the strings in a cold file."""

    def __init__(self, entries: Iterable[tuple[object, Entry]]) -> None:
        self.header = Entry()
        self._prompt: str | None = None
        self._calls = 0
        self._times: list[Any] = []
        for _, entry in entries:
            if entry.timestamp:
                self._times[2:] = [entry.timestamp]  # The first two and the last.
            if entry.type == "session":
                self.header = entry
            elif (message := entry.message) and not entry.supersedes:
                self._calls += sum(block.type == "toolCall" for block in _blocks(message.content))
                if self._prompt is None and message.role == "user":
                    self._prompt = first_prompt(_user_events(message, None, None))

    def transcript(self, path: str, session_id: str, reading: Reading) -> Transcript:
        return transcript(
            path, session_id, reading, self.header, self._prompt, self._calls, self._times
        )


def transcript(
    path: str,
    session_id: str,
    reading: Reading,
    header: Entry,
    prompt: str | None,
    calls: int,
    times: Iterable[Any],
) -> Transcript:
    # A successor's header is newer than the entries that it repeats.
    known = list(filter(None, map(moment, times)))
    cwd, parent = text_or_none(header.cwd), text_or_none(header.parent_session)
    return Transcript(
        path,
        Client.OPENCLAW,
        Kind.MAIN,
        reading,
        session_id,
        cwds=(cwd,) if cwd else (),
        tool_calls=calls,
        started_at=min(known, default=None),
        updated_at=max(known, default=None),
        title=title_from(prompt),
        forked_from=parent and id_from_name(parent),
    )


def id_from_name(path: str) -> str:
    name = path.replace("\\", "/").rpartition("/")[2]
    named = _FILE_NAME.match(name)
    return named[1] if named else name


def typed_text(text: str) -> str | None:
    return first_prompt(_user_events(Message(content=text), None, None))


def events(entry: Entry, opener: EventKind | None, unknown: Unknown) -> Iterator[Event]:
    """`opener` is given for a session's first message; `unknown` counts a type."""
    time, message = moment(entry.timestamp), entry.message
    if entry.type == "compaction":
        yield Event(EventKind.COMPACTION, time, text_of(entry.summary))
    elif entry.type == "reset":
        yield Event(EventKind.SYSTEM, time, "The context was reset.")
    elif message is None:
        if text := text_of(entry.summary) or _text(entry.content):
            yield Event(EventKind.SYSTEM, time, text)
    elif message.role == "user":
        yield from _user_events(message, time, opener)
    elif message.role == "assistant":
        yield from _assistant_events(message, time, unknown)
    elif message.role == "toolResult":
        yield _result(message, time)
    elif message.role == "bashExecution":  # A command that the user ran from the prompt.
        call_id, output = text_or_none(entry.id), text_of(message.output)
        yield tool_call(time, "bash", call_id, {"command": message.command})
        yield Event(EventKind.TOOL_RESULT, time, output, "bash", call_id, bool(message.exit_code))
    elif message.role in ("custom", "system"):
        yield Event(EventKind.SYSTEM, time, _text(message.content))
    else:
        unknown(message.role)


def _user_events(
    message: Message, time: datetime | None, kind: EventKind | None
) -> Iterator[Event]:
    text = _without_date(_text(message.content))
    if envelope := text.find("(untrusted", 0, 100) >= 0 and _ENVELOPE.match(text):
        yield Event(EventKind.SYSTEM, time, envelope[0].strip())
        text = _without_date(text[envelope.end() :])
    if kind is None:
        source = as_dict(message.provenance).get("kind")
        automatic = source in AUTOMATIC_SOURCES or text.startswith(INJECTED)
        kind = EventKind.SYSTEM if automatic else EventKind.USER
    images = _images(message.content)
    if text or images:
        yield Event(kind, time, text, images=images)


def _assistant_events(message: Message, time: datetime | None, unknown: Unknown) -> Iterator[Event]:
    for block in _blocks(message.content):
        if block.type == "toolCall":
            yield tool_call(time, text_or_none(block.name), text_or_none(block.id), block.arguments)
        elif block.type not in ("text", "thinking", "image"):
            unknown(block.type)
        elif text := text_of(block.thinking or block.text):
            kind = EventKind.THOUGHT if block.type == "thinking" else EventKind.ASSISTANT
            yield Event(kind, time, text)
    if message.stop_reason in ("error", "aborted"):
        fallback = "The turn failed." if message.stop_reason == "error" else "The turn was aborted."
        yield Event(EventKind.SYSTEM, time, text_of(message.error_message) or fallback)


def _result(message: Message, time: datetime | None) -> Event:
    facts = as_dict(message.details)
    failed = message.is_error or facts.get("exitCode") or facts.get("status") in ("error", "failed")
    return Event(
        EventKind.TOOL_RESULT,
        time,
        _text(message.content),
        text_or_none(message.tool_name),
        text_or_none(message.tool_call_id),
        bool(failed),
        details=message.details,
        images=_images(message.content),
    )


def _without_date(text: str) -> str:
    date = _DATE.match(text)
    return text[date.end() :] if date else text


def _blocks(content: list[Block] | str | None) -> list[Block]:
    return [Block("text", content)] if isinstance(content, str) else content or []


def _text(content: list[Block] | str | None) -> str:
    return "\n".join(text_of(block.text) for block in _blocks(content) if block.type == "text")


def _images(content: list[Block] | str | None) -> tuple[Image, ...]:
    return tuple(
        Image(text_or_none(block.mime_type) or "image/png", block.data)
        for block in _blocks(content)
        if block.type == "image" and text_or_none(block.data)
    )
