"""OpenClaw: for each agent a database, or before 2026.8 a folder of JSON Lines files."""

import os
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from msgspec import structs

from recover_fast.clients.base import FoldingAdapter, IdTest, Variable
from recover_fast.clients.openclaw.places import DATABASE, IMPORTED, INDEX, Place, cold_folder
from recover_fast.model import Client, Reading, Session, Transcript
from recover_fast.system.files import sqlite_side_files, subfolders
from recover_fast.system.home import Home
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.openclaw.files import FileFacts
    from recover_fast.clients.reading import Conversation, ReadContext

_OTHER_STATE_FOLDERS = (".openclaw-", ".clawdbot", ".moltbot")
"""Profiles, and the client's former names."""


class OpenClaw(FoldingAdapter["FileFacts"]):
    client = Client.OPENCLAW
    variables = (
        Variable("OPENCLAW_HOME", ".openclaw", ".openclaw"),
        Variable("OPENCLAW_STATE_DIR", ".openclaw"),
    )
    summaries_omit_last_turn = True

    @cached_property
    def facts(self) -> type["FileFacts"]:  # type: ignore[override]
        from recover_fast.clients.openclaw.files import FileFacts

        return FileFacts

    def roots(self, home: Home) -> list[str]:
        base = home.folder(".", "OPENCLAW_HOME")
        states = [Home(base, home.variables).folder(".openclaw", "OPENCLAW_STATE_DIR")]
        states += (
            f for f in subfolders(base) if os.path.basename(f).startswith(_OTHER_STATE_FOLDERS)
        )
        return [
            os.path.join(agent, *place)
            for state in states
            for agent in subfolders(os.path.join(state, "agents"))
            for place in (("agent", DATABASE), ("sessions",), (IMPORTED,))
        ]

    def claims(self, path: str) -> bool:
        return Place.of(path) not in (Place.ELSEWHERE, Place.COPY)

    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        from recover_fast.clients.openclaw import files

        found: list[Transcript] = []
        plain: list[str] = []
        for path in paths:
            place = Place.of(path)
            if place is Place.DATABASE:
                from recover_fast.clients.openclaw import database

                found += database.describe(path, settings)
            elif place is Place.COLD:
                found.append(files.describe_cold(path, settings))
            else:
                plain.append(path)
        return found + files.with_index(super().describe(plain, settings), settings)

    def describe_some(
        self, path: str, is_wanted: IdTest, settings: Settings
    ) -> list[Transcript] | None:
        if Place.of(path) is not Place.DATABASE:
            return None
        from recover_fast.clients.openclaw import database

        return database.describe(path, settings, is_wanted)

    def identify(self, path: str, reading: Reading, facts: "FileFacts") -> Transcript:
        from recover_fast.clients.openclaw.files import identify

        return identify(path, reading, facts)

    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        from recover_fast.clients.openclaw.reader import read

        return read(session, context)

    def raw(self, transcript: Transcript, settings: Settings) -> Iterator[bytes]:
        if Place.of(transcript.path) is not Place.DATABASE:
            return super().raw(transcript, settings)
        from recover_fast.clients.openclaw import database

        return database.raw(transcript, settings)

    def rules_out(self, session: Session, query: Query, settings: Settings) -> bool:
        from recover_fast.clients.openclaw import database

        return all(
            Place.of(store.path) is Place.DATABASE
            and database.rules_out(store.path, session.id, query, settings)
            for store in self.in_order(session)
        )

    def companions(self, path: str) -> Sequence[str] | None:
        if Place.of(path) is Place.DATABASE:
            return (*sqlite_side_files(path), cold_folder(path))
        return (os.path.join(os.path.dirname(path), INDEX),)

    def text_files(self, path: str) -> Sequence[str] | None:
        # A cold file holds each record inside a string, so its text is escaped twice.
        return None if Place.of(path) in (Place.DATABASE, Place.COLD) else (path,)

    def preference(self, transcript: Transcript) -> int:
        return Place.of(transcript.path)

    def in_order(self, session: Session) -> Sequence[Transcript]:
        from recover_fast.clients.openclaw.reader import stores

        return stores(session)

    def sessions(self, transcripts: Sequence[Transcript], settings: Settings) -> list[Session]:
        return list(map(_as_listed, super().sessions(transcripts, settings)))


def _as_listed(session: Session) -> Session:
    """The database still names and places a session whose records went to a cold file."""
    for listed in session.transcripts[1:]:
        if Place.of(listed.path) is Place.DATABASE:
            return structs.replace(
                session,
                kind=listed.kind,
                title=listed.title or session.title,
                archived=listed.archived,
                parent_id=listed.parent_id,
                forked_from=listed.forked_from or session.forked_from,
            )
    return session
