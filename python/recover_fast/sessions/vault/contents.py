"""What a vault holds: the versions of each session, what each needs, and their bytes."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator
from functools import cached_property, partial

from recover_fast.clients.common import extracts, merging
from recover_fast.clients.common.extracts import Piece
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client
from recover_fast.sessions.vault.manifest import Manifest
from recover_fast.sessions.vault.records import Format, Member, Record
from recover_fast.system.settings import Settings
from recover_fast.system.store import Store

STORE = "store"


class Holdings(ABC):
    """Archived sessions, for reading."""

    history: dict[str, list[Record]]
    """By key, oldest first."""

    @abstractmethod
    def read(self, sha256: str) -> Iterator[bytes]:
        """A content in pieces. Raises OSError."""

    def current(self, key: str) -> Record | None:
        return self.history[key][-1] if key in self.history else None

    def currents(self) -> list[Record]:
        return [records[-1] for records in self.history.values()]

    def versions(self, key: str) -> list[Record]:
        """Oldest first, without the rows that only noted new stamps."""
        rows = self.history[key]
        return [r for r, after in zip(rows, [*rows[1:], None], strict=True) if _differ(r, after)]

    def with_needs(self, records: Iterable[Record], *, subagents: bool = False) -> list[Record]:
        """The records, and all that they depend on."""
        found = {record.stable_key: record for record in records}
        pending = list(found.values())
        while pending:
            record = pending.pop()
            related = [r for id in record.needs for r in self._named.get((record.client, id), ())]
            if subagents:
                related += self._spawned.get((record.client, record.session_id), ())
            for other in related:
                if other.stable_key not in found:
                    found[other.stable_key] = other
                    pending.append(other)
        return list(found.values())

    def pieces(self, member: Member) -> list[Piece]:
        """Raises OSError or ValueError."""
        return extracts.decode(b"".join(self.read(member.sha256)))

    def files(self, members: Iterable[Member]) -> dict[str, Callable[[], Iterable[bytes]]]:
        """By place, how to get a file's bytes. Rows give a database with only these in it."""
        by_place: dict[str, list[Member]] = {}
        for member in members:
            by_place.setdefault(member.place, []).append(member)
        return {place: partial(self._file, group) for place, group in by_place.items()}

    def _file(self, members: list[Member]) -> Iterator[bytes]:
        if members[0].format is Format.ROWS:
            pieces = [piece for member in members for piece in self.pieces(member)]
            yield merging.new_file(members[0].place, pieces)
        else:
            yield from self.read(newest(members).sha256)

    @cached_property
    def _named(self) -> dict[tuple[Client, str], list[Record]]:
        return self._grouped(lambda r: (r.session_id, *r.aliases))

    @cached_property
    def _spawned(self) -> dict[tuple[Client, str], list[Record]]:
        return self._grouped(lambda r: (s.parent_id for s in r.sessions if s.parent_id))

    def _grouped(
        self, ids_of: Callable[[Record], Iterable[str]]
    ) -> dict[tuple[Client, str], list[Record]]:
        groups: dict[tuple[Client, str], list[Record]] = {}
        for record in self.currents():
            for id in set(ids_of(record)):
                groups.setdefault((record.client, id), []).append(record)
        return groups


class Vault(Holdings):
    """Opening and reading create nothing. A folder that does not exist is an empty vault."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.vault
        try:
            self.manifest = Manifest(self.folder)
        except OSError as error:
            raise RecoverFastError.from_os_error(error) from error
        self.history = {}
        for record in self.manifest.records:
            self.history.setdefault(record.stable_key, []).append(record)
        if self.manifest.bad_lines or self.manifest.lost_rows:
            settings.warn(
                f"{self.manifest.path}: damaged; `recover-fast archive verify` says what that costs"
            )

    @cached_property
    def store(self) -> Store:
        return Store(os.path.join(self.folder, STORE))

    def read(self, sha256: str) -> Iterator[bytes]:
        return self.store.read(sha256)

    def add(self, records: list[Record]) -> None:
        self.manifest.add(records)
        for record in records:
            self.history.setdefault(record.stable_key, []).append(record)


def newest(members: Iterable[Member]) -> Member:
    """Of several sessions' copies of one file."""
    return max(members, key=lambda member: member.stamp.mtime_ns if member.stamp else 0)


def _differ(record: Record, later: Record | None) -> bool:
    return later is None or record.contents != later.contents
