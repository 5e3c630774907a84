"""Ties annotations to the evidence that they name, and reports those that name nothing."""

from collections import Counter, defaultdict
from collections.abc import Mapping

from msgspec.structs import replace

from recover_fast.clients.evidence import Category
from recover_fast.recovery.annotations import Annotations, StatedDecision, member_path
from recover_fast.recovery.bundle.findings import AcceptedGap, Decision, Findings, Review
from recover_fast.recovery.bundle.gaps import failures
from recover_fast.recovery.bundle.private import SourceMap

_NO_SUCH_HASH = (
    "No selected transcript has this hash. If the session has gone on since, take its new hash from"
    " a new bundle."
)


def apply_annotations(findings: Findings, sources: SourceMap, annotations: Annotations) -> Findings:
    if annotations.sha256 is None:
        return findings
    by_hash: defaultdict[str, list[str]] = defaultdict(list)
    sessions = set()
    for row, source in zip(findings.transcripts, sources.transcripts, strict=True):
        if row.sha256:
            by_hash[row.sha256].append(row.transcript_id)
        if row.category is Category.MAIN:
            sessions.add(source.session_id)
    for digest in sorted(annotations.by_sha256.keys() - by_hash.keys()):
        annotations.report(member_path("transcripts_by_sha256", digest), _NO_SUCH_HASH)
    for session in sorted(annotations.by_session.keys() - sessions):
        annotations.report(member_path("sessions_by_id", session), "No selected main has this id.")

    review = Review(
        annotations.sha256,
        annotations.rejected_decisions,
        annotations.known_gaps,
        _accepted(findings, sources, by_hash, annotations),
    )
    decisions = [
        _decision(path, stated, by_hash, annotations)
        for path, stated in annotations.decisions.items()
    ]
    return replace(
        findings, decisions=decisions, continuation=annotations.continuation, review=review
    )


def _decision(
    path: str, stated: StatedDecision, by_hash: Mapping[str, list[str]], annotations: Annotations
) -> Decision:
    cited = set()
    for at, digest in enumerate(stated.evidence_transcript_sha256):
        if digest in by_hash:
            cited.add(by_hash[digest][0])
        else:
            annotations.report(f"{path}.evidence_transcript_sha256[{at}]", _NO_SUCH_HASH)
    assert stated.decision_id is not None  # The reader gives each decision one.
    return Decision(
        stated.decision_id,
        stated.summary,
        stated.status,
        stated.confidence,
        tuple(sorted(cited)),
        stated.current_artifact_corroborated,
    )


def _accepted(
    findings: Findings,
    sources: SourceMap,
    by_hash: Mapping[str, list[str]],
    annotations: Annotations,
) -> tuple[AcceptedGap, ...]:
    """A subject may be given as an alias, a transcript's hash, or an exact path."""
    by_path: defaultdict[str, list[str]] = defaultdict(list)
    for transcript in sources.transcripts:
        by_path[transcript.source_path].append(transcript.transcript_id)
    for diagnostic in sources.source_diagnostics:
        by_path[diagnostic.source_path].append(diagnostic.diagnostic_id)
    failed = set(failures(findings))
    files = {name for names in by_path.values() for name in names}
    files_failing = Counter(code for code, name in failed if name in files)
    accepted: set[AcceptedGap] = set()
    for path, acceptance in annotations.acceptances.items():
        code, subject = acceptance.code, acceptance.subject
        if subject in files and files_failing[code] > 1:  # Aliases shift as sessions are added.
            annotations.report(
                f"{path}.subject",
                f"Several files have the gap `{code}`, and an alias may have come to mean another."
                " Give the hash or path from the template.",
            )
            continue
        names = by_hash.get(subject.strip().lower()) or by_path.get(subject) or [subject]
        matching = [AcceptedGap(code, name) for name in names if (code, name) in failed]
        if not matching:
            annotations.report(f"{path}.subject", f"No gap `{code}` has this subject.")
        accepted.update(matching)
    return tuple(sorted(accepted))
