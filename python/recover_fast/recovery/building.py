"""`inspect` and `build`: one reading of a project, either shown or written as a bundle."""

import os
from collections.abc import Collection, Sequence
from datetime import UTC, datetime

from msgspec import Struct

from recover_fast.errors import RecoverFastError
from recover_fast.recovery.annotations import AnnotationProblem
from recover_fast.recovery.bundle.assessment import assess, summarise
from recover_fast.recovery.bundle.derived import (
    Conflict,
    Gap,
    GitState,
    Origin,
    ProjectState,
    Summary,
)
from recover_fast.recovery.bundle.findings import Worktree
from recover_fast.recovery.bundle.render import add_checksums, git_state, render_bundle
from recover_fast.recovery.bundle.terms import SCHEMA_VERSION, Route
from recover_fast.recovery.environment import Privacy, chosen_route, supported_settings
from recover_fast.recovery.family import find_family
from recover_fast.recovery.gathering import gather
from recover_fast.recovery.safeguards import refuse_secrets, safe_output
from recover_fast.recovery.sources import Sources, resolve_roots
from recover_fast.recovery.verification import Verification, verify
from recover_fast.system.files import StrPath
from recover_fast.system.native import VERSION
from recover_fast.system.settings import Settings
from recover_fast.system.times import timestamp
from recover_fast.system.writer import staged_folder


class Inspection(Struct, frozen=True, kw_only=True):
    """What a bundle would say. It holds no local path."""

    schema_version: str = SCHEMA_VERSION
    observed_at: str
    project: ProjectState
    git: GitState
    worktrees: list[Worktree]
    summary: Summary
    conflicts: list[Conflict]
    gaps: list[Gap]
    annotation_problems: list[AnnotationProblem]
    privacy: Privacy = Privacy()


class Built(Struct, frozen=True, kw_only=True):
    ok: bool = True
    output: str
    routes: tuple[Route, ...]
    summary: Summary
    gaps: list[Gap]
    annotation_problems: list[AnnotationProblem]
    verification: Verification
    transcript_text_copied: bool = False
    model_identity_assessment: str = "not_performed"


def inspect(
    project: StrPath,
    *,
    annotations: StrPath | None = None,
    project_aliases: Sequence[str] = (),
    sources: Sources | None = None,
    settings: Settings | None = None,
) -> Inspection:
    """Say what `build` would find for `project`, and write nothing.

    `project_aliases` are paths at which the project used to be.
    """
    settings = supported_settings(settings, sources)
    roots = resolve_roots(sources, settings)
    family = find_family(project, settings.recovery_limits)
    gathered = gather(family, roots, annotations, project_aliases, settings)
    findings, assessment = gathered.findings, assess(gathered.findings)
    return Inspection(
        observed_at=timestamp(datetime.now(UTC)),
        project=assessment.project,
        git=git_state(findings, gathered.private),
        worktrees=findings.worktrees,
        summary=summarise(findings, assessment, len(gathered.private.metadata)),
        conflicts=assessment.conflicts,
        gaps=assessment.gaps,
        annotation_problems=gathered.annotations.problems,
    )


def build(
    project: StrPath,
    output: StrPath,
    *,
    annotations: StrPath | None = None,
    routes: Collection[Route | str] = (),
    project_aliases: Sequence[str] = (),
    sources: Sources | None = None,
    settings: Settings | None = None,
) -> Built:
    """Write a private bundle for `project` to the new folder `output`, verified before it appears.

    It has a start prompt for each of `routes`, or for all three if none is given.
    """
    settings = supported_settings(settings, sources)
    chosen = tuple(sorted(set(map(chosen_route, routes or Route))))
    roots = resolve_roots(sources, settings)
    family = find_family(project, settings.recovery_limits)
    safe_output(output, family, roots)  # Refuse now, not after a long scan.

    gathered = gather(family, roots, annotations, project_aliases, settings)
    findings, assessment = gathered.findings, assess(gathered.findings)
    origin = Origin(f"B-{os.urandom(8).hex()}", timestamp(datetime.now(UTC)), VERSION, chosen)
    files = render_bundle(origin, findings, gathered.private, assessment)
    refuse_secrets(files)
    add_checksums(files)

    target = safe_output(output, family, roots)
    with staged_folder(target) as stage:
        for file, data in files.items():
            stage.write(file.path, [data])
        files.clear()
        verification = verify(stage.path, settings=settings)
        if not verification.ok:
            first = verification.details[0]
            raise RecoverFastError(
                "staging_verification_failed",
                f"The new bundle did not verify ({first.code}: {first.path}), and was discarded.",
                "Choose a disk that keeps file permissions, and check the config's bundle limits.",
            )
    return Built(
        output=target,
        routes=chosen,
        summary=summarise(findings, assessment, len(gathered.private.metadata)),
        gaps=assessment.gaps,
        annotation_problems=gathered.annotations.problems,
        verification=verification,
    )
