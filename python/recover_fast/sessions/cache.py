"""Remembers what each file was found to hold, so that only changed files are read again.

There is one private cache file for each client and scope. It is only ever a saving: one that is
missing, damaged, from another version or unwritable is passed over in silence.
"""

import contextlib
import os
import struct
import time
import zlib
from collections.abc import Callable, Iterable, Iterator

import msgspec
from msgspec import Struct

from recover_fast.clients.base import Adapter, IdTest, PlainLogAdapter
from recover_fast.model import Client, Stamp, Transcript
from recover_fast.system import writer
from recover_fast.system.files import current_stamp, read_regular
from recover_fast.system.limits import GIB
from recover_fast.system.native import VERSION
from recover_fast.system.settings import Settings

_FILES_KEPT = 64
_FRAME = struct.Struct("<QI")
_SECOND = 1_000_000_000

Receiver = Callable[[list[Transcript]], None]
_Stamps = tuple[Stamp | None, ...]


class _Header(Struct, array_like=True):
    """A cache file is this and then batches of transcripts, each in a frame with a checksum."""

    key: bytes
    started_ns: int
    """When the run that wrote this began to look at the files."""
    stamps: dict[str, _Stamps]
    """Of each file and its companions. Empty where a transcript's own stamp says it all."""


def describe_cached(
    adapter: Adapter,
    paths: Iterable[str],
    scope: str,
    settings: Settings,
    receive: Receiver,
    is_wanted: IdTest | None = None,
) -> None:
    """Hand over the transcripts in `paths`, reading only the files that changed since last time.

    With `is_wanted`, only those sessions are read from a database, and it is not remembered.
    """

    def to_read_whole(paths: Iterable[str]) -> Iterable[str]:
        return _describe_some(adapter, paths, is_wanted, settings, receive) if is_wanted else paths

    if settings.cache_folder is None:
        _describe(adapter, to_read_whole(paths), settings, receive)
        return
    file, key = _place(settings.cache_folder, adapter.client, scope, settings)
    fresh = _Header(key, time.time_ns(), {})
    frames: list[bytes] = []
    if not isinstance(adapter, PlainLogAdapter):
        paths = list(paths)
        fresh.stamps = {path: stamps for path in paths if (stamps := _stamps(adapter, path))}

    def keep(batch: list[Transcript]) -> None:
        # A file name that is not UTF-8 cannot be stored, and a number in a transcript may not fit.
        with contextlib.suppress(UnicodeEncodeError, OverflowError):
            frames.extend(_frame(batch))
        receive(batch)

    if (stored := _load(file, key)) is None:
        paths = to_read_whole(paths)
    else:
        (header, known), paths = stored, list(paths)
        stale = _stale_paths(known, header, adapter, fresh.stamps)
        unchanged = {transcript.path for transcript in known}.intersection(paths) - stale
        reused = [transcript for transcript in known if transcript.path in unchanged]
        paths = to_read_whole([path for path in paths if path not in unchanged])
        if not paths and (is_wanted or len(reused) == len(known)):
            receive(reused)
            return
        keep(reused)
    _describe(adapter, paths, settings, keep)
    _save(file, fresh, frames)


def remembered(client: Client, scope: str, settings: Settings) -> list[Transcript]:
    """What the last run found, whether or not it still holds."""
    folder = settings.cache_folder
    stored = _load(*_place(folder, client, scope, settings)) if folder else None
    return stored[1] if stored else []


def _place(folder: str, client: Client, scope: str, settings: Settings) -> tuple[str, bytes]:
    key = os.fsencode(repr((VERSION, Transcript.__struct_fields__, settings.limits, scope)))
    return os.path.join(folder, "scans", f"{client}-{zlib.crc32(key):08x}"), key


def _describe(
    adapter: Adapter, paths: Iterable[str], settings: Settings, receive: Receiver
) -> None:
    if isinstance(adapter, PlainLogAdapter):
        adapter.describe_in_batches(paths, settings, receive)
    else:
        receive(adapter.describe(list(paths), settings))


def _describe_some(
    adapter: Adapter, paths: Iterable[str], is_wanted: IdTest, settings: Settings, receive: Receiver
) -> list[str]:
    """Gives the paths that cannot be read in part."""
    rest = []
    for path in paths:
        if (some := adapter.describe_some(path, is_wanted, settings)) is None:
            rest.append(path)
        else:
            receive(some)
    return rest


def _stamps(adapter: Adapter, path: str) -> _Stamps | None:
    companions = adapter.companions(path)
    return None if companions is None else tuple(map(current_stamp, (path, *companions)))


def _stale_paths(
    known: list[Transcript], stored: _Header, adapter: Adapter, stamps: dict[str, _Stamps]
) -> set[str]:
    stamps_itself = isinstance(adapter, PlainLogAdapter)

    def is_settled(stamp: Stamp | None) -> bool:
        # A second write within one tick of the file system's clock would leave the same stamp.
        tick = _SECOND // 20 if stamp and stamp.ctime_ns % (_SECOND // 100) else 2 * _SECOND
        return stamp is None or stamp.ctime_ns + tick < stored.started_ns

    def is_unchanged(transcript: Transcript) -> bool:
        path, reading = transcript.path, transcript.reading
        if reading.faults and (reading.faults.error or reading.faults.changed):
            return False
        if stamps_itself:
            return is_settled(reading.stamp) and reading.stamp == current_stamp(path)
        now = stamps.get(path)
        return now is not None and now == stored.stamps.get(path) and all(map(is_settled, now))

    return {transcript.path for transcript in known if not is_unchanged(transcript)}


def _load(file: str, key: bytes) -> tuple[_Header, list[Transcript]] | None:
    with contextlib.suppress(OSError, ValueError, struct.error, msgspec.DecodeError):
        first, *batches = _payloads(memoryview(read_regular(file, 4 * GIB).data))
        header = msgspec.msgpack.decode(first, type=_Header)
        if header.key == key:
            decode = msgspec.msgpack.Decoder(list[Transcript]).decode
            return header, [transcript for batch in batches for transcript in decode(batch)]
    return None


def _save(file: str, header: _Header, frames: list[bytes]) -> None:
    with contextlib.suppress(OSError, UnicodeEncodeError):
        if writer.can_write_here():
            writer.replace_disposable(file, (*_frame(header), *frames), keep_newest=_FILES_KEPT)


def _frame(value: object) -> tuple[bytes, bytes]:
    payload = msgspec.msgpack.encode(value)
    return _FRAME.pack(len(payload), zlib.crc32(payload)), payload


def _payloads(data: memoryview) -> Iterator[memoryview]:
    while data:
        length, checksum = _FRAME.unpack_from(data)
        payload, data = data[_FRAME.size :][:length], data[_FRAME.size + length :]
        if zlib.crc32(payload) != checksum:
            raise ValueError("A frame is damaged")
        yield payload
