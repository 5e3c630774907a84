"""Opening the vault for a command, and the checks that come before it."""

import contextlib
import os
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from msgspec.structs import replace

from recover_fast.clients import ADAPTERS
from recover_fast.clients.common.places import SIDE_PLACES, Places
from recover_fast.errors import RecoverFastError
from recover_fast.sessions import archived, catalog
from recover_fast.sessions.vault import known
from recover_fast.sessions.vault.contents import STORE, Vault
from recover_fast.sessions.vault.manifest import COPIES, NAME
from recover_fast.system import writer
from recover_fast.system.settings import Settings

_LONGEST_DAYS = 365_000


def exists(folder: str) -> bool:
    return any(os.path.exists(os.path.join(folder, name)) for name in (NAME, COPIES, STORE))


def existing_vault(settings: Settings) -> Vault:
    if not exists(settings.vault):
        elsewhere = " or ".join(known.others(settings))
        raise RecoverFastError(
            "vault_not_found",
            f"There is no vault at {settings.vault}.",
            f"Name it with --vault: you have archived to {elsewhere}."
            if elsewhere
            else "Name it with --vault. If there never was one, try `recover-fast salvage`.",
        )
    return Vault(settings)


def known_vaults(settings: Settings) -> list[Vault]:
    """All that can be reached, and at least one."""
    shelves = archived.shelves(settings, anyway=True)
    folders = [shelf.vault.folder for shelf in shelves if exists(shelf.vault.folder)]
    return [Vault(replace(settings, vault=f)) for f in folders] or [existing_vault(settings)]


@contextlib.contextmanager
def vault_beside_sources(settings: Settings, *, locked: bool) -> Iterator[Vault]:
    """With `locked`, the folder is made if need be, and no other run can write it meanwhile."""
    _refuse_overlap(settings)
    if not os.path.isdir(parent := os.path.dirname(settings.vault)):
        # A vault made where a disk belongs is hidden, with all that was pruned, once that is back.
        raise RecoverFastError(
            "vault_not_found",
            f"There is no folder {parent} to hold the vault.",
            "Connect its disk, or make the folder.",
        )
    with contextlib.ExitStack() as stack:
        try:
            if locked:
                stack.enter_context(writer.folder_locked(settings.vault))
        except BlockingIOError as error:
            raise RecoverFastError(
                "vault_locked",
                f"Another run is using the vault {settings.vault}.",
                "Wait for it to finish, then try again.",
            ) from error
        except OSError as error:
            raise RecoverFastError.from_os_error(error) from error
        try:
            if locked:
                known.remember(settings.vault)
        except OSError as error:  # A full disk must not stop an export. A prune tries again.
            settings.warn(f"{known.list_path()}: {error.strerror}, so this vault needs --vault")
        yield Vault(settings)


def cutoff_for(days: float) -> datetime:
    if not 0 <= days <= _LONGEST_DAYS:
        raise RecoverFastError(
            "older_than_invalid",
            f"{days:g} is not an age in days.",
            f"Give a number from 0 to {_LONGEST_DAYS:,}.",
        )
    return datetime.now(UTC) - timedelta(days=days)


def _refuse_overlap(settings: Settings) -> None:
    vault = os.path.join(os.path.realpath(settings.vault), "")
    sources = [root for client in ADAPTERS for root in catalog.roots(client, settings)]
    for source in (*sources, *settings.extra_paths, *map(Places(settings).path_of, SIDE_PLACES)):
        real = os.path.join(os.path.realpath(source), "")
        if real.startswith(vault) or vault.startswith(real):
            raise RecoverFastError(
                "vault_overlaps_source",
                f"The vault {settings.vault} overlaps {source}, which is to be archived.",
                "Give the vault a folder of its own, such as ~/ai-session-archive.",
            )
