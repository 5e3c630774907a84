"""The messages that go to the model, which the CLI's stores and the transcripts both hold."""

import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct, field

from recover_fast.clients.common.values import as_dict, text_or_none
from recover_fast.clients.reading import ReadContext, image_from_url, text_of, tool_call
from recover_fast.model import Event, EventKind, Image
from recover_fast.system.times import moment

CALLS = ("tool_use", "tool-call")
QUERY_START, QUERY_END = "<user_query>", "</user_query>"

_HIDDEN_REASONING = "[REDACTED]"
_INJECTED = ("<user_info>", "<system_reminder>", "<system_notification>", "<rules>")
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIME_TAG = re.compile(r"<timestamp>([^<]{0,100})</timestamp>")
_TIME = re.compile(
    rf"({'|'.join(_MONTHS)})\w* (\d\d?), (\d{{4}}),? (?:at )?(\d\d?):(\d\d)(?:\s([AP])M)?"
    r" \(UTC(?:([+-])(\d\d?)(?::(\d\d))?)?\)"
)


class Block(Struct, gc=False):
    type: Any = None
    text: Any = None
    thinking: Any = None
    id: Any = None
    name: Any = None
    input: Any = None
    call_id: Any = field(default=None, name="toolCallId")
    tool: Any = field(default=None, name="toolName")
    args: Any = None
    result: Any = None
    is_error: Any = field(default=False, name="isError")
    image: Any = None


class Message(Struct, gc=False):
    role: Any = None
    content: list[Block] | str | None = None
    options: Any = field(default=None, name="providerOptions")

    @property
    def blocks(self) -> list[Block]:
        return (
            [Block("text", self.content)] if isinstance(self.content, str) else self.content or []
        )


def events(message: Message, context: ReadContext) -> Iterator[Event]:
    if message.role == "user":
        yield from user_events(message)
    elif message.role in ("assistant", "tool"):
        for block in message.blocks:
            yield from _block(block, message, context)
    elif message.role != "system":  # The same instructions open every session.
        context.unknown(message.role)


def user_events(message: Message) -> Iterator[Event]:
    blocks = message.blocks
    text = "\n".join(text_of(block.text) for block in blocks if block.type == "text")
    if _option(message, "isSummary"):
        yield Event(EventKind.COMPACTION, None, text)
    else:
        images = (image_from_url(text_or_none(block.image) or "") for block in blocks)
        yield from prompt_events(text, tuple(filter(None, images)))


def prompt_events(text: str, images: tuple[Image, ...] = ()) -> Iterator[Event]:
    """What was typed, and around it what the client wrapped it in."""
    before, marker, rest = text.partition(QUERY_START)
    typed, after = rest.rsplit(QUERY_END, 1) if QUERY_END in rest else (rest, "")
    time = tagged_time(before)
    before = _TIME_TAG.sub("", before, count=1).strip()
    if not marker and not before.startswith(_INJECTED):
        before, typed = "", before
    if before:
        yield Event(EventKind.SYSTEM, time, before)
    if typed.strip() or images:
        yield Event(EventKind.USER, time, typed.strip(), images=images)
    if after.strip():
        yield Event(EventKind.SYSTEM, time, after.strip())


def answer_events(text: str) -> Iterator[Event]:
    if text := text.rstrip().removesuffix(_HIDDEN_REASONING).strip():
        yield Event(EventKind.ASSISTANT, None, text)


def tagged_time(text: str) -> datetime | None:
    """As in `<timestamp>Friday, May 29, 2026, 9:05 AM (UTC+2)</timestamp>`."""
    tag = _TIME_TAG.search(text)
    if not (parts := tag and _TIME.search(tag[1])):
        return None
    month, day, year, hour, minute, half, sign, zone_hours, zone_minutes = parts.groups()
    hours = int(hour) % 12 + 12 * (half == "P") if half else int(hour)
    date = f"{year}-{_MONTHS.index(month) + 1:02}-{day:0>2}"
    zone = f"{sign or '+'}{zone_hours or '':0>2}:{zone_minutes or '00'}"
    return moment(f"{date}T{hours:02}:{minute}{zone}")


def _block(block: Block, message: Message, context: ReadContext) -> Iterator[Event]:
    tool, call_id = text_or_none(block.tool or block.name), text_or_none(block.call_id or block.id)
    if block.type == "text":
        yield from answer_events(text_of(block.text))
    elif block.type in ("reasoning", "thinking", "redacted-reasoning"):
        if text := text_of(block.text or block.thinking):
            yield Event(EventKind.THOUGHT, None, text)
    elif block.type in CALLS:
        yield tool_call(None, tool, call_id, block.input if block.args is None else block.args)
    elif block.type == "tool-result":
        details = _option(message, "highLevelToolCallResult")
        failed = bool(block.is_error or as_dict(details).get("isError"))
        if details is None and not isinstance(block.result, str):
            details = block.result
        text = text_of(block.result)
        yield Event(EventKind.TOOL_RESULT, None, text, tool, call_id, failed, details=details)
    else:
        context.unknown(block.type)


def _option(message: Message, name: str) -> Any:
    return as_dict(as_dict(message.options).get("cursor")).get(name)
