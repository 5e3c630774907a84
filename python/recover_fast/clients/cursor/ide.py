"""The IDE's `state.vscdb`. It can pass 20 GB and holds tokens, so every query goes by key.

composerData:CHAT       a chat, with the order of its bubbles or, in old versions, the bubbles
bubbleId:CHAT:BUBBLE    one bubble; it stays when an edited prompt drops it from the order
"""

import os
from bisect import bisect_right
from collections.abc import Iterator
from functools import partial
from itertools import accumulate
from typing import Any

from msgspec import Raw, Struct, structs

from recover_fast.clients.base import IdTest
from recover_fast.clients.common import editors
from recover_fast.clients.common.rows import (
    Rows,
    describe_database,
    none_passes,
    read_rows,
    row_line,
)
from recover_fast.clients.common.tree import ROOT, Tree
from recover_fast.clients.common.values import as_dict, as_list, text_or_none, title_from
from recover_fast.clients.cursor import bubbles
from recover_fast.clients.cursor.bubbles import Bubble
from recover_fast.clients.cursor.keys import without_keys
from recover_fast.clients.cursor.listings import OLD_CHATS, Listing, Listings, key_range
from recover_fast.clients.reading import Conversation, ReadContext
from recover_fast.model import Client, Event, Kind, Session, Transcript
from recover_fast.system.native import Query
from recover_fast.system.times import moment

TABLES = ("cursorDiskKV", "ItemTable", "composerHeaders")

_CHAT, _BUBBLE = "composerData:", "bubbleId:"
_IN_RANGE = "FROM cursorDiskKV WHERE key >= ? AND key < ?"


class _Header(Struct, rename="camel", gc=False):
    bubble_id: Any = None
    type: Any = None


class _Chat(Listing, gc=False):
    full_conversation_headers_only: list[_Header] | None = None
    conversation: list[Raw] | None = None
    subagent_composer_ids: Any = None


class _Tab(Struct, rename="camel", gc=False):
    """A chat from before there were composers, in its workspace's database."""

    tab_id: Any = None
    chat_title: Any = None
    last_send_time: Any = None
    bubbles: list[Raw] = []


class _Tabs(Struct, gc=False):
    tabs: list[Raw] = []


class _Step(Struct, gc=False):
    """Where a bubble is: under a key, or inside its chat's row."""

    source: str | Raw
    type: Any = None
    node: int = ROOT


def describe(path: str, is_wanted: IdTest = bool) -> list[Transcript]:
    return describe_database(path, Client.CURSOR, TABLES, partial(_transcripts, is_wanted))


def read(session: Session, context: ReadContext) -> Conversation:
    with read_rows(session.path, TABLES, context) as rows:
        chat = _chat(rows, session.id)
        live, dropped = _steps(rows, session.id, chat)
        tree = Tree() if dropped else None
        steps = _with_branches(rows, live, dropped, tree) if tree else live
    return Conversation(_events(session.path, steps, context), tree)


def rules_out(session: Session, query: Query) -> bool:
    def values(rows: Rows) -> Iterator[object]:
        yield rows.item(OLD_CHATS)
        yield from rows.stored("cursorDiskKV", "value", "WHERE key = ?", _CHAT + session.id)
        bounds = key_range(f"{_BUBBLE}{session.id}:")
        yield from rows.stored("cursorDiskKV", "value", "WHERE key >= ? AND key < ?", *bounds)

    return none_passes(query, session.path, TABLES, values)


def raw(transcript: Transcript) -> Iterator[bytes]:
    chat_id = transcript.session_id or ""
    with read_rows(transcript.path, TABLES, None) as rows:
        for tab, stored in _tabs(rows):
            if tab.tab_id == chat_id:
                yield row_line("ItemTable", {"key": OLD_CHATS, "value": without_keys(stored)})
        if not rows.database.columns("cursorDiskKV"):
            return
        live, dropped = _steps(rows, chat_id, _chat(rows, chat_id))
        keys = [_CHAT + chat_id, *(s.source for s in live + dropped if isinstance(s.source, str))]
        contents: dict[str, None] = {}
        for key in keys:
            if (value := _value(rows, key)) is not None:
                yield row_line("cursorDiskKV", {"key": key, "value": without_keys(value)})
                contents |= dict.fromkeys(bubbles.content_keys(value))
        for key in contents:
            yield row_line("cursorDiskKV", {"key": key, "value": _value(rows, key)})


def _transcripts(is_wanted: IdTest, whole: Rows) -> Iterator[Transcript]:
    for tab, _ in _tabs(whole):
        if is_wanted(tab.tab_id):
            cwd = editors.workspace_folder(os.path.dirname(whole.path))
            yield from _transcript(whole.fresh(), tab.tab_id, _chat_from(tab), Listing(), cwd)
    if whole.bad:
        whole.fail(ValueError("The list of chats is damaged"))
    chat_ids = _chat_ids(whole) if whole.database.columns("cursorDiskKV") else []
    if not any(map(is_wanted, chat_ids)):
        return
    listings = Listings(whole)
    found: list[Transcript] = []
    parents: dict[str | None, str] = {}
    for chat_id in chat_ids:  # Any of them may be the parent of one that is wanted.
        rows = whole.fresh()
        chat = _stored_chat(rows, chat_id) or _Chat()
        parents |= dict.fromkeys(map(text_or_none, as_list(chat.subagent_composer_ids)), chat_id)
        if is_wanted(chat_id):
            listed, cwd = listings.of(chat_id), listings.folder(chat_id, chat)
            found += _transcript(rows, chat_id, chat, listed, cwd)
    for child in found:
        parent = child.parent_id or parents.get(child.session_id)
        yield structs.replace(child, kind=Kind.SUBAGENT, parent_id=parent) if parent else child


def _transcript(
    rows: Rows, chat_id: str, chat: _Chat, listed: Listing, cwd: str | None
) -> Iterator[Transcript]:
    """Nothing for a draft: the IDE makes one for every tab that is opened."""
    live, dropped = _steps(rows, chat_id, chat)
    prompt, calls, times = None, 0, [chat.created_at, chat.last_updated_at, listed.last_updated_at]
    for index, step in enumerate(live + dropped):
        if bubble := _bubble(rows, step):
            calls += bubble.tool is not None
            if prompt is None and bubble.type in bubbles.FROM_USER:
                prompt = bubble.words or None
            if index in (0, len(live) - 1):
                times.append(bubble.created_at)
    if not (live or rows.bad or rows.error or chat.name):
        return
    known = list(filter(None, map(moment, times)))
    info = chat.subagent_info or listed.subagent_info
    yield Transcript(
        rows.path,
        Client.CURSOR,
        Kind.SUBAGENT if info or listed.is_subagent else Kind.MAIN,
        rows.reading(),
        chat_id,
        cwds=(cwd,) if cwd else (),
        tool_calls=calls,
        started_at=moment(chat.created_at or listed.created_at) or min(known, default=None),
        updated_at=max(known, default=None),
        title=title_from(chat.name, listed.name, prompt),
        parent_id=text_or_none(as_dict(info).get("parentComposerId")),
        archived=bool(chat.is_archived or listed.is_archived),
    )


def _chat_ids(rows: Rows) -> list[str]:
    """Those with a row, and those of which only bubbles are left. Only the index is read."""
    ids = dict.fromkeys(key.removeprefix(_CHAT) for key in _keys(rows, _CHAT))
    start, end = key_range(_BUBBLE)
    while key := text_or_none(rows.value(f"SELECT key {_IN_RANGE} ORDER BY key", start, end)):
        chat_id, marker, _ = key.removeprefix(_BUBBLE).partition(":")
        following = key_range(f"{_BUBBLE}{chat_id}:")[1] if marker else f"{key}\1"
        if following <= start:  # A damaged index, or a key that is not UTF-8.
            break
        start = following
        if marker:
            ids.setdefault(chat_id)
    return list(filter(None, ids))


def _keys(rows: Rows, prefix: str) -> list[str]:
    """In order of writing."""
    found = rows.query(f"SELECT rowid, key {_IN_RANGE}", *key_range(prefix))
    return [key for _, key in sorted(row for row in found if text_or_none(row[1]))]


def _value(rows: Rows, key: str) -> bytes | None:
    return rows.blob("cursorDiskKV", "value", "key", key)


def _tabs(rows: Rows) -> Iterator[tuple[_Tab, bytes]]:
    for stored in (rows.decode(rows.item(OLD_CHATS), _Tabs) or _Tabs()).tabs:
        if (tab := rows.decode(bytes(stored), _Tab)) and text_or_none(tab.tab_id):
            yield tab, bytes(stored)


def _chat_from(tab: _Tab) -> _Chat:
    return _Chat(name=tab.chat_title, last_updated_at=tab.last_send_time, conversation=tab.bubbles)


def _stored_chat(rows: Rows, chat_id: str) -> _Chat | None:
    chat = rows.decode(_value(rows, _CHAT + chat_id), _Chat)
    # Only bubbles are records, so that a chat that has lost them all yields to its transcript.
    rows.records = 0
    if chat and chat.conversation:
        rows.bytes -= sum(map(len, chat.conversation))  # They are counted as they are decoded.
    return chat


def _chat(rows: Rows, chat_id: str) -> _Chat:
    chat = _stored_chat(rows, chat_id) if rows.database.columns("cursorDiskKV") else None
    tabs = (_chat_from(tab) for tab, _ in _tabs(rows.fresh()) if tab.tab_id == chat_id)
    return chat or next(tabs, _Chat())


def _steps(rows: Rows, chat_id: str, chat: _Chat) -> tuple[list[_Step], list[_Step]]:
    """The bubbles of the conversation in order, and those that it no longer lists."""
    headers = chat.full_conversation_headers_only
    inline = [_Step(stored) for stored in chat.conversation or ()]
    if not rows.database.columns("cursorDiskKV") or (inline and not headers):
        return inline, []
    prefix = f"{_BUBBLE}{chat_id}:"
    stored = _keys(rows, prefix)
    if inline and not stored:
        return inline, []
    listed = {f"{prefix}{header.bubble_id}": header.type for header in headers or ()}
    live = [_Step(key, kind) for key, kind in listed.items()]
    others = [_Step(key) for key in stored if key not in listed]
    if listed.keys().isdisjoint(stored) and others:  # The order is lost.
        return [step for _, step in _timed(rows, others)], []
    return live, others


def _timed(rows: Rows, steps: list[_Step]) -> list[tuple[float, _Step]]:
    """By time. One without a time stays behind the one that was written before it."""
    timed: list[tuple[float, _Step]] = []
    for step, time in zip(steps, _times(rows, steps), strict=True):
        timed.append((time or (timed[-1][0] if timed else 0), step))
    return sorted(timed, key=lambda pair: pair[0])


def _times(rows: Rows, steps: list[_Step]) -> Iterator[float]:
    rows = rows.fresh()  # They are counted when they are read for their content.
    for step in steps:
        bubble = _bubble(rows, step)
        time = moment(bubble.created_at) if bubble else None
        yield time.timestamp() if time else 0


def _with_branches(rows: Rows, live: list[_Step], dropped: list[_Step], tree: Tree) -> list[_Step]:
    """Hangs each dropped bubble under the last listed one that is older."""
    times = list(accumulate(_times(rows, live), max))
    branches: dict[int, list[_Step]] = {}
    for time, step in _timed(rows, dropped):
        if _bubble(rows.fresh(), step):
            branches.setdefault(bisect_right(times, time) if time else len(live), []).append(step)
    steps: list[_Step] = []
    for index in range(len(live) + 1):
        if index in branches:
            node = tree.add(tree.tip)
            steps += (_Step(step.source, None, node) for step in branches[index])
            if index < len(live):
                tree.grow()
        if index < len(live):
            steps.append(_Step(live[index].source, live[index].type, tree.tip))
    return steps


def _bubble(rows: Rows, step: _Step) -> Bubble | None:
    source = step.source
    bubble = rows.decode(_value(rows, source) if isinstance(source, str) else bytes(source), Bubble)
    if bubble and bubble.type is None:
        bubble.type = step.type
    return bubble


def _events(path: str, steps: list[_Step], context: ReadContext) -> Iterator[Event]:
    def content(key: str) -> str | None:
        value = _value(rows, key)
        return None if value is None else value.decode(errors="replace")

    with read_rows(path, TABLES, context) as rows:
        for step in steps:
            if (bubble := _bubble(rows, step)) is None:
                context.warn(
                    path, "some of the messages that the chat lists are missing or damaged"
                )
            elif bubble.type not in (*bubbles.FROM_USER, *bubbles.FROM_ASSISTANT, None):
                context.unknown(bubble.type)
            else:
                for event in bubbles.events(bubble, content):
                    event.node = step.node
                    yield event
