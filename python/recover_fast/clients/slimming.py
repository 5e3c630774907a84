"""What the clients' slimming rules share: weighing a transcript, and the edits that result."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from enum import StrEnum
from functools import partial
from io import BytesIO
from typing import Any, TypeVar

import msgspec

from recover_fast.clients.abilities import Ability, offered
from recover_fast.clients.common.values import objects_in
from recover_fast.clients.rewriting import Rewriter
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Reading
from recover_fast.system.editing import Edit, Edited, require_whole
from recover_fast.system.folds import Facts
from recover_fast.system.layout import LaidOutStream
from recover_fast.system.limits import MIB
from recover_fast.system.settings import Settings

T = TypeVar("T")

_REMEMBERED_BYTES = 16 * MIB
"""Trimmed records are mostly small, and keeping them spares decoding the large ones again."""

Trim = Callable[[int, Any], bool]
"""Given a record's number and its decoded JSON, alters that and says whether it did.

It is called in file order to weigh the gain, and must decide the same when called again to write.
"""


class Part(StrEnum):
    MESSAGES = "messages"
    TOOL_RESULTS = "tool_results"
    COMPACTIONS = "compactions"
    PROGRESS = "progress"
    REQUEST_LOG = "request_log"
    REPLAYED = "replayed"
    OTHER = "other"


class Slimming:
    """One transcript's bytes by part, and which of them its client can do without."""

    def __init__(self, path: str, facts: type[Facts], settings: Settings) -> None:
        self.path = path
        self.sizes: Counter[Part] = Counter()
        self.spare: Counter[Part] = Counter()
        self.reading = Reading(None, 0, 0, 0)
        self.dropped = bytearray()
        """By record number, 1 for each that goes."""
        self.edits: dict[int, Edit] = {}
        self._facts = facts
        self._settings = settings

    def survey(self, shape: type[T]) -> Iterator[tuple[int, bytes, T]]:
        """Each record's number, line and fields. Refuses at the end unless the file is sound."""
        decoder = msgspec.json.Decoder(shape)
        stream = LaidOutStream(self.path, self._facts, self._settings, layout=False)
        for lines, numbers, _ in stream:
            try:
                records = decoder.decode_lines(lines)
            except (msgspec.DecodeError, RecursionError) as error:
                raise self._damaged("has a record of an unexpected shape") from error
            self.dropped += bytes(len(numbers))
            yield from zip(numbers, BytesIO(lines), records, strict=True)  # Faster than `split`.
        self.reading = stream.reading()
        require_whole(self.path, self.reading)
        # A rewrite would mend such lines, and so change what resume loads.
        if self.reading.faults and self.reading.faults.bad_lines:
            raise self._damaged("has damaged lines")

    def records(self, wanted: Mapping[int, object]) -> Iterator[tuple[int, bytes]]:
        """Reads the file again for the records of these numbers, as they are stored."""
        if not wanted:
            return
        stream = LaidOutStream(self.path, self._facts, self._settings, layout=False, repair=False)
        for lines, numbers, _ in stream:
            if not wanted.keys().isdisjoint(numbers):
                pairs = zip(numbers, BytesIO(lines), strict=True)
                yield from ((number, line[:-1]) for number, line in pairs if number in wanted)

    def trim(self, trims: Mapping[int, tuple[Part, Trim]]) -> None:
        """Call it last, since each trim follows the record's other edit."""
        room = min(_REMEMBERED_BYTES, self.reading.bytes // 100)
        for number, record in self.records(trims):
            part, trim = trims[number]
            result = record if self.dropped[number] else _trimmed(trim, number, None, record)
            if len(result) >= len(record):
                continue
            self.spare[part] += len(record) - len(result)
            if len(result) <= room and number not in self.edits:
                room -= len(result)
                self.edits[number] = partial(_known, result)
            else:
                self.edits[number] = partial(_trimmed, trim, number, self.edits.get(number))

    def content(self) -> Edited:
        dropped = bytes(self.dropped)
        return Edited(self.path, self._facts, self._settings, self.edits, dropped=dropped)

    def _damaged(self, problem: str) -> RecoverFastError:
        return RecoverFastError("transcript_damaged", f"{self.path} {problem}.", "Repair it first.")


def weigher_for(client: Client) -> Callable[[str, Rewriter], Slimming] | None:
    """It is given a transcript's path and the client's rewriter."""
    weigher: Callable[[str, Rewriter], Slimming] | None = offered(client, Ability.WEIGHER)
    return weigher


class Copies:
    """Tells a repeat from the first copy, which is the one that stays."""

    def __init__(self) -> None:
        self._first: dict[int, int] = {}

    def note(self, number: int, value: object) -> bool:
        """Whether an earlier record has the same text."""
        if not isinstance(value, str):
            return False
        key = hash(value)
        first = self._first[key] = min(number, self._first.get(key, number))
        return first < number


def remove_from(items: Any, is_spare: Callable[[dict[str, Any]], bool]) -> bool:
    """Removes objects from what may be a list, and says whether any went."""
    spare = {id(item) for item in objects_in(items) if is_spare(item)}
    if spare:
        items[:] = [item for item in items if id(item) not in spare]
    return bool(spare)


def _known(result: bytes, _: bytes) -> bytes:
    return result


def _trimmed(trim: Trim, number: int, earlier: Edit | None, record: bytes) -> bytes:
    record = earlier(record) if earlier else record
    try:
        document = msgspec.json.decode(record)
    except (ValueError, RecursionError):  # Such as half of a surrogate pair, which must stay.
        return record
    return msgspec.json.encode(document) if trim(number, document) else record
