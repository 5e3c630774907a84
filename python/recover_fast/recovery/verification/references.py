"""Checks that a bundle's findings agree with one another. Each fault names the file to blame."""

import os
from collections.abc import Iterator, Sequence

from recover_fast.clients.evidence import Category, SidecarStatus
from recover_fast.model import Status
from recover_fast.recovery.bundle import layout
from recover_fast.recovery.bundle.findings import Findings, TranscriptRow, TreeStatus
from recover_fast.recovery.bundle.gaps import ACCEPTABLE, failures
from recover_fast.recovery.bundle.layout import AnyFile
from recover_fast.recovery.bundle.private import PrivateFindings, TranscriptSource
from recover_fast.recovery.bundle.terms import (
    Confidence,
    ContentProject,
    InclusionBasis,
    Observation,
    StructuralProject,
    aliases,
)
from recover_fast.recovery.inventory import WITHHELD, count_entries
from recover_fast.recovery.rows import id_hash, scanned_status

Fault = tuple[str, AnyFile]

_IDENTIFIER = "identifier_schema_invalid"
_SOURCE_MAP = "source_map_invalid"


def finding_faults(findings: Findings) -> Iterator[Fault]:
    rows, review, decisions = findings.transcripts, findings.review, findings.decisions
    worktrees = {worktree.worktree_id for worktree in findings.worktrees}
    transcripts = {row.transcript_id: row for row in rows}
    if not _in_sequence("W", [worktree.worktree_id for worktree in findings.worktrees]):
        yield _IDENTIFIER, layout.WORKTREES
    if not _in_sequence("SD", [problem.diagnostic_id for problem in findings.scan.problems]):
        yield _IDENTIFIER, layout.SOURCE_SCAN
    if not _in_sequence("T", [row.transcript_id for row in rows]):
        yield "transcript_identifier_invalid", layout.TRANSCRIPTS
    if not _git_is_sound(findings):
        yield layout.GIT.invalid, layout.GIT
    if not all(_row_is_sound(row) and _links_hold(row, transcripts, worktrees) for row in rows):
        yield layout.TRANSCRIPTS.invalid, layout.TRANSCRIPTS

    if len({decision.decision_id for decision in decisions}) != len(decisions) or not all(
        d.human_reviewed
        and d.share_approved
        and transcripts.keys() >= set(d.evidence_transcript_ids)
        for d in decisions
    ):
        yield layout.DECISIONS.invalid, layout.DECISIONS
    continuation = findings.continuation
    if continuation and not (continuation.human_reviewed and continuation.share_approved):
        yield layout.CONTINUATION.invalid, layout.CONTINUATION

    is_reviewed = decisions or continuation or any(row.content_reviewed for row in rows)
    accepted = {(gap.code, gap.subject) for gap in review.accepted_gaps}
    if ((is_reviewed or accepted) and review.sha256 is None) or (
        accepted and not accepted <= {f for f in failures(findings) if f[0] in ACCEPTABLE}
    ):
        yield layout.HEADER.differs, layout.HEADER


def private_faults(findings: Findings, private: PrivateFindings) -> Iterator[Fault]:
    worktrees = [worktree.worktree_id for worktree in findings.worktrees]
    inventory, metadata, sources = private.inventory, private.metadata, private.source_map
    stats = findings.scan.inventory_stats
    file_ids = [row.file_id for row in inventory]
    if not (
        _in_sequence("F", file_ids)
        and len(inventory) == findings.inventory_count
        and count_entries(inventory, stats.read_errors) == stats
        and all(row.worktree_id in worktrees and not row.content_read for row in inventory)
    ):
        yield layout.INVENTORY.invalid, layout.INVENTORY
    elif file_ids != [path.file_id for path in private.file_paths] or any(
        row.sensitive_filename and path.relative_path != WITHHELD
        for row, path in zip(inventory, private.file_paths, strict=True)
    ):
        yield _SOURCE_MAP, layout.FILE_PATHS

    metadata_ids = [row.metadata_id for row in metadata]
    known = set(worktrees)
    if not _in_sequence("M", metadata_ids) or not all(
        known.issuperset(row.structural_worktrees) for row in metadata
    ):
        yield _IDENTIFIER, layout.METADATA
    elif metadata_ids != [source.metadata_id for source in private.metadata_sources]:
        yield _SOURCE_MAP, layout.METADATA_SOURCES

    paths = {worktree.worktree_id: worktree.path for worktree in sources.worktrees}
    if not (
        [worktree.worktree_id for worktree in sources.worktrees] == worktrees
        and paths.get(findings.selected_worktree_id) == sources.project_root
        and sources.git_root == (sources.project_root if findings.git.is_git_repository else None)
        and len(sources.git_object_directories) == findings.git.object_store_count
        and sources.annotations_sha256 == findings.review.sha256
        and [item.diagnostic_id for item in sources.source_diagnostics]
        == [problem.diagnostic_id for problem in findings.scan.problems]
        and len(sources.transcripts) == len(findings.transcripts)
        and all(map(_source_agrees, findings.transcripts, sources.transcripts))
        and all(os.path.isabs(path) for path in paths.values())
    ):
        yield _SOURCE_MAP, layout.SOURCE_MAP


def _in_sequence(prefix: str, names: Sequence[str]) -> bool:
    return names == aliases(prefix, len(names))


def _git_is_sound(findings: Findings) -> bool:
    git = findings.git
    own = [w for w in findings.worktrees if w.worktree_id == findings.selected_worktree_id]
    was_read = git.observation_status in (Observation.COMPLETE, Observation.PARTIAL)
    return (
        [(w.head, w.branch, w.status) for w in own] == [(git.head, git.branch, git.status)]
        and git.is_git_repository == was_read == (git.object_store_count > 0)
        and was_read == (git.object_store_observation_status == "complete")
        and all(_status_is_sound(worktree.status) for worktree in findings.worktrees)
    )


def _status_is_sound(status: TreeStatus) -> bool:
    count = status.entry_count
    return (status.readable, status.dirty) == (
        (False, None) if count is None else (True, count > 0)
    )


def _row_is_sound(row: TranscriptRow) -> bool:
    matches, parse = row.structural_match_basis is not None, row.parse
    said = (
        row.content_project,
        row.content_confidence,
        row.content_project_ref,
        row.evidence_codes,
    )
    unreviewed = said == (ContentProject.UNKNOWN, Confidence.UNRESOLVED, None, ())
    is_clean = not (parse.json_failed or parse.long_lines) and parse.json_ok == parse.lines_seen
    return (
        matches == (row.structural_project is StructuralProject.THIS)
        and (not matches or row.inclusion_basis is InclusionBasis.STRUCTURAL)
        and (
            row.content_reviewed
            or (unreviewed and row.mapping_status is scanned_status(matches, row.has_external_cwd))
        )
        and parse.status is not Status.UNSTABLE
        and (is_clean or not row.is_whole)
        and (row.source_stable_during_read or row.sha256 is None)
        and (row.lineage_basis is None or row.category is Category.SUBAGENT)
        and row.sidecar_present == (row.sidecar_parse_status not in (None, SidecarStatus.MISSING))
    )


def _links_hold(row: TranscriptRow, rows: dict[str, TranscriptRow], worktrees: set[str]) -> bool:
    original = rows.get(row.duplicate_of or row.transcript_id)
    return (
        worktrees.issuperset(row.structural_worktrees)
        and all(parent in rows and parent != row.transcript_id for parent in row.parent_transcripts)
        and original is not None
        and (original.sha256, original.duplicate_of) == (row.sha256, None)
    )


def _source_agrees(row: TranscriptRow, source: TranscriptSource) -> bool:
    stat = source.stat
    return (
        (source.transcript_id, source.sha256) == (row.transcript_id, row.sha256)
        and source.sidecar_sha256 == row.sidecar_sha256
        and (row.size, row.mtime_ns) == ((stat.size, stat.mtime_ns) if stat else (row.size, None))
        and len(source.session_id_hashes) == len(row.session_ids)
        and (
            row.category is not Category.MAIN
            or source.session_id is None
            or id_hash(source.session_id) in source.session_id_hashes
        )
        and os.path.isabs(source.source_path)
    )
