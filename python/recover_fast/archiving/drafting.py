"""A parcel on its way to becoming a row of the manifest."""

from datetime import UTC, datetime

from msgspec import structs

from recover_fast.archiving.gathering import Sources, last_activity
from recover_fast.clients.keeping import Parcel, Role
from recover_fast.model import Stamp
from recover_fast.sessions.vault.records import Format, Member, Record, Stats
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
        parcel, previous = self.parcel, self.previous
        members, summaries = list(self.members.values()), list(self._summaries)
        aliases, needs = parcel.names, set(parcel.needs)
        if previous:
            identity = self._sources.keepers[parcel.client].identity
            here = {identity(member.place) for member in members}
            gone = [
                m
                for m in previous.members
                if identity(m.place) not in here
                and m.path not in self.members  # The config has given its folder another place.
                and not m.place.endswith(_SQLITE_LOGS)
            ]
            members += (structs.replace(member, gone=True) for member in gone)
            listed, places = {summary.id for summary in summaries}, {m.place for m in members}
            summaries += (s for s in previous.sessions if s.id not in listed and s.place in places)
            if gone:
                aliases.update(previous.aliases)
                needs.update(previous.needs)
        members.sort(key=lambda member: (member.role is not Role.MAIN, member.place))
        return Record(
            stable_key=parcel.key,
            tool=parcel.tool,
            client=parcel.client,
            project=parcel.project,
            session_id=parcel.id,
            started_at=min((s.started_at for s in summaries if s.started_at), default=None),
            last_activity=self.last_activity,
            archived_at=datetime.now(UTC),
            source_paths=[member.path for member in members],
            total_source_size=sum(member.size for member in members),
            stats=Stats(1 + sum(member.events for member in members), 0, members),
            sessions=summaries,
            aliases=sorted(aliases - {parcel.id}),
            needs=sorted(needs),
        )


def _format_of(path: str) -> Format:
    if ".jsonl" in path.rpartition("/")[2]:
        return Format.JSONL
    return Format.JSON if path.endswith(".json") else Format.TEXT
