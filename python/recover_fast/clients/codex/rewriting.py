"""A rollout's forks and its display cache point into it by byte offsets, and change with it."""

import os
from collections import defaultdict
from collections.abc import Mapping, Sequence

from recover_fast.clients.codex import rollout_id
from recover_fast.clients.codex.forks import Forks
from recover_fast.clients.codex.offsets import offsets_of, whole_lines
from recover_fast.clients.codex.places import home_for
from recover_fast.clients.rewriting import Content, Rewriter
from recover_fast.system.journal import Change, Plan, history
from recover_fast.system.settings import Settings


class CodexRewriter(Rewriter):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._forks: dict[str, Forks] = {}

    def forks_around(self, path: str) -> Forks:
        home = home_for(path, self.settings) or os.path.dirname(path)
        if home not in self._forks:
            self._forks[home] = Forks(path, self.settings)
        return self._forks[home]

    def bound_to(self, path: str) -> Sequence[str]:
        return [fork.path for fork in self.forks_around(path).below(path)]

    def replace(
        self, plan: Plan, contents: Mapping[str, Content], *, shows_the_same: bool = False
    ) -> None:
        by_home: defaultdict[Forks, dict[str, Content]] = defaultdict(dict)
        for path, content in contents.items():
            by_home[self.forks_around(path)][path] = content
        for forks, own in by_home.items():
            forks.replace(plan, own, shows_the_same=shows_the_same)

    def complete_reversal(self, plan: Plan, change: Change) -> None:
        """Codex may since have forked a rollout, or cached it, by offsets that would go stale."""
        planned = {step.path for step in plan.files}
        reversed_in_cache = {step.key.get("thread_id") for step in plan.rows}
        for step in plan.files:
            if not (step.stamp and rollout_id(step.path)):
                continue
            forks = self.forks_around(step.path)
            others = [fork for fork in forks.of(step.path) if fork.path not in planned]
            newer = [fork for fork in others if fork.stamp.mtime_ns > change.time_ns]
            content = whole_lines(step.chunks() if step.chunks else ())
            if step.chunks and (change.command == "slim" or forks.of(step.path)):
                offsets = forks.move_display(plan, step.path, content)
            else:
                offsets = offsets_of({fork.ordinal for fork in newer}, content)
                if rollout_id(step.path) not in reversed_in_cache:
                    forks.forget_display(plan, step.path)
            for fork in newer:
                if offsets[fork.ordinal] != fork.offset:
                    raise history.altered_error(
                        change, f"{fork.path} has been forked from it since"
                    )


REWRITER = CodexRewriter
