"""Writes a conversation for `copilot sessions import`."""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from recover_fast.clients.common.values import as_dict, text_or_none
from recover_fast.clients.copilot.resuming import PROGRAM
from recover_fast.clients.writing import (
    ImporterTarget,
    Prompt,
    Reply,
    Step,
    ToolCall,
    as_object,
    json_lines,
    time_text,
)
from recover_fast.model import Client
from recover_fast.system.home import Home
from recover_fast.system.loose_json import load_json

Record = dict[str, Any]


class CopilotTarget(ImporterTarget):
    name = "Copilot CLI"
    client = Client.COPILOT
    tested_version = "1.0.102"
    takes_thoughts = takes_images = takes_result_images = takes_summaries = False
    caution = (
        "A signed-in Copilot CLI syncs its sessions to GitHub, so this one may leave the machine"
        " once it is imported. Always start Copilot with --no-remote-export to keep it here."
    )

    _count = 0

    @classmethod
    def client_folder(cls, home: Home) -> str:
        return home.folder(".copilot", "COPILOT_HOME")

    @property
    def path(self) -> str:
        return os.path.join(self.folder, f"copilot-{self.heading.id}.jsonl")

    def import_argv(self) -> list[str]:
        return [PROGRAM.name, "sessions", "import", "--output", "json", self.path]

    @staticmethod
    def imported_id(printed: bytes) -> str | None:
        try:
            return text_or_none(as_dict(load_json(printed)).get("sessionId"))
        except ValueError:
            return None

    @property
    def name_on_resume(self) -> str:
        return ""

    @classmethod
    def resume_argv(cls, name: str) -> list[str]:
        program, *arguments = super().resume_argv(name)
        return [program, "--no-remote-export", *arguments]

    def chunks(self, steps: Iterable[Step]) -> Iterator[bytes]:
        return json_lines(self._records(steps))

    def _records(self, steps: Iterable[Step]) -> Iterator[Record]:
        heading = self.heading
        yield {
            "type": "session",
            "version": 1,
            "externalId": heading.id,
            "createdAt": time_text(heading.created_at),
            "cwd": heading.cwd,
            "title": heading.title,
        }
        for step in steps:
            if isinstance(step, Prompt):
                yield self._message(step.time, "user", [step.text])
            elif isinstance(step, Reply):
                yield from self._reply(step)

    def _reply(self, reply: Reply) -> Iterator[Record]:
        # The importer hangs each call on the message before it, so that is written even if empty.
        texts = [part.text for part in reply.parts if not isinstance(part, ToolCall)]
        yield self._message(reply.time, "assistant", texts)
        for call in reply.parts:
            if isinstance(call, ToolCall):
                fields: Record = {
                    "id": call.id,
                    "name": call.tool,
                    "arguments": as_object(call.arguments),
                }
                yield self._record("tool-call", reply.time) | fields
        for result in reply.results:
            fields = {"toolCallId": result.call.id, "success": not result.failed}
            fields |= (
                {"error": {"message": result.text}} if result.failed else {"content": result.text}
            )
            yield self._record("tool-result", result.time) | fields

    def _message(self, time: datetime, role: str, texts: list[str]) -> Record:
        content = [{"type": "text", "text": "\n\n".join(texts)}]
        return self._record("message", time) | {"role": role, "content": content}

    def _record(self, kind: str, time: datetime) -> Record:
        self._count += 1
        return {"type": kind, "id": f"entry.{self._count}", "timestamp": time_text(time)}


TARGET = CopilotTarget
