"""Which events of a transcript hold which words. It is written with a pack, and never updated.

The file is segments, then a table of events, then a directory, then the directory's length. A
segment spreads its words over buckets by a hash, so a search reads one small bucket of each.
"""

import os
import re
import sys
import zlib
from array import array
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import accumulate
from typing import BinaryIO

import msgspec
from msgspec import Struct

_BUCKETS = 256
_SEGMENT_POSTINGS = 500_000
_PIECE_CHARACTERS = 1 << 20
_LENGTH_BYTES = 8

_WORD = re.compile(r"[\w-]+")
_BETWEEN_WORDS = re.compile(r"[^\w-]")
_HAN_PAIR = re.compile("(?=([\u3400-\u4dbf\u4e00-\u9fff\uf900-\ufaff\U00020000-\U000323af]{2}))")
_ASCII_WORDS = bytes(
    ord(chr(byte).lower()) if byte < 128 and _WORD.match(chr(byte)) else 32 for byte in range(256)
)


class _Directory(Struct, array_like=True):
    segments: list[list[int]]
    """For each, where its buckets start, and where the last one ends."""
    events: tuple[int, int]


def words_of(text: str) -> list[bytes]:
    """Lower-case runs of letters, digits, `_` and `-`, and each pair of Han characters."""
    if text.isascii():
        return text.encode().translate(_ASCII_WORDS).split()
    text = text.lower()
    return " ".join([*_WORD.findall(text), *_HAN_PAIR.findall(text)]).encode().split()


def _pieces(text: str) -> Iterator[str]:
    """A huge event is counted a piece at a time, so that its words are never all in memory."""
    start = 0
    while start < len(text):
        gap = _BETWEEN_WORDS.search(text, start + _PIECE_CHARACTERS)
        yield text[start : (start := gap.end() if gap else len(text))]


def _stored(numbers: "array[int]") -> bytes:
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers.tobytes()


def _loaded(code: str, data: bytes) -> "array[int]":
    numbers = array(code, data)
    if sys.byteorder == "big":
        numbers.byteswap()
    return numbers


def index_chunks(events: Iterable[tuple[int, int, str]]) -> Iterator[bytes]:
    """The index of events. Each is where its text starts and ends in a file, and that text."""
    table, segments, written, held = array("Q"), [], 0, 0
    postings: defaultdict[bytes, array[int]] = defaultdict(partial(array, "I"))

    def segment() -> bytes:
        buckets: list[dict[bytes, bytes]] = [{} for _ in range(_BUCKETS)]
        for word, numbers in postings.items():
            buckets[zlib.crc32(word) % _BUCKETS][word] = _stored(numbers)
        postings.clear()
        encoded = list(map(msgspec.msgpack.encode, buckets))
        segments.append(list(accumulate(map(len, encoded), initial=written)))
        return b"".join(encoded)

    for at, (start, end, text) in enumerate(events):
        counts: Counter[bytes] = Counter()
        for piece in _pieces(text):
            counts.update(words_of(piece))
        table.extend((start, end, counts.total()))
        for word, count in counts.items():
            numbers = postings[word]
            numbers.append(at)
            numbers.append(count)
        if (held := held + len(counts)) >= _SEGMENT_POSTINGS:
            yield segment()
            written, held = segments[-1][-1], 0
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
