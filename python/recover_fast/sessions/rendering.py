"""A conversation in words: what every view of one shares, and Markdown.

In Markdown everything from a transcript is inside code, so that no viewer runs or fetches it.
"""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from recover_fast.model import Event, EventKind, Kind, Session
from recover_fast.system.text import harmless, harmless_pieces, local_time, plural, printable, size

SPOKEN = (EventKind.USER, EventKind.ASSISTANT)
_LONG_BODY = 1 << 20

SPEAKERS = {
    EventKind.USER: "User",
    EventKind.ASSISTANT: "Assistant",
    EventKind.COMPACTION: "Compaction",
    EventKind.THOUGHT: "Thought",
    EventKind.SYSTEM: "System",
    EventKind.TOOL_CALL: "Call",
    EventKind.TOOL_RESULT: "Result",
}


def as_markdown(session: Session, events: Iterable[Event]) -> Iterator[bytes]:
    yield markdown_head(marked_title(session), facts_of(session))
    yield from markdown_events(events)


def markdown_head(title: str, facts: Iterable[tuple[str, str]]) -> bytes:
    lines = "\n".join(f"{name}: {printable(value)}" for name, value in facts)
    return f"# {inline_code(title)}\n\n{fenced(lines)}".encode()


def markdown_events(events: Iterable[Event], level: int = 2) -> Iterator[bytes]:
    """What was said has headings of this `level`, and each other step one below."""
    for event in events:
        marks = "#" * (level + (event.kind not in SPOKEN))
        heading = heading_of(event, event.tool and inline_code(event.tool))
        head, body = f"\n{marks} {heading}\n\n", _body(event)
        if len(body) < _LONG_BODY:
            yield f"{head}{fenced(harmless(body)) if body else ''}".encode()
        else:
            yield from _long_section(head, body)


def section(head: str, body: str) -> bytes:
    """`head`, then a `body` that is already harmless, fenced."""
    if len(body) < _LONG_BODY:
        return f"{head}{fenced(body)}".encode()
    return b"".join(_long_section(head, body))


def _long_section(head: str, body: str) -> Iterator[bytes]:
    fence = _fence_for(body, 3)
    yield f"{head}{fence}text\n".encode()
    yield from map(str.encode, _trimmed_pieces(body, None))
    yield f"\n{fence}\n".encode()


def marked_title(session: Session) -> str:
    marks = "[subagent] " * (session.kind is Kind.SUBAGENT) + "[archived] " * session.archived
    return marks + (session.title or "(untitled)")


def facts_of(session: Session) -> Iterator[tuple[str, str]]:
    yield "Session", f"{session.client}:{session.id}"
    yield "Folder", session.cwd or "unknown"
    span = " to ".join(filter(None, map(local_time, (session.started_at, session.updated_at))))
    yield "Time", f"{span} ({size(session.bytes)})"


def heading_of(event: Event, tool: str | None) -> str:
    words = [SPEAKERS[event.kind], tool, event.failed and "(failed)"]
    words.append(event.subagent and "(subagent)")
    if event.kind in SPOKEN:
        words += [local_time(event.time), event.rewound and "(rewound)"]
    return " ".join(word for word in words if isinstance(word, str) and word)


def body_of(event: Event) -> str:
    return harmless(_body(event))


def body_pieces(event: Event) -> Iterable[str]:
    """`body_of` without its last line feeds, in pieces if it is long."""
    body = _body(event)
    return [harmless(body).rstrip("\n")] if len(body) < _LONG_BODY else _trimmed_pieces(body, "\n")


def _trimmed_pieces(text: str, ending: str | None) -> Iterator[str]:
    held = ""
    for piece in harmless_pieces(text):
        if kept := piece.rstrip(ending):
            yield held + kept
            held = ""
        held += piece[len(kept) :]


def _body(event: Event) -> str:
    text = event.text
    if isinstance(event.arguments, dict):
        text = "\n".join(_argument(name, value) for name, value in event.arguments.items())
    if event.images:
        text = f"{text}\n[{plural(len(event.images), 'image')}]".lstrip("\n")
    return text


def argument_text(value: Any) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _argument(name: str, value: Any) -> str:
    text = argument_text(value)
    return f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"


def _fence_for(text: str, shortest: int) -> str:
    if "`" not in text or "`" * shortest not in text:  # One character is found much faster.
        return "`" * shortest
    runs = re.findall("`+", text)
    return "`" * max([shortest, *(len(run) + 1 for run in runs)])


def fenced(text: str) -> str:
    fence = _fence_for(text, 3)
    return f"{fence}text\n{text.rstrip()}\n{fence}\n"


def inline_code(text: str) -> str:
    fence = _fence_for(text, 1)
    return f"{fence} {printable(text)} {fence}"
