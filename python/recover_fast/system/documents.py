"""JSON as recover-fast writes it."""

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
