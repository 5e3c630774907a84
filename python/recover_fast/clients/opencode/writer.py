"""Writes a conversation for `opencode session import`, in OpenCode 2."""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec

from recover_fast.clients.opencode import data_folder
from recover_fast.clients.opencode.resuming import PROGRAM
from recover_fast.clients.writing import (
    ImporterTarget,
    Prompt,
    Reply,
    Result,
    Step,
    ToolCall,
    as_object,
    epoch_milliseconds,
    image_url,
)
from recover_fast.model import Client, EventKind
from recover_fast.system.home import Home

_NO_USAGE = {
    "cost": 0,
    "tokens": {"input": 0, "output": 0, "reasoning": 0, "cache": {"read": 0, "write": 0}},
}
_NO_MODEL = {"id": "imported", "providerID": "imported"}
"""OpenCode then goes on with the user's own."""

Record = dict[str, Any]


class OpenCodeTarget(ImporterTarget):
    name = "OpenCode"
    client = Client.OPENCODE
    tested_version = "2.2.5"

    @staticmethod
    def new_id(seed: bytes, created_at: datetime) -> str:
        return f"ses_{seed.hex()[:26]}"

    @classmethod
    def client_folder(cls, home: Home) -> str:
        return data_folder(home)

    @property
    def path(self) -> str:
        return os.path.join(self.folder, f"opencode-{self.heading.id}.json")

    def import_argv(self) -> list[str]:
        return [PROGRAM.name, "session", "import", "--standalone", self.path]

    def chunks(self, steps: Iterable[Step]) -> Iterator[bytes]:
        heading = self.heading
        info = {
            "id": heading.id,
            "projectID": "global",
            "title": heading.title,
            "time": {
                "created": epoch_milliseconds(heading.created_at),
                "updated": epoch_milliseconds(heading.updated_at),
            },
            "location": {"directory": heading.cwd},
            **_NO_USAGE,
        }
        yield b'{"info":%b,"messages":[' % msgspec.json.encode(info)
        for number, step in enumerate(steps):
            # Ids must be new to the whole database. Those that it makes later sort after these.
            name = f"msg_{number:012x}{heading.id[-14:]}"
            message = {"id": name, "time": _created(step.time), **_message(step)}
            yield (b",\n" if number else b"\n") + msgspec.json.encode(message)
        yield b"\n]}\n"


def _created(time: datetime) -> Record:
    return {"created": epoch_milliseconds(time)}


def _message(step: Step) -> Record:
    if isinstance(step, Reply):
        return _reply(step)
    if isinstance(step, Prompt):
        files = [
            {"data": image.base64, "mime": image.media_type, "source": {"type": "inline"}}
            for image in step.images
        ]
        return {"type": "user", "text": step.text, "files": files}
    return {"type": "compaction", "status": "completed", "reason": "auto", "summary": step.text}


def _reply(reply: Reply) -> Record:
    results = {result.call.id: result for result in reply.results}
    content = [
        _tool(results[part.id], reply.time)
        if isinstance(part, ToolCall)
        else {"type": "reasoning" if part.kind is EventKind.THOUGHT else "text", "text": part.text}
        for part in reply.parts
    ]
    ended = max([reply.time, *(result.time for result in reply.results)])
    return {
        "type": "assistant",
        "time": _created(reply.time) | {"completed": epoch_milliseconds(ended)},
        "agent": "build",
        "model": _NO_MODEL,
        "content": content,
        "finish": "tool-calls" if results else "stop",
    }


def _tool(result: Result, time: datetime) -> Record:
    call = result.call
    images = [{"type": "file", "uri": image_url(i), "mime": i.media_type} for i in result.images]
    state: Record = {
        "status": "completed",
        "content": [{"type": "text", "text": result.text}, *images],
    }
    if result.failed:
        state = {"status": "error", "error": {"type": "tool.execution", "message": result.text}}
        state |= {"content": images} if images else {}
    state["input"] = as_object(call.arguments)
    return {
        "type": "tool",
        "id": call.id,
        "name": call.tool,
        "time": _created(time),
        "state": state,
    }


TARGET = OpenCodeTarget
