"""The rules that Claude Code and its API hold a transcript's records to."""

import re
from collections.abc import Iterator

from msgspec import Raw, Struct

from recover_fast.clients.claude_code import ClaudeFacts
from recover_fast.clients.reading import ReadContext
from recover_fast.clients.writing import Fingerprint, Violation
from recover_fast.system.settings import Settings

FOREIGN_BLOCKS = ("input_text", "output_text", "input_image")
_SAFE_NAME = re.compile(r"[A-Za-z0-9_-]+")
_STOP_REASONS = ("end_turn", "tool_use")

Problem = tuple[str, str, str]
"""A code, a JSON pointer and a message."""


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
    for number, record in context.records(path, _Record, ClaudeFacts):
        if record.type in ("user", "assistant") and isinstance(record.message, _Message):
            for code, pointer, text in _field_problems(record.type, record.message):
                yield Violation(code, number + 1, pointer, text)


def read_back(path: str, entries: Fingerprint, settings: Settings) -> Iterator[Violation]:
    """Of a transcript that we wrote: those, and any break in one unbranched chain of messages."""
    chain = _Chain()
    for number, record in ReadContext(settings).records(path, _Record, ClaudeFacts):
        problems = chain.follow(record)
        if record.type and isinstance(message := record.message, _Message):
            problems += _field_problems(record.type, message)
            _add_entries(entries, record.type, message.content)
        for code, pointer, text in problems:
            yield Violation(code, number + 1, pointer, text)


def _field_problems(role: str, message: _Message) -> list[Problem]:
    problems: list[Problem] = []
    if role == "assistant" and not message.model:
        code = "claude_model_missing" if message.model is None else "assistant_model_empty"
        problems.append((code, "/message/model", "A reply names no model."))
    if isinstance(message.content, list):
        _check_blocks(message.content, "/message/content", problems)
    return problems


def _check_blocks(blocks: list[_Block], pointer: str, problems: list[Problem]) -> None:
    for index, block in enumerate(blocks):
        for code, field, text in _block_problems(block):
            problems.append((code, f"{pointer}/{index}/{field}", text))
        if block.type == "tool_result" and isinstance(block.content, list):
            _check_blocks(block.content, f"{pointer}/{index}/content", problems)


def _block_problems(block: _Block) -> Iterator[Problem]:
    if block.type == "text" and not isinstance(block.text, str):
        yield "claude_text_missing", "text", "A text block has no text."
    elif block.type in FOREIGN_BLOCKS:
        yield "claude_foreign_block", "type", "A block has a type that only OpenAI's API knows."
    elif block.type == "tool_use":
        if not block.name:
            yield "tool_name_empty", "name", "A tool call has no name."
        if not _SAFE_NAME.fullmatch(block.id or ""):
            yield "claude_call_id_invalid", "id", "A call's id is missing or has forbidden signs."
        if bytes(memoryview(block.input)[:1]) != b"{":
            yield "claude_input_not_object", "input", "A tool call's input is no JSON object."


class _Chain:
    def __init__(self) -> None:
        self._last: str | None = None
        self._waiting: set[str | None] = set()

    def follow(self, record: _Record) -> list[Problem]:
        problems: list[Problem] = []
        message = record.message if isinstance(record.message, _Message) else _Message()
        blocks = message.content if isinstance(message.content, list) else []
        if record.uuid:
            if record.parent_uuid != self._last or record.uuid == self._last:
                problems.append(("claude_chain_broken", "/parentUuid", "The chain is broken."))
            self._last = record.uuid
        if blocks and blocks[0].type == "tool_result":
            if blocks[0].tool_use_id not in self._waiting:
                pointer = "/message/content/0/tool_use_id"
                problems.append(("orphan_tool_result", pointer, "A result follows no call."))
            self._waiting.discard(blocks[0].tool_use_id)
            return problems
        if self._waiting:
            problems.append(("unanswered_tool_call", "", "A call's result does not follow it."))
        self._waiting = {block.id for block in blocks if block.type == "tool_use"}
        if record.type == "assistant":
            problems += _reply_problems(message, blocks)
        return problems


def _reply_problems(message: _Message, blocks: list[_Block]) -> Iterator[Problem]:
    if message.stop_reason not in _STOP_REASONS:
        yield "claude_stop_reason_invalid", "/message/stop_reason", "A reply has no proper end."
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
