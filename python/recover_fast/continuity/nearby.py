"""The sessions that may have to do with one project, out of a home that is mostly others'."""

from collections.abc import Callable, Collection
from functools import cache

from msgspec import Struct

from recover_fast.model import Client, Kind, Session, Transcript
from recover_fast.sessions import catalog
from recover_fast.sessions.library import sessions_of
from recover_fast.system.settings import Settings


class Nearby(Struct):
    sessions: list[Session]
    """Newest first."""
    passed_over: list[Transcript]
    """Claude Code's, of which no session was made."""

    def every_id(self) -> list[str]:
        others = {t.agent_id or t.session_id for t in self.passed_over}
        return [*(session.id for session in self.sessions), *filter(None, others)]


def nearby(
    is_near: Callable[[str], bool], settings: Settings, named: Collection[str] = ()
) -> Nearby:
    """At least the sessions that have been in a folder that `is_near`, and those with these ids.

    Only Claude Code's are ever passed over: Codex's may belong by their repository, and other
    clients work out a session's folder from more than its transcript.
    """
    settings = settings.without_warnings()
    found = catalog.find(settings)
    kept: list[Transcript] = []
    claude: list[Transcript] = []
    for t in catalog.describe(found, settings):
        if t.kind is not Kind.OTHER:
            (claude if t.client is Client.CLAUDE_CODE else kept).append(t)
    has_been_near = cache(lambda cwds: any(map(is_near, cwds)))
    wanted = {t.session_id for t in claude if has_been_near(t.cwds)}.union(named)
    kept += (t for t in claude if t.session_id in wanted)
    passed_over = [t for t in claude if t.session_id not in wanted]
    return Nearby(sessions_of(kept, found, settings), passed_over)
