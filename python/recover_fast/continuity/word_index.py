"""Which events of a transcript hold which words. It is written with a pack, and never updated.

The file is segments, then a table of events, then a directory, then the directory's length. A
segment spreads its words over buckets by their CRC-32, so a search reads one small bucket of each.
"""

import contextlib
import os
import sys
import zlib
from array import array
from collections.abc import Callable, Iterator
from itertools import accumulate
from typing import BinaryIO

import msgspec
from msgspec import Struct

from recover_fast.system.beside import PIECE, fed_in_order
from recover_fast.system.native import Postings

_BUCKETS = 256
_SEGMENT_POSTINGS = 500_000
_LENGTH_BYTES = 8
_BATCH_BYTES = 2 * PIECE


class _Directory(Struct, array_like=True):
    segments: list[list[int]]
    """For each, where its buckets start, and where the last one ends."""
    events: tuple[int, int]


def _stored(numbers: "array[int]") -> bytes:
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers.tobytes()


def _loaded(code: str, data: bytes) -> "array[int]":
    numbers = array(code, data)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers


@contextlib.contextmanager
def indexing(write: Callable[[bytes], None]) -> Iterator[Callable[[int, bytes], None]]:
    """Gives a function for each event: where its text starts in the transcript, and that text."""
    writer, batch, size = _Writer(write), list[tuple[int, bytes]](), 0

    def add(start: int, text: bytes) -> None:
        nonlocal batch, size
        batch.append((start, text))
        if (size := size + len(text)) >= _BATCH_BYTES:
            put(batch)
            batch, size = [], 0

    with fed_in_order(writer.add, most_waiting=2) as put:
        yield add
    writer.add(batch)
    writer.finish()


class _Writer:
    def __init__(self, write: Callable[[bytes], None]) -> None:
        self._write, self._postings, self._table = write, Postings(), array("Q")
        self._segments: list[list[int]] = []

    @property
    def _written(self) -> int:
        return self._segments[-1][-1] if self._segments else 0

    def add(self, events: list[tuple[int, bytes]]) -> None:
        lengths = self._postings.add(len(self._table) // 3, [text for _, text in events])
        for (start, text), words in zip(events, lengths, strict=True):
            self._table.extend((start, start + len(text), words))
        if len(self._postings) >= _SEGMENT_POSTINGS:
            self._write_segment()

    def finish(self) -> None:
        self._write_segment()
        start, table = self._written, _stored(self._table)
        directory = msgspec.msgpack.encode(_Directory(self._segments, (start, len(table))))
        self._write(table + directory + len(directory).to_bytes(_LENGTH_BYTES, "little"))

    def _write_segment(self) -> None:
        buckets = self._postings.take_buckets(_BUCKETS)
        self._segments.append(list(accumulate(map(len, buckets), initial=self._written)))
        self._write(b"".join(buckets))


class WordIndex:
    """Raises OSError or ValueError if the file is damaged."""

    def __init__(self, file: BinaryIO) -> None:
        self._file = file
        end = file.seek(-_LENGTH_BYTES, os.SEEK_END)
        length = int.from_bytes(file.read(), "little")
        self._directory = msgspec.msgpack.decode(self._read(end - length, length), type=_Directory)
        table = _loaded("Q", self._read(*self._directory.events))
        self.starts, self.ends, self.lengths = table[0::3], table[1::3], table[2::3]
        """By event, counted from 0. A length is in words."""

    def counts(self, word: bytes) -> tuple["array[int]", "array[int]"]:
        """The events that hold the word, and how often each does."""
        bucket, found = zlib.crc32(word) % _BUCKETS, []
        for starts in self._directory.segments:
            start, end = starts[bucket : bucket + 2]
            words = msgspec.msgpack.decode(self._read(start, end - start), type=dict[bytes, bytes])
            found.append(words.get(word, b""))
        numbers = _loaded("I", b"".join(found))
        return numbers[0::2], numbers[1::2]

    def _read(self, start: int, length: int) -> bytes:
        if not 0 <= start <= start + length <= os.fstat(self._file.fileno()).st_size:
            raise ValueError("an offset lies outside the index")
        self._file.seek(start)
        return self._file.read(length)
