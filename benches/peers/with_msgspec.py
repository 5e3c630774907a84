"""Peer: typed msgspec, which skips every field it is not asked for. Usage: with_msgspec.py HOME"""

import sys
from collections.abc import Callable, Iterator

import msgspec
import ranges
from msgspec import Struct, field

CODEX_CALLS = frozenset(("function_call", "custom_tool_call", "local_shell_call"))


class Block(Struct, gc=False):
    id: str | None = None
    """Only tool calls have one, which saves making a string of each block's type."""


class Message(Struct, gc=False):
    content: list[Block] | str = ""


class ClaudeRecord(Struct, gc=False, rename="camel"):
    session_id: str | None = None
    cwd: str | None = None
    message: Message | None = None


class Payload(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    cwd: str | None = None
    call_id: str | None = None


class CodexRecord(Struct, gc=False):
    payload: Payload = field(default_factory=Payload)


decode_claude = msgspec.json.Decoder(ClaudeRecord).decode_lines
decode_codex = msgspec.json.Decoder(CodexRecord).decode_lines


def readable(decode: Callable[[bytes | memoryview], list], chunk: bytes | memoryview) -> list:
    """Real transcripts have damaged lines. Only a chunk that holds one is taken line by line."""
    try:
        return decode(chunk)
    except (ValueError, msgspec.DecodeError):
        lines = bytes(chunk).splitlines()
        return [r for line in lines for r in readable(decode, line)] if len(lines) > 1 else []


def fold_claude(chunks: Iterator[bytes | memoryview]) -> ranges.Found:
    count, sessions, cwds, calls = 0, set(), set(), set()
    for chunk in chunks:
        records = readable(decode_claude, chunk)
        count += len(records)
        for record in records:
            sessions.add(record.session_id)
            cwds.add(record.cwd)
            if (message := record.message) and type(blocks := message.content) is list:
                for block in blocks:
                    calls.add(block.id)
    calls.discard(None)
    return count, sessions, cwds, len(calls)


def fold_codex(chunks: Iterator[bytes | memoryview]) -> ranges.Found:
    count, calls = 0, set()
    sessions: set[str | None] = set()
    cwds: set[str | None] = set()
    for chunk in chunks:
        records = readable(decode_codex, chunk)
        count += len(records)
        for record in records:
            payload = record.payload
            if payload.cwd:  # A header, which has an id, or a turn's context.
                sessions.add(payload.id)
                cwds.add(payload.cwd)
            elif payload.type in CODEX_CALLS:
                calls.add(payload.call_id)
    return count, sessions, cwds, len(calls)


if __name__ == "__main__":
    sys.stdout.buffer.write(msgspec.json.encode(ranges.scan(sys.argv[1], fold_claude, fold_codex)))
