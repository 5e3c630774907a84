"""`discover`, `inspect`, `build` and `verify` on a terminal."""

import os
from collections.abc import Sequence
from typing import TYPE_CHECKING

from recover_fast.cli.output import Output
from recover_fast.cli.sources import carried_options
from recover_fast.cli.text import plural, shell_command
from recover_fast.recovery import (
    AnnotationProblem,
    Built,
    Discovery,
    Gap,
    GapCode,
    Inspection,
    Readiness,
    SourceStatus,
    Summary,
    Verification,
)
from recover_fast.recovery.bundle.gaps import ACCEPTABLE, rule_of
from recover_fast.recovery.bundle.prose import READINESS_MEANING
from recover_fast.recovery.verification import looks_like_bundle
from recover_fast.system.writer import unused_name

if TYPE_CHECKING:
    from recover_fast.recovery.review import Review

_MOST_ROWS = 15
_MOST_SUBJECTS = 4
_PROJECT_OPTIONS = ("--project", "--project-alias", "--route")
_ANSWERED = frozenset(
    {
        GapCode.UNREVIEWED,
        GapCode.NO_OWNED_MAIN,
        GapCode.DECISIONS_REJECTED,
        GapCode.DECISIONS_MISSING,
        GapCode.CONTINUATION_UNREVIEWED,
    }
)
"""The gaps that `review` closes."""
_DISCOVERY_WARNINGS = {
    "registry_unreadable": "The registry (.claude.json) could not be read.",
    "source_paths_skipped": "Links, special files or unreadable folders were passed over.",
    "jsonl_sources_not_fully_parsed": "Some transcripts are damaged. `scan` names them.",
    "metadata_sources_not_fully_parsed": "Some desktop metadata is damaged.",
}


def show_discovery(discovery: Discovery, out: Output) -> None:
    families, missing = discovery.families, discovery.missing_paths
    rows = [
        (f"{family.sessions:,}" if not at else "", root)
        for family in families
        for at, root in enumerate(family.recommended_project_roots)
    ]
    if rows:
        _table(("Sessions", "Project"), rows, out, right=(0,))
    if missing:
        if rows:
            out.line()
        out.line("Folders that are gone", bold=True)
        _table(
            ("Sessions", "Path"), [(f"{m.sessions:,}", m.path) for m in missing], out, right=(0,)
        )
    for code in discovery.warnings:
        out.warning(_DISCOVERY_WARNINGS.get(code, f"A limit left files unread ({code})."))
    if not rows and not missing:
        out.line("No session names a project folder.")
        out.next_step("If they are in a backup or on another disk", "discover", "--home", "DIR")
        return
    out.line()
    if missing:
        out.next_step(
            "For a project that has moved",
            *("inspect", "--project", "NEW_PATH", "--project-alias", missing[0].path),
            *carried_options(),
        )
    if rows:
        out.next_step(
            "See what survives of one", "inspect", "--project", rows[0][1], *carried_options()
        )


def show_inspection(inspection: Inspection, project: str, out: Output) -> None:
    git = inspection.git
    state = git.observation_status.replace("not_", "no_").replace("_", " ")
    if git.status.entry_count is not None:
        state = (
            f"{git.branch or 'no branch'}, {plural(git.status.entry_count, 'uncommitted change')}"
        )
    files = plural(inspection.project.file_inventory_count, "file")
    out.line(f"{files} in {plural(len(inspection.worktrees), 'worktree')}. Git: {state}.")
    _show_outcome(inspection.summary, inspection.gaps, inspection.annotation_problems, out)
    if inspection.summary.recovery_readiness is Readiness.STRUCTURAL_ONLY:
        out.next_step("See where your sessions ran", "discover", *carried_options())
        return
    if _needs_answers(inspection.gaps):
        _suggest_review(out)
    options = carried_options(*_PROJECT_OPTIONS, "--annotations")
    out.next_step("Build a bundle", "build", *options, "--output", _beside(project))


def show_review(review: "Review", project: str, out: Output) -> None:
    _show_standing(review.readiness, review.gaps, review.problems, out)
    options = [*carried_options(*_PROJECT_OPTIONS), "--annotations", review.path]
    if _needs_answers(review.gaps):
        out.next_step("To go on", "review", *options)
    else:
        out.next_step("Build the bundle", "build", *options, "--output", _beside(project))


def _needs_answers(gaps: Sequence[Gap]) -> bool:
    return any(gap.blocking and gap.code in _ANSWERED | ACCEPTABLE for gap in gaps)


def _suggest_review(out: Output) -> None:
    options = carried_options("--project", "--project-alias", "--annotations")
    out.next_step("Answer what only you can", "review", *options)


def _beside(project: str) -> str:
    beside = f"{os.path.normpath(project)}-recovery"
    if os.path.basename(os.path.normpath(project)) in (".", ".."):
        beside = os.path.relpath(f"{os.path.abspath(project)}-recovery")
    return unused_name(beside)


def show_built(built: Built, out: Output) -> None:
    out.line(f"Built and verified {built.output}")
    _show_outcome(built.summary, built.gaps, built.annotation_problems, out)
    readiness = built.summary.recovery_readiness
    if readiness is Readiness.STRUCTURAL_ONLY:
        out.next_step("See where your sessions ran", "discover", *carried_options())
    elif readiness is Readiness.HANDOFF_READY:
        out.line(f"Read {built.output}/share, then give the next agent that folder alone.")
        out.line("It begins at START_PROMPT.md, in the folder of your route.")
        _suggest_drift_check("Just before", built.output, out)
    elif _needs_answers(built.gaps):
        _suggest_review(out)
    else:
        options = carried_options(*_PROJECT_OPTIONS, "--annotations")
        out.next_step("Then build again", "build", *options, "--output", unused_name(built.output))


def show_verification(verification: Verification, bundle: str, out: Output) -> None:
    if not verification.ok:
        _show_faults(verification, bundle, out)
        return
    assert verification.recovery_readiness is not None
    out.line(f"The {verification.checked} is intact and consistent.", color="green")
    _show_readiness(verification.recovery_readiness, out)
    changed = [c for c in verification.sources if c.status is not SourceStatus.UNCHANGED]
    if changed:
        out.heading("Since the build")
        _table((), [(c.source, c.status.replace("_", " ")) for c in changed], out)
        out.line("For the present state, build a new bundle with the same annotations.")
    elif verification.sources:
        out.line("No source has changed since the build.")
    elif verification.checked == "bundle":
        _suggest_drift_check("See what has changed since", bundle, out)


def _suggest_drift_check(purpose: str, bundle: str, out: Output) -> None:
    out.next_step(purpose, "verify", "--bundle", bundle, "--check-sources", *out.shared_options)


def _show_faults(verification: Verification, bundle: str, out: Output) -> None:
    out.line(f"{bundle} did not verify.", color="red")
    _table((), [(detail.code, detail.path) for detail in verification.details], out)
    if "bundle_root_invalid" in verification.errors or not looks_like_bundle(bundle):
        out.line("Give the real path of a folder that `build` made, or of its share folder.")
    elif verification.only_permissions_differ:
        out.line("Its content is intact, but its permissions were not kept. To restore them:")
        command = shell_command("chmod", "-R", "u=rwX,go=", os.path.abspath(bundle))
        out.line(f"  {command}", color="cyan")
    else:
        out.line("Do not rely on it. Build a new one; annotations belong outside the bundle.")


def _show_outcome(
    summary: Summary, gaps: Sequence[Gap], problems: Sequence[AnnotationProblem], out: Output
) -> None:
    counts = [
        plural(number, category.replace("_", " "))
        for category, number in summary.transcript_categories.items()
    ]
    if summary.metadata_records:
        counts.append(plural(summary.metadata_records, "desktop record"))
    if summary.conflicts:
        counts.append(plural(summary.conflicts, "conflict"))
    if counts:
        out.line(f"{', '.join(counts)}.")
    _show_standing(summary.recovery_readiness, gaps, problems, out)


def _show_standing(
    readiness: Readiness, gaps: Sequence[Gap], problems: Sequence[AnnotationProblem], out: Output
) -> None:
    _show_readiness(readiness, out)
    # With no session, there is nothing yet for a person to answer.
    passed_over = _ANSWERED if readiness is Readiness.STRUCTURAL_ONLY else frozenset()
    if blocking := [
        g for g in gaps if g.blocking and g.code not in {GapCode.NOT_READY, *passed_over}
    ]:
        out.heading("In the way")
        for gap in blocking:
            _explain(gap, out)
    if others := [gap for gap in gaps if not gap.blocking]:
        out.heading("Noted, but not in the way")
        for gap in others:
            rule = rule_of(gap)
            meaning = rule.meaning if rule else f"You declared: {gap.code}"
            out.paragraph(meaning + " You accepted that." * (gap.status == "accepted"), indent=2)
            if rule and gap.code == GapCode.ONLY_IN_VAULT:
                out.paragraph(rule.remedy, indent=4)
    if problems:
        out.heading("Annotations that had no effect")
        _table((), [(f"{problem.path}: {problem.message}",) for problem in problems], out)
    out.line()


def _show_readiness(readiness: Readiness, out: Output) -> None:
    color = "green" if readiness is Readiness.HANDOFF_READY else "yellow"
    out.line(f"{readiness}: {READINESS_MEANING[readiness]}", color=color)


def _explain(gap: Gap, out: Output) -> None:
    rule = rule_of(gap)
    assert rule is not None  # A gap that a person declared never blocks.
    subjects = [subject for subject in gap.subjects if not subject.startswith("P-")]
    named = ", ".join(subjects[:_MOST_SUBJECTS])
    if len(subjects) > _MOST_SUBJECTS:
        named += f" and {len(subjects) - _MOST_SUBJECTS:,} more"
    out.paragraph(f"{rule.meaning}{f' ({named})' if named else ''}", indent=2, hang=2)
    if gap.code not in _ANSWERED:
        out.paragraph(rule.remedy, indent=4)


def _table(
    header: Sequence[str], rows: Sequence[Sequence[str]], out: Output, right: Sequence[int] = ()
) -> None:
    out.table(header, rows[:_MOST_ROWS], right=right)
    out.more(len(rows) - _MOST_ROWS)
