"""Writes sessions into the databases of Cursor, OpenCode and OpenClaw.

The tables are those of the tests' fixtures. All three clients get the same kind of conversation.
"""

import os
import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing
from pathlib import Path

import msgspec
from msgspec import Struct

from benches.homes.manifest import FileCounts
from benches.homes.plan import Plan
from benches.homes.session import EPOCH_MS, Json, Session
from benches.homes.text import RARE_WORD

FIXTURES = Path(__file__).parents[2] / "fixtures"
PATHS = {
    "cursor": ".config/Cursor/User/globalStorage/state.vscdb",
    "opencode": ".local/share/opencode/opencode.db",
    "openclaw": ".openclaw/agents/main/agent/openclaw-agent.sqlite",
}
# OpenCode has this one too, and the archive finds a session's parts by it.
INDEXES = {"opencode": "CREATE INDEX part_session ON part (session_id);"}

Row = tuple[str, tuple[object, ...]]
"""A table, and a value for each of its columns."""


class Step(Struct):
    """A prompt, an answer, or with `arguments` a tool's call and its output."""

    role: str
    text: str
    arguments: Json | None = None

    def tool(self, writes: str, runs: str) -> str:
        return writes if "content" in (self.arguments or ()) else runs


def write(home: Path, seed: int, plans: list[tuple[int, Plan]]) -> list[FileCounts]:
    """One client's database. Each session counts as a file, as it does in `scan`."""
    client = plans[0][1].client
    path = home / PATHS[client]
    path.parent.mkdir(parents=True)
    counts = []
    with closing(sqlite3.connect(path)) as database:
        schema = (FIXTURES / client / "schema.sql").read_text() + INDEXES.get(client, "")
        database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; {schema}")
        for index, plan in plans:
            session = Session(plan, home, seed, index)
            name = session.author.token("ses_") if client == "opencode" else session.author.uuid()
            steps = list(_converse(session))
            _insert(database, _ROWS[client](session, name, steps))
            size = sum(len(step.text) for step in steps)
            calls = sum(step.arguments is not None for step in steps)
            counts.append(
                FileCounts(PATHS[client], size, len(steps), calls, (name,), session.cwd, 0)
            )
        database.commit()
        database.execute("PRAGMA journal_mode = WAL")
    os.utime(path, (EPOCH_MS / 1000,) * 2)
    return counts


def _converse(session: Session) -> Iterator[Step]:
    left, rare = session.plan.thread.size, session.plan.rare_messages
    while left > 0 or rare > 0:
        yield Step("user", session.message() + (f" Mind the {RARE_WORD} case." * (rare > 0)))
        rare -= 1
        for _ in range(session.rng.randint(1, 12)):
            if session.author.chance(0.3):
                path, text = session.create()
                yield Step("assistant", f"Wrote {path}", {"path": path, "content": text})
            else:
                text = session.output()
                yield Step("assistant", text, {"command": session.author.command()})
            left -= len(text) + 1000
        yield Step("assistant", session.message())


def _cursor(session: Session, name: str, steps: list[Step]) -> Iterator[Row]:
    started, headers = session.now_ms, []
    for step in steps:
        header = {"bubbleId": session.author.uuid(), "type": 1 if step.role == "user" else 2}
        bubble: Json = {"_v": 3, **header, "createdAt": session.tick(), "text": step.text}
        if step.arguments:
            bubble["text"] = ""
            bubble["toolFormerData"] = {
                "name": step.tool("write", "run_terminal_cmd"),
                "toolCallId": session.author.token("toolu_"),
                "status": "completed",
                "rawArgs": _json(step.arguments),
                "result": _json({"output": step.text}),
            }
        headers.append(header)
        yield "cursorDiskKV", (f"bubbleId:{name}:{header['bubbleId']}", _json(bubble))
    chat = {
        "composerId": name,
        "name": session.author.title(),
        "createdAt": started,
        "lastUpdatedAt": session.now_ms,
        "workspaceIdentifier": {"uri": {"fsPath": session.cwd}},
        "fullConversationHeadersOnly": headers,
    }
    yield "cursorDiskKV", (f"composerData:{name}", _json(chat))


def _opencode(session: Session, name: str, steps: list[Step]) -> Iterator[Row]:
    started = session.now_ms
    for step in steps:
        session.tick()
        key = session.author.token(f"msg_{session.now_ms:x}")
        message = {"role": step.role, "time": {"created": session.now_ms}}
        part: Json = {"type": "text", "text": step.text}
        if step.arguments:
            part = {
                "type": "tool",
                "tool": step.tool("write", "bash"),
                "callID": session.author.token("toolu_"),
                "state": {"status": "completed", "input": step.arguments, "output": step.text},
            }
        yield "message", (key, name, session.now_ms, _json(message))
        yield "part", (f"prt{key[3:]}", key, name, _json(part))
    title = session.author.title()
    yield "session", (name, None, session.cwd, title, None, started, session.now_ms, None)


def _openclaw(session: Session, name: str, steps: list[Step]) -> Iterator[Row]:
    started, key, parent = session.now_ms, f"agent:main:chat:{name}", None
    entries: list[Json] = [
        {"type": "session", "id": name, "timestamp": session.tick(), "cwd": session.cwd}
    ]
    for step in steps:
        text = [{"type": "text", "text": step.text}]
        messages: list[Json] = [{"role": step.role, "content": text}]
        if step.arguments:
            call_id, tool = session.author.token("toolu_"), step.tool("write", "exec")
            call = {"type": "toolCall", "id": call_id, "name": tool, "arguments": step.arguments}
            messages = [
                {"role": "assistant", "content": [call]},
                {"role": "toolResult", "toolCallId": call_id, "toolName": tool, "content": text},
            ]
        for message in messages:
            link = {"id": session.author.token(""), "parentId": parent}
            entries.append(
                {"type": "message", **link, "timestamp": session.tick(), "message": message}
            )
            parent = link["id"]
    for seq, entry in enumerate(entries):
        yield "transcript_events", (name, seq, _json(entry), None)
    yield "session_nodes", (key, name, "{}", session.author.title(), None, None, None, None)
    yield "session_windows", (name, key, started, session.now_ms)


_ROWS = {"cursor": _cursor, "opencode": _opencode, "openclaw": _openclaw}


def _insert(database: sqlite3.Connection, rows: Iterable[Row]) -> None:
    for table, values in rows:
        database.execute(f"INSERT INTO {table} VALUES ({', '.join('?' * len(values))})", values)


def _json(value: object) -> str:
    return msgspec.json.encode(value).decode()
