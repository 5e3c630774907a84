"""`repair`: one journalled change that mends sessions in place, or writes mended copies."""

import os
from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import StrEnum
from functools import cache, partial

from msgspec import Struct

from recover_fast.clients.common import problems
from recover_fast.clients.common.problems import Problem, Severity
from recover_fast.clients.common.treatment import SET_ASIDE, Treatment
from recover_fast.clients.mender import Case, Destination, Mender, Wishes
from recover_fast.clients.rewriting import Content, rewriter_for
from recover_fast.errors import RecoverFastError
from recover_fast.mending.checking import Finding, findings_of, reference_to
from recover_fast.mending.examining import Examined, Examiner, Located
from recover_fast.model import Client, Kind, Session
from recover_fast.sessions import changes
from recover_fast.sessions.filters import Filters
from recover_fast.system.editing import require_whole
from recover_fast.system.files import StrPath
from recover_fast.system.journal import Plan, Shown
from recover_fast.system.journal.preparing import require_stamp
from recover_fast.system.settings import Settings
from recover_fast.system.spelling import real_folder


class Outcome(StrEnum):
    PLANNED = "planned"
    REPAIRED = "repaired"
    UNCHANGED = "unchanged"
    SKIPPED = "skipped"
    """It is in use."""
    FAILED = "failed"


class Cure(Struct, frozen=True):
    code: str
    path: str
    lines: Sequence[int]
    """Of the original."""
    action: str


class Repaired(Struct):
    client: Client
    id: str
    title: str | None
    path: str
    """Where the result is."""
    outcome: Outcome = Outcome.UNCHANGED
    copy_id: str | None = None
    changes: list[Cure] = []
    new_files: list[str] = []
    """What was set aside or moved out of the transcript."""
    remaining: list[Finding] = []
    """The errors that are left, and the notices that another command would fix."""
    reason: str | None = None
    """Why it was skipped, or failed."""


class RepairReport(Struct, frozen=True):
    ok: bool
    """No session failed, and none is left with an error."""
    applied: bool
    change_id: str | None
    """For `undo`."""
    sessions: list[Repaired]
    steps: list[Shown]


def repair(
    *sessions: StrPath,
    everything: bool = False,
    apply: bool = False,
    copy: bool = False,
    branch: int | None = None,
    unhide: bool = False,
    drop_reasoning: bool = False,
    move_to: StrPath | None = None,
    filters: Filters | None = None,
    settings: Settings | None = None,
    options: Sequence[str] = (),
) -> RepairReport:
    """Repair these sessions, or with `everything` all that have an error.

    Without `apply` this only plans, except that a `copy` is written at once. `Wishes` explains the
    other choices, and `check` the `options`.
    """
    settings = settings or Settings.load()
    wishes = Wishes(
        unhide=unhide,
        drop_reasoning=drop_reasoning,
        branch=branch,
        move_to=None if move_to is None else _project_folder(move_to),
        copy=copy,
    )
    if bool(sessions) == everything or (everything and (copy or branch is not None or move_to)):
        raise RecoverFastError(
            "usage",
            "Name the sessions, or give --all. --copy, --branch and --move-to need named sessions.",
            "Run `recover-fast check` to see which sessions need a repair.",
        )
    changes.settle(settings)
    surgery = _Surgery([os.fspath(s) for s in sessions], wishes, options, settings)
    results = surgery.plan_all(filters)
    change = None
    if surgery.plan and (apply or copy):
        change = changes.apply(surgery.plan, settings)
        for result in results:
            if result.outcome is Outcome.PLANNED:
                result.outcome = Outcome.REPAIRED
    is_left_broken = (
        result.outcome is Outcome.FAILED
        or any(f.severity is Severity.ERROR for f in result.remaining)
        for result in results
    )
    change_id = change.id if change else None
    return RepairReport(
        not any(is_left_broken), bool(change), change_id, results, surgery.plan.shown()
    )


def _project_folder(path: StrPath) -> str:
    folder = real_folder(os.path.expanduser(path))
    if not os.path.isdir(folder):
        raise RecoverFastError(
            "path_not_found",
            f"There is no folder {folder}.",
            "Give the project folder in which the session should be listed.",
        )
    return folder


class _Surgery:
    def __init__(
        self, references: Sequence[str], wishes: Wishes, options: Sequence[str], settings: Settings
    ) -> None:
        self.plan = Plan("repair")
        self._references, self._wishes, self._options = references, wishes, options
        self._examiner = Examiner(settings)
        self._rewriter = cache(partial(rewriter_for, settings=settings))
        self._rewrites: defaultdict[Client, dict[str, Content]] = defaultdict(dict)

    def plan_all(self, filters: Filters | None) -> list[Repaired]:
        sessions = self._examiner.sessions(self._references, filters)
        results = []
        for session in sessions:
            result = Repaired(session.client, session.id, session.title, session.path)
            try:
                self._plan_one(session, result)
            except RecoverFastError as error:
                if len(self._references) == 1:
                    raise
                outcome = Outcome.SKIPPED if error.code == "session_in_use" else Outcome.FAILED
                result = Repaired(session.client, session.id, session.title, session.path, outcome)
                result.reason = str(error)
            if self._references or result.outcome is not Outcome.UNCHANGED or result.remaining:
                results.append(result)
        for client, contents in self._rewrites.items():
            self._rewriter(client).replace(self.plan, contents)
        planned = [result.id for result in results if result.outcome is Outcome.PLANNED]
        self.plan.summary = planned[0] if len(planned) == 1 else f"{len(planned)} sessions"
        return results

    def _is_wanted(self, problem: Problem) -> bool:
        """Whether a circumstance is cured."""
        return problem.fix == problems.REPAIR or (
            self._wishes.unhide and problem.fix == problems.UNHIDE
        )

    def _plan_one(self, session: Session, result: Repaired) -> None:
        named, mender = bool(self._references), self._examiner.mender(session.client)
        if (
            self._wishes != Wishes()
            and named
            and not (mender.can_repair and session.kind is Kind.MAIN)
        ):
            raise RecoverFastError(
                "not_for_this_client",
                f"These options are only for main sessions of Claude Code and Codex: {session.id}.",
                "Run `recover-fast check` on it to see what can be done.",
            )
        examined = self._examiner.examine(session, self._wishes, named=named)
        if named and self._wishes != Wishes() and examined.current is None:
            raise RecoverFastError(
                "transcript_unreadable", f"{session.path} cannot be read.", "Check its permissions."
            )
        wanted = list(filter(self._is_wanted, examined.circumstances))
        is_in_error = any(fault.problem.severity is Severity.ERROR for fault in examined.faults)
        is_treated = named or is_in_error or self._wishes != Wishes()
        treatments = examined.treatments if is_treated else []
        plan = Plan(self.plan.command)
        destination = mender.place(plan, Case(session, self._wishes, wanted, examined.current))
        rewrites = {
            t.path: content
            for t in treatments
            if (content := self._treat(plan, mender, t, session, destination))
        }
        if plan or rewrites:
            if not self._wishes.copy:
                self._refuse_if_used(session, rewrites)
            self.plan.extend(plan)
            self._rewrites[session.client] |= rewrites
            result.outcome, result.path = Outcome.PLANNED, destination.path
            result.copy_id = destination.id if self._wishes.copy else None
            result.changes = _cures(treatments, wanted, session.path)
            result.new_files = [
                os.path.join(mender.own_folder(destination.path), name)
                for treatment in treatments
                for name in treatment.files_to_add()
            ]
            result.new_files += destination.set_aside
        result.remaining = self._remaining(examined, {cure.code for cure in result.changes})

    def _treat(
        self,
        plan: Plan,
        mender: Mender,
        treatment: Treatment,
        session: Session,
        destination: Destination,
    ) -> Content | None:
        path, stamp, copy = treatment.path, treatment.reading.stamp, self._wishes.copy
        if stamp is None or not (copy or treatment.changes_bytes or treatment.tail):
            return None
        require_whole(path, treatment.reading, treatment.damaged_lines.values())
        if treatment.refusal:
            raise treatment.refusal
        folder = mender.own_folder(session.path)
        if copy or not os.path.isdir(folder):  # Else it may yet be moved, with these files in it.
            folder = mender.own_folder(destination.path)
        for name, data in treatment.files_to_add().items():
            # A name that is taken is either the hash of the same bytes, or a refusal to overwrite.
            if not (name.startswith(SET_ASIDE) and os.path.lexists(os.path.join(folder, name))):
                plan.create(os.path.join(folder, name), [data].copy)
        if copy:
            # Its client may be running, and the edits fit only the records that were diagnosed.
            plan.create(
                destination.path, treatment.mended, check=lambda _: require_stamp(path, stamp)
            )
        elif treatment.changes_bytes:
            return stamp, treatment.mended()
        else:
            plan.append(path, treatment.tail, stamp)
        return None

    def _refuse_if_used(self, session: Session, rewritten: Iterable[str]) -> None:
        bound = (
            each for path in rewritten for each in self._rewriter(session.client).bound_to(path)
        )
        for path in (*(transcript.path for transcript in session.transcripts), *bound):
            self._examiner.usage.refuse_if_used(path)

    def _remaining(self, examined: Examined, cured: set[str]) -> list[Finding]:
        session = examined.session
        reference = reference_to(session, self._references)
        tells_notices = bool(self._references) and not cured
        return [
            finding
            for each in (
                *examined.faults,
                *(Located(p, session.path) for p in examined.circumstances),
            )
            if each.problem.code not in cured and not self._wishes.copy
            if each.problem.severity is Severity.ERROR or (tells_notices and each.problem.fix)
            for finding in findings_of(each, session, reference, self._options)
        ]


def _cures(treatments: Iterable[Treatment], circumstances: list[Problem], path: str) -> list[Cure]:
    cures = [
        Cure(problem.code, treatment.path, sorted(set(lines)), problem.cure)
        for treatment in treatments
        for problem, lines in treatment.found.items()
        if problem.cure
    ]
    return cures + [Cure(p.code, path, (), p.cure) for p in circumstances if p.cure]
