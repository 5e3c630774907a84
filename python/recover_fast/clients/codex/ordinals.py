"""Makes the ordinals of a paginated rollout rise again, by dropping rather than renumbering."""

from functools import partial

import msgspec
from msgspec import Struct

from recover_fast.clients.codex import problems
from recover_fast.clients.common.treatment import Treatment, decode_or_none
from recover_fast.system.editing import drop, fields_of, with_fields


class _Payload(Struct, gc=False):
    type: str | None = None


class _Record(Struct, gc=False):
    ordinal: int | None = None
    payload: _Payload | None = None


_RECORD = msgspec.json.Decoder(_Record)
_SETTINGS, _TOKENS = "thread_settings_applied", "token_count"


class Ordinals:
    """Give `take` each record, in order."""

    def __init__(self, treatment: Treatment, header_ordinal: int) -> None:
        self.first_renumbered: int | None = None
        """The lowest ordinal that now stands for another record than it did."""
        self._treatment = treatment
        self._last = self._last_written = header_ordinal
        self._seen: set[int] = set()
        self._settings: bytes | None = None
        self._spare: tuple[int, bytes] | None = None
        """The record before, if nothing would be lost with it."""

    def take(self, number: int, line: bytes, *, is_header: bool) -> None:
        if is_header:
            self._seen.add(hash(line))
            return
        record = decode_or_none(_RECORD, line) or _Record()
        ordinal, treatment = record.ordinal, self._treatment
        is_spare = self._is_spare(record, line)
        if ordinal is None:
            treatment.note(problems.MISSING_ORDINAL, number)
        elif hash(line) in self._seen:
            treatment.note(problems.REPEATED_ORDINAL, number)
            treatment.change(number, drop)
            return
        elif ordinal <= self._last_written:
            treatment.note(problems.REPEATED_ORDINAL, number)
            if is_spare:
                self._drop(number, line)
                return
            if self._spare and ordinal == self._last:
                self._drop(*self._spare)
                self._last -= 1
        if ordinal is None or ordinal <= self._last:
            self._last += 1
            treatment.change(number, partial(with_fields, ordinal=self._last))
            if self.first_renumbered is None:
                self.first_renumbered = self._last
        else:
            self._last = ordinal
        if ordinal is not None:
            self._seen.add(hash(line))
            self._last_written = ordinal
        self._spare = (number, line) if is_spare else None

    def _is_spare(self, record: _Record, line: bytes) -> bool:
        kind = record.payload and record.payload.type
        if kind != _SETTINGS:
            return kind == _TOKENS
        before, self._settings = self._settings, bytes(fields_of(line)["payload"])
        return before == self._settings

    def _drop(self, number: int, line: bytes) -> None:
        self._treatment.set_aside(line)
        self._treatment.change(number, drop)
