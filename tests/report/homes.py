"""A made-up home with some of everything that a report shows."""

import base64
import json
import os
import random
import struct
import time
import zlib
from datetime import UTC, datetime

from tests.finding.transcripts import call, chat, claude_session, codex_session, new_id, said
from tests.support import copy_sample, jsonl, write

DAY = 86_400
PROJECTS = [
    "shop",
    "tide-tables",
    "blog",
    "infra",
    "api",
    "mobile",
    "parser",
    "notes",
    "docs",
    "dotfiles",
    "game",
]


def png(width=2, height=2):
    def chunk(kind, data):
        checksum = zlib.crc32(kind + data)
        return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", checksum)

    rows = b"".join(b"\0" + bytes([60, 90 + y % 160, 220]) * width for y in range(height))
    header = struct.pack(">IIBBBBB", width, height, 8, 2, 0, 0, 0)
    parts = chunk(b"IHDR", header), chunk(b"IDAT", zlib.compress(rows)), chunk(b"IEND", b"")
    return base64.b64encode(b"\x89PNG\r\n\x1a\n" + b"".join(parts)).decode()


def image(data, media_type="image/png"):
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def aged(path, days):
    then = time.time() - days * DAY
    os.utime(path, (then, then))
    return path


def stamp(days_ago):
    return datetime.fromtimestamp(time.time() - days_ago * DAY, UTC).isoformat()


def subagent(main, agent, text="Look around", parent=None, **more):
    identity = {"sessionId": main.stem, "agentId": agent, "isSidechain": True, **more}
    stem = main.with_suffix("") / "subagents" / f"agent-{agent}"
    if parent:
        write(stem.with_suffix(".meta.json"), json.dumps({"parentAgentId": parent}))
    return write(stem.with_suffix(".jsonl"), jsonl(*chat(text, "Done", **identity)))


def fork_chain(home, length, text="Go on", first=5000):
    ids = [new_id(first + n) for n in range(length)]
    for parent, id in zip([None, *ids], ids, strict=False):
        codex_session(home, id, text, "Yes", header={"forked_from_id": parent})
    return ids


def working_session(home, number, text):
    """One of each kind of step, with `text` wherever a transcript can hold some."""
    answer = [{"type": "tool_result", "tool_use_id": "b", "content": text, "is_error": True}]
    edit = call("e", "Edit", file_path=text, old_string=f"a\n{text}", new_string=f"a\n{text}!")
    linked = {"type": "image", "source": {"type": "url", "url": f"http://127.0.0.1:9/{text}"}}
    contents = [
        ("user", [{"type": "text", "text": text}, image(png(), text), image(text), linked]),
        ("assistant", [{"type": "thinking", "thinking": text}, {"type": "text", "text": text}]),
        ("assistant", call("b", text, **{text: text})),
        ("user", answer),
        ("assistant", edit),
        ("user", [{"type": "tool_result", "tool_use_id": "e", "content": "Edited"}]),
        ("assistant", f"# {text}\n\n| a | b |\n|:-:|--:|\n| {text} | {'wide ' * 9}{'w' * 99} |"),
    ]
    records = [said(n, *each, cwd=f"/src/{text}") for n, each in enumerate(contents, 1)]
    return claude_session(home, number, records)


def lived_in(home, sessions=40, words="Lorem ipsum "):
    """Sessions of two clients over ten weeks, with subagents, forks and some damage."""
    chance = random.Random(1)
    folders = [
        f"/src/{name}" for rank, name in enumerate(PROJECTS) for _ in range(12 // (rank + 1))
    ]
    for number in range(1, sessions + 1):
        days, cwd = chance.triangular(0, 65, 8), chance.choice(folders)
        text = words * int(chance.lognormvariate(4, 1) + 1)
        if number % 3 == 0:
            header = {"cwd": cwd, "timestamp": stamp(days), "originator": "x", "cli_version": "1"}
            path = codex_session(home, new_id(number), words, text, header=header)
            write(path, path.read_text().replace("2026-03-05T10:00:00.000Z", stamp(days)))
        else:
            more = {"cwd": cwd, "timestamp": stamp(days)}
            path = claude_session(home, number, chat(words, text, **more))
            for n in range(number % 7 if number < 12 else 0):
                parent = f"a{number:02}0beef" if n > 3 else None
                subagent(path, f"a{number:02}{n}beef", text, parent, **more)
        if number % 20 == 0:
            write(path, path.read_bytes() + b'{"type":"user","mess')
        aged(path, days / 2 + 0.1)


def with_samples(home):
    """What four real clients wrote."""
    for folder, sample in (
        (".claude", "claude-code/2.1.358"),
        (".codex", "codex/0.177.4"),
        (".gemini", "gemini-cli/0.72.0"),
        (".copilot", "copilot/1.0.102"),
    ):
        copy_sample(f"corpus/{sample}", home / folder)
