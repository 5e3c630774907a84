"""Cursor: the IDE's database, the CLI's stores, and the lossy transcripts that both write."""

import os
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

from recover_fast.clients.base import Adapter, ConfigKey, IdTest, Variable
from recover_fast.clients.common import editors
from recover_fast.model import Client, Session, Transcript
from recover_fast.system.files import sqlite_side_files, subfolders
from recover_fast.system.home import Home
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.reading import Conversation, ReadContext

STATE = "state.vscdb"
TRANSCRIPTS = f"{os.sep}agent-transcripts{os.sep}"


class Store(IntEnum):
    """In order of how much of a conversation each keeps."""

    TEXT = 0
    JSON_LINES = 1
    IDE = 2
    CLI = 3

    @classmethod
    def of(cls, path: str) -> "Store":
        if path.endswith(".jsonl"):
            return cls.JSON_LINES
        if path.endswith(".txt"):
            return cls.TEXT
        return cls.CLI if path.endswith("store.db") else cls.IDE


class Cursor(Adapter):
    client = Client.CURSOR
    variables = (
        Variable("CURSOR_DATA_DIR", ".cursor/projects", "projects"),
        Variable("CURSOR_CONFIG_DIR", ".cursor/chats", "chats"),
        Variable("CURSOR_CONFIG_DIR", ".cursor/acp-sessions", "acp-sessions"),
    )
    config_keys = (
        ConfigKey("cursor_projects", ".cursor/projects", "agent-transcripts"),
        ConfigKey("cursor_db", ".config/Cursor/User", STATE, database=f"globalStorage/{STATE}"),
    )
    borrows_folders = True

    def roots(self, home: Home) -> list[str]:
        roots: list[str] = []
        for user in editors.user_folders(home, ["Cursor"]):
            storages = (os.path.join(user, "globalStorage"), *editors.workspace_storages(user))
            roots += (os.path.join(storage, STATE) for storage in storages)
        configs = [home.folder(".cursor", "CURSOR_CONFIG_DIR")]
        if not home.variables.get("CURSOR_CONFIG_DIR"):  # Which it was depends on XDG_CONFIG_HOME.
            configs.append(os.path.join(home.folder(".config", "XDG_CONFIG_HOME"), "cursor"))
        roots += (os.path.join(c, name) for c in configs for name in ("chats", "acp-sessions"))
        projects = os.path.join(home.folder(".cursor", "CURSOR_DATA_DIR"), "projects")
        return roots + [
            os.path.join(project, "agent-transcripts") for project in subfolders(projects)
        ]

    def claims(self, path: str) -> bool:
        if TRANSCRIPTS in path:
            return path.endswith((".jsonl", ".txt"))
        if path.endswith(f"{os.sep}store.db"):
            parts = path.rsplit(os.sep, 4)
            return parts[-4:-3] == ["chats"] or parts[-3:-2] == ["acp-sessions"]
        if path.endswith(f"{os.sep}{STATE}"):  # Every editor of the family has one.
            editor, marker, _ = path.rpartition(f"{os.sep}User{os.sep}")
            return not marker or "cursor" in os.sep.join(editor.split(os.sep)[-2:]).lower()
        return False

    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        from recover_fast.clients.cursor import cli_store, ide, transcripts

        found = transcripts.describe_all([p for p in paths if Store.of(p) < Store.IDE], settings)
        for path in paths:
            if Store.of(path) is Store.IDE:
                found += ide.describe(path)
            elif Store.of(path) is Store.CLI:
                found += cli_store.describe(path)
        return found

    def describe_some(
        self, path: str, is_wanted: IdTest, settings: Settings
    ) -> list[Transcript] | None:
        from recover_fast.clients.cursor import ide

        return ide.describe(path, is_wanted) if Store.of(path) is Store.IDE else None

    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        from recover_fast.clients.cursor import cli_store, ide, transcripts

        if Store.of(session.path) < Store.IDE:
            return transcripts.read(session.path, context)
        read = ide.read if Store.of(session.path) is Store.IDE else cli_store.read
        return read(session, context)

    def raw(self, transcript: Transcript, settings: Settings) -> Iterator[bytes]:
        from recover_fast.clients.cursor import cli_store, ide, transcripts

        store = Store.of(transcript.path)
        if store < Store.IDE:
            return transcripts.raw(transcript.path, settings)
        return ide.raw(transcript) if store is Store.IDE else cli_store.raw(transcript)

    def rules_out(self, session: Session, query: Query, settings: Settings) -> bool:
        from recover_fast.clients.cursor import ide

        return Store.of(session.path) is Store.IDE and ide.rules_out(session, query)

    def companions(self, path: str) -> Sequence[str] | None:
        folder = os.path.dirname(path)
        if Store.of(path) < Store.IDE:
            return ()
        if Store.of(path) is Store.CLI:
            return (*sqlite_side_files(path), os.path.join(folder, "meta.json"))
        watched = [*sqlite_side_files(path), editors.workspace_file(folder)]
        if os.path.basename(folder) == "globalStorage":  # The workspaces know the chats' folders.
            user = os.path.dirname(folder)
            watched.append(os.path.join(user, "workspaceStorage"))
            for storage in editors.workspace_storages(user):
                state = os.path.join(storage, STATE)
                watched += (state, *sqlite_side_files(state), editors.workspace_file(storage))
        return watched

    def text_files(self, path: str) -> Sequence[str] | None:
        return (path,) if Store.of(path) is Store.JSON_LINES else None

    def preference(self, transcript: Transcript) -> int:
        return Store.of(transcript.path)

    def sessions(self, transcripts: Sequence[Transcript], settings: Settings) -> list[Session]:
        sessions = super().sessions(transcripts, settings)
        if not sessions:
            return sessions
        from recover_fast.clients.cursor.folders import completed

        return completed(sessions)
