"""The IDE's messages, which it calls bubbles. A tool's call and its result share one."""

from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

from msgspec import Raw, Struct

from recover_fast.clients.common.values import as_dict, joined, parse, text_or_none
from recover_fast.clients.reading import text_of, tool_call
from recover_fast.model import Event, EventKind
from recover_fast.system.times import moment

FROM_USER = (1, "user")
FROM_ASSISTANT = (2, "ai")
CONTENT_PREFIX = "composer.content."

ContentLookup = Callable[[str], str | None]
"""From a `composer.content.` key to the text of a file."""

_FAILED = ("error", "cancelled")


class Tool(Struct, rename="camel", gc=False):
    """The bulky fields hold JSON inside a string, and are decoded only when events are wanted."""

    name: Any = None
    tool_call_id: Any = None
    status: Any = None
    raw_args: Raw = Raw()
    params: Raw = Raw()
    result: Raw = Raw()
    error: Raw = Raw()


class Bubble(Struct, rename="camel", gc=False):
    type: Any = None
    bubble_id: Any = None
    created_at: Any = None
    text: Any = None
    raw_text: Any = None
    thinking: Any = None
    tool_former_data: Tool | None = None
    error_details: Any = None

    @property
    def tool(self) -> Tool | None:
        """Bubbles without a call can have the field too, with only a status in it."""
        tool = self.tool_former_data
        return tool if tool and (tool.name or tool.tool_call_id) else None

    @property
    def words(self) -> str:
        return text_of(self.text or self.raw_text)


def events(bubble: Bubble, content: ContentLookup) -> Iterator[Event]:
    time = moment(bubble.created_at)
    if thought := _member(bubble.thinking, "text"):
        yield Event(EventKind.THOUGHT, time, thought)
    if words := bubble.words:
        yield Event(
            EventKind.USER if bubble.type in FROM_USER else EventKind.ASSISTANT, time, words
        )
    if tool := bubble.tool:
        yield from _tool_events(
            tool, text_or_none(tool.tool_call_id or bubble.bubble_id), time, content
        )
    if error := _member(bubble.error_details, "message"):
        yield Event(EventKind.SYSTEM, time, error)


def content_keys(stored: bytes) -> Iterable[str]:
    """The rows that hold a file as it was before and after a bubble's edit."""
    bubble = parse(stored, Bubble) if b"ContentId" in stored else None
    return _content_keys(_decoded(bubble.tool.result)).values() if bubble and bubble.tool else ()


def _tool_events(
    tool: Tool, call_id: str | None, time: datetime | None, content: ContentLookup
) -> Iterator[Event]:
    name = text_or_none(tool.name)
    yield tool_call(time, name, call_id, _arguments(tool))
    result, error = _decoded(tool.result), _decoded(tool.error)
    if result is None and not error and tool.status not in ("completed", *_FAILED):
        return
    shown = _member(result, "output") or _member(result, "contents") or _without_content_ids(result)
    problem = _member(error, "modelVisibleErrorMessage") or text_of(error)
    failed = tool.status in _FAILED or bool(error)
    if isinstance(result, dict):
        failed = failed or bool(result.get("exitCode") or result.get("exitCodeV2"))
        result |= {side: content(key) for side, key in _content_keys(result).items()}
    yield Event(
        EventKind.TOOL_RESULT,
        time,
        joined((shown, problem)),
        name,
        call_id,
        failed,
        details=None if isinstance(result, str) else result,
    )


def _arguments(tool: Tool) -> Any:
    """`rawArgs` is what the model sent, `params` the IDE's version. Either may have more."""
    sent, used = _decoded(tool.raw_args), _decoded(tool.params)
    if isinstance(sent, dict) and isinstance(used, dict):
        return used | {k: v for k, v in sent.items() if k not in used and v not in used.values()}
    return used or sent


def _content_keys(result: Any) -> dict[str, str]:
    ids = {side: _member(result, f"{side}Id") for side in ("beforeContent", "afterContent")}
    # With the prefix forced, a record cannot lead to any other row.
    return {s: CONTENT_PREFIX + key.removeprefix(CONTENT_PREFIX) for s, key in ids.items() if key}


def _without_content_ids(result: Any) -> str:
    if isinstance(result, dict):
        result = {key: value for key, value in result.items() if not key.endswith("ContentId")}
    return text_of(result)


def _decoded(raw: Raw) -> Any:
    value: Any = parse(raw, object) if raw else None
    if isinstance(value, str) and value.startswith(("{", "[")):
        return value if (inner := parse(value, object)) is None else inner
    return None if value == "" else value


def _member(value: Any, key: str) -> str | None:
    return text_or_none(as_dict(value).get(key))
