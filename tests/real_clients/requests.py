"""What a client sent to the model, as one list of steps for both APIs, and what an API refuses."""

import base64
import json
import re
import struct
from dataclasses import dataclass, field
from typing import NamedTuple

PROBE = "RESUME-PROBE: carry on."
SAFE_NAME = re.compile(r"[A-Za-z0-9_-]+")
INJECTED = re.compile(r"\s*(<[\w-]+[ >]|# AGENTS\.md|\[Image[: ]|</image>)")
LONE_SURROGATE = re.compile("[\ud800-\udfff]")
SHORTEST_SIGNATURE = 28
LONGEST_IMAGE_SIDE = 8000
LONGEST_CALL_ID = 64
ITEM_ID_PREFIXES = {"function_call": "fc", "message": "msg", "reasoning": "rs"}


class Step(NamedTuple):
    """`kind` is user, assistant, thought, image, call, result or compaction."""

    kind: str
    text: str = ""  # For a call its arguments, for an image its data URL.
    tool: str = ""
    call_id: str = ""
    failed: bool = False


@dataclass
class Request:
    body: dict
    shown: list = field(default_factory=list)

    @property
    def steps(self):
        """The history that was sent before our own prompt, without the text a client injects."""
        read = anthropic_steps if "messages" in self.body else responses_steps
        return [
            step
            for step in read(self.body)
            if step.kind != "user" or not (PROBE in step.text or INJECTED.match(step.text))
        ]

    def texts(self, kind):
        return [step.text for step in self.steps if step.kind == kind]

    @property
    def prompts(self):
        return [text.strip() for text in self.texts("user")]

    @property
    def answers(self):
        return [text.strip() for text in self.texts("assistant")]

    @property
    def outline(self):
        """One line for each step. An image inside a result has no line of its own."""
        return [outline_of(s) for s in self.steps if not (s.kind == "image" and s.call_id)]

    @property
    def refusals(self):
        check = anthropic_refusals if "messages" in self.body else responses_refusals
        found = list(check(self.body))
        if LONE_SURROGATE.search(json.dumps(self.body, ensure_ascii=False)):
            found.append("half of a surrogate pair")
        return found


def outline_of(step):
    match step.kind:
        case "user" | "assistant":
            return f"{step.kind}: {step.text.strip()}"
        case "call":
            return f"call: {step.tool} {step.call_id}"
        case "result":
            return f"result: {step.call_id}"
    return step.kind


def blocks_of(content):
    return [{"type": "text", "text": content}] if isinstance(content, str) else content or []


def text_of(content):
    return "\n".join(block["text"] for block in blocks_of(content) if "text" in block)


def images_of(content, call_id=""):
    for block in blocks_of(content):
        if block["type"] == "input_image":
            yield Step("image", block["image_url"], call_id=call_id)
        elif block["type"] == "image":
            source = block["source"]
            url = source.get("url") or "data:{media_type};base64,{data}".format(**source)
            yield Step("image", url, call_id=call_id)


def anthropic_steps(body):
    for message in body["messages"]:
        for block in blocks_of(message["content"]) if message["role"] != "system" else []:
            match block["type"]:
                case "text":
                    yield Step(message["role"], block["text"])
                case "thinking" | "redacted_thinking":
                    yield Step("thought", block.get("thinking", ""))
                case "tool_use":
                    yield Step("call", json.dumps(block["input"]), block["name"], block["id"])
                case "tool_result":
                    content, failed = block.get("content"), bool(block.get("is_error"))
                    yield Step("result", text_of(content), "", block["tool_use_id"], failed)
                    yield from images_of(content, block["tool_use_id"])
            yield from images_of([block])


def responses_steps(body):
    for item in body["input"]:
        match item.get("type", "message"):
            case "message" if item["role"] in ("user", "assistant"):
                for block in blocks_of(item["content"]):
                    if "text" in block:
                        yield Step(item["role"], block["text"])
                    yield from images_of([block])
            case "reasoning":
                yield Step("thought", text_of(item.get("summary")))
            case "function_call" | "custom_tool_call":
                arguments = item.get("arguments", item.get("input"))
                yield Step("call", arguments, item["name"], item["call_id"])
            case "function_call_output" | "custom_tool_call_output":
                yield Step("result", text_of(item["output"]), "", item["call_id"])
                yield from images_of(item["output"], item["call_id"])
            case "compaction":
                yield Step("compaction")


def anthropic_refusals(body):
    waiting, seen = set(), set()
    for message in body["messages"]:
        if message["role"] == "system":
            continue
        blocks = blocks_of(message["content"])
        answered = {block["tool_use_id"] for block in blocks if block["type"] == "tool_result"}
        if answered != waiting:
            yield f"calls and results do not pair up: {sorted(answered ^ waiting)}"
        waiting = {block["id"] for block in blocks if block["type"] == "tool_use"}
        if waiting & seen:
            yield f"call ids are used twice: {sorted(waiting & seen)}"
        seen |= waiting
        for block in blocks:
            nested = block.get("content")
            for part in [block, *(nested if isinstance(nested, list) else [])]:
                yield from block_refusals(part)


def block_refusals(block):
    match block["type"]:
        case "text" if not block["text"].strip():
            yield "an empty text block"
        case "thinking" if len(block.get("signature") or "") < SHORTEST_SIGNATURE:
            yield "thinking without a whole signature"
        case "tool_use" if not isinstance(block.get("input"), dict):
            yield f"the input of {block['id']} is not an object"
        case "tool_use" if not SAFE_NAME.fullmatch(block["id"] + block["name"]):
            yield f"forbidden characters in the call {block['name']} {block['id']}"
        case "tool_result" if block.get("is_error") and not block.get("content"):
            yield "an error result with no content"
        case "image" if png_side(block["source"].get("data", "")) > LONGEST_IMAGE_SIDE:
            yield "an oversized image"
        case "input_text" | "output_text" | "input_image":
            yield f"a block of the foreign type {block['type']}"


def png_side(data):
    head = base64.b64decode(data[:32])
    return max(struct.unpack(">II", head[16:24])) if head.startswith(b"\x89PNG") else 0


def responses_refusals(body):
    calls, outputs = [], []
    for item in body["input"]:
        kind = item.get("type", "message")
        prefix = ITEM_ID_PREFIXES.get(kind, "")
        if not (item.get("id") or prefix).startswith(prefix):
            yield f"the {kind} id {item['id']} does not start with {prefix}"
        if kind == "reasoning" and item.get("id") and not item.get("encrypted_content"):
            yield "reasoning with an id but no encrypted content"
        if kind in ("function_call", "custom_tool_call"):
            calls.append(item["call_id"])
            if not SAFE_NAME.fullmatch(item["name"]) or len(item["call_id"]) > LONGEST_CALL_ID:
                yield f"a forbidden name or id in the call {item['name']} {item['call_id']}"
        elif kind in ("function_call_output", "custom_tool_call_output"):
            outputs.append(item["call_id"])
    if sorted(calls) != sorted(outputs):
        yield f"calls and results do not pair up: {sorted(set(calls) ^ set(outputs))}"
