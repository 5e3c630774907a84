"""Turns a Claude Code transcript into events: one pass for its shape, one for its content."""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from recover_fast.clients.claude_code import ClaudeFacts
from recover_fast.clients.claude_code.outline import REPEATED, Outline
from recover_fast.clients.claude_code.places import project_folder_of
from recover_fast.clients.claude_code.records import (
    BOOKKEEPING_TYPES,
    COPIES,
    SIGNATURES,
    Block,
    ImageSource,
    Message,
    Record,
    is_injected,
)
from recover_fast.clients.common.tree import ROOT
from recover_fast.clients.reading import Conversation, ReadContext, text_of, tool_call
from recover_fast.model import Event, EventKind, Image, Kind, Session
from recover_fast.system.times import moment

_PERSISTED = "<persisted-output>"
_PERSISTED_PLACE = r"[/\\]([^/\\\n]+)[/\\]tool-results[/\\]([^/\\\s]+)"
_IMAGES = ("message.content[].source.data",)
_REMINDER = r"(?s)(<system-reminder>.*?(?:</system-reminder>|\Z))"


def read(session: Session, context: ReadContext) -> Conversation:
    is_subagent = session.kind is Kind.SUBAGENT
    reader = _Reader(session.path, context)
    if not context.wants_branches:
        return Conversation(reader.events(None, is_subagent=is_subagent))
    outline = Outline(session.path, context, is_subagent=is_subagent)
    return Conversation(reader.events(outline, is_subagent=is_subagent), outline.tree)


class _Reader:
    def __init__(self, path: str, context: ReadContext) -> None:
        self._path = path
        self._context = context
        self._tools: dict[str | None, str | None] = {}

    def events(self, outline: Outline | None, *, is_subagent: bool) -> Iterator[Event]:
        context, seen = self._context, set[int]()
        query = context.query and context.query.also_passing(_PERSISTED.strip("<>"))
        unread = SIGNATURES if context.wants_copies else SIGNATURES + COPIES
        if query:
            unread += _IMAGES
        records = context.records(
            self._path, Record, ClaudeFacts, query=query, unread=unread, lenient=True
        )
        for number, record in records:
            if outline is None:
                node = REPEATED if record.uuid and hash(record.uuid) in seen else ROOT
                seen.add(hash(record.uuid))
            elif number < len(outline.nodes):
                node = outline.nodes[number]
            else:
                continue  # Written since the outline was made.
            if node == REPEATED or record.type in BOOKKEEPING_TYPES:
                continue
            inline = record.is_sidechain and not is_subagent
            for event in self._of_record(record, moment(record.timestamp)):
                event.node = node
                event.cwd = record.cwd if isinstance(record.cwd, str) else None
                if outline and record.is_compact_summary:
                    event.details = outline.kept_from.get(number)
                if inline:
                    event.subagent = record.agent_id or "inline"
                yield event

    def _of_record(self, record: Record, time: datetime | None) -> list[Event]:
        message = record.message
        if not isinstance(message, Message):
            message = Message(content=message)
        content = message.content or []
        blocks = [Block("text", content)] if isinstance(content, str) else content
        match record.type:
            case "assistant" if message.model == "<synthetic>":
                failed = bool(record.is_api_error_message)
                return [Event(EventKind.SYSTEM, time, _joined_text(blocks), failed=failed)]
            case "assistant" if len(blocks) == 1:  # As the client writes nearly all.
                return [event] if (event := self._of_reply(blocks[0], time)) else []
            case "assistant":
                return [event for block in blocks if (event := self._of_reply(block, time))]
            case "user" if record.is_compact_summary:
                return [Event(EventKind.COMPACTION, time, _joined_text(blocks))]
            case "user" if (
                len(blocks) == 1 and blocks[0].type == "tool_result" and not blocks[0].text
            ):
                return [self._result(blocks[0], record, time)]
            case "user":
                results = [self._result(b, record, time) for b in blocks if b.type == "tool_result"]
                self._context.unreadable.update(b.type for b in blocks if b.type == "document")
                return results + _typed_and_injected(blocks, time, is_meta=bool(record.is_meta))
            case "attachment":
                return _of_attachment(record, time)
            case "system":
                is_shown = record.content and record.subtype != "compact_boundary"
                return [Event(EventKind.SYSTEM, time, text_of(record.content))] if is_shown else []
        self._context.unknown(record.type)
        return []

    def _of_reply(self, block: Block, time: datetime | None) -> Event | None:
        match block.type:
            case "text" | "output_text":
                return Event(EventKind.ASSISTANT, time, block.text) if block.text else None
            case "thinking" | "redacted_thinking":
                self._context.unreadable["reasoning_encrypted"] += not block.thinking
                return Event(EventKind.THOUGHT, time, block.thinking) if block.thinking else None
            case "tool_use" | "server_tool_use" | "mcp_tool_use":
                self._tools[block.id] = block.name
                return tool_call(time, block.name, block.id, block.input)
        if block.tool_use_id:  # A tool that ran on the API's side.
            return self._result(block, Record(), time)
        self._context.unknown(f"block {block.type}")
        return None

    def _result(self, block: Block, record: Record, time: datetime | None) -> Event:
        text, images = _text_and_images(block.content)
        if isinstance(block.content, list):
            self._context.unreadable["document"] += sum(map(_is_document, block.content))
        if text.startswith(_PERSISTED):
            text = self._whole_output(text) or text
        return Event(
            EventKind.TOOL_RESULT,
            time,
            text,
            self._tools.pop(block.tool_use_id, None),
            block.tool_use_id,
            bool(block.is_error),
            details=record.details,
            images=images,
        )

    def _whole_output(self, preview: str) -> str | None:
        """The recorded path may be from another machine, so only its end is used."""
        place = re.search(_PERSISTED_PLACE, preview[:8192])
        if place is None:
            return None
        project = project_folder_of(self._path)
        path = os.path.join(project, place[1], "tool-results", place[2])
        return self._context.side_text(path, inside=project)


def _is_document(block: object) -> bool:
    return isinstance(block, dict) and block.get("type") == "document"


def _joined_text(blocks: list[Block]) -> str:
    return "\n".join(block.text for block in blocks if block.text)


def _typed_and_injected(
    blocks: list[Block], time: datetime | None, *, is_meta: bool
) -> list[Event]:
    """A user record's text, as at most one prompt and one note of what the client added."""
    typed: list[str] = []
    injected: list[str] = []
    images: list[Image] = []
    beside_result = False
    for block in blocks:
        beside_result |= block.type == "tool_result"
        if block.type == "image" and isinstance(source := block.source, ImageSource):
            if source.data or source.url:
                images.append(Image(source.media_type or "", source.data or "", source.url))
        elif block.text:
            has_reminder = "<system-reminder>" in block.text
            pieces = (
                map(str.strip, re.split(_REMINDER, block.text)) if has_reminder else [block.text]
            )
            for piece in filter(None, pieces):
                (injected if is_meta or is_injected(piece) else typed).append(piece)
    events = []
    is_prompt = bool(typed or (images and not is_meta and not beside_result))
    if injected or (images and not is_prompt):
        shown = () if is_prompt else tuple(images)
        events.append(Event(EventKind.SYSTEM, time, "\n".join(injected), images=shown))
    if is_prompt:
        events.append(Event(EventKind.USER, time, "\n".join(typed), images=tuple(images)))
    return events


def _of_attachment(record: Record, time: datetime | None) -> list[Event]:
    attachment = record.attachment
    if attachment and attachment.type == "queued_command":  # Typed while the agent was working.
        text, images = _text_and_images(attachment.prompt)
        kind = EventKind.SYSTEM if is_injected(text) else EventKind.USER
        return [Event(kind, time, text, images=images)]
    parts = record.rendered if isinstance(record.rendered, list) else []
    texts = [_text_and_images(part.get("content"))[0] for part in parts if isinstance(part, dict)]
    if attachment and attachment.type == "edited_text_file":  # By the user, or by a formatter.
        path = text_of(attachment.filename)
        text = "\n".join(texts) or f"{path} was changed outside the conversation."
        return [Event(EventKind.SYSTEM, time, text, details={"edited_file": path})]
    return [Event(EventKind.SYSTEM, time, "\n".join(texts))] if any(texts) else []


def _text_and_images(content: Any) -> tuple[str, tuple[Image, ...]]:
    if not isinstance(content, list):
        return text_of(content), ()
    texts: list[str] = []
    images: list[Image] = []
    for block in content:
        match block:
            case {"type": "image", "source": {"media_type": str(kind), "data": str(data)}}:
                images.append(Image(kind, data))
            case {"type": "image", "source": {"url": str(url)}}:
                images.append(Image("", "", url))
            case {"text": str(text)}:
                texts.append(text)
            case {"type": _, **rest}:
                texts.append(text_of(rest))
            case _:
                texts.append(text_of(block))
    return "\n".join(texts), tuple(images)
