"""What the contract suite knows about each client.

Every module here has `CASES`, a list of `Case`, and is collected without being named anywhere.
"""

import importlib
import pkgutil
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum
from pathlib import Path

import pytest

from recover_fast.model import Client, Kind
from tests.support import FIXTURES, copy_sample, needs_samples


class Unstated(Enum):
    UNSTATED = "unstated"


UNSTATED = Unstated.UNSTATED
"""The case makes no claim about this field. None, by contrast, claims that there is no value."""


@dataclass(frozen=True)
class Starts:
    """Stands for any text that starts this way."""

    prefix: str

    def __eq__(self, other):
        return isinstance(other, str) and other.startswith(self.prefix)

    def __hash__(self):
        return hash(self.prefix)


Text = str | Starts


@dataclass(frozen=True, kw_only=True)
class Expected:
    """One session. Unless a field says otherwise, it is about the live branch of the main agent."""

    id: str
    prompts: tuple[Text, ...]
    title: Text | Unstated | None = UNSTATED
    cwd: str | Unstated | None = UNSTATED
    kind: Kind = Kind.MAIN
    parent: str | None = None
    forked_from: str | Unstated | None = UNSTATED
    by_reference: bool = False
    """The fork holds no copy of its start, so search finds that only in `forked_from`."""
    archived: bool = False
    rewound: tuple[Text, ...] = ()
    """The prompts on abandoned branches."""
    calls: tuple[str, ...] | int = ()
    """The tools' names in order, or only how many calls there are."""
    results: int | None = None
    """How many calls have a result. None for all of them."""
    failures: int = 0
    """How many results are marked as failed."""
    compactions: int = 0
    answers: tuple[Text, ...] | Unstated = UNSTATED
    thoughts: int | Unstated = UNSTATED
    inline_prompts: tuple[Text, ...] = ()
    """The tasks of subagents whose steps are stored inside this session."""
    inline_calls: int = 0


@dataclass(frozen=True)
class Case:
    """A home that holds one client's files, and every session that is in it."""

    client: Client
    name: str
    lay_out: Callable[[Path], object]
    """Fills an empty home: `Sample`, `Fixture`, or any function."""
    sessions: tuple[Expected, ...]
    credentials: tuple[str, ...] = ()
    """Where, under the home, the client keeps secrets in files. The suite plants them."""
    warns: bool = False
    """Reading these files as they are gives a warning, and should."""

    def __str__(self):
        return f"{self.client}-{self.name}"


def case_of(client, credentials, name, lay_out, *sessions, warns=False):
    return Case(client, name, lay_out, sessions, credentials, warns)


@dataclass(frozen=True)
class Sample:
    """Copies a folder of the client samples to `target` under the home. Skipped without them."""

    source: str
    target: str = "."

    def __call__(self, home):
        if needs_samples.args[0]:
            pytest.skip(needs_samples.kwargs["reason"])
        copy_sample(f"corpus/{self.source}", home / self.target)


@dataclass(frozen=True)
class Fixture:
    """Copies a folder of `fixtures/` to `target` under the home."""

    source: str
    target: str = "."

    def __call__(self, home):
        shutil.copytree(FIXTURES / self.source, home / self.target, dirs_exist_ok=True)


def all_cases():
    names = sorted(module.name for module in pkgutil.iter_modules(__path__))
    return [case for name in names for case in importlib.import_module(f"{__name__}.{name}").CASES]
