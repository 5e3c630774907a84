"""The table's figures: a JSON file that is written after every cell, and its Markdown."""

import os
import re
from enum import StrEnum
from pathlib import Path

import msgspec
from msgspec import Struct

from benches.measure import Cost
from benches.report import Machine, markdown_table
from benches.table.cases import STORIES
from benches.table.homes import MAKERS


class Way(StrEnum):
    COMMAND = "command"
    API = "api"
    COLD = "cold"


HEADINGS = {
    Way.COMMAND: "Commands",
    Way.API: "The Python API",
    Way.COLD: "Commands, with a cold page cache",
}
LEGEND = (
    "Each cell is wall seconds / CPU seconds / peak MB. A row marked ↳ runs after the row above it,"
    " with the cache that it left. A dash does not apply, and an empty cell was not run."
)


class Cell(Struct, omit_defaults=True):
    """Has a `cost`, a `failure`, or the seconds after which it was stopped."""

    cost: Cost | None = None
    runs: int = 1
    failure: str | None = None
    timed_out: float | None = None

    def __str__(self) -> str:
        if cost := self.cost:
            wall, cpu = _seconds(cost.wall_seconds), _seconds(cost.cpu_seconds)
            return f"{wall} / {cpu} / {cost.peak_bytes / 1e6:.0f}"
        return "failed" if self.failure else f"over {self.timed_out:.0f} s"


class Column(Struct):
    bytes: int
    sessions: int
    session_bytes: int
    """Of the session that commands are given."""
    seconds_to_make: float
    cells: dict[Way, dict[str, Cell]] = {}


class Results(Struct):
    machine: Machine
    scale: float
    seed: int
    homes: dict[str, Column] = {}

    @classmethod
    def load(cls, path: Path) -> "Results":
        return msgspec.json.decode(path.read_bytes(), type=cls)

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        Path(f"{path}.new").write_bytes(msgspec.json.format(msgspec.json.encode(self)))
        os.replace(f"{path}.new", path)

    def cell(self, home: str, way: Way, case: str) -> Cell | None:
        return self.homes[home].cells.get(way, {}).get(case) if home in self.homes else None

    def failures(self) -> list[str]:
        return [
            f"{case} ({way}) on {home}: {cell.failure}"
            for home, column in self.homes.items()
            for way, cells in column.cells.items()
            for case, cell in cells.items()
            if cell.failure
        ]

    def markdown(self) -> str:
        sizes = [
            [
                name,
                f"{home.bytes / 1e6:,.0f}",
                f"{home.sessions:,}",
                f"{home.session_bytes / 1e6:,.1f}",
            ]
            for name in MAKERS
            if (home := self.homes.get(name))
        ]
        parts = [
            f"{self.machine} Scale {self.scale:g}, seed {self.seed}.",
            markdown_table(["Home", "MB", "Sessions", "MB of the session given"], sizes, 1),
            LEGEND,
        ]
        for way in Way:
            if names := [n for n in MAKERS if n in self.homes and self.homes[n].cells.get(way)]:
                parts += (f"## {HEADINGS[way]}", self._table(way, names))
        parts.append("\n".join(f"- {failure}" for failure in self.failures()))
        return "\n\n".join(filter(None, parts))

    def _table(self, way: Way, homes: list[str]) -> str:
        rows = [
            [
                f"{'↳ ' * bool(at)}{case.name}",
                *(
                    str(self.cell(home, way, case.name) or "") if story.applies_to(home) else "-"
                    for home in homes
                ),
            ]
            for story in STORIES
            for at, case in enumerate(story.cases)
            if any(self.cell(home, way, case.name) for home in homes)
        ]
        return re.sub("  +", " ", markdown_table(["", *homes], rows, 1))  # Too wide to be padded.


def _seconds(value: float) -> str:
    return f"{value:.{2 if value < 1 else 1 if value < 10 else 0}f}"
