"""The rules that Claude Code and its API hold a transcript's records to."""

import re
from collections.abc import Iterator

from msgspec import Raw, Struct

from recover_fast.clients.claude_code import ClaudeFacts
from recover_fast.clients.claude_code.problems import FOREIGN_BLOCKS
from recover_fast.clients.claude_code.records import COPIES
from recover_fast.clients.common.violations import Fingerprint, Flaw, Violation
from recover_fast.clients.reading import ReadContext
from recover_fast.system.settings import Settings

_SAFE_NAME = re.compile(r"[A-Za-z0-9_-]+")
_STOP_REASONS = ("end_turn", "tool_use")
"""Those that we write. The client writes more, and the set keeps growing."""
_FOREIGN_STOP_REASONS = ("", "stop", "length", "tool_calls", "function_call", "completed")
_STOP_REASON = (
    "claude_stop_reason_invalid",
    "/message/stop_reason",
    "This reply ends for a reason that Anthropic's API never gives.",
)


class _Source(Struct, gc=False):
    data: str | None = None
    url: str | None = None


class _Block(Struct, gc=False):
    type: str | None = None
    text: object = None
    id: str | None = None
    name: str | None = None
    input: Raw = Raw()
    tool_use_id: str | None = None
    content: "list[_Block] | dict[str, Raw] | str | None" = None
    is_error: bool | None = None
    source: _Source | str | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[_Block] | str | None = None
    stop_reason: str | None = None


class _Record(Struct, rename="camel", gc=False):
    type: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = None
    message: _Message | str | None = None


def field_violations(path: str, context: ReadContext) -> Iterator[Violation]:
    """Of any transcript: the fields that the client or the API cannot use."""
    distance = _Distance()
    for number, record in context.records(path, _Record, ClaudeFacts):
        if record.type in ("user", "assistant") and isinstance(message := record.message, _Message):
            flaws = (*_field_flaws(record.type, message), *distance.follow(record, message))
            for code, pointer, text in flaws:
                yield Violation(code, number + 1, pointer, text)


def read_back(path: str, entries: Fingerprint, settings: Settings) -> Iterator[Violation]:
    """Of a transcript that we wrote: those, and any break in one unbranched chain of messages."""
    chain = _Chain()
    for number, record in ReadContext(settings).records(path, _Record, ClaudeFacts, unread=COPIES):
        flaws = chain.follow(record)
        if record.type and isinstance(message := record.message, _Message):
            flaws += _field_flaws(record.type, message)
            _add_entries(entries, record.type, message.content)
        for code, pointer, text in flaws:
            yield Violation(code, number + 1, pointer, text)


def _field_flaws(role: str, message: _Message) -> list[Flaw]:
    flaws: list[Flaw] = []
    if role == "assistant" and not message.model:
        code = "claude_model_missing" if message.model is None else "assistant_model_empty"
        flaws.append((code, "/message/model", "This reply names no model; old clients need one."))
    if role == "assistant" and message.stop_reason in _FOREIGN_STOP_REASONS:
        flaws.append(_STOP_REASON)
    if isinstance(message.content, list):
        _check_blocks(message.content, "/message/content", flaws)
    return flaws


def _check_blocks(blocks: list[_Block], pointer: str, flaws: list[Flaw]) -> None:
    for index, block in enumerate(blocks):
        for code, field, text in _block_flaws(block):
            flaws.append((code, f"{pointer}/{index}/{field}", text))
        if block.type == "tool_result" and isinstance(block.content, list):
            _check_blocks(block.content, f"{pointer}/{index}/content", flaws)


def _block_flaws(block: _Block) -> Iterator[Flaw]:
    if block.type == "text" and not isinstance(block.text, str):
        yield "claude_text_missing", "text", "The API refuses a text block with no text."
    elif block.type in FOREIGN_BLOCKS:
        yield "claude_foreign_block", "type", "The API refuses this block: its type is OpenAI's."
    elif block.type == "tool_use":
        if not block.name:
            yield "tool_name_empty", "name", "The API refuses a call with no name."
        if not _SAFE_NAME.fullmatch(block.id or ""):
            yield "claude_call_id_invalid", "id", "The API refuses a call with such an id."
        if bytes(memoryview(block.input)[:1]) != b"{":
            yield (
                "claude_input_not_object",
                "input",
                "This input is no object; old clients send it as it is.",
            )


class _Distance:
    """Finds the results that follow a later reply than the one which asked for them."""

    def __init__(self) -> None:
        self._reply_of_call: dict[str | None, str | None] = {}
        self._last_reply: tuple[str | None, str | None] = (None, None)
        """Its uuid and its message's id."""

    def follow(self, record: _Record, message: _Message) -> Iterator[Flaw]:
        if record.type == "assistant":
            self._last_reply = record.uuid, message.id
        uuid, reply = self._last_reply
        for index, block in enumerate(message.content if isinstance(message.content, list) else ()):
            if block.type == "tool_use":
                self._reply_of_call[block.id] = message.id
            elif block.type == "tool_result":
                asker = self._reply_of_call.pop(block.tool_use_id, reply)
                if asker != reply and record.parent_uuid == uuid:
                    text = "Resume loses this result: another reply lies between it and its call."
                    yield "claude_result_not_adjacent", f"/message/content/{index}", text


class _Chain:
    def __init__(self) -> None:
        self._last: str | None = None
        self._waiting: set[str | None] = set()

    def follow(self, record: _Record) -> list[Flaw]:
        flaws: list[Flaw] = []
        message = record.message if isinstance(record.message, _Message) else _Message()
        blocks = message.content if isinstance(message.content, list) else []
        if record.uuid:
            if record.parent_uuid != self._last or record.uuid == self._last:
                flaws.append(("claude_chain_broken", "/parentUuid", "The chain is broken."))
            self._last = record.uuid
        if blocks and blocks[0].type == "tool_result":
            if blocks[0].tool_use_id not in self._waiting:
                pointer = "/message/content/0/tool_use_id"
                flaws.append(("orphan_tool_result", pointer, "A result follows no call."))
            self._waiting.discard(blocks[0].tool_use_id)
            return flaws
        if self._waiting:
            flaws.append(("unanswered_tool_call", "", "A call's result does not follow it."))
        self._waiting = {block.id for block in blocks if block.type == "tool_use"}
        if record.type == "assistant":
            flaws += _reply_flaws(message, blocks)
        return flaws


def _reply_flaws(message: _Message, blocks: list[_Block]) -> Iterator[Flaw]:
    if message.stop_reason not in _STOP_REASONS:
        yield _STOP_REASON
    if not (message.model or "").lower().startswith("claude"):
        yield "claude_foreign_model", "/message/model", "A reply names another maker's model."
    for index, block in enumerate(blocks):
        if block.type == "thinking":
            yield "claude_unsigned_thinking", f"/message/content/{index}", "Thinking is unsigned."


def _add_entries(entries: Fingerprint, role: str, content: object) -> None:
    if not isinstance(content, list):
        entries.add(role, content)
        return
    for block in content:
        if block.type == "tool_use":
            entries.add("call", block.id, block.name, bytes(block.input))
        elif block.type == "tool_result":
            entries.add("result", block.tool_use_id, block.is_error)
            _add_entries(entries, "output", block.content)
        elif isinstance(block.source, _Source):
            entries.add("image", block.source.url or block.source.data)
        else:
            entries.add(role, block.text)
