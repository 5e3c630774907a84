"""The HTML pages: `report` beside `check`, and `show` of the largest session."""

from functools import partial

import msgspec
from msgspec import Struct

from benches.benchmark import Benchmark, time_against_first
from benches.homes import Manifest
from benches.measure import PRODUCT, Contender, WrongAnswerError


class Written(Struct):
    ok: bool
    bytes: int = 0


def reports(manifest: Manifest) -> list[Contender]:
    options = ["--home", manifest.recipe.home, "--json"]
    total = manifest.totals.bytes
    return [
        Contender("check", [PRODUCT, "check", *options], partial(_check, 0, 0), ours=True),
        Contender("report", [PRODUCT, "report", *options], partial(_check, total, total), True),
    ]


def conversations(manifest: Manifest) -> list[Contender]:
    largest = max(manifest.files, key=lambda file: file.bytes)
    argv = [PRODUCT, "show", largest.sessions[0], "--home", manifest.recipe.home, "--json"]
    # A transcript holds most text twice, and a page once.
    check = partial(_check, largest.bytes // 10, largest.bytes)
    return [
        Contender(f"show as HTML{name}", [*argv, *more, "--output", "page.html"], check, ours=True)
        for name, more in (("", []), (", redacted", ["--redact"]))
    ]


def _check(least: int, most: int, output: bytes) -> None:
    written = msgspec.json.decode(output, type=Written)
    if not (written.ok and least <= written.bytes <= most):
        raise WrongAnswerError(f"{written} does not have {least} to {most} bytes")


BENCHMARKS = (
    Benchmark(
        "report",
        "Time `report` beside `check`, whose work it includes.",
        ("many", "mixed", "forked"),
        reports,
        "Time / check",
        time_against_first,
    ),
    Benchmark(
        "page",
        "Time `show --output X.html` of the largest session, synced to the disk.",
        ("giant",),
        conversations,
        "Time / first",
        time_against_first,
    ),
)
