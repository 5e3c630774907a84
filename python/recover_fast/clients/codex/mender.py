"""Why Codex may not list or resume a thread, and where it belongs."""

import contextlib
import os
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

from recover_fast.clients.codex import Codex, home_of, problems, rollout_id
from recover_fast.clients.codex.display import DisplayCache
from recover_fast.clients.codex.forks import Forks
from recover_fast.clients.codex.headers import new_thread_id
from recover_fast.clients.codex.index import (
    DEFAULT_PROVIDER,
    Index,
    Row,
    configured_provider,
    indexed_path,
)
from recover_fast.clients.codex.offsets import true_offset
from recover_fast.clients.codex.places import dated_path, home_for
from recover_fast.clients.codex.screening import CodexScreen
from recover_fast.clients.common.problems import MISSING_PROJECT, Problem
from recover_fast.clients.mender import Case, Destination, Mender, Wishes, bloat
from recover_fast.errors import RecoverFastError, reason_of, refusing_os_errors
from recover_fast.model import Kind, Reading, Session, Transcript
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.common.treatment import Treatment
    from recover_fast.clients.common.violations import Violation
    from recover_fast.clients.reading import ReadContext


class _Home:
    """What surrounds the rollouts of one home, or of one folder that lies in none."""

    def __init__(self, rollout: str, settings: Settings) -> None:
        self.path = home_for(rollout, settings)
        self.forks = Forks(rollout, settings)
        self.provider = configured_provider(self.path) if self.path else DEFAULT_PROVIDER
        self._settings = settings

    @cached_property
    def databases(self) -> tuple[Index, DisplayCache] | Problem | None:
        if self.path is None:
            return None
        try:
            index = Index(self.path, self._settings)
            cache = DisplayCache(self.path, self._settings)
        except (OSError, ValueError) as error:
            return problems.UNREADABLE_INDEX.filled(path=self.path, reason=reason_of(error))
        return (index, cache) if index.path else problems.NO_INDEX


class CodexMender(Mender):
    can_repair = True
    adapter: Codex

    def __init__(self, adapter: Codex, settings: Settings) -> None:
        super().__init__(adapter, settings)
        self._facts: dict[str, CodexScreen] = {}
        self._homes: dict[str, _Home] = {}
        self._true_bases: dict[str, dict[str, object]] = {}
        """For each fork that points elsewhere, the `history_base` that it should have."""
        self._copy_ids: dict[str, str] = {}

    def _home(self, path: str) -> _Home:
        key = home_of(path) or os.path.dirname(path)
        if key not in self._homes:
            self._homes[key] = _Home(path, self.settings)
        return self._homes[key]

    def screen(self, paths: Sequence[str]) -> list[Transcript]:
        def keep(path: str, reading: Reading, facts: CodexScreen) -> Transcript:
            self._facts[path] = facts
            transcript = self.adapter.identify(path, reading, facts)
            if self._points_astray(path) or facts.is_suspect(transcript.session_id):
                self.suspects.add(path)
            return transcript

        return self.scan(paths, CodexScreen, keep)

    def _base(self, path: str) -> str | None:
        facts = self._facts[path]
        return self._home(path).forks.base_of(facts) if facts.base else None

    def _points_astray(self, path: str) -> bool:
        facts = self._facts[path]
        if (base := self._base(path)) and facts.base_ordinal is not None:
            with contextlib.suppress(OSError):  # The base's own check says so.
                offset = true_offset(base, facts.base_ordinal, facts.base_offset, self.settings)
                if offset != facts.base_offset:
                    # Ordinals that a base has lost from its end will go to its next turns.
                    end = self._home(path).forks.end_of(base)
                    self._true_bases[path] = {
                        "thread_id": facts.base,
                        "end_ordinal_exclusive": min(facts.base_ordinal, end),
                        "end_byte_offset": offset,
                    }
        return path in self._true_bases

    def diagnose(self, path: str, wishes: Wishes) -> "Treatment":
        from recover_fast.clients.codex.diagnosis import Diagnosis, Orders

        if wishes.branch is not None or wishes.move_to:
            raise RecoverFastError(
                "not_for_this_client",
                "--branch and --move-to are for Claude Code sessions.",
                "`show --branch` reads an undone branch, and `relink` moves a project.",
            )
        if path not in self._facts:
            self.screen([path])
        orders = Orders(
            default_provider=self._home(path).provider,
            header=self._header_changes(path, wishes),
            drop_reasoning=wishes.drop_reasoning,
            add_events=wishes.unhide and _shows_nothing(self._facts[path]),
        )
        diagnosis = Diagnosis(path, orders, self.settings)
        treatment, renumbered = diagnosis.treatment, diagnosis.first_renumbered
        if path in self._true_bases and treatment.lines:
            treatment.note(problems.STALE_BASE_OFFSET, 0)
        if renumbered is not None and not wishes.copy:
            for fork in self._home(path).forks.of(path):
                if fork.ordinal > renumbered:
                    treatment.refusal = RecoverFastError(
                        "fork_would_break",
                        f"{path} needs new ordinals, but {fork.path} relies on the old ones.",
                        "Add --copy to repair it as a new session, and leave both as they are.",
                    )
        return treatment

    def _header_changes(self, path: str, wishes: Wishes) -> dict[str, object]:
        facts, provider = self._facts[path], self._home(path).provider
        changes: dict[str, object] = {}
        if path in self._true_bases:
            changes["history_base"] = self._true_bases[path]
        if wishes.unhide:
            from recover_fast.clients.codex.cures import unhidden_header

            changes |= unhidden_header(facts, provider)
        if wishes.copy:
            thread_id = self._copy_ids[path] = new_thread_id(os.urandom(16), datetime.now(UTC))
            changes["id"] = changes["session_id"] = thread_id
            if facts.base and not self._base(path):
                changes["history_base"] = None
        return changes

    def own_folder(self, path: str) -> str:
        """Outside `sessions`, where Codex takes any name that looks like a rollout's for one."""
        home = self._home(path).path
        name = rollout_id(path) or os.path.basename(super().own_folder(path))
        return os.path.join(home, "repairs", name) if home else super().own_folder(path)

    def violations(self, path: str, context: "ReadContext") -> Iterator["Violation"]:
        from recover_fast.clients.codex.validation import field_violations

        return field_violations(path, context)

    def circumstances(self, session: Session, *, named: bool) -> Iterator[Problem]:
        facts, home = self._facts[session.path], self._home(session.path)
        yield from bloat(session.transcripts[0].reading.bytes, facts.bytes_by_cause)
        if facts.base and not self._base(session.path):
            yield problems.MISSING_BASE.filled(base=facts.base)
        if named and facts.encrypted:
            yield problems.ENCRYPTED_REASONING
        if self._proper_path(session) != session.path:
            yield problems.WRONG_NAME
        row = None
        if isinstance(home.databases, tuple):
            row = home.databases[0].rows.get(session.id)
            yield from self._in_databases(session, *home.databases)
        elif home.databases and session.kind is Kind.MAIN:
            yield home.databases
        if session.kind is Kind.MAIN:
            yield from self._filtered_out(session, row)

    def _in_databases(
        self, session: Session, index: Index, cache: DisplayCache
    ) -> Iterator[Problem]:
        row, is_listable = index.rows.get(session.id), self._is_listable(session)
        if row is None:
            if is_listable and index.is_filled:
                yield problems.MISSING_ROW
        else:
            if not row.leads_to(self._indexed_path(session, row)):
                yield problems.STALE_PATH.filled(path=row.rollout_path)
            if is_listable and row.preview == "":
                yield problems.BLANK_ROW
        if _outruns(cache, session):
            yield problems.STALE_DISPLAY

    def _filtered_out(self, session: Session, row: Row | None) -> Iterator[Problem]:
        facts, current = self._facts[session.path], self._home(session.path).provider
        if session.archived:
            yield problems.ARCHIVED
        if ((row and row.source) or facts.source or "cli") not in problems.LISTED_SOURCES:
            yield problems.HEADLESS
        own = row.model_provider if row else facts.provider or current
        if own != current:
            yield problems.OTHER_PROVIDER.filled(own=own or "unnamed", current=current)
        if _shows_nothing(facts):
            yield problems.NO_PROMPT_EVENTS
        if facts.last_cwd and not self.is_folder(facts.last_cwd.removeprefix("\\\\?\\")):
            yield MISSING_PROJECT.filled(cwd=facts.last_cwd)

    def _is_listable(self, session: Session) -> bool:
        return session.kind is Kind.MAIN and any(t.title for t in self.adapter.in_order(session))

    def _indexed_path(self, session: Session, row: Row) -> str:
        """Of a thread's files, the row says which one is current."""
        wanted = rollout_id(row.rollout_path.replace("\\", os.sep))
        if wanted == rollout_id(session.path):
            return indexed_path(session.path)
        path = self._home(session.path).forks.rollouts.get(wanted or "", "")
        return indexed_path(path if self.adapter.session_in(path) == session.id else session.path)

    def _proper_path(self, session: Session) -> str:
        """Its own, unless it lies in a home under a name that Codex does not take."""
        home = self._home(session.path).path
        if not home or rollout_id(session.path):
            return session.path
        path = dated_path(home, session.id, session.started_at or datetime.now(UTC))
        if rollout_id(path) != session.id or session.id in self._home(path).forks.rollouts:
            return session.path
        return path + ".zst" * session.path.endswith(".zst")

    def place(self, plan: Plan, case: Case) -> Destination:
        from recover_fast.clients.codex import cures

        session, home = case.session, self._home(case.session.path)
        target = Destination(session.id, self._proper_path(session))
        if case.wishes.copy and case.treatment:
            target = cures.as_copy(session, case.treatment, self._copy_ids[session.path], home.path)
        elif target.path != session.path:
            plan.move(session.path, target.path)
        if not isinstance(home.databases, tuple):
            return target
        index, facts = home.databases[0], self._facts[session.path]
        if (row := index.rows.get(target.id)) is not None:
            is_renamed = case.cures(problems.WRONG_NAME)
            path = indexed_path(target.path) if is_renamed else self._indexed_path(session, row)
            index.update(plan, session.id, **cures.row_changes(self, case, path, home.provider))
        elif thread := cures.new_row(self, case, target, facts, home.provider):
            index.register(plan, thread)
        if case.wishes.copy:
            return target
        with refusing_os_errors():
            saved = cures.refit_display(self, plan, case, home.forks)
        return Destination(target.id, target.path, saved)


def _shows_nothing(facts: CodexScreen) -> bool:
    is_legacy_main = facts.headers and not facts.is_paginated and not facts.subagent_id
    return bool(is_legacy_main and facts.answers and not facts.legacy_prompt)


def _outruns(cache: DisplayCache, session: Session) -> bool:
    return bool(cache.read_up_to) and any(
        (cache.read_up_to.get(rollout_id(t.path) or "") or 0) > t.reading.bytes
        for t in session.transcripts
        if not (t.reading.faults and (t.reading.faults.changed or t.reading.faults.error))
    )


MENDER = CodexMender
