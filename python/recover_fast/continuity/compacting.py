"""A conversation in one short Markdown file, to mention to an agent."""

import hashlib
import os
from collections import deque

from msgspec import Struct

from recover_fast.continuity.transcribing import NOTICE, Entry, Transcription, left_out, shortened
from recover_fast.errors import RecoverFastError
from recover_fast.model import Event, EventKind
from recover_fast.sessions.library import resolve
from recover_fast.sessions.rendering import fenced
from recover_fast.system import writer
from recover_fast.system.files import StrPath
from recover_fast.system.home import state_path
from recover_fast.system.settings import Settings
from recover_fast.system.text import printable

_TOTAL = 60_000
_MESSAGE, _TOOL, _LINE, _TOOL_LINE = 6_000, 1_500, 240, 120
_HEAD_SHARE = 0.65
_FIRST_EVENTS, _CARRIED = 8, 5
_MARKS = 400
"""Room for the mark of omission and the counts."""
_FILES_KEPT = 200
_TOOL_KINDS = (EventKind.TOOL_CALL, EventKind.TOOL_RESULT)


class CompactTranscript(Struct, frozen=True):
    path: str
    events: int
    omitted: int
    shortened: int


def compact_transcript(
    reference: str,
    output: StrPath | None = None,
    *,
    redact: bool = True,
    settings: Settings | None = None,
) -> CompactTranscript:
    """Write at most 60,000 characters about a session: to `output`, or among our private files."""
    settings = settings or Settings.load()
    text = Transcription(resolve(reference, settings, vault=True), settings, redact=redact)
    digest = _Digest()
    for entry in text.entries():
        digest.add(entry)
    if not text.events:
        raise RecoverFastError(
            "COMPACT_TRANSCRIPT_EMPTY",
            f"No event could be read from {text.source.path}.",
            text.opened.vault_hint or "See its own records with `recover-fast show --raw`.",
        )
    head = f"{NOTICE}\n# Compact transcript\n\n{text.facts()}{digest.carry_over()}\n# Timeline\n"
    timeline, shown, cut = digest.timeline(_TOTAL - len(head) - _MARKS)
    counts = (
        f"\n# Counts\n\n{text.events:,} events: {text.events - shown:,} left out,"
        f" {cut:,} shortened. {text.unparsed:,} records did not parse."
        f" {text.secrets:,} likely secrets are {'masked' if redact else 'not masked'}.\n"
    )
    data = (head + timeline + counts).encode()
    if output is None:
        output = private_file(state_path("compact"), data)
    else:
        writer.publish_file(output, [data])
    return CompactTranscript(os.path.abspath(output), text.events, text.events - shown, cut)


def private_file(folder: str, data: bytes) -> str:
    """Save something that can be made again. Only the newest are kept."""
    writer.make_folders(folder)
    path = os.path.join(folder, f"{hashlib.sha256(data).hexdigest()[:16]}.md")
    writer.replace_disposable(path, [data], keep_newest=_FILES_KEPT)
    return path


def session_file(reference: str, *, settings: Settings | None = None) -> str:
    """The file that holds this conversation and nothing else."""
    session = resolve(reference, settings or Settings.load())
    if session.transcripts[0].reading.stamp is None:
        raise RecoverFastError(
            "session_has_no_file",
            f"This session is some rows of {session.path}, which holds much else.",
            "Use --compact, or --raw with --output, to get a file of it.",
        )
    return session.path


def file_to_mention(reference: str, *, settings: Settings | None = None) -> str:
    """A session in a database or the vault has no file of its own, so a short one is made."""
    try:
        return session_file(reference, settings=settings)
    except RecoverFastError as error:
        if error.code not in ("session_has_no_file", "session_archived"):
            raise
        return compact_transcript(reference, settings=settings).path


class _Step(Struct, gc=False):
    entry: Entry
    """With a body that is within its limit."""
    text: str
    is_cut: bool


class _Digest:
    def __init__(self) -> None:
        self._first: list[_Step] = []
        self._last: deque[_Step] = deque()
        self._last_length = 0
        self._first_prompts: list[str] = []
        self._prompts: deque[str] = deque(maxlen=_CARRIED)
        self._replies: deque[str] = deque(maxlen=_CARRIED)
        self._tools: deque[tuple[str | None, list[str]]] = deque(maxlen=_CARRIED)

    def add(self, entry: Entry) -> None:
        self._carry(entry)
        step = _within(entry, _TOOL if entry.event.kind in _TOOL_KINDS else _MESSAGE)
        if len(self._first) < _FIRST_EVENTS:
            self._first.append(step)
            return
        self._last.append(step)
        self._last_length += len(step.text)
        while self._last_length > _TOTAL:
            self._last_length -= len(self._last.popleft().text)

    def _carry(self, entry: Entry) -> None:
        event = entry.event
        match event.kind:
            case EventKind.USER:
                is_early = len(self._first_prompts) < _CARRIED
                (self._first_prompts if is_early else self._prompts).append(_line(entry, _LINE))
            case EventKind.ASSISTANT:
                self._replies.append(_line(entry, _LINE))
            case EventKind.TOOL_CALL:
                self._tools.append((event.call_id, [_line(entry, _TOOL_LINE)]))
            case EventKind.TOOL_RESULT:
                for call_id, lines in self._tools:
                    if call_id == event.call_id and len(lines) == 1:
                        lines.append(f"  {'(failed) ' * event.failed}{_line(entry, _TOOL_LINE)}")
                        break

    def carry_over(self) -> str:
        sections = {
            "First user messages": self._first_prompts,
            "Last user messages": list(self._prompts),
            "Last assistant messages": list(self._replies),
            "Last tools": [line for _, lines in self._tools for line in lines],
        }
        blocks = (f"\n## {name}\n\n" + fenced("\n".join(s)) for name, s in sections.items() if s)
        return "\n# Carry-over\n" + "".join(blocks)

    def timeline(self, room: int) -> tuple[str, int, int]:
        """The text, how many events it shows, and how many of those are shortened."""
        first, limit = self._first, _MESSAGE
        final = len(self._last[-1].text) if self._last else 0
        # The first events never crowd out the last one.
        while (used := sum(len(step.text) for step in first)) + final > room and limit > _LINE:
            limit = limit * 3 // 4
            first = [_within(step.entry, limit, was_cut=step.is_cut) for step in self._first]
        last: deque[_Step] = deque()
        for step in reversed(self._last):
            if (used := used + len(step.text)) > room:
                break
            last.appendleft(step)
        texts = [step.text for step in (*first, *last)]
        if last and last[0].entry.number > len(first) + 1:
            texts.insert(len(first), left_out(len(first) + 1, last[0].entry.number - 1))
        return "".join(texts), len(first) + len(last), sum(s.is_cut for s in (*first, *last))


def _within(entry: Entry, limit: int, *, was_cut: bool = False) -> _Step:
    body = shortened(entry.body, limit, _HEAD_SHARE)
    is_cut = was_cut or len(body) < len(entry.body)
    small = Entry(entry.number, Event(entry.event.kind), entry.heading, body, None)
    return _Step(small, small.rendered().decode(), is_cut)


def _line(entry: Entry, limit: int) -> str:
    is_call = entry.event.kind is EventKind.TOOL_CALL
    text = f"{printable(entry.event.tool or 'tool')} " * is_call + entry.body[: limit * 8]
    words = " ".join(text.split())
    return f"{entry.number}. {words if len(words) <= limit else f'{words[: limit - 1]}…'}"
