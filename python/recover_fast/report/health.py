"""What `check` found, summed up, and what the clients' clean-ups will take."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime

from msgspec import Struct

from recover_fast.clients.mender import DAY_SECONDS, Expiry
from recover_fast.clients.problems import CLEAN_UP, Problem, Severity
from recover_fast.mending.examining import Examined
from recover_fast.model import Kind, Session

_DEADLINES = {
    0: "On the next run",
    7: "Within 7 days",
    14: "In 8 to 14 days",
    30: "In 15 to 30 days",
}


class Ailment(Struct):
    problem: Problem
    """As it reads for the first of the sessions."""
    sessions: list[Session]


class Health(Struct):
    sound: int = 0
    noticed: int = 0
    broken: int = 0
    """These three count subagents too."""
    ailments: dict[tuple[Severity, str], Ailment] = {}

    def add(self, examined: Examined) -> None:
        found = [*(each.problem for each in examined.faults), *examined.circumstances]
        # The clean-up has a section of its own.
        problems = {(p.severity, p.code): p for p in reversed(found) if p.code != CLEAN_UP.code}
        for key, problem in problems.items():
            self.ailments.setdefault(key, Ailment(problem, [])).sessions.append(examined.session)
        if any(severity is Severity.ERROR for severity, _ in problems):
            self.broken += 1
        elif problems:
            self.noticed += 1
        else:
            self.sound += 1

    @property
    def worst_first(self) -> list[Ailment]:
        return sorted(
            self.ailments.values(),
            key=lambda each: (each.problem.severity is Severity.NOTICE, -len(each.sessions)),
        )


class Doomed(Struct, frozen=True, gc=False):
    session: Session
    expiry: Expiry
    bytes: int
    """With its subagents, which go when it does."""

    @property
    def due_at(self) -> datetime | None:
        """None if that time has passed."""
        due = self.expiry.due
        return datetime.fromtimestamp(due, UTC) if due > time.time() else None


class Deadline(Struct):
    label: str
    sessions: int = 0
    bytes: int = 0


class CleanUp(Struct, frozen=True):
    doomed: list[Doomed]
    """Those that go within 30 days, soonest first."""
    deadlines: list[Deadline]
    later: int
    archived: int
    rules: list[Expiry]
    """One for each client that cleans up."""


def own_and_subagents_bytes(sessions: Iterable[Session]) -> Counter[tuple[str, str]]:
    """By client and id."""
    sizes: Counter[tuple[str, str]] = Counter()
    for session in sessions:
        sizes[session.client, session.id] += session.bytes
        if session.kind is Kind.SUBAGENT and session.parent_id:
            sizes[session.client, session.parent_id] += session.bytes
    return sizes


def clean_up(unarchived: list[Doomed], archived: list[Doomed]) -> CleanUp:
    now, limits = time.time(), list(_DEADLINES)
    deadlines, doomed = [Deadline(label) for label in _DEADLINES.values()], []
    for each in sorted(unarchived, key=lambda each: each.expiry.due):
        at = bisect_left(limits, (each.expiry.due - now) / DAY_SECONDS)
        if at < len(deadlines):
            deadlines[at].sessions += 1
            deadlines[at].bytes += each.bytes
            doomed.append(each)
    rules = {each.expiry.client: each.expiry for each in (*unarchived, *archived)}
    return CleanUp(
        doomed, deadlines, len(unarchived) - len(doomed), len(archived), [*rules.values()]
    )
