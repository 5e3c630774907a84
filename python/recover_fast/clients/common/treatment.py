"""What is wrong inside one file, and the edits that put it right."""

import hashlib
import os
from array import array
from collections import defaultdict
from collections.abc import Callable, Iterator
from io import BytesIO
from typing import TypeVar

import msgspec
from msgspec import Struct

from recover_fast.clients.common import problems
from recover_fast.clients.common.problems import Problem
from recover_fast.errors import RecoverFastError
from recover_fast.model import DamageKind, Reading
from recover_fast.system.editing import Edit, Edited, drop
from recover_fast.system.folds import Facts
from recover_fast.system.layout import LaidOutStream, Layout, Quirk
from recover_fast.system.limits import MIB
from recover_fast.system.settings import Settings

T = TypeVar("T")

SET_ASIDE = "set-aside"
_SET_ASIDE_BYTES = 64 * MIB
"""Past this, dropped bytes are kept only in the journal's copy of the original."""


class Resume(Struct, frozen=True):
    """What the client would make of the file as it is."""

    loads: int
    messages: int


class Treatment:
    """A client's diagnosis fills it in while it reads `records`, which finds the damaged lines."""

    def __init__(self, path: str, facts: type[Facts], settings: Settings) -> None:
        self.path = path
        self.reading = Reading(None, 0, 0, 0)
        self.found: dict[Problem, list[int]] = defaultdict(list)
        """The lines on which each problem lies. It may have none."""
        self.resume: Resume | None = None
        self.head = b""
        self.tail = b""
        self.every: Callable[[int, bytes], bytes] | None = None
        self.lines = array("q")
        """By record number."""
        self.damaged_lines: dict[int, DamageKind] = {}
        self.side_files: dict[str, bytes] = {}
        """New files, by their paths within the session's own folder."""
        self.refusal: RecoverFastError | None = None
        """Why the edits must not be made in place."""
        self.bom = problems.BOM
        self._facts, self._settings = facts, settings
        self._edits: dict[int, Edit] = {}
        self._dropped: list[bytes] = []
        self._room = _SET_ASIDE_BYTES
        self._batch: tuple[int, bytes | list[bytes]] = 0, b""

    def records(self, decoder: msgspec.json.Decoder[T]) -> Iterator[tuple[int, T | None]]:
        """Each record and its number; None for one of another shape. Raises OSError."""
        stream = LaidOutStream(self.path, self._facts, self._settings)
        for lines, numbers, layout in stream:
            self._note_layout(layout)
            if numbers:
                self._batch = numbers[0], lines
                yield from zip(numbers, decode_each(decoder, lines), strict=True)
        self._batch = 0, b""
        self.reading = stream.reading()
        faults = self.reading.faults
        if faults and faults.unterminated and not faults.torn_tail and self.lines:
            self.note(problems.NO_LAST_NEWLINE, len(self.lines) - 1)

    def current(self, number: int) -> bytes:
        """The bytes of the record that `records` has just given."""
        first, lines = self._batch
        if isinstance(lines, bytes):
            self._batch = first, (lines := BytesIO(lines).readlines())
        return lines[number - first][:-1]

    def note(self, problem: Problem, number: int | None = None) -> None:
        self.found[problem] += () if number is None else (self.lines[number],)

    def change(self, number: int, edit: Edit) -> None:
        """Edit a record after its earlier edits, none of which may have added a record."""
        earlier = self._edits.get(number)
        if earlier is None or edit is drop:
            self._edits[number] = edit
        else:
            self._edits[number] = lambda record: (kept := earlier(record)) and edit(kept)

    def set_aside(self, data: bytes) -> None:
        if self._has_room_for(data):
            self._dropped.append(data)

    def set_aside_file(self, data: bytes, extension: str) -> None:
        if self._has_room_for(data):
            self.side_files[set_aside_name(data, extension)] = data

    def files_to_add(self) -> dict[str, bytes]:
        dropped = b"\n".join([*self._dropped, b""])
        return self.side_files | ({set_aside_name(dropped, "txt"): dropped} if dropped else {})

    @property
    def changes_bytes(self) -> bool:
        """Whether there is more to do than append `tail`."""
        is_cured = (p.fix == problems.REPAIR for p in self.found)
        return bool(self._edits or self.head or self.every) or any(is_cured)

    def mended(self) -> Edited:
        return Edited(
            self.path,
            self._facts,
            self._settings,
            self._edits,
            self.every,
            repair=True,
            head=self.head,
            tail=self.tail,
        )

    def _has_room_for(self, data: bytes) -> bool:
        fits = len(data) <= self._room
        self._room -= len(data) * fits
        return fits

    def _note_layout(self, layout: Layout) -> None:
        self.lines.extend(layout.lines)
        kinds = {damage.line: damage.kind for damage in layout.damage}
        for line, debris in layout.debris:
            kinds.setdefault(line, DamageKind.INVALID_JSON)  # It may be JSON, but is no object.
            self.set_aside(debris)
        self.damaged_lines |= kinds
        for line, kind in sorted(kinds.items()):
            self.found[problems.DAMAGE[kind]].append(line)
        for line, quirk in layout.quirks:
            if quirk is Quirk.LONE_SURROGATE:
                self.found[problems.LONE_SURROGATE].append(line)
            else:
                self.found.setdefault(self.bom if quirk is Quirk.BOM else problems.CRLF, [line])


def decode_each(decoder: msgspec.json.Decoder[T], lines: bytes) -> list[T] | list[T | None]:
    """One result a line: None where it has another shape."""
    try:
        return decoder.decode_lines(lines)
    except (msgspec.DecodeError, RecursionError):
        return [decode_or_none(decoder, line) for line in lines.split(b"\n")[:-1]]


def decode_or_none(decoder: msgspec.json.Decoder[T], json: bytes | msgspec.Raw) -> T | None:
    try:
        return decoder.decode(json)
    except (msgspec.DecodeError, RecursionError):
        return None


def set_aside_name(data: bytes, extension: str) -> str:
    return os.path.join(SET_ASIDE, f"{hashlib.sha256(data).hexdigest()[:12]}.{extension}")
