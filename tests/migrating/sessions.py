"""Small sessions to migrate, and ways to read what came of them."""

import base64
import itertools
import json
import sqlite3
import struct
import uuid
from contextlib import closing
from pathlib import Path

from recover_fast import open_session
from recover_fast.clients.claude_code.places import project_folder_name
from tests.support import jsonl, write

CLAUDE_ID = "c1a0de00-0000-4000-8000-000000000001"
CODEX_ID = "01a2d54e-0000-7000-8000-000000000002"
JPEG = base64.b64encode(b"\xff\xd8\xff\xe0\x00\x10JFIF\x00" + bytes(20)).decode()


def png(width=8, height=8):
    header = b"\x89PNG\r\n\x1a\n\x00\x00\x00\rIHDR" + struct.pack(">II", width, height)
    return base64.b64encode(header + b"\x08\x02\x00\x00\x00" + bytes(4)).decode()


def clock():
    return (f"2027-01-01T10:{n // 60 % 60:02}:{n % 60:02}.000Z" for n in itertools.count())


def user(content, **fields):
    return {"type": "user", "message": {"role": "user", "content": content}, **fields}


def assistant(*blocks, **message):
    content = [{"type": "text", "text": b} if isinstance(b, str) else b for b in blocks]
    usual = {"id": f"msg_{uuid.uuid4().hex}", "model": "claude-opus-5-6", "stop_reason": None}
    return {"type": "assistant", "message": {**usual, "content": content, **message}}


def use(call_id, name="Bash", **arguments):
    return {"type": "tool_use", "id": call_id, "name": name, "input": arguments}


def result(call_id, content, failed=False):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": content, "is_error": failed}
    return user([block])


def image(data, media_type="image/png"):
    return {"type": "image", "source": {"type": "base64", "media_type": media_type, "data": data}}


def claude_session(home, cwd, *records, title=None, session_id=CLAUDE_ID):
    """Record N has the uuid `uN`, and unless it says otherwise follows the one before."""
    usual = {"isSidechain": False, "cwd": str(cwd), "sessionId": session_id, "gitBranch": "main"}
    lines = [
        {"parentUuid": f"u{n - 1}" if n else None, "uuid": f"u{n}", "timestamp": time} | usual | r
        for (n, r), time in zip(enumerate(records), clock(), strict=False)
    ]
    if title:
        lines.append({"type": "custom-title", "customTitle": title, "sessionId": session_id})
    folder = home / ".claude/projects" / project_folder_name(str(cwd))
    return write(folder / f"{session_id}.jsonl", jsonl(*lines))


def item(kind, **payload):
    return {"type": "response_item", "payload": {"type": kind, **payload}}


def said(role, text, *parts):
    kind = "output_text" if role == "assistant" else "input_text"
    return item("message", role=role, content=[{"type": kind, "text": text}, *parts])


def call(call_id, name, **arguments):
    return item("function_call", call_id=call_id, name=name, arguments=json.dumps(arguments))


def output(call_id, text):
    return item("function_call_output", call_id=call_id, output=text)


def codex_session(home, cwd, *records, title=None, **header):
    usual = {"id": CODEX_ID, "timestamp": next(clock()), "cwd": str(cwd), "originator": "codex-tui"}
    usual |= {"cli_version": "0.120.0", "source": "cli", "model_provider": "openai"}
    records = [{"type": "session_meta", "payload": usual | header}, *records]
    lines = [{"timestamp": time, **r} for r, time in zip(records, clock(), strict=False)]
    if title:
        write(home / ".codex/session_index.jsonl", jsonl({"id": CODEX_ID, "thread_name": title}))
    name = f"rollout-2027-01-01T10-00-00-{CODEX_ID}.jsonl"
    return write(home / ".codex/sessions/2027/01/01" / name, jsonl(*lines))


def long_session(home, cwd, turns=60):
    """Of about 20 kB a turn."""
    records = []
    for n in range(turns):
        records += [user(f"Prompt {n}."), assistant(use(f"t{n}", command=f"cat {n}.log"))]
        records += [result(f"t{n}", "a line of the log\n" * 1100), assistant(f"Answer {n}.")]
    return claude_session(home, cwd, *records)


def records_in(path):
    return [json.loads(line) for line in Path(path).read_bytes().splitlines()]


def events_in(session, *kinds):
    events = open_session(session).events()
    return [e for e in events if (e.kind in kinds if kinds else e.kind != "system")]


def outline_of(session):
    """What a migration in any direction keeps. Tools may be renamed, and reasoning dropped."""
    return [
        (e.kind, e.call_id) if e.kind == "tool_call" else (e.kind, e.text, e.failed, e.images)
        for e in events_in(session, "user", "assistant", "tool_call", "tool_result")
    ]


def codex_index(home):
    (home / ".codex").mkdir(exist_ok=True)
    required = [
        "rollout_path",
        "created_at",
        "updated_at",
        "source",
        "model_provider",
        "cwd",
        "title",
    ]
    columns = ", ".join(f"{name} NOT NULL" for name in required)
    with closing(sqlite3.connect(path := home / ".codex/state_5.sqlite")) as database:
        database.execute(f"CREATE TABLE threads (id PRIMARY KEY, {columns}, name, preview)")
    return path
