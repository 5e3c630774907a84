"""Several vaults read as one, since a session's base or subagents may be in another."""

import contextlib
import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter

from recover_fast.archiving.drafting import completed
from recover_fast.clients.keeping import Keeper
from recover_fast.model import Client
from recover_fast.sessions import archived
from recover_fast.sessions.vault.contents import Holdings, Vault
from recover_fast.sessions.vault.records import Record


class United(Holdings):
    """A session's current version is its latest, with the files that only other vaults have."""

    def __init__(self, vaults: Sequence[Vault], keeper_of: Callable[[Client], Keeper]) -> None:
        self._vaults = vaults
        self.history = {}
        self.folders: dict[str, str] = {}
        """By key, the vault of the current version."""
        for key in dict.fromkeys(key for vault in vaults for key in vault.history):
            rows = {vault.folder: vault.history[key] for vault in vaults if key in vault.history}
            lateness = {folder: _lateness(each[-1]) for folder, each in rows.items()}
            self.folders[key], *others = sorted(rows, key=lateness.__getitem__, reverse=True)
            current = latest = rows[self.folders[key]][-1]
            for folder in others:
                current = completed(current, rows[folder][-1], keeper_of(current.client))
            merged = heapq.merge(*rows.values(), key=attrgetter("archived_at"))
            self.history[key] = [*(row for row in merged if row is not latest), current]

    def read(self, sha256: str) -> Iterator[bytes]:
        """From a vault that has it sound, or else from one that can say what is wrong."""
        holders = self._holders[sha256]
        for vault in holders[:-1]:
            with contextlib.suppress(OSError):  # Its store cannot be opened.
                if not vault.store.missing([sha256]):
                    return vault.read(sha256)
        return holders[-1].read(sha256)

    @cached_property
    def _holders(self) -> dict[str, list[Vault]]:
        holders: dict[str, list[Vault]] = {}
        for vault in self._vaults:
            for sha256 in {m.sha256 for row in vault.manifest.records for m in row.members}:
                holders.setdefault(sha256, []).append(vault)
        return holders


def _lateness(record: Record) -> tuple[list[tuple[float, int]], int]:
    """As `list` chooses. Side files and prompt histories can grow while no transcript does."""
    return sorted(map(archived.lateness, record.sessions), reverse=True), record.total_source_size
