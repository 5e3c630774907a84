"""Turns findings into the bytes of every file."""

import hashlib
from collections.abc import Mapping
from typing import TypeVar

import msgspec
from msgspec.structs import asdict

from recover_fast.clients.evidence import Category
from recover_fast.recovery.bundle import derived, layout, prose
from recover_fast.recovery.bundle.assessment import Assessment, summarise
from recover_fast.recovery.bundle.findings import Findings, GitFacts, TranscriptRow
from recover_fast.recovery.bundle.layout import AnyFile, BundleFile
from recover_fast.recovery.bundle.private import PrivateFindings, TranscriptSource
from recover_fast.recovery.bundle.template import annotations_template
from recover_fast.recovery.bundle.terms import SCHEMA_VERSION, Readiness, Route
from recover_fast.sessions.lineage import LineageBasis
from recover_fast.system.writer import FILE_MODE

T = TypeVar("T")


class Rendered(dict[AnyFile, bytes]):
    def add(self, file: BundleFile[T], value: T) -> None:
        self[file] = file.encode(value)


def render_share(findings: Findings, assessment: Assessment, routes: tuple[Route, ...]) -> Rendered:
    """The files of `share/`. It is given no private finding, so it can leak none."""
    originals = Rendered()
    originals.add(layout.BRIEF, prose.continuation_brief(findings, assessment))
    originals.add(layout.SOURCE_SCAN, findings.scan)
    originals.add(layout.TRANSCRIPTS, findings.transcripts)
    originals.add(layout.DECISIONS, findings.decisions)
    originals.add(layout.MANIFEST, assessment.evidence)
    originals.add(layout.CLAIMS, assessment.claims)
    originals.add(layout.CONFLICTS, assessment.conflicts)
    originals.add(layout.GAPS, assessment.gaps)

    readiness = assessment.readiness
    files = Rendered({copy: originals[original] for copy, original in layout.ORIGINALS.items()})
    files.add(
        layout.SHARED_STATE,
        derived.SharedState(assessment.project, findings.worktrees, findings.git),
    )
    files.add(
        layout.SHARED_CONTINUATION, derived.SharedContinuation(readiness, findings.continuation)
    )
    for route in routes:
        files.add(layout.ROUTES[route].document, _route_document(route, assessment))
        files.add(layout.ROUTES[route].prompt, prose.start_prompt(route, readiness))
        files.add(layout.ROUTES[route].checklist, prose.checklist(route, readiness))
    index = derived.EvidenceIndex(
        claim_ids=[claim.claim_id for claim in assessment.claims],
        conflict_codes=sorted({conflict.code for conflict in assessment.conflicts}),
        gap_codes=sorted({gap.code for gap in assessment.gaps}),
        recovery_readiness=readiness,
        routes_generated=routes,
        annotations=findings.review,
        files=_checksums(files, layout.SHARE_FOLDER),
    )
    files.add(layout.EVIDENCE_INDEX, index)
    return files


def render_bundle(
    origin: derived.Origin, findings: Findings, private: PrivateFindings, assessment: Assessment
) -> Rendered:
    """Every file but the checksums."""
    files = render_share(findings, assessment, origin.routes_generated)
    files.update({original: files[copy] for copy, original in layout.ORIGINALS.items()})
    header = derived.Header(
        origin.bundle_id,
        origin.generated_at,
        origin.tool_version,
        origin.routes_generated,
        recovery_readiness=assessment.readiness,
        summary=summarise(findings, assessment, len(private.metadata)),
        annotations=findings.review,
    )
    files.add(layout.HEADER, header)
    files.add(layout.VERSION, f"{SCHEMA_VERSION}\n")
    files.add(layout.PRIVACY, prose.PRIVACY_NOTICE)
    files.add(layout.REPORT, prose.recovery_report(findings, assessment))

    files.add(layout.PROJECT, assessment.project)
    files.add(layout.GIT, git_state(findings, private))
    files.add(layout.WORKTREES, findings.worktrees)
    files.add(layout.INVENTORY, private.inventory)

    rows = findings.transcripts
    files.add(layout.METADATA, private.metadata)
    files.add(layout.LINEAGE, _lineage(rows))
    files.add(layout.CORRECTIONS, [_correction(row) for row in rows if row.content_reviewed])
    files.add(layout.CONTINUATION, msgspec.to_builtins(findings.continuation or {}))

    sources = private.source_map
    queue = [
        (row, _review_item(row, source))
        for row, source in zip(rows, sources.transcripts, strict=True)
        if row.category is Category.MAIN or row.content_reviewed
    ]
    mains = [item for row, item in queue if row.needs_owner]
    files.add(layout.REVIEW_QUEUE, [item for _, item in queue])
    files.add(layout.ANNOTATIONS_TEMPLATE, annotations_template(mains, assessment.gaps, sources))

    files.add(layout.SOURCE_MAP, sources)
    files.add(layout.FILE_PATHS, private.file_paths)
    files.add(layout.METADATA_SOURCES, private.metadata_sources)
    files.add(layout.PRIVATE_NOTICE, prose.PRIVATE_NOTICE)
    return files


def add_checksums(files: Rendered) -> None:
    manifest = derived.Checksums(
        SCHEMA_VERSION, "sha256", derived.CHECKSUM_CLAIM, _checksums(files)
    )
    files.add(layout.CHECKSUMS, manifest)


def git_facts(git: GitFacts) -> dict[str, object]:
    """The fields that the private and the shared view of Git have in common."""
    return {
        name: value for name, value in asdict(git).items() if name in GitFacts.__struct_fields__
    }


def git_state(findings: Findings, private: PrivateFindings) -> derived.GitState:
    fields = {**git_facts(findings.git), "remotes": private.remotes}
    return msgspec.convert(fields, derived.GitState)


def _checksums(files: Mapping[AnyFile, bytes], folder: str = "") -> tuple[derived.Checksum, ...]:
    return tuple(
        derived.Checksum(
            file.path.removeprefix(folder),
            hashlib.sha256(data).hexdigest(),
            len(data),
            f"{FILE_MODE:04o}",
        )
        for file, data in sorted(files.items(), key=lambda item: item[0].path)
    )


def _route_document(route: Route, assessment: Assessment) -> derived.RouteDocument:
    claims = assessment.claims
    return derived.RouteDocument(
        route=route,
        recovery_readiness=assessment.readiness,
        handoff_status="ready" if assessment.readiness is Readiness.HANDOFF_READY else "draft",
        current_supported_facts=[
            claim.claim_id
            for claim in claims
            if claim.time_scope == "current" and claim.confidence.is_at_least_probable
        ],
        historical_claims=[claim.claim_id for claim in claims if claim.time_scope == "historical"],
        conflicts=[conflict.conflict_id for conflict in assessment.conflicts],
        known_gaps=[gap.gap_id for gap in assessment.gaps],
        evidence_refs=[row.evidence_id for row in assessment.evidence],
        manual_next_steps=prose.ROUTE_STEPS[route],
    )


def _lineage(rows: list[TranscriptRow]) -> list[derived.LineageRow]:
    return [
        derived.LineageRow(
            row.transcript_id,
            row.parent_transcripts,
            row.lineage_basis,
            "corroborated"
            if row.lineage_basis is LineageBasis.TOOL_USE and row.parent_transcripts
            else "candidate",
        )
        for row in rows
        if row.lineage_basis is not None
    ]


def _correction(row: TranscriptRow) -> derived.Correction:
    return derived.Correction(
        row.transcript_id,
        row.content_project,
        row.content_project_ref,
        row.mapping_status,
        row.content_confidence,
        row.evidence_codes,
    )


def _review_item(row: TranscriptRow, source: TranscriptSource) -> derived.ReviewItem:
    return derived.ReviewItem(
        transcript_id=row.transcript_id,
        sha256=row.sha256,
        client=row.client,
        category=row.category,
        structural_project=row.structural_project,
        content_project=row.content_project,
        mapping_status=row.mapping_status,
        review_required=row.awaits_review,
        session_id=source.session_id,
        source_path=source.source_path,
        started_at=source.started_at,
        updated_at=source.updated_at,
        branch=source.branch,
        message_counts=row.message_counts,
    )
