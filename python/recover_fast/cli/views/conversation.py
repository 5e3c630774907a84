"""A conversation as terminal text, Markdown or JSON. Each is made as the events stream by."""

import itertools
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from recover_fast.cli.output import Output, harmless, printable
from recover_fast.cli.text import clip, local_time, plural, size
from recover_fast.cli.views.listing import marked_title, row_of
from recover_fast.model import Event, EventKind
from recover_fast.sessions.conversation import OpenSession
from recover_fast.system.documents import compact_json

_SPEAKERS = {
    EventKind.USER: ("User", "green"),
    EventKind.ASSISTANT: ("Assistant", "blue"),
    EventKind.COMPACTION: ("Compaction", "magenta"),
    EventKind.THOUGHT: ("Thought", "bright_black"),
    EventKind.SYSTEM: ("System", "bright_black"),
    EventKind.TOOL_CALL: ("Call", "yellow"),
    EventKind.TOOL_RESULT: ("Result", "bright_black"),
}
_NEVER_FOLDED = (EventKind.USER, EventKind.ASSISTANT)


class _EventRow(Struct, omit_defaults=True, gc=False):
    kind: EventKind
    time: datetime | None
    text: str
    tool: str | None
    call_id: str | None
    failed: bool
    arguments: Any = None
    images: int = 0
    rewound: bool = False


def deliver(chunks: Iterable[bytes], path: str | None, out: Output) -> None:
    """To a new file, or else to standard output."""
    if path is None:
        safe = (harmless(chunk.decode(errors="replace")).encode() for chunk in chunks)
        out.stream(safe if out.is_terminal and not out.as_json else chunks)
        return
    from recover_fast.system.writer import publish_file

    publish_file(path, chunks)
    if out.as_json:
        out.document({"ok": True, "output": path})
    else:
        out.line(f"Wrote {path}. Only you can read it: it holds the conversation's text.")


def as_json(opened: OpenSession, events: Iterable[Event]) -> Iterator[bytes]:
    yield b'{"session":%s,"events":[' % compact_json(row_of(opened.session)).rstrip()
    encode = msgspec.json.Encoder().encode
    for e, separator in zip(events, itertools.chain([b""], itertools.repeat(b",\n")), strict=False):
        row = (e.kind, e.time, e.text, e.tool, e.call_id, e.failed, e.arguments, len(e.images))
        yield separator
        yield encode(_EventRow(*row, e.rewound))
    notes = {"warnings": opened.warnings, "unknown_records": opened.unknown_records}
    yield b"]," + compact_json(notes)[1:]


def as_markdown(opened: OpenSession, events: Iterable[Event]) -> Iterator[bytes]:
    """Everything from the transcript is inside code, so that no viewer runs or fetches it."""
    facts = "\n".join(f"{name}: {printable(value)}" for name, value in _facts(opened))
    yield f"# {_inline_code(marked_title(opened.session))}\n\n{_fenced(facts)}".encode()
    for event in events:
        level = "##" if event.kind in _NEVER_FOLDED else "###"
        heading = _heading(event, event.tool and _inline_code(event.tool))
        body = _body(event)
        yield f"\n{level} {heading}\n\n{_fenced(body) if body else ''}".encode()


def as_text(
    opened: OpenSession, events: Iterable[Event], out: Output, *, full: bool
) -> Iterator[str]:
    yield out.styled(printable(marked_title(opened.session)), bold=True) + "\n"
    for name, value in _facts(opened):
        yield out.styled(f"{name}: {printable(value)}", "bright_black") + "\n"
    folded = 0
    for event in events:
        color = "red" if event.failed else _SPEAKERS[event.kind][1]
        if full or event.kind in _NEVER_FOLDED:
            heading = out.styled(_heading(event, printable(event.tool or "")), color, bold=True)
            # Indented, so that no text can pass for a heading.
            body = _body(event).rstrip("\n").replace("\n", "\n  ")
            yield f"\n{heading}\n  {body}\n"
        else:
            folded += 1
            if event.kind is not EventKind.SYSTEM or event.failed:
                yield out.styled(_one_line(_folded(event), out.columns), color) + "\n"
    if folded:
        note = f"{plural(folded, 'step')} folded or hidden. To see them, add --full."
        yield "\n" + out.styled(note, "bright_black") + "\n"


def _one_line(text: str, columns: int) -> str:
    return f"  {clip(printable(text), columns - 3)}"


def _facts(opened: OpenSession) -> Iterator[tuple[str, str]]:
    session = opened.session
    yield "Session", f"{session.client}:{session.id}"
    yield "Folder", session.cwd or "unknown"
    span = " to ".join(filter(None, map(local_time, (session.started_at, session.updated_at))))
    yield "Time", f"{span} ({size(session.bytes)})"


def _heading(event: Event, tool: str | None) -> str:
    words = [_SPEAKERS[event.kind][0], tool, event.failed and "(failed)"]
    words.append(event.subagent and "(subagent)")
    if event.kind in _NEVER_FOLDED:
        words += [local_time(event.time), event.rewound and "(rewound)"]
    return " ".join(word for word in words if isinstance(word, str) and word)


def _body(event: Event) -> str:
    text = event.text
    if isinstance(event.arguments, dict):
        text = "\n".join(_argument(name, value) for name, value in event.arguments.items())
    if event.images:
        text = f"{text}\n[{plural(len(event.images), 'image')}]".lstrip("\n")
    return harmless(text)


def _argument(name: str, value: Any) -> str:
    text = value if isinstance(value, str) else msgspec.json.encode(value).decode()
    return f"{name}:\n{text}" if "\n" in text else f"{name}: {text}"


def _folded(event: Event) -> str:
    start = event.text[:600]
    match event.kind:
        case EventKind.TOOL_CALL:
            return f"▸ {event.tool or 'tool'}  {start}"
        case EventKind.TOOL_RESULT:
            # Some clients put their own timing before what the tool printed.
            timing, _, printed = start.partition("\nOutput:\n")
            start = printed if "Wall time" in timing else start
            lines = event.text.rstrip("\n").count("\n") + 1
            counts = [plural(lines, "line")] * (lines > 1) + ["image"] * len(event.images)
            label = ", ".join(["failed"] * event.failed + counts)
            return f"◂ {f'({label}) ' if label else ''}{start}"
    return f"· {_heading(event, None)}  {start}"


def _fence_for(text: str, shortest: int) -> str:
    runs = re.findall("`+", text) if "`" * shortest in text else ()
    return "`" * max([shortest, *(len(run) + 1 for run in runs)])


def _fenced(text: str) -> str:
    fence = _fence_for(text, 3)
    return f"{fence}text\n{text.rstrip()}\n{fence}\n"


def _inline_code(text: str) -> str:
    fence = _fence_for(text, 1)
    return f"{fence} {printable(text)} {fence}"
