"""`archive export` beside restic and tar with zstd, and the commands that read a vault."""

import atexit
import os
import shlex
import shutil
import subprocess
import tempfile
from functools import partial

import msgspec
from msgspec import Struct

from benches.benchmark import Benchmark, speed_against_fastest_peer, time_against_first
from benches.finding import Hits
from benches.homes import RARE_WORD, Manifest
from benches.measure import NEW_PATH, PRODUCT, Contender, Outcome, WrongAnswerError

EXPORT, RESTIC, TAR = "archive export", "restic backup", "tar, zstd -3"


class Report(Struct):
    ok: bool
    bytes: int
    unchanged: int = 0


class _Scratch:
    """Holds what is made before the race. It is deleted when the run ends."""

    def __init__(self) -> None:
        self.path = tempfile.mkdtemp(prefix="recover-fast-archive-")
        atexit.register(shutil.rmtree, self.path)

    def run(self, *argv: str) -> None:
        environment = {"HOME": self.path, "PATH": os.environ["PATH"], "RESTIC_PASSWORD": "bench"}
        subprocess.run(argv, env=environment, check=True, stdout=subprocess.DEVNULL)


def exports(manifest: Manifest) -> list[Contender]:
    """Each starts from nothing. restic's repository is copied from one that was made before."""
    home, scratch = manifest.recipe.home, _Scratch()
    folders = [name for name in (".claude", ".codex") if os.path.isdir(f"{home}/{name}")]
    scratch.run("restic", "init", "--repo", f"{scratch.path}/empty")
    backup = f'RESTIC_PASSWORD=bench restic backup -q --repo "$0" {_in(home, folders)}'
    export = shlex.join([PRODUCT, "archive", "export", "--home", home])
    scripts = {
        EXPORT: f'{export} --vault "$0" --apply',
        RESTIC: f'cp -r {shlex.quote(scratch.path)}/empty "$0" && {backup}',
        TAR: f'tar -C {shlex.quote(home)} -c {" ".join(folders)} | zstd -q -3 -T0 -o "$0"',
    }
    return [
        Contender(
            name,
            ["/bin/bash", "-o", "pipefail", "-c", f"{script} >&2 && {_SIZE}", NEW_PATH],
            partial(_note_size, name),
            ours=name == EXPORT,
        )
        for name, script in scripts.items()
    ]


_SIZE = (
    """find "$0" -type f -exec wc -c {} + | awk '$2 != "total" {n += $1} END {printf "%.0f", n}'"""
)
_sizes: dict[str, int] = {}


def _in(home: str, folders: list[str]) -> str:
    return shlex.join(f"{home}/{name}" for name in folders)


def _note_size(name: str, output: bytes) -> None:
    if not int(output):
        raise WrongAnswerError("it wrote nothing")
    _sizes[name] = int(output)


def speed_against_restic(outcomes: list[Outcome]) -> dict[str, float]:
    """Also adds to each name the size of what it wrote."""
    ratios = speed_against_fastest_peer([each for each in outcomes if each.name != TAR])
    named = {}
    for outcome in (each for each in outcomes if each.cost):
        name, size = outcome.name, _sizes[outcome.name]
        outcome.name += f": {size / 1e6:,.0f} MB, {size / _sizes.get(TAR, size):.3f} of tar"
        named |= {outcome.name: ratios[name]} if name in ratios else {}
    return named


def readers(manifest: Manifest) -> list[Contender]:
    """The run with nothing new keeps its cache of scans, as a user's does."""
    scratch = _Scratch()
    vault = ["--vault", f"{scratch.path}/vault", "--json"]
    export = [PRODUCT, "archive", "export", "--home", manifest.recipe.home, "--apply", *vault]
    scratch.run(*export)
    whole = partial(_check_bytes, manifest.totals.bytes)
    restore = [PRODUCT, "archive", "restore", "--all", *vault]
    return [
        Contender("verify", [PRODUCT, "archive", "verify", *vault], whole, ours=True),
        Contender(
            "export, nothing new",
            ["/usr/bin/env", f"HOME={scratch.path}", *export],
            _check_idle,
            ours=True,
        ),
        Contender("restore --apply", [*restore, "--apply"], whole, ours=True),
        Contender("restore --output", [*restore, "--output", NEW_PATH], whole, ours=True),
        Contender("search", [PRODUCT, "search", RARE_WORD, *vault], _check_hits, ours=True),
    ]


def _check_bytes(least: int, output: bytes) -> None:
    report = msgspec.json.decode(output, type=Report)
    if not report.ok or report.bytes < least:
        raise WrongAnswerError(f"{report.bytes:,} bytes came back, of {least:,}")


def _check_idle(output: bytes) -> None:
    report = msgspec.json.decode(output, type=Report)
    if report.bytes or not report.unchanged:
        raise WrongAnswerError("it archived something again")


def _check_hits(output: bytes) -> None:
    if not msgspec.json.decode(output, type=Hits).hits:
        raise WrongAnswerError("it found nothing")


BENCHMARKS = (
    Benchmark(
        name="archive",
        summary="Time and size `archive export` beside restic, and tar with zstd.",
        shapes=("mixed", "forked"),
        contenders=exports,
        ratio="Speed / restic",
        ratios=speed_against_restic,
    ),
    Benchmark(
        name="vault",
        summary="Time an idle export, and restore, verify and search of a vault.",
        shapes=("mixed",),
        contenders=readers,
        ratio="Time / verify",
        ratios=time_against_first,
    ),
)
