"""Writes a conversation for `gemini --session-file`, which imports and resumes in one step."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

from recover_fast.clients.gemini_cli.resuming import PROGRAM
from recover_fast.clients.writing import (
    ImporterTarget,
    Prompt,
    Reply,
    Result,
    Step,
    ToolCall,
    as_object,
    time_text,
)
from recover_fast.model import Client, EventKind
from recover_fast.system.documents import compact_json
from recover_fast.system.home import Home

_COMMAND_STARTS = ("/", "?")

Record = dict[str, Any]


class GeminiCliTarget(ImporterTarget):
    name = "Gemini CLI"
    client = Client.GEMINI_CLI
    tested_version = "0.72.0"
    takes_result_images = False
    takes_summaries = False

    @classmethod
    def client_folder(cls, home: Home) -> str:
        return os.path.join(home.folder("", "GEMINI_CLI_HOME"), ".gemini")

    @property
    def path(self) -> str:
        return os.path.join(self.folder, f"gemini-cli-{self.heading.id}.json")

    @property
    def name_on_resume(self) -> str:
        return self.path

    @classmethod
    def resume_argv(cls, name: str) -> list[str]:
        return PROGRAM.resume_file(name)

    def chunks(self, steps: Iterable[Step]) -> Iterator[bytes]:
        heading = self.heading
        messages = [
            {"id": f"{heading.id[:28]}{number:08x}", "timestamp": time_text(step.time)}
            | (_reply(step) if isinstance(step, Reply) else self._prompt(step))
            for number, step in enumerate(steps)
            if isinstance(step, Prompt | Reply)
        ]
        document = {
            "sessionId": heading.id,
            "projectHash": "imported",  # The importer puts in its own.
            "startTime": time_text(heading.created_at),
            "lastUpdated": time_text(heading.updated_at),
            "summary": heading.title,
            "messages": messages,
        }
        yield compact_json(document)

    def _prompt(self, prompt: Prompt) -> Record:
        text = prompt.text
        if text.lstrip().startswith(_COMMAND_STARTS):  # The client would not send it.
            self.tally.changed["prompts_labelled"] += 1
            text = f"Prompt: {text}"
        images = [
            {"inlineData": {"mimeType": i.media_type, "data": i.base64}} for i in prompt.images
        ]
        return {"type": "user", "content": [{"text": text}, *images] if text else images}


def _reply(reply: Reply) -> Record:
    time = time_text(reply.time)
    results = {result.call.id: result for result in reply.results}
    texts: list[str] = []
    thoughts, calls = [], []
    for part in reply.parts:
        if isinstance(part, ToolCall):
            calls.append(_call(results[part.id]))
        elif part.kind is EventKind.THOUGHT:
            thoughts.append({"subject": "", "description": part.text, "timestamp": time})
        else:
            texts.append(part.text)
    return {
        "type": "gemini",
        "content": "\n\n".join(texts),
        "thoughts": thoughts,
        "toolCalls": calls,
    }


def _call(result: Result) -> Record:
    call = result.call
    response = {"error" if result.failed else "output": result.text}
    return {
        "id": call.id,
        "name": call.tool,
        "args": as_object(call.arguments),
        "status": "error" if result.failed else "success",
        "timestamp": time_text(result.time),
        "result": [{"functionResponse": {"id": call.id, "name": call.tool, "response": response}}],
        "resultDisplay": result.text,
    }


TARGET = GeminiCliTarget
