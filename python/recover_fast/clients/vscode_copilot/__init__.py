"""Copilot Chat in VS Code: `workspaceStorage/<hash>/chatSessions/<session>.jsonl`."""

import os
from collections.abc import Iterator, Sequence
from enum import IntEnum
from typing import TYPE_CHECKING

from recover_fast.clients.base import Adapter, Variable
from recover_fast.model import Client, Session, Transcript
from recover_fast.system.files import sqlite_side_files
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.reading import Conversation, ReadContext

_IN_WORKSPACE = ("chatSessions", "GitHub.copilot-chat/transcripts", "state.vscdb")


class Store(IntEnum):
    """Where a session can be, from the least trusted copy to the most."""

    EXTENSION_LOG = 1
    """The extension's own log of events. It survives some losses of the session's file."""
    DATABASE = 2
    """Before sessions had files, one row of the workspace's database held them all."""
    DOCUMENT = 3
    CHANGE_LOG = 4

    @classmethod
    def of(cls, path: str) -> "Store":
        if path.endswith(".vscdb"):
            return cls.DATABASE
        if path.endswith(".json"):
            return cls.DOCUMENT
        in_transcripts = os.path.basename(os.path.dirname(path)) == "transcripts"
        return cls.EXTENSION_LOG if in_transcripts else cls.CHANGE_LOG


class VsCodeCopilot(Adapter):
    client = Client.VSCODE_COPILOT
    variables = (Variable("VSCODE_APPDATA"), Variable("VSCODE_PORTABLE"))

    def roots(self, home: Home) -> list[str]:
        from recover_fast.clients.common.editors import VS_CODE, user_folders, workspace_storages

        roots = []
        for user in user_folders(home, VS_CODE):
            roots.append(os.path.join(user, "globalStorage", "emptyWindowChatSessions"))
            storages = workspace_storages(user)
            roots += [os.path.join(each, name) for each in storages for name in _IN_WORKSPACE]
        return roots

    def claims(self, path: str) -> bool:
        if "hatSessions" not in path and "workspaceStorage" not in path:
            return False
        match path.split(os.sep):
            case [*_, "chatSessions" | "emptyWindowChatSessions", name]:
                return name.endswith((".jsonl", ".json"))
            case [*_, "GitHub.copilot-chat", "transcripts", name]:
                return name.endswith(".jsonl")
            case [*_, product, "User", "workspaceStorage", _, "state.vscdb"]:
                return product != "Cursor"
        return False

    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        from recover_fast.clients.vscode_copilot.summary import describe

        return describe(paths, settings)

    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        from recover_fast.clients.vscode_copilot.stores import read

        return read(session, context)

    def raw(self, transcript: Transcript, settings: Settings) -> Iterator[bytes]:
        from recover_fast.clients.vscode_copilot.stores import raw

        return raw(transcript, settings)

    def companions(self, path: str) -> Sequence[str]:
        from recover_fast.clients.common.editors import workspace_file

        pending = sqlite_side_files(path) if Store.of(path) is Store.DATABASE else ()
        return workspace_file(storage_of(path)), *pending

    def text_files(self, path: str) -> Sequence[str] | None:
        # Everywhere else an answer is stored in pieces, and a word may lie across two.
        return (path,) if Store.of(path) is Store.EXTENSION_LOG else None

    def preference(self, transcript: Transcript) -> int:
        # The editor can reset a session's file to a stub, which has no request to date it by.
        return Store.of(transcript.path) if transcript.updated_at else 0


def storage_of(path: str) -> str:
    """The workspace's folder under `workspaceStorage`."""
    depth = {Store.DATABASE: 1, Store.EXTENSION_LOG: 3}.get(Store.of(path), 2)
    return path.rsplit(os.sep, depth)[0]
