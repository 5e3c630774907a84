"""`project status`, the `relink` preview, `handoff` and `context search`, each beside `scan`."""

import atexit
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import msgspec
from msgspec import Raw, Struct

from benches import scan
from benches.benchmark import Benchmark, time_against_first
from benches.homes import Manifest
from benches.measure import PRODUCT, Contender, WrongAnswerError

HANDOFF_BYTES = 1_000_000_000
PACK_BYTES = 200_000_000
QUERY = "return the value of self"
ENV = "/usr/bin/env"


class Answer(Struct):
    sessions: list[Raw] = []
    hits: list[Raw] = []
    reused: bool | None = None


def contenders(manifest: Manifest) -> list[Contender]:
    scratch = Path(tempfile.mkdtemp(prefix="recover-fast-bench-"))
    atexit.register(shutil.rmtree, scratch)
    ours = _of_one_session if len(manifest.files) == 1 else _of_a_project
    return [scan.ours(manifest, "scan"), *ours(manifest, scratch)]


def _of_a_project(manifest: Manifest, scratch: Path) -> list[Contender]:
    options = ["--home", manifest.recipe.home, "--json"]
    status = [PRODUCT, "project", "status", "--project", manifest.project, *options]
    relink = [PRODUCT, "relink", manifest.project, str(scratch), *options]
    os.makedirs(scratch / "cache")
    warm = [ENV, f"XDG_CACHE_HOME={scratch / 'cache'}"]
    # Otherwise the subfolders, which have not moved, would keep their sessions.
    for folder, names, _ in os.walk(manifest.project):
        names[:] = [name for name in names if name != ".git"]
        (scratch / os.path.relpath(folder, manifest.project)).mkdir(exist_ok=True)
    return [
        Contender("project status", status, _check, ours=True),
        Contender("project status, cache on", [*warm, *status], _check, ours=True),
        Contender("relink preview", relink, _check, ours=True),
        Contender("relink preview, cache on", [*warm, *relink], _check, ours=True),
    ]


def _of_one_session(manifest: Manifest, scratch: Path) -> list[Contender]:
    source = Path(manifest.recipe.home, manifest.files[0].path)
    large = _start_of(source, scratch / "large", HANDOFF_BYTES)
    packed = _start_of(source, scratch / "packed", PACK_BYTES)
    options = ["--project", manifest.project, "--json"]
    with_pack = [ENV, f"HOME={scratch}", f"XDG_STATE_HOME={scratch / 'state'}", PRODUCT]
    build = [*with_pack, "context", "build", "--thread", str(packed), "--yes", *options]
    subprocess.run(build, env={"PATH": os.environ["PATH"]}, capture_output=True, check=True)
    return [
        Contender(
            f"handoff of {large.stat().st_size / 1e6:,.0f} MB",
            [PRODUCT, "handoff", str(large), "--yes", *options],
            _check,
            ours=True,
        ),
        Contender(
            f"context search of {packed.stat().st_size / 1e6:,.0f} MB",
            [*with_pack, "context", "search", "--query", QUERY, *options],
            _check,
            ours=True,
        ),
    ]


def _start_of(source: Path, folder: Path, length: int) -> Path:
    """A copy of the session up to the end of the line in which `length` falls."""
    folder.mkdir()
    with source.open("rb") as old, (folder / source.name).open("wb") as new:
        while new.tell() < length and (chunk := old.read(min(1 << 20, length - new.tell()))):
            new.write(chunk)
        new.write(old.readline())
    return folder / source.name


def _check(output: bytes) -> None:
    answer = msgspec.json.decode(output, type=Answer)
    if not (answer.sessions or answer.hits or answer.reused is False):
        raise WrongAnswerError("it found no session or hit, or made no handoff")


BENCHMARK = Benchmark(
    name="continuity",
    summary="Time `project status` and `relink` on many, `handoff` and `context search` on giant.",
    shapes=("many", "giant"),
    contenders=contenders,
    ratio="Time / scan",
    ratios=time_against_first,
)
