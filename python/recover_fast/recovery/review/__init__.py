"""Puts a person's answers into an annotations file, each as soon as it is given.

Nothing here asks, and nothing is approved but by a call that stands for a person's answer.
"""

import hashlib
import os
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, islice
from typing import Any

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.errors import RecoverFastError
from recover_fast.model import Session, Transcript
from recover_fast.recovery.annotations import APPROVED, is_approved
from recover_fast.recovery.bundle.assessment import assess
from recover_fast.recovery.bundle.gaps import ACCEPTABLE, RULES
from recover_fast.recovery.bundle.template import PLACEHOLDER, UNAPPROVED, lasting_subjects
from recover_fast.recovery.bundle.terms import (
    STEP_CHARS,
    SUMMARY_CHARS,
    Confidence,
    ContentProject,
    DecisionStatus,
    GapCode,
    MappingStatus,
    Readiness,
)
from recover_fast.recovery.environment import supported_settings
from recover_fast.recovery.family import find_family
from recover_fast.recovery.gathering import gather
from recover_fast.recovery.review.digest import Digest, Origin, Passage, digest_of
from recover_fast.recovery.review.document import AnnotationsFile, Document, notes, set_aside
from recover_fast.recovery.sources import Sources, resolve_roots
from recover_fast.sessions.conversation import OpenSession
from recover_fast.sessions.library import recency
from recover_fast.sessions.privacy import shareable_text
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings

_QUOTED_SESSIONS = 20
_ANSWERED = "_answered_quotes"


class MainSession(Struct, frozen=True):
    session: Session
    content_project: ContentProject
    ran_here: bool
    hashes: tuple[str, ...]

    @property
    def reference(self) -> str:
        return f"{self.session.client}:{self.session.id}"


class Quote(Struct, frozen=True):
    """A candidate decision or step, word for word and not yet redacted."""

    text: str
    origin: Origin
    source: MainSession


class OpenDecision(Struct, frozen=True):
    """A decision in the file that is unapproved, invalid, or has lost its evidence."""

    entry: Any
    summary: str | None
    """None if it has no text of a person's."""
    source: MainSession | None


class Continuation(Struct):
    objective: str = ""
    next_steps: list[str] = []
    blocked_by: list[str] = []


class Loss(Struct, frozen=True):
    """A blocking gap that a person may accept."""

    code: GapCode
    subject: str
    place: str


class Review:
    """Made by `open_review`. Its attributes are as of the last `refresh`."""

    def __init__(
        self,
        project: StrPath,
        annotations: StrPath | None,
        project_aliases: Sequence[str],
        sources: Sources | None,
        settings: Settings,
    ) -> None:
        self._settings = settings
        self._aliases = project_aliases
        self._roots = resolve_roots(sources, settings)
        self._family = find_family(project, settings.recovery_limits)
        path = f"{self._family.root}-annotations.json" if annotations is None else annotations
        self._file = AnnotationsFile(path, settings.recovery_limits.annotations_bytes)
        self._digests: dict[str, Digest] = {}
        self.path = self._file.path
        self.refresh()

    def refresh(self) -> None:
        """Read the sources and the file again, as `build` would."""
        saved = self.path if self._file.exists else None
        self._gathered = gather(self._family, self._roots, saved, self._aliases, self._settings)
        assessment = assess(self._gathered.findings)
        self.readiness, self.gaps = assessment.readiness, assessment.gaps
        self.problems = self._gathered.annotations.problems
        self.sessions = sorted(self._mains(), key=lambda main: recency(main.session), reverse=True)

    def blocked_by(self, code: GapCode) -> list[str]:
        """The subjects for which this gate fails."""
        gaps = (gap for gap in self.gaps if gap.blocking and gap.code == code)
        return [subject for gap in gaps for subject in gap.subjects]

    def digest(self, main: MainSession) -> Digest:
        if main.reference not in self._digests:
            events = OpenSession(main.session, self._settings).events()
            self._digests[main.reference] = digest_of(events)
        return self._digests[main.reference]

    def shareable(self, text: str, limit: int = SUMMARY_CHARS) -> str:
        """Exactly what the next agent would read of `text`."""
        return shareable_text(text.strip(), limit, self._gathered.local_roots)

    def set_owner(self, mains: Collection[MainSession], content: ContentProject) -> None:
        """By id, so that the answer still holds when a session goes on."""
        with self._file.editing() as document:
            by_id = document.setdefault("sessions_by_id", {})
            by_hash = document.get("transcripts_by_sha256", {})
            hashes = {digest for main in mains for digest in main.hashes}
            for key in [key for key in by_hash if key.strip().lower() in hashes]:
                if is_approved(by_hash[key]):  # It would win over the answer.
                    set_aside(document, f"transcripts_by_sha256.{key}", by_hash.pop(key))
            for main in mains:
                name = main.session.id
                if name in by_id:
                    set_aside(document, f"sessions_by_id.{name}", by_id[name])
                by_id[name] = {
                    **APPROVED,
                    "content_project": content,
                    "mapping_status": _mapping_status(content, main.ran_here),
                    "confidence": Confidence.VERIFIED,
                }

    @property
    def witnesses(self) -> list[MainSession]:
        """The sessions that can support a decision, newest first."""
        return [m for m in self.sessions if m.content_project.concerns_project and m.hashes]

    def decision_quotes(self) -> Iterator[Quote]:
        return self._unanswered(
            "decision",
            chain(self._quotes(lambda d: d.decisions), self._quotes(lambda d: d.remarks)),
        )

    def step_quotes(self) -> Iterator[Quote]:
        return self._unanswered("step", self._quotes(lambda digest: digest.steps))

    def open_decisions(self) -> list[OpenDecision]:
        counted = self._gathered.annotations.decisions
        unsupported = self.blocked_by(GapCode.DECISIONS_MISSING)
        witnesses = {main.reference: main for main in self.witnesses}
        found = []
        for at, entry in enumerate(self._file.read().get("decisions", ())):
            stated = counted.get(f"$.decisions[{at}]")
            if stated is None or stated.decision_id in unsupported:
                fields = entry if isinstance(entry, dict) else {"summary": entry}
                source = witnesses.get(str(fields.get("_session")))
                found.append(OpenDecision(entry, _written(fields.get("summary")), source))
        return found

    def add_decision(
        self,
        summary: str,
        status: DecisionStatus,
        source: MainSession | None,
        answers: Quote | OpenDecision | None = None,
    ) -> None:
        """Approve a decision. With no `source`, the person vouches that the project shows it."""
        entry = {
            **APPROVED,
            "summary": self.shareable(summary),
            "status": status,
            "confidence": Confidence.CORROBORATED,
            "evidence_transcript_sha256": source.hashes if source else (),
            "current_artifact_corroborated": source is None,
        }
        with self._file.editing() as document:
            _close_decision(document, answers)
            named = {"_session": source.reference} if source else {}
            document.setdefault("decisions", []).append(entry | named)

    def reject_decision(self, candidate: Quote | OpenDecision) -> None:
        with self._file.editing() as document:
            _close_decision(document, candidate)

    def continuation(self) -> Continuation:
        """What the file holds so far, approved or not."""
        return _continuation_in(self._file.read())

    def shown(self, draft: Continuation) -> Continuation:
        steps, blockers = (
            [self.shareable(text, STEP_CHARS) for text in texts]
            for texts in (draft.next_steps, draft.blocked_by)
        )
        return Continuation(self.shareable(draft.objective), steps, blockers)

    def save_continuation(
        self, draft: Continuation, *, approved: bool = False, answers: Quote | None = None
    ) -> None:
        """It counts only once it is saved as `approved`."""
        with self._file.editing() as document:
            before = document.get("continuation") or {}
            after = {
                **(APPROVED if approved else UNAPPROVED),
                "objective": draft.objective,
                "next_steps": draft.next_steps,
                "blocked_by": draft.blocked_by,
            }
            if not _carries_on(before, after):
                set_aside(document, "continuation", before)
            document["continuation"] = after
            if answers:
                notes(document, _ANSWERED).append(_fingerprint("step", answers))

    def losses(self) -> list[Loss]:
        name = lasting_subjects(self._gathered.private.source_map)
        return [
            Loss(code, *name(subject))
            for code in GapCode
            if code in ACCEPTABLE
            for subject in self.blocked_by(code)
        ]

    def accept(self, losses: Collection[Loss]) -> None:
        with self._file.editing() as document:
            document.setdefault("accepted_gaps", []).extend(
                {**APPROVED, "_note": loss.place, "code": loss.code, "subject": loss.subject}
                for loss in losses
            )

    def _mains(self) -> Iterator[MainSession]:
        pairs = zip(self._gathered.transcripts, self._gathered.findings.transcripts, strict=True)
        rows = {id(transcript): row for transcript, row in pairs if row.needs_owner}
        for client, adapter in ADAPTERS.items():
            own = [t for t in self._gathered.transcripts if t.client is client and id(t) in rows]
            for session in adapter.sessions(own, self._settings):
                parts = [rows[id(transcript)] for transcript in session.transcripts]
                least_reviewed = next((row for row in parts if row.awaits_review), parts[0])
                ran_here = any(row.structural_match_basis for row in parts)
                hashes = _hashes(session.transcripts)
                yield MainSession(session, least_reviewed.content_project, ran_here, hashes)

    def _quotes(self, passages: Callable[[Digest], list[Passage]]) -> Iterator[Quote]:
        for main in islice(self.witnesses, _QUOTED_SESSIONS):
            yield from (Quote(p.text, p.origin, main) for p in passages(self.digest(main)))

    def _unanswered(self, purpose: str, quotes: Iterator[Quote]) -> Iterator[Quote]:
        seen = set(map(str, notes(self._file.read(), _ANSWERED)))
        for quote in quotes:
            if (mark := _fingerprint(purpose, quote)) not in seen:
                seen.add(mark)
                yield quote


def open_review(
    project: StrPath,
    *,
    annotations: StrPath | None = None,
    project_aliases: Sequence[str] = (),
    sources: Sources | None = None,
    settings: Settings | None = None,
) -> Review:
    """Begin or resume the review of `project`.

    Answers go to `annotations`: by default `PROJECT-annotations.json`, beside the project.
    """
    settings = supported_settings(settings, sources)
    review = Review(project, annotations, project_aliases, sources, settings)
    if review.readiness is Readiness.STRUCTURAL_ONLY:
        raise RecoverFastError(
            "nothing_to_review",
            f"No main session ran in {os.fspath(project)}.",
            RULES[GapCode.NO_MAIN].remedy,
        )
    return review


def _hashes(transcripts: Sequence[Transcript]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, (t.reading.sha256 for t in transcripts))))


def _mapping_status(content: ContentProject, ran_here: bool) -> MappingStatus:
    if content is ContentProject.MIXED:
        return MappingStatus.MIXED
    agrees = ran_here and content is ContentProject.THIS
    return MappingStatus.CONFIRMED if agrees else MappingStatus.MISOPENED


def _fingerprint(purpose: str, quote: Quote) -> str:
    """A quote that was turned down must not be kept in the file as text."""
    return hashlib.sha256(f"{purpose} {quote.text}".encode(errors="replace")).hexdigest()[:16]


def _close_decision(document: Document, candidate: Quote | OpenDecision | None) -> None:
    if isinstance(candidate, Quote):
        notes(document, _ANSWERED).append(_fingerprint("decision", candidate))
    elif candidate and candidate.entry in document.get("decisions", ()):
        document["decisions"].remove(candidate.entry)
        set_aside(document, "decisions", candidate.entry)


def _written(text: object) -> str | None:
    return text if isinstance(text, str) and text.strip() and PLACEHOLDER not in text else None


def _continuation_in(document: Document) -> Continuation:
    entry = document.get("continuation") or {}
    steps, blockers = (
        list(filter(None, map(_written, value if isinstance(value, list) else [value])))
        for value in (entry.get("next_steps"), entry.get("blocked_by"))
    )
    return Continuation(_written(entry.get("objective")) or "", steps, blockers)


def _carries_on(before: Document, after: Document) -> bool:
    """Whether `after` still holds all that `before` said."""

    def kept(old: object, new: object) -> bool:
        if isinstance(old, list) and isinstance(new, list):
            return new[: len(old)] == old
        return not old or old == new

    return all(kept(old, after.get(key)) for key, old in before.items() if key not in APPROVED)
