"""The desktop app's session metadata. Its layout varies, so records are known by their keys."""

import errno
import hashlib
import os
import re
from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Any

from msgspec import Struct

from recover_fast.system.files import read_regular
from recover_fast.system.limits import RecoveryLimits
from recover_fast.system.loose_json import load_json

_CONTEXT_KEYS = frozenset({"cwd", "originCwd", "title", "completedTurns", "transcriptUnavailable"})
_ID_KEYS = ("cliSessionId", "sessionId", "session_id", "id")
# A local agent's folder holds a whole Claude Code home, sign-in included.
_CREDENTIAL_FILES = frozenset({".credentials.json", "credentials.json", ".claude.json"})
_CONTROL = re.compile(r"[\x00-\x1f\x7f]")


class MetadataStatus(StrEnum):
    OK = "ok"
    SIZE_LIMIT = "size_limit"
    READ_ERROR = "read_error"
    INVALID_JSON = "invalid_json"
    RECORD_LIMIT = "record_limit"
    GLOBAL_RECORD_LIMIT = "global_record_limit"
    STRUCTURAL_PARTIAL = "structural_partial"
    INVALID_SCHEMA = "invalid_schema"


class StorageRoute(StrEnum):
    THIRD_PARTY = "claude-3p-storage"
    CLAUDE = "claude-storage"
    USER_SUPPLIED = "user-supplied-storage"


class MetadataRecord(Struct, frozen=True, gc=False):
    session_id: str | None
    title: str | None
    cwd: str | None
    origin_cwd: str | None
    model: str | None
    created_at: str | int | None
    updated_at: str | int | None
    completed_turns: int | None
    archived: bool | None
    transcript_unavailable: bool | None

    @property
    def cwds(self) -> tuple[str, ...]:
        return tuple(filter(None, (self.cwd, self.origin_cwd)))


class MetadataFile(Struct, frozen=True):
    path: str
    root: str
    status: MetadataStatus
    size: int
    records: tuple[MetadataRecord, ...] = ()
    stable: bool = True
    sha256: str | None = None
    matched: bool = False

    @property
    def storage_route(self) -> StorageRoute:
        parts = self.root.split(os.sep)
        if "Claude-3p" in parts:
            return StorageRoute.THIRD_PARTY
        return StorageRoute.CLAUDE if "Claude" in parts else StorageRoute.USER_SUPPLIED


def is_metadata(path: str) -> bool:
    return path.endswith(".json") and os.path.basename(path) not in _CREDENTIAL_FILES


def read_metadata(
    path: str, root: str, size: int, limits: RecoveryLimits, pattern: str | None = None
) -> MetadataFile:
    """With a `pattern`, the file is also hashed and searched."""
    try:
        contents = read_regular(path, limits.metadata_file_bytes)
        document = load_json(contents.data)
    except OSError as error:
        too_large = error.errno == errno.EFBIG
        status = MetadataStatus.SIZE_LIMIT if too_large else MetadataStatus.READ_ERROR
        return MetadataFile(path, root, status, size)
    except ValueError:
        return MetadataFile(path, root, MetadataStatus.INVALID_JSON, size, stable=contents.stable)
    reader = _Reader(limits, id_optional=os.path.basename(path).startswith("local_"))
    status, records = reader.records(document)
    digest, matched = None, False
    if pattern is not None:
        digest = hashlib.sha256(contents.data).hexdigest() if contents.stable else None
        matched = re.search(pattern.encode(), contents.data) is not None
    return MetadataFile(path, root, status, size, records, contents.stable, digest, matched)


class _Reader:
    def __init__(self, limits: RecoveryLimits, *, id_optional: bool) -> None:
        self._limits = limits
        self._id_optional = id_optional
        self._violated = False

    def records(self, document: object) -> tuple[MetadataStatus, tuple[MetadataRecord, ...]]:
        found: dict[MetadataRecord, None] = {}
        for item in self._objects(document):
            if _CONTEXT_KEYS.isdisjoint(item):
                continue
            if not self._id_optional and item.keys().isdisjoint(_ID_KEYS):
                continue
            record = self._record(item)
            if record is None or record in found:
                continue
            if len(found) == self._limits.metadata_file_records:
                return MetadataStatus.RECORD_LIMIT, tuple(found)
            found[record] = None
        if not self._violated:
            return MetadataStatus.OK, tuple(found)
        status = MetadataStatus.STRUCTURAL_PARTIAL if found else MetadataStatus.INVALID_SCHEMA
        return status, tuple(found)

    def _objects(self, document: object) -> Iterator[dict[str, Any]]:
        level = [document] if isinstance(document, dict | list) else []
        for _ in range(self._limits.metadata_depth):
            yield from (item for item in level if isinstance(item, dict))
            level = [
                child
                for item in level
                for child in (item.values() if isinstance(item, dict) else item)
                if isinstance(child, (dict, list))
            ]
            if not level:
                return
        self._violated = True

    def _record(self, item: dict[str, Any]) -> MetadataRecord | None:
        def field(is_valid: Callable[[object], bool], *keys: str) -> Any:
            for key in keys:
                value = item.get(key)
                if value is not None and value != "":
                    if is_valid(value):
                        return value
                    self._violated = True
            return None

        values = (
            field(self._is_label, *_ID_KEYS),
            field(self._is_label, "title", "name"),
            field(self._is_path, "cwd", "workingDirectory"),
            field(self._is_path, "originCwd"),
            field(self._is_label, "model", "modelName"),
            field(self._is_time, "createdAt"),
            field(self._is_time, "lastActivityAt", "updatedAt"),
            field(_is_count, "completedTurns"),
            field(_is_flag, "isArchived", "archived"),
            field(_is_flag, "transcriptUnavailable"),
        )
        return MetadataRecord(*values) if any(value is not None for value in values) else None

    def _is_label(self, value: object) -> bool:
        return _is_text(value, self._limits.metadata_label_chars)

    def _is_path(self, value: object) -> bool:
        return _is_text(value, self._limits.metadata_path_chars)

    def _is_time(self, value: object) -> bool:
        return _is_count(value) or _is_text(value, self._limits.metadata_time_chars)


def _is_text(value: object, limit: int) -> bool:
    return isinstance(value, str) and len(value) <= limit and not _CONTROL.search(value)


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 1 << 63


def _is_flag(value: object) -> bool:
    return isinstance(value, bool)
