"""The command line: a few commands of their own, and one for each of `BENCHMARKS`."""

import sys
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from benches import (
    archive,
    browse,
    continuity,
    files,
    finding,
    homes,
    mend,
    migrate,
    pages,
    recovery,
    scan,
    secrets,
    slim,
)
from benches.benchmark import Benchmark
from benches.instructions import instructions
from benches.measure import WORK_FOLDER, race
from benches.own import own
from benches.report import Comparison, Machine, Report, describe, report_options
from benches.table.command import table

BENCHMARKS = (
    scan.BENCHMARK,
    *finding.BENCHMARKS,
    *pages.BENCHMARKS,
    recovery.BENCHMARK,
    secrets.BENCHMARK,
    files.BENCHMARK,
    mend.CHECK,
    mend.REPAIR,
    slim.BENCHMARK,
    migrate.BENCHMARK,
    *archive.BENCHMARKS,
    continuity.BENCHMARK,
    browse.BENCHMARK,
)
DEFAULT_DATA = WORK_FOLDER / "homes"

Command = Callable[..., None]


@click.group(context_settings={"show_default": True, "help_option_names": ["-h", "--help"]})
def main() -> None:
    """Measure recover-fast on generated homes. All shapes at full scale take 11 GB of disk."""


def home_options(shapes: Sequence[str]) -> Callable[[Command], Command]:
    options = (
        click.option(
            "--shape",
            "shapes",
            type=click.Choice(list(homes.SHAPES)),
            multiple=True,
            default=shapes,
            help="Repeat it for several.",
        ),
        click.option(
            "--scale",
            type=click.FloatRange(0, min_open=True),
            default=1.0,
            help="Multiplies the size of each home.",
        ),
        click.option("--seed", default=1, help="The same seed gives the same transcripts."),
        click.option(
            "--data",
            type=click.Path(file_okay=False, path_type=Path),
            default=DEFAULT_DATA,
            help="Holds one home for each shape. One of another scale or seed is replaced.",
        ),
    )

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def prepare(data: Path, shape: str, scale: float, seed: int) -> homes.Manifest:
    try:
        return homes.ensure(data / shape, shape, scale, seed)
    except FileExistsError as error:
        raise click.UsageError(f"{error}. Choose another --data.") from error


@main.command()
@home_options(tuple(homes.SHAPES))
def generate(shapes: tuple[str, ...], scale: float, seed: int, data: Path) -> None:
    """Write the homes that are missing or out of date."""
    for shape in shapes:
        manifest = prepare(data, shape, scale, seed)
        totals = manifest.totals
        click.echo(f"{manifest.recipe.home}: {describe(totals)}, {totals.records:,} records")


def add_command(benchmark: Benchmark) -> None:
    @main.command(benchmark.name, help=benchmark.summary)
    @home_options(benchmark.shapes)
    @report_options
    def command(
        shapes: tuple[str, ...], scale: float, seed: int, data: Path, runs: int, **delivery: Any
    ) -> None:
        comparisons = []
        for shape in shapes:
            click.echo(f"{shape}: preparing and measuring", err=True)
            manifest = prepare(data, shape, scale, seed)
            outcomes = race(benchmark.contenders(manifest), runs)
            ratios = benchmark.ratios(outcomes)
            comparisons.append(Comparison(shape, manifest.totals, outcomes, ratios))
        report = Report(Machine.current(), scale, seed, runs, benchmark.ratio, comparisons)
        sys.exit(report.deliver(**delivery))


for command in (table, instructions, own):
    main.add_command(command)
for each in BENCHMARKS:
    add_command(each)

if __name__ == "__main__":
    main(prog_name="python -m benches")
