"""What a listing takes from a conversation's events."""

from collections.abc import Iterable

from msgspec import Struct

from recover_fast.clients.common.values import title_from
from recover_fast.model import Event, EventKind


class Overview(Struct, frozen=True):
    first_prompt: str | None
    tool_calls: int


def overview(events: Iterable[Event]) -> Overview:
    """What a listing needs, for a format that only its reader can sum up."""
    prompt, calls = None, 0
    for event in events:
        if event.kind is EventKind.TOOL_CALL:
            calls += 1
        elif not prompt and event.kind is EventKind.USER and event.subagent is None:
            prompt = event.text
    return Overview(title_from(prompt), calls)


def first_prompt(events: Iterable[Event]) -> str | None:
    return next((e.text for e in events if e.kind is EventKind.USER and e.text), None)
