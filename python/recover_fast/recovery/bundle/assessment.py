"""What follows from a build's findings: evidence, claims, conflicts, gaps and readiness."""

from collections import Counter
from collections.abc import Iterator, Mapping

from msgspec import Struct
from msgspec.structs import replace

from recover_fast.recovery.bundle.derived import (
    Claim,
    Conflict,
    EvidenceRow,
    Gap,
    ProjectState,
    SidecarEvidence,
    Summary,
)
from recover_fast.recovery.bundle.findings import Findings, TranscriptRow
from recover_fast.recovery.bundle.gaps import find_gaps, readiness_of
from recover_fast.recovery.bundle.terms import (
    PROJECT_ID,
    ClaimType,
    Confidence,
    ConflictCode,
    ConflictStatus,
    ContentProject,
    MappingStatus,
    MatchBasis,
    Readiness,
    StructuralProject,
    aliases,
)

_FILESYSTEM, _GIT = aliases("E", 2)
_CONFIDENCE = {
    MatchBasis.OWN_CWD: Confidence.VERIFIED,
    MatchBasis.TOOL_USE_LINEAGE: Confidence.CORROBORATED,
}
_UNNUMBERED = ""


class Assessment(Struct, frozen=True):
    project: ProjectState
    evidence: list[EvidenceRow]
    claims: list[Claim]
    conflicts: list[Conflict]
    gaps: list[Gap]
    readiness: Readiness


def assess(findings: Findings) -> Assessment:
    evidence = _evidence(findings)
    evidence_of = {row.scope: row.evidence_id for row in evidence if row.scope != PROJECT_ID}
    claims = list(_claims(findings, evidence_of, annotations=evidence[-1].evidence_id))
    conflicts = [conflict for row in findings.transcripts for conflict in _conflicts(row)]
    gaps = find_gaps(findings, evidence_of)
    readiness = readiness_of(gaps)
    project = ProjectState(
        project_id=PROJECT_ID,
        selected_worktree_id=findings.selected_worktree_id,
        is_git_repository=findings.git.is_git_repository,
        worktree_count=len(findings.worktrees),
        file_inventory_count=findings.inventory_count,
        file_inventory_capped=findings.inventory_capped,
        recovery_readiness=readiness,
    )
    return Assessment(
        project,
        evidence,
        [replace(c, claim_id=id) for id, c in zip(aliases("C", len(claims)), claims, strict=True)],
        [
            replace(conflict, conflict_id=id)
            for id, conflict in zip(aliases("X", len(conflicts)), conflicts, strict=True)
        ],
        gaps,
        readiness,
    )


def summarise(findings: Findings, assessment: Assessment, metadata_records: int) -> Summary:
    rows = findings.transcripts
    return Summary(
        metadata_records=metadata_records,
        transcript_records=len(rows),
        transcript_categories=dict(Counter(row.category for row in rows)),
        content_reviewed=sum(row.content_reviewed for row in rows),
        content_unreviewed=sum(row.awaits_review for row in rows),
        human_reviewed_decisions=len(findings.decisions),
        continuation_reviewed=findings.continuation is not None,
        recovery_readiness=assessment.readiness,
        conflicts=len(assessment.conflicts),
        gaps=len(assessment.gaps),
    )


def _evidence(findings: Findings) -> list[EvidenceRow]:
    _, _, *names, last = aliases("E", len(findings.transcripts) + 3)
    rows = [
        EvidenceRow(_FILESYSTEM, "current_filesystem", PROJECT_ID, "current_observation"),
        EvidenceRow(_GIT, "git_current_state", PROJECT_ID, "current_observation"),
    ]
    rows += [
        EvidenceRow(
            name,
            row.category.value,
            row.transcript_id,
            "historical",
            row.sha256,
            row.duplicate_of,
            SidecarEvidence(
                row.sidecar_present,
                row.sidecar_parse_status,
                row.sidecar_source_stable,
                row.sidecar_sha256,
            ),
        )
        for name, row in zip(names, findings.transcripts, strict=True)
    ]
    if digest := findings.review.sha256:
        rows.append(
            EvidenceRow(last, "human_annotations", PROJECT_ID, "current_human_review", digest)
        )
    return rows


def _claims(
    findings: Findings, evidence_of: Mapping[str, str], annotations: str
) -> Iterator[Claim]:
    git = findings.git
    yield _claim(
        PROJECT_ID, ClaimType.PROJECT_EXISTS, (_FILESYSTEM,), Confidence.VERIFIED, exists=True
    )
    yield _claim(
        PROJECT_ID,
        ClaimType.GIT_STATE,
        (_GIT,),
        Confidence.VERIFIED if git.is_fully_observed else Confidence.UNRESOLVED,
        is_git_repository=git.is_git_repository,
        head=git.head,
        branch=git.branch,
        dirty=git.status.dirty,
        worktree_count=len(findings.worktrees),
        selected_worktree_id=findings.selected_worktree_id,
    )
    for row in findings.transcripts:
        own = evidence_of[row.transcript_id]
        mapping = _claim(
            row.transcript_id,
            ClaimType.STRUCTURAL_MAPPING,
            (own,),
            _structural_confidence(row),
            structural_project=row.structural_project,
            worktrees=row.structural_worktrees,
            basis=row.structural_match_basis,
        )
        if not row.source_stable_during_read:
            mapping = replace(mapping, conflict_status=ConflictStatus.CONTRADICTORY)
        yield mapping
        if row.content_reviewed:
            yield _claim(
                row.transcript_id,
                ClaimType.CONTENT_MAPPING,
                (own, annotations),
                row.content_confidence,
                content_project=row.content_project,
                content_project_ref=row.content_project_ref,
                mapping_status=row.mapping_status,
            )
    for decision in findings.decisions:
        yield _claim(
            decision.decision_id,
            ClaimType.DECISION,
            (*(evidence_of[name] for name in decision.evidence_transcript_ids), annotations),
            decision.confidence,
            summary=decision.summary,
            status=decision.status,
            current_artifact_corroborated=decision.current_artifact_corroborated,
        )


def _claim(
    subject: str,
    kind: ClaimType,
    evidence: tuple[str, ...],
    confidence: Confidence,
    /,
    **assertion: object,
) -> Claim:
    is_reviewed = kind in (ClaimType.CONTENT_MAPPING, ClaimType.DECISION)
    is_current = kind in (ClaimType.PROJECT_EXISTS, ClaimType.GIT_STATE)
    return Claim(
        *(_UNNUMBERED, subject, kind, assertion, evidence, confidence, ConflictStatus.NONE),
        time_scope="current" if is_current else "historical",
        generated_by="human_annotation" if is_reviewed else "recover-fast",
        review_status="human_reviewed" if is_reviewed else "machine_observed",
    )


def _structural_confidence(row: TranscriptRow) -> Confidence:
    if row.structural_match_basis is None or not (row.is_whole and row.source_stable_during_read):
        return Confidence.UNRESOLVED
    if row.duplicate_of:
        return Confidence.CANDIDATE
    return _CONFIDENCE.get(row.structural_match_basis, Confidence.PROBABLE)


def _conflicts(row: TranscriptRow) -> Iterator[Conflict]:
    def conflict(code: ConflictCode, status: ConflictStatus, resolution: str) -> Conflict:
        return Conflict(_UNNUMBERED, code, row.transcript_id, status, resolution)

    if not row.source_stable_during_read:
        yield conflict(ConflictCode.UNSTABLE, ConflictStatus.CONTRADICTORY, "unresolved")
    if row.content_reviewed and _projects_differ(row):
        resolution = "human_annotation_preserved"
        yield conflict(ConflictCode.PROJECTS_DIFFER, ConflictStatus.SUPERSEDED, resolution)
    if row.divergent_copy is not ConflictStatus.NONE:
        superseded = row.divergent_copy is ConflictStatus.SUPERSEDED
        resolution = "longer_copy_preferred" if superseded else "unresolved"
        yield conflict(ConflictCode.DIVERGENT_COPIES, row.divergent_copy, resolution)


def _projects_differ(row: TranscriptRow) -> bool:
    ran_here = row.structural_project is StructuralProject.THIS
    elsewhere = ContentProject.EXTERNAL if ran_here else ContentProject.THIS
    return row.content_project is elsewhere or row.mapping_status is MappingStatus.MISOPENED
