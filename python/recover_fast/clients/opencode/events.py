"""From OpenCode's messages, whichever store they came from, to a transcript or to events."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

from recover_fast.clients.common.overview import first_prompt
from recover_fast.clients.common.rows import Tally
from recover_fast.clients.common.tree import ROOT, Tree
from recover_fast.clients.common.values import (
    as_dict,
    as_list,
    joined,
    objects_in,
    parse,
    text_or_none,
    title_from,
)
from recover_fast.clients.opencode import data_folder
from recover_fast.clients.opencode.records import Info, Message, Part, Revert, Times, ToolState
from recover_fast.clients.reading import (
    Conversation,
    ReadContext,
    image_from_url,
    text_of,
    tool_call,
)
from recover_fast.model import Client, Event, EventKind, Image, Kind, Transcript
from recover_fast.system.times import moment

_SUBAGENT_PREAMBLE = "You are a subagent spawned by another session.\n"
_INJECTED_MESSAGES = ("synthetic", "system", "skill")
_SILENT_MESSAGES = ("idle", "agent-switched", "model-switched", "location-switched")
_SILENT_PARTS = ("step-start", "step-finish", "patch", "snapshot", "agent", "retry", "compaction")
_SAVED_NOTICE = re.compile(r"[Ff]ull output saved to:? ([^\n\]]+)")
_SAVED_PLACE = re.compile(r"[/\\](tool-output|shell)[/\\]((?:[\w-]+[/\\])?\w[\w.-]*)$")


def summarise(session_id: str, info: Info, messages: Iterable[Message], tally: Tally) -> Transcript:
    prompt, cwd, calls = None, text_or_none(info.directory), 0
    first = last = None
    for message in messages:
        first, last = first or message.created, message.created or last
        if message.role == "user":
            prompt = prompt or first_prompt(_prompt(message, message.parts))
        elif cwd is None and isinstance(message.path, dict):
            cwd = text_or_none(message.path.get("cwd"))
        calls += (message.role == "shell") + sum(part.type == "tool" for part in message.parts)
    times, parent = info.time or Times(), text_or_none(info.parent_id)
    return Transcript(
        tally.path,
        Client.OPENCODE,
        Kind.SUBAGENT if parent else Kind.MAIN,
        tally.reading(),
        session_id,
        cwds=(cwd,) if cwd else (),
        tool_calls=calls,
        started_at=moment(times.created) or moment(first),
        updated_at=max(filter(None, (moment(times.updated), moment(last))), default=None),
        title=title_from(info.title, prompt),
        parent_id=parent,
        forked_from=text_or_none(info.forked_from),
        archived=bool(times.archived),
    )


class Reader:
    """`folder` is the client's data folder, as it lies on this machine."""

    def __init__(self, path: str, folder: str, context: ReadContext) -> None:
        self._path = path
        self._context = context
        self._folders = dict.fromkeys((folder, data_folder(context.settings.home)))

    def conversation(self, messages: Iterable[Message], revert: Revert | None) -> Conversation:
        if revert is None:
            return Conversation(e for m in messages for e in self._events(m, m.parts))
        tree = Tree()
        return Conversation(self._with_undone(messages, revert, tree.add(ROOT)), tree)

    def _with_undone(
        self, messages: Iterable[Message], revert: Revert, undone: int
    ) -> Iterator[Event]:
        reached = False
        for message in messages:
            parts = message.parts
            if message.id == revert.message_id:
                reached = True
                ids = [part.id for part in parts]
                if revert.part_id and revert.part_id in ids[1:]:
                    kept = ids.index(revert.part_id)
                    yield from self._events(Message(message.role, time=message.time), parts[:kept])
                    parts = parts[kept:]
            for event in self._events(message, parts):
                event.node = undone if reached else ROOT
                yield event

    def _events(self, message: Message, parts: list[Part]) -> Iterator[Event]:
        time, role = moment(message.created), message.role
        for part in parts:
            if part.type not in ("text", "reasoning", "tool", "file", "subtask", *_SILENT_PARTS):
                self._context.unknown(part.type)
        if role == "user":
            yield from _prompt(message, parts)
        elif role == "assistant":
            yield from self._answer(message, parts, time)
        elif role == "compaction":
            if not message.error:
                yield Event(EventKind.COMPACTION, time, text_or_none(message.summary) or "")
        elif role == "shell":
            yield from _shell(message, time)
        elif role in _INJECTED_MESSAGES:
            yield Event(EventKind.SYSTEM, time, text_of(message.text))
        elif role not in _SILENT_MESSAGES:
            self._context.unknown(role)
        if message.error and role != "idle":  # The end of a turn repeats its answer's error.
            yield Event(EventKind.SYSTEM, time, _error_text(message.error))

    def _answer(
        self, message: Message, parts: list[Part], time: datetime | None
    ) -> Iterator[Event]:
        is_summary = message.summary is True
        for part in parts:
            text = text_or_none(part.text)
            if part.type == "tool":
                yield from self._tool(part, time)
            elif part.type == "reasoning" and text:
                yield Event(EventKind.THOUGHT, time, text)
            elif part.type == "text" and text and not is_summary:
                yield Event(EventKind.SYSTEM if part.synthetic else EventKind.ASSISTANT, time, text)
        if is_summary:
            summary = "\n".join(text_of(part.text) for part in parts if part.type == "text")
            if summary or not message.error:
                yield Event(EventKind.COMPACTION, time, summary)

    def _tool(self, part: Part, time: datetime | None) -> Iterator[Event]:
        name, call_id = text_or_none(part.tool or part.name), text_or_none(part.call_id or part.id)
        state = parse(part.state, ToolState)
        if state is None:
            self._context.warn(self._path, "damaged records were skipped")
            state = ToolState()
        yield tool_call(time, name, call_id, state.input)
        if state.status not in ("completed", "error"):
            return
        details = state.metadata or state.structured or None
        facts = as_dict(details)
        blocks = objects_in(state.content)
        shown = joined(map(text_of, [state.output, *(block.get("text") for block in blocks)]))
        # A command that was interrupted has its output so far only in the metadata.
        output = self._saved_output(state, facts, shown) or shown or text_of(facts.get("output"))
        yield Event(
            EventKind.TOOL_RESULT,
            time,
            joined((output, _error_text(state.error))),
            name,
            call_id,
            failed=state.status == "error" or bool(facts.get("exit")),
            details=details,
            images=_images([*blocks, *objects_in(state.attachments)]),
        )

    def _saved_output(self, state: ToolState, facts: dict[str, Any], shown: str) -> str | None:
        """The whole of an output that was cut. The client deletes these files after a week."""
        recorded = [facts.get("outputPath"), *as_list(state.output_paths)]
        if facts.get("truncated"):
            recorded += _SAVED_NOTICE.findall(shown)[-1:]
        for path in filter(None, map(text_or_none, recorded)):
            if place := _SAVED_PLACE.search(path):
                for folder in self._folders:
                    # Not the data folder as a whole, since the credentials are in it too.
                    inside = os.path.join(folder, place[1])
                    rebased = os.path.join(inside, place[2].replace("\\", "/"))
                    if not os.path.islink(inside) and (
                        text := self._context.side_text(rebased, inside)
                    ):
                        return text
        return None


def _prompt(message: Message, parts: list[Part]) -> Iterator[Event]:
    time = moment(message.created)
    typed = text_of(message.text)
    if typed.startswith(_SUBAGENT_PREAMBLE):
        yield Event(EventKind.SYSTEM, time, _SUBAGENT_PREAMBLE.strip())
        typed = typed.removeprefix(_SUBAGENT_PREAMBLE)
    files = objects_in(message.files)
    injected: list[str] = []
    for part in parts:
        if part.type == "file":
            files.append({"mime": part.mime, "url": part.url})
        elif part.type == "text" and part.synthetic:
            injected.append(text_of(part.text))
        elif part.type in ("text", "subtask"):
            typed = joined((typed, text_of(part.text or part.prompt)))
    typed = typed.strip("\n")  # `opencode run` joins its arguments and its input with one.
    images = _images(files)
    if typed or images:
        yield Event(EventKind.USER, time, typed, images=images)
    yield from (Event(EventKind.SYSTEM, time, text) for text in injected if text)


def _shell(message: Message, time: datetime | None) -> Iterator[Event]:
    """A command that the user ran from the prompt."""
    call_id, output = text_or_none(message.id), message.output
    yield tool_call(time, "shell", call_id, {"command": message.command})
    if output is not None or message.exit is not None:
        text = text_of(output.get("output") if isinstance(output, dict) else output)
        yield Event(EventKind.TOOL_RESULT, time, text, "shell", call_id, bool(message.exit))


def _images(files: Iterable[dict[str, Any]]) -> tuple[Image, ...]:
    images: list[Image | None] = []
    for file in files:
        mime, data = text_or_none(file.get("mime")), text_or_none(file.get("data"))
        url = text_or_none(file.get("url") or file.get("uri"))
        images.append(Image(mime, data) if mime and data else image_from_url(url or ""))
    return tuple(image for image in images if image and image.media_type.startswith("image/"))


def _error_text(error: Any) -> str:
    """Only the message: the rest holds the provider's response headers."""
    if not isinstance(error, dict):
        return text_of(error)
    data = error.get("data")
    message = data.get("message") if isinstance(data, dict) else error.get("message")
    return text_of(message or error.get("name") or error.get("type"))
