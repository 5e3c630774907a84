"""Cline's SDK sessions: a manifest, and one document of messages for each agent."""

import os
import re
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from recover_fast.clients.cline import MESSAGES, manifest_file
from recover_fast.clients.cline.blocks import (
    Block,
    Message,
    assistant_block,
    images_in,
    skip_block,
)
from recover_fast.clients.cline.task_messages import TaskMessages, is_task_message
from recover_fast.clients.common.overview import overview
from recover_fast.clients.common.values import as_dict, as_text, joined, text_or_none, title_from
from recover_fast.clients.common.whole_json import Document, open_document, read_document, shaped
from recover_fast.clients.reading import Conversation, ReadContext, decoded_arguments, text_of
from recover_fast.model import Client, Event, EventKind, Kind, Transcript
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

_MODE_NOTICE = re.compile(r"<mode_notice\b[^>]*>(.*?)</mode_notice>", re.DOTALL)
_WRAPPED = re.compile(r"<(user_input|user_command)\b[^>]*>(.*)</\1>", re.DOTALL)


def describe(path: str, settings: Settings) -> Transcript:
    document = read_document(path, settings, "messages")
    manifest = read_document(manifest_file(path), settings).fields
    events = list(_events(document, manifest, ReadContext(settings.without_warnings())))
    seen = overview(events)
    times = [event.time for event in events if event.time]
    session_id, parent_id = _identity(document)
    cwd = as_text(manifest.get("cwd")) or as_text(manifest.get("workspace_root"))
    own = {} if parent_id else manifest
    metadata = as_dict(own.get("metadata"))
    return Transcript(
        path,
        Client.CLINE,
        Kind.SUBAGENT if parent_id else Kind.MAIN,
        document.reading,
        session_id,
        cwds=(cwd,) if cwd else (),
        tool_calls=seen.tool_calls,
        started_at=moment(own.get("started_at")) or min(times, default=None),
        updated_at=moment(document.fields.get("updated_at")) or max(times, default=None),
        title=title_from(metadata.get("title"), seen.first_prompt, own.get("prompt")),
        parent_id=parent_id,
        forked_from=text_or_none(as_dict(metadata.get("fork")).get("forkedFromSessionId")),
    )


def read(path: str, context: ReadContext) -> Conversation:
    manifest = read_document(manifest_file(path), context.settings).fields
    return Conversation(_events(open_document(path, context), manifest, context))


def _identity(document: Document) -> tuple[str, str | None]:
    """The session's id, and that of its parent."""
    folder, name = document.path.removesuffix(MESSAGES).split(os.sep)[-2:]
    stored = as_text(document.fields.get("sessionId"))
    if name == folder:
        return name, None
    if document.fields.get("agent") == "lead":
        return stored or name, None
    return stored if stored.startswith(f"{folder}__") else f"{folder}__{name}", folder


def _events(document: Document, manifest: dict[str, Any], context: ReadContext) -> Iterator[Event]:
    # A task that was resumed as a session brings its messages along as they were.
    was_task = as_dict(manifest.get("metadata")).get("legacyTask")
    task = TaskMessages(context) if was_task else None
    tools: dict[str | None, str | None] = {}
    for message in shaped(document.fields.get("messages"), Message, document.path, context):
        time = message.time
        if task and (message.role == "assistant" or is_task_message(message)):
            events = list(task.events(message, time))
        elif message.role == "assistant":
            events = [e for block in message.blocks for e in assistant_block(block, time, context)]
        elif message.role == "user":
            events = list(_user(message.blocks, time, context))
        else:
            context.unknown(message.role)
            continue
        for event in events:
            if event.kind is EventKind.TOOL_CALL:
                tools[event.call_id] = event.tool
            elif event.kind is EventKind.TOOL_RESULT:
                event.tool = tools.pop(event.call_id, event.tool)
            yield event


def _user(blocks: list[Block], time: datetime | None, context: ReadContext) -> Iterator[Event]:
    typed: list[str] = []
    injected: list[str] = []
    for block in blocks:
        match block.get("type"):
            case "tool_result":
                yield _result(block, time)
            case "text":
                text = as_text(block.get("text"))
                injected += _MODE_NOTICE.findall(text)
                text = _MODE_NOTICE.sub("", text).strip()
                typed.append(wrapped[2].strip() if (wrapped := _WRAPPED.fullmatch(text)) else text)
            case "file":
                injected.append(text_of([block.get("path"), block.get("content")]))
            case _:
                skip_block(block, context)
    prompt, images = joined(typed), images_in(blocks)
    if prompt or images:
        yield Event(EventKind.USER, time, prompt, images=images)
    yield from (Event(EventKind.SYSTEM, time, text) for text in injected if text)


def _result(block: Block, time: datetime | None) -> Event:
    content = block.get("content")
    if "success" in as_dict(decoded := decoded_arguments(content)):
        content = decoded
    items = content if isinstance(content, list) else [content]
    outcomes = [item for item in map(as_dict, items) if "success" in item]
    return Event(
        EventKind.TOOL_RESULT,
        time,
        joined(map(_item_text, items)),
        text_or_none(block.get("name")),
        text_or_none(block.get("tool_use_id")),
        failed=block.get("is_error") is True or any(o["success"] is False for o in outcomes),
        details=outcomes or None,
        images=images_in([as_dict(item) for item in items]),
    )


def _item_text(item: Any) -> str:
    """An outcome's `query` only repeats the call."""
    if not isinstance(item, dict):
        return text_of(item)
    if "success" in item:
        return text_of([item.get("result") or None, item.get("error") or None])
    return as_text(item.get("text")) if item.get("type") in ("text", "image") else text_of(item)
