"""The way to the vault for commands that read sessions. It costs nothing where there is none."""

import os
from collections.abc import Collection, Iterable
from typing import TYPE_CHECKING

from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Session
from recover_fast.system.native import Query
from recover_fast.system.settings import USUAL_VAULT, Settings

if TYPE_CHECKING:
    from recover_fast.sessions.vault.shelf import Shelf


def shelf(settings: Settings, *, anyway: bool = False) -> "Shelf | None":
    """None if no vault can be read or, unless `anyway`, it is not that of the home being read."""
    if not (settings.reads_vault or anyway):
        return None
    if not os.path.isdir(settings.vault):
        if os.path.basename(settings.vault) != USUAL_VAULT:  # Mistyped, or its disk is away.
            settings.warn(f"{settings.vault}: no such vault, so archived sessions are left out")
        return None
    from recover_fast.sessions.vault.shelf import shelf_of

    try:
        return shelf_of(settings)
    except RecoverFastError as error:
        settings.warn(f"{error.message.rstrip('.')}, so archived sessions are left out")
        return None


def besides(
    live: Iterable[Session], settings: Settings, clients: Collection[Client] | None = None
) -> list[Session]:
    """The archived sessions that are not among these."""
    found = shelf(settings)
    ids = ((session.client, session.id) for session in live)
    return found.sessions(settings, clients, besides=ids) if found else []


def may_match(session: Session, query: Query, settings: Settings) -> bool:
    """False only for an archived session whose raw bytes leave no room for a match."""
    found = shelf(settings) if session.vault_key else None
    return found is None or found.may_match(session, query, settings)


def is_safe(session: Session, settings: Settings) -> bool:
    """Whether the vault has a live session as it is now."""
    found = shelf(settings)
    return found is not None and found.holds(session)
