"""Compares a sound bundle with its sources as they are now. A difference only ever warns."""

import os
from collections.abc import Iterator
from enum import StrEnum

from msgspec import Struct

from recover_fast.clients.evidence import Evidence, SidecarStatus
from recover_fast.errors import RecoverFastError
from recover_fast.model import Status
from recover_fast.recovery.annotations import Annotations
from recover_fast.recovery.bundle.findings import Findings
from recover_fast.recovery.bundle.private import PrivateFindings, TranscriptSource
from recover_fast.recovery.family import Snapshot, find_family, observe
from recover_fast.recovery.inventory import take_inventory
from recover_fast.recovery.selection import Selector
from recover_fast.recovery.survey import examine, take_survey
from recover_fast.recovery.territory import Territory
from recover_fast.system.settings import Settings


class SourceStatus(StrEnum):
    UNCHANGED = "unchanged"
    DRIFTED = "drifted"
    UNAVAILABLE = "unavailable"
    MISSING = "missing_or_unreadable"
    UNVERIFIABLE = "unverifiable"
    OVER_BUDGET = "unverifiable_budget"


class SourceCheck(Struct, frozen=True):
    source: str
    """`project_git`, another worktree's alias, `T-0001`, `T-0001:sidecar` or `new_sessions`."""
    status: SourceStatus


class Drift(Struct):
    checks: list[SourceCheck] = []
    warnings: set[str] = set()

    def note(self, source: str, status: SourceStatus, drifted: str, gone: str) -> None:
        self.checks.append(SourceCheck(source, status))
        warning = {
            SourceStatus.DRIFTED: drifted,
            SourceStatus.UNAVAILABLE: gone,
            SourceStatus.MISSING: gone,
            SourceStatus.OVER_BUDGET: "source_check_budget_exhausted",
        }.get(status)
        if warning:
            self.warnings.add(warning)


def check_drift(findings: Findings, private: PrivateFindings, settings: Settings) -> Drift:
    drift, sources = Drift(), private.source_map
    for name, status in _worktree_statuses(findings, private, settings):
        drift.note(name, status, "source_git_drift_detected", "source_project_unavailable")

    survey = take_survey(sources.searched, settings)
    territory = Territory(
        {worktree.path: worktree.worktree_id for worktree in sources.worktrees},
        findings.selected_worktree_id,
        sources.project_aliases,
        [item.source_path for item in sources.source_diagnostics if item.source_type == "worktree"],
    )
    selection = Selector(survey, territory, Annotations()).select(settings)
    now = {item.evidence.key: item.evidence for item in selection}
    # A database's sessions share its path; a file of its own may have lost its session id.
    keys = [
        ((s.source_path, s.session_id or "", s.agent_id or ""), (s.source_path, "", ""))
        for s in sources.transcripts
    ]
    recorded = {key for pair in keys for key in pair}
    has_new = not recorded.issuperset(now)
    unselected = (e for e in survey.evidence if e.key in recorded and e.key not in now)
    now |= {item.key: item for item in examine(unselected, settings)}

    unread = set(survey.transcripts_over_budget)
    gone = "source_transcript_unavailable"
    for source, (shared_key, own_key) in zip(sources.transcripts, keys, strict=True):
        item = now.get(shared_key) or now.get(own_key)
        name = source.transcript_id
        over_budget = source.source_path in unread
        status = SourceStatus.OVER_BUDGET if over_budget else _transcript_status(source, item)
        drift.note(name, status, "source_transcript_drift_detected", gone)
        if sidecar := _sidecar_status(source, item):
            changed = "source_sidecar_drift_detected"
            drift.note(f"{name}:sidecar", sidecar, changed, changed)
    if has_new:
        drift.note("new_sessions", SourceStatus.DRIFTED, "source_sessions_added", gone)
    return drift


def _worktree_statuses(
    findings: Findings, private: PrivateFindings, settings: Settings
) -> Iterator[tuple[str, SourceStatus]]:
    limits, sources = settings.recovery_limits, private.source_map
    try:
        family = find_family(sources.project_root, limits)
        snapshot: Snapshot | None = observe(family, limits)
    except RecoverFastError:
        snapshot = None
    pairs = zip(snapshot.sources, snapshot.worktrees, strict=True) if snapshot else ()
    now = {source.path: (w.head, w.branch, source.changes_sha256) for source, w in pairs}
    for source, worktree in zip(sources.worktrees, findings.worktrees, strict=True):
        is_project = source.path == sources.project_root
        same = now.get(source.path) == (worktree.head, worktree.branch, source.changes_sha256)
        if is_project and snapshot:
            same &= snapshot.git.is_git_repository == findings.git.is_git_repository
            same &= now.keys() <= {listed.path for listed in sources.worktrees}
            if same and not findings.git.is_git_repository:  # Only the inventory can show an edit.
                files = take_inventory(family, limits.inventory_entries)
                same = (files.rows, files.paths) == (private.inventory, private.file_paths)
        if not os.path.isdir(source.path):
            status = SourceStatus.UNAVAILABLE
        else:
            status = SourceStatus.UNCHANGED if same else SourceStatus.DRIFTED
        yield "project_git" if is_project else source.worktree_id, status


def _transcript_status(source: TranscriptSource, item: Evidence | None) -> SourceStatus:
    reading = item.transcript.reading if item else None
    if reading is None or reading.status is Status.READ_ERROR:
        return SourceStatus.MISSING
    if source.sha256 is None:
        return SourceStatus.UNVERIFIABLE
    if reading.status is Status.BOUNDED_PARTIAL and source.stat and reading.stamp:
        same_size = reading.stamp.size == source.stat.size
        return SourceStatus.OVER_BUDGET if same_size else SourceStatus.DRIFTED
    return SourceStatus.UNCHANGED if reading.sha256 == source.sha256 else SourceStatus.DRIFTED


def _sidecar_status(source: TranscriptSource, item: Evidence | None) -> SourceStatus | None:
    """None when there neither was a sidecar nor is one."""
    sidecar = item.details.sidecar if item else None
    if sidecar is None or sidecar.status is SidecarStatus.MISSING:
        return SourceStatus.MISSING if source.sidecar_source_path else None
    if source.sidecar_source_path and source.sidecar_sha256 is None:
        return SourceStatus.UNVERIFIABLE
    if sidecar.status is SidecarStatus.READ_ERROR:
        return SourceStatus.MISSING
    same = sidecar.sha256 == source.sidecar_sha256
    return SourceStatus.UNCHANGED if same else SourceStatus.DRIFTED
