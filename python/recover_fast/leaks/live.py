"""The secrets in a home's own files and databases, and whose each is."""

import os
from collections.abc import Collection, Iterable, Iterator

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.clients.base import PlainLogAdapter
from recover_fast.clients.common.places import Places
from recover_fast.clients.keeping import Keeper, Parcel, Role, keeper_for
from recover_fast.leaks.sources import Searcher, Source
from recover_fast.model import Client, Kind, Transcript
from recover_fast.sessions import catalog
from recover_fast.sessions.library import sessions_of
from recover_fast.system.files import SkipReason
from recover_fast.system.secrets import Finding
from recover_fast.system.settings import Settings


class _Owner(Struct, frozen=True):
    """The transcript that a file, or some rows, go with."""

    client: Client
    path: str | None
    """None for a history of prompts."""
    transcript: Transcript | None = None
    """None if it is not worth describing until something is found."""


class Sweep:
    """One pass over a home. Only what has a finding is read a second time."""

    def __init__(self, clients: Collection[Client], searcher: Searcher, settings: Settings) -> None:
        self._clients, self._searcher, self._settings = clients, searcher, settings
        self._found = catalog.find(settings, clients)
        self._places = Places(settings)
        self._owners: dict[str, _Owner] = {}
        self._described: list[Transcript] = []
        for skipped in self._found.skipped:
            if skipped.reason is SkipReason.UNREADABLE_FOLDER:
                searcher.unread[skipped.path] = "This folder could not be read"

    def searched_paths(self) -> set[str]:
        return {*self._owners, *(transcript.path for transcript in self._described)}

    def sources(self) -> Iterator[Source]:
        in_rows = [each for client in self._clients for each in self._gather(client)]
        in_files = self._searcher.files(list(self._owners))
        self._describe_late(self._owners[path] for path in in_files)
        sessions = sessions_of(self._described, self._found, self._settings)
        by_path = {t.path: s for s in sessions for t in s.transcripts}
        # The transcripts of one database have the same path.
        by_identity = {id(t): s for s in sessions for t in s.transcripts}
        for path, findings in in_files.items():
            owner = self._owners[path]
            if owner.transcript:
                session = by_identity.get(id(owner.transcript))
            else:
                session = by_path.get(owner.path or "")
            yield Source(session.client if session else owner.client, path, session, findings)
        for client, transcript, findings in in_rows:
            yield Source(client, transcript.path, by_identity.get(id(transcript)), findings)

    def _gather(self, client: Client) -> Iterator[tuple[Client, Transcript, list[Finding]]]:
        """Notes the client's files, and searches its rows."""
        adapter, paths = ADAPTERS[client], self._found.files[client]
        keeper = keeper_for(client, self._settings, self._places)
        if isinstance(adapter, PlainLogAdapter):
            # Subagents share the side files of their main session, whose path is the shortest.
            paths = sorted(paths, key=len)
            for path, files in zip(paths, adapter.text_files_of(paths), strict=True):
                self._note(files or (path,), _Owner(client, path))
        elif paths:
            for transcript in self._describe({client: paths}):
                if findings := self._gather_transcript(client, keeper, transcript):
                    yield client, transcript, findings
        for parcel in keeper.others():
            histories = (path for path, part in parcel.files.items() if part.role is Role.HISTORY)
            self._note(histories, _Owner(client, None))

    def _note(self, files: Iterable[str], owner: _Owner) -> None:
        for file in files:
            self._owners.setdefault(file, owner)

    def _gather_transcript(
        self, client: Client, keeper: Keeper, transcript: Transcript
    ) -> list[Finding]:
        path, faults = transcript.path, transcript.reading.faults
        is_database = keeper.is_database(path)
        if is_database and faults and faults.trouble:
            self._searcher.unread[path] = faults.trouble
        if is_database and transcript.kind is Kind.OTHER:
            return []
        parcel = Parcel(client, *keeper.owner(transcript))
        keeper.fill(parcel, transcript)
        files = [file for file, part in parcel.files.items() if part.role is not Role.META]

        def rows() -> Iterator[bytes]:
            for chunk in ADAPTERS[client].raw(transcript, self._settings):
                files.extend(filter(os.path.isfile, keeper.mentioned(path, chunk)))
                yield chunk

        findings = self._searcher.stream(path, rows()) if is_database else []
        for file in files:
            if file == path or file not in self._owners:
                self._owners[file] = _Owner(client, transcript.path, transcript)
        return findings

    def _describe(self, files: dict[Client, list[str]]) -> list[Transcript]:
        found = catalog.Found(self._found.scope, files, strays=self._found.strays)
        transcripts = catalog.describe(found, self._settings)
        self._described += transcripts
        return transcripts

    def _describe_late(self, owners: Iterable[_Owner]) -> None:
        files: dict[Client, list[str]] = {}
        for client, path in {(o.client, o.path) for o in owners if o.path and not o.transcript}:
            files.setdefault(client, []).append(path)
        self._describe(files)
