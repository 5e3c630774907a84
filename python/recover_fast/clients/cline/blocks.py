"""The messages and content blocks that both of Cline's formats hold."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

from msgspec import Struct

from recover_fast.clients.common.values import as_dict, as_list, as_text, text_or_none
from recover_fast.clients.reading import ReadContext, image_from_url, tool_call
from recover_fast.model import Event, EventKind, Image
from recover_fast.system.times import moment

Block = dict[str, Any]

_WITHOUT_TEXT = ("redacted_thinking", "image", "media")


class Message(Struct):
    role: str
    content: Any = None
    ts: Any = None

    @property
    def blocks(self) -> list[Block]:
        return blocks_of(self.content)

    @property
    def time(self) -> datetime | None:
        return moment(self.ts)


def blocks_of(content: Any) -> list[Block]:
    if isinstance(content, str):
        return [{"type": "text", "text": content}]
    return [as_dict(block) for block in as_list(content)]


def assistant_block(block: Block, time: datetime | None, context: ReadContext) -> Iterator[Event]:
    kind = block.get("type")
    if kind == "tool_use":
        name, call_id = text_or_none(block.get("name")), text_or_none(block.get("id"))
        yield tool_call(time, name, call_id, block.get("input"))
    elif kind == "text":
        if text := as_text(block.get("text")):
            yield Event(EventKind.ASSISTANT, time, text)
    elif kind == "thinking":
        if text := as_text(block.get("thinking")):
            yield Event(EventKind.THOUGHT, time, text)
    else:
        skip_block(block, context)


def skip_block(block: Block, context: ReadContext) -> None:
    if block.get("type") not in _WITHOUT_TEXT:
        context.unknown(as_text(block.get("type")) or "(no type)")


def images_in(blocks: list[Block]) -> tuple[Image, ...]:
    return tuple(filter(None, (_image(b) for b in blocks if b.get("type") == "image")))


def _image(block: Block) -> Image | None:
    source = as_dict(block.get("source")) or block
    data = as_text(source.get("data"))
    media_type = as_text(source.get("media_type") or source.get("mediaType"))
    return image_from_url(data) or (Image(media_type, data) if data and media_type else None)
