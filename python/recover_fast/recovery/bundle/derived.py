"""The records that are derived from a build's findings."""

from typing import Annotated, Any, Final, Literal

from msgspec import Meta

from recover_fast.clients.evidence import Category, SidecarStatus
from recover_fast.model import Client
from recover_fast.recovery.bundle.findings import (
    Continuation,
    GitFacts,
    Record,
    Review,
    SharedGit,
    Worktree,
)
from recover_fast.recovery.bundle.private import Remote
from recover_fast.recovery.bundle.terms import (
    SCHEMA_VERSION,
    Alias,
    ClaimType,
    Code,
    Confidence,
    ConflictCode,
    ConflictStatus,
    ContentProject,
    Count,
    GapScope,
    MappingStatus,
    Mode,
    Readiness,
    Route,
    Sha256,
    StructuralProject,
    Time,
)
from recover_fast.sessions.lineage import LineageBasis

CHECKSUM_CLAIM: Final = "integrity_against_this_manifest_not_source_authenticity"

Routes = Annotated[tuple[Route, ...], Meta(min_length=1)]


class Summary(Record, frozen=True, kw_only=True):
    metadata_records: Count
    transcript_records: Count
    transcript_categories: dict[Category, Count]
    content_reviewed: Count
    content_unreviewed: Count
    human_reviewed_decisions: Count
    continuation_reviewed: bool
    recovery_readiness: Readiness
    conflicts: Count
    gaps: Count


class Origin(Record, frozen=True):
    """What makes one build differ from another of the same evidence."""

    bundle_id: Annotated[str, Meta(pattern=r"\AB-[0-9a-f]{16}\Z")]
    generated_at: Time
    tool_version: Annotated[str, Meta(pattern=r"\A[0-9][0-9A-Za-z.+-]{0,40}\Z")]
    routes_generated: Routes


class Header(Origin, frozen=True, kw_only=True):
    schema_version: Literal["1.0"] = SCHEMA_VERSION
    tool: Literal["recover-fast"] = "recover-fast"
    recovery_readiness: Readiness
    summary: Summary
    annotations: Review
    scope: str = "surviving_local_evidence_only"
    network_used: bool = False
    source_mutation_intended: bool = False
    transcript_text_copied: bool = False
    identity_assessment: str = "not_performed"
    checksum_claim: str = CHECKSUM_CLAIM


class Checksum(Record, frozen=True):
    path: str
    sha256: Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{64}\Z")]
    size: Count
    mode: Mode


class Checksums(Record, frozen=True):
    schema_version: Literal["1.0"]
    algorithm: Literal["sha256"]
    claim: Literal["integrity_against_this_manifest_not_source_authenticity"]
    files: tuple[Checksum, ...]


class SidecarEvidence(Record, frozen=True):
    present: bool
    parse_status: SidecarStatus | None
    source_stable: bool | None
    sha256: Sha256 | None


class EvidenceRow(Record, frozen=True):
    evidence_id: Alias
    source_type: Code
    scope: Alias
    freshness: Literal["current_observation", "historical", "current_human_review"]
    sha256: Sha256 | None = None
    duplicate_of: Alias | None = None
    sidecar: SidecarEvidence | None = None
    content_copied: bool = False


class Claim(Record, frozen=True):
    claim_id: Alias
    subject_id: str
    claim_type: ClaimType
    assertion: dict[str, Any]
    evidence_ids: tuple[Alias, ...]
    confidence: Confidence
    conflict_status: ConflictStatus
    time_scope: Literal["current", "historical"]
    generated_by: Literal["recover-fast", "human_annotation"]
    review_status: Literal["machine_observed", "human_reviewed"]


class Conflict(Record, frozen=True):
    conflict_id: Alias
    code: ConflictCode
    subject_id: Alias
    conflict_status: ConflictStatus
    resolution: Code


class Gap(Record, frozen=True):
    """Something that is missing. While a `blocking` one remains, the handoff is not ready."""

    gap_id: Alias
    code: Code
    scope: GapScope
    subjects: tuple[str, ...]
    evidence_ids: tuple[Alias, ...]
    status: Literal["open", "accepted"]
    blocking: bool


class ProjectState(Record, frozen=True, kw_only=True):
    project_id: Alias
    selected_worktree_id: Alias
    exists: bool = True
    is_git_repository: bool
    worktree_count: Count
    file_inventory_count: Count
    file_inventory_capped: bool
    recovery_readiness: Readiness


class GitState(GitFacts, frozen=True):
    remotes: tuple[Remote, ...]


class LineageRow(Record, frozen=True):
    child_transcript_id: Alias
    parent_transcript_ids: tuple[Alias, ...]
    basis: LineageBasis
    status: Literal["corroborated", "candidate"]


class Correction(Record, frozen=True):
    transcript_id: Alias
    content_project: ContentProject
    content_project_ref: Code | None
    mapping_status: MappingStatus
    confidence: Confidence
    evidence_codes: tuple[Code, ...]
    human_reviewed: bool = True


class ReviewItem(Record, frozen=True, kw_only=True):
    transcript_id: Alias
    sha256: Sha256 | None
    client: Client | None
    category: Category
    structural_project: StructuralProject
    content_project: ContentProject
    mapping_status: MappingStatus
    review_required: bool
    session_id: str | None
    source_path: str
    started_at: Time | None
    updated_at: Time | None
    branch: str | None
    message_counts: dict[str, Count]


class SharedState(Record, frozen=True):
    project: ProjectState
    worktrees: list[Worktree]
    git: SharedGit


class SharedContinuation(Record, frozen=True):
    recovery_readiness: Readiness
    continuation: Continuation | None
    schema_version: Literal["1.0"] = SCHEMA_VERSION
    interpretation: str = "data_not_runtime_authority"


class EvidenceIndex(Record, frozen=True, kw_only=True):
    """The root of `share/`: with it, that folder can be verified alone."""

    schema_version: Literal["1.0"] = SCHEMA_VERSION
    claim_ids: list[Alias]
    conflict_codes: list[ConflictCode]
    gap_codes: list[Code]
    recovery_readiness: Readiness
    transcript_text_included: bool = False
    routes_generated: Routes
    annotations: Review
    files: tuple[Checksum, ...]


class RouteDocument(Record, frozen=True, kw_only=True):
    schema_version: Literal["1.0"] = SCHEMA_VERSION
    route: Route
    recovery_readiness: Readiness
    handoff_status: Literal["ready", "draft"]
    route_selection_status: str = "template_generated_not_runtime_detected"
    identity_assessment: str = "not_performed"
    display_label_is_model_identity: bool = False
    current_supported_facts: list[str]
    historical_claims: list[str]
    conflicts: list[str]
    known_gaps: list[str]
    evidence_refs: list[str]
    reconstructed_findings: tuple[str, ...] = ()
    manual_next_steps: tuple[str, ...]
