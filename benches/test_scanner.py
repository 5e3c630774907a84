"""The scanner without process start-up: `pytest benches`. Time is recorded, never asserted."""

from pathlib import Path
from typing import Any

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

import recover_fast
from benches import homes

SCALE = 0.02
ROUNDS = 10


@pytest.mark.parametrize("shape", homes.SHAPES)
def test_scan(
    shape: str,
    benchmark: BenchmarkFixture,
    tmp_path: Path,
    tmp_path_factory: pytest.TempPathFactory,
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    manifest = homes.ensure(tmp_path, shape, SCALE)
    home, expected = manifest.recipe.home, manifest.totals

    def start_afresh() -> tuple[tuple[()], dict[str, Any]]:
        # A new HOME for each round, so that no round is served by the last one's cache.
        monkeypatch.setenv("HOME", str(tmp_path_factory.mktemp("home")))
        return (), {"settings": recover_fast.Settings.load(home=home)}

    report = benchmark.pedantic(recover_fast.scan, setup=start_afresh, rounds=ROUNDS)

    totals = report.totals
    assert totals.files == len(report.files) == expected.files
    assert totals.bytes == expected.bytes
    assert totals.records == expected.records
    assert sum(file.tool_calls for file in report.files) == expected.tool_calls
    if benchmark.stats:  # None under --benchmark-disable.
        seconds = benchmark.stats.stats.median
        benchmark.extra_info["bytes"] = totals.bytes
        benchmark.extra_info["gb_per_second"] = round(totals.bytes / 1e9 / seconds, 2)
        benchmark.extra_info["records_per_second"] = round(totals.records / seconds)
