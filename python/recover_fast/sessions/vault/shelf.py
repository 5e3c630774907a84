"""Archived sessions among the live ones: listed from the manifest, and unpacked to be read.

Unpacking lays a session out in a temporary home, where its client's own reader finds it.
"""

import os
from collections.abc import Collection, Iterable
from functools import cached_property
from weakref import WeakValueDictionary

from msgspec import structs

from recover_fast.clients import ADAPTERS
from recover_fast.clients.common.places import Places
from recover_fast.clients.keeping import Role
from recover_fast.model import Client, Reading, Session, Transcript
from recover_fast.sessions import catalog
from recover_fast.sessions.mentions import may_match
from recover_fast.sessions.vault.contents import STORE, Vault
from recover_fast.sessions.vault.manifest import COPIES, NAME
from recover_fast.sessions.vault.records import Format, Member, Record, Summary
from recover_fast.system.files import current_stamp, sha256_of
from recover_fast.system.home import Home
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings
from recover_fast.system.writer import Scratch


class Unpacked:
    """A record's files, and those that it needs, for as long as this object lives."""

    def __init__(self, vault: Vault, record: Record, settings: Settings) -> None:
        self.record = record
        self._scratch = Scratch()
        self.home = self._scratch.path
        members = [m for r in vault.with_needs([record]) for m in r.members]
        # No reader looks into a database that only lists the session.
        members = [m for m in members if m.role is not Role.INDEX or m.place.endswith(".json")]
        for place, chunks in vault.files(members).items():
            try:
                self._scratch.write(place, chunks())
            except (OSError, ValueError) as error:
                if any(place == summary.place for summary in record.sessions):
                    raise
                settings.warn(f"{place} in the vault {vault.folder}: {error}")
        self.settings = Settings(Home(self.home), limits=settings.limits)

    def session(self, id: str) -> Session:
        """Raises ValueError if the files do not hold it."""
        for session in self._sessions:
            if session.id == id:
                return session
        raise ValueError("Its archived files no longer read as this session")

    def transcripts_of(self, summary: Summary) -> list[str]:
        """Those that may hold it, to judge by their names."""
        session_in = ADAPTERS[self.record.client].session_in
        return [path for path in self._transcripts if session_in(path) in (None, summary.id)]

    @cached_property
    def _transcripts(self) -> list[str]:
        claims = ADAPTERS[self.record.client].claims
        paths = (os.path.join(self.home, m.place) for m in self.record.members if m.role in _SAID)
        named = (os.path.join(self.home, summary.place) for summary in self.record.sessions)
        return sorted({*filter(claims, paths), *named})

    @cached_property
    def _sessions(self) -> list[Session]:
        client = self.record.client
        found = catalog.Found(self.home, {client: self._transcripts})
        return ADAPTERS[client].sessions(catalog.describe(found, self.settings), self.settings)


_SAID = (Role.MAIN, Role.SUBAGENT, Role.API, Role.UI)


class Shelf:
    """The vault, for reading. Get one from `shelf_of`."""

    def __init__(self, settings: Settings) -> None:
        self.vault = Vault(settings)
        self._last: Unpacked | None = None
        self._in_use: WeakValueDictionary[str, Unpacked] = WeakValueDictionary()
        self._verdicts: tuple[Query | None, dict[tuple[str, str], bool]] = (None, {})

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

    def unpack(self, session: Session, settings: Settings) -> Unpacked:
        """Raises OSError or ValueError if the vault cannot give it back."""
        key = session.vault_key or ""
        if key not in self.vault.history:
            raise ValueError("It is no longer in the vault")
        self._last = self._in_use.get(key)  # Frees the space of the one before.
        if self._last is None:
            self._last = Unpacked(self.vault, self.vault.history[key][-1], settings)
            self._in_use[key] = self._last
        return self._last

    def may_match(self, session: Session, query: Query, settings: Settings) -> bool:
        """Judges a session's subagents with it, so that their files are unpacked only once."""
        if self._verdicts[0] is not query:
            self._verdicts = (query, {})
        verdicts, key = self._verdicts[1], session.vault_key or ""
        if (key, session.id) not in verdicts:
            try:
                unpacked = self.unpack(session, settings)
            except (OSError, ValueError):
                return True  # Reading it will say why.
            summaries = unpacked.record.sessions
            owners = [(session.client, unpacked.transcripts_of(s)) for s in summaries]
            passed = may_match(owners, query, unpacked.settings)
            verdicts |= {(key, s.id): p for s, p in zip(summaries, passed, strict=True)}
        return verdicts[key, session.id]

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
