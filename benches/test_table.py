"""The table has every command, and a cell has a figure only if its run gave the right answer."""

import json
from collections.abc import Iterator
from pathlib import Path

import click
import pytest
from click.testing import CliRunner, Result
from msgspec.structs import replace

import recover_fast
from benches.measure import WrongAnswerError
from benches.table.cases import CASES, story
from benches.table.command import WAYS, table
from benches.table.homes import MAKERS, Home
from benches.table.results import Results, Way
from benches.table.running import run_story
from recover_fast.cli import main


def commands(group: click.Group) -> Iterator[str]:
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        inner = commands(command) if isinstance(command, click.Group) else [""]
        yield from (f"{name} {rest}".strip() for rest in inner)


def run(folder: Path, *options: str) -> Result:
    places = ["--data", str(folder / "data"), "--results", str(folder / "table.json")]
    return CliRunner().invoke(table, ["--home", "few", "--runs", "1", *places, *options])


@pytest.mark.parametrize("command", list(commands(main)))
def test_every_command_has_a_case(command: str) -> None:
    assert any(f"{case.command} ".startswith(f"{command} ") for case in CASES.values())


def test_every_case_gives_its_answer(tmp_path: Path) -> None:
    result = run(tmp_path, "--way", "command", "--way", "api")

    cells = Results.load(tmp_path / "table.json").homes["few"].cells
    assert result.exit_code == 0, result.output
    assert {name for name, cell in cells[Way.COMMAND].items() if cell.cost} == set(CASES)
    assert set(cells[Way.API]) == {name for name, case in CASES.items() if case.api}
    assert result.stderr.count("few: made") == 1, "A story did not put the home back"
    assert list((tmp_path / "data").iterdir()) == []


@pytest.mark.skipif(Way.COLD not in WAYS, reason="pages cannot be evicted here")
def test_a_home_can_be_evicted_after_its_files_have_moved_or_gone(tmp_path: Path) -> None:
    result = run(tmp_path, "--way", "cold", "--command", "relink", "--command", "archive restore")

    cells = Results.load(tmp_path / "table.json").homes["few"].cells[Way.COLD]
    assert result.exit_code == 0, result.output
    assert cells["relink"].cost
    assert cells["archive restore"].cost


def test_a_second_run_fills_only_what_is_missing(tmp_path: Path) -> None:
    stopped = run(tmp_path, "--way", "command", "--command", "doctor", "--timeout", "0.001")
    first = run(tmp_path, "--command", "doctor")
    second = run(tmp_path, "--command", "doctor")

    assert "over 0 s" in stopped.stdout
    assert "over" not in first.stdout.replace("recover", "")
    assert (second.stdout, second.stderr) == (first.stdout, "")
    assert run(tmp_path, "--scale", "2").exit_code == 2


def test_a_wrong_answer_gets_no_time_and_ends_its_story(tmp_path: Path) -> None:
    home = Home("few", tmp_path / "few", 1, 1)
    wrong = replace(CASES["list"], exactly=lambda home: len(home.files) + 1)

    for way in (Way.COMMAND, Way.API):
        [(_, result)] = run_story(story(wrong, CASES["scan"]), home, way, lambda case: 60)
        assert isinstance(result, WrongAnswerError)


@pytest.mark.parametrize("name", ["codex", "sqlite", "mixed-x10", "tiny-x10", "giant-x5"])
def test_a_home_holds_sound_sessions_with_ids_of_their_own(name: str, tmp_path: Path) -> None:
    files = MAKERS[name](tmp_path, 0.02 if name == "mixed-x10" else 0.005, 1)
    settings = recover_fast.Settings.load(home=tmp_path)

    scanned = recover_fast.scan(settings=settings).files
    sessions = list(recover_fast.list_sessions(subagents=True, settings=settings))
    assert len({session.id for session in sessions}) == len(scanned) == len(files)
    assert sum(file.tool_calls for file in scanned) == sum(file.tool_calls for file in files)
    assert recover_fast.check(settings=settings).ok


def test_a_longer_session_is_one_conversation(tmp_path: Path) -> None:
    [file] = MAKERS["giant-x5"](tmp_path, 0.001, 1)

    events = recover_fast.open_session(tmp_path / file.path).events()
    records = map(json.loads, (tmp_path / file.path).read_bytes().splitlines())
    times = [record["timestamp"] for record in records if "uuid" in record]
    assert sum(event.kind == "tool_call" for event in events) == file.tool_calls
    assert times == sorted(times)
