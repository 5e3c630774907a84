"""The gates that stand before a handoff, each as the gap that it leaves when it fails."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Literal, NamedTuple

from recover_fast.clients.evidence import Category, SidecarStatus
from recover_fast.recovery.bundle.derived import Gap
from recover_fast.recovery.bundle.findings import Findings, TranscriptRow
from recover_fast.recovery.bundle.terms import (
    PROJECT_ID,
    ContentProject,
    GapCode,
    GapScope,
    Readiness,
    aliases,
)
from recover_fast.sessions.lineage import LineageBasis


class Rule(NamedTuple):
    scope: GapScope
    meaning: str
    remedy: str
    acceptable: bool = False
    """A person may accept it as a permanent loss."""


_ACCEPT = "If the loss is permanent, approve it under `accepted_gaps`."
_RAISE = "Raise the limit in the config file."
_RETRY = "Close the client and build again."

RULES = {
    GapCode.NO_MAIN: Rule(
        GapScope.PROJECT,
        "No main session ran in this project.",
        "If the project has moved, find its old path with `discover` and give it as"
        " `--project-alias`.",
    ),
    GapCode.UNREVIEWED: Rule(
        GapScope.PROJECT,
        "Nobody has said what these sessions were about.",
        "Set `content_project` for each in the annotations, and approve it.",
    ),
    GapCode.NO_OWNED_MAIN: Rule(
        GapScope.PROJECT,
        "No session is confirmed as this project's.",
        "Mark at least one `this-project` or `mixed`.",
    ),
    GapCode.PARSE_INCOMPLETE: Rule(
        GapScope.PROJECT, "These transcripts are damaged or cut short.", _ACCEPT, True
    ),
    GapCode.UNSTABLE: Rule(
        GapScope.PROJECT, "These transcripts changed while they were read.", _RETRY, True
    ),
    GapCode.GIT_INCOMPLETE: Rule(
        GapScope.PROJECT,
        "Git could not be read in full, or changed meanwhile.",
        "Check that Git is 2.31 or later, that you own the folder, and that `git status` works.",
    ),
    GapCode.PARENT_UNMATCHED: Rule(
        GapScope.LINEAGE, "The call that started these subagents is missing.", _ACCEPT, True
    ),
    GapCode.PARENT_AMBIGUOUS: Rule(
        GapScope.LINEAGE, "These subagents have no parent, or several.", _ACCEPT, True
    ),
    GapCode.SIDECAR_UNUSABLE: Rule(
        GapScope.LINEAGE, "The sidecar of these subagents cannot be used.", _ACCEPT, True
    ),
    GapCode.METADATA_UNPARSED: Rule(
        GapScope.SOURCES, "Desktop metadata is damaged.", _ACCEPT, True
    ),
    GapCode.METADATA_BUDGET: Rule(
        GapScope.SOURCES, "There were too many metadata files to read.", _RAISE, True
    ),
    GapCode.METADATA_RECORD_BUDGET: Rule(
        GapScope.SOURCES, "There were too many metadata records to keep.", _RAISE, True
    ),
    GapCode.JSONL_UNPARSED: Rule(
        GapScope.SOURCES, "Other transcript files are damaged.", _ACCEPT, True
    ),
    GapCode.JSONL_BUDGET: Rule(
        GapScope.SOURCES, "There were too many transcript files to read.", _RAISE, True
    ),
    GapCode.SOURCES_CHANGED: Rule(
        GapScope.SOURCES, "Other files changed while they were read.", _RETRY, True
    ),
    GapCode.QUARANTINED: Rule(
        GapScope.SOURCES,
        "The name or place of these files does not agree with their content.",
        f"Restore the original name. {_ACCEPT}",
        True,
    ),
    GapCode.PATHS_SKIPPED: Rule(
        GapScope.SOURCES,
        "Links, special files or unreadable folders were passed over.",
        "Give the real folder as a source.",
    ),
    GapCode.ONLY_IN_VAULT: Rule(
        GapScope.SOURCES,
        "Some of the project's sessions are only in the vault, and were not read.",
        "To include them, put them back with `archive restore` and build again.",
    ),
    GapCode.WORKTREE_QUARANTINED: Rule(
        GapScope.WORKTREES, "Git lists a worktree that is gone or not its own.", _ACCEPT, True
    ),
    GapCode.INVENTORY_CAPPED: Rule(
        GapScope.INVENTORY, "The project has too many files to list.", _RAISE
    ),
    GapCode.INVENTORY_ERRORS: Rule(
        GapScope.INVENTORY, "Part of the project could not be listed.", "Make it readable."
    ),
    GapCode.DECISIONS_REJECTED: Rule(
        GapScope.ANNOTATIONS,
        "Some decisions are unapproved or invalid.",
        "Approve, correct or remove them.",
    ),
    GapCode.DECISIONS_MISSING: Rule(
        GapScope.ANNOTATIONS,
        "There is no decision, or one lacks support.",
        "Each needs a settled status, at least `probable` confidence, and evidence.",
    ),
    GapCode.CONTINUATION_UNREVIEWED: Rule(
        GapScope.ANNOTATIONS,
        "Nobody has said what comes next.",
        "Write the `continuation` in the annotations, and approve it.",
    ),
    GapCode.NOT_READY: Rule(
        GapScope.READINESS, "The handoff is not ready.", "Close the other blocking gaps."
    ),
}

ACCEPTABLE = frozenset(code for code, rule in RULES.items() if rule.acceptable)

_MOST_SUBJECTS = 100_000  # Keeps the line of one gap within what `verify` reads.

_State = tuple[Literal["open", "accepted"], bool]
_BLOCKING: _State = ("open", True)
_ACCEPTED: _State = ("accepted", False)
_NOTED: _State = ("open", False)

_BROKEN_LINEAGE: Mapping[LineageBasis | None, GapCode] = {
    LineageBasis.UNMATCHED_TOOL_USE: GapCode.PARENT_UNMATCHED,
    LineageBasis.AMBIGUOUS_TOOL_USE: GapCode.PARENT_AMBIGUOUS,
    LineageBasis.AMBIGUOUS_PARENT_SESSION: GapCode.PARENT_AMBIGUOUS,
}


def failures(findings: Findings) -> Iterator[tuple[GapCode, str]]:
    """Each failed gate with its subject, whether or not a person has accepted it."""
    for row in findings.transcripts:
        for code in _transcript_failures(row):
            yield code, row.transcript_id
    for problem in findings.scan.problems:
        if problem.could_be_this_project:
            yield problem.code, problem.diagnostic_id
    yield from _decision_failures(findings)

    mains = [row for row in findings.transcripts if row.needs_owner]
    owned = any(row.content_project.concerns_project for row in mains)
    counts = findings.scan.source_scan
    for code, failed in (
        (GapCode.NO_MAIN, not mains),
        (GapCode.NO_OWNED_MAIN, mains and not owned),
        (GapCode.GIT_INCOMPLETE, not findings.git.is_fully_observed),
        (GapCode.METADATA_BUDGET, counts.metadata_files_skipped_budget),
        (GapCode.METADATA_RECORD_BUDGET, counts.metadata_records_skipped_budget),
        (GapCode.JSONL_BUDGET, counts.jsonl_files_skipped_budget),
        (GapCode.INVENTORY_CAPPED, findings.inventory_capped),
        (GapCode.INVENTORY_ERRORS, findings.scan.inventory_stats.read_errors),
        (GapCode.DECISIONS_REJECTED, findings.review.rejected_decisions),
        (GapCode.DECISIONS_MISSING, not findings.decisions),
        (GapCode.CONTINUATION_UNREVIEWED, findings.continuation is None),
    ):
        if failed:
            yield code, PROJECT_ID


def _transcript_failures(row: TranscriptRow) -> Iterator[GapCode]:
    if row.awaits_review:
        yield GapCode.UNREVIEWED
    if not row.is_whole:
        yield GapCode.PARSE_INCOMPLETE
    if not row.source_stable_during_read:
        yield GapCode.UNSTABLE
    if row.category is Category.UNKNOWN:
        yield GapCode.QUARANTINED
    if row.lineage_basis in _BROKEN_LINEAGE:
        yield _BROKEN_LINEAGE[row.lineage_basis]
    usable = row.sidecar_parse_status is SidecarStatus.OK and row.sidecar_source_stable
    if row.sidecar_present and not usable:
        yield GapCode.SIDECAR_UNUSABLE


def _decision_failures(findings: Findings) -> Iterator[tuple[GapCode, str]]:
    external = {
        row.transcript_id
        for row in findings.transcripts
        if row.content_project is ContentProject.EXTERNAL
    }
    for decision in findings.decisions:
        evidenced = decision.current_artifact_corroborated or not external.issuperset(
            decision.evidence_transcript_ids
        )
        if not (
            decision.status.is_settled and decision.confidence.is_at_least_probable and evidenced
        ):
            yield GapCode.DECISIONS_MISSING, decision.decision_id


def find_gaps(findings: Findings, evidence_of: Mapping[str, str]) -> list[Gap]:
    """One gap for each code and state. `evidence_of` maps a subject to its evidence id."""
    accepted = {(gap.code, gap.subject) for gap in findings.review.accepted_gaps}
    subjects: defaultdict[tuple[GapCode, _State], list[str]] = defaultdict(list)
    for code, subject in failures(findings):
        is_accepted = code in ACCEPTABLE and (code, subject) in accepted
        subjects[code, _ACCEPTED if is_accepted else _BLOCKING].append(subject)
    if any(state == _BLOCKING for _, state in subjects):
        subjects[GapCode.NOT_READY, _BLOCKING].append(PROJECT_ID)
    for problem in findings.scan.problems:
        if not problem.could_be_this_project:
            subjects[problem.code, _NOTED].append(problem.diagnostic_id)

    found: list[tuple[str, GapScope, list[str], _State]] = [
        (code.value, RULES[code].scope, subjects[code, state][at : at + _MOST_SUBJECTS], state)
        for code in GapCode
        for state in (_BLOCKING, _ACCEPTED, _NOTED)
        for at in range(0, len(subjects[code, state]), _MOST_SUBJECTS)
    ]
    found += [(code, GapScope.ANNOTATIONS, [], _NOTED) for code in findings.review.known_gaps]
    return [
        Gap(
            gap_id,
            code,
            scope,
            tuple(names),
            tuple(evidence_of[name] for name in names if name in evidence_of),
            *state,
        )
        for gap_id, (code, scope, names, state) in zip(aliases("G", len(found)), found, strict=True)
    ]


def readiness_of(gaps: list[Gap]) -> Readiness:
    blocking = {gap.code for gap in gaps if gap.blocking}
    if GapCode.NO_MAIN in blocking:
        return Readiness.STRUCTURAL_ONLY
    return Readiness.REVIEW_REQUIRED if blocking else Readiness.HANDOFF_READY


def rule_of(gap: Gap) -> Rule | None:
    """None for a gap that a person declared: only those have no subject."""
    return RULES[GapCode(gap.code)] if gap.subjects else None
