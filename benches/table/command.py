"""`python -m benches table`."""

import math
import os
import secrets
import sys
from functools import partial
from pathlib import Path

import click
import msgspec

from benches.measure import WORK_FOLDER
from benches.report import Machine
from benches.table.cases import CASES
from benches.table.filling import Request, fill
from benches.table.homes import MAKERS, TEN_TIMES, USUAL
from benches.table.results import Results, Way

GROUPS = {"usual": list(USUAL), "large": list(TEN_TIMES)}
WAYS = [way.value for way in Way if way is not Way.COLD or hasattr(os, "posix_fadvise")]
POSITIVE = click.FloatRange(0, min_open=True)


@click.command()
@click.option(
    "--home",
    "homes",
    type=click.Choice([*GROUPS, *MAKERS]),
    multiple=True,
    default=["usual"],
    help="Repeat it for several.",
)
@click.option("--command", "commands", multiple=True, help="Only rows that start with these words.")
@click.option(
    "--way",
    "ways",
    type=click.Choice(WAYS),
    multiple=True,
    default=WAYS,
    help="The command, its Python API, or the command with a cold page cache.",
)
@click.option("--scale", type=POSITIVE, help="Multiplies the size of each home.  [default: 1]")
@click.option("--seed", type=int, help="[default: a fresh one]")
@click.option("--runs", type=click.IntRange(1), default=3, help="Of quick cells; others get one.")
@click.option("--timeout", type=POSITIVE, default=120.0, help="Seconds for one cell.")
@click.option("--minutes", type=POSITIVE, help="Leave out the cells that do not fit in this time.")
@click.option(
    "--results",
    "path",
    type=click.Path(dir_okay=False, path_type=Path),
    default=WORK_FOLDER / "table.json",
    help="The JSON file. Cells that it already has are kept.",
)
@click.option(
    "--data",
    type=click.Path(file_okay=False, path_type=Path),
    default=WORK_FOLDER,
    help="Where each home is made, and then deleted.",
)
@click.option("--render", is_flag=True, help="Measure nothing: only print the file as Markdown.")
def table(
    homes: tuple[str, ...],
    commands: tuple[str, ...],
    ways: tuple[str, ...],
    scale: float | None,
    seed: int | None,
    runs: int,
    timeout: float,
    minutes: float | None,
    path: Path,
    data: Path,
    render: bool,
) -> None:
    """Time every command and its Python API on each kind of home."""
    results = _results(path, scale, seed, must_exist=render)
    if not render:
        names = list(dict.fromkeys(name for home in homes for name in GROUPS.get(home, [home])))
        cases = [name for command in commands for name in _rows(command)] or list(CASES)
        seconds = minutes * 60 if minutes else math.inf
        request = Request(names, list(map(Way, ways)), cases, runs, timeout, seconds)
        fill(results, request, path, data, partial(click.echo, err=True))
    click.echo(results.markdown())
    sys.exit(1 if results.failures() else 0)


def _rows(command: str) -> list[str]:
    words = command.replace(",", "").split()
    if rows := [name for name in CASES if name.replace(",", "").split()[: len(words)] == words]:
        return rows
    raise click.BadParameter(f"Choose from: {'; '.join(CASES)}.", param_hint="--command")


def _results(path: Path, scale: float | None, seed: int | None, *, must_exist: bool) -> Results:
    if not path.exists() and not must_exist:
        return Results(
            Machine.current(), scale or 1, secrets.randbelow(10**6) if seed is None else seed
        )
    try:
        results = Results.load(path)
    except (OSError, msgspec.DecodeError) as error:
        raise click.BadParameter(f"Cannot read {path}: {error}", param_hint="--results") from error
    if scale not in (None, results.scale) or seed not in (None, results.seed):
        raise click.UsageError(
            f"{path} is of scale {results.scale:g} and seed {results.seed}. Choose other --results."
        )
    return results
