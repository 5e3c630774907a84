"""How records lie in a file, and what lies between them."""

from collections.abc import Iterator
from enum import StrEnum

import msgspec
from msgspec import Struct

from recover_fast import _native
from recover_fast.model import Damage, Reading
from recover_fast.system import odometer
from recover_fast.system.folds import Facts
from recover_fast.system.heap import reuse_freed_pages
from recover_fast.system.native import StreamRequest
from recover_fast.system.settings import Settings

image_size = _native.image_size
"""The width and height of a base64 PNG, JPEG, GIF or WebP. None for anything else."""


class Quirk(StrEnum):
    """A way of writing that is valid JSON Lines to us, but not to every reader."""

    BOM = "bom"
    CRLF = "crlf"
    LONE_SURROGATE = "lone-surrogate"


class Layout(Struct, frozen=True, gc=False):
    """Every number in it is that of a line, counted from 1."""

    lines: list[int]
    """One for each record."""
    damage: list[Damage]
    quirks: list[tuple[int, Quirk]]
    debris: list[tuple[int, bytes]]
    """The bytes that are neither a record, white space nor NULs."""


_DECODER = msgspec.msgpack.Decoder(Layout)


class LaidOutStream:
    """A `RecordStream` that gives each batch's `Layout` too, and reads ahead on another core."""

    def __init__(
        self,
        path: str,
        facts: type[Facts],
        settings: Settings,
        *,
        unread: tuple[str, ...] = (),
        layout: bool = True,
        repair: bool = True,
    ) -> None:
        """Without `layout`, each is empty."""
        request = StreamRequest(
            facts.record_marks, settings.limits, layout=layout, repair=repair, unread=unread
        )
        reuse_freed_pages()
        self._stream = _native.LaidOutStream(path, msgspec.msgpack.encode(request))

    def __iter__(self) -> Iterator[tuple[bytes, list[int], Layout]]:
        def decoded(batch: tuple[bytes, list[int], bytes]) -> tuple[bytes, list[int], Layout]:
            lines, numbers, layout = batch
            odometer.add(len(lines))
            return lines, numbers, _DECODER.decode(layout)

        return map(decoded, iter(self._stream.next_batch, None))  # See `RecordStream`.

    def reading(self) -> Reading:
        return msgspec.msgpack.decode(self._stream.reading(), type=Reading)
