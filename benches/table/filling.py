"""Fills the table's empty cells, one home at a time, in the order that makes most of the time."""

import shutil
import tempfile
import time
from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path
from statistics import median

from msgspec import Struct, structs

from benches.measure import Cost
from benches.table.cases import STORIES, Case, Story
from benches.table.homes import Home
from benches.table.results import Cell, Column, Results, Way
from benches.table.running import run_story

QUICK_SECONDS = 0.5
"""A story is run again only while it has taken less than this for each of its cases."""
WEIGHTS = {"few": 0.5, "sqlite": 1.5, "tiny": 1.5, "many": 1.5, "long-lines": 3, "giant": 3}
"""Shares of the time, against 1 for any other home."""
COLD_FIRST = ("scan", "show", "search, rare word", "check")
"""When time is short, these are timed cold before the API is."""


class Request(Struct, frozen=True):
    homes: Sequence[str]
    ways: Collection[Way]
    cases: Collection[str]
    runs: int
    timeout: float
    seconds: float
    """For all homes together."""


def fill(
    results: Results, request: Request, path: Path, data: Path, say: Callable[[str], None]
) -> None:
    end = time.monotonic() + request.seconds
    data.mkdir(parents=True, exist_ok=True)
    for at, name in enumerate(request.homes):
        weights = [WEIGHTS.get(each, 1) for each in request.homes[at:]]
        share = (end - time.monotonic()) * weights[0] / sum(weights)
        with tempfile.TemporaryDirectory(prefix="table-", dir=data) as folder:
            home = Path(folder).resolve() / name
            _Turn(results, request, path, home, time.monotonic() + share, say).take()


class _Turn:
    """One home's share of the time."""

    def __init__(
        self,
        results: Results,
        request: Request,
        path: Path,
        folder: Path,
        end: float,
        say: Callable[[str], None],
    ) -> None:
        self._results, self._request, self._path = results, request, path
        self._folder, self._name, self._end, self._say = folder, folder.name, end, say
        self._home: Home | None = None

    def take(self) -> None:
        def cold_first(story: Story) -> bool:
            return story.cases[0].name in COLD_FIRST

        rounds: list[tuple[Way, list[Story]]] = [
            (Way.COMMAND, list(STORIES)),
            (Way.COLD, [story for story in STORIES if cold_first(story)]),
            (Way.API, list(STORIES)),
            (Way.COLD, [story for story in STORIES if not cold_first(story)]),
        ]
        for way, stories in rounds:
            due = [part for story in stories if (part := self._due(story, way))]
            for story in sorted(due, key=lambda story: sum(map(self._expected, story.cases))):
                if self._seconds_for(story.cases[0]) > 0:
                    self._measure(story, way)

    def _due(self, story: Story, way: Way) -> Story | None:
        """Its cases up to the last one that is wanted and has no cell yet."""
        if way not in self._request.ways or not story.applies_to(self._name):
            return None
        last = 0
        for at, case in enumerate(story.cases, 1):
            cell = self._results.cell(self._name, way, case.name)
            if cell and cell.timed_out and cell.timed_out >= self._request.timeout:
                break
            is_wanted = case.name in self._request.cases and (way is not Way.API or case.api)
            if is_wanted and not (cell and cell.cost):
                last = at
        return structs.replace(story, cases=story.cases[:last]) if last else None

    def _expected(self, case: Case) -> float:
        """From this home's own cell, or that of the home of which it is a multiple. Else 0."""
        usual, _, times = self._name.partition("-x")
        for name, factor in ((self._name, 1), (usual, int(times or 1))):
            if cell := self._results.cell(name, Way.COMMAND, case.name):
                return factor * (cell.cost.wall_seconds if cell.cost else cell.timed_out or 0)
        return 0

    def _seconds_for(self, case: Case) -> float:
        left = self._end - time.monotonic()
        fits = min(self._expected(case), self._request.timeout) < left
        return min(left, self._request.timeout) if fits else 0

    def _measure(self, story: Story, way: Way) -> None:
        costs: defaultdict[str, list[Cost]] = defaultdict(list)
        started = time.monotonic()
        for _ in range(1 if way is Way.COLD else self._request.runs):
            home, is_whole = self._made(), True
            for case, result in run_story(story, home, way, self._seconds_for):
                if isinstance(result, Cost):
                    costs[case.name].append(result)
                    self._note(way, case, _cell(costs[case.name]))
                    continue
                is_whole = False
                if not isinstance(result, TimeoutError):
                    self._note(way, case, Cell(failure=str(result)))
                elif time.monotonic() < self._end:  # Otherwise it is left for the next time.
                    self._note(way, case, Cell(timed_out=self._request.timeout))
            if story.changes_home and not (home.put_back() and is_whole):
                self._home = None
            if not is_whole or time.monotonic() - started > QUICK_SECONDS * len(story.cases):
                break

    def _made(self) -> Home:
        if self._home is None:
            shutil.rmtree(self._folder, ignore_errors=True)
            started, results = time.monotonic(), self._results
            home = self._home = Home(self._name, self._folder, results.scale, results.seed)
            seconds = time.monotonic() - started
            column = Column(home.bytes, len(home.files), home.session.bytes, seconds)
            results.homes.setdefault(self._name, column)
            self._say(f"{self._name}: made {home.bytes / 1e6:,.0f} MB in {seconds:.0f} s")
        return self._home

    def _note(self, way: Way, case: Case, cell: Cell) -> None:
        self._results.homes[self._name].cells.setdefault(way, {})[case.name] = cell
        self._results.save(self._path)
        if cell.runs == 1:
            self._say(f"{self._name}: {case.name} ({way}): {cell} {cell.failure or ''}".rstrip())


def _cell(costs: list[Cost]) -> Cell:
    wall = median(cost.wall_seconds for cost in costs)
    cpu = median(cost.cpu_seconds for cost in costs)
    return Cell(Cost(wall, cpu, max(cost.peak_bytes for cost in costs)), len(costs))
