"""Session ids for shell completion, which must answer at once and so opens no transcript."""

from recover_fast.clients import ADAPTERS
from recover_fast.model import Kind
from recover_fast.sessions import cache, catalog
from recover_fast.system.settings import Settings


def known_ids(start: str, settings: Settings) -> dict[str, str]:
    """A few words on each id with this start, newest first.

    They are from the cache, and from the names of the files that it does not know yet.
    """
    found = catalog.find(settings)
    rows: list[tuple[float, str, str]] = []
    for client, paths in found.files.items():
        unknown = set(paths)
        known = [t for t in cache.remembered(client, found.scope, settings) if t.path in unknown]
        unknown.difference_update(transcript.path for transcript in known)
        rows += (
            (t.updated_at.timestamp() if t.updated_at else 0, t.session_id, t.title or client)
            for t in known
            if t.kind is Kind.MAIN and t.session_id and t.session_id.startswith(start)
        )
        ids = filter(None, map(ADAPTERS[client].session_in, unknown))
        rows += ((float("inf"), id, client) for id in ids if id.startswith(start))
    return {id: about for _, id, about in sorted(rows, reverse=True)}
