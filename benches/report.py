"""The results of a benchmark, as a JSON document or a Markdown table."""

import os
import platform
from collections.abc import Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from msgspec import Struct

from benches.homes.manifest import Totals
from benches.measure import METHOD, Outcome

PACKAGES = ("recover-fast", "msgspec", "pysimdjson", "duckdb")


class Machine(Struct, frozen=True):
    processor: str
    cores: int
    system: str
    versions: dict[str, str]

    @classmethod
    def current(cls) -> "Machine":
        processor, cores = platform.machine(), os.cpu_count() or 1
        with suppress(OSError, StopIteration):
            lines = Path("/proc/cpuinfo").read_text().splitlines()
            processor = next(line for line in lines if "model name" in line).split(": ", 1)[1]
        if hasattr(os, "sched_getaffinity"):
            cores = len(os.sched_getaffinity(0))
        versions = {"Python": platform.python_version()}
        for package in PACKAGES:
            with suppress(PackageNotFoundError):
                versions[package] = version(package)
        return cls(processor, cores, platform.system(), versions)


class Comparison(Struct, frozen=True):
    """One race on one home."""

    shape: str
    totals: Totals
    outcomes: list[Outcome]
    ratios: dict[str, float]
    """By contender. The report's `ratio` says of what."""


class Report(Struct, frozen=True):
    machine: Machine
    scale: float
    seed: int
    runs: int
    ratio: str
    comparisons: list[Comparison]

    @property
    def acceptable(self) -> bool:
        return all(outcome.acceptable for each in self.comparisons for outcome in each.outcomes)

    def markdown(self) -> str:
        header = ["Shape", "Contender", "Wall s", "CPU s", "GB/s", "Peak MB", self.ratio]
        rows = [row for comparison in self.comparisons for row in _rows(comparison)]
        failures = [
            f"- {outcome.name} on {comparison.shape}: {outcome.failure}"
            for comparison in self.comparisons
            for outcome in comparison.outcomes
            if outcome.failure
        ]
        machine = self.machine
        versions = ", ".join(f"{name} {number}" for name, number in machine.versions.items())
        setting = (
            f"{machine.processor}, {machine.cores} cores, {machine.system}; {versions}.\n"
            f"Scale {self.scale:g}, seed {self.seed}, timed runs {self.runs}."
        )
        parts = (_table(header, rows), "\n".join(failures), f"{setting}\n{METHOD}")
        return "\n\n".join(part for part in parts if part)


def describe(totals: Totals) -> str:
    files = "1 file" if totals.files == 1 else f"{totals.files:,} files"
    return f"{totals.bytes / 1e9:.2f} GB, {files}"


def _rows(comparison: Comparison) -> Iterable[list[str]]:
    label = f"{comparison.shape} ({describe(comparison.totals)})"
    for outcome in comparison.outcomes:
        figures = ["failed", "", "", ""]
        if cost := outcome.cost:
            figures = [
                f"{cost.wall_seconds:.3f}",
                f"{cost.cpu_seconds:.2f}",
                f"{comparison.totals.bytes / 1e9 / cost.wall_seconds:.2f}",
                f"{cost.peak_bytes / 1e6:,.0f}",
            ]
        ratio = comparison.ratios.get(outcome.name)
        yield [label, outcome.name, *figures, "" if ratio is None else f"{ratio:.2f}x"]
        label = ""


def _table(header: list[str], rows: list[list[str]]) -> str:
    """Padded, so that it also reads well in a terminal. All but two columns are numbers."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * (width - 1) + ("-" if at < 2 else ":") for at, width in enumerate(widths)]

    def line(cells: list[str]) -> str:
        padded = (
            cell.ljust(widths[at]) if at < 2 else cell.rjust(widths[at])
            for at, cell in enumerate(cells)
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, (header, rule, *rows)))
