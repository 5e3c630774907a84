"""Writes a Claude Code session with the fields and key order of version 2.1."""

import os
import re
from pathlib import Path

import msgspec

from benches.homes.plan import Thread
from benches.homes.session import Json, Output, Session

VERSION = "2.1.358"
MODEL = "claude-opus-5-6"
ORIGINAL_FILE_LIMIT = 10_000
"""The client leaves out the text before an edit when it is longer."""
LONG_LINE_IMAGES = 50
ACCEPTED = {"decision": "accept", "source": "config", "reasonType": "mode"}


def write(session: Session) -> None:
    session_id = session.author.uuid()
    folder = session.home / ".claude/projects" / re.sub(r"[^A-Za-z0-9]", "-", session.cwd)
    Writer(session, session.plan.thread, folder, session_id).converse(session.message())


def _image_block(data: str) -> Json:
    return {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": data}}


class Writer:
    """One transcript: the main one, or with `agent_id` a subagent's."""

    def __init__(
        self,
        session: Session,
        thread: Thread,
        folder: Path,
        session_id: str,
        agent_id: str | None = None,
        depth: int = 0,
    ) -> None:
        self.session = session
        self.author = session.author
        self.folder = folder
        self.session_id = session_id
        self.agent_id = agent_id
        self.depth = depth
        self.subagents = list(thread.subagents)
        self.leaf: str | None = None
        self.prompt_id = ""
        self.turns = 0
        if agent_id:
            path = folder / session_id / f"subagents/agent-{agent_id}.jsonl"
            self.out = Output(session, path, thread.size)
            self.side: Json = {"isSidechain": True, "agentId": agent_id}
        else:
            path = folder / f"{session_id}.jsonl"
            self.out = Output(session, path, thread.size, session.plan.rare_messages)
            self.side = {"isSidechain": False}
        self.envelope = {
            "userType": "external",
            "entrypoint": "cli",
            "cwd": session.cwd,
            "sessionId": session_id,
            "version": VERSION,
            "gitBranch": session.branch,
        }

    def converse(self, prompt: str) -> str:
        """Writes the whole file, and gives the last answer."""
        self.prompt(prompt)
        self.attach_context()
        if self.agent_id:
            while not self.out.full or self.subagents:
                self.step()
            answer = self.answer()
        else:
            answer = self.take_turns(prompt)
        self.out.close((self.session_id,))
        return answer

    def take_turns(self, prompt: str) -> str:
        long_lines = list(self.session.plan.long_lines)
        spacing = self.out.size // (len(long_lines) + 1)
        self.note("ai-title", aiTitle=self.author.title())
        while True:
            for _ in range(self.session.rng.randint(1, 12)):
                self.step()
                if self.out.full:
                    break
            if long_lines and self.out.bytes >= self.out.size - spacing * len(long_lines):
                self.long_line(long_lines.pop(), of_images=len(long_lines) % 2 == 0)
            answer = self.answer()
            self.end_turn(prompt)
            if self.out.done and not self.subagents and not long_lines:
                return answer
            if self.author.chance(self.session.style.compaction_share):
                self.compact()
            prompt = self.session.message()
            self.prompt(prompt)

    def chain(self, head: Json, tail: Json) -> None:
        uuid = self.author.uuid()
        self.out.add(
            {
                "parentUuid": self.leaf,
                **self.side,
                **head,
                "uuid": uuid,
                "timestamp": self.session.tick(),
                **tail,
                **self.envelope,
            }
        )
        self.leaf = uuid

    def note(self, kind: str, **fields: object) -> None:
        self.out.add({"type": kind, **fields, "sessionId": self.session_id})

    def user(self, content: str | list[Json], tail: Json) -> None:
        message = {"role": "user", "content": content}
        self.chain({"promptId": self.prompt_id, "type": "user", "message": message}, tail)

    def prompt(self, text: str, images: list[str] | None = None) -> None:
        self.prompt_id = self.author.uuid()
        self.turns += 1
        if self.agent_id:
            self.user(text, {})
            return
        text = self.out.plant(text)
        if image := self.session.image():
            images = [*(images or ()), image]
        self.user(
            [{"type": "text", "text": text}, *map(_image_block, images)] if images else text,
            {
                "permissionMode": "acceptEdits",
                "origin": {"kind": "human"},
                "promptSource": "typed",
                "turnOrigin": "human",
                "turnPromptId": self.prompt_id,
                "turnPosition": {"promptIndex": self.turns, "turnIndex": self.turns},
            },
        )
        snapshot: Json = {
            "messageId": self.leaf,
            "trackedFileBackups": {},
            "timestamp": self.session.tick(),
        }
        self.out.add(
            {
                "type": "file-history-snapshot",
                "messageId": self.leaf,
                "snapshot": snapshot,
                "isSnapshotUpdate": False,
            }
        )

    def attach(self, attachment: Json, text: str) -> None:
        rendered = [{"content": f"<system-reminder>\n{text}\n</system-reminder>"}]
        self.chain(
            {"attachment": attachment, "type": "attachment"},
            {"rendered": rendered, "renderedRole": "system"},
        )

    def attach_context(self) -> None:
        snapshot = {
            "workingDirectory": self.session.cwd,
            "isWorktree": False,
            "isGitRepo": True,
            "additionalWorkingDirectories": [],
            "platform": "linux",
            "shell": "bash",
        }
        instructions = self.author.prose(self.session.style.instructions)
        self.attach({"type": "environment", "snapshot": snapshot}, instructions)

    def reply(self, blocks: list[Json], stop_reason: str) -> None:
        """One record for each block, all with the same message id and usage."""
        bits = self.session.rng.getrandbits
        message_id, request_id = self.author.token("msg_"), self.author.token("req_")
        request_ref, cached = self.author.uuid(), bits(12)
        usage = {
            "input_tokens": bits(8),
            "cache_creation_input_tokens": cached,
            "cache_read_input_tokens": bits(17),
            "output_tokens": bits(10),
            "output_tokens_details": {"thinking_tokens": bits(7)},
            "server_tool_use": {"web_search_requests": 0, "web_fetch_requests": 0},
            "service_tier": "standard",
            "cache_creation": {"ephemeral_1h_input_tokens": 0, "ephemeral_5m_input_tokens": cached},
            "inference_geo": "",
            "iterations": [],
            "speed": "standard",
        }
        for index, block in enumerate(blocks):
            message = {
                "id": message_id,
                "type": "message",
                "role": "assistant",
                "model": MODEL,
                "content": [block],
                "stop_reason": stop_reason,
                "stop_sequence": None,
                "usage": usage,
                "stop_details": None,
            }
            head = {
                "message": message,
                "apiBlockIndex": index,
                "requestId": request_id,
                "requestRef": request_ref,
                "requestedModel": MODEL,
                "type": "assistant",
            }
            self.chain(head, {"effort": "medium", "madeBy": "model"})

    def answer(self) -> str:
        text = self.session.message()
        self.reply([{"type": "text", "text": text}], "end_turn")
        return text

    def call(self, name: str, arguments: Json) -> str:
        blocks: list[Json] = []
        if self.author.chance(0.25):
            thought = self.author.prose(self.author.size(self.session.style.message))
            signature = self.author.opaque(len(thought) // 2 + 64)
            blocks.append({"type": "thinking", "thinking": thought, "signature": signature})
        if self.author.chance(0.3):
            blocks.append({"type": "text", "text": self.session.message()})
        call_id = self.author.token("toolu_")
        blocks.append({"type": "tool_use", "id": call_id, "name": name, "input": arguments})
        self.reply(blocks, "tool_use")
        self.out.tool_calls += 1
        if not self.agent_id and name in ("Edit", "Bash") and self.author.chance(0.5):
            time = self.session.tick()
            self.note("call-started", timestamp=time, toolUseId=call_id, name=name, input=arguments)
        return call_id

    def result(self, call_id: str, content: str | list[Json], details: Json | str) -> None:
        block: Json = {"tool_use_id": call_id, "type": "tool_result", "content": content}
        if isinstance(details, str):
            block["is_error"] = True
        tail: Json = {} if self.agent_id else {"toolUseResult": details}
        tail["sourceToolAssistantUUID"] = self.leaf
        tail["permissionDecision"] = ACCEPTED
        self.user([block], tail)

    def step(self) -> None:
        draw = self.session.rng.random()
        if self.subagents and (draw < 0.1 or self.out.full):
            self.spawn(self.subagents.pop())
        elif draw < 0.35:
            self.read()
        elif draw < 0.6:
            self.edit()
        elif draw < 0.7:
            self.create()
        elif draw < 0.73:
            error = f"Exit code 1\n{self.author.log(200)}"
            call_id = self.call("Bash", {"command": self.author.command()})
            self.result(call_id, error, f"Error: {error}")
        else:
            self.run(self.session.output())
        if self.author.chance(0.08):
            reminder = {"type": "todo_reminder", "content": [], "itemCount": 0}
            self.attach(reminder, self.author.prose(self.session.style.message))

    def read(self) -> None:
        path, text = self.session.read()
        lines = text.split("\n")
        file = {
            "filePath": path,
            "content": text,
            "numLines": len(lines),
            "startLine": 1,
            "totalLines": len(lines),
        }
        numbered = "\n".join([f"{number}\t{line}" for number, line in enumerate(lines, 1)])
        call_id = self.call("Read", {"file_path": path})
        self.result(call_id, numbered, {"type": "text", "file": file})

    def create(self) -> None:
        path, text = self.session.create()
        details: Json = {
            "type": "create",
            "filePath": path,
            "content": text,
            "structuredPatch": [],
            "originalFile": None,
            "userModified": False,
        }
        call_id = self.call("Write", {"file_path": path, "content": text})
        self.result(call_id, f"Created {path}", details)

    def edit(self) -> None:
        edit = self.session.edit()
        if edit is None:
            self.read()
            return
        arguments = {
            "replace_all": False,
            "file_path": edit.path,
            "old_string": edit.old,
            "new_string": edit.new,
        }
        hunk = {
            "oldStart": edit.start,
            "oldLines": edit.old_lines,
            "newStart": edit.start,
            "newLines": edit.new_lines,
            "lines": edit.hunk,
        }
        details = {
            "filePath": edit.path,
            "oldString": edit.old,
            "newString": edit.new,
            "originalFile": edit.original if len(edit.original) < ORIGINAL_FILE_LIMIT else None,
            "structuredPatch": [hunk],
            "userModified": False,
            "replaceAll": False,
        }
        self.result(self.call("Edit", arguments), f"Updated {edit.path}", details)

    def run(self, output: str) -> None:
        arguments = {"command": self.author.command(), "description": self.author.title()}
        details = {
            "stdout": output,
            "stderr": "",
            "interrupted": False,
            "isImage": False,
            "noOutputExpected": False,
        }
        self.result(self.call("Bash", arguments), output, details)

    def spawn(self, thread: Thread) -> None:
        prompt, description = self.session.message(), self.author.title()
        arguments = {"description": description, "prompt": prompt}
        call_id = self.call("Agent", {**arguments, "subagent_type": "general-purpose"})
        agent_id = self.author.token("a")[:17]
        started = self.session.now_ms
        child = Writer(self.session, thread, self.folder, self.session_id, agent_id, self.depth + 1)
        content = [{"type": "text", "text": child.converse(prompt)}]
        meta = {
            "agentType": "general-purpose",
            "isBuiltIn": True,
            "description": description,
            "toolUseId": call_id,
            **({"parentAgentId": self.agent_id} if self.agent_id else {}),
            "spawnDepth": child.depth,
            "model": MODEL,
            "finished": True,
        }
        sidecar = child.out.path.with_suffix(".meta.json")
        sidecar.write_bytes(msgspec.json.encode(meta))
        os.utime(sidecar, ns=(self.session.now_ms * 10**6,) * 2)
        details = {
            "status": "completed",
            "prompt": prompt,
            "agentId": agent_id,
            "agentType": "general-purpose",
            "content": content,
            "totalDurationMs": self.session.now_ms - started,
            "totalToolUseCount": child.out.tool_calls,
        }
        self.result(call_id, content, details)

    def long_line(self, size: int, *, of_images: bool) -> None:
        if of_images:
            images = [self.author.image(size // LONG_LINE_IMAGES) for _ in range(LONG_LINE_IMAGES)]
            self.answer()
            self.prompt(self.session.message(), images)
        else:
            # The record holds the output twice, and escapes make it longer.
            sample = self.author.log(100_000)
            length = size // 2 * len(sample) // len(msgspec.json.encode(sample))
            pieces = [self.author.log(10_000) for _ in range(length // 8000 + 1)]
            self.run("\n".join(pieces)[:length])

    def end_turn(self, prompt: str) -> None:
        head = {
            "type": "system",
            "subtype": "turn_duration",
            "durationMs": self.session.rng.getrandbits(16),
            "messageCount": self.out.records,
        }
        self.chain(head, {"isMeta": False})
        self.note("last-prompt", lastPrompt=prompt[:200], leafUuid=self.leaf)
        if self.turns == 2 and self.author.chance(0.2):
            self.note("custom-title", customTitle=self.author.title())

    def compact(self) -> None:
        head = {
            "logicalParentUuid": self.leaf,
            "type": "system",
            "subtype": "compact_boundary",
            "content": "Conversation compacted",
            "isMeta": False,
        }
        metadata = {"trigger": "auto", "preTokens": 150_000 + self.session.rng.getrandbits(14)}
        self.leaf = None
        self.chain(head, {"level": "info", "compactMetadata": metadata})
        summary = self.author.prose(self.session.style.instructions)
        self.user(summary, {"isVisibleInTranscriptOnly": True, "isCompactSummary": True})
