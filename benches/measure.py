"""Times whole processes side by side, once each has shown that it gives the right answer."""

import os
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median

import msgspec
from msgspec import Struct

LAUNCHER = (sys.executable, "-I", "-S", str(Path(__file__).with_name("launch.py")))
PRODUCT = str(Path(sys.executable).with_name("recover-fast"))
WORK_FOLDER = Path(__file__).resolve().parents[1] / ".benchmarks"
TIMEOUT_SECONDS = 900
NEW_PATH = "<new path>"
"""In a command, stands for a path that does not exist yet and is removed after the run."""

METHOD = """\
Times are medians of interleaved runs of the whole process, with a warm page cache and an empty
HOME. Peak memory is resident memory, mapped files included, from one more run that is not timed.
On Linux it is the sum over a contender's processes, so pages that they share count in each;
elsewhere it is that of the largest process."""


class WrongAnswerError(Exception):
    """A contender ran to its end, but its output is not what the manifest says."""


class Contender(Struct, frozen=True):
    name: str
    argv: Sequence[str]
    check: Callable[[bytes], None]
    """Given the standard output; raises `WrongAnswerError`."""
    ours: bool = False
    warm_cache: bool = False
    """Run it once beforehand in the same HOME, so that it finds its own cache filled."""
    prepare: Callable[[Path], None] | None = None
    """Fills the empty HOME before each run, untimed: for a command that alters what it reads."""


class Cost(Struct, frozen=True):
    wall_seconds: float
    cpu_seconds: float
    peak_bytes: int


class Run(Cost, frozen=True):
    exit_code: int


class Outcome(Struct):
    name: str
    ours: bool
    cost: Cost | None = None
    """None if it failed."""
    all_wall_seconds: list[float] = []
    failure: str | None = None
    wrong_answer: bool = False

    @property
    def acceptable(self) -> bool:
        """A peer that cannot cope is a result. A wrong answer, or a failure of ours, is a bug."""
        return not self.wrong_answer and not (self.ours and self.failure)


def race(contenders: Sequence[Contender], runs: int) -> list[Outcome]:
    outcomes = [Outcome(contender.name, contender.ours) for contender in contenders]
    done: list[list[Run]] = [[] for _ in contenders]
    # The first round also warms the page cache. Taking turns spreads a noisy moment over everyone.
    for mode in ("memory", *["time"] * runs):
        for contender, outcome, results in zip(contenders, outcomes, done, strict=True):
            if outcome.failure is None:
                try:
                    results.append(_run(contender, mode))
                except (ChildProcessError, TimeoutError) as error:
                    outcome.failure = str(error)
                except (WrongAnswerError, msgspec.DecodeError) as error:
                    outcome.failure, outcome.wrong_answer = f"wrong answer: {error}", True
    for outcome, results in zip(outcomes, done, strict=True):
        if outcome.failure is None:
            watched, *timed = results
            outcome.all_wall_seconds = [run.wall_seconds for run in timed]
            cpu = median(run.cpu_seconds for run in timed)
            outcome.cost = Cost(median(outcome.all_wall_seconds), cpu, watched.peak_bytes)
    return outcomes


def _run(contender: Contender, mode: str) -> Run:
    with tempfile.TemporaryDirectory(prefix="recover-fast-run-") as scratch:
        home, output = Path(scratch, "home"), Path(scratch, "stdout")
        home.mkdir()
        if contender.prepare:
            contender.prepare(home)
        argv = [f"{scratch}/new" if word == NEW_PATH else word for word in contender.argv]
        for _ in range(1 + contender.warm_cache):
            run = launch(argv, output, {"HOME": str(home)}, scratch, mode=mode)
        contender.check(output.read_bytes())
    return run


def launch(
    argv: Sequence[str],
    output: Path,
    environment: dict[str, str],
    folder: str | Path,
    *,
    mode: str = "time",
    seconds: float = TIMEOUT_SECONDS,
) -> Run:
    """Raises TimeoutError, or ChildProcessError for any exit code but 0."""
    launched = subprocess.run(
        [*LAUNCHER, mode, str(seconds), str(output), *argv],
        env={"PATH": os.environ["PATH"], "LANG": "C.UTF-8", **environment},
        cwd=folder,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        check=True,
    )
    run = msgspec.json.decode(launched.stdout, type=Run)
    if run.exit_code == -signal.SIGALRM:
        raise TimeoutError(f"stopped after {seconds:.0f} s")
    if run.exit_code:
        how = f"exit {run.exit_code}" if run.exit_code > 0 else f"signal {-run.exit_code}"
        with output.open("rb") as file:
            printed = file.read(300)
        # A traceback ends with its cause; the product prints its refusal as a JSON document.
        said = launched.stderr.strip().rpartition(b"\n")[2] or b" ".join(printed.split())
        raise ChildProcessError(f"{how}: {said.decode(errors='replace')[:300]}")
    return run
