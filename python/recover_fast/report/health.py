"""What `check` found, summed up."""

from msgspec import Struct

from recover_fast.clients.common.problems import CLEAN_UP, Problem, Severity
from recover_fast.mending.examining import Examined
from recover_fast.model import Session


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
        found = examined.problems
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
