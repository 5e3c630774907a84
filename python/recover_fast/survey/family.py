"""The sessions around one: what it was forked or spawned from, and what came of it."""

from enum import StrEnum

from msgspec import Struct

from recover_fast.clients.evidence import examiner_for
from recover_fast.model import Kind, Session
from recover_fast.sessions import archived, catalog
from recover_fast.sessions.library import sessions_in
from recover_fast.system.settings import Settings


class Relation(StrEnum):
    ROOT = "root"
    FORK = "fork"
    SUBAGENT = "subagent"


class Relative(Struct, frozen=True):
    session: Session
    relation: Relation
    parent_id: str | None
    depth: int


def family_of(session: Session, *, settings: Settings | None = None) -> list[Relative]:
    """The whole tree that `session` is in, each parent before its children."""
    settings = (settings or Settings.load()).without_warnings()
    found = catalog.find(settings, [session.client])
    if not session.vault_key and session.path not in found.files[session.client]:
        found = catalog.find_at([session.path], settings)
    live = sessions_in(found, settings)
    shelved = archived.besides(live, settings, [session.client])
    sessions = {s.id: s for s in reversed(live + shelved)}
    sessions.setdefault(session.id, session)
    root, seen = session.id, {session.id}
    while (parent := parent_of(sessions[root])) in sessions and parent and parent not in seen:
        seen.add(root := parent)
    return descendants(root, sessions, settings)


def parent_of(session: Session) -> str | None:
    """The id of the session that it was spawned or forked from."""
    return session.parent_id or session.forked_from


def descendants(root: str, sessions: dict[str, Session], settings: Settings) -> list[Relative]:
    """The tree under `root` among one client's sessions, which are given by id."""
    parents = {id: parent_of(session) for id, session in sessions.items()}
    members = [relative.session for relative in _descend(root, sessions, parents)]
    members = [member for member in members if not member.vault_key]
    parents |= examiner_for(sessions[root].client).spawners(members, settings)
    return _descend(root, sessions, parents)


def _descend(
    root: str, sessions: dict[str, Session], parents: dict[str, str | None]
) -> list[Relative]:
    children: dict[str | None, list[str]] = {}
    for id in sessions.keys() - {root}:
        children.setdefault(parents[id], []).append(id)
    family = []
    pending = [(root, 0)]
    while pending:
        id, depth = pending.pop()
        session = sessions[id]
        relation = Relation.SUBAGENT if session.kind is Kind.SUBAGENT else Relation.FORK
        family.append(Relative(session, relation if depth else Relation.ROOT, parents[id], depth))
        by_age = sorted(children.get(id, ()), key=lambda id: (str(sessions[id].started_at), id))
        pending += [(child, depth + 1) for child in reversed(by_age)]
    return family
