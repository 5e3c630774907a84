"""Gets a chat out of whichever store holds it."""

import os
from collections.abc import Iterator
from typing import Any

from recover_fast.clients.common.values import as_dict, as_list, as_text
from recover_fast.clients.common.whole_json import open_document, raw_document
from recover_fast.clients.copilot import reader as extension_log
from recover_fast.clients.reading import Conversation, ReadContext
from recover_fast.clients.vscode_copilot import Store
from recover_fast.clients.vscode_copilot.reader import conversation
from recover_fast.clients.vscode_copilot.state import Chat, LogFacts
from recover_fast.model import Session, Transcript
from recover_fast.system.documents import compact_json
from recover_fast.system.loose_json import load_json
from recover_fast.system.native import stored_records
from recover_fast.system.settings import Settings


def read(session: Session, context: ReadContext) -> Conversation:
    path = session.path
    match Store.of(path):
        case Store.EXTENSION_LOG:
            return extension_log.read(path, context)
        case Store.DATABASE:
            chat = Chat(_stored_chat(path, session.id))
        case Store.DOCUMENT:
            chat = Chat(open_document(path, context).value)
        case Store.CHANGE_LOG:
            chat = Chat.replay(path, context)
    return conversation(chat, context)


def raw(transcript: Transcript, settings: Settings) -> Iterator[bytes]:
    path = transcript.path
    match Store.of(path):
        case Store.DATABASE:
            yield compact_json(_stored_chat(path, transcript.session_id))
        case Store.DOCUMENT:
            yield from raw_document(path, settings)
        case Store.EXTENSION_LOG:
            yield from stored_records(path, extension_log.LogFacts, settings)
        case Store.CHANGE_LOG:
            yield from stored_records(path, LogFacts, settings)


def database_chats(path: str) -> dict[str, dict[str, Any]]:
    """The chats in a workspace's database, by id. Raises OSError or ValueError."""
    from recover_fast.clients.common.rows import read_rows

    with read_rows(path, ("ItemTable",), None) as rows:
        stored = rows.item("interactive.sessions")
    chats = map(as_dict, as_list(load_json(stored) if stored else None))
    workspace = os.path.basename(os.path.dirname(path))
    return {
        as_text(chat.get("sessionId")) or f"{workspace}-{number}": chat
        for number, chat in enumerate(chats)
        if chat.get("requests")
    }


def _stored_chat(path: str, session_id: str | None) -> dict[str, Any]:
    if chat := database_chats(path).get(session_id or ""):
        return chat
    raise ValueError("The session is no longer in the database")
