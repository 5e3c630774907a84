"""Chooses the transcripts that belong in a project's bundle, and says why each does."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from operator import attrgetter

from msgspec import Struct

from recover_fast.clients.evidence import Category, Evidence
from recover_fast.recovery.annotations import Annotations, Ownership
from recover_fast.recovery.bundle.terms import ConflictStatus, InclusionBasis, MatchBasis
from recover_fast.recovery.copies import find_copies
from recover_fast.recovery.survey import Survey, examine
from recover_fast.recovery.territory import Placement, Territory, combined
from recover_fast.sessions.lineage import LineageBasis, Parentage, trace
from recover_fast.system.settings import Settings

_INHERITED = {
    LineageBasis.TOOL_USE: MatchBasis.TOOL_USE_LINEAGE,
    LineageBasis.PARENT_SESSION: MatchBasis.SESSION_LINEAGE,
}


class Selected(Struct, frozen=True, gc=False):
    """`parents` and `duplicate_of` are positions in the selection."""

    evidence: Evidence
    placement: Placement
    inclusion: InclusionBasis
    ownership: Ownership | None
    lineage: LineageBasis | None
    parents: tuple[int, ...]
    duplicate_of: int | None
    divergence: ConflictStatus


class Selector:
    def __init__(self, survey: Survey, territory: Territory, annotations: Annotations) -> None:
        self._survey = survey
        self._territory = territory
        self._annotations = annotations
        self._linked: defaultdict[str, list[Placement]] = defaultdict(list)
        for file in survey.metadata:
            for record in file.records:
                if record.session_id and (placement := territory.place(record.cwds)).basis:
                    self._linked[record.session_id].append(placement)

    def select(self, settings: Settings) -> list[Selected]:
        """The project's transcripts, in order of path."""
        items = self._examine_candidates(settings)
        copies = find_copies(items)
        lineage = trace(items, copies.redundant)
        children = _children(lineage)
        placements = [self._place(item) for item in items]
        _inherit(placements, lineage, children)
        owners = [self._ownership(item) for item in items]
        included = _include(items, placements, owners, lineage, children)
        for at, canonical in copies.duplicate_of.items():
            if at in included:
                included.setdefault(canonical, included[at])

        position = {at: number for number, at in enumerate(sorted(included))}
        selection = []
        for at in position:
            link, original = lineage.get(at), copies.duplicate_of.get(at)
            selection.append(
                Selected(
                    items[at],
                    placements[at],
                    included[at],
                    owners[at],
                    link.basis if link else None,
                    tuple(position[p] for p in link.parents if p in position) if link else (),
                    None if original is None else position[original],
                    copies.divergent.get(at, ConflictStatus.NONE),
                )
            )
        return selection

    def _examine_candidates(self, settings: Settings) -> list[Evidence]:
        """Hashing is slower than parsing, so only sessions that may be selected are hashed."""
        everything = self._survey.evidence
        seeds = [at for at, item in enumerate(everything) if self._is_seed(item)]
        wanted = _with_relatives(everything, seeds)
        items = examine((everything[at] for at in wanted), settings)
        if self._annotations.by_sha256.keys() - {item.transcript.reading.sha256 for item in items}:
            items += examine((e for at, e in enumerate(everything) if at not in wanted), settings)
            items.sort(key=attrgetter("key"))
        return items

    def _is_seed(self, item: Evidence) -> bool:
        return self._place(item).basis is not None or self._ownership(item) is not None

    def _place(self, item: Evidence) -> Placement:
        own = self._territory.place(item.cwds)
        linked = own.basis is None and self._linked.get(item.transcript.session_id or "")
        if not linked:
            return own
        return Placement(MatchBasis.METADATA, combined(linked).worktrees, own.has_external_cwd)

    def _ownership(self, item: Evidence) -> Ownership | None:
        transcript = item.transcript
        digest = None if item.is_empty else transcript.reading.sha256
        entry = self._annotations.by_sha256.get(digest or "")
        if entry is None and item.category is Category.MAIN:
            return self._annotations.by_session.get(transcript.session_id or "")
        return entry


def _sessions_of(item: Evidence) -> Iterator[tuple[str | None, str]]:
    transcript = item.transcript
    return (
        (transcript.client, name) for name in (transcript.session_id, transcript.parent_id) if name
    )


def _with_relatives(items: Sequence[Evidence], seeds: Collection[int]) -> set[int]:
    """The seeds, and all that share a session with one, or started it, or were started by it."""
    members: defaultdict[tuple[str | None, str], list[int]] = defaultdict(list)
    for at, item in enumerate(items):
        for session in _sessions_of(item):
            members[session].append(at)
    found = set(seeds)
    pending = list(seeds)
    while pending:
        for session in _sessions_of(items[pending.pop()]):
            new = [at for at in members.pop(session, ()) if at not in found]
            found.update(new)
            pending += new
    return found


def _children(lineage: Mapping[int, Parentage]) -> dict[int, list[int]]:
    children: dict[int, list[int]] = {}
    for child, link in lineage.items():
        for parent in link.parents:
            children.setdefault(parent, []).append(child)
    return children


def _inherit(
    placements: list[Placement], lineage: Mapping[int, Parentage], children: Mapping[int, list[int]]
) -> None:
    placed = [at for at, placement in enumerate(placements) if placement.basis]
    for parent in placed:
        for child in children.get(parent, ()):
            own, basis = placements[child], _INHERITED.get(lineage[child].basis)
            if own.basis is None and basis is not None:
                worktrees = placements[parent].worktrees
                placements[child] = Placement(basis, worktrees, own.has_external_cwd)
                placed.append(child)


def _include(
    items: Sequence[Evidence],
    placements: Sequence[Placement],
    owners: Sequence[Ownership | None],
    lineage: Mapping[int, Parentage],
    children: Mapping[int, list[int]],
) -> dict[int, InclusionBasis]:
    included = {}
    for at, (placement, owner) in enumerate(zip(placements, owners, strict=True)):
        if placement.basis:
            included[at] = InclusionBasis.STRUCTURAL
        elif owner and owner.content_project.concerns_project:
            included[at] = InclusionBasis.ANNOTATED

    mains = {
        items[at].transcript.session_id for at in included if items[at].category is Category.MAIN
    }
    for at, link in lineage.items():
        if not link.basis.is_sound and items[at].main_session_id in mains:
            included.setdefault(at, InclusionBasis.ORPHAN)

    reached = list(included)
    for at in reached:
        # An empty main names no folder, so only its subagents can speak for it.
        parents = lineage[at].parents if at in lineage else ()
        empty = [parent for parent in parents if items[parent].is_empty]
        for relative in (*children.get(at, ()), *empty):
            if relative not in included:
                included[relative] = InclusionBasis.LINEAGE
                reached.append(relative)
    return included
