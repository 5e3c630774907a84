"""`scan` beside the three peers. Each is held to the manifest, and so to the others, by file."""

import os
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec import Struct

from benches.benchmark import Benchmark, speed_against_fastest_peer
from benches.homes import SHAPES, Manifest
from benches.homes.manifest import FileCounts
from benches.measure import PRODUCT, Contender, WrongAnswerError

PEERS = Path(__file__).with_name("peers")


class OurFile(Struct):
    path: str
    bytes: int
    records: int
    tool_calls: int
    session_id: str | None
    cwd: str | None
    status: str


class OurScan(Struct):
    files: list[OurFile]


class PeerFile(Struct):
    path: str
    records: int
    sessions: set[str]
    cwds: set[str]
    tool_calls: int | None = None


class PeerScan(Struct):
    files: list[PeerFile]


File = TypeVar("File", OurFile, PeerFile)


def ours(manifest: Manifest, name: str = "recover-fast") -> Contender:
    argv = [PRODUCT, "scan", "--home", manifest.recipe.home, "--json"]
    return Contender(name, argv, partial(_check_ours, manifest), ours=True)


def contenders(manifest: Manifest) -> list[Contender]:
    longest_line = max(file.longest_line for file in manifest.files)
    check = partial(partial, _check_peer, manifest)
    return [ours(manifest), *peers(manifest.recipe.home, longest_line, check)]


def peers(
    home: str, longest_line: int, check: Callable[[bool], Callable[[bytes], None]]
) -> list[Contender]:
    """`check` gives a peer's check, told whether that peer counts tool calls."""

    def peer(name: str, script: str, *arguments: str, calls: bool = True) -> Contender:
        return Contender(
            name, [sys.executable, str(PEERS / script), home, *arguments], check(calls)
        )

    return [
        peer("msgspec", "with_msgspec.py"),
        peer("pysimdjson", "with_simdjson.py"),
        # DuckDB refuses a line over its limit, and a higher one costs it memory: give it the best.
        peer("DuckDB", "with_duckdb.py", str(longest_line), calls=False),
    ]


def _check_ours(manifest: Manifest, output: bytes) -> None:
    for file, true in _paired(manifest, msgspec.json.decode(output, type=OurScan).files):
        counts = (true.bytes, true.records, true.tool_calls)
        _expect(file, OurFile(file.path, *counts, true.sessions[0], true.cwd, "ok"))


def _check_peer(manifest: Manifest, has_calls: bool, output: bytes) -> None:
    for file, true in _paired(manifest, msgspec.json.decode(output, type=PeerScan).files):
        calls = true.tool_calls if has_calls else None
        _expect(file, PeerFile(file.path, true.records, set(true.sessions), {true.cwd}, calls))


def _paired(manifest: Manifest, files: Sequence[File]) -> Iterator[tuple[File, FileCounts]]:
    expected = {os.path.join(manifest.recipe.home, file.path): file for file in manifest.files}
    for file in files:
        if file.path not in expected:
            raise WrongAnswerError(f"{file.path} is no transcript, or is listed twice")
        yield file, expected.pop(file.path)
    if expected:
        raise WrongAnswerError(f"{len(expected)} files are missing, such as {min(expected)}")


def _expect(found: File, expected: File) -> None:
    for field in found.__struct_fields__:
        if (value := getattr(found, field)) != (true := getattr(expected, field)):
            raise WrongAnswerError(f"{field} of {found.path} is {value!r}, not {true!r}")


BENCHMARK = Benchmark(
    name="scan",
    summary="Time `scan` beside msgspec, pysimdjson and DuckDB.",
    shapes=tuple(SHAPES),
    contenders=contenders,
    ratio="Speed / fastest peer",
    ratios=speed_against_fastest_peer,
)
