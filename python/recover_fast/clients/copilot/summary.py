"""Describes Copilot CLI transcripts."""

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Annotated

from msgspec import structs

from recover_fast.clients.base import TITLE_CHARACTERS
from recover_fast.clients.common.overview import overview
from recover_fast.clients.common.values import as_text, title_from
from recover_fast.clients.common.whole_json import read_document
from recover_fast.clients.copilot import EVENTS
from recover_fast.clients.copilot.legacy import legacy_events
from recover_fast.clients.copilot.reader import INJECTED_SOURCES, LogFacts, read
from recover_fast.clients.copilot.workspace import read_workspace
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Client, Kind, Reading, Transcript
from recover_fast.system.folds import count, distinct, first, last, present, starts_with, where
from recover_fast.system.native import scan_files
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

_IS_START = (where("type", "session.start"),)
_IS_PROMPT = (
    where("type", "user.message"),
    ~present("agentId"),
    ~starts_with("data.source", *INJECTED_SOURCES),
)
_LEGACY_NAME = re.compile(r"(?:session_)?(.*?)(?:_\d+)?\.json", re.DOTALL)


class CopilotFacts(LogFacts, frozen=True):
    session_id: Annotated[str | None, first("data.sessionId", when=_IS_START)]
    start_time: Annotated[str | None, first("data.startTime", when=_IS_START)]
    cwds: Annotated[tuple[str, ...], distinct("data.context.cwd")]
    branch: Annotated[str | None, last("data.context.branch")]
    first_time: Annotated[str | None, first("timestamp")]
    last_time: Annotated[str | None, last("timestamp")]
    first_prompt: Annotated[
        str | None, first("data.content", when=_IS_PROMPT).cut_at(TITLE_CHARACTERS)
    ]
    calls_requested: Annotated[int, count(present("data.toolRequests[].name"))]
    calls_started: Annotated[int, count(where("type", "tool.execution_start"))]
    imports: Annotated[int, count(where("type", "session.import_legacy"))]


def describe(paths: Sequence[str], settings: Settings) -> list[Transcript]:
    transcripts = [_describe_legacy(path, settings) for path in paths if path.endswith(".json")]
    logs = [path for path in paths if not path.endswith(".json")]
    for path, (reading, facts) in zip(logs, scan_files(logs, CopilotFacts, settings), strict=True):
        transcript = identify(path, reading, facts)
        if facts.imports:  # The imported messages lie deeper than a fold reaches.
            with suppress(OSError):
                seen = overview(read(path, ReadContext(settings.without_warnings())).events)
                title = title_from(_own_title(_workspace(path)), seen.first_prompt)
                transcript = structs.replace(transcript, title=title, tool_calls=seen.tool_calls)
        transcripts.append(transcript)
    return transcripts


def identify(path: str, reading: Reading, facts: CopilotFacts) -> Transcript:
    workspace = _workspace(path)
    session_id = _id_from_place(path) or facts.session_id
    cwd = workspace.get("cwd")
    return Transcript(
        path,
        Client.COPILOT,
        Kind.MAIN if session_id else Kind.OTHER,
        reading,
        session_id,
        cwds=(*facts.cwds, cwd) if cwd and cwd not in facts.cwds else facts.cwds,
        tool_calls=max(facts.calls_requested, facts.calls_started),
        started_at=moment(facts.start_time or facts.first_time or workspace.get("created_at")),
        updated_at=moment(facts.last_time or workspace.get("updated_at")),
        branch=facts.branch or workspace.get("branch") or None,
        title=title_from(_own_title(workspace), facts.first_prompt),
    )


def _id_from_place(path: str) -> str | None:
    """The client goes by the name, which also tells a fork from the session that it copies."""
    match path.split(os.sep):
        case [*_, "session-state", name]:
            return name.removesuffix(".jsonl")
        case [*_, "session-state", folder, name] if name == EVENTS:
            return folder
    return None


def _workspace(path: str) -> dict[str, str]:
    folder, name = os.path.split(path)
    return read_workspace(os.path.join(folder, "workspace.yaml")) if name == EVENTS else {}


def _own_title(workspace: dict[str, str]) -> str | None:
    return workspace.get("name") or workspace.get("summary")


def _describe_legacy(path: str, settings: Settings) -> Transcript:
    document = read_document(path, settings, "chatMessages")
    folder, name = os.path.split(path)
    if "chatMessages" not in document.fields and not folder.endswith("history-session-state"):
        return Transcript(path, Client.COPILOT, Kind.OTHER, document.reading)
    named = _LEGACY_NAME.fullmatch(name)
    events = legacy_events(document.fields, path, ReadContext(settings.without_warnings()))
    seen = overview(events)
    return Transcript(
        path,
        Client.COPILOT,
        Kind.MAIN,
        document.reading,
        as_text(document.fields.get("sessionId")) or (named and named[1]) or name,
        tool_calls=seen.tool_calls,
        started_at=moment(document.fields.get("startTime")),
        updated_at=max((event.time for event in events if event.time), default=None),
        title=seen.first_prompt,
    )
