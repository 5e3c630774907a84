"""OpenClaw's JSON Lines files, the index beside them, and the files of cold storage."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from typing import Annotated, Any, TypeVar

from msgspec import Struct, structs

from recover_fast.clients.common.rows import Tally
from recover_fast.clients.common.values import parse, text_or_none, title_from
from recover_fast.clients.openclaw import entries
from recover_fast.clients.openclaw.entries import Entry, Listing, Summary
from recover_fast.clients.openclaw.places import INDEX, Place
from recover_fast.model import Client, Faults, Kind, Reading, Transcript
from recover_fast.system.folds import Expect, Facts, count, first, last, present, starts_with, where
from recover_fast.system.loose_json import optional_object
from recover_fast.system.native import RecordStream
from recover_fast.system.settings import Settings

T = TypeVar("T")

_HEADER = (where("type", "session"),)
_TEXT = ("message.content[].text", "message.content")
_IS_PROMPT = (
    where("message.role", "user"),
    ~where("message.provenance.kind", *entries.AUTOMATIC_SOURCES),
    ~starts_with(_TEXT, *entries.INJECTED),
)


class FileFacts(Facts, frozen=True):
    record_marks = (("type", "id", "parentId"), ("type", "id", "timestamp"))

    session_id: Annotated[str | None, first("id", when=_HEADER)]
    cwd: Annotated[str | None, first("cwd", when=_HEADER)]
    parent_session: Annotated[str | None, first("parentSession", when=_HEADER)]
    header_time: Annotated[str | int | None, first("timestamp", when=_HEADER, expect=Expect.TIME)]
    first_time: Annotated[
        str | int | None, first("timestamp", when=(~_HEADER[0],), expect=Expect.TIME)
    ]
    last_time: Annotated[str | int | None, last("timestamp", expect=Expect.TIME)]
    first_prompt: Annotated[str | None, first(*_TEXT, when=_IS_PROMPT)]
    tool_calls: Annotated[
        int, count(where("message.content[].type", "toolCall"), ~present("supersedesEntryId"))
    ]


class _Row(Struct, gc=False):
    event_json: Any = None


class _ColdLine(Struct, rename={"session_id": "sessionId"}, gc=False):
    """A cold file is a dump of rows. Those of kinds other than `event` are the client's indexes."""

    kind: Any = None
    session_id: Any = None
    row: _Row | None = None


class ColdLines:
    """Takes the records out of the lines of a cold file, or of any other transcript."""

    def __init__(self, tally: Tally) -> None:
        self.session_id: str | None = None
        self._tally = tally

    def records(self, lines: Iterable[bytes], shape: type[T]) -> Iterator[tuple[int, T]]:
        for number, line in enumerate(filter(bytes.strip, lines)):
            cold = parse(line, _ColdLine)
            if cold and cold.kind == "event" and cold.row:
                line = (text_or_none(cold.row.event_json) or "").encode()
            elif cold and isinstance(cold.kind, str):
                self.session_id = self.session_id or text_or_none(cold.session_id)
                continue
            if record := self._tally.decode(line, shape):
                yield number, record


def lines_of(stream: RecordStream) -> Iterator[bytes]:
    return (line for lines, _ in stream for line in lines.split(b"\n"))


def identify(path: str, reading: Reading, facts: FileFacts) -> Transcript:
    place = Place.of(path)
    if place is Place.COPY or (place is Place.ELSEWHERE and not facts.session_id):
        return Transcript(path, Client.OPENCLAW, Kind.OTHER, reading)
    transcript = entries.transcript(
        path,
        facts.session_id or entries.id_from_name(path),
        reading,
        Entry(cwd=facts.cwd, parent_session=facts.parent_session),
        entries.typed_text(facts.first_prompt or ""),
        facts.tool_calls,
        (facts.header_time, facts.first_time, facts.last_time),
    )
    return structs.replace(transcript, archived=place in (Place.RETIRED, Place.IMPORTED))


def describe_cold(path: str, settings: Settings) -> Transcript:
    tally = Tally(path)
    cold = ColdLines(tally)
    try:
        stream = RecordStream(path, Facts, settings)
        summary = Summary(cold.records(lines_of(stream), Entry))
    except (OSError, ValueError) as error:
        tally.fail(error)
        return Transcript(path, Client.OPENCLAW, Kind.OTHER, tally.reading())
    reading = stream.reading()
    if tally.bad:
        faults = reading.faults or Faults()
        faults = structs.replace(faults, bad_lines=faults.bad_lines + tally.bad)
        reading = structs.replace(reading, faults=faults)
    session_id = cold.session_id or text_or_none(summary.header.id)
    if session_id is None and not tally.records:
        return Transcript(path, Client.OPENCLAW, Kind.OTHER, reading)
    return summary.transcript(path, session_id or entries.id_from_name(path), reading)


def with_index(transcripts: list[Transcript], settings: Settings) -> list[Transcript]:
    index_in = cache(lambda folder: index(folder, settings))

    def listed(transcript: Transcript) -> Transcript:
        if transcript.session_id is None:
            return transcript
        listing = index_in(os.path.dirname(transcript.path)).get(transcript.session_id)
        return listing.applied_to(transcript) if listing else transcript

    return list(map(listed, transcripts))


def index(folder: str, settings: Settings) -> dict[str | None, Listing]:
    """By session id. Without a usable index, sessions only lack their labels and parents."""
    document = optional_object(os.path.join(folder, INDEX), settings.limits.line_bytes)
    stored = {key: entry for key, entry in document.items() if isinstance(entry, dict)}
    listings: dict[str | None, Listing] = {}
    for key, entry in stored.items():
        spawner = text_or_none(entry.get("spawnedBy"))
        listings[text_or_none(entry.get("sessionId"))] = Listing(
            key,
            title_from(entry.get("label"), entry.get("displayName")),
            spawner is not None,
            text_or_none(stored.get(spawner or "", {}).get("sessionId")),
        )
    return listings
