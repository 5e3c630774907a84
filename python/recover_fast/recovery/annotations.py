"""Reads what a person has said about the evidence. Only what they approved has any effect."""

import contextlib
import hashlib
import json
import os
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Annotated, Any, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from recover_fast.errors import RecoverFastError, reason_of
from recover_fast.recovery.bundle import terms
from recover_fast.recovery.bundle.findings import Continuation
from recover_fast.recovery.bundle.gaps import ACCEPTABLE
from recover_fast.recovery.bundle.template import PLACEHOLDER
from recover_fast.recovery.bundle.terms import (
    Code,
    Confidence,
    ContentProject,
    DecisionStatus,
    GapCode,
    MappingStatus,
)
from recover_fast.sessions.privacy import redact, shareable_text
from recover_fast.system.files import Contents, StrPath, read_regular
from recover_fast.system.loose_json import load_json

E = TypeVar("E", bound=Struct)

APPROVED = {"human_reviewed": True, "share_approved": True}

_Steps = Annotated[tuple[str, ...], Meta(max_length=terms.MOST_STEPS)]
_SLIPS = {
    r",?\s*[]}]": "a value is missing, or a comma follows the last one",
    r"//|/\*|#": "JSON has no comments, but a key that starts with _ is ignored",
    "```": "the Markdown fence must go",
    "['“”‘’]": "text must be in straight double quotes",
    "True|False|None": "true, false and null are written so",
}
_CHOICES = {
    "content_project": ContentProject,
    "mapping_status": MappingStatus,
    "confidence": Confidence,
    "status": DecisionStatus,
}


class AnnotationProblem(Struct, frozen=True):
    """A part of the annotations that had no effect, and why."""

    path: str
    """A JSON path, such as `$.decisions[0].status`."""
    message: str


class Ownership(Struct, frozen=True):
    content_project: ContentProject = ContentProject.UNKNOWN
    mapping_status: MappingStatus = MappingStatus.UNRESOLVED
    confidence: Confidence = Confidence.UNRESOLVED
    evidence_codes: Annotated[tuple[Code, ...], Meta(max_length=terms.MOST_EVIDENCE_CODES)] = ()
    content_project_ref: Code | None = None
    private_content_label: str | None = None


class StatedDecision(Struct, frozen=True):
    summary: str
    status: DecisionStatus
    confidence: Confidence
    decision_id: terms.DecisionId | None = None
    evidence_transcript_sha256: Annotated[tuple[str, ...], Meta(max_length=10_000)] = ()
    current_artifact_corroborated: bool = False


class Acceptance(Struct, frozen=True):
    code: GapCode
    subject: str


class _StatedContinuation(Struct):
    objective: str
    next_steps: _Steps = ()
    blocked_by: _Steps = ()


class _KnownGap(Struct):
    code: Code


class _Document(Struct):
    schema_version: Literal["1.0"]
    transcripts_by_sha256: dict[str, Any] = {}
    sessions_by_id: dict[str, Any] = {}
    decisions: list[Any] = []
    continuation: dict[str, Any] | None = None
    known_gaps: list[Any] = []
    accepted_gaps: list[Any] = []


class Annotations(Struct):
    """Approved entries, with their text made fit to share. Hashes are in lower case."""

    path: str | None = None
    sha256: str | None = None
    by_sha256: dict[str, Ownership] = {}
    by_session: dict[str, Ownership] = {}
    decisions: dict[str, StatedDecision] = {}
    """By JSON path, as are the acceptances."""
    rejected_decisions: int = 0
    continuation: Continuation | None = None
    known_gaps: tuple[str, ...] = ()
    acceptances: dict[str, Acceptance] = {}
    problems: list[AnnotationProblem] = []

    def report(self, path: str, message: str) -> None:
        self.problems.append(AnnotationProblem(path, message))


def is_approved(entry: object) -> bool:
    return isinstance(entry, dict) and all(entry.get(key) is True for key in APPROVED)


def member_path(section: str, key: str) -> str:
    return f"$.{section}[{json.dumps(key[:128], ensure_ascii=False)}]"


def read_annotations(path: StrPath, limit: int, local_roots: Sequence[str]) -> Annotations:
    name = os.path.abspath(os.path.expanduser(path))
    contents, raw = load_annotations(name, limit)
    annotations = Annotations(os.path.realpath(name), hashlib.sha256(contents.data).hexdigest())
    reader = _Reader(annotations, local_roots)
    reader.report_unknown_keys(raw, _Document, "$")
    reader.read(msgspec.convert(raw, _Document))
    return annotations


def load_annotations(name: str, limit: int) -> tuple[Contents, dict[str, Any]]:
    """The file, and its JSON as it stands. Refuses unless the overall shape is right."""
    hint = "Correct it, or let `recover-fast review` write a new one."
    try:
        contents = read_regular(name, limit)
        if not contents.stable:
            raise RecoverFastError(
                "annotations_changed_during_read",
                f"{name} changed while it was being read.",
                "Save it, then try again.",
            )
        raw = _decoded(contents.data)
    except (OSError, ValueError) as error:
        message = f"Cannot read the annotations {name}: {reason_of(error)}."
        raise RecoverFastError("annotations_invalid", message, hint) from error
    try:
        msgspec.convert(raw, _Document)
    except msgspec.ValidationError as error:
        message = f"The annotations {name} have the wrong shape: {error}."
        raise RecoverFastError("annotations_schema_invalid", message, hint) from error
    return contents, raw


def _decoded(data: bytes) -> Any:
    """People write this file, and only the standard parser names a line or sees a repeated key."""
    if not data.strip():
        raise ValueError("it is empty")
    try:
        with contextlib.suppress(UnicodeDecodeError, RecursionError):
            json.loads(data, object_pairs_hook=_refuse_repeats, parse_int=len)
    except json.JSONDecodeError as error:
        rest = error.doc[error.pos : error.pos + 80]
        cause = next((cause for sign, cause in _SLIPS.items() if re.match(sign, rest)), error.msg)
        raise ValueError(f"{cause}: line {error.lineno} column {error.colno}") from error
    return load_json(data)


def _refuse_repeats(members: list[tuple[str, object]]) -> None:
    for key, uses in Counter(key for key, _ in members).items():
        if uses > 1 and not key.startswith("_"):
            raise ValueError(f"the key {json.dumps(key[:128])} is repeated, so one would be lost")


class _Reader:
    def __init__(self, into: Annotations, local_roots: Sequence[str]) -> None:
        self._into = into
        self._local_roots = local_roots

    def read(self, document: _Document) -> None:
        into = self._into
        by_hash = self._ownerships("transcripts_by_sha256", document.transcripts_by_sha256)
        into.by_sha256 = {key.lower(): entry for key, entry in by_hash}
        into.by_session = dict(self._ownerships("sessions_by_id", document.sessions_by_id))
        self._decisions(document.decisions)
        if document.continuation:
            into.continuation = self._continuation(document.continuation)
        gaps = (
            self._entry(raw, _KnownGap, f"$.known_gaps[{at}]")
            for at, raw in enumerate(document.known_gaps)
        )
        into.known_gaps = tuple(sorted({_shareable_code(gap.code) for gap in gaps if gap}))
        for at, raw in enumerate(document.accepted_gaps):
            path = f"$.accepted_gaps[{at}]"
            if acceptance := self._approved(raw, Acceptance, path):
                if acceptance.code in ACCEPTABLE:
                    into.acceptances[path] = acceptance
                else:
                    into.report(f"{path}.code", "This gap must be closed; it cannot be accepted.")

    def report_unknown_keys(self, raw: dict[str, Any], shape: type[Struct], path: str) -> None:
        for key in sorted(raw.keys() - {*shape.__struct_fields__, *APPROVED}):
            if not key.startswith("_"):
                self._into.report(f"{path}.{key[:128]}", "Unknown key.")

    def _ownerships(self, section: str, entries: dict[str, Any]) -> Iterator[tuple[str, Ownership]]:
        for key, raw in entries.items():
            if entry := self._approved(raw, Ownership, member_path(section, key)):
                reference, label = entry.content_project_ref, entry.private_content_label
                cleaned = msgspec.structs.replace(
                    entry,
                    evidence_codes=tuple(sorted(set(map(_shareable_code, entry.evidence_codes)))),
                    content_project_ref=reference and _shareable_code(reference),
                    private_content_label=label and shareable_text(label, terms.LABEL_CHARS),
                )
                yield key.strip(), cleaned

    def _decisions(self, entries: list[Any]) -> None:
        names: set[str] = set()
        for at, (default, raw) in enumerate(
            zip(terms.aliases("D", len(entries)), entries, strict=True)
        ):
            path = f"$.decisions[{at}]"
            entry = self._approved(raw, StatedDecision, path, needs_approval=True)
            summary = entry and self._text(entry.summary, terms.SUMMARY_CHARS, f"{path}.summary")
            if entry is None or summary is None:
                continue
            name = _shareable_code(entry.decision_id or default)
            if name in names:
                self._into.report(f"{path}.decision_id", "An earlier decision has this id.")
                continue
            names.add(name)
            self._into.decisions[path] = msgspec.structs.replace(
                entry,
                summary=summary,
                decision_id=name,
                evidence_transcript_sha256=tuple(
                    digest.strip().lower() for digest in entry.evidence_transcript_sha256
                ),
            )
        self._into.rejected_decisions = len(entries) - len(names)

    def _continuation(self, raw: object) -> Continuation | None:
        path = "$.continuation"
        entry = self._approved(raw, _StatedContinuation, path, needs_approval=True)
        if entry is None:
            return None
        objective = self._text(entry.objective, terms.SUMMARY_CHARS, f"{path}.objective")
        steps, blockers = (
            [self._text(t, terms.STEP_CHARS, f"{path}.{key}[{at}]") for at, t in enumerate(texts)]
            for key, texts in (("next_steps", entry.next_steps), ("blocked_by", entry.blocked_by))
        )
        if objective is None or None in steps or None in blockers:
            return None
        return Continuation(objective, tuple(filter(None, steps)), tuple(filter(None, blockers)))

    def _approved(
        self, raw: object, shape: type[E], path: str, *, needs_approval: bool = False
    ) -> E | None:
        """The entry, if it is approved and valid. One simply left unapproved is no mistake."""
        if isinstance(raw, dict):
            withheld = [key for key in APPROVED if raw.get(key) is not True]
            untouched = all(raw.get(key) is False for key in APPROVED)
            if withheld and (needs_approval or not untouched):
                self._into.report(f"{path}.{withheld[0]}", "Must be `true` for the entry to count.")
            if withheld:
                return None
            raw = {
                key: value.strip().lower() if key in _CHOICES and isinstance(value, str) else value
                for key, value in raw.items()
            }
        return self._entry(raw, shape, path)

    def _entry(self, raw: Any, shape: type[E], path: str) -> E | None:
        try:
            entry = msgspec.convert(raw, shape)
        except msgspec.ValidationError as error:
            reason, found, place = str(error).rpartition(" - at `$")
            field = place.removesuffix("`") if found else ""
            if choices := _CHOICES.get(field.removeprefix(".")):
                reason = f"Expected one of {', '.join(choices)}"
            self._into.report(path + field, f"{shareable_text(reason or place, 200)}.")
            return None
        self.report_unknown_keys(raw, shape, path)
        return entry

    def _text(self, text: str, limit: int, path: str) -> str | None:
        cleaned = shareable_text(text.strip(), limit, self._local_roots)
        if PLACEHOLDER in text or not cleaned.strip():
            self._into.report(path, "Is empty, or still the template's placeholder.")
            return None
        return cleaned


def _shareable_code(code: str) -> str:
    """A code that looks like a secret loses that part, and stays a code."""
    cleaned = redact(code)
    if cleaned == code:
        return code
    return re.sub(r":*\[REDACTED.*", ".redacted", cleaned).removeprefix(".")[:96]
