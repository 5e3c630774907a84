"""The annotations file that a person starts from. Nothing in it is approved."""

from collections.abc import Callable
from typing import Any

from recover_fast.recovery.bundle.derived import Gap, ReviewItem
from recover_fast.recovery.bundle.gaps import ACCEPTABLE
from recover_fast.recovery.bundle.private import SourceMap
from recover_fast.recovery.bundle.terms import (
    SCHEMA_VERSION,
    Confidence,
    ContentProject,
    DecisionStatus,
    MappingStatus,
)

PLACEHOLDER = "REPLACE_ME"
"""Text that still holds this word is refused, approved or not."""

UNAPPROVED = {"human_reviewed": False, "share_approved": False}
_HOW_TO = (
    "Copy this file out of the bundle, edit the copy, and build again with --annotations.",
    "An entry counts only when human_reviewed and share_approved are both true.",
    f"content_project is one of: {', '.join(ContentProject)}.",
    f"mapping_status is one of: {', '.join(MappingStatus)}.",
    f"confidence is one of: {', '.join(Confidence)}.",
    f"A decision's status is one of: {', '.join(DecisionStatus)}.",
)


def annotations_template(
    mains: list[ReviewItem], gaps: list[Gap], sources: SourceMap
) -> dict[str, Any]:
    lasting = lasting_subjects(sources)
    return {
        "schema_version": SCHEMA_VERSION,
        "_note": _HOW_TO,
        "transcripts_by_sha256": {item.sha256: _ownership(item) for item in mains if item.sha256},
        "sessions_by_id": {
            item.session_id: _ownership(item)
            for item in mains
            if item.session_id and not item.sha256
        },
        "decisions": [
            {
                **UNAPPROVED,
                "summary": f"{PLACEHOLDER}: what was decided, and why",
                "status": DecisionStatus.UNVERIFIED,
                "confidence": Confidence.UNRESOLVED,
                "evidence_transcript_sha256": [],
                "current_artifact_corroborated": False,
            }
        ],
        "continuation": {
            **UNAPPROVED,
            "objective": f"{PLACEHOLDER}: what the next agent should achieve",
            "next_steps": [],
            "blocked_by": [],
        },
        "known_gaps": [],
        "accepted_gaps": [
            {**UNAPPROVED, "_note": place, "code": gap.code, "subject": subject}
            for gap in gaps
            if gap.code in ACCEPTABLE and (gap.blocking or gap.status == "accepted")
            for subject, place in map(lasting, gap.subjects)
        ],
    }


def lasting_subjects(sources: SourceMap) -> Callable[[str], tuple[str, str]]:
    """An alias can name another file in the next build. This gives its hash or path, and place."""
    paths = {item.diagnostic_id: item.source_path for item in sources.source_diagnostics}
    paths |= {item.transcript_id: item.source_path for item in sources.transcripts}
    hashes = {item.transcript_id: item.sha256 for item in sources.transcripts}
    return lambda alias: (
        hashes.get(alias) or paths.get(alias, alias),
        paths.get(alias, "the whole scan"),
    )


def _ownership(item: ReviewItem) -> dict[str, Any]:
    time = item.started_at or "unknown time"
    return {
        **UNAPPROVED,
        "_note": f"{item.client} session of {time}: {item.source_path}",
        "content_project": ContentProject.UNKNOWN,
        "mapping_status": MappingStatus.UNRESOLVED,
        "confidence": Confidence.UNRESOLVED,
    }
