"""The typed face of the Rust scanner."""

import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from typing import Any, TypeVar, get_type_hints

import msgspec
from msgspec import Struct

from recover_fast import _native
from recover_fast.model import Reading
from recover_fast.system import odometer
from recover_fast.system.folds import Facts, Fold
from recover_fast.system.limits import MIB, ScanLimits
from recover_fast.system.settings import Settings

F = TypeVar("F", bound=Facts)

# msgspec recurses, so a record that is just within the limit on depth would not decode.
sys.setrecursionlimit(max(sys.getrecursionlimit(), 4 * ScanLimits().json_depth))

VERSION = _native.__version__
vector_level = _native.vector_level
Query = _native.Query
Postings = _native.Postings
decompress_zstd = _native.decompress_zstd
creation_time = _native.creation_time

words_of = _native.words_of
"""Lower-case runs of letters, digits, `_` and `-`, and each pair of Han characters."""

repair_json = _native.repair_json
"""Makes a JSON text acceptable to msgspec: drops a BOM, and turns each lone surrogate escape and
invalid UTF-8 sequence into U+FFFD."""


class _Request(Struct):
    folds: tuple[Fold, ...]
    record_marks: tuple[tuple[str, ...], ...]
    limits: ScanLimits
    sha256: bool
    pattern: str | None
    tail_bytes: int | None


def scan_files(
    paths: Sequence[str],
    facts: type[F],
    settings: Settings,
    *,
    sha256: bool = False,
    pattern: str | None = None,
    tail_bytes: int | None = None,
) -> list[tuple[Reading, F]]:
    """Validate and fold JSON Lines files, plain or `.zst`, on all cores. One result a path.

    `pattern` is a regular expression in the syntax of Rust's `regex` crate, without Unicode
    classes. It is tried on each record's raw bytes, escapes and all, and sets `Reading.matched`.
    With `tail_bytes`, of a plain file only the lines that start so near its end are read.
    """
    results: list[Any] = [None] * len(paths)

    def receive(_: Sequence[str], batch: list[tuple[int, Reading, F]]) -> None:
        for index, reading, folded in batch:
            results[index] = reading, folded

    scan_in_batches(
        paths, facts, settings, receive, sha256=sha256, pattern=pattern, tail_bytes=tail_bytes
    )
    return results


def scan_in_batches(
    paths: Iterable[str],
    facts: type[F],
    settings: Settings,
    receive: Callable[[Sequence[str], list[tuple[int, Reading, F]]], None],
    *,
    sha256: bool = False,
    pattern: str | None = None,
    tail_bytes: int | None = None,
    checked: type[F] | None = None,
) -> None:
    """`scan_files`, which begins while `paths` are still being found.

    `receive` is given all the paths, and summaries by index while other files are being read.
    `checked` is a subclass of `facts` to fold instead. Its further values are not decoded.
    """
    decoder = _decoder(facts)
    request = _Request(
        _folds(checked or facts), facts.record_marks, settings.limits, sha256, pattern, tail_bytes
    )

    found: list[str] = []

    def noted() -> Iterator[str]:
        for path in paths:
            found.append(path)
            yield path

    def decode(summaries: bytes, files_done: int, bytes_read: int) -> None:
        receive(found, decoder.decode(summaries))
        if settings.progress:
            settings.progress(files_done, len(found), bytes_read)

    _native.scan(noted(), msgspec.msgpack.encode(request), decode)


class FileFilter:
    """Tells whether a file's raw bytes leave room for a match. It reads each only once."""

    def __init__(self, query: _native.Query, settings: Settings) -> None:
        self._filter = _native.FileFilter(query, settings.limits.file_bytes)
        self._progress = settings.progress

    def start(self, paths: Sequence[str]) -> None:
        """Has the other cores begin on these, ahead of any that are waiting."""
        self._filter.start(paths)

    def verdicts(self, paths: Sequence[str]) -> list[bool]:
        def watch(files_done: int, bytes_read: int) -> None:
            if self._progress:
                self._progress(files_done, len(paths), bytes_read)

        return self._filter.verdicts(paths, watch)


class StreamRequest(Struct):
    record_marks: tuple[tuple[str, ...], ...]
    limits: ScanLimits
    layout: bool
    repair: bool
    unread: tuple[str, ...]


class RecordStream:
    """The whole records of a JSON Lines file, plain or `.zst`, a batch at a time.

    A batch is its records, one a line, and their numbers in the file, counted from 0. `repair`
    is as `repair_json`. With a `query`, records that cannot match it are left out. A string at one
    of the `unread` paths, such as `content[].text`, comes empty, which spares its decoding. Raises
    OSError if the file cannot be opened.
    """

    def __init__(
        self,
        path: str,
        facts: type[Facts],
        settings: Settings,
        *,
        repair: bool = True,
        query: _native.Query | None = None,
        unread: tuple[str, ...] = (),
    ) -> None:
        request = StreamRequest(
            facts.record_marks, settings.limits, layout=False, repair=repair, unread=unread
        )
        self._stream = _native.RecordStream(path, msgspec.msgpack.encode(request), query)

    def __iter__(self) -> Iterator[tuple[bytes, list[int]]]:
        def counted(batch: tuple[bytes, list[int]]) -> tuple[bytes, list[int]]:
            odometer.add(len(batch[0]))
            return batch

        # A generator would keep a long line alive while it is worked on and the next is read.
        return map(counted, iter(self._stream.next_batch, None))

    def reading(self) -> Reading:
        """How the read has gone so far."""
        return msgspec.msgpack.decode(self._stream.reading(), type=Reading)


def stored_records(path: str, facts: type[Facts], settings: Settings) -> Iterator[bytes]:
    """The whole records of a JSON Lines file, byte for byte, in runs of lines."""
    return (lines for lines, _ in RecordStream(path, facts, settings, repair=False))


def text_pieces(path: str) -> Iterator[bytes]:
    """Every byte of a file, decompressed if it is a `.zst`, in pieces. Raises OSError."""
    stream = _native.TextStream(path)
    while piece := stream.read(MIB):
        odometer.add(len(piece))
        yield piece


@cache
def _folds(facts: Any) -> tuple[Fold, ...]:
    hints = get_type_hints(facts, include_extras=True)
    return tuple(hints[name].__metadata__[0] for name in facts.__struct_fields__)


@cache
def _decoder(facts: Any) -> msgspec.msgpack.Decoder[Any]:
    return msgspec.msgpack.Decoder(list[tuple[int, Reading, facts]])
