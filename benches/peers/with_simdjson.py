"""Peer: pysimdjson, which makes Python objects only on access. Usage: with_simdjson.py HOME"""

import json
import sys
from collections.abc import Callable, Iterator
from typing import Any

import ranges
import simdjson

CODEX_CALLS = frozenset(("function_call", "custom_tool_call", "local_shell_call"))
LONG_CHUNK_BYTES = ranges.CHUNK_BYTES * 5 // 4

parser = simdjson.Parser()


def parse_and(fold: Callable[[Any], int], chunks: Iterator[bytes | memoryview]) -> int:
    """pysimdjson has no call for JSON Lines, and one array of many lines beats a call for each."""
    count = 0
    for chunk in chunks:
        lines = chunk[:-1]
        if len(chunk) > LONG_CHUNK_BYTES:
            # Only a chunk's last line can be long. It is not worth copying into the array.
            cut = bytes(chunk[: ranges.CHUNK_BYTES]).rfind(b"\n") + 1
            count += fold((parser.parse(chunk[cut:]),))
            lines = chunk[: max(cut - 1, 0)]
        count += fold(parser.parse(b"".join((b"[", lines, b"]")).replace(b"\n", b",")))
    return count


def fold_claude(chunks: Iterator[bytes | memoryview]) -> ranges.Found:
    sessions: set[str | None] = set()
    cwds: set[str | None] = set()
    calls: set[str | None] = set()

    # A function, because the parser can be used again only when no proxy into it is left.
    def fold(records: Any) -> int:
        for record in records:
            sessions.add(record.get("sessionId"))
            cwds.add(record.get("cwd"))
            if record["type"] == "assistant":
                for block in record.at_pointer("/message/content"):
                    if block["type"] == "tool_use":
                        calls.add(block["id"])
        return len(records)

    return parse_and(fold, chunks), sessions, cwds, len(calls)


def fold_codex(chunks: Iterator[bytes | memoryview]) -> ranges.Found:
    sessions: set[str | None] = set()
    cwds: set[str | None] = set()
    calls: set[str | None] = set()

    def fold(records: Any) -> int:
        for record in records:
            kind = record["type"]
            if kind == "response_item":
                payload = record["payload"]
                if payload["type"] in CODEX_CALLS:
                    calls.add(payload["call_id"])
            elif kind == "turn_context":
                cwds.add(record.at_pointer("/payload/cwd"))
            elif kind == "session_meta":
                sessions.add(record.at_pointer("/payload/id"))
                cwds.add(record.at_pointer("/payload/cwd"))
        return len(records)

    return parse_and(fold, chunks), sessions, cwds, len(calls)


if __name__ == "__main__":
    sys.stdout.write(json.dumps(ranges.scan(sys.argv[1], fold_claude, fold_codex)))
