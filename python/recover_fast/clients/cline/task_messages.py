"""Turns the messages that a task exchanged with the model into events."""

import re
from collections.abc import Callable, Iterator
from datetime import datetime

from msgspec import Struct

from recover_fast.clients.cline import task_markup as markup
from recover_fast.clients.cline.blocks import (
    Block,
    Message,
    assistant_block,
    blocks_of,
    images_in,
    skip_block,
)
from recover_fast.clients.common.values import as_dict, as_text, joined, text_or_none
from recover_fast.clients.reading import ReadContext, text_of, tool_call
from recover_fast.model import Event, EventKind, Image

ENVIRONMENT = "<environment_details>"
_RESULT_HEAD = re.compile(r"\[(\w+)\b.{0,2000}?\] Result:\n?", re.DOTALL)
_FAILURES = ("The tool execution failed", "The user denied this operation")


class Piece(Struct):
    """A part of a user message: a tool's result, or other text."""

    text: str
    tool: str | None = None
    call_id: str | None = None
    is_result: bool = False
    failed: bool = False
    images: tuple[Image, ...] = ()


PromptTest = Callable[[Piece, markup.Element], Event | None]
"""The prompt that a tagged text stands for, if a person wrote it."""


def is_task_message(message: Message) -> bool:
    return any(
        piece.text.startswith((ENVIRONMENT, "<task>")) or (piece.is_result and not piece.call_id)
        for piece in pieces_of(message)
    )


def pieces_of(message: Message) -> list[Piece]:
    pieces: list[Piece] = []
    for block in message.blocks:
        if block.get("type") == "tool_result":
            pieces.append(_native_result(block))
        elif block.get("type") == "text":
            text = as_text(block.get("text"))
            awaited = pieces and pieces[-1].tool and not (pieces[-1].text or pieces[-1].call_id)
            if head := _RESULT_HEAD.match(text):
                pieces.append(Piece(text[head.end() :], head[1], is_result=True))
            elif awaited and not text.startswith(ENVIRONMENT):
                pieces[-1].text = text  # Older versions give the heading a block of its own.
            else:
                pieces.append(Piece(text))
        elif pieces:
            pieces[-1].images += images_in([block])
    return pieces


def looks_typed(piece: Piece, element: markup.Element) -> Event | None:
    """A file that a tool read can hold the same tags, so in a result they need their lead-in."""
    in_output = piece.is_result and piece.tool not in markup.SPEAKING_TOOLS
    lead_in = piece.text[: element.start].rstrip()
    if in_output and not lead_in.endswith("feedback:"):
        return None
    return Event(EventKind.USER, text=element.body.strip())


class TaskMessages:
    def __init__(self, context: ReadContext) -> None:
        self.context = context
        self.unanswered: list[Event] = []
        self.spoken: dict[str | None, str | None] = {}
        """By id, the calls that became text. What comes back for them is not a result."""
        self.calls = 0

    def events(
        self, message: Message, time: datetime | None, prompt_for: PromptTest = looks_typed
    ) -> Iterator[Event]:
        if message.role == "assistant":
            self.unanswered = []
            for block in message.blocks:
                for event in assistant_block(block, time, self.context):
                    yield from self._assistant(event)
        elif message.role == "user":
            for block in message.blocks:
                if block.get("type") not in ("text", "tool_result"):
                    skip_block(block, self.context)
            for piece in pieces_of(message):
                yield from self._user(piece, time, prompt_for)
        else:
            self.context.unknown(message.role)

    def _assistant(self, event: Event) -> Iterator[Event]:
        if event.kind is EventKind.TOOL_CALL:
            yield self._call(event)
        elif event.kind is EventKind.ASSISTANT:
            yield from (each for each in self._marked_up(event) if each.text or each.tool)
        else:
            yield event

    def _marked_up(self, said: Event) -> Iterator[Event]:
        time, at = said.time, 0
        for element in markup.assistant_elements(said.text):
            yield Event(EventKind.ASSISTANT, time, said.text[at : element.start].strip())
            at = element.end
            if element.tag == "thinking":
                yield Event(EventKind.THOUGHT, time, element.body.strip())
            else:
                self.calls += 1
                arguments = markup.parameters(element) or element.body.strip() or {}
                yield self._call(tool_call(time, element.tag, f"xml-{self.calls}", arguments))
        yield Event(EventKind.ASSISTANT, time, said.text[at:].strip())

    def _call(self, call: Event) -> Event:
        arguments = as_dict(call.arguments)
        if call.tool in markup.COMPACTING_TOOLS:
            kind, text = EventKind.COMPACTION, text_of(arguments.get("context"))
        elif call.tool in markup.SPEAKING_TOOLS:
            kind, text = (
                EventKind.ASSISTANT,
                as_text(arguments.get(markup.SPEAKING_TOOLS[call.tool])),
            )
        else:
            self.unanswered.append(call)
            return call
        self.spoken[call.call_id] = call.tool
        return Event(kind, call.time, text or call.text)

    def _user(self, piece: Piece, time: datetime | None, prompt_for: PromptTest) -> Iterator[Event]:
        piece.tool = self.spoken.get(piece.call_id, piece.tool)
        prompts, rest = _take_prompts(piece, prompt_for)
        for prompt in prompts:
            prompt.time = prompt.time or time
        if prompts and piece.images:
            prompts[-1].images, piece.images = piece.images, ()
        if piece.is_result and (call := self._answered_by(piece)):
            failed = piece.failed or rest.startswith(_FAILURES)
            kind, images = EventKind.TOOL_RESULT, piece.images
            yield Event(kind, time, rest, call.tool, call.call_id, failed, images=images)
            yield from prompts
        else:
            yield from prompts
            if rest:
                yield Event(EventKind.SYSTEM, time, rest, images=piece.images)

    def _answered_by(self, piece: Piece) -> Event | None:
        for at, call in enumerate(self.unanswered):
            if call.call_id == piece.call_id or (not piece.call_id and call.tool == piece.tool):
                return self.unanswered.pop(at)
        return None


def candidates(piece: Piece) -> list[markup.Element]:
    """The tagged texts in a piece, any of which may be a prompt."""
    if piece.text.startswith(ENVIRONMENT):
        return []
    return list(markup.prompt_elements(piece.text))


def _take_prompts(piece: Piece, prompt_for: PromptTest) -> tuple[list[Event], str]:
    prompts: list[Event] = []
    rest: list[str] = []
    at = 0
    for element in candidates(piece):
        if prompt := prompt_for(piece, element):
            prompts.append(prompt)
            rest.append(piece.text[at : element.start].strip())
            at = element.end
    if not prompts:
        return [], piece.text
    return prompts, joined([*rest, piece.text[at:].strip()])


def _native_result(block: Block) -> Piece:
    blocks = blocks_of(block.get("content"))
    text = joined(as_text(each.get("text")) for each in blocks)
    head = _RESULT_HEAD.match(text)
    return Piece(
        text[head.end() :] if head else text,
        head[1] if head else None,
        text_or_none(block.get("tool_use_id")),
        is_result=True,
        failed=block.get("is_error") is True,
        images=images_in(blocks),
    )
