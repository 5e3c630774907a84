"""The figures mean something only if the homes, the peers and the stopwatch are right."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from benches import homes, scan
from benches.measure import Contender, race

SCALE = 0.004


def transcripts(manifest: homes.Manifest) -> list[bytes]:
    return [Path(manifest.recipe.home, file.path).read_bytes() for file in manifest.files]


def peers(manifest: homes.Manifest) -> list[Contender]:
    return [contender for contender in scan.contenders(manifest) if not contender.ours]


def python(code: str) -> Contender:
    return Contender(code, [sys.executable, "-c", code], lambda output: None)


@pytest.mark.parametrize("shape", homes.SHAPES)
def test_a_home_is_what_its_manifest_says(shape: str, tmp_path: Path) -> None:
    manifest = homes.ensure(tmp_path, shape, SCALE)

    assert [outcome.failure for outcome in race(peers(manifest), runs=1)] == [None] * 3
    lines = b"".join(transcripts(manifest)).splitlines()
    rare = [json.loads(line) for line in lines if homes.RARE_WORD.encode() in line]
    # Codex writes a prompt to both of its streams.
    assert sum(record["type"] != "event_msg" for record in rare) == homes.RARE_MESSAGES


def test_the_seed_decides_every_byte(tmp_path: Path) -> None:
    first = transcripts(homes.ensure(tmp_path, "mixed", SCALE, seed=1))
    shutil.rmtree(tmp_path)

    assert transcripts(homes.ensure(tmp_path, "mixed", SCALE, seed=1)) == first
    assert transcripts(homes.ensure(tmp_path, "mixed", SCALE, seed=2)) != first


def test_a_folder_of_someone_else_is_never_emptied(tmp_path: Path) -> None:
    (tmp_path / "notes.txt").write_text("mine")

    with pytest.raises(FileExistsError):
        homes.ensure(tmp_path, "mixed", SCALE)
    assert [path.name for path in tmp_path.iterdir()] == ["notes.txt"]


def test_a_wrong_count_gets_no_time(tmp_path: Path) -> None:
    manifest = homes.ensure(tmp_path, "dense", SCALE)
    with (tmp_path / manifest.files[0].path).open("a") as file:
        file.write('{"type":"mode"}\n')

    for outcome in race(peers(manifest), runs=1):
        assert (outcome.cost, outcome.wrong_answer, outcome.acceptable) == (None, True, False)


def test_a_peer_that_fails_is_reported() -> None:
    (outcome,) = race([python("raise MemoryError")], runs=1)

    assert (outcome.failure, outcome.acceptable) == ("exit 1: MemoryError", True)


def test_peak_memory_is_the_contenders_own() -> None:
    ballast = b"x" * 200_000_000

    small, large = race([python("pass"), python("b'x' * 100_000_000")], runs=1)

    assert small.cost is not None
    assert large.cost is not None
    assert small.cost.peak_bytes < 50_000_000 < large.cost.peak_bytes < len(ballast)
