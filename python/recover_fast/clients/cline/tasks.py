"""Cline's tasks. The model's messages have every call and result; the screen has the prompts."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from recover_fast.clients.cline import index_file, task_files
from recover_fast.clients.cline.blocks import Message
from recover_fast.clients.cline.task_markup import Element
from recover_fast.clients.cline.task_messages import (
    Piece,
    TaskMessages,
    candidates,
    looks_typed,
    pieces_of,
)
from recover_fast.clients.cline.task_screen import ERRORS, Line, screen_events, screen_lines
from recover_fast.clients.common.overview import overview
from recover_fast.clients.common.values import as_dict, as_list, as_text, title_from
from recover_fast.clients.common.whole_json import Document, open_document, read_document, shaped
from recover_fast.clients.reading import Conversation, ReadContext
from recover_fast.model import Client, Event, EventKind, Kind, Transcript
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

_WORKING_FOLDER = re.compile(r"^# Current Working Directory \((.+)\) Files", re.MULTILINE)
_SHOWN_ONLY = ("reasoning", *ERRORS)


def describe(paths: Sequence[str], settings: Settings) -> list[Transcript]:
    indexes = {file: _read_index(file, settings) for file in set(map(index_file, paths))}
    return [_describe(path, indexes[index_file(path)], settings) for path in paths]


def read(path: str, context: ReadContext) -> Conversation:
    return Conversation(_Task(open_document(path, context), context).events())


def _read_index(path: str, settings: Settings) -> dict[str, dict[str, Any]]:
    entries = map(as_dict, as_list(read_document(path, settings).value))
    return {as_text(entry.get("id")): entry for entry in entries}


def _describe(path: str, index: dict[str, dict[str, Any]], settings: Settings) -> Transcript:
    task_id = os.path.basename(os.path.dirname(path))
    entry = index.get(task_id, {})
    document = read_document(path, settings)
    task = _Task(document, ReadContext(settings.without_warnings()))
    events = list(task.events())
    seen = overview(events)
    stated = (_WORKING_FOLDER.search(e.text) for e in events if e.kind is EventKind.SYSTEM)
    cwd = as_text(entry.get("cwdOnTaskInitialization")) or next((m[1] for m in stated if m), None)
    times = [each.time for each in task.lines if each.time] or [e.time for e in events if e.time]
    started = moment(int(task_id)) if re.fullmatch("[0-9]{13}", task_id) else None
    return Transcript(
        path,
        Client.CLINE,
        Kind.MAIN,
        document.reading,
        task_id,
        cwds=(cwd,) if cwd else (),
        tool_calls=seen.tool_calls,
        started_at=started or min(times, default=None),
        updated_at=max(filter(None, (moment(entry.get("ts")), *times)), default=None),
        title=title_from(entry.get("task"), seen.first_prompt),
    )


class _Task:
    def __init__(self, document: Document, context: ReadContext) -> None:
        self.context = context
        sent_file, *screen_files = task_files(document.path)
        self.messages: list[Message] = []
        self.lines: list[Line] = []
        if document.path != sent_file:
            self.lines = screen_lines(document, context)
            return
        self.messages = list(shaped(document.value, Message, document.path, context))
        if screen_file := next(filter(os.path.isfile, screen_files), None):
            self.lines = screen_lines(open_document(screen_file, context), context)

    def events(self) -> Iterator[Event]:
        sent, unsent = self._match_prompts()
        shown: dict[int, list[Line]] = defaultdict(list)
        for line in self.lines[:unsent]:
            shown[line.position].append(line)
        reader = TaskMessages(self.context)
        time: datetime | None = None
        for position, message in enumerate(self.messages):
            lines = shown.pop(position, [])
            time = message.time or next((line.time for line in lines if line.time), time)
            events = list(reader.events(message, time, partial(_as_typed, sent[position])))
            yield from _merged(events, lines)
        later = [line for lines in shown.values() for line in lines if line.kind in _SHOWN_ONLY]
        yield from screen_events(later + self.lines[unsent:])

    def _match_prompts(self) -> tuple[dict[int, dict[str, list[Event]]], int]:
        """Find each typed prompt in the model's messages, and take it off its line.

        Gives them by position and by their text as sent, and the number of the first line that
        lies beyond the model's messages.
        """
        tagged = [
            (position, element.body)
            for position, message in enumerate(self.messages)
            if message.role == "user"
            for piece in pieces_of(message)
            for element in candidates(piece)
        ]
        sent: dict[int, dict[str, list[Event]]] = defaultdict(dict)
        for number, line in enumerate(self.lines):
            if line.prompt is None:
                continue
            if (found := _find_sent(line, tagged)) is not None:
                position, body = tagged[found]
                del tagged[: found + 1]
                sent[position].setdefault(body, []).append(line.prompt)
                line.prompt, line.kind = None, "sent"
            elif line.position + bool(number) >= len(self.messages):
                return sent, number
        return sent, len(self.lines)


def _as_typed(typed: dict[str, list[Event]], piece: Piece, element: Element) -> Event | None:
    waiting = typed.get(element.body)
    return waiting.pop(0) if waiting else looks_typed(piece, element)


def _find_sent(line: Line, tagged: list[tuple[int, str]]) -> int | None:
    """Mentions and slash commands are expanded on the way, so then only the place can tell."""
    text = line.text.strip()
    near = [at for at, (position, _) in enumerate(tagged) if 0 <= position - line.position <= 1]
    same = [at for at, (_, body) in enumerate(tagged) if body.strip() == text]
    expanded = near if "@" in text or "/" in text else []
    return next(iter([at for at in near if at in same] or expanded or same), None)


def _merged(events: list[Event], lines: list[Line]) -> Iterator[Event]:
    """One message's events, with what only the screen has of that step."""
    thinks = any(event.kind is EventKind.THOUGHT for event in events)
    yield from screen_events([line for line in lines if line.kind == "reasoning" and not thinks])
    prompts = [line.prompt for line in lines if line.prompt]
    untagged = {prompt.text.strip(): prompt for prompt in prompts}
    for event in events:
        if event.kind is EventKind.SYSTEM and (prompt := untagged.pop(event.text.strip(), None)):
            prompts.remove(prompt)
            yield prompt
        else:
            yield event
    yield from screen_events([line for line in lines if line.kind in ERRORS])
    yield from prompts
