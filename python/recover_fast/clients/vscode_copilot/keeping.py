"""A chat in VS Code: its files, its edit checkpoints, its workspace's name and its index entry."""

import os
from functools import partial

from recover_fast.clients.common.editors import workspace_file
from recover_fast.clients.common.extracts import ITEMS, Index, Piece, Shared
from recover_fast.clients.keeping import Keeper, Parcel, Role, stem
from recover_fast.clients.vscode_copilot import Store, storage_of
from recover_fast.model import Transcript

_LISTED = Index(("entries",), item="chat.ChatSessionStore.index")
_STORED = Index(id_field="sessionId", item="interactive.sessions")


class VsCodeKeeper(Keeper):
    creates_databases = True

    def owner(self, transcript: Transcript) -> tuple[str | None, str]:
        return os.path.basename(storage_of(transcript.path)), super().owner(transcript)[1]

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        path, storage = transcript.path, storage_of(transcript.path)
        parcel.add_if_there(workspace_file(storage), Role.META, deletable=False)
        if Store.of(path) is Store.DATABASE:
            parcel.add_rows(path, Role.MAIN, (ITEMS,), partial(_stored, parcel.id))
            return
        super().fill(parcel, transcript)
        if stem(path).strip("."):
            parcel.add_folder(os.path.join(storage, "chatEditingSessions", stem(path)))
        if (database := os.path.join(storage, "state.vscdb")) not in parcel.extracts:
            parcel.add_entries(database, _LISTED, parcel.id)


def _stored(chat_id: str, shared: Shared) -> list[Piece]:
    """The earliest chats have no id, and are known only by their place in the row."""
    chat = shared.entries(_STORED, chat_id) or shared.rows(ITEMS, "key", _STORED.item)
    return chat + shared.entries(_LISTED, chat_id)


KEEPER = VsCodeKeeper
