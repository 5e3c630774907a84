"""What went wrong with sources outside the selection, and whether it can concern this project."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from msgspec import Struct

from recover_fast.clients.claude_code.desktop import MetadataFile, MetadataStatus
from recover_fast.clients.evidence import Category, Evidence
from recover_fast.model import Status
from recover_fast.recovery.bundle.findings import Problem, ScanCounts
from recover_fast.recovery.bundle.private import Diagnostic
from recover_fast.recovery.bundle.terms import GapCode, aliases
from recover_fast.recovery.rows import is_stable
from recover_fast.recovery.survey import Survey
from recover_fast.system.files import SkipReason

_WHOLE = (Status.OK, Status.EMPTY)
_WITHIN_BUDGET = (MetadataStatus.OK, MetadataStatus.GLOBAL_RECORD_LIMIT)


class Diagnostics(Struct, frozen=True):
    counts: ScanCounts
    problems: tuple[Problem, ...]
    located: tuple[Diagnostic, ...]
    """The same problems, with their paths."""


class _Finding(NamedTuple):
    code: GapCode
    concerns_project: bool
    source_type: Literal["jsonl", "metadata", "worktree", "path"]
    path: str
    reason: str


def diagnose(
    survey: Survey,
    selected: Sequence[Evidence],
    selected_metadata: Sequence[MetadataFile],
    quarantined_worktrees: Sequence[str],
    only_in_vault: Sequence[str],
    most_listed: int,
) -> Diagnostics:
    keys = {item.key for item in selected}
    others = [item for item in survey.evidence if item.key not in keys]
    chosen = {file.path: file for file in selected_metadata}
    metadata = [chosen.get(file.path, file) for file in survey.metadata]
    sessions = {name for item in selected for name in item.session_ids}
    buckets = {item.bucket for item in selected if item.bucket}

    findings = [
        *(
            _Finding(GapCode.WORKTREE_QUARANTINED, True, "worktree", path, "quarantined")
            for path in quarantined_worktrees
        ),
        *(found for item in others for found in _of_transcript(item, sessions, buckets)),
        *(found for f in metadata for found in _of_metadata(f, f.path in chosen, sessions)),
        *_of_unread(survey),
        *(
            _Finding(GapCode.ONLY_IN_VAULT, False, "path", path, "archived")
            for path in only_in_vault
        ),
    ]
    # Those that may concern the project come first, so that other projects' troubles do not
    # renumber them, and all of them are listed, so that each can be accepted.
    listed = [finding for finding in findings if finding.concerns_project]
    seen: Counter[GapCode] = Counter()
    for finding in findings:
        if not finding.concerns_project and seen[finding.code] < most_listed:
            seen[finding.code] += 1
            listed.append(finding)
    named = list(zip(aliases("SD", len(listed)), listed, strict=True))
    return Diagnostics(
        _count(survey, [*selected, *others], metadata, len(quarantined_worktrees)),
        tuple(Problem(name, found.code, found.concerns_project) for name, found in named),
        tuple(Diagnostic(name, f.source_type, f.path, f.reason) for name, f in named),
    )


def _of_transcript(item: Evidence, sessions: set[str], buckets: set[str]) -> Iterator[_Finding]:
    transcript = item.transcript
    reading = transcript.reading
    if reading.faults is not None:
        # With a folder of its own on record, it would have been selected if it were ours.
        is_near = item.bucket in buckets or transcript.session_id in sessions
        has_bytes = reading.stamp is None or reading.stamp.size > 0 or not is_stable(reading)
        ours = is_near and has_bytes and not item.cwds
        if not is_stable(reading):
            yield _Finding(GapCode.SOURCES_CHANGED, ours, "jsonl", transcript.path, "unstable")
        elif reading.status not in _WHOLE:
            reason = reading.status.value
            yield _Finding(GapCode.JSONL_UNPARSED, ours, "jsonl", transcript.path, reason)
    if item.category is Category.UNKNOWN:
        yield _Finding(GapCode.QUARANTINED, False, "jsonl", transcript.path, "quarantined")


def _of_metadata(file: MetadataFile, is_selected: bool, sessions: set[str]) -> Iterator[_Finding]:
    stem = os.path.basename(file.path).removesuffix(".json")
    is_named = not sessions.isdisjoint((stem, stem.removeprefix("local_")))
    ours = is_selected or (is_named and file.size > 0 and not any(r.cwds for r in file.records))
    if not file.stable:
        yield _Finding(GapCode.SOURCES_CHANGED, ours, "metadata", file.path, "unstable")
    elif file.status not in _WITHIN_BUDGET:
        yield _Finding(GapCode.METADATA_UNPARSED, ours, "metadata", file.path, file.status.value)


def _of_unread(survey: Survey) -> Iterator[_Finding]:
    """A spent budget blocks through its count, however many of its files are listed here."""
    for path in survey.transcripts_over_budget:
        yield _Finding(GapCode.JSONL_BUDGET, False, "jsonl", path, "global_budget_skipped")
    for path in survey.metadata_over_budget:
        yield _Finding(GapCode.METADATA_BUDGET, False, "metadata", path, "global_budget_skipped")
    for skipped in survey.skipped:
        yield _Finding(GapCode.PATHS_SKIPPED, False, "path", skipped.path, skipped.reason.value)


def _count(
    survey: Survey, evidence: list[Evidence], metadata: list[MetadataFile], worktrees: int
) -> ScanCounts:
    faulty = [item.transcript.reading for item in evidence if item.transcript.reading.faults]
    skipped = Counter(item.reason for item in survey.skipped)
    return ScanCounts(
        metadata_files_scanned=len(metadata),
        metadata_parse_failures=sum(file.status not in _WITHIN_BUDGET for file in metadata),
        metadata_files_skipped_budget=len(survey.metadata_over_budget),
        metadata_records_skipped_budget=survey.records_over_budget,
        jsonl_files_scanned=len(evidence),
        jsonl_parse_failures=sum(reading.parse_status not in _WHOLE for reading in faulty),
        jsonl_files_skipped_budget=len(survey.transcripts_over_budget),
        unstable_sources=sum(not is_stable(r) for r in faulty)
        + sum(not f.stable for f in metadata),
        quarantined_jsonl=sum(item.category is Category.UNKNOWN for item in evidence),
        quarantined_worktree_candidates=worktrees,
        symlinks_skipped=skipped[SkipReason.SYMLINK],
        special_files_skipped=skipped[SkipReason.SPECIAL_FILE],
        unreadable_directories=skipped[SkipReason.UNREADABLE_FOLDER],
    )
