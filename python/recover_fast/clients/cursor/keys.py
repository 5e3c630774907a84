"""Cursor keeps encryption keys inside a session's own rows. They are never handed over.

Only the vault's store has them: they open that chat's blobs, so a restored chat needs them.
"""

import re

# A pattern and not a parser, so that a row that is cut short loses its keys too.
_MEMBER = rb'"\w*[eE]ncryptionKey"\s*:\s*(?:"(?:[^"\\]|\\.)*"?|\{[^{}]*\}?|\[[^\[\]]*\]?|\w+)'
_KEY = re.compile(rb",\s*%b|%b\s*,?" % (_MEMBER, _MEMBER))
_HEX = re.compile(rb"(?:[0-9a-fA-F]{2})+")


def without_keys(value: bytes | None) -> bytes | None:
    return _KEY.sub(b"", value) if value and b"ncryptionKey" in value else value


def without_keys_even_in_hex(value: bytes) -> bytes:
    """The CLI keeps its `meta` row as the hex digits of JSON."""
    if b"ncryptionKey" in (decoded := from_hex(value)):
        return _KEY.sub(b"", decoded).hex().encode()
    return without_keys(value) or b""


def from_hex(value: bytes) -> bytes:
    """As far as it is hex digits."""
    return bytes.fromhex(digits[0].decode()) if (digits := _HEX.match(value)) else b""
