"""`migrate` of the home's largest session into each client, with the read-back and the sync."""

from functools import partial
from pathlib import Path

import msgspec
from msgspec import Struct

from benches.benchmark import Benchmark, time_against_first
from benches.homes import Manifest
from benches.measure import PRODUCT, Contender, WrongAnswerError


class Answer(Struct):
    carried: dict[str, int]


def contenders(manifest: Manifest) -> list[Contender]:
    source = max(manifest.files, key=lambda file: file.bytes)
    argv = [PRODUCT, "migrate", str(Path(manifest.recipe.home, source.path)), "--json", "--to"]
    check = partial(_check, source.tool_calls)
    return [
        Contender(f"migrate to {client}", [*argv, client], check, ours=True)
        for client in ("codex", "claude-code")
    ]


def _check(tool_calls: int, output: bytes) -> None:
    carried = msgspec.json.decode(output, type=Answer).carried.get("tool_calls")
    if carried != tool_calls:
        raise WrongAnswerError(f"it carried {carried} of {tool_calls} tool calls")


BENCHMARK = Benchmark(
    name="migrate",
    summary="Time `migrate` of one large session, checked and synced to the disk.",
    shapes=("giant",),
    contenders=contenders,
    ratio="Time / first",
    ratios=time_against_first,
)
