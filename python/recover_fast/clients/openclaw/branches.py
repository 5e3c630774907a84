"""The tree of an OpenClaw session, from a first pass over its entries' links."""

from typing import Any

from msgspec import Struct, field

from recover_fast.clients.common.tree import ROOT, Tree
from recover_fast.clients.common.values import text_or_none
from recover_fast.clients.openclaw.entries import BOOKKEEPING, MIRROR, SPOKEN

Position = tuple[str, Any]
"""Which store an entry is in, and where in it."""


class _Author(Struct, gc=False):
    model: Any = None


class Link(Struct, rename="camel", gc=False):
    type: Any = None
    id: Any = None
    parent_id: Any = None
    timestamp: Any = None
    target_id: Any = None
    append_mode: Any = None
    supersedes: Any = field(default=None, name="supersedesEntryId")
    message: _Author | None = None


class _Placed(Struct, gc=False):
    node: int
    position: Position
    timestamp: Any
    aside: bool
    """It did not move the tip, and what is appended after it goes on from the tip."""


class Branches:
    """Only entries that have events get a node, so that no branch is empty."""

    def __init__(self) -> None:
        self.tree = Tree()
        self.nodes: dict[Position, int | None] = {}
        """By position in the stores. None for an entry that is a copy, or has been replaced."""
        self._placed: dict[str | None, _Placed] = {}

    def add(self, position: Position, link: Link) -> None:
        self.nodes[position] = None
        if link.type == "session":
            return
        # The oldest versions give their entries no ids.
        entry_id = text_or_none(link.id) or (f"@{link.timestamp}" if link.timestamp else None)
        earlier = self._placed.get(entry_id) if entry_id else None
        if link.type == "leaf":
            placed = self._move_tip(position, link)
        elif earlier and self._repeats(earlier, position, link):
            placed = earlier
        else:
            placed = self._place(position, link)
        if entry_id:
            self._placed[entry_id] = placed
        if not placed.aside:
            self.tree.tip = placed.node

    def end_at(self, entry_id: Any) -> None:
        if placed := self._placed.get(text_or_none(entry_id)):
            self.tree.tip = placed.node

    def _repeats(self, earlier: _Placed, position: Position, link: Link) -> bool:
        """A session's stores overlap."""
        if earlier.timestamp != link.timestamp:
            return False
        return bool(link.id) or earlier.position[0] != position[0]

    def _move_tip(self, position: Position, link: Link) -> _Placed:
        target = self._placed.get(text_or_none(link.target_id))
        node = target.node if target else ROOT if link.target_id is None else self.tree.tip
        return _Placed(node, position, link.timestamp, aside=False)

    def _place(self, position: Position, link: Link) -> _Placed:
        aside = link.append_mode == "side" or link.type not in (*SPOKEN, *BOOKKEEPING)
        above = self._placed.get(text_or_none(link.parent_id))
        node = above.node if above and (aside or not above.aside) else self.tree.tip
        if link.type in SPOKEN and not (link.message and link.message.model == MIRROR):
            replaced = self._placed.get(text_or_none(link.supersedes))
            if replaced:
                self.nodes[replaced.position] = None
            if replaced and (link.parent_id is None or self.tree.parents[replaced.node] == node):
                node = replaced.node
            else:
                node = self.tree.add(node)
            self.nodes[position] = node
        return _Placed(node, position, link.timestamp, aside)
