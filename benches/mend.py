"""`check` of a whole home beside a `scan`, and `repair` of its largest session."""

import os
import time
from collections.abc import Iterable
from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from benches import scan
from benches.benchmark import Benchmark, time_against_first
from benches.homes import Manifest
from benches.measure import PRODUCT, Contender, WrongAnswerError

LINES_BETWEEN_FAULTS = 1_000
FAULTS = {"glued-records", "nul-fill", "missing-parent", "duplicate-uuid", "torn-tail"}


class Change(Struct):
    code: str


class Session(Struct):
    changes: list[Change] = []


class Answer(Struct):
    ok: bool
    sessions: list[Session]


def _checked(output: bytes) -> None:
    answer = msgspec.json.decode(output, type=Answer)
    if not answer.ok or not answer.sessions:
        raise WrongAnswerError("it did not find a healthy home")


def _repaired(output: bytes) -> None:
    answer = msgspec.json.decode(output, type=Answer)
    cured = {change.code for session in answer.sessions for change in session.changes}
    if not answer.ok or not cured >= FAULTS:
        raise WrongAnswerError(f"it did not repair {sorted(FAULTS - cured)}")


def damage(source: Path, name: str, home: Path, records: Iterable[bytes] | None = None) -> None:
    """A copy with faults all through it, so that every part is read, edited and written.

    `records` take the place of the lines of `source`.
    """
    path = home / name
    path.parent.mkdir(parents=True)
    spacing = min(LINES_BETWEEN_FAULTS, max(source.stat().st_size // 200_000, 2))
    with source.open("rb") as lines, path.open("wb") as file:
        for number, line in enumerate(records or lines, 1):
            if number % spacing == 0:
                faulty = (line.rstrip(b"\n"), b"\0" * 512 + line, b"", line * 2)
                line = faulty[number // spacing % len(faulty)]
            file.write(line)
        file.write(b'{"type":"user","mess')
        file.flush()
        os.fsync(file.fileno())
    os.utime(path, (time.time() - 3600,) * 2)


def checkers(manifest: Manifest) -> list[Contender]:
    argv = [PRODUCT, "check", "--home", manifest.recipe.home, "--json"]
    return [scan.ours(manifest, "scan"), Contender("check", argv, _checked, ours=True)]


def repairers(manifest: Manifest) -> list[Contender]:
    largest = max(manifest.files, key=lambda file: (file.path.startswith(".claude"), file.bytes))
    prepare = partial(damage, Path(manifest.recipe.home, largest.path), largest.path)
    argv = [PRODUCT, "repair", largest.sessions[0], "--json"]
    return [
        Contender("repair, plan only", argv, _repaired, ours=True, prepare=prepare),
        Contender("repair --apply", [*argv, "--apply"], _repaired, ours=True, prepare=prepare),
    ]


CHECK = Benchmark(
    name="check",
    summary="Time `check` of everything beside `scan`.",
    shapes=("mixed",),
    contenders=checkers,
    ratio="Time / scan",
    ratios=time_against_first,
)
REPAIR = Benchmark(
    name="repair",
    summary="Time `repair` of one large, damaged session, with the saving of the original.",
    shapes=("giant",),
    contenders=repairers,
    ratio="Time / plan",
    ratios=time_against_first,
)
