"""How records lie in a file, and what lies between them."""

from enum import StrEnum

import msgspec
from msgspec import Struct

from recover_fast import _native
from recover_fast.model import Damage
from recover_fast.system.native import RecordStream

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


def layout_of(stream: RecordStream) -> Layout:
    """Of the batch that a stream with `layout=True` gave last."""
    return _DECODER.decode(stream.take_layout())
