"""What a generated home holds: the answers that every contender must reach."""

from pathlib import Path

import msgspec
from msgspec import Struct

NAME = "manifest.json"


class Recipe(Struct, frozen=True):
    """Everything that the bytes of a home depend on."""

    shape: str
    scale: float
    seed: int
    home: str
    """Records name folders inside the home, so a moved home is stale."""
    generator: str
    """A digest of the generator's source."""


class FileCounts(Struct, frozen=True, gc=False):
    path: str
    """Relative to the home."""
    bytes: int
    records: int
    tool_calls: int
    sessions: tuple[str, ...]
    """Its own id first; a Codex fork that copied its parent also names its ancestors."""
    cwd: str
    longest_line: int


class Totals(Struct, frozen=True):
    files: int
    bytes: int
    records: int
    tool_calls: int


class Manifest(Struct, frozen=True):
    recipe: Recipe
    totals: Totals
    project: str
    """The folder of a project of median size, for benchmarks that need one."""
    files: list[FileCounts]

    @classmethod
    def load(cls, home: Path) -> "Manifest | None":
        try:
            return msgspec.json.decode((home / NAME).read_bytes(), type=cls)
        except (FileNotFoundError, msgspec.DecodeError):
            return None

    def save(self, home: Path) -> None:
        (home / NAME).write_bytes(msgspec.json.encode(self))
