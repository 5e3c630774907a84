"""`secrets` beside `scan`."""

import msgspec
from msgspec import Struct

from benches import scan
from benches.benchmark import Benchmark, time_against_first
from benches.homes import Manifest
from benches.measure import PRODUCT, Contender, WrongAnswerError


class Answer(Struct):
    ok: bool
    searched: int


def contenders(manifest: Manifest) -> list[Contender]:
    argv = [PRODUCT, "secrets", "--home", manifest.recipe.home, "--json"]
    return [scan.ours(manifest, "scan"), Contender("secrets", argv, _check, ours=True)]


def _check(output: bytes) -> None:
    answer = msgspec.json.decode(output, type=Answer)
    if not (answer.ok and answer.searched):
        raise WrongAnswerError("a generated home has transcripts, and no secret in them")


BENCHMARK = Benchmark(
    name="secrets",
    summary="Time `secrets` beside `scan`.",
    shapes=("mixed", "dense", "giant", "many"),
    contenders=contenders,
    ratio="Time / scan",
    ratios=time_against_first,
)
