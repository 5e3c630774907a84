"""A conversation as one checksummed JSON file.

We write one entry a line, so that a pack of any size is read as a stream. The digest is that of
the compact JSON, so a pack that another program has reformatted is still good, and is read whole.
"""

import hashlib
import itertools
import os
from collections.abc import Callable, Iterable, Iterator
from datetime import UTC, datetime
from io import BytesIO
from typing import Any

import msgspec
from msgspec import Struct, structs

from recover_fast.clients.reading import text_of
from recover_fast.clients.writing import Tally, time_text
from recover_fast.errors import RecoverFastError
from recover_fast.migrating.source import Origin, Source, is_report
from recover_fast.model import Client, Event, EventKind, Image
from recover_fast.system.beside import fed_in_pieces
from recover_fast.system.files import current_stamp, open_regular, read_chunks, read_regular
from recover_fast.system.loose_json import load_json
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

SCHEMA = "recover-fast.pack"
VERSION = 1

_OPENING = b'{"entries":['
_LONGEST_FIRST_LINE = 4_096
_AFTER_AN_ENTRY = b", \t\r\n"
_encode = msgspec.json.Encoder(order="sorted").encode

Entries = Callable[[], Iterable[bytes]]
"""Gives the JSON of each entry."""


class _Image(Struct, omit_defaults=True, gc=False):
    media_type: str = ""
    data: str = ""
    source_url: str | None = None


class _Value(Struct, omit_defaults=True, gc=False):
    timestamp: str | None = None
    text: str = ""
    images: list[_Image] = []
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    is_error: bool = False
    details: Any = None
    node: int = 0


class _Entry(Struct, gc=False):
    kind: EventKind
    value: _Value


_decode_entry = msgspec.json.Decoder(_Entry).decode


class _Report(Struct):
    changed: dict[str, int] = {}
    dropped: dict[str, int] = {}


class _Conversation(Struct):
    """Apart from its entries, whose key sorts before all of these."""

    id: str
    metadata: Origin
    report: _Report
    source: Client


def pack_chunks(source: Source, events: Iterable[Event], tally: Tally) -> Iterator[bytes]:
    head = {"schema": SCHEMA, "version": VERSION, "created_at": time_text(datetime.now(UTC))}
    yield msgspec.json.encode(head)[:-1] + b',"conversation":' + _OPENING
    digest, separator = hashlib.sha256(_OPENING), b""
    with fed_in_pieces(digest.update) as put:
        for entry in map(_encode, map(_entry, events)):
            put(separator)
            put(entry)
            yield separator + b"\n"
            yield entry
            separator = b","
            del entry  # A long one is not held beside the next.
    report = _Report(dict(+tally.changed), dict(+tally.dropped))
    ending = _ending(_Conversation(source.id, source.origin, report, source.client))
    digest.update(ending)
    yield b'\n%b,"digest":"%b"}\n' % (ending, digest.hexdigest().encode())


def pack_source(path: str, settings: Settings) -> Source:
    """Refuses anything but a whole pack of a version that we know."""
    real = os.path.realpath(path)
    if not os.path.isfile(real):
        raise RecoverFastError(
            "path_not_found", f"There is no file {path}.", "Give a file that `pack` wrote."
        )
    stamp, limit = current_stamp(real), settings.limits.line_bytes
    try:
        try:
            conversation, entries = _verified(path, *_streamed(real, limit))
        except ValueError:
            conversation, entries = _verified(path, *_whole(real, limit))
    except (ValueError, RecursionError) as error:
        raise _invalid(path) from error

    def events(tally: Tally) -> Iterator[Event]:
        tally.changed.update(conversation.report.changed)
        tally.dropped.update(conversation.report.dropped)
        try:
            for event in map(_event, entries()):
                if event.kind is EventKind.SYSTEM and not is_report(event):
                    tally.dropped["system"] += 1
                else:
                    yield event
        except (ValueError, RecursionError) as error:
            raise _invalid(path) from error
        if current_stamp(real) != stamp:
            raise _invalid(path)

    origin = conversation.metadata
    times = {
        name: moment(getattr(origin, name).isoformat()) or datetime.now(UTC)
        for name in ("created_at", "updated_at")
    }
    return Source(conversation.source, conversation.id, structs.replace(origin, **times), events)


def _streamed(path: str, limit: int) -> tuple[Any, Entries, "hashlib._Hash"]:
    """The document without its entries, those, and their digest.

    Raises ValueError for any other layout.
    """
    with open_regular(path) as file:
        first = file.readline(_LONGEST_FIRST_LINE)
    if not first.rstrip().endswith(_OPENING):
        raise ValueError("It is not one entry a line")

    def entries(ending: list[bytes]) -> Iterator[bytes]:
        def is_entry(line: bytes) -> bool:
            if line.startswith(b"]"):
                ending.append(line)
                return False
            return bool(line)

        return filter(is_entry, itertools.islice(_lines(path, limit), 1, None))

    outside = [first]
    digest = _digest(entries(outside))
    return load_json(b"".join(outside)), lambda: entries([]), digest


def _lines(path: str, limit: int) -> Iterator[bytes]:
    """Without what follows an entry. A long one is put together in place, and is not kept."""
    begun = BytesIO()
    for chunk in read_chunks(path, os.path.getsize(path)):
        for piece in BytesIO(chunk):
            if not piece.endswith(b"\n"):
                begun.write(piece)
                if begun.tell() > limit + len(_AFTER_AN_ENTRY):
                    raise ValueError("A line is too long")
            elif begun.tell():
                begun.write(piece.rstrip(_AFTER_AN_ENTRY))
                yield _taken(begun)
            else:
                yield piece.rstrip(_AFTER_AN_ENTRY)
    yield _taken(begun)


def _taken(begun: BytesIO) -> bytes:
    line = begun.getvalue()
    begun.seek(0)
    begun.truncate()
    return line.rstrip(_AFTER_AN_ENTRY)


def _whole(path: str, limit: int) -> tuple[Any, Entries, "hashlib._Hash"]:
    document, entries = load_json(read_regular(path, limit).data), []
    match document:
        case {"conversation": {"entries": list(found)}}:
            entries = found
    return document, lambda: map(_encode, entries), _digest(map(_encode, entries))


def _verified(
    path: str, document: Any, entries: Entries, digest: "hashlib._Hash"
) -> tuple[_Conversation, Entries]:
    if not isinstance(document, dict) or document.get("schema") != SCHEMA:
        raise RecoverFastError(
            "pack_schema_unknown",
            f"{path} is not a pack of recover-fast.",
            "For a client's own transcript, use `recover-fast migrate`.",
        )
    if document.get("version") != VERSION:
        raise RecoverFastError(
            "pack_version_unknown",
            f"{path} is a pack of another version than {VERSION}.",
            "Update recover-fast on this machine.",
        )
    rest = msgspec.convert(document.get("conversation"), dict[str, Any])
    ending = _ending({key: value for key, value in rest.items() if key != "entries"})

    def compacted() -> Iterator[bytes]:
        return map(_encode, map(load_json, entries()))

    for form in (entries, compacted):  # As we wrote it, it needs no decoding.
        if form is compacted:
            digest = _digest(compacted())
        digest.update(ending)
        if digest.hexdigest() == document.get("digest"):
            return msgspec.convert(rest, _Conversation), form
    raise RecoverFastError(
        "pack_digest_mismatch",
        f"{path} does not match its checksum: it was damaged or edited after it was made.",
        "Copy it again, or make a new one with `recover-fast pack`.",
    )


def _digest(entries: Iterable[bytes]) -> "hashlib._Hash":
    """Of a conversation, up to its `_ending`."""
    digest, separator = hashlib.sha256(_OPENING), b""
    with fed_in_pieces(digest.update) as put:
        for entry in entries:
            put(separator)
            put(entry)
            separator = b","
    return digest


def _ending(conversation: object) -> bytes:
    return b"]," + _encode(conversation)[1:]


def _entry(event: Event) -> _Entry:
    value = _Value(
        time_text(event.time) if event.time else None,
        "" if event.kind is EventKind.TOOL_CALL else event.text,
        [_Image(image.media_type, image.base64, image.url) for image in event.images],
        event.tool,
        event.call_id,
        event.arguments,
        event.failed,
        event.details,
        event.node,
    )
    return _Entry(event.kind, value)


def _event(stored: bytes) -> Event:
    entry = _decode_entry(stored)
    value = entry.value
    return Event(
        entry.kind,
        moment(value.timestamp),
        text_of(value.arguments) if entry.kind is EventKind.TOOL_CALL else value.text,
        value.name,
        value.call_id,
        value.is_error,
        value.arguments,
        value.details,
        tuple(Image(image.media_type, image.data, image.source_url) for image in value.images),
        node=value.node,
    )


def _invalid(path: str) -> RecoverFastError:
    return RecoverFastError(
        "pack_invalid",
        f"{path} is not a whole pack: it is cut short, damaged or still being written.",
        "Copy it again, or make a new one with `recover-fast pack`.",
    )
