"""Lays an archived session out in a temporary home, where its client's own reader finds it."""

import os
from collections.abc import Sequence
from functools import cache, cached_property
from weakref import WeakValueDictionary

from recover_fast.clients import ADAPTERS
from recover_fast.clients.common.places import Places
from recover_fast.clients.keeping import Role, keeper_for
from recover_fast.model import Session
from recover_fast.sessions import catalog
from recover_fast.sessions.mentions import may_match
from recover_fast.sessions.vault.contents import Holdings, Vault
from recover_fast.sessions.vault.records import Record, Summary
from recover_fast.sessions.vault.united import United
from recover_fast.system.home import Home
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings
from recover_fast.system.writer import Scratch


class Unpacked:
    """A record's files, and those that it needs, for as long as this object lives."""

    def __init__(self, vault: Holdings, record: Record, settings: Settings) -> None:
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
                settings.warn(f"The archived {place}: {error}")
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


class Unpacker:
    """Unpacks sessions from these vaults, read as one. Get one from `unpacker_of`."""

    def __init__(self, vaults: Sequence[Vault], settings: Settings) -> None:
        self.vaults = vaults
        self._united = United(vaults, cache(lambda c: keeper_for(c, settings, Places(settings))))
        self._last: Unpacked | None = None
        self._in_use: WeakValueDictionary[str, Unpacked] = WeakValueDictionary()
        self._verdicts: tuple[Query | None, dict[tuple[str, str], bool]] = (None, {})

    def unpack(self, session: Session, settings: Settings) -> Unpacked:
        """Raises OSError or ValueError if the vault cannot give it back."""
        key = session.vault_key or ""
        if not (record := self._united.current(key)):
            raise ValueError("It is no longer in the vault")
        self._last = self._in_use.get(key)  # Frees the space of the one before.
        if self._last is None:
            self._last = Unpacked(self._united, record, settings)
            self._in_use[key] = self._last
        self._united.warn_of_damage(settings)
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
        return verdicts.get((key, session.id), True)


_latest: Unpacker | None = None


def unpacker_of(vaults: Sequence[Vault], settings: Settings) -> Unpacker:
    """The same one for as long as the vaults are the same: a search asks once a session."""
    global _latest
    if _latest is None or _latest.vaults != vaults:
        _latest = Unpacker(vaults, settings)
    return _latest
