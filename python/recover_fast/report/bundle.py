"""A bundle as a page. Only what has passed verification is shown."""

import os
from collections import Counter
from collections.abc import Iterator

from msgspec import Struct

from recover_fast.errors import RecoverFastError
from recover_fast.recovery.bundle.assessment import assess
from recover_fast.recovery.bundle.gaps import rule_of
from recover_fast.recovery.bundle.private import SourceMap
from recover_fast.recovery.bundle.prose import READINESS_MEANING
from recover_fast.recovery.bundle.terms import Confidence, GapCode, Readiness
from recover_fast.recovery.sources import real_folder
from recover_fast.recovery.verification import looks_like_bundle, verified
from recover_fast.recovery.verification.meaning import Understood
from recover_fast.report.pages import render
from recover_fast.sessions.privacy import redact_secrets
from recover_fast.system.files import StrPath
from recover_fast.system.quoting import shell_command
from recover_fast.system.settings import Settings
from recover_fast.system.writer import new_path, publish_file

_ROWS = 200


class BundleReport(Struct, frozen=True):
    ok: bool
    """The bundle verified. That does not make it ready."""
    output: str
    recovery_readiness: Readiness | None
    errors: list[str]
    names_paths: bool
    """The page holds paths and session ids, which a share folder does not have."""


def write_bundle_report(
    bundle: StrPath,
    output: StrPath,
    *,
    settings: Settings | None = None,
) -> BundleReport:
    """Verify a bundle or its share folder, and describe it in a new private HTML file.

    A bundle that fails gets a page that says only why.
    """
    target, settings = new_path(output), settings or Settings.load()
    root = _checked_root(bundle, target)
    verification, understood = verified(root, settings=settings)
    page = render(
        "bundle",
        redact_secrets,
        verification=verification,
        is_intact=understood is not None,
        chmod=shell_command("chmod", "-R", "u=rwX,go=", root),
        root=root,
        rows=_ROWS,
        command=lambda *words: shell_command("recover-fast", *words),
        **(_contents(understood, settings) if understood else {}),
    )
    publish_file(target, page)
    return BundleReport(
        verification.ok,
        target,
        verification.recovery_readiness,
        verification.errors,
        verification.checked == "bundle",
    )


def _checked_root(bundle: StrPath, target: str) -> str:
    root = real_folder(bundle)
    if root is None or not looks_like_bundle(root):
        raise RecoverFastError(
            "bundle_root_invalid",
            f"{os.fspath(bundle)} is not a bundle.",
            "Give the real path of a folder that `build` made, or of its share folder.",
        )
    parent, name = os.path.split(root)
    whole = parent if name == "share" and looks_like_bundle(parent) else root
    if target.startswith(os.path.join(whole, "")):
        raise RecoverFastError(
            "source_output_overlap",
            f"{target} is inside the bundle, which would then no longer verify.",
            "Choose a place outside it.",
        )
    return root


def _review_options(sources: SourceMap) -> Iterator[str]:
    yield from ("--project", sources.project_root)
    for alias in sources.project_aliases:
        yield from ("--project-alias", alias)
    if sources.annotations_path:
        yield from ("--annotations", sources.annotations_path)


def _contents(understood: Understood, settings: Settings) -> dict[str, object]:
    findings, assessment = understood.findings, assess(understood.findings)
    sources = understood.private.source_map if understood.private else None
    gaps = [(gap, rule_of(gap)) for gap in assessment.gaps if gap.code != GapCode.NOT_READY]
    claims = Counter(claim.confidence for claim in assessment.claims)
    return {
        "findings": findings,
        "assessment": assessment,
        "meaning": READINESS_MEANING[assessment.readiness],
        "blocking": [each for each in gaps if each[0].blocking],
        "noted": [each for each in gaps if not each[0].blocking],
        "claims": [(level, claims[level]) for level in Confidence if claims[level]],
        # Those that need attention come first, since a long list is cut.
        "transcripts": sorted(
            findings.transcripts,
            key=lambda row: (row.is_whole and not row.awaits_review, not row.needs_owner),
        ),
        "project": sources and sources.project_root,
        "review_options": list(_review_options(sources)) if sources else [],
        "home_option": ["--home", sources.searched.home]
        if sources and sources.searched.home != settings.home.path
        else [],
        "worktree_paths": {w.worktree_id: w.path for w in sources.worktrees} if sources else {},
        "sources": {t.transcript_id: t for t in sources.transcripts} if sources else {},
    }
