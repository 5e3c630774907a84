"""The shape of a conversation that was rewound or went two ways."""

from array import array

ROOT = 0


class Tree:
    """Nodes are numbered as they are added, each after its parent. `tip` ends the live branch.

    A client that can only undo its latest turns calls `grow` for each turn, and on an undo sets
    `tip` back. One with parent links calls `add`, and sets `tip` at the end.
    """

    def __init__(self) -> None:
        self.parents = array("q", [ROOT])
        self.tip = ROOT

    def add(self, parent: int) -> int:
        self.parents.append(parent)
        return len(self.parents) - 1

    def grow(self) -> int:
        """Add a node after the tip, and make it the tip."""
        self.tip = self.add(self.tip)
        return self.tip

    def path_to(self, node: int) -> bytearray:
        """For each node, 1 if it is `node` or one of its ancestors."""
        on_path = bytearray(len(self.parents))
        on_path[ROOT] = 1
        while node != ROOT:
            on_path[node] = 1
            node = self.parents[node]
        return on_path

    def abandoned_tips(self) -> list[int]:
        """The last node of each branch but the live one, oldest first."""
        has_child = set(self.parents)
        return [n for n in range(1, len(self.parents)) if n not in has_child and n != self.tip]
