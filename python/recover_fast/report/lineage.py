"""Families of sessions, laid out as a version-control log lays out its branches."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from msgspec import Struct

from recover_fast.model import Client, Kind, Session
from recover_fast.survey.family import Relation, Relative, descendants, parent_of
from recover_fast.system.settings import Settings

_MOST_ROWS = 14
_MOST_LEAVES = 3
_LAST_LANE = 5


class Family(Struct):
    root: Session
    members: list[Session]
    """With the root."""
    bytes: int = 0


class Node(Struct):
    """One row: a session, or several of one parent that nothing came from."""

    sessions: list[Session]
    relation: Relation
    lane: int
    parent_row: int | None

    @property
    def bytes(self) -> int:
        return sum(session.bytes for session in self.sessions)


class Graph(Struct, frozen=True):
    family: Family
    nodes: list[Node]
    subagents: int
    forks: int
    depth: int
    left_out: int


def families(sessions: Iterable[Session]) -> list[Family]:
    """Every session is in exactly one, even if its parents are missing or form a circle."""
    sessions = list(sessions)
    by_id = {(s.client, s.id): s for s in reversed(sessions)}
    homes: dict[tuple[Client, str], Family] = {}
    found = []
    for session in sessions:
        trail: dict[tuple[Client, str], Session] = {}
        at: Session | None = session
        while at and (key := (at.client, at.id)) not in homes and key not in trail:
            trail[key] = root = at
            at = by_id.get((at.client, parent_of(at) or ""))
        if (family := homes.get(key)) is None:
            found.append(family := Family(root, []))
        homes.update(dict.fromkeys(trail, family))
        family.members.append(session)
        family.bytes += session.bytes
    return found


def graph(family: Family, settings: Settings) -> Graph:
    by_id = {session.id: session for session in reversed(family.members)}
    relatives = descendants(family.root.id, by_id, settings)
    nodes = list(_nodes(relatives))
    subagents = sum(s.kind is Kind.SUBAGENT for s in family.members if s is not family.root)
    return Graph(
        family,
        nodes,
        subagents,
        len(family.members) - 1 - subagents,
        max(relative.depth for relative in relatives),
        len(family.members) - sum(len(node.sessions) for node in nodes),
    )


def _nodes(relatives: list[Relative]) -> Iterator[Node]:
    children: defaultdict[str | None, list[Relative]] = defaultdict(list)
    offspring: Counter[str | None] = Counter()
    for relative in reversed(relatives[1:]):
        children[relative.parent_id].append(relative)
        offspring[relative.parent_id] += 1 + offspring[relative.session.id]
    pending = [Node([relatives[0].session], Relation.ROOT, 0, None)]
    for row in range(_MOST_ROWS):
        if not pending:
            return
        yield (node := pending.pop())
        groups = _grouped(children[node.sessions[0].id][::-1], offspring)
        for group in reversed(groups):
            # The last fork goes on in its parent's lane, so that a long chain stays narrow.
            relation = group[0].relation
            goes_on = group is groups[-1] and (relation is Relation.FORK or node.lane >= _LAST_LANE)
            sessions = [relative.session for relative in group]
            pending.append(Node(sessions, relation, node.lane + (not goes_on), row))


def _grouped(siblings: list[Relative], offspring: Counter[str | None]) -> list[list[Relative]]:
    """Subagents before forks, and of each, those with the most offspring last."""
    groups = []
    for relation in (Relation.SUBAGENT, Relation.FORK):
        own = [each for each in siblings if each.relation is relation]
        own.sort(key=lambda each: offspring[each.session.id])
        leaves = [each for each in own if not offspring[each.session.id]]
        if len(leaves) > _MOST_LEAVES:
            groups.append(leaves)
            own = own[len(leaves) :]
        groups += [[each] for each in own]
    return groups
