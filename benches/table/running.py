"""Runs one story on one home, and holds each run to its answer."""

import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from functools import reduce
from operator import getitem
from pathlib import Path

import msgspec

from benches.browse import ON_TERMINAL
from benches.measure import PRODUCT, Cost, WrongAnswerError, launch
from benches.table.cases import Case, Story
from benches.table.homes import Home, evict, files_under
from benches.table.results import Way

Failure = ChildProcessError | TimeoutError | WrongAnswerError


def run_story(
    story: Story, home: Home, way: Way, seconds_for: Callable[[Case], float]
) -> Iterator[tuple[Case, Cost | Failure]]:
    """Ends at the first failure, or at the first case that is given no time."""
    with tempfile.TemporaryDirectory(dir=home.path.parent) as folder:
        scratch = Path(folder)
        if way is not Way.COLD:
            home.warm()
        with story.stage(home, scratch) as staged:
            for case in story.cases:
                if way is Way.API and not case.api:
                    continue
                if (seconds := seconds_for(case)) <= 0:
                    return
                if way is Way.COLD:
                    home.evict()
                    evict(files_under(scratch))
                try:
                    yield case, _run(case, home, way, staged, scratch, seconds)
                except (ChildProcessError, TimeoutError, WrongAnswerError) as failure:
                    yield case, failure
                    return


def _run(case: Case, home: Home, way: Way, staged: Path, scratch: Path, seconds: float) -> Cost:
    names = {
        "SESSION": home.session.sessions[0],
        "PROJECT": home.project,
        "MOVED": f"{home.project}-moved",
        "TARGET": "codex" if home.session.path.startswith(".claude") else "claude-code",
        "NEW": str(scratch / "new"),
    }
    environment = {
        "HOME": str(staged),
        "XDG_CACHE_HOME": str(scratch / "cache"),
        "XDG_STATE_HOME": str(scratch / "state"),
        "TMPDIR": str(scratch),
    }
    argv = _api_argv(case, names) if way is Way.API else _command_argv(case, names)
    output, folder = scratch / "stdout", home.project if os.path.isdir(home.project) else scratch
    run = launch(argv, output, environment, folder, seconds=seconds)
    try:
        answer = int(output.read_bytes()) if way is Way.API else _answer(case, output)
    except (LookupError, TypeError, ValueError, msgspec.DecodeError) as error:
        raise WrongAnswerError(f"its output has no answer: {error!r}") from error
    if case.exactly and answer != case.exactly(home):
        raise WrongAnswerError(f"it gave {answer:,}, not {case.exactly(home):,}")
    if answer < case.least(home):
        raise WrongAnswerError(f"it gave {answer:,}, less than {case.least(home):,}")
    return Cost(run.wall_seconds, run.cpu_seconds, run.peak_bytes)


def _command_argv(case: Case, names: dict[str, str]) -> list[str]:
    argv = [PRODUCT, *(names.get(word, word) for word in case.command.split())]
    if case.until:
        return [*ON_TERMINAL, case.until, *argv]
    return argv if case.command == "--help" else [*argv, "--json"]


def _api_argv(case: Case, names: dict[str, str]) -> list[str]:
    lines = ["import recover_fast as rf", *(f"{name} = {value!r}" for name, value in names.items())]
    if "vault" in str(case.api):
        lines.append("vault = rf.Settings.load(vault=NEW)")
    return [sys.executable, "-P", "-c", "\n".join([*lines, f"print(int({case.api}))"])]


def _answer(case: Case, output: Path) -> int:
    if isinstance(case.answer, bytes):
        return _occurrences(case.answer, output)
    document = msgspec.json.decode(output.read_bytes())
    if callable(case.answer):
        return case.answer(document)
    value = reduce(getitem, case.answer.split("."), document)
    return len(value) if isinstance(value, list | dict | str) else int(value)


def _occurrences(text: bytes, path: Path) -> int:
    """In pieces, since `show` prints gigabytes."""
    count, tail = 0, b""
    with path.open("rb") as file:
        while piece := file.read(1 << 20):
            count += (tail + piece).count(text)
            tail = piece[1 - len(text) :]
    return count
