"""Remembers what each file was found to hold, so that only changed files are read again.

There is one private cache file for each client and scope. It is only ever a saving: one that is
missing, damaged, from another version or unwritable is passed over in silence.
"""

import contextlib
import os
import time
import zlib
from collections.abc import Sequence

import msgspec
from msgspec import Struct

from recover_fast.clients.base import Adapter
from recover_fast.model import Stamp, Transcript
from recover_fast.system import writer
from recover_fast.system.files import current_stamp, read_regular
from recover_fast.system.limits import GIB
from recover_fast.system.native import VERSION
from recover_fast.system.settings import Settings

_FILES_KEPT = 64
_SECOND = 1_000_000_000

_Stamps = tuple[Stamp | None, ...]


class _Stored(Struct, array_like=True):
    key: bytes
    started_ns: int
    """When the run that wrote this began to look at the files."""
    transcripts: list[Transcript]
    stamps: dict[str, _Stamps]
    """Of a file and its companions. Left out where the file's own reading says it all."""


def describe_cached(
    adapter: Adapter, paths: Sequence[str], scope: str, settings: Settings
) -> list[Transcript]:
    """`adapter.describe`, for the files that are not as they were last time."""
    if settings.cache_folder is None:
        return adapter.describe(paths, settings)
    key = os.fsencode(repr((VERSION, Transcript.__struct_fields__, settings.limits, scope)))
    file = os.path.join(settings.cache_folder, "scans", f"{adapter.client}-{zlib.crc32(key):08x}")
    fresh = _Stored(key, time.time_ns(), [], {})
    if not adapter.stamps_itself:
        fresh.stamps = {path: stamps for path in paths if (stamps := _stamps(adapter, path))}
    stored = _load(file, key)
    if stored is not None:
        fresh.transcripts = _still_true(stored, set(paths), adapter, fresh.stamps)
        known = {transcript.path for transcript in fresh.transcripts}
        paths = [path for path in paths if path not in known]
    reused = len(fresh.transcripts)
    if paths:
        fresh.transcripts += adapter.describe(paths, settings)
    if stored is None or not reused == len(stored.transcripts) == len(fresh.transcripts):
        _save(file, fresh)
    return fresh.transcripts


def _stamps(adapter: Adapter, path: str) -> _Stamps | None:
    companions = adapter.companions(path)
    return None if companions is None else tuple(map(current_stamp, (path, *companions)))


def _still_true(
    stored: _Stored, paths: set[str], adapter: Adapter, stamps: dict[str, _Stamps]
) -> list[Transcript]:
    def is_settled(stamp: Stamp | None) -> bool:
        # A second write within one tick of the file system's clock would leave the same stamp.
        tick = _SECOND // 20 if stamp and stamp.ctime_ns % (_SECOND // 100) else 2 * _SECOND
        return stamp is None or stamp.ctime_ns + tick < stored.started_ns

    def is_unchanged(transcript: Transcript) -> bool:
        path, reading = transcript.path, transcript.reading
        if reading.faults and (reading.faults.error or reading.faults.changed):
            return False
        if adapter.stamps_itself:
            return is_settled(reading.stamp) and reading.stamp == current_stamp(path)
        now = stamps.get(path)
        return now is not None and now == stored.stamps.get(path) and all(map(is_settled, now))

    stale = {t.path for t in stored.transcripts if t.path not in paths or not is_unchanged(t)}
    return [t for t in stored.transcripts if t.path not in stale]


def _load(file: str, key: bytes) -> _Stored | None:
    with contextlib.suppress(OSError, msgspec.DecodeError):
        data = memoryview(read_regular(file, 4 * GIB).data)
        if data[:4] == _checksum(data[4:]):
            stored = msgspec.msgpack.decode(data[4:], type=_Stored)
            return stored if stored.key == key else None
    return None


def _save(file: str, stored: _Stored) -> None:
    # A file name that is not UTF-8 cannot be stored, and a number in a transcript may not fit.
    with contextlib.suppress(OSError, UnicodeEncodeError, OverflowError):
        if writer.can_write_here():
            data = msgspec.msgpack.encode(stored)
            writer.replace_disposable(file, (_checksum(data), data), keep_newest=_FILES_KEPT)


def _checksum(data: bytes | memoryview) -> bytes:
    return zlib.crc32(data).to_bytes(4)
