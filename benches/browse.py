"""How soon `browse` shows sessions, and how soon all of them, on a real pseudo-terminal."""

import os
import subprocess
import sys
from pathlib import Path

from benches import scan
from benches.benchmark import Benchmark, time_against_first
from benches.homes import Manifest
from benches.measure import PRODUCT, Contender, WrongAnswerError

ON_TERMINAL = (sys.executable, "-I", "-S", str(Path(__file__).with_name("on_terminal.py")))
SESSION_ID = r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}"
"""That of the chosen session, which is drawn beside the tree that holds it."""
ALL_LISTED = r"[\d,]+ sessions?(?! · reading)(?= · checking| · !|\s*\x1b)"


def contenders(manifest: Manifest) -> list[Contender]:
    options = ("--home", manifest.recipe.home)
    ids = {id for file in manifest.files for id in file.sessions}

    def fill_cache(home: Path) -> None:
        environment = {"HOME": str(home), "PATH": os.environ["PATH"]}
        listing = [PRODUCT, "list", "--limit", "1", *options]
        subprocess.run(listing, env=environment, capture_output=True, check=True)

    def is_a_session(shown: bytes) -> None:
        if shown.decode() not in ids:
            raise WrongAnswerError(f"{shown!r} is no session of this home")

    def is_all(shown: bytes) -> None:
        if int(shown.split()[0].replace(b",", b"")) != len(ids):
            raise WrongAnswerError(f"it shows {shown!r}, and there are {len(ids)}")

    moments = (("first screen", SESSION_ID, is_a_session), ("all listed", ALL_LISTED, is_all))
    return [
        scan.ours(manifest, "scan"),
        *(
            Contender(
                f"browse, {moment}, {cache} cache",
                [*ON_TERMINAL, pattern, PRODUCT, "browse", *options],
                check,
                ours=True,
                prepare=prepare,
            )
            for moment, pattern, check in moments
            for cache, prepare in (("empty", None), ("warm", fill_cache))
        ),
    ]


BENCHMARK = Benchmark(
    name="browse",
    summary="Time `browse` to its first screen with sessions on it, and until all are listed.",
    shapes=("many",),
    contenders=contenders,
    ratio="Time / scan",
    ratios=time_against_first,
)
