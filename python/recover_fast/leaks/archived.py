"""The secrets in a vault. One that was taken out of a transcript is still in older versions."""

from collections.abc import Collection, Iterator

from recover_fast.clients import ADAPTERS
from recover_fast.clients.keeping import Role
from recover_fast.leaks.sources import Searcher, Source
from recover_fast.model import Client
from recover_fast.sessions.vault.records import Format, Record
from recover_fast.sessions.vault.shelf import Shelf
from recover_fast.sessions.vault.unpacking import Unpacked
from recover_fast.system.files import current_stamp
from recover_fast.system.settings import Settings


def archived_sources(
    shelf: Shelf,
    clients: Collection[Client],
    searched: Collection[str],
    searcher: Searcher,
    settings: Settings,
) -> Iterator[Source]:
    """Every version of every file, but for those that are the same as a `searched` live one."""
    sessions = {(s.client, s.id): s for s in shelf.sessions(settings, clients, besides=())}
    records = [r for r in shelf.vault.manifest.records if r.client in clients]
    members = [(r, m) for r in reversed(records) for m in r.members]
    seen = {
        member.sha256
        for _, member in members
        if member.path in searched and member.stamp and member.stamp == current_stamp(member.path)
    }
    for record, member in members:
        if member.sha256 in seen or member.role in (Role.INDEX, Role.META):
            continue
        seen.add(member.sha256)
        label = f"{member.place} in the vault {shelf.vault.folder}"
        if member.format is Format.ROWS:
            findings = searcher.stream(label, _rows(shelf, record, settings))
        else:
            chunks = shelf.vault.store.read(member.sha256)
            findings = searcher.stream(label, chunks, compressed=member.place.endswith(".zst"))
        if findings:
            own = (summary.id for summary in record.sessions if summary.place == member.place)
            session = sessions.get((record.client, next(own, record.session_id)))
            time = record.last_activity
            yield Source(record.client, member.path, session, findings, time, in_vault=True)


def _rows(shelf: Shelf, record: Record, settings: Settings) -> Iterator[bytes]:
    unpacked = Unpacked(shelf.vault, record, settings)
    for summary in record.sessions:
        for transcript in unpacked.session(summary.id).transcripts:
            yield from ADAPTERS[record.client].raw(transcript, unpacked.settings)
