"""The way to the vaults for commands that read sessions. It costs nothing where there is none."""

import os
from collections.abc import Collection, Iterable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Session
from recover_fast.sessions.vault import known
from recover_fast.system.native import Query
from recover_fast.system.settings import USUAL_VAULT, Settings

if TYPE_CHECKING:
    from recover_fast.clients.common.places import Places
    from recover_fast.sessions.vault.records import Summary
    from recover_fast.sessions.vault.shelf import Shelf
    from recover_fast.sessions.vault.unpacking import Unpacker


def shelves(settings: Settings, *, anyway: bool = False) -> "list[Shelf]":
    """The vaults that can be read. Unless `anyway`, only those of the home that is being read."""
    if not (settings.reads_vault or anyway):
        return []
    folders = []
    if os.path.isdir(settings.vault):
        folders.append(settings.vault)
    elif os.path.basename(settings.vault) != USUAL_VAULT:  # Mistyped, or its disk is away.
        settings.warn(f"{settings.vault}: no such vault, so archived sessions are left out")
    for folder in known.others(settings):
        if os.path.isdir(folder):
            folders.append(folder)
        else:
            settings.warn(
                f"The vault {folder} is not there, so its sessions are left out. Connect its "
                f"disk or, if it has moved or is gone, correct its line in {known.list_path()}"
            )
    return [shelf for folder in folders if (shelf := _opened(folder, settings))]


def unpacker_for(session: Session, settings: Settings) -> "Unpacker | None":
    """Reads all the vaults among which a session was listed. None for a live one."""
    if not session.vault:
        return None
    from recover_fast.sessions.vault.unpacking import unpacker_of

    quiet = settings.without_warnings()  # Listing has named those that cannot be reached.
    folders = [settings.vault, *known.others(quiet)] if settings.reads_vault else []
    if session.vault not in folders:  # It was listed with other settings.
        folders = [session.vault]
    found = (_opened(f, settings if f == session.vault else quiet) for f in folders)
    return unpacker_of([shelf.vault for shelf in found if shelf], quiet)


def besides(
    live: Iterable[Session], settings: Settings, clients: Collection[Client] | None = None
) -> list[Session]:
    """The archived sessions that are not among these."""
    return not_among(((s.client, s.id) for s in live), shelves(settings), settings, clients)


def not_among(
    ids: Iterable[tuple[Client, str]],
    found: "Sequence[Shelf]",
    settings: Settings,
    clients: Collection[Client] | None,
) -> list[Session]:
    """A session that several vaults hold comes from the one that has it at its latest."""
    live = set(ids) if found else set()
    latest: dict[tuple[Client, str], Session] = {}
    for shelf in found:
        for session in shelf.sessions(settings, clients, besides=live):
            key = session.client, session.id
            latest[key] = max(latest.get(key, session), session, key=lateness)
    return list(latest.values())


def may_match(session: Session, query: Query, settings: Settings) -> bool:
    """False only for an archived session whose raw bytes leave no room for a match."""
    unpacker = unpacker_for(session, settings)
    return unpacker is None or unpacker.may_match(session, query, settings)


class Safekeeping:
    """Says whether a vault has a live session as it is now. Make one for a whole run."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def holds(self, session: Session) -> bool:
        return any(shelf.holds(session, self._places) for shelf in self._shelves)

    @cached_property
    def _shelves(self) -> "list[Shelf]":
        return shelves(self._settings)

    @cached_property
    def _places(self) -> "Places":
        from recover_fast.clients.common.places import Places

        return Places(self._settings)


def lateness(session: "Session | Summary") -> tuple[float, int]:
    """Ranks the copies of one session."""
    return session.updated_at.timestamp() if session.updated_at else 0, session.bytes


def _opened(folder: str, settings: Settings) -> "Shelf | None":
    from recover_fast.sessions.vault.shelf import shelf_of

    try:
        return shelf_of(folder, settings)
    except RecoverFastError as error:
        settings.warn(f"{error.message.rstrip('.')}, so archived sessions are left out")
        return None
