"""Bloated sessions of both clients, whole enough for the real ones to resume."""

import base64
import random
import struct
import uuid
import zlib
from datetime import UTC, datetime, timedelta

from tests.journal.world import idle
from tests.support import jsonl, write

CWD = "/home/dev/shop"
START = datetime(2027, 1, 2, tzinfo=UTC)


def png(seed, side=40):
    """In base64."""

    def chunk(kind, data):
        return (
            struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        )

    chance = random.Random(seed)
    rows = b"".join(b"\0" + chance.randbytes(3 * side) for _ in range(side))
    head = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0))
    image = b"\x89PNG\r\n\x1a\n" + head + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")
    return base64.b64encode(image).decode()


def time_at(step):
    """Far enough apart that Claude Code bridges no broken link."""
    return f"{START + timedelta(seconds=10 * step):%Y-%m-%dT%H:%M:%S}.000Z"


class ClaudeSession:
    id = "5b1f6a52-7c1e-4f0e-9d55-0a3c1f4e8b21"

    def __init__(self):
        self.records, self.leaf = [], None

    def add(self, kind, **fields):
        own = str(uuid.UUID(int=len(self.records) + 1, version=4))
        envelope = {"cwd": CWD, "sessionId": self.id, "version": "2.1.358", "isSidechain": False}
        link = {"parentUuid": self.leaf, "type": kind, "uuid": own}
        self.records.append(link | {"timestamp": time_at(len(self.records))} | envelope | fields)
        self.leaf = own
        return own

    def user(self, content, **fields):
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def assistant(self, block):
        reply = {"id": f"msg_{len(self.records)}", "type": "message", "role": "assistant"}
        usage = {"input_tokens": 1, "output_tokens": 1}
        return self.add("assistant", message=reply | {"content": [block], "usage": usage})

    def turn(self, prompt):
        self.user(prompt)
        return self.assistant({"type": "text", "text": f"Done: {prompt}"})

    def progress(self, count=3):
        for _ in range(count):
            self.add("progress", data={"type": "bash_progress", "output": "Compiling\n" * 200})

    def request_log(self):
        self.records.append({"type": "api-request-blob", "sessionId": self.id, "blob": "x" * 900})

    def read_image(self, data):
        call = f"toolu_{len(self.records)}"
        arguments = {"file_path": f"{CWD}/logo.png"}
        self.assistant({"type": "tool_use", "id": call, "name": "Read", "input": arguments})
        self.progress(1)
        source = {"type": "base64", "data": data, "media_type": "image/png"}
        result = {"type": "tool_result", "tool_use_id": call}
        details = {
            "type": "image",
            "file": {"base64": data, "type": "image/png", "originalSize": 9},
        }
        content = [{"type": "image", "source": source}]
        return self.user([result | {"content": content}], toolUseResult=details)

    def compact(self, *preserved):
        summary = str(uuid.UUID(int=len(self.records) + 2, version=4))
        metadata = {"trigger": "manual", "preTokens": 9}
        if preserved:
            metadata["preservedMessages"] = {"anchorUuid": summary, "uuids": preserved}
        links = {"parentUuid": None, "logicalParentUuid": self.leaf}
        self.add("system", subtype="compact_boundary", compactMetadata=metadata, **links)
        self.user("The story so far.", isCompactSummary=True)

    def name_leaf(self, leaf):
        record = {"type": "last-prompt", "leafUuid": leaf, "explicit": True, "sessionId": self.id}
        self.records.append(record)

    def replay(self, count):
        self.records += [record | {"version": "2.1.359"} for record in self.records[-count:]]

    def save(self, home):
        path = home / f".claude/projects/-home-dev-shop/{self.id}.jsonl"
        return idle(write(path, jsonl(*self.records)))


def random_claude_session(seed):
    chance, session = random.Random(seed), ClaudeSession()
    answers = [session.turn("Start.")]
    for step in range(30):
        match chance.randrange(9):
            case 0 | 1:
                session.progress(chance.randint(1, 4))
            case 2:
                session.request_log()
            case 3 | 4:
                session.user(f"Look, {step}.")
                session.read_image(png(chance.randrange(2)))
                answers.append(session.assistant({"type": "text", "text": f"Seen, {step}."}))
            case 5:
                session.replay(chance.randint(1, 5))
            case 6 if chance.random() < 0.5:
                session.compact()
            case 7 if chance.random() < 0.3:
                session.leaf = chance.choice(answers)
            case _:
                answers.append(session.turn(f"Step {step}."))
    if chance.random() < 0.5:
        session.name_leaf(chance.choice([session.leaf, *answers[-3:]]))
    return session


class CodexThread:
    """Paginated, unless `legacy`. With a `base`, a fork of it as it is now."""

    def __init__(self, number, base=None, *, legacy=False):
        self.id = f"01a2d54e-{number:04x}-7000-8000-{number:012x}"
        self.legacy, self.records, self.ordinal = legacy, [], base.ordinal if base else 0
        self.prompts = list(base.prompts) if base else []
        header = {"id": self.id, "timestamp": time_at(0), "cwd": CWD, "originator": "codex_cli_rs"}
        header |= {"cli_version": "0.177.4", "source": "cli", "model_provider": "openai"}
        header |= {} if legacy else {"history_mode": "paginated"}
        if base:
            end = {
                "end_ordinal_exclusive": base.ordinal,
                "end_byte_offset": len(jsonl(*base.records)),
            }
            header |= {"forked_from_id": base.id, "history_base": {"thread_id": base.id} | end}
        self.add("session_meta", **header)

    def add(self, kind, **payload):
        ordinal = {} if self.legacy else {"ordinal": self.ordinal}
        self.records.append(
            {"timestamp": time_at(self.ordinal), **ordinal, "type": kind, "payload": payload}
        )
        self.ordinal += 1

    def turn(self, prompt, image=None, *, viewed=None):
        def picture(data):
            return {"type": "input_image", "image_url": f"data:image/png;base64,{data}"}

        turn = {"turn_id": f"turn-{self.id[-4:]}-{self.ordinal}"}
        self.add("event_msg", type="task_started", **turn)
        content = [{"type": "input_text", "text": prompt}, *map(picture, filter(None, [image]))]
        self.prompts.append({"type": "message", "role": "user", "content": content})
        self.add("response_item", **self.prompts[-1])
        if self.legacy:
            self.add("event_msg", type="user_message", message=prompt)
        else:
            item = {"type": "UserMessage", "id": f"item-{self.ordinal}"}
            item["content"] = [{"type": "text", "text": prompt}]
            self.add("event_msg", type="item_completed", thread_id=self.id, item=item, **turn)
        if viewed:
            call = {"call_id": f"call_{self.ordinal}"}
            self.add(
                "response_item", type="function_call", name="view_image", arguments="{}", **call
            )
            self.add("response_item", type="function_call_output", output=[picture(viewed)], **call)
        answer = [{"type": "output_text", "text": f"Done: {prompt[:40]}"}]
        self.add("response_item", type="message", role="assistant", content=answer)
        self.add("event_msg", type="task_complete", **turn)

    def compact(self):
        summary = {"type": "compaction", "encrypted_content": f"opaque-{self.ordinal}"}
        self.add("compacted", message="", replacement_history=[*self.prompts, summary])

    def work(self, rounds, words="Look."):
        for _ in range(rounds):
            self.turn(f"{words} {self.ordinal}", png(len(self.prompts) % 2), viewed=png(9))
            self.compact()
        return self

    def save(self, home):
        path = home / f".codex/sessions/2027/01/02/rollout-2027-01-02T00-00-00-{self.id}.jsonl"
        return idle(write(path, jsonl(*self.records)))


def codex_family():
    """A thread, a fork from its middle, a fork of that, and a fork that has nothing spare."""
    base = CodexThread(1).work(3)
    fork = CodexThread(2, base).work(3)
    plain = CodexThread(3, base.work(1))
    plain.turn("Only this.")
    below = CodexThread(4, fork).work(2)
    base.work(3).turn("Last.", viewed=png(9))
    fork.work(2)
    return [base, fork, plain, below]


def rolled_back_thread():
    thread = CodexThread(5, legacy=True).work(3)
    thread.add("event_msg", type="thread_rolled_back", num_turns=1)
    return thread
