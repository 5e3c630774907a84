"""One or more invocations of every command, each of which has work to do in a prepared `Sample`."""

import shlex
import signal
from dataclasses import dataclass

from tests.strength import sample as ids
from tests.strength.terminal import CTRL_C, PROMPT


@dataclass(frozen=True)
class Invocation:
    line: str
    """As typed. `{MAIN}` stands for an id of `sample.py`, and `{out}` for a path of the sample."""
    code: int = 0
    """The exit code in the sample as it is."""
    writes: bool = False
    """Whether it makes or changes files other than the cache."""
    exchanges: tuple = ()
    """With these it runs on a terminal: see `converse`."""

    def __str__(self):
        return self.line

    def arguments(self, sample):
        return [word.format(**vars(ids) | vars(sample)) for word in shlex.split(self.line)]


def _writing(line, code=0):
    return Invocation(line, code, writes=True)


INVOCATIONS = (
    _writing("demo"),
    Invocation("doctor --clients"),
    Invocation("guide"),
    Invocation("completion bash"),
    Invocation("scan"),
    Invocation("list --all"),
    Invocation("show {MAIN} --full"),
    _writing("show {THREAD} --output {out}/thread.md"),
    Invocation("search tide"),
    _writing("report --output {out}/report.html"),
    Invocation("secrets"),
    Invocation("browse", 2),  # It needs a terminal.
    Invocation("discover"),
    Invocation("inspect --project {project} --annotations {annotations}"),
    Invocation("review --project {project}", 2),  # It needs a terminal.
    _writing("build --project {project} --annotations {annotations} --output {out}/bundle"),
    Invocation("verify --bundle {bundle} --check-sources"),
    _writing("files --project {project} --output {out}/files"),
    _writing("salvage --output {out}/salvaged"),
    Invocation("check", 1),
    _writing("repair {TORN} --apply"),
    _writing("slim {BLOATED} --apply"),
    _writing("relink {old} {new} --apply"),
    _writing("undo --apply"),
    Invocation("resume {MAIN}"),
    _writing("migrate {MAIN} --to codex"),
    _writing("pack {THREAD} {out}/thread.pack.json"),
    _writing("unpack {pack} --to claude"),
    _writing("handoff {MAIN} --to codex --yes"),
    _writing("project init"),
    Invocation("project status"),
    Invocation("project find"),
    _writing("project describe {MAIN} Tides"),
    _writing("project link {MOVED}"),
    _writing("project ignore {MOVED}"),
    _writing("project hide {MAIN}"),
    _writing("project unhide --all"),
    _writing("project forget --apply"),
    _writing("context build --thread {THREAD} --yes"),
    Invocation("context list"),
    Invocation("context path"),
    Invocation("context search October"),
    _writing("context delete --yes"),
    _writing("archive init --output {out}/config.toml"),
    _writing("archive export --apply"),
    _writing("archive prune --older-than 1 --apply"),
    _writing("archive run --older-than 1 --apply"),
    _writing("archive restore {PRUNED} --apply"),
    Invocation("archive verify"),
    Invocation("archive schedule --scheduler cron"),  # With --apply it would change this machine.
)

SEARCHING = Invocation(
    "browse", 130, exchanges=(("tide-tables", "/Spring tides."), ("Noted.", CTRL_C))
)
MIGRATING = Invocation(
    "browse --project {old}",
    130,
    writes=True,
    exchanges=(("It is.", "m"), ("choose", "1"), ("do it", "y"), ("Migrated", signal.SIGINT)),
)
REVIEWING = Invocation(
    "review --project {project}",
    writes=True,
    exchanges=tuple((PROMPT, f"{answer}\n") for answer in ("t", "a", "f", "y", "q")),
)
AT_A_TERMINAL = (SEARCHING, MIGRATING, REVIEWING)


def starting(*starts):
    """The invocations whose first words are one of these."""
    return [each for each in INVOCATIONS for start in starts if f"{each} ".startswith(f"{start} ")]
