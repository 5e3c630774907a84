"""The values that every layer shares."""

from datetime import datetime
from enum import StrEnum
from typing import Any

from msgspec import Struct


class Client(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"
    CURSOR = "cursor"
    CLINE = "cline"
    OPENCODE = "opencode"
    GEMINI_CLI = "gemini-cli"
    COPILOT = "copilot"
    VSCODE_COPILOT = "vscode-copilot"
    OPENCLAW = "openclaw"


class Kind(StrEnum):
    MAIN = "main"
    SUBAGENT = "subagent"
    OTHER = "other"


class Status(StrEnum):
    """How a read went. When several apply, the earliest here wins."""

    UNSTABLE = "unstable"
    READ_ERROR = "read_error"
    BOUNDED_PARTIAL = "bounded_partial"
    MALFORMED_PARTIAL = "malformed_partial"
    TRUNCATED_PARTIAL = "truncated_partial"
    EMPTY = "empty"
    STRUCTURAL_PARTIAL = "structural_partial"
    OK = "ok"


_OK = Status.OK  # Looking a member up on its class is slow, and this is asked of every file.


class DamageKind(StrEnum):
    TORN_TAIL = "torn-tail"
    NUL_FILL = "nul-fill"
    GLUED_RECORDS = "glued-records"
    STUB = "stub"
    INVALID_JSON = "invalid-json"
    INVALID_UTF8 = "invalid-utf8"
    TOO_DEEP = "too-deep"
    TOO_LONG = "too-long"


class Damage(Struct, frozen=True, gc=False):
    """A line that is not exactly one JSON value. Lines count from 1."""

    line: int
    kind: DamageKind


class Stamp(Struct, frozen=True, array_like=True, gc=False):
    """The parts of a file's status that change when the file does."""

    device: int
    inode: int
    size: int
    mtime_ns: int
    ctime_ns: int
    mode: int


_LIMIT_PASSED = {"too-long": "line_bytes", "too-deep": "json_depth"}


class Faults(Struct, frozen=True, gc=False):
    """Everything that kept a read from being clean."""

    error: str | None = None
    """Why the file could not be opened or read to its end."""
    changed: bool = False
    """The file was written, cut or replaced while it was being read."""
    bounded: bool = False
    """The limit on a file's bytes or records stopped the read."""
    bad_lines: int = 0
    """Lines that are not one valid JSON value, a torn tail included."""
    long_lines: int = 0
    torn_tail: bool = False
    """The last line has no newline and is one of `bad_lines`."""
    unterminated: bool = False
    """The last line has no newline, whether or not it parses."""
    violations: int = 0
    """Identity fields that had the wrong type or passed their cap."""
    damage: tuple[Damage, ...] = ()
    """The first damaged lines, at most 100."""

    @property
    def limit_passed(self) -> str | None:
        """The name in the config of a limit that kept records from being read."""
        if self.bounded:
            return "limits.file_bytes or limits.file_records"
        kinds = [DamageKind.TOO_LONG] if self.long_lines else [each.kind for each in self.damage]
        return next((f"limits.{_LIMIT_PASSED[k]}" for k in kinds if k in _LIMIT_PASSED), None)

    @property
    def trouble(self) -> str | None:
        """In words, why some of the conversation may be missing."""
        if self.error:
            return f"could not be read: {self.error}"
        if self.bounded:
            return "read only up to limits.file_bytes or limits.file_records"
        if self.damage:
            first = self.damage[0]
            if limit := _LIMIT_PASSED.get(first.kind):
                return f"line {first.line} is past limits.{limit}, and was skipped ({first.kind})"
            return f"damaged, first at line {first.line} ({first.kind}); whole records are kept"
        return "damaged; whole records are kept" if self.bad_lines else None


class Reading(Struct, frozen=True, array_like=True, gc=False):
    """What one read of a source established, whichever client wrote it."""

    stamp: Stamp | None
    """Taken before the first byte; None if the file could not be opened, and for rows."""
    bytes: int
    """Bytes read, after decompression."""
    lines: int
    """Lines that are not blank."""
    records: int
    """Whole JSON objects, those salvaged from damaged lines included."""
    faults: Faults | None = None
    sha256: str | None = None
    """Of the file as stored. Only on request, and only if all of it was read and none changed."""
    matched: bool = False
    """The pattern given to the scan occurs in a record."""

    @property
    def status(self) -> Status:
        if self.faults is None and self.bytes:
            return _OK
        return Status.UNSTABLE if self.faults and self.faults.changed else self.parse_status

    @property
    def parse_status(self) -> Status:
        """The status of the bytes that were read, leaving aside whether the file changed."""
        faults = self.faults
        if faults is not None:
            if faults.error is not None:
                return Status.READ_ERROR
            if faults.bounded:
                return Status.BOUNDED_PARTIAL
            if faults.long_lines or faults.bad_lines > faults.torn_tail:
                return Status.MALFORMED_PARTIAL
            if faults.unterminated:
                return Status.TRUNCATED_PARTIAL
            if faults.violations:
                return Status.STRUCTURAL_PARTIAL
        return Status.OK if self.bytes else Status.EMPTY


class Transcript(Struct, frozen=True, array_like=True, gc=False):
    """One stored piece of conversation: a file, or one session's rows in a database."""

    path: str
    client: Client | None
    """None for a file that no client's rules recognise."""
    kind: Kind
    reading: Reading
    session_id: str | None = None
    """A Claude Code subagent carries its main session's id; every other has its own."""
    agent_id: str | None = None
    cwds: tuple[str, ...] = ()
    """Every folder that the conversation ran in, the first one first."""
    tool_calls: int = 0
    started_at: datetime | None = None
    updated_at: datetime | None = None
    branch: str | None = None
    title: str | None = None
    parent_id: str | None = None
    """The session that spawned this subagent, where the transcript itself says so."""
    forked_from: str | None = None
    archived: bool = False
    origin: str | None = None
    """The id of its first message, which an unmarked fork shares with its original."""
    remote: str | None = None
    """Its repository's, as `host/path`. Only Codex records this and the commit that it began at."""
    commit: str | None = None

    @property
    def cwd(self) -> str | None:
        return self.cwds[0] if self.cwds else None

    @property
    def size(self) -> int:
        """Bytes as stored: a compressed file's compressed size, or those of a session's rows."""
        stamp = self.reading.stamp
        return stamp.size if stamp else self.reading.bytes


class Session(Struct, gc=False):
    """One conversation, however many files or stores hold it."""

    client: Client
    id: str
    """For a subagent that shares its main session's id, its agent id."""
    kind: Kind
    title: str | None
    cwd: str | None
    started_at: datetime | None
    updated_at: datetime | None
    bytes: int
    path: str
    archived: bool
    parent_id: str | None
    """The session that spawned this subagent."""
    forked_from: str | None
    transcripts: tuple[Transcript, ...]
    """The one at `path`, which is the one to read, comes first."""
    vault_key: str | None = None
    """Set if it is only in the vault. `path` is then where it would be restored to."""
    vault: str | None = None
    """The folder of that vault."""


class EventKind(StrEnum):
    USER = "user"
    """What a person typed, or the task given to a subagent."""
    ASSISTANT = "assistant"
    THOUGHT = "thought"
    TOOL_CALL = "tool_call"
    TOOL_RESULT = "tool_result"
    COMPACTION = "compaction"
    """Its text is the summary, where that can be read. Where the client says which turns it kept
    beside the summary, `details` is the first of their nodes."""
    SYSTEM = "system"
    """Whatever the client injected or reported: context, reminders, errors."""


class Image(Struct, frozen=True, gc=False):
    media_type: str
    base64: str
    url: str | None = None
    """For an image that was only linked to. The other fields are then empty."""


class Event(Struct, gc=False):
    """One step of a conversation, the same for every client."""

    kind: EventKind
    time: datetime | None = None
    text: str = ""
    """For a tool call, its argument values, one a line. Never base64, and never JSON keys."""
    tool: str | None = None
    call_id: str | None = None
    failed: bool = False
    arguments: Any = None
    """A tool call's input, decoded: usually a dict, for some tools a string."""
    details: Any = None
    """What else the client recorded about a tool's result, such as a diff, in its own shape."""
    images: tuple[Image, ...] = ()
    subagent: str | None = None
    """Set where a subagent's steps are stored inside its parent's transcript."""
    node: int = 0
    """Its place in the conversation's `Tree`. Node 0 is on every branch."""
    branch: int = 0
    """0 on the live branch, else the number of an abandoned one. It follows from `node`, so
    readers leave it alone."""
    cwd: str | None = None
    """The client's folder at that moment, where it records one with each step."""

    @property
    def rewound(self) -> bool:
        return self.branch > 0
