"""What a build found. Everything here is fit to share: aliases, counts, enums and approved text."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from recover_fast.clients.evidence import Category, SidecarStatus, SourceKind
from recover_fast.model import Client, Status
from recover_fast.recovery.bundle.terms import (
    MOST_EVIDENCE_CODES,
    Alias,
    Code,
    Commit,
    Confidence,
    ConflictStatus,
    ContentProject,
    Count,
    DecisionId,
    DecisionStatus,
    GapCode,
    InclusionBasis,
    MappingStatus,
    MatchBasis,
    Name,
    Observation,
    SessionAlias,
    Sha256,
    Statement,
    Steps,
    StructuralProject,
)
from recover_fast.sessions.lineage import LineageBasis

MessageKind = Annotated[str, Meta(pattern=r"\A(?:user|assistant|system|tool_use|tool_result)\Z")]


class Record(Struct, frozen=True, forbid_unknown_fields=True, gc=False):
    """Base of everything that a bundle stores."""


class TreeStatus(Record, frozen=True):
    readable: bool
    dirty: bool | None
    entry_count: Count | None


class Worktree(Record, frozen=True):
    worktree_id: Alias
    branch: Name | None
    head: Commit | None
    status: TreeStatus
    detached: bool
    locked: bool
    prunable: bool


class GitFacts(Record, frozen=True):
    is_git_repository: bool
    observation_status: Observation
    head: Commit | None
    branch: Name | None
    status: TreeStatus
    object_store_observation_status: Literal["complete", "not_applicable"]
    object_store_count: Count
    source_stable_during_read: bool

    @property
    def is_fully_observed(self) -> bool:
        return self.observation_status is Observation.NOT_REPOSITORY or (
            self.observation_status is Observation.COMPLETE
            and self.source_stable_during_read
            and self.status.readable
            and self.object_store_observation_status == "complete"
        )


class SharedGit(GitFacts, frozen=True):
    remote_count: Count


class Parse(Record, frozen=True):
    status: Status
    lines_seen: Count
    json_ok: Count
    json_failed: Count
    long_lines: Count
    ends_with_newline: bool
    appears_complete: bool


class TranscriptRow(Record, frozen=True, kw_only=True):
    transcript_id: Alias
    client: Client | None
    category: Category
    source_kind: SourceKind
    session_ids: tuple[SessionAlias, ...]
    structural_project: StructuralProject
    structural_worktrees: tuple[Alias, ...]
    structural_match_basis: MatchBasis | None
    has_external_cwd: bool
    content_project: ContentProject
    content_project_ref: Code | None
    content_confidence: Confidence
    content_reviewed: bool
    evidence_codes: Annotated[tuple[Code, ...], Meta(max_length=MOST_EVIDENCE_CODES)]
    mapping_status: MappingStatus
    parent_transcripts: tuple[Alias, ...]
    lineage_basis: LineageBasis | None
    inclusion_basis: InclusionBasis
    duplicate_of: Alias | None
    divergent_copy: ConflictStatus
    sha256: Sha256 | None
    size: Count
    mtime_ns: int | None
    parse: Parse
    event_type_counts: dict[Code, Count]
    message_counts: dict[MessageKind, Count]
    display_model_value_observed: bool
    model_identity_assessment: Literal["not_performed"] = "not_performed"
    sensitive_fields_present: bool
    source_stable_during_read: bool
    sidecar_present: bool
    sidecar_parse_status: SidecarStatus | None
    sidecar_source_stable: bool | None
    sidecar_sha256: Sha256 | None
    sidecar_lineage_accepted: bool

    @property
    def is_whole(self) -> bool:
        return self.parse.status in (Status.OK, Status.EMPTY)

    @property
    def needs_owner(self) -> bool:
        """A main with something in it. An empty session leaves a person nothing to judge."""
        return self.category is Category.MAIN and not (self.is_whole and not self.parse.lines_seen)

    @property
    def awaits_review(self) -> bool:
        return self.content_project is ContentProject.UNKNOWN and self.needs_owner


class ScanCounts(Record, frozen=True, kw_only=True):
    metadata_files_scanned: Count
    metadata_parse_failures: Count
    metadata_files_skipped_budget: Count
    metadata_records_skipped_budget: Count
    jsonl_files_scanned: Count
    jsonl_parse_failures: Count
    jsonl_files_skipped_budget: Count
    unstable_sources: Count
    quarantined_jsonl: Count
    quarantined_worktree_candidates: Count
    symlinks_skipped: Count
    special_files_skipped: Count
    unreadable_directories: Count


class InventoryStats(Record, frozen=True):
    read_errors: Count
    special_files_ignored: Count
    symlinks_ignored: Count


class Problem(Record, frozen=True):
    """Something wrong with a source that is not among the selected transcripts."""

    diagnostic_id: Alias
    code: GapCode
    could_be_this_project: bool


class SourceScan(Record, frozen=True):
    source_scan: ScanCounts
    inventory_stats: InventoryStats
    problems: tuple[Problem, ...]
    limits: dict[Code, Count]


class Decision(Record, frozen=True):
    decision_id: DecisionId
    summary: Statement
    status: DecisionStatus
    confidence: Confidence
    evidence_transcript_ids: tuple[Alias, ...]
    current_artifact_corroborated: bool
    human_reviewed: bool = True
    share_approved: bool = True
    interpretation: Literal["historical_data_not_current_execution_authority"] = (
        "historical_data_not_current_execution_authority"
    )


class Continuation(Record, frozen=True):
    objective: Statement
    next_steps: Steps
    blocked_by: Steps
    human_reviewed: bool = True
    share_approved: bool = True
    interpretation: Literal["handoff_data_requires_fresh_runtime_authority"] = (
        "handoff_data_requires_fresh_runtime_authority"
    )


class AcceptedGap(Record, frozen=True, order=True):
    code: GapCode
    subject: Alias


class Review(Record, frozen=True):
    """What the annotations said beyond ownership, decisions and the continuation."""

    sha256: Sha256 | None = None
    rejected_decisions: Count = 0
    known_gaps: tuple[Code, ...] = ()
    accepted_gaps: tuple[AcceptedGap, ...] = ()


class Findings(Struct, frozen=True, kw_only=True):
    """All that readiness, claims, gaps, conflicts and the whole of `share/` are derived from."""

    selected_worktree_id: str
    inventory_count: int
    inventory_capped: bool
    git: SharedGit
    worktrees: list[Worktree]
    transcripts: list[TranscriptRow]
    scan: SourceScan
    decisions: list[Decision]
    continuation: Continuation | None
    review: Review
