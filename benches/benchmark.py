"""What a benchmark declares. `__main__` turns each one into a command."""

from collections.abc import Callable

from msgspec import Struct

from benches.homes import Manifest
from benches.measure import Contender, Outcome


class Benchmark(Struct, frozen=True):
    name: str
    summary: str
    shapes: tuple[str, ...]
    """Those that it runs on unless told otherwise."""
    contenders: Callable[[Manifest], list[Contender]]
    ratio: str
    """The heading of the column that `ratios` fills."""
    ratios: Callable[[list[Outcome]], dict[str, float]]


def speed_against_fastest_peer(outcomes: list[Outcome]) -> dict[str, float]:
    peers = [each.cost.wall_seconds for each in outcomes if each.cost and not each.ours]
    return {
        each.name: min(peers) / each.cost.wall_seconds
        for each in outcomes
        if peers and each.cost and each.ours
    }


def time_against_first(outcomes: list[Outcome]) -> dict[str, float]:
    first = outcomes[0].cost
    return {
        each.name: each.cost.wall_seconds / first.wall_seconds
        for each in outcomes[1:]
        if first and each.cost
    }
