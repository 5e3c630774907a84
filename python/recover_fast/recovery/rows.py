"""Writes down each selected source twice: under an alias to share, and exactly to keep."""

import hashlib
from collections.abc import Mapping, Sequence
from functools import lru_cache

from msgspec import Struct

from recover_fast.clients.claude_code.desktop import MetadataFile, MetadataRecord
from recover_fast.clients.evidence import Evidence, Sidecar, SidecarStatus
from recover_fast.model import Faults, Reading, Stamp, Status
from recover_fast.recovery.annotations import Ownership
from recover_fast.recovery.bundle.findings import Parse, TranscriptRow
from recover_fast.recovery.bundle.private import MetadataRow, MetadataSource, Stat, TranscriptSource
from recover_fast.recovery.bundle.terms import MappingStatus, StructuralProject, aliases
from recover_fast.recovery.family import shareable_name
from recover_fast.recovery.selection import Selected
from recover_fast.recovery.territory import Placement
from recover_fast.system.times import timestamp

_NO_FAULTS = Faults()
_UNREVIEWED = Ownership()
_branch_name = lru_cache(maxsize=1024)(shareable_name)


class SelectedMetadata(Struct, frozen=True):
    file: MetadataFile
    record: MetadataRecord
    placement: Placement
    is_linked: bool


class Rows(Struct, frozen=True):
    transcripts: list[TranscriptRow]
    transcript_sources: tuple[TranscriptSource, ...]
    metadata: list[MetadataRow]
    metadata_sources: list[MetadataSource]


def write_rows(transcripts: Sequence[Selected], metadata: Sequence[SelectedMetadata]) -> Rows:
    raw_ids = {name for item in transcripts for name in item.evidence.session_ids}
    raw_ids.update(filter(None, (item.record.session_id for item in metadata)))
    sessions = dict(zip(sorted(raw_ids), aliases("S", len(raw_ids)), strict=True))
    names = aliases("T", len(transcripts))
    named = list(zip(names, transcripts, strict=True))
    records = list(zip(aliases("M", len(metadata)), metadata, strict=True))
    return Rows(
        [_transcript_row(name, item, names, sessions) for name, item in named],
        tuple(_transcript_source(name, item) for name, item in named),
        [_metadata_row(name, item, sessions) for name, item in records],
        [
            MetadataSource(
                name,
                item.file.path,
                item.file.sha256,
                item.record.session_id and id_hash(item.record.session_id),
            )
            for name, item in records
        ],
    )


def id_hash(session_id: str) -> str:
    return hashlib.sha256(session_id.encode(errors="surrogateescape")).hexdigest()


def is_stable(reading: Reading) -> bool:
    return reading.status is not Status.UNSTABLE


def _transcript_row(
    name: str, item: Selected, names: Sequence[str], sessions: Mapping[str, str]
) -> TranscriptRow:
    evidence, placement = item.evidence, item.placement
    reading, details = evidence.transcript.reading, evidence.details
    owner, sidecar = item.ownership or _UNREVIEWED, details.sidecar
    found = _present_sidecar(evidence)
    return TranscriptRow(
        transcript_id=name,
        client=evidence.transcript.client,
        category=evidence.category,
        source_kind=evidence.root.kind,
        session_ids=tuple(sorted([sessions[raw] for raw in evidence.session_ids])),
        structural_project=(
            StructuralProject.THIS if placement.basis else StructuralProject.UNRESOLVED
        ),
        structural_worktrees=placement.worktrees,
        structural_match_basis=placement.basis,
        has_external_cwd=placement.has_external_cwd,
        content_project=owner.content_project,
        content_project_ref=owner.content_project_ref,
        content_confidence=owner.confidence,
        content_reviewed=item.ownership is not None,
        evidence_codes=owner.evidence_codes,
        mapping_status=(
            owner.mapping_status
            if item.ownership
            else scanned_status(placement.basis is not None, placement.has_external_cwd)
        ),
        parent_transcripts=tuple([names[parent] for parent in item.parents]),
        lineage_basis=item.lineage,
        inclusion_basis=item.inclusion,
        duplicate_of=None if item.duplicate_of is None else names[item.duplicate_of],
        divergent_copy=item.divergence,
        sha256=reading.sha256,
        size=evidence.transcript.size,
        mtime_ns=reading.stamp.mtime_ns if reading.stamp else None,
        parse=_parse(reading),
        event_type_counts=details.event_counts,
        message_counts=details.message_counts,
        display_model_value_observed=details.names_model,
        sensitive_fields_present=reading.matched,
        source_stable_during_read=is_stable(reading),
        sidecar_present=found is not None,
        sidecar_parse_status=sidecar.status if sidecar else None,
        sidecar_source_stable=found.stable if found else None,
        sidecar_sha256=found.sha256 if found else None,
        sidecar_lineage_accepted=found is not None and found.tool_use_id is not None,
    )


def scanned_status(matches: bool, has_external_cwd: bool) -> MappingStatus:
    """The mapping status of a transcript that nobody has reviewed."""
    if not matches:
        return MappingStatus.UNRESOLVED
    return MappingStatus.MIXED if has_external_cwd else MappingStatus.CANDIDATE


def _parse(reading: Reading) -> Parse:
    faults, status = reading.faults or _NO_FAULTS, reading.parse_status
    read_to_end = status not in (Status.READ_ERROR, Status.BOUNDED_PARTIAL, Status.EMPTY)
    lines = reading.lines or reading.records  # A database has rows in their place.
    return Parse(
        status,
        lines,
        max(0, lines - faults.bad_lines - faults.long_lines),
        faults.bad_lines,
        faults.long_lines,
        read_to_end and not faults.unterminated,
        status in (Status.OK, Status.STRUCTURAL_PARTIAL),
    )


def _transcript_source(name: str, item: Selected) -> TranscriptSource:
    evidence = item.evidence
    transcript, found = evidence.transcript, _present_sidecar(evidence)
    return TranscriptSource(
        transcript_id=name,
        source_path=transcript.path,
        source_root=evidence.root.path,
        session_id=transcript.session_id,
        agent_id=transcript.agent_id,
        session_id_hashes=tuple(sorted(map(id_hash, evidence.session_ids))),
        sha256=transcript.reading.sha256,
        stat=_stat(transcript.reading.stamp),
        started_at=timestamp(transcript.started_at) if transcript.started_at else None,
        updated_at=timestamp(transcript.updated_at) if transcript.updated_at else None,
        branch=transcript.branch and _branch_name(transcript.branch),
        private_content_label=(item.ownership or _UNREVIEWED).private_content_label,
        sidecar_source_path=found.path if found else None,
        sidecar_sha256=found.sha256 if found else None,
        sidecar_stat=_stat(found.stamp) if found else None,
        value_counts=evidence.details.value_counts,
    )


def _present_sidecar(evidence: Evidence) -> Sidecar | None:
    sidecar = evidence.details.sidecar
    return sidecar if sidecar and sidecar.status is not SidecarStatus.MISSING else None


def _stat(stamp: Stamp | None) -> Stat | None:
    if stamp is None:
        return None
    return Stat(stamp.device, stamp.inode, stamp.size, stamp.mtime_ns, stamp.mode)


def _metadata_row(name: str, item: SelectedMetadata, sessions: Mapping[str, str]) -> MetadataRow:
    file, record = item.file, item.record
    return MetadataRow(
        metadata_id=name,
        session_id=sessions.get(record.session_id or ""),
        storage_route_observed=file.storage_route,
        structural_worktrees=item.placement.worktrees,
        has_external_cwd=item.placement.has_external_cwd,
        linked_by_session_id=item.is_linked,
        title_present=record.title is not None,
        display_model_value_observed=record.model is not None,
        transcript_unavailable_flag=record.transcript_unavailable,
        archived_flag=record.archived,
        source_parse_status=file.status,
        source_stable_during_read=file.stable,
        sensitive_fields_present=file.matched,
    )
