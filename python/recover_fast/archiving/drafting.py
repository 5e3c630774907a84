"""A parcel on its way to becoming a row of the manifest."""

from datetime import UTC, datetime

from recover_fast.archiving.gathering import Sources, last_activity
from recover_fast.clients.keeping import Parcel
from recover_fast.model import Stamp
from recover_fast.sessions.vault.completing import completed, earliest, listing_of, main_first
from recover_fast.sessions.vault.records import Format, Member, Record
from recover_fast.system.files import current_stamp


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
        parcel, members = self.parcel, sorted(self.members.values(), key=main_first)
        record = Record(
            stable_key=parcel.key,
            tool=parcel.tool,
            client=parcel.client,
            project=parcel.project,
            session_id=parcel.id,
            started_at=earliest(self._summaries),
            last_activity=self.last_activity,
            archived_at=datetime.now(UTC),
            **listing_of(members),
            sessions=self._summaries,
            aliases=sorted(parcel.names - {parcel.id}),
            needs=sorted(parcel.needs),
        )
        keeper = self._sources.keepers[parcel.client]
        return completed(record, self.previous, keeper) if self.previous else record


def _format_of(path: str) -> Format:
    if ".jsonl" in path.rpartition("/")[2]:
        return Format.JSONL
    return Format.JSON if path.endswith(".json") else Format.TEXT
