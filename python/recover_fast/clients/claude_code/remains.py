"""What outlives a Claude Code transcript, such as one that the 30-day clean-up deleted."""

import contextlib
import os
import re
import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime, timedelta
from typing import Annotated, Any

from msgspec import Struct, field
from msgspec.structs import replace

from recover_fast.clients.claude_code import UUID, ClaudeCode, ClaudeFacts, config_folder, places
from recover_fast.clients.claude_code.desktop import is_metadata, read_metadata
from recover_fast.clients.claude_code.listing import stored_title
from recover_fast.clients.reading import ReadContext
from recover_fast.clients.remains import (
    BACKUP_SUFFIX,
    Remnant,
    RemnantKind,
    copied_session,
    first_prompt,
    of_fork,
    of_prompts,
    of_session,
    orphans,
    survivors,
)
from recover_fast.model import Event, EventKind, Kind, Session
from recover_fast.system.files import names_in, read_regular, subfolders, walk
from recover_fast.system.folds import Facts, ids
from recover_fast.system.loose_json import load_json
from recover_fast.system.native import scan_files
from recover_fast.system.times import moment

_ADAPTER = ClaudeCode()
_BACKUP = re.compile(f"(?i)({UUID}){BACKUP_SUFFIX}")
_SESSION = re.compile(f"(?i){UUID}")
_BARE_COMMAND = re.compile(r"/[\w:-]+\s*")
_TYPING_SLACK = timedelta(minutes=1)


class _Typed(Struct, rename="camel", gc=False):
    display: str
    timestamp: Any = None
    project: str | None = None
    session_id: str | None = None
    pasted_contents: dict[str, Any] | None = None


class _IndexEntry(Struct, rename="camel"):
    session_id: str
    first_prompt: str | None = None
    custom_title: str | None = None
    summary: str | None = None
    project_path: str | None = None
    created: Any = None
    modified: Any = None


class _Index(Struct):
    entries: list[_IndexEntry] = []


class _Mark(Struct, rename="camel", gc=False):
    session_id: str | None = None


class _Result(Struct, rename="camel", gc=False):
    persisted_output_path: Any = None


class _Outputs(Facts, frozen=True):
    record_marks = ClaudeFacts.record_marks

    paths: Annotated[tuple[str, ...], ids("toolUseResult.persistedOutputPath")]


class _Copied(Struct, rename="camel", gc=False):
    timestamp: Any = None
    forked_from: _Mark | None = None
    result: _Result | str | list[Any] | None = field(name="toolUseResult", default=None)


def find_remnants(
    sessions: Sequence[Session], context: ReadContext, in_forks: bool
) -> Iterator[Remnant]:
    return _Search(sessions, context).remnants(in_forks)


class _Search:
    def __init__(self, sessions: Sequence[Session], context: ReadContext) -> None:
        self._sessions = sessions
        self._mains = [session for session in sessions if session.kind is Kind.MAIN]
        self._context = context
        self._settings = context.settings
        self._root = config_folder(self._settings.home)
        self._projects = os.path.realpath(os.path.join(self._root, "projects"))
        metadata_roots = filter(os.path.isdir, places.metadata_roots(self._settings.home))
        self._desktop = {path: root for root in metadata_roots for path in walk(root, [])}
        # The desktop app's local agents keep their transcripts among its metadata.
        local = filter(None, map(_ADAPTER.session_in, self._desktop))
        self._alive = survivors(self._mains) | set(map(str.lower, local))

    def remnants(self, in_forks: bool) -> Iterator[Remnant]:
        yield from self._typed_prompts()
        yield from orphans(filter(_did_work, self._sessions), self._alive)
        for bucket in subfolders(self._projects):
            yield from self._in_bucket(bucket)
        yield from self._forks() if in_forks else ()
        for folder in subfolders(os.path.join(self._root, "file-history")):
            if lost := self._lost(os.path.basename(folder)):
                backups = sorted(p for p in walk(folder, []) if "@v" in os.path.basename(p))
                yield from (Remnant(lost, RemnantKind.FILE_BACKUP, path) for path in backups)
        yield from self._desktop_metadata()

    def _lost(self, session_id: str | None) -> str | None:
        name = (session_id or "").lower()
        return name if name not in self._alive and _SESSION.fullmatch(name) else None

    def _typed_prompts(self) -> Iterator[Remnant]:
        path = os.path.join(self._root, "history.jsonl")
        if not os.path.exists(path):
            return
        spans: defaultdict[str | None, list[Session]] = defaultdict(list)
        for session in self._mains:
            spans[session.cwd].append(session)
        prompts: defaultdict[str, list[Event]] = defaultdict(list)
        cwds: dict[str, str | None] = {}
        try:
            for _, line in self._context.records(os.path.realpath(path), _Typed):
                time, lost = moment(line.timestamp), self._lost(line.session_id)
                # Early versions name no session. What no survivor accounts for is kept by folder.
                if not line.session_id and not _during(time, spans[line.project]):
                    lost = f"unattributed-{zlib.crc32((line.project or '').encode()):08x}"
                if lost:
                    prompts[lost].append(Event(EventKind.USER, time, self._with_pastes(line)))
                    cwds.setdefault(lost, line.project)
        except OSError as error:
            self._context.failed(path, error)
        for name, events in prompts.items():
            # A visit that was only `/resume` or `/exit` never had a transcript.
            if not all(_BARE_COMMAND.fullmatch(event.text) for event in events):
                yield of_prompts(name, path, events, cwds[name])

    def _with_pastes(self, line: _Typed) -> str:
        cache = os.path.join(self._root, "paste-cache")

        def pasted(placeholder: re.Match[str]) -> str:
            match (line.pasted_contents or {}).get(placeholder[1]):
                case {"content": str(content)}:
                    return content
                case {"contentHash": str(name)}:
                    stored = self._context.side_text(os.path.join(cache, f"{name}.txt"), cache)
                    return stored or placeholder[0]
            return placeholder[0]

        return re.sub(r"\[Pasted text #(\d+)[^\[\]]*\]", pasted, line.display)

    def _in_bucket(self, bucket: str) -> Iterator[Remnant]:
        for name in names_in(bucket):
            path = os.path.join(bucket, name)
            if os.path.islink(path):
                continue
            if name == "sessions-index.json":
                yield from self._indexed(path)
            elif lost := self._lost(name):
                yield from self._in_side_folder(lost, path)
            elif (backup := _BACKUP.fullmatch(name)) and (lost := self._lost(backup[1])):
                for session in copied_session(_ADAPTER, path, self._settings):
                    yield of_session(lost, RemnantKind.BACKUP_COPY, session)

    def _indexed(self, path: str) -> Iterator[Remnant]:
        try:
            limit = self._settings.recovery_limits.metadata_file_bytes
            entries = load_json(read_regular(path, limit).data, _Index).entries
        except (OSError, ValueError) as error:
            self._context.failed(path, error)
            return
        for entry in entries:
            if lost := self._lost(entry.session_id):
                named = (entry.custom_title or entry.summary, entry.project_path)
                times = (moment(entry.created), moment(entry.modified))
                prompt = None if entry.first_prompt == "No prompt" else entry.first_prompt
                yield Remnant(lost, RemnantKind.INDEX, path, *named, *times, first_prompt(prompt))

    def _in_side_folder(self, lost: str, folder: str) -> Iterator[Remnant]:
        for path in sorted(walk(folder, [])):
            name = path[len(folder) + 1 :]
            if name.startswith(f"tool-results{os.sep}"):
                yield Remnant(lost, RemnantKind.TOOL_RESULT, path)
            elif name == "custom-title.json" and (title := stored_title(path)):
                yield Remnant(lost, RemnantKind.INDEX, path, title)
            elif name.endswith(".jsonl.record"):
                for session in copied_session(_ADAPTER, path, self._settings):
                    yield replace(of_session(lost, RemnantKind.REQUEST_LOG, session), session=None)

    def _forks(self) -> Iterator[Remnant]:
        """A branch marks what it copied. `--fork-session` only points at the original's outputs."""
        forks = [s for s in self._mains if self._lost(s.transcripts[0].forked_from)]
        unmarked = [s for s in self._mains if not s.transcripts[0].forked_from]
        scanned = scan_files([session.path for session in unmarked], _Outputs, self._settings)
        for session, (_, outputs) in zip(unmarked, scanned, strict=True):
            if any(self._lost(_owner(path)) for path in outputs.paths):
                forks.append(session)
        for fork in forks:
            for lost, until in self._copied_from(fork).items():
                yield of_fork(lost, fork, until, keeps_times=True)

    def _copied_from(self, fork: Session) -> dict[str, datetime | None]:
        """For each lost session, the time of the last record that is shown to be its own."""
        until: dict[str, datetime | None] = {}
        with contextlib.suppress(OSError):  # It was read a moment ago, and has been deleted since.
            for _, record in self._context.records(fork.path, _Copied, ClaudeFacts):
                output = isinstance(record.result, _Result) and record.result.persisted_output_path
                name = record.forked_from.session_id if record.forked_from else _owner(output)
                if lost := self._lost(name):
                    until[lost] = moment(record.timestamp) or until.get(lost)
        return until

    def _desktop_metadata(self) -> Iterator[Remnant]:
        for path in sorted(filter(is_metadata, self._desktop)):
            file = read_metadata(path, self._desktop[path], 0, self._settings.recovery_limits)
            for record in file.records:
                if record.cwds and (lost := self._lost(record.session_id)):
                    times = (moment(record.created_at), moment(record.updated_at))
                    kind = RemnantKind.DESKTOP_METADATA
                    yield Remnant(lost, kind, path, record.title, record.cwds[0], *times)


def _owner(output: object) -> str | None:
    """The session in whose folder a large output was stored."""
    found = isinstance(output, str) and re.search(r"([^/\\]+)[/\\]tool-results[/\\]", output)
    return found[1] if found else None


def _did_work(session: Session) -> bool:
    """Claude Code 2.0 starts warm-up subagents, also for sessions that are never written."""
    return session.transcripts[0].reading.records > 1 and session.title != "Warmup"


def _during(time: datetime | None, sessions: Sequence[Session]) -> bool:
    return time is not None and any(
        s.started_at
        and s.updated_at
        and time - s.started_at >= -_TYPING_SLACK
        and time - s.updated_at <= _TYPING_SLACK
        for s in sessions
    )


REMNANT_FINDER = find_remnants
