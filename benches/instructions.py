"""Counts the instructions that `scan` spends on each byte, which no noise on a machine can move.

Valgrind has no AVX-512, so on x86-64 the scanner takes its AVX2 path whatever the processor.
"""

import os
import re
import shutil
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import click
import msgspec
from msgspec import Struct

from benches import homes, scan
from benches.measure import launch

BASELINE = Path(__file__).with_name("instructions.json")
SCALES = {"mixed": 0.02, "dense": 0.02, "forked": 0.02, "tiny": 0.04}
"""Long strings, short records, Codex's images, and the cost of a file."""
START_UP = ("tiny", 5 / 26_000)
"""Five sessions, of both clients. What they cost is taken off the others."""
MARGIN = 0.10

# Pinned to one core, the scanner starts one worker.
SCRIPT = """
import os, sys
os.sched_setaffinity(0, [int(sys.argv.pop(1))])
from recover_fast.__main__ import run
from recover_fast.system.native import vector_level
open("level", "w").write(vector_level())
run()
"""


class Counts(Struct):
    vector_level: str
    per_byte: dict[str, float]


class Verdict(Struct):
    ok: bool
    margin: float
    counts: Counts
    baseline: Counts


def count() -> Counts:
    jobs, cores = [START_UP, *SCALES.items()], sorted(os.sched_getaffinity(0))
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor(len(cores)) as pool:
        made = [homes.ensure(Path(folder, str(at), "home"), *job) for at, job in enumerate(jobs)]
        _instructions(made[0], cores[0], counted=False)  # Leaves the bytecode compiled.
        start_up, *totals = pool.map(_instructions, made, cores * len(made))
        level = Path(folder, "1", "level").read_text()
    per_byte = {
        shape: round((total - start_up) / (home.totals.bytes - made[0].totals.bytes), 3)
        for shape, total, home in zip(SCALES, totals, made[1:], strict=True)
    }
    return Counts(level, per_byte)


def slower(counts: Counts, baseline: Counts) -> list[str]:
    allowed = {shape: cost * (1 + MARGIN) for shape, cost in baseline.per_byte.items()}
    return [shape for shape, cost in counts.per_byte.items() if cost > allowed[shape]]


def _instructions(manifest: homes.Manifest, core: int, counted: bool = True) -> int:
    folder, contender = Path(manifest.recipe.home).parent, scan.ours(manifest)
    argv = [sys.executable, "-c", SCRIPT, str(core), *contender.argv[1:]]
    if counted:
        tool = ["--tool=cachegrind", "--cache-sim=no", "--cachegrind-out-file=counts"]
        argv = [str(shutil.which("valgrind")), *tool, *argv]
    environment = {"HOME": tempfile.mkdtemp(dir=folder), "PYTHONHASHSEED": "0"}
    launch(argv, folder / "stdout", environment, folder)
    contender.check((folder / "stdout").read_bytes())
    return int(re.findall(r"summary: (\d+)", (folder / "counts").read_text())[0]) if counted else 0


@click.command()
@click.option("--update", is_flag=True, help="Make today's counts the baseline.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def instructions(update: bool, as_json: bool) -> None:
    """Fail if `scan` takes a tenth more instructions than the baseline."""
    if sys.platform != "linux" or not shutil.which("valgrind"):
        raise click.UsageError("This needs Linux and valgrind.")
    counts = count()
    if update:
        BASELINE.write_bytes(msgspec.json.encode(counts) + b"\n")
    baseline = msgspec.json.decode(BASELINE.read_bytes(), type=Counts)
    if counts.vector_level != baseline.vector_level:
        raise click.UsageError(
            f"The baseline is for {baseline.vector_level}, and this machine runs"
            f" {counts.vector_level}. Make one for it with --update."
        )
    worse = slower(counts, baseline)
    if as_json:
        click.echo(msgspec.json.encode(Verdict(not worse, MARGIN, counts, baseline)))
    else:
        for shape, cost in counts.per_byte.items():
            change = f"{cost / baseline.per_byte[shape] - 1:+.1%} on the baseline"
            click.echo(f"{shape:7}{cost:7.3f} instructions a byte, {change}")
        if worse:
            click.echo(f"Slower on {', '.join(worse)}. If that is meant, run this with --update.")
    sys.exit(1 if worse else 0)
