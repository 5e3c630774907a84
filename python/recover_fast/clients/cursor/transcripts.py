"""`agent-transcripts`, as JSON Lines or as text. They record no id, folder or title."""

import os
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Annotated, Any

from msgspec import Struct

from recover_fast.clients.common.overview import first_prompt
from recover_fast.clients.common.rows import Tally
from recover_fast.clients.common.values import title_from
from recover_fast.clients.cursor import Store, messages
from recover_fast.clients.cursor.folders import project_among
from recover_fast.clients.reading import Conversation, ReadContext, text_of, tool_call
from recover_fast.model import (
    Client,
    Damage,
    DamageKind,
    Event,
    EventKind,
    Faults,
    Kind,
    Reading,
    Transcript,
)
from recover_fast.system.documents import compact_json
from recover_fast.system.files import Contents, read_regular
from recover_fast.system.folds import Facts, count, first, last, tally, where
from recover_fast.system.native import scan_files, stored_records
from recover_fast.system.settings import Settings

_TEXT = ("message.content[].text", "message.content")
_FROM_USER = (where("role", "user"),)
_PATH_ARGUMENTS = ("path", "working_directory", "target_directory")
_SPEAKERS = ("user:", "assistant:")
_MARKERS = ("[Thinking]", "[Tool call]", "[Tool result]")
_ARGUMENT = re.compile(r"^ {2}(\w+):[ ]?", re.MULTILINE)


class TranscriptFacts(Facts, frozen=True):
    record_marks = (("role", "message"),)

    first_text: Annotated[str | None, first(*_TEXT, when=_FROM_USER)]
    last_text: Annotated[str | None, last(*_TEXT, when=_FROM_USER).cut_at(200)]
    tool_calls: Annotated[int, count(where("message.content[].type", *messages.CALLS))]
    paths: Annotated[
        dict[str, int], tally(*(f"message.content[].input.{name}" for name in _PATH_ARGUMENTS))
    ]


class _Record(Struct, gc=False):
    role: Any = None
    type: Any = None
    message: messages.Message | None = None
    error: Any = None


def describe_all(paths: Sequence[str], settings: Settings) -> list[Transcript]:
    found = [_describe_text(path, settings) for path in paths if Store.of(path) is Store.TEXT]
    paths = [path for path in paths if Store.of(path) is Store.JSON_LINES]
    summaries = scan_files(paths, TranscriptFacts, settings) if paths else []
    for path, (reading, facts) in zip(paths, summaries, strict=True):
        text = facts.first_text or ""
        prompt = first_prompt(messages.prompt_events(text))
        if text and messages.QUERY_START not in text:
            # Attached files can come first, and be longer than what the scanner keeps.
            with suppress(OSError):
                prompt = first_prompt(_json_events(path, ReadContext(settings.without_warnings())))
        times = [messages.tagged_time(text), messages.tagged_time(facts.last_text or "")]
        found.append(_transcript(path, reading, prompt, facts.tool_calls, [*facts.paths], times))
    return found


def read(path: str, context: ReadContext) -> Conversation:
    if Store.of(path) is Store.JSON_LINES:
        return Conversation(_json_events(path, context))
    contents = _contents(path, context.settings)
    lines = _lines(contents)
    context.report(path, _reading(contents, lines))
    return Conversation(_text_events(lines))


def raw(path: str, settings: Settings) -> Iterator[bytes]:
    if Store.of(path) is Store.JSON_LINES:
        return stored_records(path, TranscriptFacts, settings)
    sections = _sections(_lines(_contents(path, settings)))
    return (compact_json({"section": heading, "text": text}) for heading, text in sections)


def _transcript(
    path: str,
    reading: Reading,
    prompt: str | None,
    calls: int,
    paths: list[str],
    times: list[datetime | None],
) -> Transcript:
    folder, name = os.path.split(path)
    owner, place = os.path.split(folder)
    parent = os.path.basename(owner) if place == "subagents" else None
    cwd = project_among(paths, path)
    return Transcript(
        path,
        Client.CURSOR,
        Kind.SUBAGENT if parent else Kind.MAIN,
        reading,
        os.path.splitext(name)[0],
        cwds=(cwd,) if cwd else (),
        tool_calls=calls,
        started_at=times[0] if times else None,
        updated_at=times[-1] if times else None,
        title=title_from(prompt),
        parent_id=parent,
    )


def _json_events(path: str, context: ReadContext) -> Iterator[Event]:
    for _, record in context.records(path, _Record, TranscriptFacts, lenient=True):
        if record.message is not None:
            record.message.role = record.role or record.message.role
            yield from messages.events(record.message, context)
        elif record.type != "turn_ended":
            context.unknown(record.type or record.role)
        elif record.error:
            yield Event(EventKind.SYSTEM, None, text_of(record.error))


def _describe_text(path: str, settings: Settings) -> Transcript:
    try:
        contents = _contents(path, settings)
    except OSError as error:
        failure = Tally(path)
        failure.fail(error)
        return _transcript(path, failure.reading(), None, 0, [], [])
    lines = _lines(contents)
    events = list(_text_events(lines))
    reading = _reading(contents, lines)
    calls = [event.arguments for event in events if event.kind is EventKind.TOOL_CALL]
    paths = [call[name] for call in calls for name in _PATH_ARGUMENTS if name in call]
    times = [event.time for event in events if event.kind is EventKind.USER]
    return _transcript(path, reading, first_prompt(events), len(calls), paths, times)


def _reading(contents: Contents, lines: list[str]) -> Reading:
    """Any line is valid text, but a crash leaves NUL bytes."""
    nuls = [Damage(n, DamageKind.NUL_FILL) for n, line in enumerate(lines, 1) if "\0" in line]
    faults = Faults(changed=not contents.stable, bad_lines=len(nuls), damage=tuple(nuls[:100]))
    return Reading(
        contents.stamp,
        len(contents.data),
        sum(bool(line.strip()) for line in lines),
        sum(line.rstrip() in _SPEAKERS for line in lines),
        None if faults == Faults() else faults,
    )


def _contents(path: str, settings: Settings) -> Contents:
    return read_regular(path, settings.limits.line_bytes)


def _lines(contents: Contents) -> list[str]:
    return contents.data.decode("utf-8-sig", errors="replace").replace("\r\n", "\n").split("\n")


def _sections(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Each heading with the text up to the next. What a person typed can look like one."""
    heading, body, in_query = "assistant:", list[str](), False
    for line in lines:
        marker = next((marker for marker in _MARKERS if line.startswith(marker)), None)
        if not in_query and (line.rstrip() in _SPEAKERS or marker):
            if text := "\n".join(body).strip("\n"):
                yield heading, text
            heading, body = (
                marker or line.rstrip(),
                [line[len(marker) :].lstrip()] if marker else [],
            )
            continue
        body.append(line)
        if heading == "user:":
            in_query = (in_query or messages.QUERY_START in line) and messages.QUERY_END not in line
    if text := "\n".join(body).strip("\n"):
        yield heading, text


def _text_events(lines: list[str]) -> Iterator[Event]:
    tools: set[str] = set()
    for heading, text in _sections(lines):
        name, _, rest = text.partition("\n")
        if heading == "user:":
            yield from messages.prompt_events(text)
        elif heading == "assistant:":
            yield from messages.answer_events(text)
        elif heading == "[Thinking]":
            yield Event(EventKind.THOUGHT, None, text)
        elif heading == "[Tool call]":
            tools.add(name := name.strip())
            loose, *pairs = _ARGUMENT.split(rest)
            arguments = dict(zip(pairs[::2], map(str.strip, pairs[1::2]), strict=True))
            if loose.strip():
                arguments.setdefault("input", loose.strip())
            yield tool_call(None, name, None, arguments)
        elif name.strip() in tools:
            yield Event(EventKind.TOOL_RESULT, None, rest.strip(), name.strip())
        else:
            yield Event(EventKind.TOOL_RESULT, None, text)
