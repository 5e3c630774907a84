"""Streaming a JSON Lines file into a new one, in which untouched records stay byte for byte."""

import contextlib
import itertools
import operator
import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from io import BytesIO

import msgspec
from msgspec import Raw, Struct

from recover_fast.errors import RecoverFastError
from recover_fast.model import DamageKind, Reading, Stamp
from recover_fast.system.folds import Facts
from recover_fast.system.journal import Plan
from recover_fast.system.native import RecordStream
from recover_fast.system.settings import Settings

Edit = Callable[[bytes], bytes]
"""Given one record, gives what takes its place: nothing, or records with line feeds between."""

_FIELDS = msgspec.json.Decoder(dict[str, Raw])


class Edited(Struct, frozen=True):
    """A file's whole records after some edits, as chunks of whole lines. It can be read again.

    What is no record is left out: a BOM, carriage returns, blank lines and debris.
    """

    path: str
    facts: type[Facts]
    settings: Settings
    edits: Mapping[int, Edit] = {}
    """By record number, as a `RecordStream` counts."""
    every: Callable[[int, bytes], bytes] | None = None
    """An edit for each record and its number, after those of `edits`. It costs a call a record."""
    repair: bool = False
    """Turn lone surrogates and invalid UTF-8 into U+FFFD before any edit."""
    head: bytes = b""
    tail: bytes = b""
    """Whole lines to put first and last."""

    dropped: bytes = b""
    """By record number, 1 for each that goes. Unlike `edits`, it suits millions."""

    def __iter__(self) -> Iterator[bytes]:
        stream = RecordStream(self.path, self.facts, self.settings, repair=self.repair)
        yield self.head
        for lines, numbers in stream:
            with refusing_odd_records(self.path):
                edited = self._edited(lines, numbers) if numbers else lines
            del lines  # A long line is not held beside the next.
            yield edited
            del edited
        require_whole(self.path, stream.reading())
        yield self.tail

    def _edited(self, lines: bytes, numbers: list[int]) -> bytes:
        edits, every, first = self.edits, self.every, numbers[0]
        wanted = numbers if every else sorted(edits.keys() & numbers)
        dropped = self.dropped[first : first + len(numbers)].ljust(len(numbers), b"\0")
        if not wanted and 1 not in dropped:
            return lines
        records = BytesIO(lines).readlines()  # Faster than `split`.
        for number in wanted:
            record = records[number - first][:-1]
            if edit := edits.get(number):
                record = edit(record)
            if every and record:
                record = every(number, record)
            records[number - first] = record and record + b"\n"
        return b"".join(itertools.compress(records, map(operator.not_, dropped)))


@contextlib.contextmanager
def refusing_odd_records(path: str) -> Iterator[None]:
    """Valid JSON can still be past decoding: a number out of range, or nesting near the limit."""
    try:
        yield
    except (msgspec.MsgspecError, RecursionError) as error:
        raise RecoverFastError(
            "record_not_editable",
            f"{path} has a record of a shape that cannot be edited, so it is left as it is.",
            "`recover-fast show` still reads it, and `recover-fast migrate` can carry it on.",
        ) from error


def drop(_: bytes) -> bytes:
    return b""


def fields_of(json: bytes | Raw) -> dict[str, Raw]:
    """An object's values, undecoded, so that encoding it again keeps their bytes."""
    return _FIELDS.decode(json)


def with_fields(json: bytes | Raw, **values: object) -> bytes:
    """The object with these keys set. Wrap a value that is JSON already in `Raw`."""
    return msgspec.json.encode(fields_of(json) | values)


def require_whole(path: str, reading: Reading, damage: Iterable[DamageKind] = ()) -> None:
    """Refuse if a new file made from this read would lack records that the old one has.

    A reading lists only the first damaged lines, so give the `damage` of all where it is known.
    """
    faults = reading.faults
    if faults and faults.error:
        raise RecoverFastError(
            "transcript_unreadable",
            f"{path} could not be read to its end: {faults.error}.",
            "Check its permissions, or restore it from a backup.",
        )
    if (faults and faults.limit_passed) or DamageKind.TOO_DEEP in damage:
        raise RecoverFastError(
            "limit_passed",
            f"{path} has a line, a depth or a size past the limits, so it is not rewritten.",
            "Raise line_bytes, json_depth, file_bytes or file_records in the config's [limits].",
        )


def replace_content(plan: Plan, path: str, stamp: Stamp, content: Iterable[bytes]) -> None:
    """A compressed file gives way to a plain one, as it does when its client resumes it."""
    plain = path.removesuffix(".zst")
    if plain == path:
        plan.rewrite(path, stamp, lambda: content)
    elif not os.path.lexists(plain):  # Else that is the one that the client reads.
        plan.create(plain, lambda: content)
        plan.delete(path, stamp)
