"""One pass over a transcript: it builds the chain, and mends what a single record shows."""

import binascii
import contextlib
import os
from functools import partial

import msgspec
from msgspec import UNSET, Struct, UnsetType

from recover_fast.clients.claude_code import cures, problems
from recover_fast.clients.claude_code.chain import NONE, Chain, Role
from recover_fast.clients.claude_code.cures import Block
from recover_fast.clients.claude_code.records import Compaction, is_injected
from recover_fast.clients.common.problems import Problem
from recover_fast.clients.common.treatment import Treatment, decode_or_none
from recover_fast.clients.mender import Wishes
from recover_fast.model import DamageKind
from recover_fast.system.editing import drop, with_fields
from recover_fast.system.times import moment

_BRIDGED_SECONDS = 5
_LOST_TO_THE_CLIENT = (DamageKind.GLUED_RECORDS, DamageKind.STUB, DamageKind.TORN_TAIL)
_ROLES = {
    "progress": Role.PROGRESS,
    "attachment": Role.CONTEXT,
    "system": Role.CONTEXT,
    "assistant": Role.REPLY,
    "user": Role.PROMPT,
}
_EXTENSIONS = {"image/png": "png", "image/jpeg": "jpg", "image/gif": "gif", "image/webp": "webp"}


class _Message(Struct, gc=False):
    id: str | None = None
    model: str | None = None
    content: list[Block] | str | None = None


class _Link(Struct, rename="camel", gc=False):
    type: str | None = None
    uuid: str | None = None
    parent_uuid: str | UnsetType | None = UNSET


class _Record(_Link, rename="camel", gc=False):
    logical_parent_uuid: str | None = None
    subtype: str | None = None
    timestamp: str | float | None = None
    entrypoint: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    leaf_uuid: str | None = None
    explicit: bool | None = None
    compact_metadata: Compaction | None = None
    message: _Message | str | None = None


_RECORD = msgspec.json.Decoder(_Record)
_LINK = msgspec.json.Decoder(_Link)
_AS_TYPED = partial(with_fields, entrypoint="cli")


class Survey:
    def __init__(self, treatment: Treatment, wishes: Wishes) -> None:
        self.treatment = treatment
        self.chain = Chain()
        self.open_calls: dict[str, int] = {}
        """The node of each call that has no result."""
        self.early_results: list[tuple[str, int]] = []
        """Results that came before any call with their id, and their nodes."""
        self.group_of_call: dict[int, int] = {}
        """By the hash of the call's id."""
        self.named_leaves: list[tuple[int, str | None]] = []
        """The number and the `leafUuid` of each `last-prompt`."""
        self.explicit_at = NONE
        """How many nodes there were at the last `last-prompt`, if that is an explicit one."""
        self.summarised: set[int] = set()
        """The compactions that a summary follows, in the file or on the chain."""
        self.preserved: dict[int, list[str]] = {}
        self.unread: set[int] = set()
        """Nodes that the client cannot read, or never sends."""
        self.last = {False: NONE, True: NONE}
        """The last message that the client reads: of the session, and of a subagent."""
        self.is_sure_of_calls = True
        self._wishes = wishes
        self._last_time: str | float | None = None
        self._lost: set[int] = set()
        for number, record in treatment.records(_RECORD):
            self._take(number, record or self._bare_link(number))

    def _bare_link(self, number: int) -> _Record:
        """A record of an unknown shape keeps its place. It may hold a call or a result."""
        link = decode_or_none(_LINK, self.treatment.current(number)) or _Link()
        self.is_sure_of_calls &= link.type not in ("user", "assistant")
        return _Record(link.type, link.uuid, link.parent_uuid)

    def _take(self, number: int, record: _Record) -> None:
        if self._wishes.unhide and record.entrypoint in problems.HEADLESS_ENTRYPOINTS:
            self.treatment.change(number, _AS_TYPED)
        role = _ROLES.get(record.type or "")
        if role is None:
            if record.type == "last-prompt":
                self.named_leaves.append((number, record.leaf_uuid))
                self.explicit_at = len(self.chain.uuids) if record.explicit else NONE
        elif record.uuid in self.chain.node_of:
            self._take_copy(number, record, self.chain.node_of[record.uuid])
        elif record.uuid:
            self._add(number, record, record.uuid, role)
        elif role >= Role.REPLY:
            uuid = cures.derived_uuid(f"{os.path.basename(self.treatment.path)!a} {number}")
            self.treatment.note(problems.UNLINKED, number)
            self.treatment.change(number, partial(with_fields, uuid=uuid))
            self._add(number, record, uuid, role)

    def _take_copy(self, number: int, record: _Record, first: int) -> None:
        """The client takes the last copy, with its parent."""
        self.treatment.note(problems.DUPLICATE, number)
        self.treatment.change(number, drop)
        if self.chain.roles[first] == Role.PROMPT:  # It may differ, and a person wrote it.
            self.treatment.set_aside(self.treatment.current(number))
        parent = self.chain.node_of.get(record.parent_uuid or "", NONE)
        if parent != self.chain.as_read.get(first, self.chain.parents[first]):
            self.chain.as_read[first] = parent

    def _add(self, number: int, record: _Record, uuid: str, role: Role) -> None:
        chain, aside = self.chain, record.is_sidechain is True
        node, named = len(chain.uuids), record.parent_uuid
        parent = NONE if named is None else chain.node_of.get(named or "", NONE)
        if parent == NONE:
            self._note_root(node, record)
        elif parent in self._lost:
            chain.as_read[node] = self._bridge(record)
        chain.node_of[uuid] = node
        chain.uuids.append(uuid)
        chain.numbers.append(number)
        chain.parents.append(parent)
        chain.asides.append(aside)
        group, message = hash(uuid), record.message
        if role >= Role.REPLY and isinstance(message, _Message):
            role, group = self._message(node, record, message, group)
        chain.roles.append(role)
        chain.groups.append(group)
        damaged = self.treatment.damaged_lines
        if damaged and damaged.get(self.treatment.lines[number]) in _LOST_TO_THE_CLIENT:
            self._lost.add(node)
            self.unread.add(node)
        elif role:
            self.last[aside], self._last_time = node, record.timestamp

    def _note_root(self, node: int, record: _Record) -> None:
        named = record.parent_uuid
        if named:
            self.chain.awaited[node] = named
            self.chain.as_read[node] = self._bridge(record)
        elif record.subtype == "compact_boundary":
            self.chain.continues[node] = record.logical_parent_uuid or ""
            if record.compact_metadata and record.compact_metadata.preserved_messages:
                self.preserved[node] = record.compact_metadata.preserved_messages.uuids
        elif named is UNSET and node and record.type != "progress":
            self.chain.awaited[node] = None
            self.chain.as_read[node] = NONE

    def _bridge(self, record: _Record) -> int:
        """The client steps over a missing parent only to a message that is hardly older."""
        time, before = moment(record.timestamp), moment(self._last_time)
        is_near = time and before and 0 <= (time - before).total_seconds() <= _BRIDGED_SECONDS
        return self.last[record.is_sidechain is True] if is_near else NONE

    def _message(
        self, node: int, record: _Record, message: _Message, group: int
    ) -> tuple[Role, int]:
        content = message.content
        if record.is_compact_summary:
            self.summarised |= {
                self.chain.parents[node],
                next(reversed(self.chain.continues), NONE),
            }
        if record.type == "assistant":
            role, group = Role.REPLY, hash(message.id) if message.id else group
        else:
            injected = record.is_meta or record.is_compact_summary
            is_typed = not (injected or (isinstance(content, str) and is_injected(content)))
            role = Role.PROMPT if is_typed else Role.INJECTED
        if not isinstance(content, list):
            return role, group
        needs_a_look = False
        for block in content:
            if block.type == "tool_use" and block.id and role is Role.REPLY:
                self.open_calls[block.id] = node
                self.group_of_call[hash(block.id)] = group
            elif block.type == "tool_result" and block.tool_use_id and role is not Role.REPLY:
                role, group = Role.RESULT, self._answer(node, block.tool_use_id, group)
                needs_a_look |= block.has_blocks()
            elif not block.text:
                needs_a_look = True
        if needs_a_look:
            self._mend_blocks(node, content, message.model)
        return role, group

    def _answer(self, node: int, call_id: str, group: int) -> int:
        self.open_calls.pop(call_id, None)
        if hash(call_id) not in self.group_of_call:
            self.early_results.append((call_id, node))
        return self.group_of_call.get(hash(call_id), group)

    def _mend_blocks(self, node: int, blocks: list[Block], model: str | None) -> None:
        treatment, number = self.treatment, self.chain.numbers[node]
        unwanted = {at: p for at, block in enumerate(blocks) if (p := self._fault(block, model))}
        for problem in dict.fromkeys(unwanted.values()):
            treatment.note(problem, number)
        if any(problem is not problems.EMPTY_TEXT for problem in unwanted.values()):
            treatment.set_aside(treatment.current(number))
        if len(unwanted) == len(blocks):
            self.chain.dropped.add(node)
            treatment.change(number, drop)
            if problems.EMPTY_TEXT in unwanted.values():
                self.unread.add(node)
        elif unwanted:
            treatment.change(number, partial(cures.without_blocks, places=unwanted))
        if images := [image for block in blocks for image in block.oversized_images()]:
            treatment.note(problems.OVERSIZED_IMAGE, number)
            treatment.change(number, cures.without_oversized_images)
            for image in images:
                with contextlib.suppress(ValueError):  # The journal still has its text.
                    data = binascii.a2b_base64(f"{image.data}==")
                    treatment.set_aside_file(data, _EXTENSIONS.get(image.media_type or "", "bin"))

    def _fault(self, block: Block, model: str | None) -> Problem | None:
        if block.is_empty_text():
            return problems.EMPTY_TEXT
        # Other providers sign as they like, and the client sends their thinking to no other model.
        if block.is_unsigned() and "claude" in (model or "claude"):
            return problems.UNSIGNED_THINKING
        if self._wishes.drop_reasoning and block.type in ("thinking", "redacted_thinking"):
            return problems.REASONING
        return None
