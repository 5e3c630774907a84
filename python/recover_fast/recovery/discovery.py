"""`discover`: which projects the surviving sessions point to."""

import os
from collections import Counter, defaultdict
from datetime import UTC, datetime
from functools import cache
from itertools import islice
from typing import Literal, NamedTuple

from msgspec import Struct, field

from recover_fast.clients.claude_code import places
from recover_fast.clients.claude_code.desktop import MetadataStatus
from recover_fast.errors import RecoverFastError
from recover_fast.model import Status
from recover_fast.recovery.bundle.terms import SCHEMA_VERSION, aliases
from recover_fast.recovery.environment import supported_settings
from recover_fast.recovery.family import has_git_entry
from recover_fast.recovery.sources import Sources, resolve_roots
from recover_fast.recovery.survey import Survey, only_in_vault, take_survey
from recover_fast.recovery.territory import is_absolute
from recover_fast.system.files import StrPath
from recover_fast.system.folders import ancestors
from recover_fast.system.git import Git
from recover_fast.system.settings import Settings
from recover_fast.system.times import timestamp

_MOST_VANISHED_LEVELS = 32

FamilyType = Literal["git_common_directory", "directory"]


class ProjectFamily(Struct, frozen=True):
    """Folders that share a Git repository, or one folder that has none."""

    family_id: str
    family_type: FamilyType
    paths: list[str]
    recommended_project_roots: list[str]
    evidence_counts: dict[str, int]
    sessions: int


class MissingPath(Struct, frozen=True):
    """A folder that sessions ran in and that is gone. Give it to `build` as an alias."""

    path: str
    sessions: int
    evidence_counts: dict[str, int]


class FileCounts(Struct, frozen=True):
    files_seen: int
    files_scanned: int
    files_skipped: int
    files_damaged: int
    bytes_scanned: int


class Discovery(Struct, frozen=True, kw_only=True):
    """Families and missing paths come with the most sessions first."""

    schema_version: str = SCHEMA_VERSION
    observed_at: str
    scope: str = "surviving_local_evidence_only"
    families: list[ProjectFamily]
    missing_paths: list[MissingPath]
    scan_diagnostics: FileCounts
    metadata_scan_diagnostics: FileCounts
    warnings: list[str]


class _Spot(NamedTuple):
    """Where a recorded folder is today. `group` is None when it is gone without a trace."""

    path: str
    group: tuple[FamilyType, str] | None = None
    root: str = ""
    vanished: bool = False


class _Tally(Struct):
    paths: set[str] = set()
    roots: set[str] = set()
    sessions: set[str] = set()
    evidence: Counter[str] = field(default_factory=Counter)


def discover(
    *,
    registry: StrPath | None = None,
    sources: Sources | None = None,
    settings: Settings | None = None,
) -> Discovery:
    """Group the folders that sessions ran in into projects.

    `registry` is a `.claude.json`, of which only the names of the projects are read.
    """
    settings = supported_settings(settings, sources)
    roots = resolve_roots(sources, settings)
    warnings: set[str] = set()
    use_defaults = sources is None or sources.use_defaults
    registered = _registered(registry, use_defaults, settings, warnings)
    survey = take_survey(roots, settings)

    census = _Census(Git(settings.recovery_limits))
    for item in survey.evidence:
        session = None if item.transcript.parent_id else item.transcript.session_id
        census.add(item.cwds, item.category.value, session)
    for file in survey.metadata:
        for record in file.records:
            census.add(record.cwds, "session_metadata", record.session_id)
    for shelved in only_in_vault(survey, settings):
        census.add((shelved.cwd or "",), "archived_session", shelved.id)
    for path in registered:
        census.add((path,), "claude_project_registry_key", None)

    transcripts, metadata = _file_counts(survey)
    for code, applies in (
        ("jsonl_sources_not_fully_parsed", transcripts.files_damaged),
        ("jsonl_global_scan_budget_exhausted", transcripts.files_skipped),
        ("metadata_sources_not_fully_parsed", metadata.files_damaged),
        ("metadata_global_scan_budget_exhausted", metadata.files_skipped),
        ("source_paths_skipped", survey.skipped),
    ):
        if applies:
            warnings.add(code)
    return Discovery(
        observed_at=timestamp(datetime.now(UTC)),
        families=census.families(),
        missing_paths=census.missing_paths(),
        scan_diagnostics=transcripts,
        metadata_scan_diagnostics=metadata,
        warnings=sorted(warnings),
    )


def _registered(
    given: StrPath | None, use_default: bool, settings: Settings, warnings: set[str]
) -> list[str]:
    path = places.registry_path(settings.home) if given is None else os.path.expanduser(given)
    if given is None and not (use_default and os.path.exists(path)):
        return []
    try:
        limit = settings.recovery_limits.registry_bytes
        return places.registered_projects(os.path.realpath(path), limit)
    except FileNotFoundError as error:
        raise RecoverFastError(
            "registry_invalid",
            f"There is no registry {path}.",
            "Give the path of a .claude.json, or leave --registry out.",
        ) from error
    except (OSError, ValueError):
        warnings.add("registry_unreadable")
        return []


def _file_counts(survey: Survey) -> tuple[FileCounts, FileCounts]:
    readings = [item.transcript.reading for item in survey.evidence]
    read, left = len(readings), len(survey.transcripts_over_budget)
    damaged = sum(reading.status not in (Status.OK, Status.EMPTY) for reading in readings)
    size = sum(item.transcript.size for item in survey.evidence)
    transcripts = FileCounts(read + left, read, left, damaged, size)
    files = survey.metadata
    read, left = len(files), len(survey.metadata_over_budget)
    damaged = sum(file.status is not MetadataStatus.OK for file in files)
    return transcripts, FileCounts(read + left, read, left, damaged, sum(f.size for f in files))


class _Census:
    def __init__(self, git: Git) -> None:
        self._locate = cache(git.locate)
        self._has_git_entry = cache(has_git_entry)
        self._spot = cache(self._find_spot)
        self._families: defaultdict[tuple[FamilyType, str], _Tally] = defaultdict(_Tally)
        self._missing: defaultdict[str, _Tally] = defaultdict(_Tally)

    def add(self, cwds: tuple[str, ...], evidence: str, session: str | None) -> None:
        """Count one source once for each family that it names."""
        counted = set()
        for spot in map(self._spot, filter(is_absolute, cwds)):
            tally = self._families[spot.group] if spot.group else self._missing[spot.path]
            tally.paths.add(spot.path)
            tally.roots.add(spot.root)
            if session:
                tally.sessions.add(session)
            name = f"{evidence}_surviving_git_ancestor" if spot.vanished else evidence
            if (id(tally), name) not in counted:
                counted.add((id(tally), name))
                tally.evidence[name] += 1

    def families(self) -> list[ProjectFamily]:
        ranked = sorted(self._families.items(), key=lambda f: (-len(f[1].sessions), f[0][1]))
        return [
            ProjectFamily(
                name, kind, sorted(t.paths), sorted(t.roots), dict(t.evidence), len(t.sessions)
            )
            for name, ((kind, _), t) in zip(aliases("P", len(ranked)), ranked, strict=True)
        ]

    def missing_paths(self) -> list[MissingPath]:
        missing = (
            MissingPath(p, len(t.sessions), dict(t.evidence)) for p, t in self._missing.items()
        )
        return sorted(missing, key=lambda item: (-item.sessions, item.path))

    def _find_spot(self, cwd: str) -> _Spot:
        if not cwd.startswith("/"):
            return _Spot(cwd)
        path = os.path.realpath(cwd)
        nearby = islice(ancestors(path), _MOST_VANISHED_LEVELS + 1)
        surviving = next(filter(os.path.isdir, nearby), None)
        if surviving is None:
            return _Spot(cwd)
        top = next(filter(self._has_git_entry, ancestors(surviving)), None)
        if location := top and self._locate(top):
            group: tuple[FamilyType, str] = ("git_common_directory", location.common_dir)
            return _Spot(path, group, location.top_level, vanished=surviving != path)
        return _Spot(path, ("directory", path), path) if surviving == path else _Spot(cwd)
