"""Reads everything that is known about one project."""

from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import asdict

from recover_fast.model import Transcript
from recover_fast.recovery.annotations import Annotations, read_annotations
from recover_fast.recovery.applying import apply_annotations
from recover_fast.recovery.bundle.findings import Findings, Review, SourceScan
from recover_fast.recovery.bundle.private import PrivateFindings, SearchedRoots, SourceMap
from recover_fast.recovery.diagnostics import diagnose
from recover_fast.recovery.family import Family, observe
from recover_fast.recovery.inventory import take_inventory
from recover_fast.recovery.rows import SelectedMetadata, write_rows
from recover_fast.recovery.selection import Selected, Selector
from recover_fast.recovery.sources import every_root
from recover_fast.recovery.survey import Survey, examine_metadata, only_in_vault, take_survey
from recover_fast.recovery.territory import Territory, former_location
from recover_fast.sessions.projects.history import History
from recover_fast.system.files import StrPath
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings


class Gathered(Struct, frozen=True):
    findings: Findings
    private: PrivateFindings
    annotations: Annotations
    transcripts: list[Transcript]
    """In the order of the findings' rows."""
    local_roots: tuple[str, ...]
    """The folders whose paths are redacted from shared text."""


def gather(
    family: Family,
    roots: SearchedRoots,
    annotations_path: StrPath | None,
    project_aliases: Sequence[str],
    settings: Settings,
) -> Gathered:
    limits, own = settings.recovery_limits, family.selected
    known = History(family.root, warn=settings.warn).vacated_paths(family.root)
    aliases = tuple(sorted(set(map(former_location, (*project_aliases, *known)))))
    local = (roots.home, Home.current().path, *family.worktree_ids, *aliases, *every_root(roots))
    annotations = Annotations()
    if annotations_path is not None:
        annotations = read_annotations(annotations_path, limits.annotations_bytes, local)

    survey = take_survey(roots, settings)
    territory = Territory(family.worktree_ids, own.worktree_id, aliases, family.quarantined)
    selection = Selector(survey, territory, annotations).select(settings)
    metadata = _select_metadata(survey, territory, selection, settings)
    rows = write_rows(selection, metadata)
    shelved = only_in_vault(survey, settings)
    diagnostics = diagnose(
        survey,
        [item.evidence for item in selection],
        [item.file for item in metadata],
        family.quarantined,
        [s.path for s in shelved if s.cwd and territory.place((s.cwd,)).basis],
        limits.listed_paths,
    )
    snapshot = observe(family, limits)
    inventory = take_inventory(family, limits.inventory_entries)

    limits_used = asdict(settings.limits) | asdict(limits)
    findings = Findings(
        selected_worktree_id=own.worktree_id,
        inventory_count=len(inventory.rows),
        inventory_capped=inventory.capped,
        git=snapshot.git,
        worktrees=snapshot.worktrees,
        transcripts=rows.transcripts,
        scan=SourceScan(diagnostics.counts, inventory.stats, diagnostics.problems, limits_used),
        decisions=[],
        continuation=None,
        review=Review(),
    )
    source_map = SourceMap(
        project_root=family.root,
        project_aliases=aliases,
        git_root=own.location.top_level if own.location else None,
        git_common_dir=own.location.common_dir if own.location else None,
        git_object_directories=family.object_stores,
        worktrees=snapshot.sources,
        searched=roots,
        annotations_path=annotations.path,
        annotations_sha256=annotations.sha256,
        transcripts=rows.transcript_sources,
        source_diagnostics=diagnostics.located,
    )
    private = PrivateFindings(
        remotes=snapshot.remotes,
        inventory=inventory.rows,
        file_paths=inventory.paths,
        metadata=rows.metadata,
        metadata_sources=rows.metadata_sources,
        source_map=source_map,
    )
    findings = apply_annotations(findings, source_map, annotations)
    transcripts = [item.evidence.transcript for item in selection]
    return Gathered(findings, private, annotations, transcripts, local)


def _select_metadata(
    survey: Survey, territory: Territory, selection: Sequence[Selected], settings: Settings
) -> list[SelectedMetadata]:
    sessions = {name for item in selection for name in item.evidence.session_ids}
    selected = []
    for file in survey.metadata:
        placed = ((r, territory.place(r.cwds), r.session_id in sessions) for r in file.records)
        ours = [
            (record, place, linked) for record, place, linked in placed if place.basis or linked
        ]
        if ours:
            examined = examine_metadata(file, settings.recovery_limits)
            selected += [SelectedMetadata(examined, *entry) for entry in ours]
    return selected
