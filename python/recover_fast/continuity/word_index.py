"""Which events of a transcript hold which words. It is written with a pack, and never updated.

The file is segments, then a table of events, then a directory, then the directory's length. A
segment spreads its words over buckets by their CRC-32, so a search reads one small bucket of each.
"""

import os
import sys
import zlib
from array import array
from collections.abc import Iterable, Iterator
from itertools import accumulate
from typing import BinaryIO

import msgspec
from msgspec import Struct

from recover_fast.system.native import Postings

_BUCKETS = 256
_SEGMENT_POSTINGS = 500_000
_LENGTH_BYTES = 8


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


class Text(Struct, frozen=True, gc=False):
    """That of one event."""

    start: int
    """Its place in the transcript's file."""
    data: bytes


def index_chunks(batches: Iterable[list[Text]]) -> Iterator[bytes]:
    table, postings = array("Q"), Postings()
    segments: list[list[int]] = []

    def segment() -> bytes:
        buckets = postings.take_buckets(_BUCKETS)
        written = segments[-1][-1] if segments else 0
        segments.append(list(accumulate(map(len, buckets), initial=written)))
        return b"".join(buckets)

    for texts in batches:
        lengths = postings.add(len(table) // 3, [text.data for text in texts])
        for text, words in zip(texts, lengths, strict=True):
            table.extend((text.start, text.start + len(text.data), words))
        if len(postings) >= _SEGMENT_POSTINGS:
            yield segment()
    yield segment()
    yield (stored := _stored(table))
    directory = msgspec.msgpack.encode(_Directory(segments, (segments[-1][-1], len(stored))))
    yield directory + len(directory).to_bytes(_LENGTH_BYTES, "little")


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
