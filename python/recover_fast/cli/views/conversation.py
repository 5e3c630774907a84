"""A conversation as terminal text, Markdown or JSON. Each is made as the events stream by."""

import itertools
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from recover_fast.cli.output import Output, printable
from recover_fast.cli.text import clip, plural
from recover_fast.cli.views.listing import row_of
from recover_fast.clients.reading import text_of
from recover_fast.model import Event, EventKind
from recover_fast.sessions.conversation import OpenSession
from recover_fast.sessions.rendering import (
    SPOKEN,
    as_markdown,
    body_pieces,
    facts_of,
    heading_of,
    marked_title,
)
from recover_fast.system.documents import compact_json
from recover_fast.system.text import harmless_json

_FOLDED_CHARACTERS = 400
COLORS = {
    EventKind.USER: "green",
    EventKind.ASSISTANT: "blue",
    EventKind.COMPACTION: "magenta",
    EventKind.TOOL_CALL: "yellow",
}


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
    subagent: str | None = None


def deliver(chunks: Iterable[bytes], path: str | None, out: Output) -> None:
    """To a new file, or else to standard output."""
    if path is None or path == "-":
        out.stream(map(harmless_json, chunks) if out.is_terminal else chunks)
        return
    from recover_fast.system.writer import publish_file

    publish_file(path, chunks)
    if out.as_json:
        out.document({"ok": True, "output": path})
    else:
        out.line(f"Wrote {path}. Only you can read it: it holds the conversation's text.")


def show_events(
    opened: OpenSession, events: Iterable[Event], path: str | None, out: Output, *, full: bool
) -> None:
    if out.as_json:
        deliver(as_json(opened, events), path, out)
    elif path:
        deliver(as_markdown(opened.session, events), path, out)
    else:
        out.page(as_text(opened, events, out, full=full))


def as_json(opened: OpenSession, events: Iterable[Event]) -> Iterator[bytes]:
    yield b'{"session":%s,"events":[' % compact_json(row_of(opened.session)).rstrip()
    encode = msgspec.json.Encoder().encode
    for e, separator in zip(events, itertools.chain([b""], itertools.repeat(b",\n")), strict=False):
        row = (e.kind, e.time, e.text, e.tool, e.call_id, e.failed, e.arguments, len(e.images))
        yield separator
        yield encode(_EventRow(*row, e.rewound, e.subagent))
    notes = {"warnings": opened.warnings, "unknown_records": opened.unknown_records}
    yield b"]," + compact_json(notes)[1:]


def as_text(
    opened: OpenSession, events: Iterable[Event], out: Output, *, full: bool
) -> Iterator[str]:
    yield out.styled(printable(marked_title(opened.session)), bold=True) + "\n"
    for name, value in facts_of(opened.session):
        yield out.styled(f"{name}: {printable(value)}", "bright_black") + "\n"
    folded = 0
    for event in events:
        color = "red" if event.failed else COLORS.get(event.kind, "bright_black")
        if full or event.kind in SPOKEN:
            heading = out.styled(heading_of(event, printable(event.tool or "")), color, bold=True)
            yield f"\n{heading}\n  "
            for piece in body_pieces(event):
                yield piece.replace("\n", "\n  ")  # Indented, so that none can pass for a heading.
            yield "\n"
        else:
            folded += 1
            if event.kind is not EventKind.SYSTEM or event.failed:
                yield out.styled(_one_line(folded_line(event), out.columns), color) + "\n"
    if folded:
        note = f"{plural(folded, 'step')} folded or hidden. To see them, add --full."
        yield "\n" + out.styled(note, "bright_black") + "\n"


def _one_line(text: str, columns: int) -> str:
    return f"  {printable(clip(text, columns - 3))}"


def folded_line(event: Event) -> str:
    start = event.text[:_FOLDED_CHARACTERS]
    match event.kind:
        case EventKind.TOOL_CALL:
            if isinstance(event.arguments, dict):  # A bare `false` or `10` would say nothing.
                texts = [v for v in event.arguments.values() if isinstance(v, str | list | dict)]
                start = text_of(texts)[:_FOLDED_CHARACTERS]
            return f"▸ {event.tool or 'tool'}  {start}"
        case EventKind.TOOL_RESULT:
            # Some clients put their own timing before what the tool printed.
            timing, _, printed = start.partition("\nOutput:\n")
            start = printed if "Wall time" in timing else start
            lines = event.text.rstrip("\n").count("\n") + 1
            counts = [plural(lines, "line")] * (lines > 1) + ["image"] * len(event.images)
            label = ", ".join(["failed"] * event.failed + counts)
            return f"◂ {f'({label}) ' if label else ''}{start}"
    return f"· {heading_of(event, None)}  {start}"
