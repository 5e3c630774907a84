"""`check` in brief, for showing beside sessions that are already listed."""

from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from recover_fast.clients.common.problems import UNHIDE, Severity
from recover_fast.mending.checking import examine_each
from recover_fast.mending.examining import Examined, Examiner
from recover_fast.model import Session
from recover_fast.sessions import catalog
from recover_fast.sessions.projects.registry import ThreadKey, key_of
from recover_fast.system.limits import BLOATED_BYTES
from recover_fast.system.settings import Settings

QUICK_BYTES = 500_000_000


class Verdict(Struct, frozen=True, gc=False):
    """Each holds the codes of `check`."""

    errors: tuple[str, ...] = ()
    unlisted: tuple[str, ...] = ()
    """Why its client hides it on purpose, which `repair --unhide` cures."""


def is_checkable(session: Session) -> bool:
    return session.vault_key is None


def was_read_damaged(session: Session) -> bool:
    """All that is known of its health before it has been checked."""
    faults = session.transcripts[0].reading.faults
    return bool(faults and faults.trouble)


def quick_to_check(newest_first: Iterable[Session]) -> Iterator[Session]:
    """As many as can be checked unasked. A huge one may hold lines that take much memory."""
    room = QUICK_BYTES
    for session in filter(is_checkable, newest_first):
        if session.bytes <= min(room, BLOATED_BYTES):
            room -= session.bytes
            yield session


def verdicts(sessions: Collection[Session], settings: Settings) -> dict[ThreadKey, Verdict]:
    """Of these sessions. No other session's file is screened."""
    paths = {transcript.path for session in sessions for transcript in session.transcripts}

    def narrow(found: catalog.Found) -> None:
        for client, own in found.files.items():
            found.keep_files(client, [path for path in own if path in paths])

    examined = examine_each(Examiner(settings, narrow), (), None, settings)
    found = {key_of(each.session): _verdict(each) for each in examined}
    return {key: found[key] for key in map(key_of, sessions) if key in found}


def _verdict(examined: Examined) -> Verdict:
    problems = examined.problems
    errors = {p.code: None for p in problems if p.severity is Severity.ERROR}
    unlisted = {p.code: None for p in problems if p.fix == UNHIDE and p.code not in errors}
    return Verdict(tuple(errors), tuple(unlisted))
