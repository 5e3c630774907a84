"""`recover-fast` alone: what is on this machine, and what is most worth doing about it."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct, structs

from recover_fast.clients import ADAPTERS
from recover_fast.clients.common import problems
from recover_fast.clients.common.problems import PROGRAM
from recover_fast.mending.checking import examine_each
from recover_fast.mending.examining import Examined, Examiner
from recover_fast.model import Client, Kind, Session
from recover_fast.sessions import archived, catalog
from recover_fast.system.files import current_stamp
from recover_fast.system.limits import BLOATED_BYTES
from recover_fast.system.settings import Settings
from recover_fast.system.text import plural, size

_MOST_ADVICE = 3
_BYTES_READ = 4_000_000_000
"""About a second's worth. A larger home has its largest sessions left for `check`."""


class Concern(StrEnum):
    """The most pressing first."""

    DAMAGE = "damage"
    CLEAN_UP = "clean-up"
    MOVED = "missing-project"
    BLOAT = "bloat"
    NOT_ARCHIVED = "not-archived"


class Advice(Struct, frozen=True):
    code: Concern
    sessions: int
    message: str
    argv: tuple[str, ...]
    """The command to run next. It changes nothing."""


class ClientTotals(Struct):
    client: Client
    sessions: int = 0
    """Subagents add to the bytes, but are not counted."""
    bytes: int = 0


class Overview(Struct, frozen=True):
    home: str
    clients: list[ClientTotals]
    """Those that have sessions, the largest first."""
    only_in_vault: int
    unchecked: int
    """How many were too large for a quick look. They are counted by their files' names."""
    advice: list[Advice]
    looked_in: dict[Client, list[str]]


def overview(*, settings: Settings | None = None, options: Sequence[str] = ()) -> Overview:
    """Count the sessions, and rank what needs doing. `options` are as for `check`."""
    settings = settings or Settings.load()
    unread = _Unread()
    examined = list(examine_each(Examiner(settings, unread.leave_out), (), None, settings))
    sessions = [each.session for each in examined]
    totals = {client: ClientTotals(client) for client in ADAPTERS}
    for session in sessions:
        totals[session.client].sessions += session.kind is Kind.MAIN
        totals[session.client].bytes += session.bytes
    for (client, _), count in unread.sizes.items():
        totals[client].sessions += 1
        totals[client].bytes += count
    shelved = archived.besides(sessions, settings)
    ranked = list(_ranked(examined, unread, settings))
    return Overview(
        settings.home.path,
        sorted((t for t in totals.values() if t.sessions or t.bytes), key=lambda t: -t.bytes),
        sum(s.kind is Kind.MAIN and (s.client, s.id) not in unread.sizes for s in shelved),
        len(unread.sizes),
        [structs.replace(a, argv=(*a.argv, *options)) for a in ranked[:_MOST_ADVICE]],
        {client: catalog.roots(client, settings) for client in Client},
    )


class _Unread:
    def __init__(self) -> None:
        self.sizes: dict[tuple[Client, str], int] = {}

    def leave_out(self, found: catalog.Found) -> None:
        """Keep the smallest sessions, each with all its files, up to `_BYTES_READ`."""
        stamps = {path: current_stamp(path) for paths in found.files.values() for path in paths}
        if sum(stamp.size for stamp in stamps.values() if stamp) <= _BYTES_READ:
            return
        sizes: Counter[tuple[Client, str]] = Counter()
        for client, paths in found.files.items():
            for path in paths:
                if (id := ADAPTERS[client].session_in(path)) and (stamp := stamps[path]):
                    sizes[client, id] += stamp.size
        excess = sizes.total() - _BYTES_READ
        for key, count in sizes.most_common():
            if excess > 0:
                self.sizes[key] = count
                excess -= count
        left_out = {id for _, id in self.sizes}
        found.keep_sessions(lambda id: id not in left_out)


def _ranked(examined: Sequence[Examined], unread: _Unread, settings: Settings) -> Iterator[Advice]:
    def having(problem: problems.Problem) -> list[Session]:
        return [e.session for e in examined if any(p.code == problem.code for p in e.circumstances)]

    if count := sum(map(_has_error, examined)):
        verb = "is" if count == 1 else "are"
        message = f"{plural(count, 'session')} {verb} damaged, or hidden from the client."
        yield Advice(Concern.DAMAGE, count, message, (PROGRAM, "check"))
    if doomed := having(problems.CLEAN_UP):
        clients = " and ".join(sorted({session.client for session in doomed}))
        message = f"The clean-up of {clients} will soon delete {plural(len(doomed), 'session')}."
        yield Advice(Concern.CLEAN_UP, len(doomed), message, (PROGRAM, "archive", "export"))
    if moved := having(problems.MISSING_PROJECT):
        yield _of_moves(moved)
    huge = {(s.client, s.id): s.bytes for s in having(problems.BLOAT)}
    huge |= {key: count for key, count in unread.sizes.items() if count >= BLOATED_BYTES}
    if huge:
        client, id = max(huge, key=huge.__getitem__)
        message = f"{plural(len(huge), 'session')} of {'up to ' * (len(huge) > 1)}"
        message += f"{size(huge[client, id])} may make the client slow or hang."
        yield Advice(Concern.BLOAT, len(huge), message, (PROGRAM, "slim", f"{client}:{id}"))
    count = sum(each.session.kind is Kind.MAIN for each in examined)
    if count and not doomed and not _has_vault(settings):
        message = "Nothing is archived yet, so a session that gets deleted is gone."
        yield Advice(Concern.NOT_ARCHIVED, count, message, (PROGRAM, "archive", "export"))


def _has_error(examined: Examined) -> bool:
    return any(problem.severity is problems.Severity.ERROR for problem in examined.problems)


def _of_moves(moved: Sequence[Session]) -> Advice:
    folders = Counter(session.cwd or "" for session in moved)
    ((folder, count),) = folders.most_common(1)
    message = f"{plural(count, 'session')} ran in a folder that is gone. NEW is where it is now."
    if len(folders) > 1:
        message = f"{len(moved):,} sessions ran in folders that are gone. NEW is where this one is."
    # A folder comes from a transcript, and must not pass for an option.
    old = os.path.join(".", folder) if folder.startswith("-") else folder
    return Advice(Concern.MOVED, len(moved), message, (PROGRAM, "relink", old, "NEW"))


def _has_vault(settings: Settings) -> bool:
    return any(shelf.vault.history for shelf in archived.shelves(settings, anyway=True))
