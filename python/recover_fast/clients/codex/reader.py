"""Turns the rollouts of a Codex thread into events."""

import re
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any

import msgspec

from recover_fast.clients.codex import CodexFacts
from recover_fast.clients.codex.outline import Outline, Stretch
from recover_fast.clients.codex.records import (
    BOOKKEEPING_TYPES,
    FAILURE_MARK,
    Item,
    Parts,
    Payload,
    Record,
    texts_in,
    typed_texts,
)
from recover_fast.clients.reading import (
    Conversation,
    ReadContext,
    decoded_arguments,
    image_from_url,
    text_of,
    tool_call,
)
from recover_fast.model import Event, EventKind, Image
from recover_fast.system.times import moment

_WORK_ITEMS = ("CommandExecution", "FileChange")
_CODE_MODE_ITEM = "exec-"
_CUT = "truncated"
_FAILURE = (
    r"(?m)\A(?:Script failed|aborted|apply_patch verification failed|failed to parse|unsupported)"
    r"|^(?:Process exited with code|Exit code:) -?[1-9]"
)


def read(paths: Sequence[str], context: ReadContext) -> Conversation:
    outline = Outline(paths, context)
    reader = _Reader(context)
    events = (event for stretch in outline.stretches for event in reader.events(stretch))
    return Conversation(events, outline.tree)


class _Reader:
    def __init__(self, context: ReadContext) -> None:
        self._context = context
        self._tools: dict[str | None, str | None] = {}
        self._cwd: str | None = None
        self._work: list[Item] = []
        """Commands and patches that have ended, until the output of their call arrives."""

    def events(self, stretch: Stretch) -> Iterator[Event]:
        context = self._context
        starts = [number for number, _ in stretch.nodes]
        # In a search, the match may be in the whole text that takes a cut output's place.
        query = context.query and context.query.also_passing(_CUT)
        records = context.records(stretch.path, Record, CodexFacts, query=query, lenient=True)
        for number, record in records:
            if number >= stretch.end:
                break
            if record.type in ("session_meta", "turn_context") and record.payload:
                self._cwd = text_of(record.payload.cwd) or self._cwd
            if number >= stretch.start and record.type not in BOOKKEEPING_TYPES:
                event = self._event(record, is_prompt=number in stretch.prompts)
                if event is not None:
                    event.cwd = self._cwd
                    event.node = stretch.nodes[bisect_right(starts, number) - 1][1]
                    yield event

    def _event(self, record: Record, *, is_prompt: bool) -> Event | None:
        payload, time = record.payload or record, moment(record.timestamp)
        if record.type == "event_msg":
            return self._of_shown(payload, time, is_prompt=is_prompt)
        if record.type == "compacted":
            self._work.clear()
            return Event(EventKind.COMPACTION, time, text_of(payload.message))
        if record.payload and record.type != "response_item":
            self._context.unknown(record.type)
            return None
        return self._of_sent(payload, time, is_prompt=is_prompt)

    def _of_shown(
        self, payload: Payload, time: datetime | None, *, is_prompt: bool
    ) -> Event | None:
        item = payload.item
        if is_prompt:
            text = "\n".join(texts_in(item.content)) if item else text_of(payload.message)
            return Event(EventKind.USER, time, text)
        if item and item.type in _WORK_ITEMS and payload.type == "item_completed":
            self._work.append(item)
        elif payload.type == "task_started":
            self._work.clear()
        elif payload.type == "error":
            return Event(EventKind.SYSTEM, time, text_of(payload.message), failed=True)
        return None

    def _of_sent(self, payload: Payload, time: datetime | None, *, is_prompt: bool) -> Event | None:
        kind = payload.type or ""
        if kind in ("message", "agent_message"):
            return _message(payload, time, is_prompt=is_prompt)
        if kind == "reasoning":
            text = "\n".join(texts_in(payload.summary) + texts_in(payload.content))
            self._context.unreadable["reasoning_encrypted"] += not text
            return Event(EventKind.THOUGHT, time, text) if text else None
        if kind.endswith("_call"):
            tool = self._tools[payload.call_id] = payload.name or kind.removesuffix("_call")
            arguments = decoded_arguments(payload.arguments) or payload.input or payload.action
            return tool_call(time, tool, payload.call_id, arguments)
        if kind.endswith("_output"):
            return self._result(payload, time)
        if kind and kind not in BOOKKEEPING_TYPES:
            self._context.unknown(kind)
        return None

    def _result(self, payload: Payload, time: datetime | None) -> Event:
        # In code mode an item has an id of its own, and belongs to the next output.
        def is_its_own(item: Item) -> bool:
            return item.id == payload.call_id or (item.id or "").startswith(_CODE_MODE_ITEM)

        work = [item for item in self._work if is_its_own(item)]
        self._work = [item for item in self._work if not is_its_own(item)]
        text, images, failed = _output(payload.output)
        whole = [item.aggregated_output for item in work if item.aggregated_output]
        if whole and _CUT in text and not all(output in text for output in whole):
            text = "\n".join(whole)
        return Event(
            EventKind.TOOL_RESULT,
            time,
            text,
            self._tools.pop(payload.call_id, None),
            payload.call_id,
            failed or any(item.exit_code or item.status in ("failed", "declined") for item in work),
            details=msgspec.to_builtins(work) or None,
            images=images,
        )


def _message(payload: Payload, time: datetime | None, *, is_prompt: bool) -> Event | None:
    text, images = "\n".join(typed_texts(payload.content)), _images(payload.content)
    kind = EventKind.ASSISTANT if payload.role == "assistant" else EventKind.SYSTEM
    if is_prompt or text or images:
        return Event(EventKind.USER if is_prompt else kind, time, text, images=images)
    return None


def _images(parts: Parts) -> tuple[Image, ...]:
    urls = [part.image_url for part in parts if part.image_url] if isinstance(parts, list) else []
    return tuple(filter(None, map(image_from_url, urls)))


def _output(output: Any) -> tuple[str, tuple[Image, ...], bool]:
    """The text and images of a tool's output, and whether it reports a failure."""
    texts: list[str] = []
    images: list[Image] = []
    failed = False
    for part in output if isinstance(output, list) else [{"text": output}]:
        match part:
            case {"image_url": str(url)}:
                images += filter(None, [image_from_url(url)])
            case {"text": str(text)} if text.startswith(FAILURE_MARK):
                texts.append(text.removeprefix(FAILURE_MARK))
                failed = True
            case {"text": value}:
                match decoded_arguments(value):  # Some outputs are kept the same way.
                    case {"output": str(text), "metadata": {"exit_code": code}} | {
                        "output": str(text),
                        "exit_code": code,
                    }:
                        failed |= bool(code)
                    case _:
                        text = text_of(value)
                        failed |= not texts and bool(re.search(_FAILURE, _preamble(text)))
                texts.append(text)
    return "\n".join(texts), tuple(images), failed


def _preamble(text: str) -> str:
    """What Codex put before the command's own output."""
    return text[:512].partition("Output:\n")[0]
