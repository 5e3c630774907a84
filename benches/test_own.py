"""Benchmarking one's own transcripts changes nothing and gives nothing away."""

import json
from pathlib import Path

from click.testing import CliRunner

from benches import homes
from benches.own import own


def contents(folder: Path) -> dict[Path, bytes]:
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_damaged_home_gets_a_ratio_and_keeps_its_secrets(
    tmp_path: Path, throwaway_home: Path
) -> None:
    manifest = homes.ensure(tmp_path / "private-name", "mixed", 0.004)
    home = Path(manifest.recipe.home)
    with (home / manifest.files[0].path).open("a") as file:
        file.write('{"type":"user","text":"private-words\n')
    before = contents(home)

    result = CliRunner().invoke(own, [str(home), "--runs", "1", "--json", "--at-least", "0.001"])

    [comparison] = json.loads(result.stdout)["comparisons"]
    assert result.exit_code == 0
    assert comparison["totals"]["records"] == manifest.totals.records
    assert "exit 1" in [outcome["failure"] for outcome in comparison["outcomes"]]
    for private in ("private", "/", *(file.sessions[0] for file in manifest.files)):
        assert private not in result.output.replace("Speed / fastest", "")
    assert (contents(home), contents(throwaway_home)) == (before, {})


def test_a_ratio_that_is_not_met_fails(tmp_path: Path) -> None:
    homes.ensure(tmp_path, "dense", 0.001)

    result = CliRunner().invoke(own, [str(tmp_path), "--runs", "1", "--at-least", "1000000"])

    assert result.exit_code == 1
    assert "out of bounds" in result.stderr
