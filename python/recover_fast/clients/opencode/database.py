"""The database. 2.x copies the 1.x tables once and keeps them, so a session can be in both."""

import heapq
import os
from collections.abc import Iterator
from functools import partial
from itertools import chain, dropwhile
from operator import attrgetter
from typing import Any

from recover_fast.clients.base import IdTest
from recover_fast.clients.common.rows import Rows, describe_database, none_passes, read_rows
from recover_fast.clients.common.values import as_number, parse, text_or_none
from recover_fast.clients.opencode.events import Reader, summarise
from recover_fast.clients.opencode.records import Info, Message, Part, Revert, Times
from recover_fast.clients.reading import Conversation, ReadContext
from recover_fast.model import Client, Session, Transcript
from recover_fast.system.native import Query

TABLES = ("session", "message", "part", "session_v2", "session_message", "session_part")

_INFO_COLUMNS = (
    *("id", "directory", "title", "parent_id", "fork_session_id", "revert"),
    *("time_created", "time_updated", "time_archived"),
)


def describe(path: str, is_wanted: IdTest = bool) -> list[Transcript]:
    return describe_database(path, Client.OPENCODE, TABLES, partial(_transcripts, is_wanted))


def read(session: Session, context: ReadContext) -> Conversation:
    def messages() -> Iterator[Message]:
        with read_rows(session.path, TABLES, context) as rows:
            yield from _messages(rows, session.id)

    with read_rows(session.path, TABLES, context) as rows:
        info = _infos(rows, "WHERE id = ?", session.id).get(session.id, Info())
    reader = Reader(session.path, os.path.dirname(session.path), context)
    return reader.conversation(messages(), info.revert)


def rules_out(session: Session, query: Query) -> bool:
    def values(rows: Rows) -> Iterator[object]:
        own = "WHERE session_id = ?"
        for table in ("message", "session_message", "session_part"):
            yield from rows.stored(table, "data", own, session.id)
        of_messages = f"WHERE message_id IN (SELECT id FROM message {own})"
        yield from rows.stored("part", "data", of_messages, session.id)

    # The match may be in the file that holds the whole of a cut output.
    query = query.also_passing("outputPath").also_passing("output saved to")
    return none_passes(query, session.path, TABLES, values)


def raw(transcript: Transcript) -> Iterator[bytes]:
    session_id, in_order = transcript.session_id, "WHERE session_id = ? ORDER BY"
    with read_rows(transcript.path, TABLES, None) as rows:
        yield from rows.dump("session", "WHERE id = ?", session_id)
        for (message_id,) in rows.select(
            "message", ["id"], f"{in_order} time_created, id", session_id
        ):
            yield from rows.dump("message", "WHERE id = ?", message_id)
            yield from rows.dump("part", "WHERE message_id = ? ORDER BY id", message_id)
        yield from rows.dump("session_v2", "WHERE id = ?", session_id)
        yield from rows.dump("session_message", f"{in_order} seq", session_id)
        yield from rows.dump("session_part", f"{in_order} message_id, ordinal", session_id)


def _transcripts(is_wanted: IdTest, whole: Rows) -> Iterator[Transcript]:
    infos = _infos(whole)
    for table in ("message", "session_message"):  # Messages can outlive their session's row.
        for session_id in whole.session_ids(table):
            infos.setdefault(session_id, Info())
    for session_id in filter(is_wanted, infos):
        rows = whole.fresh()
        yield summarise(session_id, infos[session_id], _messages(rows, session_id), rows)


def _infos(rows: Rows, where: str = "", *parameters: object) -> dict[str, Info]:
    """By id. Of a session's two rows, the one that was updated last; on a tie, that of 2.x."""
    infos: dict[str, Info] = {}
    latest: dict[str, float] = {}
    for table in ("session", "session_v2"):
        for row in rows.select(table, _INFO_COLUMNS, where, *parameters):
            session_id, directory, title, parent, fork, revert, *times = row
            if text_or_none(session_id) and as_number(times[1]) >= latest.get(session_id, 0):
                latest[session_id] = as_number(times[1])
                infos[session_id] = Info(
                    directory, title, parent, fork, Times(*times), parse(revert, Revert)
                )
    return infos


def _messages(rows: Rows, session_id: str) -> Iterator[Message]:
    """Keys are listed first and rows fetched singly, so a bad page does not end the session."""
    keys, where = ("id", "time_created"), "WHERE session_id = ? ORDER BY"
    old = list(rows.select("message", keys, f"{where} time_created, id", session_id))
    new = list(rows.select("session_message", keys, f"{where} seq", session_id))
    if not (old and new):
        return chain(_old_messages(rows, old), _new_messages(rows, session_id, new))
    copied = _copied(rows, session_id, old, new)
    later = _old_messages(rows, old[copied:])
    if copied:  # A compaction's two messages are copied as one, so start at a prompt.
        later = dropwhile(lambda message: message.role != "user", later)
    return heapq.merge(_new_messages(rows, session_id, new), later, key=attrgetter("created"))


def _copied(rows: Rows, session_id: str, old: list[Any], new: list[Any]) -> int:
    """How many 1.x messages the upgrade copied. The others were added by 1.x afterwards."""
    upgraded = list(rows.select("session_v2", ["time_updated"], "WHERE id = ?", session_id))
    if not upgraded:
        return 0  # The server of 1.x writes some turns in the new form.
    ids, times = map(set, zip(*new, strict=True))
    twins = [n for n, (key, time) in enumerate(old, 1) if key in ids or time in times]
    if twins:
        return twins[-1]
    return sum(as_number(time) <= as_number(upgraded[0][0]) for _, time in old)


def _old_messages(rows: Rows, keys: list[Any]) -> Iterator[Message]:
    for message_id, created in keys:
        data = rows.blob("message", "data", "id", message_id)
        # The parts hold the text, and are worth showing even if their message is damaged.
        message = rows.decode(data, Message) or Message("assistant")
        message.id, message.time = message_id, Times(created)
        for part_id, data in rows.query(
            "SELECT id, CAST(data AS BLOB) FROM part WHERE message_id = ? ORDER BY id", message_id
        ):
            if part := rows.decode(data, Part):
                part.id = part_id
                message.parts.append(part)
        yield message


def _new_messages(rows: Rows, session_id: str, keys: list[Any]) -> Iterator[Message]:
    has_part_rows = keys and any(
        rows.select("session_part", ["ordinal"], "WHERE session_id = ? LIMIT 1", session_id)
    )
    for message_id, created in keys:
        for role, data in rows.query(
            "SELECT type, CAST(data AS BLOB) FROM session_message WHERE id = ?", message_id
        ):
            if message := rows.decode(data, Message):
                message.role, message.id, message.time = role, message_id, Times(created)
                if has_part_rows:
                    message.parts = list(_part_rows(rows, message_id)) or message.parts
                yield message


def _part_rows(rows: Rows, message_id: str) -> Iterator[Part]:
    for kind, call_id, data in rows.query(
        "SELECT type, call_id, CAST(data AS BLOB) FROM session_part"
        " WHERE message_id = ? ORDER BY ordinal",
        message_id,
    ):
        if part := rows.decode(data, Part):
            part.type, part.call_id = kind, call_id
            yield part
