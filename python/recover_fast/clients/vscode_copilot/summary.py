"""Describes VS Code's chats."""

import os
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime
from functools import cache

from msgspec import structs

from recover_fast.clients.common.editors import workspace_folder
from recover_fast.clients.common.overview import overview
from recover_fast.clients.common.values import as_dict, title_from
from recover_fast.clients.common.whole_json import read_document
from recover_fast.clients.copilot import summary as extension_log
from recover_fast.clients.reading import ReadContext
from recover_fast.clients.vscode_copilot import Store, storage_of
from recover_fast.clients.vscode_copilot.reader import conversation
from recover_fast.clients.vscode_copilot.state import Chat, LogFacts
from recover_fast.clients.vscode_copilot.stores import database_chats
from recover_fast.errors import reason_of
from recover_fast.model import Client, Faults, Kind, Reading, Transcript
from recover_fast.system.documents import compact_json
from recover_fast.system.native import scan_files
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment


def describe(paths: Sequence[str], settings: Settings) -> list[Transcript]:
    stored = {store: [path for path in paths if Store.of(path) is store] for store in Store}
    transcripts = _describe_change_logs(stored[Store.CHANGE_LOG], settings)
    for path in stored[Store.DOCUMENT]:
        document = read_document(path, settings, "requests")
        transcripts.append(_summed_up(path, document.reading, Chat(document.value), settings))
    for path in stored[Store.DATABASE]:
        transcripts += _describe_database(path, settings)
    transcripts += [
        structs.replace(log, client=Client.VSCODE_COPILOT, kind=Kind.MAIN, session_id=_id(log.path))
        for log in extension_log.describe(stored[Store.EXTENSION_LOG], settings)
    ]
    folder_of = cache(workspace_folder)
    return [
        structs.replace(each, cwds=(cwd,)) if (cwd := folder_of(storage_of(each.path))) else each
        for each in transcripts
    ]


def _describe_change_logs(paths: list[str], settings: Settings) -> list[Transcript]:
    transcripts = []
    for path, (reading, _) in zip(paths, scan_files(paths, LogFacts, settings), strict=True):
        chat = Chat()
        with suppress(OSError):  # The reading says why.
            chat = Chat.replay(path, ReadContext(settings.without_warnings()))
        transcripts.append(_summed_up(path, reading, chat, settings))
    return transcripts


def _describe_database(path: str, settings: Settings) -> list[Transcript]:
    try:
        chats = database_chats(path)
    except (OSError, ValueError) as error:
        faults = Faults(error=reason_of(error))
        return [Transcript(path, Client.VSCODE_COPILOT, Kind.OTHER, Reading(None, 0, 0, 0, faults))]
    transcripts = []
    for session_id, fields in chats.items():
        chat = Chat(fields)
        reading = Reading(None, len(compact_json(fields)), 1, len(chat.requests))
        transcript = _summed_up(path, reading, chat, settings)
        transcripts.append(structs.replace(transcript, session_id=session_id))
    return transcripts


def _summed_up(path: str, reading: Reading, chat: Chat, settings: Settings) -> Transcript:
    fields = chat.fields
    seen = overview(conversation(chat, ReadContext(settings.without_warnings())).events)
    started_at = moment(fields.get("creationDate"))
    return Transcript(
        path,
        Client.VSCODE_COPILOT,
        Kind.MAIN,
        reading,
        _id(path),
        tool_calls=seen.tool_calls,
        started_at=started_at,
        updated_at=_last_time(chat, started_at, reading) if chat.requests else None,
        title=title_from(fields.get("customTitle"), fields.get("computedTitle"), seen.first_prompt),
    )


def _last_time(chat: Chat, started_at: datetime | None, reading: Reading) -> datetime | None:
    stored = [chat.fields.get("lastMessageDate")]
    for request in chat.requests:
        stored += request.get("timestamp"), as_dict(request.get("modelState")).get("completedAt")
    times = [time for each in stored if (time := moment(each))]
    modified = moment(reading.stamp.mtime_ns // 1_000_000) if reading.stamp else None
    return max(times, default=started_at or modified)


def _id(path: str) -> str:
    return os.path.splitext(os.path.basename(path))[0]
