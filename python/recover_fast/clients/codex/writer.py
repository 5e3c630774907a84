"""Writes a conversation as a paginated Codex thread, the kind that shows its tool calls.

It has no `base_instructions` and no `turn_context`: they would replace the user's own system
prompt, model and approval policy.
"""

import os
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import Any

import msgspec
from msgspec import Struct

from recover_fast.clients.codex import FOLDERS, calls, validation
from recover_fast.clients.codex.display import DisplayCache
from recover_fast.clients.codex.forks import Forks
from recover_fast.clients.codex.headers import PAGINATED, new_thread_id
from recover_fast.clients.codex.index import Index, Thread, configured_provider
from recover_fast.clients.codex.places import NAMES_FILE, dated_path, rollouts_below
from recover_fast.clients.codex.records import FAILURE_MARK
from recover_fast.clients.common.violations import Fingerprint, Violation
from recover_fast.clients.writing import (
    NativeTarget,
    Prompt,
    Registration,
    Reply,
    Result,
    Step,
    ToolCall,
    as_object,
    image_url,
    json_lines,
    time_text,
)
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, EventKind, Image
from recover_fast.system.documents import compact_json
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings

WRITTEN_AS = "0.177.4"

Record = dict[str, Any]


class _Line(Struct, gc=False):
    timestamp: str
    ordinal: int
    type: str
    payload: object


class _Completed(Struct, tag="item_completed", gc=False):
    thread_id: str
    turn_id: str | None
    item: Record


class CodexTarget(NativeTarget):
    name = "Codex"
    client = Client.CODEX
    tested_version = WRITTEN_AS
    default_folder = ".codex"
    folder_variable = "CODEX_HOME"

    _ordinal = -1
    _time = ""
    _turn: str | None = None
    _last_answer: str | None = None

    @staticmethod
    def new_id(seed: bytes, created_at: datetime) -> str:
        return new_thread_id(seed, created_at)

    @cached_property
    def _provider(self) -> str:
        return configured_provider(self.folder)

    @property
    def path(self) -> str:
        return dated_path(self.folder, self.heading.id, self.heading.created_at)

    def existing(self) -> list[str]:
        """It may since have been archived, compressed or continued in another file."""
        paths = rollouts_below(os.path.join(self.folder, name) for name in FOLDERS)
        return sorted(p for p in paths if self.heading.id in os.path.basename(p))

    def chunks(self, steps: Iterable[Step]) -> Iterator[bytes]:
        return json_lines(self._records(steps))

    def read_back(self, path: str, entries: Fingerprint, settings: Settings) -> Iterator[Violation]:
        return validation.read_back(path, self.heading.id, entries, settings)

    def registrations(self) -> dict[str, Registration]:
        return {"thread index": self._add_to_index, "thread names": self._add_name}

    def prepare_overwrite(self, plan: Plan, path: str) -> None:
        if forks := Forks(path, self.settings).of(path):
            raise RecoverFastError(
                "target_has_forks",
                f"{forks[0].path} is a fork of the earlier copy, and would lose its history.",
                "Keep that copy, or delete the fork in Codex first.",
            )
        DisplayCache(self.folder, self.settings).forget(plan, path)

    def _records(self, steps: Iterable[Step]) -> Iterator[_Line]:
        yield self._header()
        for step in steps:
            if type(step) is Prompt and step.typed:
                yield from self._end_turn()
            self._time = time_text(step.time)
            if self._turn is None:
                self._turn = self._new_name()
                yield self._line("event_msg", {"type": "task_started", "turn_id": self._turn})
            if isinstance(step, Reply):
                yield from self._reply(step)
            elif isinstance(step, Prompt):
                yield from self._prompt(step)
            else:
                history = [self._message("user", step.text)]
                yield self._line(
                    "compacted", {"message": step.text, "replacement_history": history}
                )
                yield self._shown({"type": "ContextCompaction"})
        yield from self._end_turn()

    def _header(self) -> _Line:
        heading = self.heading
        self._time = time_text(heading.created_at)
        payload: Record = {
            "id": heading.id,
            "session_id": heading.id,
            "timestamp": self._time,
            "cwd": heading.cwd,
            "originator": "recover-fast",
            "cli_version": WRITTEN_AS,
            "source": "cli",
            "model_provider": self._provider,
            "history_mode": PAGINATED,
        }
        if heading.git_branch:
            payload["git"] = {"branch": heading.git_branch}
        return self._line("session_meta", payload)

    def _line(self, kind: str, payload: object) -> _Line:
        self._ordinal += 1
        return _Line(self._time, self._ordinal, kind, payload)

    def _new_name(self) -> str:
        return f"{self.heading.id[:28]}{self._ordinal:08x}"

    def _shown(self, item: Record) -> _Line:
        if "id" not in item:
            item["id"] = self._new_name()
        return self._line("event_msg", _Completed(self.heading.id, self._turn, item))

    def _end_turn(self) -> Iterator[_Line]:
        if self._turn:
            ending = {"turn_id": self._turn, "last_agent_message": self._last_answer}
            yield self._line("event_msg", {"type": "task_complete", **ending})
        self._turn = self._last_answer = None

    def _message(self, role: str, text: str, images: tuple[Image, ...] = ()) -> Record:
        self.written.add(role)
        kind = "output_text" if role == "assistant" else "input_text"
        return {"type": "message", "role": role, "content": self._parts(kind, text, images)}

    def _parts(self, kind: str, text: str, images: tuple[Image, ...] = ()) -> list[Record]:
        parts = []
        if text:
            self.written.add(text)
            parts.append({"type": kind, "text": text})
        for image in images:
            self.written.add(url := image_url(image))
            parts.append({"type": "input_image", "image_url": url})
        return parts

    def _prompt(self, prompt: Prompt) -> Iterator[_Line]:
        message = self._message("user", prompt.text, prompt.images)
        yield self._line("response_item", message)
        if not prompt.typed:
            return
        content = [
            part | {"type": part["type"].removeprefix("input_")} for part in message["content"]
        ]
        yield self._shown({"type": "UserMessage", "content": content})

    def _reply(self, reply: Reply) -> Iterator[_Line]:
        for part in reply.parts:
            if isinstance(part, ToolCall):
                yield self._line("response_item", self._call(part))
            elif part.kind is EventKind.THOUGHT:
                summary = self._parts("summary_text", part.text)
                yield self._shown(
                    {"type": "Reasoning", "summary_text": [part.text], "raw_content": []}
                )
                yield self._line("response_item", {"type": "reasoning", "summary": summary})
            else:
                self._last_answer = part.text
                content = [{"type": "Text", "text": part.text}]
                yield self._shown({"type": "AgentMessage", "content": content})
                yield self._line("response_item", self._message("assistant", part.text))
        for result in reply.results:
            self._time = time_text(result.time)
            for item in calls.items_of(result, self.heading.cwd):
                yield self._shown(item)
            yield self._line("response_item", self._output(result))

    def _call(self, call: ToolCall) -> Record:
        if _is_free_form(call):
            kind, field, text = "custom_tool_call", "input", call.arguments
        else:
            kind, field = "function_call", "arguments"
            text = msgspec.json.encode(as_object(call.arguments)).decode()
        self.written.add(call.id, call.tool, text)
        return {"type": kind, "name": call.tool, field: text, "call_id": call.id}

    def _output(self, result: Result) -> Record:
        call = result.call
        text = FAILURE_MARK + result.text if result.failed else result.text
        self.written.add(call.id)
        output: str | list[Record] = text
        if result.images:
            output = self._parts("input_text", text, result.images)
        else:
            self.written.add(text)
        kind = "custom_tool_call_output" if _is_free_form(call) else "function_call_output"
        return {"type": kind, "call_id": call.id, "output": output}

    def _add_to_index(self, plan: Plan) -> str | None:
        heading, index = self.heading, Index(self.folder, self.settings)
        if heading.id in index.rows:
            index.update(plan, heading.id, rollout_path=self.path, model_provider=self._provider)
            return index.path
        thread = Thread(
            id=heading.id,
            rollout_path=self.path,
            cwd=heading.cwd,
            first_prompt=heading.first_prompt,
            created_at=heading.created_at,
            updated_at=heading.updated_at,
            name=heading.title,
            model_provider=self._provider,
            history_mode=PAGINATED,
            cli_version=WRITTEN_AS,
            git_branch=heading.git_branch,
        )
        index.register(plan, thread)
        return index.path

    def _add_name(self, plan: Plan) -> str:
        heading, path = self.heading, os.path.join(self.folder, NAMES_FILE)
        entry = {"id": heading.id, "thread_name": heading.title}
        plan.append(path, compact_json(entry | {"updated_at": time_text(heading.updated_at)}))
        return path


def _is_free_form(call: ToolCall) -> bool:
    return isinstance(call.arguments, str) and call.origin is Client.CODEX


TARGET = CodexTarget
