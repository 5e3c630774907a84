"""Small Claude Code and Codex transcripts, made to order."""

import os
import time
import uuid

from tests.support import jsonl, write

CWD = "/src/shop"


def new_id(number):
    return str(uuid.UUID(int=number * 0x1F123BB5_9A3C4D7E_51A2B3C4_D5E6F701 % (1 << 128)))


def said(number, role, content, *, parent=..., day=1, **more):
    """A record whose uuid is its number, and whose parent is by default the one before."""
    parent = number - 1 if parent is ... else parent
    return {
        "parentUuid": f"u{parent}" if parent else None,
        "isSidechain": False,
        "type": role,
        "uuid": f"u{number}",
        "timestamp": f"2026-03-{day:02}T10:{number // 60 % 60:02}:{number % 60:02}.000Z",
        "cwd": CWD,
        "message": {"role": role, "id": f"m{number}", "content": content},
        **more,
    }


def chat(*texts, **more):
    roles = ("assistant", "user")
    return [said(number, roles[number % 2], text, **more) for number, text in enumerate(texts, 1)]


def call(id, name="Bash", **arguments):
    return [{"type": "tool_use", "id": id, "name": name, "input": arguments}]


def result(id, content):
    return [{"type": "tool_result", "tool_use_id": id, "content": content}]


def claude_path(home, id):
    return home / ".claude/projects/-src-shop" / f"{id}.jsonl"


def claude_session(home, number, records):
    id = new_id(number)
    # Sessions that share a first uuid would be forks of each other.
    text = jsonl(*({**r, "sessionId": id} for r in records)).replace(
        b'uid":"u', b'uid":"%d-' % number
    )
    return write(claude_path(home, id), text)


def codex_session(home, id, *texts, header=(), first_ordinal=0):
    lines = [("session_meta", {"id": id, "cwd": CWD, "source": "cli", **dict(header)})]
    for number, text in enumerate(texts):
        role = ("user", "assistant")[number % 2]
        content = [{"type": "input_text", "text": text}]
        lines.append(("response_item", {"type": "message", "role": role, "content": content}))
        if role == "user":
            lines.append(("event_msg", {"type": "user_message", "message": text}))
    records = [
        {"timestamp": "2026-03-05T10:00:00.000Z", "ordinal": n, "type": kind, "payload": payload}
        for n, (kind, payload) in enumerate(lines, first_ordinal)
    ]
    name = f"rollout-2026-03-05T10-00-00-{id}.jsonl"
    return write(home / ".codex/sessions/2026/03/05" / name, jsonl(*records))


def make_idle(path):
    long_ago = time.time() - 3600
    os.utime(path, (long_ago, long_ago))
    return path
