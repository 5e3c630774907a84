"""`scan` beside the peers on somebody's real transcripts, of which only totals are reported."""

import os
import sys
import tempfile
from functools import partial
from pathlib import Path

import click
import msgspec

from benches import scan
from benches.benchmark import speed_against_fastest_peer
from benches.homes.manifest import Totals
from benches.measure import PRODUCT, Contender, WrongAnswerError, launch, race
from benches.report import Comparison, Machine, Report, report_options

CLIENTS = ("--client", "claude-code", "--client", "codex")
LONGEST_LINE = 0
"""Not known, so DuckDB keeps its usual limit."""
PEERS_TOLERANCE = 0.01
"""The share of records that a peer may pass over, such as those with half an emoji."""
PEERS_FOLDERS = (".claude/projects", ".codex/sessions")


def compare(home: str, runs: int) -> Comparison:
    argv = [PRODUCT, "scan", "--home", home, *CLIENTS, "--json"]
    with tempfile.TemporaryDirectory() as scratch:
        try:
            launch(argv, Path(scratch, "stdout"), {"HOME": scratch}, scratch)
        except (ChildProcessError, TimeoutError):
            raise click.UsageError(
                "`recover-fast scan` fails on it. Run that to see why."
            ) from None
        files = _files(Path(scratch, "stdout").read_bytes())
    if not files:
        raise click.UsageError("It has no Claude Code or Codex transcripts.")
    folders = tuple(os.path.realpath(f"{home}/{folder}") + os.sep for folder in PEERS_FOLDERS)
    shared = [f for f in files if f.path.startswith(folders) and f.path.endswith(".jsonl")]
    contenders = [
        Contender("recover-fast", argv, partial(_check_ours, files), ours=True),
        *scan.peers(home, LONGEST_LINE, lambda _: partial(_check_peer, shared)),
    ]
    outcomes = race(contenders, runs)
    for outcome in (outcome for outcome in outcomes if outcome.failure):
        # A program's last words can quote a path or a record.
        outcome.failure = str(outcome.failure).partition(":")[0]
        outcome.wrong_answer &= outcome.ours  # The peers are not written for every real record.
    totals = Totals(
        len(files),
        sum(file.bytes for file in files),
        sum(file.records for file in files),
        sum(file.tool_calls for file in files),
    )
    return Comparison("own", totals, outcomes, speed_against_fastest_peer(outcomes))


def _files(output: bytes) -> list[scan.OurFile]:
    return msgspec.json.decode(output, type=scan.OurScan).files


def _check_ours(first: list[scan.OurFile], output: bytes) -> None:
    _check_records(first, {file.path: file.records for file in _files(output)}, 0)


def _check_peer(first: list[scan.OurFile], output: bytes) -> None:
    files = msgspec.json.decode(output, type=scan.PeerScan).files
    _check_records(
        first, {os.path.realpath(file.path): file.records for file in files}, PEERS_TOLERANCE
    )


def _check_records(first: list[scan.OurFile], records: dict[str, int], tolerance: float) -> None:
    """Against our first scan, over the sound files that no client has written to since."""
    steady = [file for file in first if file.status == "ok" and _size(file.path) == file.bytes]
    off = sum(abs(records.get(file.path, 0) - file.records) for file in steady)
    if off > tolerance * sum(file.records for file in steady):
        raise WrongAnswerError("it counts other records")


def _size(path: str) -> int | None:
    return os.path.getsize(path) if os.path.exists(path) else None


@click.command()
@click.argument("home", type=click.Path(exists=True, file_okay=False, resolve_path=True))
@report_options
def own(home: str, runs: int, as_json: bool, at_least: float | None, at_most: float | None) -> None:
    """Time `scan` beside the peers on the transcripts in HOME.

    It only reads them, and prints no text, path or id.
    """
    report = Report(
        Machine.current(), None, None, runs, scan.BENCHMARK.ratio, [compare(home, runs)]
    )
    sys.exit(report.deliver(as_json, at_least, at_most))
