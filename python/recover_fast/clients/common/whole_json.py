"""Transcripts that are one JSON document, which the client rewrites whole."""

import json
import re
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Any, TypeVar

import msgspec
from msgspec import Struct

from recover_fast.clients.common.values import as_dict, as_list
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Damage, DamageKind, Faults, Reading
from recover_fast.system.documents import compact_json
from recover_fast.system.files import Contents, current_stamp, read_regular
from recover_fast.system.loose_json import load_json
from recover_fast.system.native import repair_json
from recover_fast.system.settings import Settings

T = TypeVar("T")

_RETRY_SECONDS = (0.02, 0.1)
_BEING_WRITTEN_NS = 1_000_000_000
_SEPARATORS = re.compile(r"[\s,:]*")
_SALVAGED_DEPTH = 2
"""The document and its lists are kept in part. A message that was cut is not kept."""


class Document(Struct, frozen=True):
    path: str
    value: Any
    """None if nothing could be read."""
    reading: Reading

    @property
    def fields(self) -> dict[str, Any]:
        return as_dict(self.value)


def read_document(path: str, settings: Settings, records: str | None = None) -> Document:
    """Read a document, or as much of a damaged one as precedes the damage. Never raises.

    Its records are the items of the list at the key `records`, or of the document itself.
    """
    try:
        contents, value, bad_line = _read_settled(path, settings.limits.line_bytes)
    except OSError as error:
        faults = Faults(error=error.strerror or "Cannot be read")
        return Document(path, None, Reading(current_stamp(path), 0, 0, 0, faults))
    items = as_list(as_dict(value).get(records) if records else value)
    faults = Faults(
        error="Not a JSON document" if bad_line and not value else None,
        changed=not contents.stable,
        bad_lines=1 if bad_line else 0,
        damage=(Damage(bad_line, DamageKind.INVALID_JSON),) if bad_line else (),
    )
    data = contents.data
    lines = data.count(b"\n") + (data[-1:] not in (b"", b"\n"))
    reading = Reading(
        contents.stamp, len(data), lines, len(items), None if faults == Faults() else faults
    )
    return Document(path, value, reading)


def open_document(path: str, context: ReadContext) -> Document:
    """`read_document`, with a warning for whatever went wrong."""
    document = read_document(path, context.settings)
    context.report(path, document.reading)
    return document


def raw_document(path: str, settings: Settings) -> Iterator[bytes]:
    document = read_document(path, settings)
    if (faults := document.reading.faults) and faults.error:
        raise ValueError(faults.error)
    if document.value is not None:
        yield compact_json(document.value)


def shaped(items: Any, shape: type[T], path: str, context: ReadContext) -> Iterator[T]:
    """The items of a decoded list that fit `shape`. One that does not costs only itself."""
    for item in as_list(items):
        try:
            yield msgspec.convert(item, shape)
        except msgspec.ValidationError:
            context.misshapen(path)


def _read_settled(path: str, limit: int) -> tuple[Contents, Any, int | None]:
    """The file, its value and its first bad line. A client that writes in place is waited for."""
    waits = iter(_RETRY_SECONDS)
    while True:
        contents = read_regular(path, limit)
        with suppress(ValueError):
            return contents, load_json(contents.data), None
        is_fresh = abs(time.time_ns() - contents.stamp.mtime_ns) < _BEING_WRITTEN_NS
        if not is_fresh or (wait := next(waits, None)) is None:
            break
        time.sleep(wait)
    text = repair_json(contents.data).decode(errors="replace")
    if not text.strip():
        return contents, None, None
    value, end, _ = _salvage(text, len(text) - len(text.lstrip()), _SALVAGED_DEPTH)
    return contents, value, text.count("\n", 0, end) + 1


def _salvage(text: str, at: int, depth: int) -> tuple[Any, int, bool]:
    """The value at `at` as far as it is whole, where that ends, and whether it is all there."""
    with suppress(ValueError, RecursionError):
        return (*json.JSONDecoder().raw_decode(text, at), True)
    opener = text[at : at + 1]
    if not depth or opener not in ("{", "["):
        return None, at, False
    members: list[Any] = []
    at, whole = at + 1, True
    while whole:
        at = gap.end() if (gap := _SEPARATORS.match(text, at)) else at
        member, at, whole = _salvage(text, at, depth - 1 if opener == "{" else 0)
        if whole or member is not None:
            members.append(member)
    if opener == "[":
        return members, at, False
    pairs = zip(members[::2], members[1::2], strict=False)
    return {key: value for key, value in pairs if isinstance(key, str)}, at, False
