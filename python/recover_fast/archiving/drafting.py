"""A parcel on its way to becoming a row of the manifest."""

from datetime import UTC, datetime
from typing import Any

from msgspec import structs

from recover_fast.archiving.gathering import Sources, last_activity
from recover_fast.clients.keeping import Keeper, Parcel, Role
from recover_fast.model import Stamp
from recover_fast.sessions.vault.records import Format, Member, Record, Stats, Summary
from recover_fast.system.files import current_stamp

_SQLITE_LOGS = ("-wal", "-shm", "-journal")
"""Beside a later state of its database, SQLite would play an old one back over it."""


class Draft:
    def __init__(self, parcel: Parcel, previous: Record | None, sources: Sources) -> None:
        self.parcel = parcel
        self.previous = previous
        self.last_activity = last_activity(parcel)
        self.members: dict[str, Member] = {}
        """By path, those whose bytes are in the store."""
        self.unstored: dict[str, int] = {}
        """The size of each of the others."""
        self.has_new_rows = False
        self.trouble: str | None = None
        self.is_busy = False
        """The trouble is only that the client was writing."""
        self._sources = sources
        self._summaries = sources.summaries(parcel)

    @property
    def size(self) -> int:
        return sum(member.size for member in self.members.values()) + sum(self.unstored.values())

    def fail(self, reason: str, *, is_busy: bool = False) -> None:
        if self.trouble is None or self.is_busy:
            self.trouble, self.is_busy = reason, is_busy

    def sort_files(self, missing: set[str]) -> None:
        """Reuse the last row's word for each file that is untouched and still in the store."""
        known = {m.path: m for m in self.previous.members if not m.gone} if self.previous else {}
        place_of = self._sources.places.place_of
        for path in self.parcel.files:
            stamp, member = current_stamp(path), known.get(path)
            is_same = member and member.stamp == stamp and member.place == place_of(path)
            if stamp and member and is_same and member.sha256 not in missing:
                self.members[path] = member
            else:
                self.unstored[path] = stamp.size if stamp else 0

    def add_file(self, path: str, size: int, sha256: str, stamp: Stamp | None) -> None:
        part = self.parcel.files[path]
        lines = next((t.reading.lines for t in self.parcel.transcripts if t.path == path), 0)
        place, shared = self._sources.places.place_of(path), not part.deletable
        self.members[path] = Member(
            path, place, part.role, _format_of(path), size, lines, sha256, stamp, shared
        )
        del self.unstored[path]

    def add_rows(self, path: str, size: int, lines: int, sha256: str) -> None:
        place, role = self._sources.places.place_of(path), self.parcel.extracts[path].role
        self.members[path] = Member(path, place, role, Format.ROWS, size, lines, sha256, None, True)

    @property
    def is_recorded(self) -> bool:
        """Whether the last row says all that a new one would."""
        if self.unstored or self.has_new_rows or not self.previous:
            return False
        known = {(m.path, m.sha256) for m in self.previous.members if not m.gone}
        listed = {summary.id: summary for summary in self.previous.sessions}
        return all((path, m.sha256) in known for path, m in self.members.items()) and all(
            listed.get(summary.id) == summary for summary in self._summaries
        )

    def record(self) -> Record:
        """What has left the disk since the last row stays a part of the session."""
        parcel, members = self.parcel, sorted(self.members.values(), key=_main_first)
        record = Record(
            stable_key=parcel.key,
            tool=parcel.tool,
            client=parcel.client,
            project=parcel.project,
            session_id=parcel.id,
            started_at=_earliest(self._summaries),
            last_activity=self.last_activity,
            archived_at=datetime.now(UTC),
            **_listing(members),
            sessions=self._summaries,
            aliases=sorted(parcel.names - {parcel.id}),
            needs=sorted(parcel.needs),
        )
        keeper = self._sources.keepers[parcel.client]
        return completed(record, self.previous, keeper) if self.previous else record


def completed(record: Record, earlier: Record, keeper: Keeper) -> Record:
    """With the files and conversations that only an earlier row of the session has."""
    here = {keeper.identity(member.place) for member in record.members}
    paths = set(record.source_paths)
    gone = [
        structs.replace(member, gone=True)
        for member in earlier.members
        if keeper.identity(member.place) not in here
        and member.path not in paths  # The config has given its folder another place.
        and not member.place.endswith(_SQLITE_LOGS)
    ]
    members = sorted([*record.members, *gone], key=_main_first)
    listed, places = {s.id for s in record.sessions}, {member.place for member in members}
    unlisted = (s for s in earlier.sessions if s.id not in listed and s.place in places)
    summaries = [*record.sessions, *unlisted]
    if gone:
        record = structs.replace(
            record,
            **_listing(members),
            aliases=sorted({*record.aliases, *earlier.aliases}),
            needs=sorted({*record.needs, *earlier.needs}),
        )
    return structs.replace(record, started_at=_earliest(summaries), sessions=summaries)


def _listing(members: list[Member]) -> dict[str, Any]:
    """The fields of a record that follow from its members."""
    return {
        "source_paths": [member.path for member in members],
        "total_source_size": sum(member.size for member in members),
        "stats": Stats(1 + sum(member.events for member in members), 0, members),
    }


def _main_first(member: Member) -> tuple[bool, str]:
    return member.role is not Role.MAIN, member.place


def _earliest(summaries: list[Summary]) -> datetime | None:
    return min((summary.started_at for summary in summaries if summary.started_at), default=None)


def _format_of(path: str) -> Format:
    if ".jsonl" in path.rpartition("/")[2]:
        return Format.JSONL
    return Format.JSON if path.endswith(".json") else Format.TEXT
