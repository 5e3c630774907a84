"""A stream of events as the entries of a page: each tool call with its result."""

import contextlib
import re
from collections import deque
from collections.abc import Iterable, Iterator

from markupsafe import Markup
from msgspec import Struct

from recover_fast.clients.edits import Call, Dialect, Run
from recover_fast.model import Event, EventKind, Image
from recover_fast.report.diffs import Diff, diffs_of
from recover_fast.report.pages import slices
from recover_fast.sessions.rendering import SPEAKERS, argument_text
from recover_fast.system.html import markdown_html
from recover_fast.system.images import raster_type
from recover_fast.system.layout import image_size

_MOST_WAITING = 64
_MOST_WAITING_CHARACTERS = 8 << 20
"""Past either, a call is shown without its result, which then follows by itself."""
_GIST_CHARACTERS = 160
_SHORT_DIFF_LINES = 30
_BASE64 = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/="


class Picture(Struct, gc=False):
    media_type: str | None
    """None if the image cannot be shown."""
    data: str = ""
    url: str | None = None


class Entry(Struct, gc=False):
    event: Event
    label: str
    body: str = ""
    """What was said, or what a tool gave back."""
    gist: str = ""
    arguments: Iterable[tuple[str, str]] = ()
    diffs: Iterable[Diff] = ()
    pictures: Iterable[Picture] = ()
    failed: bool = False
    marks: str = ""
    added: int = 0
    removed: int = 0
    unfolded: bool = False


def entries(events: Iterable[Event], dialect: Dialect) -> Iterator[Entry]:
    for event, result in _paired(events):
        is_call = event.kind is EventKind.TOOL_CALL
        entry = _of_call(event, result, dialect) if is_call else _of_text(event)
        is_unanswered = is_call and result is None
        if entry.failed or is_unanswered or event.subagent:
            marks = {
                "failed": entry.failed,
                "no result here": is_unanswered,
                "subagent": event.subagent,
            }
            entry.marks = ", ".join(mark for mark, holds in marks.items() if holds)
        yield entry


class _Waiting(Struct, gc=False):
    event: Event
    weight: int
    result: Event | None = None


def _paired(events: Iterable[Event]) -> Iterator[tuple[Event, Event | None]]:
    """Calls that were made together are answered later, so each waits a while for its result."""
    queue: deque[_Waiting] = deque()
    held = 0
    for event in events:
        if not queue and event.kind is not EventKind.TOOL_CALL:
            yield event, None
            continue
        weight = len(event.text) + sum([len(image.base64) for image in event.images])
        held += weight
        if event.kind is EventKind.TOOL_RESULT and (call := _caller(event, queue)):
            call.result = event
            call.weight += weight
        else:
            queue.append(_Waiting(event, weight))
        while queue and (
            not _awaits(queue[0]) or len(queue) > _MOST_WAITING or held > _MOST_WAITING_CHARACTERS
        ):
            first = queue.popleft()
            held -= first.weight
            yield first.event, first.result
    yield from ((each.event, each.result) for each in queue)


def _awaits(waiting: _Waiting) -> bool:
    return waiting.result is None and waiting.event.kind is EventKind.TOOL_CALL


def _caller(result: Event, queue: Iterable[_Waiting]) -> _Waiting | None:
    for each in queue:
        call = each.event
        if call.call_id == result.call_id and call.subagent == result.subagent and _awaits(each):
            return each
    return None


def _of_text(event: Event) -> Entry:
    kind, text = event.kind, event.text
    entry = Entry(event, SPEAKERS[kind], text, failed=event.failed)
    if kind is EventKind.ASSISTANT:
        entry.body = Markup(markdown_html(text))
    elif kind is not EventKind.USER:
        entry.gist = _gist(text)
        if kind is EventKind.TOOL_RESULT and event.tool:
            entry.label = f"Result of {event.tool}"
    if event.images:
        entry.pictures = map(_picture, event.images)
    return entry


def _of_call(event: Event, result: Event | None, dialect: Dialect) -> Entry:
    call = Call(event.tool or "", event.arguments, result, event.cwd)
    entry = Entry(
        event,
        event.tool or SPEAKERS[event.kind],
        call.output,
        failed=event.failed or (result is not None and result.failed),
    )
    operations = dialect.operations(call)
    if diffs := diffs_of(operations, event.cwd):
        entry.diffs = diffs
        entry.gist = _gist(", ".join([diff.path for diff in diffs]))
        entry.added = sum([diff.added for diff in diffs])
        entry.removed = sum([diff.removed for diff in diffs])
        entry.unfolded = sum([diff.lines for diff in diffs]) <= _SHORT_DIFF_LINES
    else:
        commands = [each.command for each in operations if isinstance(each, Run)]
        entry.gist = _gist(commands[0] if commands else _subject(call) or event.text)
    # An edit's arguments are its diff over again, but a script may have done more.
    if not diffs or not (call.tool in dialect.file_tools or "patch" in call.tool):
        entry.arguments = _arguments(event)
    if images := event.images + (result.images if result else ()):
        entry.pictures = map(_picture, images)
    return entry


def _subject(call: Call) -> str | None:
    subject = call.text("description", "pattern", "query", "url") or call.path
    return subject.removeprefix(f"{call.cwd}/") if subject and call.cwd else subject


def _gist(text: str) -> str:
    start = text[:_GIST_CHARACTERS]
    return f"{start}…" if len(text) > len(start) else start


def _arguments(event: Event) -> list[tuple[str, str]]:
    if isinstance(event.arguments, dict):
        return [(name, argument_text(value)) for name, value in event.arguments.items()]
    return [("input", event.text)] if event.text else []


def _picture(image: Image) -> Picture:
    """The media type is that of the bytes, whatever the transcript calls them."""
    data = image.base64
    if not _is_base64(data):
        data = re.sub(r"\s+", "", data)
        data = data if _is_base64(data) else ""
    with contextlib.suppress(ValueError):
        if (media_type := raster_type(data)) and image_size(data):
            return Picture(media_type, data)
    return Picture(None, url=image.url and _gist(image.url))


def _is_base64(data: str) -> bool:
    return data.isascii() and not any(s.encode().translate(None, _BASE64) for s in slices(data))
