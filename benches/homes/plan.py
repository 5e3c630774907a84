"""The description of one session to write. Sessions are independent, so all cores can write."""

from msgspec import Struct


class Style(Struct, frozen=True):
    """Mean sizes in bytes, and shares of turns."""

    message: int
    output: int
    """A tool's output, or a source file."""
    instructions: int
    """What the client injects at the start of a session."""
    image: int = 0
    image_share: float = 0.0
    compaction_share: float = 0.02


class Thread(Struct):
    """One file, and the subagents that it spawns."""

    size: int
    subagents: list["Thread"] = []

    @property
    def total(self) -> int:
        return self.size + sum(child.total for child in self.subagents)


class Plan(Struct):
    client: str
    project: str
    style: Style
    thread: Thread
    long_lines: tuple[int, ...] = ()
    """Sizes of outsize lines to spread through a Claude Code file, as part of its size."""
    fork_bytes: int = 0
    """How much to write in forks of a Codex thread."""
    rare_messages: int = 0

    @property
    def total(self) -> int:
        return self.thread.total + self.fork_bytes
