"""The table's homes. Each is made when its turn comes and deleted afterwards."""

import os
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path
from random import Random

from benches import homes
from benches.homes import RARE_MESSAGES, SHAPES, projects
from benches.homes.manifest import FileCounts
from benches.homes.plan import Plan, Thread
from benches.homes.session import Session
from benches.homes.shapes import BRIEF, ORDINARY, PROJECTS
from benches.table import databases, enlarging

Maker = Callable[[Path, float, int], list[FileCounts]]
"""Given a folder that does not exist, a scale and a seed."""

COPIES = 50
_PAGES_PROBED = 200
DATABASE_SESSIONS = 1_200
DATABASE_SESSION_BYTES = 200_000


def _shape(shape: str, home: Path, scale: float, seed: int) -> list[FileCounts]:
    return homes.ensure(home, shape, scale, seed).files


def _few(home: Path, scale: float, seed: int) -> list[FileCounts]:
    clients = ("claude-code", "claude-code", "codex") * 2
    plans = [Plan(client, PROJECTS[0], BRIEF, Thread(100_000)) for client in clients]
    return _in_files(home, seed, plans)


def _codex(home: Path, scale: float, seed: int) -> list[FileCounts]:
    plans = SHAPES["mixed"](Random(f"{seed} codex"), scale)
    for plan in plans:
        plan.client = "codex"
    return _in_files(home, seed, plans)


def _sqlite(home: Path, scale: float, seed: int) -> list[FileCounts]:
    rng = Random(f"{seed} sqlite")
    plans = [
        Plan(client, project, ORDINARY, Thread(int(size * DATABASE_SESSION_BYTES)))
        for _ in range(max(round(DATABASE_SESSIONS * scale / len(databases.PATHS)), 1))
        for project, size in [(rng.choice(PROJECTS), rng.lognormvariate(-0.5, 1))]
        for client in databases.PATHS
    ]
    by_client = [[(n, p) for n, p in enumerate(plans) if p.client == c] for c in databases.PATHS]
    return _written(home, seed, plans, partial(databases.write, home, seed), by_client)


def _more_sessions(shape: str, home: Path, scale: float, seed: int) -> list[FileCounts]:
    return enlarging.more_sessions(home, _shape(shape, home, scale * 10 / COPIES, seed), COPIES)


def _longer_session(home: Path, scale: float, seed: int) -> list[FileCounts]:
    (file,) = _shape("giant", home, scale * 5 / COPIES, seed)
    return [enlarging.longer_session(home, file, COPIES)]


# The quick ones first: the time that they leave over goes to the others.
USUAL: dict[str, Maker] = {
    "few": _few,
    **{shape: partial(_shape, shape) for shape in ("mixed", "dense", "forked")},
    "codex": _codex,
    "sqlite": _sqlite,
    **{shape: partial(_shape, shape) for shape in ("tiny", "many", "long-lines", "giant")},
}
TEN_TIMES: dict[str, Maker] = {
    "mixed-x10": partial(_more_sessions, "mixed"),
    "tiny-x10": partial(_more_sessions, "tiny"),
    "giant-x5": _longer_session,
}
MAKERS = USUAL | TEN_TIMES


def _in_files(home: Path, seed: int, plans: list[Plan]) -> list[FileCounts]:
    return _written(home, seed, plans, partial(_write_files, home, seed), list(enumerate(plans)))


def _write_files(home: Path, seed: int, job: tuple[int, Plan]) -> list[FileCounts]:
    index, plan = job
    session = Session(plan, home, seed, index)
    homes.WRITERS[plan.client](session)
    return session.files


def _written(
    home: Path, seed: int, plans: list[Plan], write: Callable[..., list[FileCounts]], jobs: list
) -> list[FileCounts]:
    for plan in Random(seed).choices(plans, k=RARE_MESSAGES):
        plan.rare_messages += 1
    for name in {plan.project for plan in plans}:
        projects.create(home / "work" / name, seed)
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        return [file for group in pool.map(write, jobs) for file in group]


class Home:
    """A home that commands may change, with the one project and session that they are given."""

    def __init__(self, name: str, path: Path, scale: float, seed: int) -> None:
        self.name, self.path = name, path
        self.files = MAKERS[name](path, scale, seed)
        self.has_files = name != "sqlite"
        sizes: Counter[str] = Counter()
        for file in self.files:
            sizes[file.cwd] += file.bytes
        self.project, _ = sizes.most_common()[len(sizes) // 2]
        own = (file for file in self.files if file.cwd == self.project)
        self.session = next(filter(self._can_resume, sorted(own, key=lambda file: -file.bytes)))
        self._stamps = dict(self._walk())
        self.bytes = sum(size for size, _ in self._stamps.values())
        os.sync()  # Or writing it out would slow the first commands.

    def put_back(self) -> bool:
        """Removes what was added and resets times. False if a file is gone or has another size."""
        found = dict(self._walk())
        for path in found.keys() - self._stamps.keys():
            os.unlink(path)
        for path, (size, written) in self._stamps.items():
            if path not in found or found[path][0] != size:
                return False
            if found[path][1] != written:
                os.utime(path, ns=(written, written))
        return True

    def evict(self) -> None:
        """Drops this home's files, and no others, from the page cache."""
        evict(files_under(self.path))

    def warm(self) -> None:
        if not self._is_cached():
            buffer = bytearray(1 << 20)
            for path in self._stamps:
                with open(path, "rb", buffering=0) as file:
                    while file.readinto(buffer):
                        pass

    def _is_cached(self) -> bool:
        """By a sample of pages: a virtual machine's host can also take them away."""
        if not hasattr(os, "RWF_NOWAIT"):
            return True
        rng, sizes = Random(), [size for size, _ in self._stamps.values()]
        for path in rng.choices(list(self._stamps), sizes, k=_PAGES_PROBED):
            with open(path, "rb", buffering=0) as file:
                place = rng.randrange(self._stamps[path][0])
                try:
                    os.preadv(file.fileno(), [bytearray(1)], place, os.RWF_NOWAIT)
                except OSError:
                    return False
        return True

    def _can_resume(self, file: FileCounts) -> bool:
        if not self.has_files:
            return file.path == databases.PATHS["opencode"]
        with (self.path / file.path).open("rb") as transcript:
            return "/subagents/" not in file.path and b'"subagent"' not in transcript.read(1000)

    def _walk(self) -> Iterator[tuple[str, tuple[int, int]]]:
        for path in files_under(self.path):
            status = os.lstat(path)
            yield path, (status.st_size, status.st_mtime_ns)


def files_under(folder: Path) -> Iterator[str]:
    return (f"{parent}/{name}" for parent, _, names in os.walk(folder) for name in names)


def evict(paths: Iterable[str]) -> None:
    os.sync()  # A page that is still to be written would stay.
    for path in paths:
        descriptor = os.open(path, os.O_RDONLY)
        os.posix_fadvise(descriptor, 0, 0, os.POSIX_FADV_DONTNEED)
        os.close(descriptor)
