"""Several vaults read as one: a session's sound bytes, base or subagents may be in another."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from functools import cached_property
from operator import attrgetter
from zlib import crc32

from recover_fast.clients.keeping import Keeper
from recover_fast.model import Client
from recover_fast.sessions import archived
from recover_fast.sessions.vault.completing import completed
from recover_fast.sessions.vault.contents import Holdings, Vault
from recover_fast.sessions.vault.records import Record
from recover_fast.system.settings import Settings


class United(Holdings):
    """A session's current version is its latest, with the files that only other vaults have."""

    def __init__(self, vaults: Sequence[Vault], keeper_of: Callable[[Client], Keeper]) -> None:
        self._vaults, self._keeper_of = vaults, keeper_of
        self._stood_in_for: set[str] = set()
        """The vaults that failed to give a content which another then gave."""

    def current(self, key: str) -> Record | None:
        """Reading one session costs no look at the others."""
        rows = [vault.history[key][-1] for vault in self._latest_first(key)]
        return self._joined(rows) if rows else None

    @cached_property
    def history(self) -> dict[str, list[Record]]:  # type: ignore[override]
        history = {}
        for key in self._keys():
            rows = [vault.history[key] for vault in self._latest_first(key)]
            merged = heapq.merge(*rows, key=attrgetter("archived_at"))
            history[key] = [row for row in merged if row is not rows[0][-1]]
            history[key].append(self._joined([each[-1] for each in rows]))
        return history

    @cached_property
    def folders(self) -> dict[str, str]:
        """By key, the vault of the current version."""
        return {key: self._latest_first(key)[0].folder for key in self._keys()}

    def read(self, sha256: str) -> Iterator[bytes]:
        """Damage may show only midway. The next vault then goes on from there."""
        holders = self._holders[sha256] if len(self._vaults) > 1 else self._vaults
        given = checksum = 0
        for number, vault in enumerate(holders):
            is_last = vault is holders[-1]
            try:
                for piece in _after(given, checksum, vault.read(sha256)):
                    if not is_last:
                        given, checksum = given + len(piece), crc32(piece, checksum)
                    yield piece
            except OSError:
                if is_last:
                    raise
            else:
                self._stood_in_for.update(failed.folder for failed in holders[:number])
                return

    def warn_of_damage(self, settings: Settings) -> None:
        """Name each vault that another has stood in for since the last call."""
        while self._stood_in_for:
            settings.warn(
                f"The vault {self._stood_in_for.pop()} is damaged, so another was read. "
                "`recover-fast archive verify` with that --vault says what it has lost"
            )

    def _keys(self) -> dict[str, None]:
        return dict.fromkeys(key for vault in self._vaults for key in vault.history)

    def _latest_first(self, key: str) -> list[Vault]:
        vaults = (vault for vault in self._vaults if key in vault.history)
        return sorted(vaults, key=lambda vault: _lateness(vault.history[key][-1]), reverse=True)

    def _joined(self, rows: list[Record]) -> Record:
        current, *others = rows
        for other in others:
            if not _parts(other) <= _parts(current):
                current = completed(current, other, self._keeper_of(current.client))
        return current

    @cached_property
    def _holders(self) -> dict[str, list[Vault]]:
        holders: dict[str, list[Vault]] = {}
        for vault in self._vaults:
            for sha256 in {m.sha256 for row in vault.manifest.records for m in row.members}:
                holders.setdefault(sha256, []).append(vault)
        return holders


def _after(count: int, checksum: int, pieces: Iterator[bytes]) -> Iterator[bytes]:
    """What follows the first `count` bytes. The store's own check holds only if they agree."""
    found = 0
    for piece in pieces:
        if count:
            skipped, piece = piece[:count], piece[count:]
            count, found = count - len(skipped), crc32(skipped, found)
        if piece:
            if found != checksum:
                break
            yield piece
    if count or found != checksum:
        raise OSError("The stored copy is damaged; name another vault with --vault")


def _parts(record: Record) -> set[str]:
    return {*(member.place for member in record.members), *(s.id for s in record.sessions)}


def _lateness(record: Record) -> tuple[list[tuple[float, int]], int]:
    """As `list` chooses. Side files and prompt histories can grow while no transcript does."""
    return sorted(map(archived.lateness, record.sessions), reverse=True), record.total_source_size
