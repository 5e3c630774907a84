"""The parent links of a transcript: as they are written, as the client reads them, and mended."""

from array import array
from collections.abc import Iterator
from enum import IntEnum

NONE = -1


class Role(IntEnum):
    PROGRESS = 0
    CONTEXT = 1
    """An attachment or a system note."""
    REPLY = 2
    RESULT = 3
    INJECTED = 4
    PROMPT = 5


class Chain:
    """Nodes are the first copies of the records that have a uuid, numbered in file order."""

    def __init__(self) -> None:
        self.node_of: dict[str, int] = {}
        self.uuids: list[str] = []
        self.numbers = array("q")
        """Of each node's record."""
        self.parents = array("q")
        self.groups = array("q")
        """The same for the records of one reply and the results of its calls."""
        self.roles = bytearray()
        self.asides = bytearray()
        """1 for a subagent's record."""
        self.awaited: dict[int, str | None] = {}
        """Parents that had not been written when their child was. None where none is named."""
        self.continues: dict[int, str] = {}
        """For a compaction, what it follows."""
        self.dropped: set[int] = set()
        self.as_read: dict[int, int] = {}
        """The parents that the client ends up with, where they are not those in `parents`."""
        self._heirs: dict[int, int] = {}

    def link_awaited(self) -> list[int]:
        """Gives the nodes whose parent is nowhere, which now follow the nearest earlier message."""
        missing = []
        for node, uuid in self.awaited.items():
            parent = self.node_of.get(uuid or "")
            # The client steps over progress only if it has read that already.
            if parent is None or self.roles[parent] == Role.PROGRESS:
                missing.append(node)
                parent = self._message_before(node, node)
            else:
                self.as_read.pop(node, None)
            self.parents[node] = parent
        return missing

    def break_loops(self, missing: set[int]) -> list[int]:
        """Gives the nodes, other than `missing`, that had to take an earlier message as parent."""
        parents, moved = self.parents, set(missing)
        rooted = bytearray(len(parents))
        # A loop needs a link that points forward, and only an awaited one can.
        for start in self.awaited:
            path: dict[int, int] = {}
            node = start
            while node != NONE and not rooted[node]:
                if node in path:
                    loop = [path.popitem()[0] for _ in range(len(path) - path[node])]
                    guessed = [each for each in loop if each in moved]
                    node = max(guessed) if guessed else min(loop)
                    self.as_read.setdefault(node, parents[node])
                    parents[node] = self._message_before(parents[node] if guessed else node, node)
                    moved.add(node)
                path[node] = len(path)
                node = parents[node]
            for node in path:
                rooted[node] = 1
        return sorted(moved - missing)

    def _message_before(self, place: int, node: int) -> int:
        aside = self.asides[node]
        while (place := self.asides.rfind(aside, 0, place)) != NONE:
            if self.roles[place] != Role.PROGRESS:
                break
        return place

    def kept(self, node: int) -> int:
        """The node itself or, if it is dropped, its nearest ancestor that is not."""
        passed = []
        while node in self.dropped:
            passed.append(node)
            node = self._heirs.get(node, self.parents[node])
        self._heirs.update(dict.fromkeys(passed, node))
        return node

    def leaf(self, last: int, named: str | None, *, explicit: bool, as_read: bool) -> int:
        """The last message, unless it does not descend from the one that `last-prompt` names."""
        wanted = self.node_of.get(named or "")
        if wanted is None:
            return last
        return wanted if explicit or wanted not in self.ancestry(last, as_read=as_read) else last

    def ancestry(self, node: int, *, as_read: bool) -> Iterator[int]:
        """From `node` back: as the client walks, or along mended links and past compactions."""
        seen = bytearray(len(self.parents))
        while node != NONE and not seen[node]:
            seen[node] = 1
            yield node
            parent = self.parents[node]
            if as_read:
                parent = self.as_read.get(node, parent)
            elif parent == NONE and node in self.continues:
                parent = self.node_of.get(self.continues[node], self._message_before(node, node))
            node = parent

    def branch(self, leaf: int, *, as_read: bool) -> bytearray:
        """1 for each node of the leaf's ancestry, and for the parallel calls and results in it."""
        on_branch = bytearray(len(self.parents))
        replies = set()
        for node in self.ancestry(leaf, as_read=as_read):
            on_branch[node] = 1
            replies.add(self.groups[node])
        for node, (role, group) in enumerate(zip(self.roles, self.groups, strict=True)):
            if Role.REPLY <= role <= Role.RESULT and group in replies:
                on_branch[node] = 1
        return on_branch

    def gone_on_from(self) -> bytearray:
        """1 for each node below which the conversation went on to another prompt or reply."""
        groups = array("q", self.groups)
        for node, parent in enumerate(self.parents):
            if parent != NONE and (self.roles[node] < Role.REPLY or node in self.dropped):
                groups[node] = groups[parent]
        gone_on = bytearray(len(groups))
        for node in reversed(range(len(groups))):
            if (parent := self.parents[node]) != NONE:
                gone_on[parent] |= gone_on[node] or groups[node] != groups[parent]
        return gone_on

    def end_of_reply(self, node: int) -> int:
        """The last of the records of one reply that follow each other from `node` on."""
        later = node + 1
        while later < len(self.parents):
            if self.roles[later] >= Role.REPLY and later not in self.dropped:
                is_next = (
                    self.roles[later] == Role.REPLY and self.groups[later] == self.groups[node]
                )
                if not is_next or self.kept(self.parents[later]) != node:
                    break
                node = later
            later += 1
        return node
