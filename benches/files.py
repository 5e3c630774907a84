"""`files` for one project of median size, beside a `scan` of the whole home."""

import msgspec
from msgspec import Struct

from benches import scan
from benches.benchmark import Benchmark, time_against_first
from benches.homes import Manifest
from benches.measure import PRODUCT, Contender, WrongAnswerError


class File(Struct):
    bytes: int | None


class Answer(Struct):
    files: list[File]


def contenders(manifest: Manifest) -> list[Contender]:
    options = ["--home", manifest.recipe.home, "--project", manifest.project, "--json"]
    files = Contender("files", [PRODUCT, "files", *options, "--no-cache"], _check, ours=True)
    return [scan.ours(manifest, "scan"), files]


def _check(output: bytes) -> None:
    files = msgspec.json.decode(output, type=Answer).files
    # A generated session shows each file whole before it changes it.
    if not files or not all(file.bytes for file in files):
        raise WrongAnswerError("some of the project's files have no text")


BENCHMARK = Benchmark(
    name="files",
    summary="Time `files` beside `scan`.",
    shapes=("mixed",),
    contenders=contenders,
    ratio="Time / scan",
    ratios=time_against_first,
)
