"""Keeps Codex whole when a rollout's bytes move.

A fork or a revert names the place where it leaves its base twice: as an ordinal, and as a byte
offset. Codex goes by the offset alone, so each is worked out afresh from its ordinal.
"""

import sys
from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property

from msgspec import Struct

from recover_fast.clients.codex import CodexFacts, rollout_id
from recover_fast.clients.codex.display import DisplayCache
from recover_fast.clients.codex.headers import HeaderFacts, read_headers
from recover_fast.clients.codex.offsets import (
    AsItIs,
    Repointed,
    lines_of,
    offsets_of,
    ordinals_in,
    true_offset,
)
from recover_fast.clients.codex.places import home_for, rollouts_around
from recover_fast.clients.rewriting import Content
from recover_fast.errors import RecoverFastError
from recover_fast.model import Stamp
from recover_fast.system.editing import replace_content
from recover_fast.system.journal import Plan
from recover_fast.system.native import stored_records
from recover_fast.system.settings import Settings


class Fork(Struct, frozen=True):
    path: str
    stamp: Stamp
    ordinal: int
    """The first of the base that is no part of the fork's history."""
    offset: int | None


class Forks:
    """The forks in the Codex home of one rollout. Make a new one after applying a plan."""

    def __init__(self, rollout: str, settings: Settings) -> None:
        self._home = home_for(rollout, settings)
        self._rollout = rollout
        self._settings = settings

    def of(self, path: str) -> list[Fork]:
        """Those that point straight into this rollout."""
        return self._by_base.get(rollout_id(path) or "", [])

    def below(self, path: str) -> list[Fork]:
        """Those, and their forks in turn, each after its base."""
        found, seen = list(self.of(path)), {path}
        for fork in found:
            if fork.path not in seen:
                seen.add(fork.path)
                found += self.of(fork.path)
        return found

    def base_of(self, header: HeaderFacts) -> str | None:
        """The rollout that a header points into, if there is one."""
        return self.rollouts.get(header.base.lower()) if header.base else None

    def bases(self, path: str) -> dict[str, int]:
        """The rollouts that hold its earlier history, each with the first ordinal not taken."""
        found: dict[str, int] = {}
        end = sys.maxsize
        while True:
            ((_, facts),) = read_headers([path], self._settings)
            base = self.base_of(facts)
            if base is None or base in found:
                return found
            path, end = base, end if facts.base_ordinal is None else min(end, facts.base_ordinal)
            found[base] = end

    def replace(
        self, plan: Plan, contents: Mapping[str, Content], *, shows_the_same: bool = False
    ) -> None:
        """Give rollouts new content, and put the display cache and every fork in step with them.

        The content of one that has forks is read twice. Records that stay must keep their ordinals.
        If it `shows_the_same` the display cache is kept, as that of a base always is: a fork shows
        its base's rows, but never fills them.
        """
        pending = dict(contents)
        affected = {*contents, *(fork.path for path in contents for fork in self.below(path))}
        # A base has more forks below it than any of them has, and so comes first.
        for path in sorted(affected, key=lambda path: (-len(self.below(path)), path)):
            if path not in pending:
                continue
            stamp, content = pending.pop(path)
            replace_content(plan, path, stamp, content)
            if shows_the_same or path not in contents or self.of(path):
                offsets = self.move_display(plan, path, content)
            else:
                self.forget_display(plan, path)
                offsets = {}
            for fork in self.of(path):
                if offsets[fork.ordinal] != fork.offset or fork.path in pending:
                    as_it_is = AsItIs(fork.path, self._settings)
                    stamp, own = pending.get(fork.path, (fork.stamp, as_it_is))
                    pending[fork.path] = stamp, Repointed(own, offsets[fork.ordinal])

    def realign(self, plan: Plan, path: str) -> None:
        """For a fork that was away while its base was rewritten. Raises OSError."""
        ((reading, facts),) = read_headers([path], self._settings)
        base = self.base_of(facts)
        if not (base and reading.stamp) or facts.base_ordinal is None:
            return
        offset = true_offset(base, facts.base_ordinal, facts.base_offset, self._settings)
        if offset == facts.base_offset or any(step.path == path for step in plan.files):
            return
        if self.end_of(base) < facts.base_ordinal:  # A new offset would hide that from `check`.
            self._settings.warn(
                f"{base} lacks turns that its fork {path} began from. Run `recover-fast check`."
            )
            return
        content = Repointed(AsItIs(path, self._settings), offset)
        self.replace(plan, {path: (reading.stamp, content)}, shows_the_same=True)

    def move_display(self, plan: Plan, path: str, content: Iterable[bytes]) -> dict[int, int]:
        """Point the display cache into `content`. Returns its offsets, those for forks included."""
        marks = self._cache.marks(path) if self._cache else []
        offsets = offsets_of(
            {*(m.ordinal for m in marks), *(f.ordinal for f in self.of(path))}, content
        )
        for mark in marks:  # Those that stay too, since the plan may have moved them already.
            values = {mark.column: offsets[mark.ordinal]}
            plan.update_rows(mark.database, mark.table, mark.key, values)
        return offsets

    def end_of(self, path: str) -> int:
        """The ordinal that Codex will give to the rollout's next record. Raises OSError."""
        end = 0
        for ordinal in self._ordinals_in(path):
            end = max(end, ordinal + 1) if ordinal >= 0 else end + 1  # A repair numbers that one.
        return end

    def only_displayed(self, path: str) -> bytes:
        """As JSON Lines, what the display cache has of records that the rollout has lost."""
        items = self._cache.items(path) if self._cache else {}
        for ordinal in self._ordinals_in(path) if items else ():
            items.pop(ordinal, None)
        return "".join(f"{items[ordinal]}\n" for ordinal in sorted(items)).encode()

    def refit_display(self, plan: Plan, path: str) -> None:
        """For a rollout that has lost records. A base keeps the rows that its forks show."""
        if self._cache and self.of(path):
            self.move_display(plan, path, lines_of(path, self._settings))
            self._cache.rewind(plan, path, self.end_of(path))
        elif self._cache:
            self._cache.forget(plan, path, refillable=False)

    def forget_display(self, plan: Plan, path: str) -> None:
        if self._cache:
            self._cache.forget(plan, path)

    @cached_property
    def rollouts(self) -> dict[str, str]:
        """Each rollout's path by its id."""
        return rollouts_around(self._rollout, self._settings)

    @cached_property
    def _cache(self) -> DisplayCache | None:
        try:
            return DisplayCache(self._home, self._settings) if self._home else None
        except (OSError, ValueError) as error:
            raise RecoverFastError(
                "database_refused",
                f"Codex's display cache in {self._home} cannot be read: {error}.",
                "Close Codex and move thread_history_*.sqlite* away; Codex makes it again.",
            ) from error

    def _ordinals_in(self, path: str) -> Iterator[int]:
        """Of the records that are whole, which are those that a repair keeps."""
        return ordinals_in(stored_records(path, CodexFacts, self._settings))

    @cached_property
    def _by_base(self) -> dict[str, list[Fork]]:
        paths = list(self.rollouts.values())
        summaries = read_headers(paths, self._settings)
        by_base: dict[str, list[Fork]] = {}
        for path, (reading, facts) in zip(paths, summaries, strict=True):
            if reading.stamp and facts.base and facts.base_ordinal is not None:
                fork = Fork(path, reading.stamp, facts.base_ordinal, facts.base_offset)
                by_base.setdefault(facts.base.lower(), []).append(fork)
        return by_base
