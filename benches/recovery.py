"""`inspect` and `build` of one project of median size, beside a `scan` of the whole home."""

import msgspec
from msgspec import Struct

from benches import scan
from benches.benchmark import Benchmark, time_against_first
from benches.homes import Manifest
from benches.measure import NEW_PATH, PRODUCT, Contender, WrongAnswerError


class Summary(Struct):
    transcript_records: int


class Answer(Struct):
    summary: Summary
    ok: bool = True
    """Only `build` has it, after verifying the bundle."""


def contenders(manifest: Manifest) -> list[Contender]:
    options = ["--home", manifest.recipe.home, "--project", manifest.project, "--json"]
    return [
        scan.ours(manifest, "scan"),
        Contender("inspect", [PRODUCT, "inspect", *options], _check, ours=True),
        Contender("build", [PRODUCT, "build", *options, "--output", NEW_PATH], _check, ours=True),
    ]


def _check(output: bytes) -> None:
    answer = msgspec.json.decode(output, type=Answer)
    if not answer.summary.transcript_records:
        raise WrongAnswerError("it found no transcript of the project")
    if not answer.ok:
        raise WrongAnswerError("the bundle does not verify")


BENCHMARK = Benchmark(
    name="recovery",
    summary="Time `inspect` and `build` beside `scan`.",
    shapes=("mixed",),
    contenders=contenders,
    ratio="Time / scan",
    ratios=time_against_first,
)
