"""The shapes of home that we measure. `scale` multiplies the bytes and keeps the character."""

from collections.abc import Callable
from random import Random

from benches.homes.plan import Plan, Style, Thread

MB = 10**6
GB = 10**9

PROJECTS = [
    "atlas",
    "beacon",
    "cinder",
    "delta",
    "ember",
    "fjord",
    "garnet",
    "harbor",
    "isotope",
    "juniper",
    "kestrel",
    "lantern",
    "meadow",
    "nickel",
    "orchard",
    "pebble",
    "quarry",
    "ripple",
    "saffron",
    "tundra",
]
# A few projects get most of the work.
PROJECT_WEIGHTS = [1 / (rank + 3) for rank in range(len(PROJECTS))]

ORDINARY = Style(message=600, output=5700, instructions=12_000, image=250_000, image_share=0.035)
TERSE = Style(message=40, output=50, instructions=1000)
BRIEF = Style(message=250, output=1100, instructions=1500)
VISUAL = Style(600, 4000, 18_000, image=400_000, image_share=0.3, compaction_share=0.2)


def mixed(rng: Random, scale: float) -> list[Plan]:
    sizes = _log_normal(rng, round(2400 * scale), 2 * GB * scale, sigma=1.3)
    threads = []
    while sizes:
        count = rng.randint(2, 6) if rng.random() < 0.25 else 1
        family = [Thread(size) for size in sorted(sizes[-count:], reverse=True)]
        del sizes[-count:]
        for index, child in enumerate(family[1:], 1):
            parent = family[rng.randrange(index)] if rng.random() < 0.5 else family[0]
            parent.subagents.append(child)
        threads.append(family[0])
    return _spread(rng, threads, ORDINARY, codex=True)


def dense(rng: Random, scale: float) -> list[Plan]:
    sizes = _log_normal(rng, round(500 * scale), GB * scale, sigma=1.0)
    return _spread(rng, [Thread(size) for size in sizes], TERSE, codex=False)


def giant(rng: Random, scale: float) -> list[Plan]:
    return [Plan("claude-code", PROJECTS[0], ORDINARY, Thread(int(2 * GB * scale)))]


def long_lines(rng: Random, scale: float) -> list[Plan]:
    (plan,) = giant(rng, scale)
    plan.long_lines = (int(200 * MB * min(scale, 1)),) * 4
    return [plan]


def many(rng: Random, scale: float) -> list[Plan]:
    """As large as sessions of one to three prompts that today's clients write."""
    return _small_sessions(rng, scale, 64_000)


def tiny(rng: Random, scale: float) -> list[Plan]:
    """So small that the cost of each file outweighs that of its bytes."""
    return _small_sessions(rng, scale, 20_000)


def _small_sessions(rng: Random, scale: float, mean_bytes: int) -> list[Plan]:
    count = max(round(26_000 * scale), 1)
    # A session finishes its last turn, which takes it about 6 KB past its size.
    sizes = _log_normal(rng, count, count * (mean_bytes - 6_000), sigma=0.7)
    return _spread(rng, [Thread(size) for size in sizes], BRIEF, codex=True)


def forked(rng: Random, scale: float) -> list[Plan]:
    sizes = _log_normal(rng, round(24 * scale), 2 * GB * scale, sigma=0.4)
    return [
        Plan("codex", _project(rng), VISUAL, Thread(size // 20), fork_bytes=size - size // 20)
        for size in sizes
    ]


SHAPES: dict[str, Callable[[Random, float], list[Plan]]] = {
    "mixed": mixed,
    "dense": dense,
    "giant": giant,
    "long-lines": long_lines,
    "many": many,
    "tiny": tiny,
    "forked": forked,
}


def _log_normal(rng: Random, count: int, total: float, sigma: float) -> list[int]:
    weights = [rng.lognormvariate(0, sigma) for _ in range(max(count, 1))]
    unit = total / sum(weights)
    return [int(weight * unit) for weight in weights]


def _project(rng: Random) -> str:
    return rng.choices(PROJECTS, PROJECT_WEIGHTS)[0]


def _spread(rng: Random, threads: list[Thread], style: Style, *, codex: bool) -> list[Plan]:
    return [
        Plan("codex" if codex and index % 5 == 4 else "claude-code", _project(rng), style, thread)
        for index, thread in enumerate(threads)
    ]
