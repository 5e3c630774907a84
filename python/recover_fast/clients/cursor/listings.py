"""What the IDE's lists of chats add to a chat's own row: its folder, its name, its state.

`ItemTable` holds the account's tokens, so it is only ever asked for the keys that are named here.
"""

import contextlib
import os
from collections.abc import Iterator
from functools import cached_property
from typing import Any

from msgspec import Struct

from recover_fast.clients.common import editors
from recover_fast.clients.common.rows import Rows, read_rows
from recover_fast.clients.common.values import parse, text_or_none
from recover_fast.clients.cursor import STATE

OLD_CHATS = "workbench.panel.aichat.view.aichat.chatdata"

_GLOBAL_LIST = "composer.composerHeaders"
_WORKSPACE_LIST = "composer.composerData"
PANES = "workbench.panel.composerChatViewPane"


class Listing(Struct, rename="camel", gc=False):
    composer_id: Any = None
    name: Any = None
    created_at: Any = None
    last_updated_at: Any = None
    is_archived: Any = False
    is_subagent: Any = False
    subagent_info: Any = None
    workspace_identifier: Any = None


class _List(Struct, rename="camel", gc=False):
    all_composers: list[Listing] = []
    selected_composer_ids: list[str] = []


class Listings:
    """For the global database. The workspaces' databases are opened only if they are needed."""

    def __init__(self, rows: Rows) -> None:
        self._user = os.path.dirname(os.path.dirname(rows.path))
        listed = parse(rows.item(_GLOBAL_LIST), _List) or _List()
        self._global = {text_or_none(entry.composer_id): entry for entry in listed.all_composers}
        columns = ("composerId", "workspaceId", "isArchived", "isSubagent", "value")
        for chat_id, workspace, archived, subagent, value in rows.select(
            "composerHeaders", columns
        ):
            entry = self._global[chat_id] = parse(value, Listing) or Listing()
            entry.is_archived = entry.is_archived or archived
            entry.is_subagent = entry.is_subagent or subagent
            entry.workspace_identifier = entry.workspace_identifier or {"id": workspace}

    def of(self, chat_id: str) -> Listing:
        return self._global.get(chat_id) or self._in_workspaces.get(chat_id) or Listing()

    def folder(self, chat_id: str, own: Listing) -> str | None:
        return (
            self._folder(own)
            or self._folder(self.of(chat_id))
            or self._folder(self._in_workspaces.get(chat_id, Listing()))
        )

    def _folder(self, listing: Listing) -> str | None:
        identifier = listing.workspace_identifier
        if not isinstance(identifier, dict):
            return None
        uri = identifier.get("uri")
        if isinstance(uri, dict):
            if folder := text_or_none(uri.get("fsPath") or uri.get("path")):
                return folder
            uri = uri.get("external")
        if isinstance(uri, str):
            return editors.path_from_uri(uri)
        return self._workspace_folders.get(text_or_none(identifier.get("id")))

    @cached_property
    def _workspace_folders(self) -> dict[str | None, str | None]:
        storages = editors.workspace_storages(self._user)
        return {os.path.basename(path): editors.workspace_folder(path) for path in storages}

    @cached_property
    def _in_workspaces(self) -> dict[str | None, Listing]:
        found: dict[str | None, Listing] = {}
        for storage in editors.workspace_storages(self._user):
            # One that cannot be read is reported when it is described itself.
            with (
                contextlib.suppress(OSError, ValueError),
                read_rows(os.path.join(storage, STATE), ["ItemTable"], None) as rows,
            ):
                for entry in _workspace_listings(rows):
                    entry.workspace_identifier = {"id": os.path.basename(storage)}
                    found.setdefault(text_or_none(entry.composer_id), entry)
        return found


def key_range(prefix: str) -> tuple[str, str]:
    """For `key >= ? AND key < ?`, which uses the index, as `LIKE` would not."""
    return prefix, prefix[:-1] + chr(ord(prefix[-1]) + 1)


def _workspace_listings(rows: Rows) -> Iterator[Listing]:
    listed = parse(rows.item(_WORKSPACE_LIST), _List) or _List()
    yield from listed.all_composers
    yield from map(Listing, listed.selected_composer_ids)
    in_range = "WHERE key >= ? AND key < ?"
    for (pane,) in rows.select("ItemTable", ["value"], in_range, *key_range(PANES)):
        for view in parse(pane, dict[str, Any]) or ():  # A view's name ends in its chat's id.
            yield Listing(view.rpartition(".")[2])
