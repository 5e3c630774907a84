"""Seeded healthy sessions, and faults to inject into them."""

import base64
import copy
import json
import struct
import uuid

PROJECT = "/home/dev/shop"
SESSION = "01a2d54e-0000-7000-8000-00000000000a"
CLAUDE_NAME = f"{SESSION}.jsonl"
CODEX_NAME = f"rollout-2027-01-02T07-30-00-{SESSION}.jsonl"


def image(width):
    header = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + struct.pack(">II", width, 12) + bytes(40)
    source = {
        "type": "base64",
        "media_type": "image/png",
        "data": base64.b64encode(header).decode(),
    }
    return {"type": "image", "source": source}


def text(words):
    return {"type": "text", "text": words}


def time_of(step):
    return f"2027-01-02T{step // 60 % 24:02}:{step % 60:02}:00.000Z"


class ClaudeSession:
    def __init__(self, chance, cwd=PROJECT, turns=None):
        self.chance, self.cwd, self.records, self.leaf = chance, str(cwd), [], None
        for turn in range(turns or chance.randint(2, 5)):
            self.turn(turn)

    def name(self):
        return str(uuid.UUID(int=self.chance.getrandbits(128)))

    def add(self, kind, **fields):
        record = {"parentUuid": self.leaf, "isSidechain": False, "type": kind, **fields}
        self.leaf = self.name()
        envelope = {
            "cwd": self.cwd,
            "sessionId": SESSION,
            "version": "2.1.358",
            "entrypoint": "cli",
        }
        record |= {"uuid": self.leaf, "timestamp": time_of(len(self.records)), **envelope}
        self.records.append(record)
        return self.leaf

    def reply(self, blocks):
        message = {"id": f"msg_{self.name()}", "role": "assistant", "model": "claude-sonnet-4-6"}
        return [self.add("assistant", message=message | {"content": [block]}) for block in blocks]

    def turn(self, turn):
        chance, prompt = self.chance, f"Prompt {turn} }}{{ é."
        content = chance.choice([prompt, [text(prompt)], [text(prompt), image(32)]])
        self.add("user", message={"role": "user", "content": content})
        if chance.random() < 0.3:
            self.add("attachment", attachment={"type": "todo_reminder", "content": []})
        for _ in range(chance.randint(0, 2)):
            self.use_tools([f"toolu_{self.name()}" for _ in range(chance.randint(1, 3))])
        (answer,) = self.reply([text(f"Answer {turn}.")])
        self.records.append({"type": "last-prompt", "leafUuid": answer, "sessionId": SESSION})
        if turn and chance.random() < 0.1:
            self.leaf, kept = None, {"preservedMessages": {"uuids": [answer]}}
            self.add(
                "system", subtype="compact_boundary", logicalParentUuid=answer, compactMetadata=kept
            )
            self.add("user", message={"role": "user", "content": "Summary."}, isCompactSummary=True)

    def use_tools(self, ids):
        thought = {"type": "thinking", "thinking": "Hm.", "signature": "s" * 200}
        calls = [{"type": "tool_use", "id": id, "name": "Bash", "input": {}} for id in ids]
        for id, call in zip(ids, self.reply([thought, *calls])[1:], strict=True):
            if self.chance.random() < 0.2:
                self.add("progress", data={})
            self.leaf, content = call, self.chance.choice(["Output.", [text("Output.")]])
            result = {"type": "tool_result", "tool_use_id": id, "content": content}
            self.add(
                "user", message={"role": "user", "content": [result]}, sourceToolAssistantUUID=call
            )


def codex_session(chance, *, paginated, cwd=PROJECT, thread=SESSION, start=0, **header):
    records = []

    def add(kind, **payload):
        ordinal = {"ordinal": start + len(records)} if paginated else {}
        records.append(
            {"timestamp": time_of(len(records)), **ordinal, "type": kind, "payload": payload}
        )

    fields = {"id": thread, "timestamp": time_of(0), "cwd": str(cwd), "originator": "codex_cli_rs"}
    fields |= {"cli_version": "0.177.4", "source": "cli", "model_provider": "openai"}
    add("session_meta", **fields | ({"history_mode": "paginated"} if paginated else {}) | header)
    for turn in range(chance.randint(2, 4)):
        prompt = f"Prompt {start + turn} }}{{ é."
        add("event_msg", type="thread_settings_applied", thread_settings={"model": "gpt-5.5"})
        add("turn_context", cwd=str(cwd))
        add(
            "response_item",
            type="message",
            role="user",
            content=[{"type": "input_text", "text": prompt}],
        )
        if paginated:
            add(
                "event_msg",
                type="item_completed",
                item={"type": "UserMessage", "content": [text(prompt)]},
            )
        else:
            add("event_msg", type="user_message", message=prompt)
        answer = [{"type": "output_text", "text": f"Answer {turn}."}]
        add("response_item", type="message", role="assistant", content=answer)
        add("event_msg", type="token_count")
    return records


def blocks_of(record):
    content = record.get("message", {}).get("content")
    return content if isinstance(content, list) else []


def lose(chance, records, at):
    del records[at]


def replay(chance, records, at):
    records[at:at] = copy.deepcopy(records[chance.randint(0, at) : at])


def repoint(chance, records, at):
    """To nowhere, or ahead, which makes a loop."""
    later = [record["uuid"] for record in records[at:] if "uuid" in record]
    if "uuid" in records[at]:
        records[at]["parentUuid"] = chance.choice(["nowhere", chance.choice(later)])


def forget_a_field(chance, records, at):
    record = records[at]
    fields = ["ordinal", "timestamp"] if "payload" in record else ["uuid", "parentUuid"]
    record.pop(chance.choice(fields), None)


def spoil_a_block(chance, records, at):
    blocks = blocks_of(records[at])
    for block in blocks[:1]:
        if block["type"] == "thinking":
            block.update(chance.choice([{"signature": ""}, {"signature": "cut"}, text("")]))
        elif block["type"] == "tool_result":
            block["content"] = chance.choice(["Output.\ud83d", [image(9000)]])
        else:
            blocks.append(chance.choice([text(""), image(8001)]))


def reuse_an_ordinal(chance, records, at):
    step = chance.randint(1, 2)
    for record in records[max(at, 3) :]:
        if "ordinal" in record:
            record["ordinal"] = max(record["ordinal"] - step, 0)


CLAUDE_FAULTS = (lose, replay, repoint, forget_a_field, spoil_a_block, spoil_a_block)
CODEX_FAULTS = (lose, replay, forget_a_field, reuse_an_ordinal)


def encoded(record):
    line = json.dumps(record, separators=(",", ":"), ensure_ascii=False)
    return line.encode(errors="backslashreplace")


def damaged(chance, records, faults):
    """A file's bytes. `records` is left holding the records that are whole in it."""
    for _ in range(chance.choice([0, 1, 1, 2, 5])):
        chance.choice(faults)(chance, records, chance.randrange(len(records)))
    lines = [encoded(record) + b"\n" for record in records]
    for at in chance.sample(range(len(lines)), chance.choice([0, 0, 1, 3])):
        line = lines[at]
        stub = line[: chance.randrange(1, 30)]
        spoilt = [line[:-1], b"\0" * 40 + line, stub + line, line + stub + b"\n", line + b"[1]\n"]
        lines[at] = chance.choice([*spoilt, line[:-1] + b"\r\n", line + b"\n"])
    start, end = chance.choice([(b"", b"")] * 6 + [(b"\xef\xbb\xbf", b""), (b"", b'{"type":"us')])
    return start + b"".join(lines) + end
