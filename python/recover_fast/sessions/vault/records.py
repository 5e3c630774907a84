"""A row of the manifest: one session as it was archived at one time."""

import json
import zlib
from datetime import datetime
from enum import StrEnum

import msgspec
from msgspec import Struct

from recover_fast.clients.common.places import is_place
from recover_fast.clients.keeping import Role
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Kind, Stamp
from recover_fast.system.documents import compact_json

FORMAT = 1

_CHECKSUM = b',"crc32":"%08x"}'
_CHECKSUM_BYTES = len(_CHECKSUM % 0)


class Format(StrEnum):
    JSONL = "jsonl"
    JSON = "json"
    ROWS = "sqlite-keys"
    """The session's rows or entries, and not the file that they are in."""
    TEXT = "raw-text"


class Member(Struct, frozen=True, omit_defaults=True, gc=False):
    path: str
    place: str
    """Its path in a home where nothing was moved."""
    role: Role
    format: Format
    size: int
    events: int
    sha256: str
    stamp: Stamp | None = None
    shared: bool = False
    """Other sessions use the file too."""
    gone: bool = False
    """It had left the disk, and is carried over from an earlier row."""


class Stats(Struct, frozen=True, gc=False):
    total_events: int
    archive_size: int
    files: list[Member]


class Summary(Struct, frozen=True, gc=False):
    """What a listing shows of a conversation, so that it needs no stored bytes."""

    id: str
    kind: Kind
    title: str | None
    cwds: tuple[str, ...]
    started_at: datetime | None
    updated_at: datetime | None
    bytes: int
    records: int
    place: str
    parent_id: str | None
    forked_from: str | None


class Record(Struct, frozen=True, kw_only=True, gc=False):
    format: int = FORMAT
    stable_key: str
    tool: str
    client: Client
    project: str | None
    session_id: str
    started_at: datetime | None
    last_activity: datetime | None
    archived_at: datetime
    source_paths: list[str]
    total_source_size: int
    archive_path: str | None = None
    archive_path_rel: str | None = None
    archive_sha256: str | None = None
    stats: Stats
    sessions: list[Summary]
    aliases: list[str]
    needs: list[str]
    batch: str = ""
    """The name of the file in `rows/` that has its second copy."""

    @property
    def members(self) -> list[Member]:
        return self.stats.files

    @property
    def contents(self) -> set[tuple[str, str]]:
        """The same for two rows that hold the same version of a session."""
        return {(m.place, m.sha256) for m in self.members if m.role is not Role.INDEX}


class _Versioned(Struct):
    format: int


_DECODER = msgspec.json.Decoder(Record)


def to_line(record: Record) -> bytes:
    fields = compact_json(record).rstrip()[:-1]
    return fields + _CHECKSUM % zlib.crc32(fields) + b"\n"


def from_line(line: bytes) -> Record | None:
    """None if it is damaged."""
    if line[-_CHECKSUM_BYTES:] != _CHECKSUM % zlib.crc32(line[:-_CHECKSUM_BYTES]):
        return None
    try:
        try:
            record = _DECODER.decode(line)
        except msgspec.DecodeError:  # A file name that is not UTF-8, or a later format.
            fields = json.loads(line)
            _require_known(msgspec.convert(fields, _Versioned).format)
            record = msgspec.convert(fields, Record)
    except (ValueError, RecursionError):
        return None
    _require_known(record.format)
    places = [record.archive_path_rel or "-", record.batch, *(m.place for m in record.members)]
    return record if is_place("/".join([*places, *(s.place for s in record.sessions)])) else None


def _require_known(format: int) -> None:
    if format != FORMAT:
        raise RecoverFastError(
            "vault_format_unknown",
            "The vault was written by a newer recover-fast.",
            "Upgrade recover-fast.",
        )
