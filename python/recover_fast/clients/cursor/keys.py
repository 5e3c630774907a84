"""Cursor keeps encryption keys inside a session's own rows. They are never handed over."""

import re

# A pattern and not a parser, so that a row that is cut short loses its keys too.
_MEMBER = rb'"\w*[eE]ncryptionKey"\s*:\s*(?:"(?:[^"\\]|\\.)*"?|\{[^{}]*\}?|\[[^\[\]]*\]?|\w+)'
_KEY = re.compile(rb",\s*%b|%b\s*,?" % (_MEMBER, _MEMBER))


def without_keys(value: bytes | None) -> bytes | None:
    return _KEY.sub(b"", value) if value and b"ncryptionKey" in value else value
