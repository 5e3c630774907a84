"""`search` beside ripgrep, `list` and `scan` from their cache, and `show` of a large file."""

import os
import shutil
from functools import partial

import msgspec
from msgspec import Struct

from benches import scan
from benches.benchmark import Benchmark, time_against_first
from benches.homes import CHINESE_WORD, COMMON_WORD, RARE_MESSAGES, RARE_WORD, Manifest
from benches.measure import PRODUCT, Contender, Outcome, WrongAnswerError

WORDS = {"rare": RARE_WORD, "common": COMMON_WORD, "Chinese": CHINESE_WORD}


class Hit(Struct):
    snippet: str


class Hits(Struct):
    hits: list[Hit]


class Listed(Struct):
    bytes: int


class Listing(Struct):
    sessions: list[Listed]


class Shown(Struct):
    kind: str


class Conversation(Struct):
    events: list[Shown]


def searches(manifest: Manifest) -> list[Contender]:
    """ripgrep prints every line that matches, in no order. We print the newest 20, or all."""
    home = manifest.recipe.home
    folders = [path for name in (".claude", ".codex") if os.path.isdir(path := f"{home}/{name}")]
    ripgrep = [shutil.which("rg") or "rg", "--no-config", "-uu", "--smart-case"]
    contenders = []
    for name, word in WORDS.items():
        ours = [PRODUCT, "search", word, "--home", home, "--json"]
        least = RARE_MESSAGES if word == RARE_WORD else 1
        check = partial(_check_hits, word, least)
        contenders += [
            Contender(f"{name}: rg", [*ripgrep, word, *folders], partial(_check_text, word)),
            Contender(f"{name}: search", ours, check, ours=True),
            Contender(f"{name}: search --limit 0", [*ours, "--limit", "0"], check, ours=True),
        ]
    return contenders


def time_against_ripgrep(outcomes: list[Outcome]) -> dict[str, float]:
    groups = (outcomes[start : start + 3] for start in range(0, len(outcomes), 3))
    return {name: ratio for group in groups for name, ratio in time_against_first(group).items()}


def listings(manifest: Manifest) -> list[Contender]:
    argv = [PRODUCT, "list", "--all", "--home", manifest.recipe.home, "--json"]
    cold = Contender("list", argv, partial(_check_listing, manifest), ours=True)
    return [
        cold,
        msgspec.structs.replace(cold, name="list, cached", warm_cache=True),
        msgspec.structs.replace(scan.ours(manifest, "scan, cached"), warm_cache=True),
    ]


def showings(manifest: Manifest) -> list[Contender]:
    largest = max(manifest.files, key=lambda file: file.bytes)
    argv = [PRODUCT, "show", largest.sessions[0], "--home", manifest.recipe.home]
    says = partial(_check_text, "\nAssistant ")
    return [
        Contender("show", argv, says, ours=True),
        Contender("show --full", [*argv, "--full"], says, ours=True),
        Contender(
            "show --json", [*argv, "--json"], partial(_check_calls, largest.tool_calls), True
        ),
    ]


def _check_text(wanted: str, output: bytes) -> None:
    if wanted.encode() not in output:
        raise WrongAnswerError(f"{wanted!r} is not in the output")


def _check_hits(word: str, least: int, output: bytes) -> None:
    hits = msgspec.json.decode(output, type=Hits).hits
    if len(hits) < least or not all(word in hit.snippet.lower() for hit in hits):
        raise WrongAnswerError(f"of {len(hits)} hits, fewer than {least} or not all have {word!r}")


def _check_listing(manifest: Manifest, output: bytes) -> None:
    listed = sum(row.bytes for row in msgspec.json.decode(output, type=Listing).sessions)
    if listed != manifest.totals.bytes:
        raise WrongAnswerError(f"the sessions have {listed} bytes, not {manifest.totals.bytes}")


def _check_calls(expected: int, output: bytes) -> None:
    events = msgspec.json.decode(output, type=Conversation).events
    if (calls := sum(event.kind == "tool_call" for event in events)) != expected:
        raise WrongAnswerError(f"{calls} tool calls are shown, not {expected}")


BENCHMARKS = (
    Benchmark(
        "search",
        "Time `search` beside ripgrep, for a rare, a common and a Chinese word.",
        ("mixed",),
        searches,
        "Time / rg",
        time_against_ripgrep,
    ),
    Benchmark(
        "list",
        "Time `list` and `scan` with their cache filled.",
        ("mixed", "many"),
        listings,
        "Time / uncached",
        time_against_first,
    ),
    Benchmark(
        "show",
        "Time `show` of the largest session.",
        ("giant",),
        showings,
        "Time / folded",
        time_against_first,
    ),
)
