"""Every file of a bundle: its place, its type, and the error codes that speak for it."""

import json
from collections.abc import Mapping
from typing import Any, Generic, TypeVar

import msgspec

from recover_fast.recovery.bundle import derived, findings, private
from recover_fast.recovery.bundle.terms import Route
from recover_fast.system.documents import pretty_json, sorted_json_line

T = TypeVar("T")

SHARE_FOLDER = "share/"

_LINE_ENCODER = msgspec.json.Encoder(order="sorted")


class BundleFile(Generic[T]):
    """`invalid` is the code for content of the wrong shape, and `differs` for the wrong value.

    `by_field` gives a closer code where the fault lies in a known field.
    """

    def __init__(
        self,
        path: str,
        shape: type[T],
        invalid: str,
        differs: str | None = None,
        by_field: Mapping[str, str] | None = None,
    ) -> None:
        self.path = path
        self.shape: Any = shape
        self.invalid = invalid
        self.differs = differs or invalid
        self.by_field = by_field or {}
        self.is_lines = path.endswith(".jsonl")

    def encode(self, value: T) -> bytes:
        if isinstance(value, str):
            return value.encode()
        if not (self.is_lines and isinstance(value, list)):
            return pretty_json(value)
        try:
            return _LINE_ENCODER.encode_lines(value)
        except UnicodeEncodeError:
            return b"".join(map(sorted_json_line, value))

    def decode(self, data: bytes) -> T:
        """Raises msgspec.ValidationError for the wrong shape, and ValueError for no JSON at all."""
        value: Any
        if self.shape is str:
            value = data.decode()
            return value  # type: ignore[no-any-return]
        try:
            if self.is_lines:
                value = msgspec.json.Decoder(self.shape.__args__[0]).decode_lines(data)
            else:
                value = msgspec.json.decode(data, type=self.shape)
        except msgspec.ValidationError:
            raise
        except (msgspec.DecodeError, RecursionError):
            # A file name that is not UTF-8 is kept as lone surrogates, which msgspec refuses.
            value = msgspec.convert(self.plain(data), self.shape)
        return value  # type: ignore[no-any-return]

    def plain(self, data: bytes) -> Any:
        """The content with no type applied, so that two spellings of it compare equal."""
        text = data.decode()
        if self.shape is str:
            return text
        try:
            if self.is_lines:
                return [json.loads(line) for line in text.split("\n") if line]
            return json.loads(text)
        except RecursionError as error:
            raise ValueError("JSON is nested too deeply") from error

    def shared_as(self, name: str, code: str = "share_evidence_closure_invalid") -> "BundleFile[T]":
        return BundleFile(f"{SHARE_FOLDER}common/{name}", self.shape, code)


_DOCUMENT = "canonical_document_schema_invalid"
_DERIVATION = "readiness_derivation_invalid"
_IDENTIFIER = "identifier_schema_invalid"
_PRIVACY = "privacy_contract_invalid"
_PROMISES = (
    *("network_used", "source_mutation_intended", "transcript_text_copied"),
    *("scope", "identity_assessment", "checksum_claim"),
)

CHECKSUMS = BundleFile(
    "CHECKSUMS.json",
    derived.Checksums,
    "checksums_invalid",
    by_field={"files[": "checksum_row_invalid"},
)
HEADER = BundleFile(
    "BUNDLE.json",
    derived.Header,
    "bundle_schema_invalid",
    _DERIVATION,
    {
        "routes_generated": "routes_invalid",
        **dict.fromkeys(_PROMISES, _PRIVACY),
    },
)
VERSION = BundleFile("SCHEMA_VERSION", str, "schema_version_file_invalid")
PRIVACY = BundleFile("PRIVACY.md", str, "privacy_document_invalid")

MANIFEST = BundleFile(
    "evidence/manifest.jsonl",
    list[derived.EvidenceRow],
    "jsonl_schema_invalid",
    by_field={"evidence_id": _IDENTIFIER, "content_copied": _PRIVACY},
)
CLAIMS = BundleFile(
    "evidence/claims.jsonl",
    list[derived.Claim],
    "claim_schema_invalid",
    by_field={"claim_id": _IDENTIFIER, "evidence_ids": "claim_evidence_reference_invalid"},
)
CONFLICTS = BundleFile(
    "evidence/conflicts.jsonl",
    list[derived.Conflict],
    "jsonl_schema_invalid",
    _DERIVATION,
    {"conflict_id": _IDENTIFIER, "code": "code_schema_invalid"},
)
GAPS = BundleFile(
    "evidence/gaps.jsonl",
    list[derived.Gap],
    "jsonl_schema_invalid",
    _DERIVATION,
    {"gap_id": _IDENTIFIER, "code": "code_schema_invalid"},
)
SOURCE_SCAN = BundleFile("evidence/source_scan.json", findings.SourceScan, _DOCUMENT)

PROJECT = BundleFile("project/current_state.json", derived.ProjectState, "project_schema_invalid")
GIT = BundleFile("project/git_state.json", derived.GitState, "git_schema_invalid")
WORKTREES = BundleFile("project/worktrees.json", list[findings.Worktree], "git_schema_invalid")
INVENTORY = BundleFile(
    "project/file_inventory.jsonl", list[private.InventoryRow], "project_schema_invalid"
)

TRANSCRIPTS = BundleFile(
    "sessions/transcript_index.jsonl",
    list[findings.TranscriptRow],
    "transcript_schema_invalid",
    by_field={"transcript_id": "transcript_identifier_invalid"},
)
METADATA = BundleFile(
    "sessions/metadata_index.jsonl", list[private.MetadataRow], "jsonl_schema_invalid"
)
LINEAGE = BundleFile(
    "sessions/lineage_candidates.jsonl", list[derived.LineageRow], "jsonl_schema_invalid"
)
CORRECTIONS = BundleFile(
    "sessions/corrections.jsonl", list[derived.Correction], "jsonl_schema_invalid"
)
DECISIONS = BundleFile(
    "sessions/decisions.jsonl", list[findings.Decision], "decision_schema_invalid"
)
CONTINUATION = BundleFile(
    "sessions/continuation_state.json", dict[str, Any], "continuation_schema_invalid"
)

REVIEW_QUEUE = BundleFile("review/REVIEW_QUEUE.json", list[derived.ReviewItem], _DOCUMENT)
ANNOTATIONS_TEMPLATE = BundleFile("review/ANNOTATIONS.example.json", dict[str, Any], _DOCUMENT)
REPORT = BundleFile("reports/RECOVERY_REPORT.md", str, "recovery_report_invalid")
BRIEF = BundleFile("reports/CONTINUATION_BRIEF.md", str, "continuation_brief_invalid")

SOURCE_MAP = BundleFile("private/SOURCE_MAP.json", private.SourceMap, "source_map_schema_invalid")
FILE_PATHS = BundleFile("private/FILE_PATHS.jsonl", list[private.FilePath], SOURCE_MAP.invalid)
METADATA_SOURCES = BundleFile(
    "private/METADATA_SOURCE_MAP.jsonl", list[private.MetadataSource], SOURCE_MAP.invalid
)
PRIVATE_NOTICE = BundleFile("private/PRIVATE_DO_NOT_SHARE.md", str, PRIVACY.invalid)

SHARED_BRIEF = BRIEF.shared_as("CONTINUATION_BRIEF.md", BRIEF.invalid)
SHARED_SCAN = SOURCE_SCAN.shared_as("SOURCE_SCAN.json", "share_source_scan_invalid")
SHARED_TRANSCRIPTS = TRANSCRIPTS.shared_as("TRANSCRIPT_INDEX.jsonl")
SHARED_DECISIONS = DECISIONS.shared_as("DECISIONS.jsonl")
SHARED_STATE = BundleFile(
    "share/common/CURRENT_STATE.json", derived.SharedState, "share_current_state_invalid"
)
SHARED_CONTINUATION = BundleFile(
    "share/common/CONTINUATION_STATE.json",
    derived.SharedContinuation,
    "share_continuation_state_invalid",
)
EVIDENCE_INDEX = BundleFile(
    "share/common/EVIDENCE_INDEX.json", derived.EvidenceIndex, "share_evidence_index_invalid"
)

AnyFile = BundleFile[Any]

ORIGINALS: dict[AnyFile, AnyFile] = {
    SHARED_BRIEF: BRIEF,
    SHARED_SCAN: SOURCE_SCAN,
    SHARED_TRANSCRIPTS: TRANSCRIPTS,
    SHARED_DECISIONS: DECISIONS,
    MANIFEST.shared_as("EVIDENCE_MANIFEST.jsonl"): MANIFEST,
    CLAIMS.shared_as("CLAIMS.jsonl"): CLAIMS,
    CONFLICTS.shared_as("CONFLICTS.jsonl"): CONFLICTS,
    GAPS.shared_as("GAPS.jsonl"): GAPS,
}
"""Each file of `share/common/` that is a plain copy, and the file that it copies."""

_REFERENCES = ("current_supported_facts", "historical_claims", "conflicts", "known_gaps")


class RouteFiles:
    def __init__(self, route: Route) -> None:
        folder, template = f"{SHARE_FOLDER}{route}", "route_template_invalid"
        self.document = BundleFile(
            f"{folder}/ROUTE.json",
            derived.RouteDocument,
            "route_schema_invalid",
            by_field={
                **dict.fromkeys((*_REFERENCES, "evidence_refs"), "route_reference_invalid"),
                "manual_next_steps": template,
            },
        )
        self.prompt = BundleFile(f"{folder}/START_PROMPT.md", str, template)
        self.checklist = BundleFile(f"{folder}/CONTINUATION_CHECKLIST.md", str, template)


ROUTES = {route: RouteFiles(route) for route in Route}

_SHARED: tuple[AnyFile, ...] = (*ORIGINALS, SHARED_STATE, SHARED_CONTINUATION, EVIDENCE_INDEX)
_UNSHARED: tuple[AnyFile, ...] = (
    *ORIGINALS.values(),
    *(CHECKSUMS, HEADER, VERSION, PRIVACY, REPORT),
    *(PROJECT, GIT, WORKTREES, INVENTORY, METADATA, LINEAGE, CORRECTIONS, CONTINUATION),
    *(REVIEW_QUEUE, ANNOTATIONS_TEMPLATE, SOURCE_MAP, FILE_PATHS, METADATA_SOURCES, PRIVATE_NOTICE),
)


def expected_paths(routes: tuple[Route, ...], *, share_only: bool) -> set[str]:
    files = [*_SHARED, *(() if share_only else _UNSHARED)]
    for route in routes:
        files += (ROUTES[route].document, ROUTES[route].prompt, ROUTES[route].checklist)
    return {file.path for file in files}
