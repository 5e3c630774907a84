"""Searches everything that holds conversation, and says whose each finding is."""

import os
from collections.abc import Collection, Iterable, Iterator
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.clients.base import PlainLogAdapter
from recover_fast.clients.keeping import Keeper, Parcel, Role, keeper_for
from recover_fast.clients.places import Places
from recover_fast.model import Client, Kind, Session, Transcript
from recover_fast.sessions import archived, catalog
from recover_fast.sessions.library import sessions_of
from recover_fast.system.files import SkipReason, current_stamp
from recover_fast.system.secrets import Finding, Outcome, SecretSearch
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.sessions.vault.records import Member, Record
    from recover_fast.sessions.vault.shelf import Shelf

_TIME = r'"(?:timestamp|ts|created|createdAt|time_created)": ?"?([0-9][0-9:.TZ+-]{9,34})'


class Source(Struct, frozen=True):
    """A file, or a session's rows, with something in it."""

    client: Client
    path: str
    session: Session | None
    """None for a history of prompts, and for a file that no longer reads as a session."""
    findings: list[Finding]
    written: datetime | None = None
    in_vault: bool = False


class Sweep:
    """One pass over a home and its vault. Only what has a finding is read a second time."""

    def __init__(self, settings: Settings, clients: Collection[Client]) -> None:
        self._settings = settings
        self._clients = [client for client in ADAPTERS if not clients or client in clients]
        self._search = SecretSearch(_TIME, settings)
        self._found = catalog.find(settings, clients)
        self._places = Places(settings)
        self._owners: dict[str, tuple[Client, Transcript | str | None]] = {}
        """By file, the transcript that it goes with, or only the path of that."""
        self._described: list[Transcript] = []
        self.searched = 0
        self.unread = {
            skipped.path: "This folder could not be read"
            for skipped in self._found.skipped
            if skipped.reason is SkipReason.UNREADABLE_FOLDER
        }

    def sources(self) -> Iterator[Source]:
        yield from self._live()
        if shelf := archived.shelf(self._settings):
            yield from self._archived(shelf)

    def _live(self) -> Iterator[Source]:
        in_rows = [pair for client in self._clients for pair in self._gather(client)]
        self.searched += len(self._owners)
        in_files = {
            path: findings
            for path, outcome in self._search.files(list(self._owners)).items()
            if (findings := self._findings(path, outcome))
        }
        sessions = self._sessions(self._owners[path] for path in in_files)
        for path, findings in in_files.items():
            client, owner = self._owners[path]
            key = id(owner) if isinstance(owner, Transcript) else owner
            session = sessions.get(key)
            yield Source(session.client if session else client, path, session, findings)
        for client, transcript, findings in in_rows:
            yield Source(client, transcript.path, sessions.get(id(transcript)), findings)

    def _gather(self, client: Client) -> Iterator[tuple[Client, Transcript, list[Finding]]]:
        """Notes the client's files, and searches its rows."""
        adapter, paths = ADAPTERS[client], self._found.files[client]
        keeper = keeper_for(client, self._settings, self._places)
        if isinstance(adapter, PlainLogAdapter):
            # Subagents share the side files of their main session, whose path is the shortest.
            for path in sorted(paths, key=len):
                for file in adapter.text_files(path) or (path,):
                    self._owners.setdefault(file, (client, path))
        elif paths:
            for transcript in self._describe({client: paths}):
                if findings := self._gather_transcript(client, keeper, transcript):
                    yield client, transcript, findings
        for parcel in keeper.others():
            histories = (path for path, part in parcel.files.items() if part.role is Role.HISTORY)
            self._owners |= {path: (client, None) for path in histories if path not in self._owners}

    def _gather_transcript(
        self, client: Client, keeper: Keeper, transcript: Transcript
    ) -> list[Finding]:
        path, faults = transcript.path, transcript.reading.faults
        is_database = keeper.is_database(path)
        if is_database and faults and faults.trouble:
            self.unread[path] = faults.trouble
        if is_database and transcript.kind is Kind.OTHER:
            return []
        parcel = Parcel(client, *keeper.owner(transcript))
        keeper.fill(parcel, transcript)
        files = [file for file, part in parcel.files.items() if part.role is not Role.META]

        def rows() -> Iterator[bytes]:
            for chunk in ADAPTERS[client].raw(transcript, self._settings):
                files.extend(filter(os.path.isfile, keeper.mentioned(path, chunk)))
                yield chunk

        findings = self._stream(path, rows()) if is_database else []
        for file in files:
            if file == path or file not in self._owners:
                self._owners[file] = client, transcript
        return findings

    def _describe(self, files: dict[Client, list[str]]) -> list[Transcript]:
        found = catalog.Found(self._found.scope, files, strays=self._found.strays)
        transcripts = catalog.describe(found, self._settings)
        self._described += transcripts
        return transcripts

    def _sessions(
        self, owners: Iterable[tuple[Client, Transcript | str | None]]
    ) -> dict[int | str | None, Session]:
        """By the identity of each transcript, and by its path."""
        files: dict[Client, list[str]] = {}
        for client, path in {(c, owner) for c, owner in owners if isinstance(owner, str)}:
            files.setdefault(client, []).append(path)
        self._describe(files)
        sessions = sessions_of(self._described, self._found, self._settings)
        return {key: s for s in sessions for t in s.transcripts for key in (id(t), t.path)}

    def _archived(self, shelf: "Shelf") -> Iterator[Source]:
        """Every version, since a secret that was taken out of a transcript is still in the last."""
        from recover_fast.sessions.vault.records import Format

        everything = shelf.sessions(self._settings, self._clients, besides=())
        sessions = {(s.client, s.id): s for s in everything}
        records = [r for r in shelf.vault.manifest.records if r.client in self._clients]
        members = [(r, m) for r in reversed(records) for m in r.members]
        seen = {member.sha256 for _, member in members if self._was_searched(member)}
        for record, member in members:
            if member.sha256 in seen or member.role in (Role.INDEX, Role.META):
                continue
            seen.add(member.sha256)
            label = f"{member.place} in the vault {shelf.vault.folder}"
            if member.format is Format.ROWS:
                findings = self._stream(label, self._archived_rows(shelf, record))
            else:
                chunks = shelf.vault.store.read(member.sha256)
                findings = self._stream(label, chunks, compressed=member.place.endswith(".zst"))
            if findings:
                own = (summary.id for summary in record.sessions if summary.place == member.place)
                session = sessions.get((record.client, next(own, record.session_id)))
                time = record.last_activity
                yield Source(record.client, member.path, session, findings, time, in_vault=True)

    def _was_searched(self, member: "Member") -> bool:
        is_live = member.path in self._owners or member.path in self._databases
        return is_live and member.stamp is not None and member.stamp == current_stamp(member.path)

    @cached_property
    def _databases(self) -> set[str]:
        return {transcript.path for transcript in self._described}

    def _archived_rows(self, shelf: "Shelf", record: "Record") -> Iterator[bytes]:
        from recover_fast.sessions.vault.shelf import Unpacked

        unpacked = Unpacked(shelf.vault, record, self._settings)
        for summary in record.sessions:
            for transcript in unpacked.session(summary.id).transcripts:
                yield from ADAPTERS[record.client].raw(transcript, unpacked.settings)

    def _stream(
        self, label: str, chunks: Iterable[bytes], *, compressed: bool = False
    ) -> list[Finding]:
        def until_trouble() -> Iterator[bytes]:
            try:
                yield from chunks
            except OSError as error:
                self.unread[label] = error.strerror or "It could not be read"
            except ValueError:  # Its message may quote the text.
                self.unread[label] = "It is damaged"

        self.searched += 1
        return self._findings(label, self._search.stream(until_trouble(), compressed=compressed))

    def _findings(self, label: str, outcome: Outcome) -> list[Finding]:
        if outcome.trouble:
            self.unread.setdefault(label, outcome.trouble)
        return outcome.findings
