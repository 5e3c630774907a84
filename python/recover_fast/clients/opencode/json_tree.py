"""The store before SQLite: one JSON file for each session, message and part.

storage/session/PROJECT/SESSION.json    storage/session/info/SESSION.json
storage/message/SESSION/MESSAGE.json    storage/session/message/SESSION/MESSAGE.json
storage/part/MESSAGE/PART.json          storage/session/part/SESSION/MESSAGE/PART.json
"""

import os
from collections.abc import Iterator
from typing import Any, TypeVar

from recover_fast.clients.common.rows import Tally, row_line
from recover_fast.clients.common.values import parse
from recover_fast.clients.opencode.events import Reader, summarise
from recover_fast.clients.opencode.records import Info, Message, Part
from recover_fast.clients.reading import Conversation, ReadContext
from recover_fast.model import Session, Transcript
from recover_fast.system.files import names_in, read_regular
from recover_fast.system.settings import Settings

T = TypeVar("T")


class SessionFiles:
    """One session's files. They are found by name, never through an id inside a record."""

    def __init__(self, path: str, settings: Settings) -> None:
        self.tally = Tally(path)
        self._limit = settings.limits.line_bytes
        group, name = os.path.split(path)
        sessions = os.path.dirname(group)
        storage = os.path.dirname(sessions)
        self.id = name.removesuffix(".json")
        self.data_folder = os.path.dirname(storage)
        if os.path.basename(group) == "info":
            self.message_folder = os.path.join(sessions, "message", self.id)
            self.part_folders = os.path.join(sessions, "part", self.id)
        else:
            self.message_folder = os.path.join(storage, "message", self.id)
            self.part_folders = os.path.join(storage, "part")

    def info(self) -> Info:
        info = self._decode(self.tally.path, Info)
        self.tally.records = 0  # A copy that has lost its messages must not be preferred.
        return info or Info()

    def messages(self) -> Iterator[Message]:
        messages: list[Message] = []
        for message_id, path in self.listed(self.message_folder):
            # The parts hold the text, and are worth showing even if their message is damaged.
            message = self._decode(path, Message) or Message("assistant")
            if not message.created and messages:
                message.time = messages[-1].time
            message.id, message.summary = message_id, message.summary is True
            messages.append(message)
        # Not by id alone: the clock inside ids wraps around.
        messages.sort(key=lambda message: (message.created, message.id), reverse=True)
        while messages:
            message = messages.pop()
            for part_id, path in self.listed(os.path.join(self.part_folders, message.id)):
                if part := self._decode(path, Part):
                    part.id = part_id
                    message.parts.append(part)
            yield message

    def listed(self, folder: str) -> list[tuple[str, str]]:
        """The id and path of each record in a folder."""
        if os.path.islink(folder):
            return []
        names = (name for name in names_in(folder) if name.endswith(".json") and name[0] != ".")
        return [(name.removesuffix(".json"), os.path.join(folder, name)) for name in names]

    def contents(self, path: str) -> bytes | None:
        try:
            contents = read_regular(path, self._limit)
        except OSError as error:
            self.tally.fail(error)
            return None
        self.tally.changed |= not contents.stable
        return contents.data

    def _decode(self, path: str, shape: type[T]) -> T | None:
        return self.tally.decode(self.contents(path), shape)


def describe(path: str, settings: Settings) -> Transcript:
    files = SessionFiles(path, settings)
    return summarise(files.id, files.info(), files.messages(), files.tally)


def read(session: Session, context: ReadContext) -> Conversation:
    def messages() -> Iterator[Message]:
        yield from files.messages()
        files.tally.report(context)

    files = SessionFiles(session.path, context.settings)
    reader = Reader(session.path, files.data_folder, context)
    return reader.conversation(messages(), files.info().revert)


def raw(path: str, settings: Settings) -> Iterator[bytes]:
    files = SessionFiles(path, settings)
    info = parse(files.contents(path), dict[str, Any]) or {}
    info.pop("share", None)  # Early versions keep the secret of a shared session in it.
    yield row_line("session", {"id": files.id, "data": info})
    for message_id, message in files.listed(files.message_folder):
        yield row_line("message", {"id": message_id, "data": files.contents(message)})
        for part_id, part in files.listed(os.path.join(files.part_folders, message_id)):
            yield row_line("part", {"id": part_id, "data": files.contents(part)})
    if files.tally.error:
        raise ValueError(files.tally.error)
