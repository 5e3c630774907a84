"""What is left of the sessions whose transcripts are gone, for the clients that leave anything."""

from collections import defaultdict
from collections.abc import Sequence

from recover_fast.clients.reading import ReadContext
from recover_fast.clients.remains import Remnant, finders
from recover_fast.model import Client, Session
from recover_fast.system.settings import Settings

FINDERS = finders()


def remnants_by_session(
    client: Client, sessions: Sequence[Session], settings: Settings, *, in_forks: bool = True
) -> dict[str, list[Remnant]]:
    """By the id of each session that is not among `sessions`. Looking `in_forks` takes a scan."""
    found: defaultdict[str, list[Remnant]] = defaultdict(list)
    own = [session for session in sessions if session.client is client]
    for remnant in FINDERS[client](own, ReadContext(settings.without_cache()), in_forks):
        found[remnant.session_id].append(remnant)
    return found
