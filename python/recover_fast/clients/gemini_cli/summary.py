"""Describes Gemini CLI transcripts."""

import os
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from msgspec import structs

from recover_fast.clients.base import TITLE_CHARACTERS
from recover_fast.clients.common.overview import overview
from recover_fast.clients.common.values import as_list, as_text, title_from
from recover_fast.clients.common.whole_json import read_document
from recover_fast.clients.gemini_cli import places
from recover_fast.clients.gemini_cli.history import INJECTED, History, LogFacts
from recover_fast.clients.gemini_cli.reader import events_of
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Client, Kind, Reading, Transcript
from recover_fast.system.folds import Expect, count, first, ids, last, present, starts_with, where
from recover_fast.system.native import scan_files
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

_HEADER = (present("projectHash", "startTime"),)
_TEXT = ("content[].text", "content")
_IS_PROMPT = (where("type", "user"), ~starts_with(_TEXT, *INJECTED))


class GeminiFacts(LogFacts, frozen=True):
    session_id: Annotated[str | None, first("sessionId", when=_HEADER)]
    project_hash: Annotated[str | None, first("projectHash")]
    kind: Annotated[str | None, first("kind", when=_HEADER)]
    directory: Annotated[str | None, first("directories[]")]
    first_time: Annotated[str | float | None, first("startTime", "timestamp", expect=Expect.TIME)]
    last_time: Annotated[
        str | float | None,
        last("$set.lastUpdated", "lastUpdated", "timestamp", expect=Expect.TIME),
    ]
    summary: Annotated[str | None, last("$set.summary", "summary").cut_at(TITLE_CHARACTERS)]
    first_prompt: Annotated[str | None, first(*_TEXT, when=_IS_PROMPT).cut_at(TITLE_CHARACTERS)]
    call_ids: Annotated[tuple[str, ...], ids("toolCalls[].id")]
    whole_lists: Annotated[int, count(present("messages", "$set.messages"))]
    """Records that hold all the messages at once, which is deeper than a fold reaches."""


def describe(paths: Sequence[str], settings: Settings) -> list[Transcript]:
    transcripts = [_describe_document(path, settings) for path in paths if path.endswith(".json")]
    logs = [path for path in paths if not path.endswith(".json")]
    for path, (reading, facts) in zip(logs, scan_files(logs, GeminiFacts, settings), strict=True):
        transcript = identify(path, reading, facts)
        if facts.whole_lists and facts.session_id:
            with suppress(OSError):
                history = History.of_file(path, ReadContext(settings.without_warnings()))
                transcript = _completed(transcript, facts, history)
        transcripts.append(transcript)
    return transcripts


def identify(path: str, reading: Reading, facts: GeminiFacts) -> Transcript:
    parent_id = places.parent_id(path)
    session_id = facts.session_id
    if session_id is None and places.project_folder(path):
        # The header is lost. A main session's name still has the start of its id.
        stem = os.path.splitext(os.path.basename(path))[0]
        session_id = stem if parent_id else stem.rpartition("-")[2]
    is_subagent = facts.kind == "subagent" or parent_id is not None
    cwd = places.working_folder(path, facts.project_hash) or facts.directory
    return Transcript(
        path,
        Client.GEMINI_CLI,
        Kind.OTHER if not session_id else Kind.SUBAGENT if is_subagent else Kind.MAIN,
        reading,
        session_id,
        cwds=(cwd,) if cwd else (),
        tool_calls=len(facts.call_ids),
        started_at=moment(facts.first_time),
        updated_at=moment(facts.last_time),
        # A subagent's summary is its result, not a title.
        title=facts.first_prompt if is_subagent else facts.summary or facts.first_prompt,
        parent_id=parent_id,
    )


def _describe_document(path: str, settings: Settings) -> Transcript:
    document = read_document(path, settings, "messages")
    fields = document.fields
    is_session = "projectHash" in fields or "startTime" in fields
    facts = GeminiFacts(
        session_id=(is_session and as_text(fields.get("sessionId"))) or None,
        project_hash=as_text(fields.get("projectHash")),
        kind=as_text(fields.get("kind")),
        directory=next(map(as_text, as_list(fields.get("directories"))), None),
        first_time=fields.get("startTime"),
        last_time=fields.get("lastUpdated"),
        summary=title_from(fields.get("summary")),
        first_prompt=None,
        call_ids=(),
        whole_lists=1,
    )
    history = History(path, ReadContext(settings.without_warnings()))
    history.replace_all(fields.get("messages"))
    return _completed(identify(path, document.reading, facts), facts, history)


def _completed(transcript: Transcript, facts: GeminiFacts, history: History) -> Transcript:
    seen = overview(events_of(history))
    own_title = facts.summary if transcript.kind is Kind.MAIN else None
    title = own_title or seen.first_prompt
    return structs.replace(transcript, title=title, tool_calls=seen.tool_calls)
