"""Archived sessions among the live ones, listed from a vault's manifest."""

import os
from collections.abc import Collection, Iterable
from functools import cached_property

from msgspec import structs

from recover_fast.clients.common.places import Places
from recover_fast.model import Client, Reading, Session, Transcript
from recover_fast.sessions.vault.contents import STORE, Vault
from recover_fast.sessions.vault.manifest import COPIES, NAME
from recover_fast.sessions.vault.records import Format, Member, Record, Summary
from recover_fast.system.files import current_stamp, sha256_of
from recover_fast.system.settings import Settings


class Shelf:
    """The vault, for reading. Get one from `shelf_of`."""

    def __init__(self, settings: Settings) -> None:
        self.vault = Vault(settings)

    def sessions(
        self,
        settings: Settings,
        clients: Collection[Client] | None,
        *,
        besides: Iterable[tuple[Client, str]],
    ) -> list[Session]:
        """Each at the path to which it would be restored."""
        known, places, sessions = set(besides), Places(settings), []
        pairs = [(r, s) for r in self.vault.currents() for s in r.sessions]
        pairs = [(r, s) for r, s in pairs if (r.client, s.id) not in known]
        pairs = [(r, s) for r, s in pairs if not clients or r.client in clients]
        for record, summary in sorted(pairs, key=_fullness, reverse=True):
            if (record.client, summary.id) not in known:
                known.add((record.client, summary.id))
                sessions.append(
                    _session(record, summary, places.path_of(summary.place), self.vault.folder)
                )
        return sessions

    def holds(self, session: Session, places: Places) -> bool:
        """Whether the vault has a live session's files as they are now, with no known damage."""
        hashes = []
        for transcript in session.transcripts:
            member = self._files.get(places.place_of(transcript.path))
            if member is None or not _is_at(member, transcript.path):
                return False
            hashes.append(member.sha256)
        try:
            return not self.vault.store.missing(hashes)
        except OSError:
            return False  # A store that cannot be opened keeps nothing safe.

    @cached_property
    def _files(self) -> dict[str, Member]:
        members = (m for record in self.vault.currents() for m in record.members)
        return {m.place: m for m in members if m.format is not Format.ROWS}


_open: dict[str, tuple[object, Shelf]] = {}


def shelf_of(folder: str, settings: Settings) -> Shelf:
    """The same one for as long as the vault does not change: a search asks once a session."""
    stamps = [current_stamp(os.path.join(folder, name)) for name in (NAME, COPIES, STORE)]
    if folder not in _open or _open[folder][0] != stamps:
        _open[folder] = stamps, Shelf(structs.replace(settings, vault=folder))
    return _open[folder][1]


def _is_at(member: Member, path: str) -> bool:
    """A file that was restored, or archived from another home, is known only by its bytes."""
    stamp = current_stamp(path)
    if stamp is None or stamp.size != member.size:
        return False
    return (member.path, member.stamp) == (path, stamp) or sha256_of(path) == member.sha256


def _fullness(pair: tuple[Record, Summary]) -> tuple[bool, float, int]:
    """Where a client has a session both as rows and as a file, the rows hold more."""
    record, summary = pair
    in_rows = any(m.format is Format.ROWS and m.place == summary.place for m in record.members)
    return in_rows, summary.updated_at.timestamp() if summary.updated_at else 0, summary.bytes


def _session(record: Record, summary: Summary, path: str, vault: str) -> Session:
    transcript = Transcript(
        path,
        record.client,
        summary.kind,
        Reading(None, summary.bytes, summary.records, summary.records),
        summary.id,
        cwds=summary.cwds,
        started_at=summary.started_at,
        updated_at=summary.updated_at,
    )
    fields = structs.asdict(summary)
    del fields["cwds"], fields["place"], fields["records"]
    return Session(
        record.client,
        cwd=transcript.cwd,
        path=path,
        archived=True,
        transcripts=(transcript,),
        vault_key=record.stable_key,
        vault=vault,
        **fields,
    )
