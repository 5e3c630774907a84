"""Writes a conversation as a Claude Code session."""

import os
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw

from recover_fast.clients.claude_code import calls, validation
from recover_fast.clients.claude_code.desktop_registry import DesktopRegistry, Entry
from recover_fast.clients.claude_code.places import project_folder_name
from recover_fast.clients.common.violations import Fingerprint, Violation
from recover_fast.clients.writing import (
    NativeTarget,
    Prompt,
    Registration,
    Reply,
    Result,
    Step,
    Summary,
    ToolCall,
    epoch_milliseconds,
    json_lines,
    time_text,
)
from recover_fast.model import Client, Image
from recover_fast.system.documents import compact_json
from recover_fast.system.files import subfolders
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings

WRITTEN_AS = "2.1.358"
_NO_MODEL = "claude-sonnet-4-20250514"
"""A reply must name a model. The client no longer offers this one, so keeps to the user's own."""

Record = dict[str, Any]


class ClaudeCodeTarget(NativeTarget):
    name = "Claude Code"
    client = Client.CLAUDE_CODE
    tested_version = WRITTEN_AS
    default_folder = ".claude"
    folder_variable = "CLAUDE_CONFIG_DIR"
    takes_thoughts = False  # The API refuses thinking without the signature that it gave.

    _last: str | None = None
    _count = 0

    @property
    def path(self) -> str:
        project = project_folder_name(self.heading.cwd)
        return os.path.join(self.folder, "projects", project, f"{self.heading.id}.jsonl")

    def existing(self) -> list[str]:
        folders = {*subfolders(os.path.join(self.folder, "projects")), os.path.dirname(self.path)}
        paths = (os.path.join(folder, f"{self.heading.id}.jsonl") for folder in sorted(folders))
        return list(filter(os.path.lexists, paths))

    def chunks(self, steps: Iterable[Step]) -> Iterator[bytes]:
        return json_lines(self._records(steps))

    def read_back(self, path: str, entries: Fingerprint, settings: Settings) -> Iterator[Violation]:
        return validation.read_back(path, entries, settings)

    def registrations(self) -> dict[str, Registration]:
        return {"prompt history": self._add_to_history, "desktop app": self._add_to_desktop}

    def _records(self, steps: Iterable[Step]) -> Iterator[Record]:
        for step in steps:
            time = time_text(step.time)
            if isinstance(step, Reply):
                yield from self._reply(step, time)
            elif isinstance(step, Prompt):
                yield self._user(time, step.text, step.images) | {"permissionMode": "default"}
            else:
                yield from self._compaction(step, time)
        yield {
            "type": "custom-title",
            "customTitle": self.heading.title,
            "sessionId": self.heading.id,
        }

    def _record(self, kind: str, time: str, **fields: object) -> Record:
        heading, parent = self.heading, self._last
        self._count += 1
        # The client tells the blocks of messages apart by how their uuids start.
        self._last = f"{(int(heading.id[:8], 16) + self._count) & 0xFFFFFFFF:08x}{heading.id[8:]}"
        return {
            "parentUuid": parent,
            "isSidechain": False,
            "type": kind,
            **fields,
            "uuid": self._last,
            "timestamp": time,
            "userType": "external",
            "entrypoint": "cli",
            "cwd": heading.cwd,
            "sessionId": heading.id,
            "version": WRITTEN_AS,
            "gitBranch": heading.git_branch or "HEAD",
        }

    def _user(self, time: str, text: str, images: tuple[Image, ...] = ()) -> Record:
        message = {"role": "user", "content": self._content("user", text, images)}
        return self._record("user", time, message=message)

    def _content(self, role: str, text: str, images: tuple[Image, ...]) -> str | list[Record]:
        if not images:
            self.written.add(role, text)
            return text
        blocks = [self._text(role, text)] if text.strip() else []
        for image in images:
            self.written.add("image", image.url or image.base64)
            inline = {"type": "base64", "media_type": image.media_type, "data": image.base64}
            source = {"type": "url", "url": image.url} if image.url else inline
            blocks.append({"type": "image", "source": source})
        return blocks

    def _text(self, role: str, text: str) -> Record:
        self.written.add(role, text)
        return {"type": "text", "text": text}

    def _reply(self, reply: Reply, time: str) -> Iterator[Record]:
        forms = {r.call.id: calls.name_and_input(r) for r in reply.results}
        content = [
            self._call(part, *forms[part.id])
            if isinstance(part, ToolCall)
            else self._text("assistant", part.text)
            for part in reply.parts
        ]
        message = {
            "id": f"msg_{self.heading.id[-12:]}{self._count:012x}",
            "type": "message",
            "role": "assistant",
            "model": self.heading.claude_model or _NO_MODEL,
            "content": content,
            "stop_reason": "tool_use" if forms else "end_turn",
            "stop_sequence": None,
            "usage": {"input_tokens": 0, "output_tokens": 0},
        }
        yield self._record("assistant", time, message=message)
        asker = self._last
        for result in reply.results:
            record = self._result(result)
            record["sourceToolAssistantUUID"] = asker
            if (shown := calls.shown_result(forms[result.call.id][0], result)) is not None:
                record["toolUseResult"] = shown
            yield record

    def _call(self, call: ToolCall, name: str, arguments: dict[str, Any]) -> Record:
        if name != call.tool or arguments != call.arguments:
            self.tally.changed["calls_renamed" if name.startswith("mcp__") else "calls_mapped"] += 1
        encoded = msgspec.json.encode(arguments)
        self.written.add("call", call.id, name, encoded)
        block = {"type": "tool_use", "id": call.id, "name": name, "input": Raw(encoded)}
        return block | {"caller": {"type": "direct"}}

    def _result(self, result: Result) -> Record:
        self.written.add("result", result.call.id, result.failed)
        block = {
            "type": "tool_result",
            "tool_use_id": result.call.id,
            "content": self._content("output", result.text, result.images),
            "is_error": result.failed,
        }
        message = {"role": "user", "content": [block]}
        return self._record("user", time_text(result.time), message=message)

    def _compaction(self, summary: Summary, time: str) -> Iterator[Record]:
        """The client's own boundary has no parent. Given one, it still shows the earlier turns."""
        yield self._record(
            "system",
            time,
            subtype="compact_boundary",
            content="Conversation compacted",
            level="info",
            logicalParentUuid=self._last,
            compactMetadata={"trigger": "auto", "preTokens": 0},
        )
        flags = {"isCompactSummary": True, "isVisibleInTranscriptOnly": True}
        yield self._user(time, summary.text) | flags

    def _add_to_history(self, plan: Plan) -> str:
        heading, path = self.heading, os.path.join(self.folder, "history.jsonl")
        entry = {
            "display": heading.title,
            "pastedContents": {},
            "timestamp": epoch_milliseconds(heading.created_at),
            "project": heading.cwd,
            "sessionId": heading.id,
        }
        plan.append(path, compact_json(entry))
        return path

    def _add_to_desktop(self, plan: Plan) -> str | None:
        heading, home = self.heading, self.settings.home
        own = os.path.realpath(self.client_folder(home))
        if self.folder != own:  # The app would not find a transcript anywhere else.
            return None
        desktop = DesktopRegistry(self.settings)
        if not desktop.lacks(heading.id, heading.cwd):
            if desktop.workspaces and heading.cwd not in desktop.workspaces:
                self.settings.warn(
                    "The Claude desktop app will not list it, as it has no session of this folder."
                )
            return None

        def entry() -> list[bytes]:
            """Made after the transcript, when the prompts have been counted."""
            made = Entry(
                session_id=heading.id,
                cwd=heading.cwd,
                title=heading.title,
                model=heading.claude_model,
                created_at=heading.created_at,
                updated_at=heading.updated_at,
                prompts=self.tally.carried["prompts"],
                git_branch=heading.git_branch,
            )
            return [made.encoded()]

        plan.create(path := desktop.path_of(heading.id, heading.cwd), entry)
        return path


TARGET = ClaudeCodeTarget
