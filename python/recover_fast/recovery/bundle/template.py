"""The annotations file that a person starts from. Nothing in it is approved."""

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

_UNAPPROVED = {"human_reviewed": False, "share_approved": False}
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
    # An alias can name another file in the next build, so the template uses hashes and paths.
    paths = {item.diagnostic_id: item.source_path for item in sources.source_diagnostics}
    paths |= {item.transcript_id: item.source_path for item in sources.transcripts}
    hashes = {item.transcript_id: item.sha256 for item in sources.transcripts}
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
                **_UNAPPROVED,
                "summary": f"{PLACEHOLDER}: what was decided, and why",
                "status": DecisionStatus.UNVERIFIED,
                "confidence": Confidence.UNRESOLVED,
                "evidence_transcript_sha256": [],
                "current_artifact_corroborated": False,
            }
        ],
        "continuation": {
            **_UNAPPROVED,
            "objective": f"{PLACEHOLDER}: what the next agent should achieve",
            "next_steps": [],
            "blocked_by": [],
        },
        "known_gaps": [],
        "accepted_gaps": [
            {
                **_UNAPPROVED,
                "_note": paths.get(subject, "the whole scan"),
                "code": gap.code,
                "subject": hashes.get(subject) or paths.get(subject, subject),
            }
            for gap in gaps
            if gap.code in ACCEPTABLE and (gap.blocking or gap.status == "accepted")
            for subject in gap.subjects
        ],
    }


def _ownership(item: ReviewItem) -> dict[str, Any]:
    time = item.started_at or "unknown time"
    return {
        **_UNAPPROVED,
        "_note": f"{item.client} session of {time}: {item.source_path}",
        "content_project": ContentProject.UNKNOWN,
        "mapping_status": MappingStatus.UNRESOLVED,
        "confidence": Confidence.UNRESOLVED,
    }
