"""A Cursor chat: its transcripts, or its rows. `ItemTable` holds tokens, so is read only by key."""

import contextlib
import os
import re
from collections.abc import Iterator
from functools import cached_property, partial

from recover_fast.clients import editors
from recover_fast.clients.cursor import STATE, TRANSCRIPTS, Store, cli_store, ide
from recover_fast.clients.cursor.listings import OLD_CHATS, key_range
from recover_fast.clients.extracts import ITEMS, Index, Piece, Shared, cells_in, opened
from recover_fast.clients.keeping import GLOBAL, Keeper, Parcel, Role
from recover_fast.model import Client, Transcript

_VALUES = "cursorDiskKV"
_PER_CHAT = ("bubbleId", "messageRequestContext", "checkpointId", "codeBlockDiff")
_CONTENT = re.compile(rb"composer\.content\.\w+")
_GLOBAL_LIST = Index(("allComposers",), "composerId", "composer.composerHeaders")
_WORKSPACE_LIST = Index(("allComposers",), "composerId", "composer.composerData")
_TABS = Index(("tabs",), "tabId", OLD_CHATS)
_OF_NO_CHAT = ("aiService.prompts", "aiService.generations", "chat.preferences")


class CursorKeeper(Keeper):
    creates_databases = True

    def owner(self, transcript: Transcript) -> tuple[str | None, str]:
        project, is_file, rest = transcript.path.partition(TRANSCRIPTS)
        if not is_file:
            return super().owner(transcript)
        return os.path.basename(project), os.path.splitext(rest.split(os.sep)[0])[0]

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        path, folder = transcript.path, os.path.dirname(transcript.path)
        if Store.of(path) is Store.CLI:
            parcel.add_rows(path, Role.MAIN, cli_store.TABLES, _whole_store)
            parcel.add_if_there(os.path.join(folder, "meta.json"), Role.META, deletable=False)
        elif Store.of(path) is Store.IDE:
            if listing := self._workspaces.get(parcel.id):
                parcel.add_entries(os.path.join(listing, STATE), _WORKSPACE_LIST, parcel.id)
            parcel.add_rows(path, Role.MAIN, ide.TABLES, partial(_chat, parcel.id))
            parcel.add_if_there(
                editors.workspace_file(listing or folder), Role.META, deletable=False
            )
        else:
            super().fill(parcel, transcript)
            if TRANSCRIPTS in path:
                parcel.add_folder(path.partition(TRANSCRIPTS)[0] + TRANSCRIPTS + parcel.id)

    def others(self) -> Iterator[Parcel]:
        for storage in self._storages:
            parcel = Parcel(Client.CURSOR, GLOBAL, os.path.basename(storage))
            parcel.add_rows(os.path.join(storage, STATE), Role.INDEX, (ITEMS,), _prompts)
            yield parcel

    @cached_property
    def _storages(self) -> list[str]:
        users = editors.user_folders(self.settings.home, ["Cursor"])
        if "cursor_db" in self.settings.client_paths:
            users = [self.places.path_of(".config/Cursor/User")]
        return [s for user in users for s in editors.workspace_storages(os.path.realpath(user))]

    @cached_property
    def _workspaces(self) -> dict[str, str]:
        """By chat, the workspace that lists it. One that is unreadable is reported by itself."""
        found: dict[str, str] = {}
        for storage in self._storages:
            with (
                contextlib.suppress(OSError, ValueError),
                opened(os.path.join(storage, STATE), (ITEMS,)) as shared,
            ):
                found |= dict.fromkeys(shared.by_id(_WORKSPACE_LIST), storage)
        return found


def _whole_store(shared: Shared) -> list[Piece]:
    return [piece for table in cli_store.TABLES for piece in shared.all_rows(table)]


def _prompts(shared: Shared) -> list[Piece]:
    return [piece for key in _OF_NO_CHAT for piece in shared.rows(ITEMS, "key", key)]


def _chat(chat_id: str, shared: Shared) -> list[Piece]:
    pieces = shared.rows(_VALUES, "key", f"composerData:{chat_id}")
    for kind in _PER_CHAT:
        pieces += shared.rows(_VALUES, "key", *key_range(f"{kind}:{chat_id}:"))
    values = (v.encode() if isinstance(v, str) else v for v in cells_in(pieces, "value"))
    for key in sorted({k for v in values if isinstance(v, bytes) for k in _CONTENT.findall(v)}):
        pieces += shared.rows(_VALUES, "key", key.decode())
    pieces += shared.rows("composerHeaders", "composerId", chat_id)
    for index in (_GLOBAL_LIST, _TABS):
        try:
            pieces += shared.entries(index, chat_id)
        except ValueError:
            if index is _TABS and not pieces:  # Otherwise it is only a list that is damaged.
                raise
    return pieces


KEEPER = CursorKeeper
