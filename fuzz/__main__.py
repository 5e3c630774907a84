"""python -m fuzz run | quick | replay"""

import subprocess
import sys
from pathlib import Path

import click

from fuzz import PROJECT, PYTHON_TARGETS, RUST_TARGETS, campaign

TARGETS = (*RUST_TARGETS, *PYTHON_TARGETS)
folder_option = click.option(
    "--folder",
    type=click.Path(path_type=Path, resolve_path=True),
    default=PROJECT / ".fuzz",
    help="For the corpus, the findings and the summary.",
)
programs_option = click.option(
    "--programs",
    type=click.Path(path_type=Path, exists=True, resolve_path=True),
    help="A folder of Rust targets that are already built.",
)


@click.group()
def main():
    """Fuzz the parsers."""


@main.command()
@click.argument("targets", nargs=-1, type=click.Choice(TARGETS))
@click.option("--seconds", default=600, help="Of CPU time, for each target.")
@folder_option
@programs_option
def run(targets, seconds, folder, programs):
    """Run these targets, or all, one at a time. Exits with 1 if any has a finding."""
    all_well = True
    for target in targets or TARGETS:
        if target in RUST_TARGETS:
            programs = programs or campaign.build_rust(folder / "build")
        line, is_well = campaign.run(target, seconds, folder / target, programs)
        all_well &= is_well
        click.echo(line)
        with (folder / "summary.txt").open("a") as summary:
            print(line, file=summary)
    sys.exit(not all_well)


@main.command()
@click.argument("targets", nargs=-1, type=click.Choice(PYTHON_TARGETS))
@click.option("--times", default=1, help="Multiplies the number of inputs.")
@folder_option
def quick(targets, times, folder):
    """Run the Python targets on seeded inputs, without a fuzzer."""
    from fuzz.harness import Harness

    found = False
    for target in targets or PYTHON_TARGETS:
        with Harness(target, folder / target / "findings") as harness:
            inputs = harness.seeds(times)
            for data in inputs:
                harness.attempt(data)
        click.echo(f"{target}: {len(inputs)} inputs, {len(harness.found)} findings")
        found |= bool(harness.found)
    sys.exit(found)


@main.command()
@click.argument("target", type=click.Choice(TARGETS))
@click.argument("finding", type=click.Path(path_type=Path, exists=True, resolve_path=True))
@folder_option
@programs_option
def replay(target, finding, folder, programs):
    """Run one input. If a Python target fails, its files are kept to be looked at."""
    if target in RUST_TARGETS:
        programs = programs or campaign.build_rust(folder / "build")
        sys.exit(subprocess.run([programs / target, finding]).returncode)

    from fuzz.harness import Harness

    with Harness(target, finding.parent, keeps_files=True) as harness:
        harness.check(finding.read_bytes())


main()
