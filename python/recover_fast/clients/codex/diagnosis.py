"""Finds what is wrong inside a rollout, and the edits that put it right."""

from collections.abc import Mapping
from datetime import UTC, datetime
from functools import partial
from typing import Any

import msgspec
from msgspec import Raw, Struct

from recover_fast.clients.codex import Codex, CodexFacts, problems
from recover_fast.clients.codex.headers import PAGINATED
from recover_fast.clients.codex.ordinals import Ordinals
from recover_fast.clients.codex.records import Payload, looks_typed, texts_in, typed_texts
from recover_fast.clients.common.treatment import Resume, Treatment, decode_or_none
from recover_fast.system.editing import drop, fields_of, with_fields
from recover_fast.system.native import RecordStream
from recover_fast.system.settings import Settings

_ORIGINATOR = "recover-fast"
_UNKNOWN_VERSION = "0.0.0"
_ENCRYPTED = ("reasoning", "compaction", "compaction_summary")


class Orders(Struct, frozen=True, kw_only=True):
    """What to change besides the faults, as decided from outside the file."""

    default_provider: str
    header: Mapping[str, object] = {}
    """Fields to set; None removes one."""
    drop_reasoning: bool = False
    add_events: bool = False


class _Payload(Struct, gc=False):
    type: str | None = None
    id: Any = None
    role: str | None = None
    cwd: Any = None


class _Envelope(Struct, gc=False):
    timestamp: Any = None
    ordinal: Any = None
    type: Any = None


class _Record(_Envelope, gc=False):
    payload: _Payload | None = None


_RECORD = msgspec.json.Decoder(_Record)
_ENVELOPE = msgspec.json.Decoder(_Envelope)
_LOSSLESS = msgspec.json.Decoder(float_hook=lambda digits: Raw(digits.encode()))
_ITEM = msgspec.json.Decoder(Payload)


class Diagnosis:
    def __init__(self, path: str, orders: Orders, settings: Settings) -> None:
        self.treatment = Treatment(path, CodexFacts, settings)
        self.treatment.bom = problems.BOM
        self.first_renumbered: int | None = None
        self._orders, self._settings = orders, settings
        self._thread_id = Codex().session_in(path)
        self._header: tuple[int, bytes] | None = None
        self._first: _Envelope | None = None
        self._cwd: str | None = None
        self._time: Any = None
        self._last_ordinal: int | None = None
        self._ordinals_rise = True
        self._untimed: list[tuple[int, Any]] = []
        self._messages = self._loaded = 0
        self._shown: list[int] = []
        for number, record in self.treatment.records(_RECORD):
            self._take(number, record or self._bare_envelope(number))
        if self._first and (self._header or self._cwd or self._first.type):
            self._complete(self._first)
        elif self._first:
            self.treatment.note(problems.OLD_LAYOUT)

    def _bare_envelope(self, number: int) -> _Record:
        envelope = decode_or_none(_ENVELOPE, self.treatment.current(number)) or _Envelope()
        return _Record(envelope.timestamp, envelope.ordinal, envelope.type)

    def _take(self, number: int, record: _Record) -> None:
        self._first = self._first or record
        ordinal, payload = record.ordinal, record.payload
        if type(ordinal) is int and (self._last_ordinal is None or ordinal > self._last_ordinal):
            self._last_ordinal = ordinal
        else:
            self._ordinals_rise = False
        if record.timestamp:
            self._time = record.timestamp
        elif payload:
            self._untimed.append((number, self._time))
        if payload is None:
            return
        if record.type == "response_item" and payload.role in ("user", "assistant"):
            self._messages += 1
            is_whole = self.treatment.lines[number] not in self.treatment.damaged_lines
            self._loaded += is_whole and bool(record.timestamp)
            if self._orders.add_events:
                self._shown.append(number)
        elif record.type == "session_meta" and self._header is None:
            self._header = number, self.treatment.current(number)
        elif record.type == "turn_context" and isinstance(payload.cwd, str):
            self._cwd = self._cwd or payload.cwd
        elif payload.type == "thread_settings_applied" and "model_provider" in self._orders.header:
            provider = self._orders.header["model_provider"]
            self.treatment.change(number, partial(_with_provider, provider=provider))
        if self._orders.drop_reasoning:
            self._drop_reasoning(number, record, payload)

    def _drop_reasoning(self, number: int, record: _Record, payload: _Payload) -> None:
        treatment = self.treatment
        if record.type not in ("response_item", "compacted"):
            return
        line = treatment.current(number)
        is_models = payload.role == "assistant" or (payload.type or "").endswith("_call")
        item = _LOSSLESS.decode(fields_of(line)["payload"])
        items = item.get("replacement_history") if record.type == "compacted" else [item]
        if isinstance(items, list) and any(map(_is_encrypted, items)):
            treatment.note(problems.ENCRYPTED_REASONING, number)
            treatment.set_aside(line)
            treatment.change(number, drop)
        elif payload.id and is_models and problems.ENCRYPTED_REASONING in treatment.found:
            treatment.change(number, _without_id)

    def _complete(self, first: _Envelope) -> None:
        treatment = self.treatment
        time = first.timestamp or self._time or f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%S}.000Z"
        for untimed, before in self._untimed:
            treatment.note(problems.MISSING_TIMESTAMP, untimed)
            treatment.change(untimed, partial(with_fields, timestamp=before or time))
        number, original = self._header or (None, None)
        envelope = _LOSSLESS.decode(original) if original else self._new_header(first, time)
        envelope["timestamp"] = envelope.get("timestamp") or time
        header = envelope["payload"]
        if original:
            self._mend_header(header, number or 0, time)
        resumes = not any(problem.code in problems.NEVER_RESUMED for problem in treatment.found)
        treatment.resume = Resume(self._loaded if resumes else 0, self._messages)
        header.update(self._orders.header)
        for key in (key for key, value in self._orders.header.items() if value is None):
            del header[key]
        if header.get("history_mode") == PAGINATED:
            self._mend_ordinals(envelope, first, number)
        if number != 0 or envelope != _LOSSLESS.decode(original or b"null"):
            treatment.head = msgspec.json.encode(envelope) + b"\n"
            if number is not None:
                treatment.change(number, drop)
        if header.get("history_mode") != PAGINATED:
            for shown in self._shown:
                treatment.change(shown, _with_event)

    def _defaults(self, time: Any) -> dict[str, Any]:
        return {
            "timestamp": time,
            "cwd": self._cwd or self._settings.home.path,
            "originator": _ORIGINATOR,
            "cli_version": _UNKNOWN_VERSION,
        }

    def _new_header(self, first: _Envelope, time: Any) -> dict[str, Any]:
        header = {"id": self._thread_id, **self._defaults(time)}
        header |= {"source": "cli", "model_provider": self._orders.default_provider}
        known = ("id", "timestamp", "cwd") if self._cwd else ("id", "timestamp")
        defaulted = [key for key in header if key not in known]
        if type(first.ordinal) is int:
            header["history_mode"] = PAGINATED
            if first.ordinal > 1:
                defaulted.append("history_base")
        self.treatment.note(problems.MISSING_HEADER.filled(fields=", ".join(defaulted)), 0)
        return {"timestamp": time, "type": "session_meta", "payload": header}

    def _mend_header(self, header: dict[str, Any], number: int, time: Any) -> None:
        treatment = self.treatment
        if number:
            treatment.note(problems.LATE_HEADER, number)
        if self._thread_id and str(header.get("id")).lower() != self._thread_id:
            treatment.note(problems.WRONG_ID, number)
            header["id"] = self._thread_id
        if lacking := [key for key in problems.HEADER_FIELDS if header.get(key) is None]:
            treatment.note(problems.INCOMPLETE_HEADER.filled(fields=", ".join(lacking)), number)
            header.update({key: self._defaults(time)[key] for key in lacking})

    def _mend_ordinals(
        self, envelope: dict[str, Any], first: _Envelope, header: int | None
    ) -> None:
        if type(envelope.get("ordinal")) is not int:
            envelope["ordinal"] = max(first.ordinal - 1, 0) if type(first.ordinal) is int else 0
            if header is not None:
                self.treatment.note(problems.MISSING_ORDINAL, header)
        if self._ordinals_rise and (header == 0 or envelope["ordinal"] < first.ordinal):
            return
        ordinals = Ordinals(self.treatment, envelope["ordinal"])
        for lines, numbers in RecordStream(self.treatment.path, CodexFacts, self._settings):
            for number, line in zip(numbers, lines.split(b"\n"), strict=False):
                ordinals.take(number, line, is_header=number == header)
        self.first_renumbered = ordinals.first_renumbered


def _is_encrypted(item: object) -> bool:
    return (
        isinstance(item, dict)
        and item.get("type") in _ENCRYPTED
        and bool(item.get("encrypted_content"))
    )


def _without_id(record: bytes) -> bytes:
    """The API refuses an item whose id ties it to reasoning that is not sent."""
    payload = fields_of(fields_of(record)["payload"])
    del payload["id"]
    return with_fields(record, payload=payload)


def _with_provider(record: bytes, provider: object) -> bytes:
    payload = fields_of(record)["payload"]
    settings = fields_of(payload).get("thread_settings")
    if settings is None or not bytes(settings).startswith(b"{"):
        return record
    changed = Raw(with_fields(settings, model_provider_id=provider))
    return with_fields(record, payload=Raw(with_fields(payload, thread_settings=changed)))


def _with_event(record: bytes) -> bytes:
    """A message, and the event that shows it in a legacy thread."""
    item = decode_or_none(_ITEM, fields_of(record)["payload"]) or Payload()
    is_prompt = item.role == "user"
    text = "".join(typed_texts(item.content) if is_prompt else texts_in(item.content))
    if not text or (is_prompt and not looks_typed(text)):
        return record
    event = {"type": "user_message" if is_prompt else "agent_message", "message": text}
    return record + b"\n" + with_fields(record, type="event_msg", payload=event)
