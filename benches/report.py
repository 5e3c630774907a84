"""The results of a benchmark, as a JSON document or a Markdown table."""

import math
import os
import platform
from collections.abc import Callable, Iterable
from contextlib import suppress
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

import click
import msgspec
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

    def __str__(self) -> str:
        versions = ", ".join(f"{name} {number}" for name, number in self.versions.items())
        return f"{self.processor}, {self.cores} cores, {self.system}; {versions}."


class Comparison(Struct, frozen=True):
    """One race on one home."""

    shape: str
    totals: Totals
    outcomes: list[Outcome]
    ratios: dict[str, float]
    """By contender. The report's `ratio` says of what."""


class Report(Struct, frozen=True):
    machine: Machine
    scale: float | None
    """It and `seed` are None for a home that was not generated."""
    seed: int | None
    runs: int
    ratio: str
    comparisons: list[Comparison]

    @property
    def acceptable(self) -> bool:
        return all(outcome.acceptable for each in self.comparisons for outcome in each.outcomes)

    def deliver(self, as_json: bool, at_least: float | None, at_most: float | None) -> int:
        """Prints it, and gives the exit code. With a bound, a race without a ratio misses."""
        click.echo(msgspec.json.encode(self) if as_json else self.markdown())
        low, high = at_least or 0, at_most or math.inf
        missed = [
            each.shape
            for each in self.comparisons
            if (at_least or at_most)
            and not (each.ratios and all(low <= ratio <= high for ratio in each.ratios.values()))
        ]
        if missed:
            click.echo(f"{self.ratio} is out of bounds on {', '.join(missed)}.", err=True)
        return 0 if self.acceptable and not missed else 1

    def markdown(self) -> str:
        header = ["Shape", "Contender", "Wall s", "CPU s", "GB/s", "Peak MB", self.ratio]
        rows = [row for comparison in self.comparisons for row in _rows(comparison)]
        failures = [
            f"- {outcome.name} on {comparison.shape}: {outcome.failure}"
            for comparison in self.comparisons
            for outcome in comparison.outcomes
            if outcome.failure
        ]
        recipe = f" Scale {self.scale:g}, seed {self.seed}." if self.scale else ""
        setting = f"{self.machine}\nTimed runs: {self.runs}.{recipe}"
        parts = (markdown_table(header, rows, 2), "\n".join(failures), f"{setting}\n{METHOD}")
        return "\n\n".join(part for part in parts if part)


def report_options(command: Callable[..., None]) -> Callable[..., None]:
    ratio = click.FloatRange(0, min_open=True)
    for option in (
        click.option("--at-most", type=ratio, help="Exit with 1 if a ratio is above this."),
        click.option("--at-least", type=ratio, help="Exit with 1 if a ratio is below this."),
        click.option("--json", "as_json", is_flag=True, help="Print one JSON document."),
        click.option("--runs", type=click.IntRange(1), default=5, help="Timed runs of each."),
    ):
        command = option(command)
    return command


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


def markdown_table(header: list[str], rows: list[list[str]], labels: int) -> str:
    """Padded, so that it also reads well in a terminal. Numbers follow `labels` columns."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    rule = ["-" * (width - 1) + ("-" if at < labels else ":") for at, width in enumerate(widths)]

    def line(cells: list[str]) -> str:
        padded = (
            cell.ljust(widths[at]) if at < labels else cell.rjust(widths[at])
            for at, cell in enumerate(cells)
        )
        return f"| {' | '.join(padded)} |"

    return "\n".join(map(line, (header, rule, *rows)))
