"""Writes a Codex thread, with its subagents and forks, in either history mode."""

import json
import time

from benches.homes.plan import Thread
from benches.homes.session import Json, Output, Session

MODEL = "gpt-5.5"
LEGACY_VERSION = "0.120.0"
PAGINATED_VERSION = "0.177.4"
RETAINED_PROMPTS = 16
"""How many prompts, images and all, a compaction repeats."""


def write(session: Session) -> None:
    plan = session.plan
    # Only legacy forks copy their parent, which is what fills disks.
    legacy = session.author.chance(0.7 if plan.fork_bytes else 0.2) and not plan.thread.subagents
    # The rare word goes where no fork will repeat it.
    root = Writer(session, plan.thread, legacy, rare=0 if plan.fork_bytes else plan.rare_messages)
    root.begin()
    root.converse()
    family, left = [root], plan.fork_bytes
    while left > 0:
        parent = session.rng.choice(family)
        size = plan.thread.size // 2 + (parent.out.bytes if legacy else 0)
        last = left < size * 3 // 2
        fork = Writer(session, Thread(size), legacy, rare=plan.rare_messages if last else 0)
        fork.begin_fork(parent)
        fork.converse()
        family.append(fork)
        left = 0 if last else max(left - fork.out.bytes, 1)


class Writer:
    """One rollout."""

    def __init__(self, session: Session, thread: Thread, legacy: bool, rare: int = 0) -> None:
        self.session = session
        self.author = session.author
        self.legacy = legacy
        self.subagents = list(thread.subagents)
        self.id = self.root_id = self.new_id()
        self.header_ids: tuple[str, ...] = (self.id,)
        self.agent_path = "/root"
        self.turn_id = ""
        self.ordinal = 0
        self.tokens = 0
        self.prompts: list[Json] = []
        name = time.strftime("%Y/%m/%d/rollout-%Y-%m-%dT%H-%M-%S", time.gmtime(self.seconds))
        path = session.home / f".codex/sessions/{name}-{self.id}.jsonl"
        self.out = Output(session, path, thread.size, rare)

    @property
    def seconds(self) -> int:
        return self.session.now_ms // 1000

    def new_id(self, prefix: str = "") -> str:
        return prefix + self.author.uuid7(self.session.now_ms)

    def add(self, kind: str, payload: Json, **tail: object) -> None:
        ordinal = {} if self.legacy else {"ordinal": self.ordinal}
        self.ordinal += 1
        self.out.add(
            {"timestamp": self.session.tick(), **ordinal, "type": kind, "payload": payload, **tail}
        )

    def item(self, id_prefix: str, kind: str, **fields: object) -> None:
        """Adds to the stream that the model gets."""
        if self.legacy:
            self.add("response_item", {"type": kind, **fields})
            return
        payload = {
            "type": kind,
            "id": self.author.token(id_prefix),
            **fields,
            "internal_chat_message_metadata_passthrough": {"turn_id": self.turn_id},
        }
        metadata = {"history_sequence": self.ordinal, "client_authored": False}
        self.add("response_item", payload, metadata=metadata)

    def event(self, kind: str, **fields: object) -> None:
        """Adds to the stream that the user sees."""
        self.add("event_msg", {"type": kind, **fields})

    def show(self, item: Json, legacy_kind: str | None = None, **legacy_fields: object) -> None:
        if not self.legacy:
            now = self.session.now_ms
            self.event(
                "item_completed",
                thread_id=self.id,
                turn_id=self.turn_id,
                item=item,
                started_at_ms=now,
                completed_at_ms=now + 1,
            )
        elif legacy_kind:
            self.event(legacy_kind, **legacy_fields)

    def begin(self, **lineage: object) -> None:
        session = self.session
        payload = {
            **({} if self.legacy else {"session_id": self.root_id}),
            "id": self.id,
            "timestamp": session.tick(),
            "cwd": session.cwd,
            "originator": "codex-tui",
            "cli_version": LEGACY_VERSION if self.legacy else PAGINATED_VERSION,
            "source": "cli",
            **lineage,
            "model_provider": "openai",
            "base_instructions": {"text": self.author.prose(session.style.instructions)},
            **({} if self.legacy else {"history_mode": "paginated"}),
            "git": {"commit_hash": session.rng.randbytes(20).hex(), "branch": session.branch},
        }
        self.add("session_meta", payload)

    def begin_fork(self, parent: "Writer") -> None:
        self.prompts = list(parent.prompts)
        if self.legacy:
            self.begin(forked_from_id=parent.id)
            self.out.copy(parent.out)
            self.header_ids += parent.header_ids
            return
        self.ordinal = parent.ordinal
        base = {
            "thread_id": parent.id,
            "end_ordinal_exclusive": parent.ordinal,
            "end_byte_offset": parent.out.bytes,
        }
        self.begin(forked_from_id=parent.id, history_base=base)

    def converse(self) -> None:
        self.turn()
        while not self.out.done or self.subagents:
            if self.author.chance(self.session.style.compaction_share):
                self.compact()
            self.turn()
        self.out.close(self.header_ids)

    def turn(self) -> None:
        self.turn_id = self.new_id()
        started = self.seconds
        self.event(
            "task_started", turn_id=self.turn_id, started_at=started, model_context_window=258_400
        )
        context = {
            "turn_id": self.turn_id,
            "cwd": self.session.cwd,
            "approval_policy": "on-request",
            "model": MODEL,
            "summary": "auto",
            "sandbox_policy": {"type": "workspace-write", "network_access": False},
        }
        self.add("turn_context", context)
        self.prompt()
        for _ in range(self.session.rng.randint(1, 12)):
            self.step()
            if self.out.full:
                break
        answer = self.say("final_answer")
        self.event(
            "task_complete",
            turn_id=self.turn_id,
            last_agent_message=answer,
            started_at=started,
            completed_at=self.seconds,
        )

    def prompt(self) -> None:
        plain = self.session.message()
        text = self.out.plant(plain)
        image = self.session.image()
        urls = [f"data:image/png;base64,{image}"] if image else []
        images = [{"type": "input_image", "image_url": url} for url in urls]
        retained = [{"type": "input_text", "text": plain}, *images]
        self.prompts.append({"type": "message", "role": "user", "content": retained})
        del self.prompts[:-RETAINED_PROMPTS]
        content = [{"type": "input_text", "text": text}, *images]
        self.item("msg_", "message", role="user", content=content)
        shown = [{"type": "text", "text": text, "text_elements": []}]
        item = {"type": "UserMessage", "id": self.new_id(), "content": shown}
        self.show(item, "user_message", message=text, images=urls)

    def say(self, phase: str) -> str:
        text = self.session.message()
        item = {
            "type": "AgentMessage",
            "id": self.author.token("msg_"),
            "content": [{"type": "Text", "text": text}],
            "phase": phase,
        }
        self.show(item, "agent_message", message=text, phase=phase)
        content = [{"type": "output_text", "text": text}]
        self.item("msg_", "message", role="assistant", content=content, phase=phase)
        return text

    def think(self) -> None:
        text = self.author.prose(self.author.size(self.session.style.message / 2))
        item = {
            "type": "Reasoning",
            "id": self.author.token("rs_"),
            "summary_text": [text],
            "raw_content": [],
        }
        self.show(item, "agent_reasoning", text=text)
        self.item(
            "rs_",
            "reasoning",
            summary=[{"type": "summary_text", "text": text}],
            content=None,
            encrypted_content=self.author.opaque(len(text) * 3),
        )

    def step(self) -> None:
        if self.author.chance(0.4):
            self.think()
        if self.author.chance(0.2):
            self.say("commentary")
        call_id = self.author.token("call_")
        self.out.tool_calls += 1
        draw = self.session.rng.random()
        if self.subagents and (draw < 0.1 or self.out.full):
            self.spawn(call_id, self.subagents.pop())
        elif draw < 0.35:
            path, text = self.session.read()
            self.run(call_id, f"cat {path}", text)
        elif draw < 0.65:
            self.patch(call_id)
        else:
            self.run(call_id, self.author.command(), self.session.output())
        self.count_tokens()

    def call(self, call_id: str, name: str, **arguments: str) -> None:
        encoded = json.dumps(arguments)
        self.item("fc_", "function_call", name=name, arguments=encoded, call_id=call_id)

    def run(self, call_id: str, command: str, output: str) -> None:
        self.call(call_id, "exec_command", cmd=command)
        self.show(
            {
                "type": "CommandExecution",
                "id": call_id,
                "command": ["/bin/bash", "-lc", command],
                "cwd": f"file://{self.session.cwd}",
                "parsed_cmd": [{"type": "unknown", "cmd": command}],
                "source": "unified_exec_startup",
                "status": "completed",
                "aggregated_output": output,
                "exit_code": 0,
                "duration": {"secs": 0, "nanos": self.session.rng.getrandbits(29)},
            }
        )
        text = f"Process exited with code 0\nOutput:\n{output}"
        self.item("fco_", "function_call_output", call_id=call_id, output=text)

    def patch(self, call_id: str) -> None:
        change: Json
        if self.author.chance(0.7) and (edit := self.session.edit()):
            path, hunk = edit.path, "\n".join(edit.hunk)
            body = f"*** Update File: {path}\n@@\n{hunk}"
            span = f"@@ -{edit.start},{edit.old_lines} +{edit.start},{edit.new_lines} @@"
            change = {"type": "update", "unified_diff": f"{span}\n{hunk}\n", "move_path": None}
        else:
            path, text = self.session.create()
            body = f"*** Add File: {path}\n+" + text[:-1].replace("\n", "\n+")
            change = {"type": "add", "content": text}
        self.item(
            "ctc_",
            "custom_tool_call",
            status="completed",
            call_id=call_id,
            name="apply_patch",
            input=f"*** Begin Patch\n{body}\n*** End Patch\n",
        )
        output = f"Success. Changed {path}\n"
        self.show(
            {
                "type": "FileChange",
                "id": call_id,
                "changes": {path: change},
                "status": "completed",
                "stdout": output,
                "stderr": "",
            }
        )
        self.item("ctco_", "custom_tool_call_output", call_id=call_id, output=output)

    def spawn(self, call_id: str, thread: Thread) -> None:
        name = self.author.name()
        self.call(call_id, "spawn_agent", task_name=name, message=self.session.message())
        child = Writer(self.session, thread, legacy=False)
        child.root_id, child.agent_path = self.root_id, f"{self.agent_path}/{name}"
        origin = {
            "parent_thread_id": self.id,
            "depth": child.agent_path.count("/") - 1,
            "agent_path": child.agent_path,
            "agent_nickname": name.title(),
        }
        child.begin(source={"subagent": {"thread_spawn": origin}}, parent_thread_id=self.id)
        child.converse()
        self.show(
            {
                "type": "SubAgentActivity",
                "id": call_id,
                "kind": "started",
                "agent_thread_id": child.id,
                "agent_path": child.agent_path,
            }
        )
        output = json.dumps({"task_name": child.agent_path})
        self.item("fco_", "function_call_output", call_id=call_id, output=output)

    def count_tokens(self) -> None:
        used = self.session.rng.getrandbits(16)
        self.tokens += used
        total, last = (
            {
                "input_tokens": count - count // 40,
                "cached_input_tokens": count // 2,
                "output_tokens": count // 40,
                "reasoning_output_tokens": count // 100,
                "total_tokens": count,
            }
            for count in (self.tokens, used)
        )
        info = {
            "total_token_usage": total,
            "last_token_usage": last,
            "model_context_window": 258_400,
        }
        limits = {"limit_id": "codex", "primary": None, "secondary": None, "credits": None}
        self.event("token_count", info=info, rate_limits=limits)

    def compact(self) -> None:
        summary = {"type": "compaction", "encrypted_content": self.author.opaque(4000)}
        self.add("compacted", {"message": "", "replacement_history": [*self.prompts, summary]})
        self.show({"type": "ContextCompaction", "id": self.new_id()}, "context_compacted")
