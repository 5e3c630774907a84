"""What the clients' clean-ups will take, and when."""

import time
from bisect import bisect_left
from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime

from msgspec import Struct

from recover_fast.clients.mender import DAY_SECONDS, Expiry
from recover_fast.mending.examining import Examiner
from recover_fast.model import Client, Kind, Session
from recover_fast.sessions import archived
from recover_fast.system.settings import Settings

_DEADLINES = {
    0: "On the next run",
    7: "Within 7 days",
    14: "In 8 to 14 days",
    30: "In 15 to 30 days",
}


class Doomed(Struct, frozen=True, gc=False):
    session: Session
    expiry: Expiry
    bytes: int
    """With its subagents, which go when it does."""

    @property
    def due_at(self) -> datetime | None:
        """None if that time has passed."""
        due = self.expiry.due
        return datetime.fromtimestamp(due, UTC) if due > time.time() else None


class Deadline(Struct):
    label: str
    sessions: int = 0
    bytes: int = 0


class CleanUp(Struct, frozen=True):
    doomed: list[Doomed]
    """Those that go within 30 days, soonest first."""
    deadlines: list[Deadline]
    later: int
    archived: int
    rules: list[Expiry]
    """One for each client that cleans up."""


def clean_up(sessions: Sequence[Session], examiner: Examiner, settings: Settings) -> CleanUp:
    sizes = _own_and_subagents_bytes(sessions)
    expiring = [
        Doomed(session, expiry, sizes[session.client, session.id])
        for session in sessions
        if session.kind is Kind.MAIN and (expiry := examiner.mender(session.client).expiry(session))
    ]
    vaults = archived.Safekeeping(settings)
    unarchived = [each for each in expiring if not vaults.holds(each.session)]
    now, limits = time.time(), list(_DEADLINES)
    deadlines, doomed = [Deadline(label) for label in _DEADLINES.values()], []
    for each in sorted(unarchived, key=lambda each: each.expiry.due):
        at = bisect_left(limits, (each.expiry.due - now) / DAY_SECONDS)
        if at < len(deadlines):
            deadlines[at].sessions += 1
            deadlines[at].bytes += each.bytes
            doomed.append(each)
    return CleanUp(
        doomed,
        deadlines,
        later=len(unarchived) - len(doomed),
        archived=len(expiring) - len(unarchived),
        rules=list({each.expiry.client: each.expiry for each in expiring}.values()),
    )


def _own_and_subagents_bytes(sessions: Sequence[Session]) -> Counter[tuple[Client, str]]:
    sizes: Counter[tuple[Client, str]] = Counter()
    for session in sessions:
        sizes[session.client, session.id] += session.bytes
        if session.kind is Kind.SUBAGENT and session.parent_id:
            sizes[session.client, session.parent_id] += session.bytes
    return sizes
