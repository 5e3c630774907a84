"""A rollout's bytes as Codex counts them, damage and all, and where its ordinals lie in them."""

import codecs
import errno
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

import msgspec
from msgspec import Raw, Struct

from recover_fast.clients.codex.headers import HEADER_BYTES, HEADER_LINES
from recover_fast.errors import RecoverFastError
from recover_fast.system.editing import fields_of, with_fields
from recover_fast.system.files import open_regular
from recover_fast.system.limits import ScanLimits
from recover_fast.system.native import repair_json, text_pieces
from recover_fast.system.settings import Settings

_ENVELOPE_BYTES = 128
_ENVELOPE = re.compile(rb'{"timestamp":"[^"]{0,64}","ordinal":(\d{1,18}),')
"""How Codex itself starts a line. It spares decoding the rest."""


class _Numbered(Struct, gc=False):
    ordinal: int | float | str | None = None


_NUMBERED = msgspec.json.Decoder(_Numbered)


class AsItIs(Struct, frozen=True):
    """A rollout's lines, less a byte-order mark, behind which Codex cannot read the header.

    Damaged ones may hold the only copy of some text, so they are left to `repair`.
    """

    path: str
    settings: Settings

    def __iter__(self) -> Iterator[bytes]:
        chunks = lines_of(self.path, self.settings)
        try:
            yield next(chunks, b"").removeprefix(codecs.BOM_UTF8)
            yield from chunks
        except OSError as error:
            raise RecoverFastError(
                "limit_passed" if error.errno == errno.EFBIG else "transcript_unreadable",
                f"{self.path} could not be read to its end: {error.strerror}.",
                "`recover-fast check` with its path says what to do.",
            ) from error


class Repointed(Struct, frozen=True):
    """A fork's content, with another offset into its base."""

    content: Iterable[bytes]
    offset: int

    def __iter__(self) -> Iterator[bytes]:
        lines_left = HEADER_LINES
        for chunk in self.content:
            *records, rest = chunk.split(b"\n", lines_left)
            lines_left -= len(records)
            yield from (_with_base_offset(record, self.offset) + b"\n" for record in records)
            yield rest


def lines_of(path: str, settings: Settings) -> Iterator[bytes]:
    """Every byte of a rollout, in chunks of whole lines. Raises OSError."""
    if path.endswith(".zst"):
        return whole_lines(_within(settings.limits, text_pieces(path)))
    return whole_lines(text_pieces(os.path.realpath(path)))


def whole_lines(pieces: Iterable[bytes]) -> Iterator[bytes]:
    """The same bytes, cut only after line feeds."""
    pending: list[bytes] = []
    for piece in pieces:
        if end := piece.rfind(b"\n") + 1:
            chunk, pending = b"".join([*pending, piece[:end]]), []
            yield chunk
        pending.append(piece[end:])
    yield b"".join(pending)


def _within(limits: ScanLimits, pieces: Iterable[bytes]) -> Iterator[bytes]:
    """A small compressed file can stand for any number of bytes."""
    size = open_line = 0
    for piece in pieces:
        size, end = size + len(piece), piece.rfind(b"\n") + 1
        open_line = len(piece) - end if end else open_line + len(piece)
        if size > limits.file_bytes or open_line > limits.line_bytes:
            raise OSError(errno.EFBIG, "It passes limits.file_bytes or limits.line_bytes")
        yield piece


def start_of(path: str, length: int, settings: Settings) -> Iterator[bytes]:
    """The first `length` bytes of a rollout."""
    for lines in lines_of(path, settings):
        yield lines[:length]
        if (length := length - len(lines)) <= 0:
            return


def true_offset(base: str, ordinal: int, claimed: int | None, settings: Settings) -> int:
    """Where a fork that leaves this base at `ordinal` has to point. Raises OSError."""
    if not base.endswith(".zst") and claimed and 0 < claimed <= os.path.getsize(base):
        with open_regular(base, follow=True) as file:
            file.seek(claimed - 1)
            around = file.read(_ENVELOPE_BYTES)
        if around == b"\n" or re.match(rb'\n[^\n]*?"ordinal":%d,' % ordinal, around):
            return claimed  # It mostly is.
    return offsets_of([ordinal], lines_of(base, settings))[ordinal]


def offsets_of(ordinals: Collection[int], content: Iterable[bytes]) -> dict[int, int]:
    """For each ordinal, where the first line with that or a higher one starts; else the end."""
    waiting, offsets, at = sorted(ordinals, reverse=True), {}, 0
    for line in _each_line(content if waiting else ()):
        ordinal = _ordinal_of(line)
        while waiting and ordinal >= waiting[-1]:
            offsets[waiting.pop()] = at
        if not waiting:
            break
        at += len(line) + 1
    return offsets | dict.fromkeys(waiting, at)


def ordinals_in(content: Iterable[bytes]) -> Iterator[int]:
    """Negative for a line that has none."""
    return map(_ordinal_of, _each_line(content))


def _each_line(content: Iterable[bytes]) -> Iterator[bytes]:
    return (line for chunk in content for line in chunk.split(b"\n")[:-1])


def _ordinal_of(line: bytes) -> int:
    if envelope := _ENVELOPE.match(line):
        return int(envelope[1])
    try:
        ordinal = _NUMBERED.decode(repair_json(line)).ordinal
    except (msgspec.DecodeError, RecursionError):
        ordinal = None
    return ordinal if isinstance(ordinal, int) else -sys.maxsize


def is_repointed(path: str, original: Iterable[bytes]) -> bool:
    """Whether a rollout starts with `original`, but for its offset. Raises OSError."""
    chunks, start = iter(original), b""
    while b"\n" not in start and (chunk := next(chunks, b"")):
        start += chunk
    header, _, rest = start.partition(b"\n")
    with open_regular(path) as file:
        own = file.readline(HEADER_BYTES).removesuffix(b"\n")
        return _with_base_offset(own, 0) == _with_base_offset(header, 0) and all(
            file.read(len(chunk)) == chunk for chunk in chain([rest], chunks)
        )


def with_payload(record: bytes, payload: bytes | Raw) -> bytes:
    """The line's end stays as it is."""
    return with_fields(record, payload=Raw(payload)) + record[len(record.rstrip()) :]


def _with_base_offset(record: bytes, offset: int) -> bytes:
    """A header that has a base, with this offset into it. Any other line as it is."""
    try:
        fields = fields_of(record)
        if bytes(fields["type"]) != b'"session_meta"':
            return record
        base = with_fields(fields_of(fields["payload"])["history_base"], end_byte_offset=offset)
    except (msgspec.DecodeError, UnicodeDecodeError, KeyError, RecursionError):
        return record
    return with_payload(record, with_fields(fields["payload"], history_base=Raw(base)))
