"""The sessions that may have to do with one project, out of a home that is mostly others'."""

from collections.abc import Callable, Collection
from functools import cache

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.model import Client, Kind, Session, Transcript
from recover_fast.sessions import catalog
from recover_fast.sessions.library import sessions_of
from recover_fast.system.settings import Settings


class Nearby(Struct):
    sessions: list[Session]
    """Newest first."""
    passed_over: dict[Client, list[Transcript]]
    """Those of which no session was made. No list is empty."""

    def every_id(self) -> list[str]:
        others = {t.agent_id or t.session_id for each in self.passed_over.values() for t in each}
        return [*(session.id for session in self.sessions), *filter(None, others)]


def nearby(
    is_near: Callable[[str], bool], settings: Settings, named: Collection[str] = ()
) -> Nearby:
    """At least the sessions that have been in a folder that `is_near`, or have these ids."""
    settings = settings.without_warnings()
    found = catalog.find(settings)
    kept: list[Transcript] = []
    sifted = {c: list[Transcript]() for c, adapter in ADAPTERS.items() if adapter.is_placed_by_cwds}
    for t in catalog.describe(found, settings):
        if t.client and t.kind is not Kind.OTHER:
            sifted.get(t.client, kept).append(t)
    has_been_near = cache(lambda cwds: any(map(is_near, cwds)))
    passed_over = {}
    for client, own in sifted.items():
        wanted = {t.session_id for t in own if has_been_near(t.cwds)}.union(named)
        kept += (t for t in own if t.session_id in wanted)
        if rest := [t for t in own if t.session_id not in wanted]:
            passed_over[client] = rest
    return Nearby(sessions_of(kept, found, settings), passed_over)
