"""Transcripts as evidence: what is known of each after a survey, and after a closer look."""

import hashlib
import os
import re
from collections.abc import Mapping, Sequence
from enum import StrEnum

from msgspec import Struct
from msgspec.structs import replace

from recover_fast.clients import ADAPTERS
from recover_fast.clients.abilities import Ability, offered
from recover_fast.clients.base import Adapter, F
from recover_fast.model import Client, Faults, Kind, Reading, Session, Stamp, Status, Transcript
from recover_fast.system.files import current_stamp
from recover_fast.system.folds import Facts
from recover_fast.system.native import scan_files
from recover_fast.system.settings import Settings


class Category(StrEnum):
    MAIN = "main_transcript"
    SUBAGENT = "subagent_transcript"
    LOCAL_AGENT_OUTPUT = "local_agent_output"
    OBSERVATIONS = "homunculus_observations"
    TOOL_RESULT_OR_TASK = "tool_result_or_task"
    METRICS_OR_CACHE = "metrics_or_cache"
    UNKNOWN = "unknown_jsonl"


class SourceKind(StrEnum):
    CLAUDE_PROJECTS = "claude_projects"
    LOCAL_AGENT = "local_agent"
    AUXILIARY = "homunculus"
    CLIENT_STORE = "client_store"


class Root(Struct, frozen=True, gc=False):
    path: str
    kind: SourceKind


class SidecarStatus(StrEnum):
    MISSING = "missing"
    READ_ERROR = "read_error"
    SIZE_LIMIT = "size_limit"
    INVALID_JSON = "invalid_json"
    INVALID_SCHEMA = "invalid_schema"
    OK = "ok"


class Sidecar(Struct, frozen=True, gc=False):
    """The small document beside a subagent that names the call which started it."""

    path: str
    status: SidecarStatus
    stamp: Stamp | None = None
    stable: bool = True
    sha256: str | None = None
    tool_use_id: str | None = None
    """None unless the sidecar is sound and held still."""
    parent_agent_id: str | None = None


class Details(Struct, frozen=True, gc=False):
    """What only the closer look collects."""

    event_counts: dict[str, int] = {}
    message_counts: dict[str, int] = {}
    value_counts: dict[str, int] = {}
    names_model: bool = False
    issued: Sequence[str] = ()
    """The ids of the tool calls that it made."""
    referenced: Sequence[str] = ()
    """The ids of tool calls that it mentions but did not make."""
    sidecar: Sidecar | None = None


NO_DETAILS = Details()


class Evidence(Struct, frozen=True, gc=False):
    transcript: Transcript
    root: Root
    category: Category
    session_ids: tuple[str, ...]
    cwds: tuple[str, ...]
    main_session_id: str | None = None
    """Set for a subagent that is filed under its main's session, with no session of its own."""
    part: str | None = None
    """Tells apart the files of a session that has several."""
    bucket: str | None = None
    """A folder whose transcripts mostly belong to one project."""
    details: Details = NO_DETAILS

    @property
    def is_empty(self) -> bool:
        return not (self.transcript.reading.lines or self.transcript.reading.records)

    @property
    def key(self) -> tuple[str, str, str]:
        """Orders evidence by path, and tells apart the sessions of one database."""
        transcript = self.transcript
        if self.root.kind is not SourceKind.CLIENT_STORE:
            return transcript.path, "", ""
        return transcript.path, transcript.session_id or "", transcript.agent_id or ""


_CATEGORIES = {
    Kind.MAIN: Category.MAIN,
    Kind.SUBAGENT: Category.SUBAGENT,
    Kind.OTHER: Category.UNKNOWN,
}


class _Nothing(Facts, frozen=True):
    """For a read that only hashes and searches."""


class Examiner:
    """Reads any client's transcripts as evidence, through its adapter alone."""

    def __init__(self, adapter: Adapter) -> None:
        self.adapter = adapter

    def survey(self, files: Mapping[str, Root], settings: Settings) -> list[Evidence]:
        """The quick read that every file gets."""
        transcripts = self.adapter.describe(list(files), settings)
        return [
            self.plain(transcript, files[transcript.path])
            for transcript in self._with_folders(transcripts, settings)
        ]

    def _with_folders(self, transcripts: list[Transcript], settings: Settings) -> list[Transcript]:
        """A transcript that names no folder gets the one that its client knows for its session."""
        if all(transcript.cwds for transcript in transcripts):
            return transcripts
        sessions = self.adapter.sessions(transcripts, settings.without_warnings())
        cwds = {id(t): (s.cwd,) for s in sessions if s.cwd for t in s.transcripts if not t.cwds}
        return [replace(t, cwds=cwds[id(t)]) if id(t) in cwds else t for t in transcripts]

    def part_of(self, transcript: Transcript) -> str:
        """Files with equal parts are copies. Two stores of a session may use one file name."""
        return os.sep.join(transcript.path.rsplit(os.sep, 2)[1:])

    def examine(
        self, items: Sequence[Evidence], pattern: str, settings: Settings
    ) -> list[Evidence]:
        """Read `items` again, hashing each and searching it for `pattern`."""
        files = [item for item in items if _is_one_file(item)]
        readings = [(item, read) for item, read, _ in reread(files, _Nothing, pattern, settings)]
        readings += [
            (item, self._read_stored(item.transcript, pattern, settings))
            for item in items
            if not _is_one_file(item)
        ]
        return [_with_hash(item, reading) for item, reading in readings]

    def _read_stored(self, transcript: Transcript, pattern: str, settings: Settings) -> Reading:
        """Covers the session's own records alone: its database also holds credentials."""
        before = transcript.reading
        digest, search, matched = hashlib.sha256(), re.compile(pattern.encode()).search, False
        try:
            for records in self.adapter.raw(transcript, settings):
                digest.update(records)
                matched = matched or search(records) is not None
        except (OSError, ValueError) as error:
            return replace(before, faults=Faults(error=type(error).__name__))
        stamp = before.stamp and current_stamp(transcript.path)
        now = replace(before, stamp=stamp, sha256=digest.hexdigest(), matched=matched)
        return _compared(before, now)

    def spawners(self, sessions: Sequence[Session], settings: Settings) -> dict[str, str]:
        """By id, the parents of subagents that `Session.parent_id` does not name exactly."""
        return {}

    def plain(self, transcript: Transcript, root: Root, details: Details = NO_DETAILS) -> Evidence:
        return Evidence(
            transcript,
            root,
            _CATEGORIES[transcript.kind],
            (transcript.session_id,) if transcript.session_id else (),
            transcript.cwds,
            main_session_id=transcript.session_id if transcript.agent_id else None,
            part=self.part_of(transcript),
            details=details,
        )


def _is_one_file(item: Evidence) -> bool:
    transcript = item.transcript
    return transcript.reading.stamp is not None and transcript.path.endswith(
        (".jsonl", ".jsonl.zst")
    )


def _with_hash(item: Evidence, again: Reading) -> Evidence:
    """What the survey found still holds, unless the second read says otherwise."""
    reading = item.transcript.reading
    if reading.status not in (Status.UNSTABLE, Status.READ_ERROR):
        faults = reading.faults if again.sha256 else again.faults
        reading = replace(reading, faults=faults, sha256=again.sha256, matched=again.matched)
    return replace(item, transcript=replace(item.transcript, reading=reading))


def reread(
    items: Sequence[Evidence], facts: type[F], pattern: str, settings: Settings
) -> list[tuple[Evidence, Reading, F]]:
    """Scan files once more, with a hash. One that changed since the survey counts as unstable."""
    paths = [item.transcript.path for item in items]
    summaries = scan_files(paths, facts, settings, sha256=True, pattern=pattern)
    return [
        (item, _compared(item.transcript.reading, reading), folded)
        for item, (reading, folded) in zip(items, summaries, strict=True)
    ]


def _compared(before: Reading, now: Reading) -> Reading:
    if before.stamp == now.stamp:
        return now
    return replace(now, sha256=None, faults=replace(now.faults or Faults(), changed=True))


def event_counts(types: Mapping[str, int], known: Sequence[str], records: int) -> dict[str, int]:
    """Counts by record type. A type's name is transcript text, so only known ones are kept."""
    counts = {name: types.get(name, 0) for name in known}
    return without_zeros({**counts, "other": records - sum(counts.values())})


def without_zeros(counts: Mapping[str, int]) -> dict[str, int]:
    return {name: count for name, count in counts.items() if count > 0}


def examiner_for(client: Client) -> Examiner:
    kind: type[Examiner] = offered(client, Ability.EXAMINER) or Examiner
    return kind(ADAPTERS[client])
