"""What every client's reader is given, gives back, and may use."""

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import datetime
from functools import cache, reduce
from operator import getitem
from typing import Any, TypeVar, cast

import msgspec
from msgspec import Struct

from recover_fast.clients.common.tree import Tree
from recover_fast.model import Event, EventKind, Image, Reading
from recover_fast.system.files import read_regular
from recover_fast.system.folds import Facts
from recover_fast.system.layout import LaidOutStream
from recover_fast.system.loose_json import load_json
from recover_fast.system.native import Query, RecordStream
from recover_fast.system.settings import Settings

T = TypeVar("T")

_BASE64_KEYS = frozenset(("data", "base64", "image_url", "inlineData"))
_BASE64_FROM = 256
_WORTH_READING_AHEAD = 32 << 20
_MISFITS_DROPPED = 4


class Conversation(Struct, frozen=True):
    events: Iterable[Event]
    tree: Tree | None = None
    """Complete before the first event is read. None if nothing was ever abandoned."""


class Inherited(Struct, frozen=True):
    """The start of another session's file, which a fork points at and does not copy."""

    name: str
    size: int
    chunks: Callable[[], Iterable[bytes]]


class ReadContext:
    """Reads records for a reader, and collects what went wrong without stopping it."""

    def __init__(self, settings: Settings, query: Query | None = None) -> None:
        self.settings = settings
        self.query = query
        """During a search, only the events that may match this are wanted."""
        self.wants_branches = True
        """If not, a reader may save itself finding them, and put every event on node 0."""
        self.wants_copies = True
        """If not, `details` may lack the files and outputs that the client stored once more."""
        self.unknown_records: Counter[str] = Counter()
        self.unreadable: Counter[str] = Counter()
        """Known kinds of content that give no event, such as encrypted reasoning."""
        self.warnings: list[str] = []

    def warn(self, path: str, problem: str) -> None:
        """`problem` must not quote the transcript."""
        if (warning := f"{path}: {problem}") not in self.warnings:
            self.warnings.append(warning)
            self.settings.warn(warning)

    def failed(self, path: str, error: OSError | ValueError | MemoryError) -> None:
        reason = error.strerror if isinstance(error, OSError) else None
        if isinstance(error, MemoryError):
            reason = "out of memory; free some, or lower limits.line_bytes to skip long lines"
        self.warn(path, f"could not be read: {reason or error}")

    def unknown(self, record_type: object) -> None:
        """Count a record of a type that the reader does not know."""
        self.unknown_records[str(record_type)[:64]] += 1

    def misshapen(self, path: str) -> None:
        """Count a record that was skipped because its fields have the wrong types."""
        self.unknown("(unexpected shape)")
        self.warn(path, "records or fields of an unexpected shape were skipped")

    def records(
        self,
        path: str,
        shape: type[T],
        facts: type[Facts] = Facts,
        *,
        query: Query | None = None,
        unread: tuple[str, ...] = (),
        lenient: bool = False,
    ) -> Iterator[tuple[int, T]]:
        """Stream a JSON Lines file as (record number, record). See `RecordStream`.

        Damaged lines are salvaged, and records that do not fit `shape` are skipped, with a
        warning. So declare loosely whatever the reader can do without. With `lenient`, a field
        of the wrong type costs only itself.
        """
        decoder: msgspec.json.Decoder[T] = _decoder(cast(Any, shape))
        stream: RecordStream | LaidOutStream
        if query is None and os.path.getsize(path) >= _WORTH_READING_AHEAD:
            stream = LaidOutStream(path, facts, self.settings, unread=unread, layout=False)
        else:
            stream = RecordStream(path, facts, self.settings, query=query, unread=unread)
        for lines, numbers, *_ in stream:
            if self.settings.checkpoint:
                self.settings.checkpoint()
            try:
                records = decoder.decode_lines(lines)
            except (msgspec.DecodeError, RecursionError):
                yield from self._one_by_one(path, decoder, lines, numbers, lenient)
                continue
            del lines  # A long line is held in one form at a time, and not beside the next.
            yield from zip(numbers, records, strict=True)
            del records
        self.report(path, stream.reading())

    def side_text(self, path: str, inside: str) -> str | None:
        """The text of a file that a transcript points at, unless that leads out of `inside`."""
        real = os.path.realpath(path) if "\0" not in path else ""
        if not real.startswith(os.path.join(os.path.realpath(inside), "")):
            return None
        try:
            return read_regular(real, self.settings.limits.line_bytes).data.decode(errors="replace")
        except OSError:
            return None

    def _one_by_one(
        self,
        path: str,
        decoder: msgspec.json.Decoder[T],
        lines: bytes,
        numbers: list[int],
        lenient: bool,
    ) -> Iterator[tuple[int, T]]:
        for number, line in zip(numbers, lines.split(b"\n"), strict=False):
            try:
                record = decoder.decode(line)
            except (msgspec.DecodeError, RecursionError):
                self.misshapen(path)
                if lenient and (rest := _without_misfits(line, decoder)) is not None:
                    yield number, rest
            else:
                yield number, record

    def report(self, path: str, reading: Reading) -> None:
        """Warn of whatever kept a read from being clean."""
        if reading.faults and (trouble := reading.faults.trouble):
            self.warn(path, trouble)


def tool_call(
    time: datetime | None, tool: str | None, call_id: str | None, arguments: Any
) -> Event:
    return Event(EventKind.TOOL_CALL, time, text_of(arguments), tool, call_id, arguments=arguments)


def decoded_arguments(arguments: Any) -> Any:
    """A call's arguments, which some clients keep as the JSON text that the model wrote."""
    if isinstance(arguments, str) and arguments.lstrip().startswith("{"):
        with suppress(ValueError):
            return load_json(arguments.encode())
    return arguments


def text_of(value: Any) -> str:
    """The values inside decoded JSON, one a line, without keys or embedded files."""
    if isinstance(value, str):
        return value
    texts: list[str] = []
    if isinstance(value, dict):  # Most are a few strings.
        for key, member in value.items():
            if not isinstance(member, str):
                break
            if len(member) < _BASE64_FROM or not _is_embedded_file(key, member):
                texts.append(member)
        else:
            return "\n".join(texts)
        texts.clear()
    pending = [value]
    while pending:
        item = pending.pop()
        if isinstance(item, dict):
            pending += [v for key, v in reversed(item.items()) if not _is_embedded_file(key, v)]
        elif isinstance(item, list):
            pending += reversed(item)
        elif isinstance(item, str):
            texts.append(item)
        elif item is not None:
            texts.append(msgspec.json.encode(item).decode())
    return "\n".join(texts)


def image_from_url(url: str) -> Image | None:
    """The image in a `data:` URL, or on the web."""
    if url.startswith(("https://", "http://")):
        return Image("", "", url)
    head, marker, data = url.partition(";base64,")
    return Image(head[5:], data) if marker and head.startswith("data:") else None


def _without_misfits(line: bytes, decoder: msgspec.json.Decoder[T]) -> T | None:
    """The record less its few fields of the wrong type, which msgspec names one at a time."""
    lax = _decoder(cast(Any, decoder.type), strict=False)  # To this one, "1" and 1.0 are 1.
    with suppress(ValueError, msgspec.DecodeError, RecursionError, LookupError, TypeError):
        for _ in range(_MISFITS_DROPPED + 1):
            try:
                return cast(T, lax.decode(line))
            except msgspec.ValidationError as error:
                place = re.findall(r"\.(\w+)|\[(\d+)\]", str(error).partition(" - at `$")[2])
            *outer, last = (name or int(index) for name, index in place)
            record = msgspec.json.decode(line)
            del reduce(getitem, outer, record)[last]
            line = msgspec.json.encode(record)
    return None


def _is_embedded_file(key: str, value: Any) -> bool:
    return (
        isinstance(value, str)
        and len(value) >= _BASE64_FROM
        and (key in _BASE64_KEYS or value.startswith("data:"))
        and " " not in value
    )


@cache
def _decoder(shape: Any, *, strict: bool = True) -> msgspec.json.Decoder[Any]:
    return msgspec.json.Decoder(shape, strict=strict)
