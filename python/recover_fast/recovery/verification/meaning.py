"""The inner layers of verification: read the findings, derive the rest again, and compare."""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Struct

from recover_fast.recovery.bundle import layout
from recover_fast.recovery.bundle.assessment import assess
from recover_fast.recovery.bundle.derived import EvidenceIndex, Header
from recover_fast.recovery.bundle.findings import Continuation, Findings, SharedGit
from recover_fast.recovery.bundle.layout import AnyFile
from recover_fast.recovery.bundle.private import PrivateFindings
from recover_fast.recovery.bundle.render import Rendered, git_facts, render_bundle, render_share
from recover_fast.recovery.bundle.terms import Readiness, Route
from recover_fast.recovery.verification.contents import Contents
from recover_fast.recovery.verification.references import Fault, finding_faults, private_faults


class Understood(Struct, frozen=True):
    readiness: Readiness
    findings: Findings
    private: PrivateFindings | None


def check_layout(contents: Contents, routes: tuple[Route, ...], root: AnyFile) -> None:
    """`root` is the file that names the routes."""
    if list(routes) != sorted(set(routes)):
        contents.faults.report("routes_invalid", root.path)
    files = layout.expected_paths(routes, share_only=bool(contents.prefix))
    for name in files - contents.entries.files.keys():
        contents.faults.report("required_bundle_file_missing", name)
    for name in contents.entries.files.keys() - files:
        contents.faults.report("unexpected_bundle_file", name)
    folders = {name[:at] for name in files for at, c in enumerate(name) if c == "/"}
    for name in (folders - {contents.prefix.removesuffix("/")}) ^ contents.entries.folders:
        contents.faults.report("unexpected_or_missing_bundle_directory", name)


def check_bundle(contents: Contents, header: Header) -> Understood | None:
    load = contents.load
    project, git, worktrees = load(layout.PROJECT), load(layout.GIT), load(layout.WORKTREES)
    transcripts, decisions = load(layout.TRANSCRIPTS), load(layout.DECISIONS)
    scan, continuation = load(layout.SOURCE_SCAN), _load_continuation(contents)
    inventory, file_paths = load(layout.INVENTORY), load(layout.FILE_PATHS)
    metadata, metadata_sources = load(layout.METADATA), load(layout.METADATA_SOURCES)
    source_map = load(layout.SOURCE_MAP)
    if contents.faults or not (project and git and scan and source_map):
        return None
    findings = Findings(
        selected_worktree_id=project.selected_worktree_id,
        inventory_count=project.file_inventory_count,
        inventory_capped=project.file_inventory_capped,
        git=msgspec.convert({**git_facts(git), "remote_count": len(git.remotes)}, SharedGit),
        worktrees=worktrees or [],
        transcripts=transcripts or [],
        scan=scan,
        decisions=decisions or [],
        continuation=continuation,
        review=header.annotations,
    )
    private = PrivateFindings(
        remotes=git.remotes,
        inventory=inventory or [],
        file_paths=file_paths or [],
        metadata=metadata or [],
        metadata_sources=metadata_sources or [],
        source_map=source_map,
    )
    if not _hold(contents, (*finding_faults(findings), *private_faults(findings, private))):
        return None
    assessment = assess(findings)
    _compare(contents, render_bundle(header, findings, private, assessment))
    return Understood(assessment.readiness, findings, private)


def check_share(contents: Contents, index: EvidenceIndex) -> Understood | None:
    load = contents.load
    state, scan = load(layout.SHARED_STATE), load(layout.SHARED_SCAN)
    transcripts, decisions = load(layout.SHARED_TRANSCRIPTS), load(layout.SHARED_DECISIONS)
    handoff = load(layout.SHARED_CONTINUATION)
    if contents.faults or not (state and scan and handoff):
        return None
    findings = Findings(
        selected_worktree_id=state.project.selected_worktree_id,
        inventory_count=state.project.file_inventory_count,
        inventory_capped=state.project.file_inventory_capped,
        git=state.git,
        worktrees=state.worktrees,
        transcripts=transcripts or [],
        scan=scan,
        decisions=decisions or [],
        continuation=handoff.continuation,
        review=index.annotations,
    )
    if not _hold(contents, ((code, layout.EVIDENCE_INDEX) for code, _ in finding_faults(findings))):
        return None
    assessment = assess(findings)
    _compare(contents, render_share(findings, assessment, index.routes_generated))
    return Understood(assessment.readiness, findings, None)


def _load_continuation(contents: Contents) -> Continuation | None:
    fields = contents.load(layout.CONTINUATION)
    try:
        return msgspec.convert(fields, Continuation) if fields else None
    except ValueError:
        contents.faults.report(layout.CONTINUATION.invalid, layout.CONTINUATION.path)
        return None


def _hold(contents: Contents, faults: Iterable[Fault]) -> bool:
    for code, file in faults:
        contents.faults.report(code, file.path)
    return not contents.faults


def _compare(contents: Contents, expected: Rendered) -> None:
    for file, wanted in expected.items():
        found = contents.read(file.path)
        if found is None or found == wanted or contents.load(file) is None:
            continue
        # The same JSON may be spelt another way, by another release of the encoder.
        try:
            fields = set(_differing_fields(file.plain(found), file.plain(wanted)))
        except ValueError:
            fields = {""}
        for field in fields:
            contents.faults.report(file.by_field.get(field, file.differs), file.path)


def _differing_fields(found: Any, wanted: Any) -> Iterator[str]:
    """The top-level keys whose values differ, or "" where there is no key to name."""
    if isinstance(found, dict) and isinstance(wanted, dict):
        for key in found.keys() | wanted.keys():
            if key not in found or key not in wanted or found[key] != wanted[key]:
                yield key
    elif isinstance(found, list) and isinstance(wanted, list) and len(found) == len(wanted):
        for pair in zip(found, wanted, strict=True):
            yield from _differing_fields(*pair)
    elif found != wanted:
        yield ""
