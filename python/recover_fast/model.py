"""The values that every layer shares."""

from datetime import datetime
from enum import StrEnum

from msgspec import Struct


class Client(StrEnum):
    CLAUDE_CODE = "claude-code"
    CODEX = "codex"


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


class Reading(Struct, frozen=True, array_like=True, gc=False):
    """What one read of a source established, whichever client wrote it."""

    stamp: Stamp | None
    """Taken before the first byte; None if the file could not be opened."""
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
        if self.faults is not None and self.faults.changed:
            return Status.UNSTABLE
        return self.parse_status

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

    @property
    def cwd(self) -> str | None:
        return self.cwds[0] if self.cwds else None
