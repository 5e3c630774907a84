"""A Cursor chat: its transcripts, or its rows. `ItemTable` holds tokens, so is read only by key."""

import contextlib
import os
import re
from collections.abc import Iterator
from functools import cached_property, partial

from recover_fast.clients.common import editors
from recover_fast.clients.common.extracts import ITEMS, Index, Piece, Shared, cells_in, opened
from recover_fast.clients.common.values import parse
from recover_fast.clients.cursor import STATE, TRANSCRIPTS, Store, cli_store, ide
from recover_fast.clients.cursor.listings import OLD_CHATS, PANES, key_range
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
            storage, panes = self._workspaces.get(parcel.id, (folder, []))
            listed = partial(_listed, parcel.id, panes)
            parcel.add_rows(os.path.join(storage, STATE), Role.INDEX, (ITEMS,), listed)
            parcel.add_rows(path, Role.MAIN, ide.TABLES, partial(_chat, parcel.id))
            parcel.add_if_there(editors.workspace_file(storage), Role.META, deletable=False)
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
    def _workspaces(self) -> dict[str, tuple[str, list[str]]]:
        """By chat, its workspace and its panes there. An unreadable one is reported by itself."""
        found: dict[str, tuple[str, list[str]]] = {}
        for storage in self._storages:
            with (
                contextlib.suppress(OSError, ValueError),
                opened(os.path.join(storage, STATE), (ITEMS,)) as shared,
            ):
                for chat_id in shared.by_id(_WORKSPACE_LIST):
                    found.setdefault(chat_id, (storage, []))
                panes = shared.rows(ITEMS, "key", *key_range(PANES))
                for key, pane in zip(cells_in(panes, "key"), cells_in(panes, "value"), strict=True):
                    for view in parse(pane, dict[str, object]) or ():
                        found.setdefault(view.rpartition(".")[2], (storage, []))[1].append(key)
        return found


def _whole_store(shared: Shared) -> list[Piece]:
    return [piece for table in cli_store.TABLES for piece in shared.all_rows(table)]


def _prompts(shared: Shared) -> list[Piece]:
    return [piece for key in _OF_NO_CHAT for piece in shared.rows(ITEMS, "key", key)]


def _listed(chat_id: str, panes: list[str], shared: Shared) -> list[Piece]:
    pieces = [piece for key in panes for piece in shared.rows(ITEMS, "key", key)]
    return pieces + shared.entries(_WORKSPACE_LIST, chat_id)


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
    # A database that is made for this chat must have room for those that are restored later.
    return pieces and pieces + shared.definitions(ide.TABLES)


KEEPER = CursorKeeper
