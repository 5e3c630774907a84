"""Which transcript started each subagent."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from enum import StrEnum

from msgspec import Struct

from recover_fast.clients.evidence import Category, Evidence
from recover_fast.model import Client

_Session = tuple[Client | None, str | None]


class LineageBasis(StrEnum):
    TOOL_USE = "tool_use_id"
    AMBIGUOUS_TOOL_USE = "ambiguous_tool_use_id"
    UNMATCHED_TOOL_USE = "unmatched_tool_use_id"
    PARENT_SESSION = "parent_session_id"
    AMBIGUOUS_PARENT_SESSION = "ambiguous_parent_session_id"

    @property
    def is_sound(self) -> bool:
        return self in (LineageBasis.TOOL_USE, LineageBasis.PARENT_SESSION)


class Parentage(Struct, frozen=True, gc=False):
    basis: LineageBasis
    parents: tuple[int, ...]
    """Positions in the sequence that was traced. When sound, they are the files of one parent."""


def trace(items: Sequence[Evidence], copies: Collection[int] = ()) -> dict[int, Parentage]:
    """The parentage of each subagent among examined `items`, by position.

    Those at the positions in `copies` repeat another item, and so are nobody's parent. A subagent
    whose client recorded no parent at all is left out.
    """
    subagents = [at for at, item in enumerate(items) if item.category is Category.SUBAGENT]
    wanted = {call for at in subagents for call in items[at].details.referenced}
    owners: defaultdict[_Session, list[int]] = defaultdict(list)
    issuers: defaultdict[tuple[_Session, str], list[int]] = defaultdict(list)
    for at, item in enumerate(items):
        if at in copies or item.category not in (Category.MAIN, Category.SUBAGENT):
            continue
        session = (item.transcript.client, item.transcript.session_id)
        if item.main_session_id is None:
            owners[session].append(at)
        for call in wanted.intersection(item.details.issued):
            issuers[session, call].append(at)

    lineage = {}
    for at in subagents:
        item = items[at]
        parent_id = item.transcript.parent_id or item.main_session_id
        session = (item.transcript.client, parent_id)
        if item.details.referenced:
            found = {
                p for call in item.details.referenced for p in issuers.get((session, call), ())
            }
            lineage[at] = _by_call(sorted(found - {at}))
        elif parent_id is not None:
            lineage[at] = _by_session([p for p in owners.get(session, ()) if p != at], items)
    for at in _on_cycles(lineage):
        by_call = lineage[at].basis is LineageBasis.TOOL_USE
        basis = (
            LineageBasis.AMBIGUOUS_TOOL_USE if by_call else LineageBasis.AMBIGUOUS_PARENT_SESSION
        )
        lineage[at] = Parentage(basis, lineage[at].parents)
    return lineage


def _by_call(parents: list[int]) -> Parentage:
    if not parents:
        return Parentage(LineageBasis.UNMATCHED_TOOL_USE, ())
    basis = LineageBasis.TOOL_USE if len(parents) == 1 else LineageBasis.AMBIGUOUS_TOOL_USE
    return Parentage(basis, tuple(parents))


def _by_session(parents: list[int], items: Sequence[Evidence]) -> Parentage:
    # Different parts make up one session. Two versions of one part are rivals.
    is_one = parents and len({items[at].part for at in parents}) == len(parents)
    basis = LineageBasis.PARENT_SESSION if is_one else LineageBasis.AMBIGUOUS_PARENT_SESSION
    return Parentage(basis, tuple(parents))


def _on_cycles(lineage: dict[int, Parentage]) -> list[int]:
    parent = {at: link.parents[0] for at, link in lineage.items() if link.basis.is_sound}
    visited: set[int] = set()
    cyclic: list[int] = []
    for at in parent:
        trail = []
        while at in parent and at not in visited:
            visited.add(at)
            trail.append(at)
            at = parent[at]
        if at in trail:
            cyclic += trail[trail.index(at) :]
    return cyclic
