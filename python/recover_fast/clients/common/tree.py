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
        """The last node of each branch but the live one. Branch 1, the newest, comes first."""
        has_child = bytearray(len(self.parents))
        for parent in self.parents:
            has_child[parent] = 1
        nodes = range(len(self.parents) - 1, ROOT, -1)
        return [node for node in nodes if not has_child[node] and node != self.tip]

    def branch_numbers(self) -> list[int]:
        """For each node 0 if it is live, else the number of the newest branch that it is on."""
        numbers = [0] * len(self.parents)
        taken = self.path_to(self.tip)
        for number, node in enumerate(self.abandoned_tips(), 1):
            while not taken[node]:
                taken[node], numbers[node] = 1, number
                node = self.parents[node]
        return numbers
