"""Edits of single records. Whatever they do not name keeps its bytes."""

import uuid
from collections.abc import Callable, Collection, Iterator
from typing import Any

import msgspec
from msgspec import Raw, Struct

from recover_fast.clients.claude_code.problems import SHORTEST_SIGNATURE
from recover_fast.clients.claude_code.records import ImageSource
from recover_fast.clients.common.treatment import decode_or_none
from recover_fast.system.editing import fields_of, with_fields
from recover_fast.system.layout import image_size
from recover_fast.system.limits import LONGEST_IMAGE_SIDE

UNKNOWN_OUTCOME = "No result of this call was recorded, so its outcome is unknown."
ORPHAN_LABEL = "[The result of a tool call that is missing from this transcript]"
IMAGE_NOTE = f"[An image was removed here: it was over {LONGEST_IMAGE_SIDE} pixels on a side.]"
_ENVELOPE = (
    *("isSidechain", "agentId", "userType", "entrypoint", "cwd", "sessionId"),
    *("version", "gitBranch", "timestamp"),
)
_NOTHING = Raw(b"null")


class Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    signature: str | None = None
    id: str | None = None
    tool_use_id: str | None = None
    content: Raw = _NOTHING
    source: ImageSource | str | None = None

    def is_unsigned(self) -> bool:
        return self.type == "thinking" and len(self.signature or "") < SHORTEST_SIGNATURE

    def is_empty_text(self) -> bool:
        return self.type == "text" and not self.text

    def oversized_images(self) -> Iterator[ImageSource]:
        """Its own, or for a result those in its content."""
        if self.type == "image" and isinstance(self.source, ImageSource):
            if max(image_size(self.source.data or "") or (0,)) > LONGEST_IMAGE_SIDE:
                yield self.source
        elif self.type == "tool_result" and self.has_blocks():
            for block in decode_or_none(_BLOCKS, self.content) or ():
                yield from block.oversized_images() if block.type == "image" else ()

    def has_blocks(self) -> bool:
        return memoryview(self.content)[0] == ord("[")


_BLOCK = msgspec.json.Decoder(Block)
_BLOCKS = msgspec.json.Decoder(list[Block])
_PARTS = msgspec.json.Decoder(list[Raw])


def derived_uuid(seed: str) -> str:
    """The same for the same seed, so that a plan and its later application agree."""
    return str(uuid.UUID(bytes=uuid.uuid5(uuid.NAMESPACE_OID, seed).bytes, version=4))


def _text(text: str) -> Raw:
    return Raw(msgspec.json.encode({"type": "text", "text": text}))


def _with_blocks(record: bytes, change: Callable[[list[Raw]], list[Raw]]) -> bytes:
    message = fields_of(record)["message"]
    blocks = change(_PARTS.decode(fields_of(message)["content"]))
    return with_fields(record, message=Raw(with_fields(message, content=blocks)))


def without_blocks(record: bytes, places: Collection[int]) -> bytes:
    return _with_blocks(record, lambda old: [b for at, b in enumerate(old) if at not in places])


def with_results_as_text(record: bytes, call_ids: Collection[str]) -> bytes:
    """The text goes last, because the API wants a message's true results first."""

    def change(parts: list[Raw]) -> list[Raw]:
        kept, texts = [], []
        for part in parts:
            block = _BLOCK.decode(part)
            if block.type == "tool_result" and block.tool_use_id in call_ids:
                texts += _as_text(block)
            else:
                kept.append(part)
        return kept + texts

    return _with_blocks(record, change)


def _as_text(result: Block) -> list[Raw]:
    if not result.has_blocks():
        content = msgspec.json.decode(result.content) or ""
        said = content if isinstance(content, str) else bytes(result.content).decode()
        return [_text(f"{ORPHAN_LABEL}\n{said}".rstrip("\n"))]
    blocks = [_text(ORPHAN_LABEL)]
    for part in _PARTS.decode(result.content):
        block = decode_or_none(_BLOCK, part)
        if block is None or block.type not in ("text", "image", "document"):
            blocks.append(_text(bytes(part).decode()))
        elif not block.is_empty_text():
            blocks.append(part)
    return blocks


def without_oversized_images(record: bytes) -> bytes:
    starts: list[bytes] = []

    def change(parts: list[Raw]) -> list[Raw]:
        return [replaced(part, _BLOCK.decode(part)) for part in parts]

    def replaced(part: Raw, block: Block) -> Raw:
        images = [(image.data or "")[:64].encode() for image in block.oversized_images()]
        starts.extend(images)
        if images and block.type == "tool_result":
            return Raw(with_fields(part, content=change(_PARTS.decode(block.content))))
        return _text(IMAGE_NOTE) if images else part

    record = _with_blocks(record, change)
    details = bytes(fields_of(record).get("toolUseResult", b""))
    has_copy = any(start in details for start in starts)
    return with_fields(record, toolUseResult=IMAGE_NOTE) if has_copy else record


def followed_by_unknown_outcomes(record: bytes, own_uuid: str, call_ids: list[str]) -> bytes:
    fields = fields_of(record)
    results = [
        {"tool_use_id": id, "type": "tool_result", "content": UNKNOWN_OUTCOME, "is_error": True}
        for id in call_ids
    ]
    answer = {
        "parentUuid": fields["uuid"],
        **{key: fields[key] for key in _ENVELOPE if key in fields},
        "type": "user",
        "message": {"role": "user", "content": results},
        "uuid": own_uuid,
    }
    return record + b"\n" + msgspec.json.encode(answer)


def with_preserved(record: bytes, stand_ins: Callable[[str], list[str]]) -> bytes:
    """A compaction whose preserved messages are each replaced by those that now stand for it.

    The client keeps none of them if one is absent.
    """
    metadata: dict[str, Any] = msgspec.json.decode(fields_of(record)["compactMetadata"])
    preserved = metadata["preservedMessages"]
    for key in ("uuids", "allUuids"):
        if isinstance(preserved.get(key), list):
            preserved[key] = [new for old in preserved[key] for new in stand_ins(str(old))]
    if isinstance(segment := metadata.get("preservedSegment"), dict) and preserved["uuids"]:
        segment.update(headUuid=preserved["uuids"][0], tailUuid=preserved["uuids"][-1])
    return with_fields(record, compactMetadata=metadata)
