"""Follows the parent links of a Claude Code transcript, as the client does on resume.

Only a prompt or a new reply makes a node. Everything else joins its parent's, so parallel tool
calls, attachments and compactions never look like branches.
"""

from array import array
from operator import attrgetter

from msgspec import Struct

from recover_fast.clients.claude_code import ClaudeFacts
from recover_fast.clients.claude_code.records import (
    CONVERSATION_TYPES,
    COPIES,
    SIGNATURES,
    Compaction,
    Preserved,
    is_injected,
)
from recover_fast.clients.common.tree import ROOT, Tree
from recover_fast.clients.reading import ReadContext

REPEATED = -1
_type_of = attrgetter("type")
_ABSENT = ""
_IN_BLOCKS = "content text thinking source.data input.content input.old_string input.new_string"
_UNREAD = (
    *SIGNATURES,
    *COPIES,
    *(f"toolUseResult.{name}" for name in ("content", "oldString", "newString")),
    *(f"message.content[].{name}" for name in _IN_BLOCKS.split()),
)


class _Block(Struct, gc=False):
    type: str | None = None


class _Message(Struct, gc=False):
    id: str | None = None
    content: list[_Block] | str | None = None


class _Link(Struct, rename="camel", gc=False):
    type: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = _ABSENT
    logical_parent_uuid: str | None = None
    subtype: str | None = None
    is_sidechain: bool | None = None
    is_meta: bool | None = None
    is_compact_summary: bool | None = None
    leaf_uuid: str | None = None
    compact_metadata: Compaction | None = None
    message: _Message | str | None = None


class Outline:
    """`nodes` has, by record number, each record's node in `tree`, or REPEATED."""

    def __init__(self, path: str, context: ReadContext, *, is_subagent: bool) -> None:
        self.tree = Tree()
        self.nodes = array("i")
        self.kept_from: dict[int, int] = {}
        """By the record number of a summary, the first node that was kept beside it."""
        self._replies = array("q", [0])
        # Keyed by hash: for millions of records, the uuids themselves would be most of the memory.
        self._node_of: dict[int, int] = {}
        named_leaf: str | None = None
        kept: int | None = None
        nodes = self.nodes
        for number, link in context.records(path, _Link, ClaudeFacts, unread=_UNREAD, lenient=True):
            while len(nodes) < number:
                nodes.append(self.tree.tip)
            if link.type == "last-prompt":
                named_leaf = link.leaf_uuid
            elif link.compact_metadata:
                kept = self._first_kept(link.compact_metadata)
            elif link.is_compact_summary and kept is not None:
                self.kept_from[number], kept = kept, None
            nodes.append(self._place(link, None if is_subagent else link.is_sidechain))
        leaf = self._node_of.get(hash(named_leaf), ROOT)
        if not self.tree.path_to(self.tree.tip)[leaf]:
            self.tree.tip = leaf
        self._node_of.clear()

    def _first_kept(self, compaction: Compaction) -> int | None:
        kept = compaction.preserved_messages or compaction.preserved_segment or Preserved()
        return self._node_of.get(hash(kept.uuids[0] if kept.uuids else kept.head_uuid or _ABSENT))

    def _place(self, link: _Link, is_aside: bool | None) -> int:
        if link.uuid is None and link.type not in CONVERSATION_TYPES:
            return self.tree.tip
        key = hash(link.uuid)
        if key in self._node_of:
            return REPEATED
        node = self.tree.tip
        if not is_aside:
            node = self._joined_or_new(link, self._parent(link))
            if link.type in CONVERSATION_TYPES:
                self.tree.tip = node
        if link.uuid is not None:
            self._node_of[key] = node
        return node

    def _parent(self, link: _Link) -> int:
        """A parent that was never written is taken to be the message before."""
        if link.parent_uuid is None and link.uuid and link.subtype != "compact_boundary":
            return ROOT
        return self._node_of.get(hash(link.parent_uuid or link.logical_parent_uuid), self.tree.tip)

    def _joined_or_new(self, link: _Link, parent: int) -> int:
        message = link.message
        if not isinstance(message, _Message):
            return parent
        reply = 0
        if link.type == "assistant":
            reply = hash(message.id)
            if reply == self._replies[parent]:
                return parent
        elif link.type != "user" or link.is_meta or link.is_compact_summary or not _asks(message):
            return parent
        self._replies.append(reply)
        return self.tree.add(parent)


def _asks(message: _Message) -> bool:
    if isinstance(message.content, list):
        return "tool_result" not in map(_type_of, message.content)
    return not is_injected(message.content or "")
