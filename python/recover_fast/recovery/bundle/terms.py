"""The closed vocabularies, and the shapes of ids, that bundle files are written in."""

from enum import StrEnum
from typing import Annotated, Final

from msgspec import Meta

SCHEMA_VERSION: Final = "1.0"
PROJECT_ID: Final = "P-0001"

SUMMARY_CHARS = 800
STEP_CHARS = 600
MOST_STEPS = 20
LABEL_CHARS = 160
NAME_CHARS = 512
MOST_EVIDENCE_CODES = 100

CODE_PATTERN = r"[a-z0-9][a-z0-9_.:-]{0,95}"
SHA256_PATTERN = r"[0-9a-f]{64}"

Count = Annotated[int, Meta(ge=0)]
Mode = Annotated[str, Meta(pattern=r"\A[0-7]{4}\Z")]
Code = Annotated[str, Meta(pattern=rf"\A{CODE_PATTERN}\Z")]
Sha256 = Annotated[str, Meta(pattern=rf"\A{SHA256_PATTERN}\Z")]
Commit = Annotated[str, Meta(pattern=r"\A[0-9a-f]{40}(?:[0-9a-f]{24})?\Z")]
Time = Annotated[str, Meta(pattern=r"\A\d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\Z")]
Alias = Annotated[str, Meta(pattern=r"\A[A-Z]{1,2}-[0-9]{3,12}\Z")]
SessionAlias = Annotated[str, Meta(pattern=r"\AS-[0-9]{4,12}\Z")]
DecisionId = Annotated[str, Meta(pattern=rf"\A(?:{CODE_PATTERN}|D-[0-9]{{4,12}})\Z")]
Name = Annotated[str, Meta(max_length=NAME_CHARS)]
Statement = Annotated[str, Meta(min_length=1, max_length=SUMMARY_CHARS)]
Steps = Annotated[
    tuple[Annotated[str, Meta(max_length=STEP_CHARS)], ...], Meta(max_length=MOST_STEPS)
]

_DIGITS = {"W": 3, "SD": 5, "F": 6}


def aliases(prefix: str, count: int) -> list[str]:
    """The first `count` aliases of a kind: `T-0001`, `T-0002` and so on."""
    digits = _DIGITS.get(prefix, 4)
    return [f"{prefix}-{str(number).zfill(digits)}" for number in range(1, count + 1)]


class Route(StrEnum):
    """How the work will go on."""

    AGENT_NEUTRAL = "agent-neutral"
    COMPATIBLE_API = "claude-compatible-api"
    NEW_ACCOUNT = "claude-new-account"


class Readiness(StrEnum):
    STRUCTURAL_ONLY = "STRUCTURAL_ONLY"
    REVIEW_REQUIRED = "REVIEW_REQUIRED"
    HANDOFF_READY = "HANDOFF_READY"


class Confidence(StrEnum):
    VERIFIED = "verified"
    CORROBORATED = "corroborated"
    PROBABLE = "probable"
    CANDIDATE = "candidate"
    UNRESOLVED = "unresolved"

    @property
    def is_at_least_probable(self) -> bool:
        return self not in (Confidence.CANDIDATE, Confidence.UNRESOLVED)


class StructuralProject(StrEnum):
    """Where a session ran."""

    THIS = "this-project"
    UNRESOLVED = "unresolved"


class ContentProject(StrEnum):
    """What a session was about. Only a person can say."""

    THIS = "this-project"
    EXTERNAL = "external-project"
    MIXED = "mixed"
    UNKNOWN = "unknown"

    @property
    def concerns_project(self) -> bool:
        return self in (ContentProject.THIS, ContentProject.MIXED)


class MappingStatus(StrEnum):
    CONFIRMED = "confirmed"
    MISOPENED = "misopened"
    MIXED = "mixed"
    CANDIDATE = "candidate"
    UNRESOLVED = "unresolved"


class MatchBasis(StrEnum):
    """Why a transcript is thought to have run in the project, strongest first."""

    OWN_CWD = "transcript_internal_cwd"
    DELETED_WORKTREE = "deleted_worktree_cwd"
    ALIAS = "user_declared_alias"
    METADATA = "session_metadata_link"
    TOOL_USE_LINEAGE = "tool_use_lineage"
    SESSION_LINEAGE = "parent_session_lineage"


class InclusionBasis(StrEnum):
    STRUCTURAL = "structural_mapping"
    ANNOTATED = "human_content_correction"
    ORPHAN = "orphan_subagent_same_parent_session"
    LINEAGE = "lineage_to_selected_transcript"


class DecisionStatus(StrEnum):
    IMPLEMENTED = "implemented"
    ACTIVE = "active"
    SUPERSEDED = "superseded"
    PROPOSED = "proposed"
    UNVERIFIED = "unverified"

    @property
    def is_settled(self) -> bool:
        return self not in (DecisionStatus.PROPOSED, DecisionStatus.UNVERIFIED)


class ConflictStatus(StrEnum):
    NONE = "none"
    TEMPORAL_DIFFERENCE = "temporal_difference"
    SUPERSEDED = "superseded"
    CONTRADICTORY = "contradictory"


class ConflictCode(StrEnum):
    UNSTABLE = "source_unstable_during_scan"
    PROJECTS_DIFFER = "structural_and_content_project_differ"
    DIVERGENT_COPIES = "divergent_copies"


class Observation(StrEnum):
    COMPLETE = "complete"
    PARTIAL = "partial"
    NOT_REPOSITORY = "not_repository"
    READ_FAILED = "read_failed"


class EntryKind(StrEnum):
    FILE = "regular_file"
    SYMLINK = "symlink_ignored"
    SPECIAL = "special_file_ignored"


class ClaimType(StrEnum):
    PROJECT_EXISTS = "current_project_exists"
    GIT_STATE = "git_repository_state"
    STRUCTURAL_MAPPING = "structural_project_mapping"
    CONTENT_MAPPING = "content_project_mapping"
    DECISION = "human_reviewed_historical_decision"


class GapScope(StrEnum):
    PROJECT = "project"
    LINEAGE = "session_lineage"
    SOURCES = "source_scan"
    WORKTREES = "git_worktrees"
    INVENTORY = "project_inventory"
    ANNOTATIONS = "human_annotation"
    READINESS = "recovery_readiness"


class GapCode(StrEnum):
    """In the order in which a bundle lists them."""

    NO_MAIN = "no_main_transcript_structurally_matched"
    UNREVIEWED = "main_transcript_content_project_unreviewed"
    NO_OWNED_MAIN = "no_main_owned_by_project"
    PARSE_INCOMPLETE = "transcript_parse_incomplete"
    UNSTABLE = "source_changed_or_unstable_during_read"
    GIT_INCOMPLETE = "git_observation_incomplete"
    PARENT_UNMATCHED = "subagent_parent_tool_use_unmatched"
    PARENT_AMBIGUOUS = "subagent_parent_ambiguous"
    SIDECAR_UNUSABLE = "subagent_sidecar_unusable"
    METADATA_UNPARSED = "metadata_sources_not_fully_parsed"
    METADATA_BUDGET = "metadata_global_scan_budget_exhausted"
    METADATA_RECORD_BUDGET = "metadata_record_budget_exhausted"
    JSONL_UNPARSED = "jsonl_sources_not_fully_parsed"
    JSONL_BUDGET = "jsonl_global_scan_budget_exhausted"
    SOURCES_CHANGED = "source_scan_observed_changes"
    QUARANTINED = "unclassified_jsonl_quarantined"
    PATHS_SKIPPED = "source_paths_skipped"
    ONLY_IN_VAULT = "sessions_only_in_vault"
    WORKTREE_QUARANTINED = "worktree_candidates_quarantined"
    INVENTORY_CAPPED = "file_inventory_capped"
    INVENTORY_ERRORS = "file_inventory_read_errors"
    DECISIONS_REJECTED = "decision_annotations_rejected"
    DECISIONS_MISSING = "decisions_missing_or_unevidenced"
    CONTINUATION_UNREVIEWED = "continuation_unreviewed"
    NOT_READY = "continuity_handoff_not_ready"
