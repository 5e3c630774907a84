"""JSON as recover-fast writes it."""

from collections.abc import Iterator, Sequence
from typing import Literal

import msgspec


def pretty_json(value: object) -> bytes:
    """Sorted keys, an indent of 2 and a final newline."""
    encoded = encode_json(value, "sorted")
    try:
        return msgspec.json.format(encoded, indent=2) + b"\n"
    except msgspec.DecodeError:  # It refuses the escapes of a name that is not UTF-8.
        import json

        return json.dumps(json.loads(encoded), indent=2).encode() + b"\n"


def sorted_json_line(value: object) -> bytes:
    return encode_json(value, "sorted") + b"\n"


def compact_json(value: object) -> bytes:
    return encode_json(value) + b"\n"


def encode_json(value: object, order: Literal["sorted"] | None = None) -> bytes:
    try:
        return msgspec.json.encode(value, order=order)
    except UnicodeEncodeError:
        # A file name that is not UTF-8. As `\udcXX` escapes, `os.fsencode` gives its bytes back.
        import json

        return json.dumps(msgspec.to_builtins(value, order=order), separators=(",", ":")).encode()


class EncodedRows:
    """A long array that is encoded as its rows arrive, while other threads make more of them."""

    _AT_ONCE = 256

    def __init__(self) -> None:
        self._rows: list[bytes] = []

    def extend(self, rows: Sequence[object]) -> None:
        try:
            self._rows += list(map(msgspec.json.encode, rows))
        except UnicodeEncodeError:
            self._rows += map(encode_json, rows)

    def inside(self, document: object, key: str) -> Iterator[bytes]:
        """`document`, with the rows in order of their text where it has an empty array at `key`."""
        opening = f'"{key}":['.encode()
        before, _, after = encode_json(document).partition(opening)
        self._rows.sort()
        yield before + opening
        for at in range(0, len(self._rows), self._AT_ONCE):
            yield b"," * bool(at) + b",".join(self._rows[at : at + self._AT_ONCE])
        yield after + b"\n"
