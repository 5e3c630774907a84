"""What a build found that stays on the machine: exact paths, raw ids, remotes and file lists."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from recover_fast.clients.claude_code.desktop import MetadataStatus, StorageRoute
from recover_fast.recovery.bundle.findings import Record
from recover_fast.recovery.bundle.terms import (
    LABEL_CHARS,
    Alias,
    Code,
    Count,
    EntryKind,
    Mode,
    Name,
    SessionAlias,
    Sha256,
    Time,
)

Path = Annotated[str, Meta(pattern=r"\A[^\x00]+\Z")]


class Remote(Record, frozen=True):
    name: Name
    url: Name


class InventoryRow(Record, frozen=True):
    file_id: Alias
    worktree_id: Alias
    kind: EntryKind
    size: Count
    mtime_ns: int
    mode: Mode
    sensitive_filename: bool
    content_read: bool = False


class FilePath(Record, frozen=True):
    file_id: Alias
    relative_path: Path


class MetadataRow(Record, frozen=True, kw_only=True):
    metadata_id: Alias
    session_id: SessionAlias | None
    storage_route_observed: StorageRoute
    structural_worktrees: tuple[Alias, ...]
    has_external_cwd: bool
    linked_by_session_id: bool
    title_present: bool
    display_model_value_observed: bool
    model_identity_assessment: Literal["not_performed"] = "not_performed"
    transcript_unavailable_flag: bool | None
    archived_flag: bool | None
    source_parse_status: MetadataStatus
    source_stable_during_read: bool
    sensitive_fields_present: bool


class MetadataSource(Record, frozen=True):
    metadata_id: Alias
    source_path: Path
    source_sha256: Sha256 | None
    session_id_hash: Sha256 | None


class Stat(Record, frozen=True):
    device: Count
    inode: Count
    size: Count
    mtime_ns: int
    mode: Count


class TranscriptSource(Record, frozen=True, kw_only=True):
    transcript_id: Alias
    source_path: Path
    source_root: Path
    session_id: str | None
    agent_id: str | None
    session_id_hashes: tuple[Sha256, ...]
    sha256: Sha256 | None
    stat: Stat | None
    started_at: Time | None
    updated_at: Time | None
    branch: Name | None
    private_content_label: Annotated[str, Meta(max_length=LABEL_CHARS)] | None
    sidecar_source_path: Path | None
    sidecar_sha256: Sha256 | None
    sidecar_stat: Stat | None
    value_counts: dict[Code, Count]


class WorktreeSource(Record, frozen=True):
    worktree_id: Alias
    path: Path
    changes_sha256: Sha256 | None
    """Covers the name, size and time of each changed file, so further edits show as drift."""


class Diagnostic(Record, frozen=True):
    diagnostic_id: Alias
    source_type: Literal["jsonl", "metadata", "worktree", "path"]
    source_path: Path
    reason: Code


class SearchedRoots(Record, frozen=True, omit_defaults=True):
    """Where the build looked, so that a drift check can look there again."""

    home: Path
    claude_projects_roots: tuple[Path, ...]
    metadata_roots: tuple[Path, ...]
    auxiliary_roots: tuple[Path, ...]
    client_roots: dict[Code, tuple[Path, ...]]
    extra_roots: tuple[Path, ...] = ()
    """The config's `paths.extra`, which may hold any client's files."""


class SourceMap(Record, frozen=True, kw_only=True):
    schema_version: Literal["1.0"] = "1.0"
    project_root: Path
    project_aliases: tuple[Path, ...]
    git_root: Path | None
    git_common_dir: Path | None
    git_object_directories: tuple[Path, ...]
    worktrees: tuple[WorktreeSource, ...]
    searched: SearchedRoots
    annotations_path: Path | None
    annotations_sha256: Sha256 | None
    transcripts: tuple[TranscriptSource, ...]
    source_diagnostics: tuple[Diagnostic, ...]


class PrivateFindings(Struct, frozen=True, kw_only=True):
    remotes: tuple[Remote, ...]
    inventory: list[InventoryRow]
    file_paths: list[FilePath]
    metadata: list[MetadataRow]
    metadata_sources: list[MetadataSource]
    source_map: SourceMap
