"""A lost session as Markdown. Each part names its source, and says what that source lacks."""

import contextlib
import os
import re
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain, groupby
from operator import attrgetter

from msgspec.structs import replace

from recover_fast.clients.reading import ReadContext
from recover_fast.clients.remains import Remnant, RemnantKind
from recover_fast.model import Event, EventKind
from recover_fast.salvaging.lost import LostSession, Wreck, events_of
from recover_fast.sessions.rendering import fenced, inline_code, markdown_events, markdown_head
from recover_fast.system.files import current_stamp, read_chunks
from recover_fast.system.settings import Settings
from recover_fast.system.text import harmless, local_time, plural
from recover_fast.system.writer import Stage, staged_folder

_QUOTED_BYTES = 64_000
_PLAIN_NAME = re.compile(r"[a-z0-9][a-z0-9@._-]{0,99}")
_WHOLE_FILES = (RemnantKind.TOOL_RESULT, RemnantKind.FILE_BACKUP)
_PROMPTS_ONLY = (RemnantKind.PROMPT_HISTORY, RemnantKind.INDEX)
_SECTIONS = {
    RemnantKind.BACKUP_COPY: ("Backup copies", "Whatever came after a copy was made is not in it."),
    RemnantKind.DISPLAY_CACHE: (
        "Codex's display cache",
        "It has only what was on the screen, may lack turns, and does not mark undone turns.",
    ),
    RemnantKind.FORK: (
        "Forks",
        "Only what a fork is shown to have copied is given, which may be nothing. What the session"
        " did after that is missing, though more of it may be in the fork.",
    ),
    RemnantKind.PROMPT_HISTORY: (
        "Prompt history",
        "It has only what was typed, which is under Prompts, and does not mark rewound turns.",
    ),
    RemnantKind.INDEX: ("Indexes", "They have a title and at most the start of the first prompt."),
    RemnantKind.DESKTOP_METADATA: ("Desktop metadata", "It has no message."),
    RemnantKind.SUBAGENT: ("Subagents", "What the main agent did around them is not in them."),
    RemnantKind.REQUEST_LOG: ("Request log", "It shows only where and when the session ran."),
    RemnantKind.TOOL_RESULT: ("Tool results", "The calls that gave them are not in them."),
    RemnantKind.FILE_BACKUP: (
        "File backups",
        "Only the transcript said which file each is. `recover-fast files` gives files by name.",
    ),
}


def write_documents(wrecks: Sequence[Wreck], target: str, settings: Settings) -> list[LostSession]:
    written = []
    with staged_folder(target) as stage:
        for wreck in wrecks:
            stem = f"{wreck.client}-{_plain(wreck.id)}"
            session = replace(wreck.summary(settings), document=f"{stem}.md")
            stage.write(f"{stem}.md", _Document(stage, stem, settings).chunks(session, wreck))
            written.append(session)
        stage.write("README.md", [_contents(written).encode(errors="replace")])
    return written


def _plain(name: str) -> str:
    """A name from evidence is used only if it is safe, and distinct on any file system."""
    return name if _PLAIN_NAME.fullmatch(name) else f"_{zlib.crc32(os.fsencode(name)):08x}"


def _contents(sessions: Sequence[LostSession]) -> str:
    lines = (
        f"- [{local_time(s.updated_at) or 'Time unknown'}]({s.document})"
        f" {inline_code(s.title or '(untitled)')}, {plural(len(s.prompts), 'prompt')}\n"
        for s in sessions
    )
    note = "These files hold conversation text as it was, secrets included. Keep them private."
    return f"# Salvaged sessions\n\n{note}\n\n{''.join(lines)}"


def _gap(text: str) -> bytes:
    return f"\n> **Gap.** {text}\n".encode()


class _Document:
    def __init__(self, stage: Stage, folder: str, settings: Settings) -> None:
        self._stage = stage
        self._folder = folder
        self._settings = settings
        self._copies: Counter[RemnantKind] = Counter()

    def chunks(self, session: LostSession, wreck: Wreck) -> Iterator[bytes]:
        times = dict.fromkeys(map(local_time, (session.started_at, session.updated_at)))
        facts = (
            ("Session", f"{session.client}:{session.id}"),
            ("Folder", session.cwd or "unknown"),
            ("Seen", " to ".join(filter(None, times)) or "unknown"),
        )
        yield markdown_head(session.title or "(untitled)", facts)
        yield _gap("The transcript is gone. Only what survives elsewhere is here, word for word.")
        yield b"\n## Prompts\n"
        if not session.prompts:
            yield _gap("No prompt survives.")
        for prompt in session.prompts:
            yield from markdown_events([Event(EventKind.USER, prompt.time, prompt.text)], 3)
            if prompt.source in _PROMPTS_ONLY and not prompt.text.startswith("/"):
                yield _gap("Only the prompt survives.")
        for kind, remnants in groupby(wreck.remnants, attrgetter("kind")):
            heading, lack = _SECTIONS[kind]
            yield f"\n## {heading}\n".encode() + _gap(lack)
            for remnant in remnants:
                yield f"\n### From {inline_code(remnant.path)}\n".encode()
                if kind in _WHOLE_FILES:
                    yield self._copy(remnant)
                elif remnant.session or kind is RemnantKind.DISPLAY_CACHE:
                    yield from markdown_events(events_of(remnant, self._settings), 4)

    def _copy(self, remnant: Remnant) -> bytes:
        """Keep the exact bytes beside the document, before the next clean-up takes them too."""
        path, stamp = remnant.path, current_stamp(remnant.path)
        chunks = read_chunks(path, stamp.size if stamp else 1)
        try:
            first = next(chunks, b"")
        except OSError as error:
            ReadContext(self._settings).failed(path, error)
            return _gap("It could not be read.")
        self._copies[remnant.kind] += 1
        number = self._copies[remnant.kind]
        name = f"{self._folder}/{remnant.kind}-{number}-{_plain(os.path.basename(path))}"
        self._stage.write(name, chain([first], chunks))
        text = ""
        with contextlib.suppress(UnicodeDecodeError):
            text = f"\n{fenced(harmless(first.decode()))}" if len(first) <= _QUOTED_BYTES else ""
        return f"\nCopied to {inline_code(name)}.\n{text}".encode()
