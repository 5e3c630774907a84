"""Keeps Codex whole when a rollout's bytes move.

A fork or a revert names the place where it leaves its base twice: as an ordinal, and as a byte
offset. Codex goes by the offset alone, so each is worked out afresh from its ordinal.
"""

import codecs
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import cached_property
from itertools import chain
from typing import Annotated

import msgspec
from msgspec import Raw, Struct, structs

from recover_fast.clients.codex import FOLDERS, HEADER, CodexFacts, rollout_id
from recover_fast.clients.codex.display import DisplayCache
from recover_fast.clients.codex.places import home_for
from recover_fast.clients.rewriting import Content
from recover_fast.errors import RecoverFastError
from recover_fast.model import Reading, Stamp
from recover_fast.system.editing import Edited, fields_of, replace_content, with_fields
from recover_fast.system.files import open_regular, walk
from recover_fast.system.folds import Expect, Facts, first
from recover_fast.system.journal import Plan
from recover_fast.system.limits import MIB
from recover_fast.system.native import repair_json, scan_files, stored_records
from recover_fast.system.settings import Settings

BASE_ID = first("payload.history_base.thread_id", when=HEADER)
BASE_ORDINAL = first(
    "payload.history_base.end_ordinal_exclusive", when=HEADER, expect=Expect.INTEGER
)
BASE_OFFSET = first("payload.history_base.end_byte_offset", when=HEADER, expect=Expect.INTEGER)

_HEADER_LINES = 8
_HEADER_BYTES = 16 * MIB
_ENVELOPE_BYTES = 128
_ENVELOPE = re.compile(rb'{"timestamp":"[^"]{0,64}","ordinal":(\d{1,18}),')
"""How Codex itself starts a line. It spares decoding the rest."""


class _BaseFacts(Facts, frozen=True):
    record_marks = CodexFacts.record_marks

    base: Annotated[str | None, BASE_ID]
    ordinal: Annotated[int | None, BASE_ORDINAL]
    offset: Annotated[int | None, BASE_OFFSET]


class Fork(Struct, frozen=True):
    path: str
    stamp: Stamp
    ordinal: int
    """The first of the base that is no part of the fork's history."""
    offset: int | None


class _Numbered(Struct, gc=False):
    ordinal: int | float | str | None = None


_NUMBERED = msgspec.json.Decoder(_Numbered)


class _AsItIs(Struct, frozen=True):
    """A fork's lines. Damaged ones may hold the only copy of some text, so are left to `repair`."""

    path: str
    settings: Settings

    def __iter__(self) -> Iterator[bytes]:
        if self.path.endswith(".zst"):
            yield from Edited(self.path, CodexFacts, self.settings, repair=True)
        else:
            lines = _lines_of(self.path, self.settings)
            yield next(lines, b"").removeprefix(codecs.BOM_UTF8)
            yield from lines


class _Repointed(Struct, frozen=True):
    """A fork's content, with another offset into its base."""

    content: Iterable[bytes]
    offset: int

    def __iter__(self) -> Iterator[bytes]:
        lines_left = _HEADER_LINES
        for chunk in self.content:
            *records, rest = chunk.split(b"\n", lines_left)
            lines_left -= len(records)
            yield from (with_base_offset(record, self.offset) + b"\n" for record in records)
            yield rest


class Forks:
    """The forks in the Codex home of one rollout. Make a new one after applying a plan."""

    def __init__(self, rollout: str, settings: Settings) -> None:
        self._home = home_for(rollout, settings)
        self._folder = os.path.dirname(rollout)
        self._settings = settings

    def of(self, path: str) -> list[Fork]:
        """Those that point straight into this rollout."""
        return self._by_base.get(rollout_id(path) or "", [])

    def below(self, path: str) -> list[Fork]:
        """Those, and their forks in turn, each after its base."""
        found, seen = list(self.of(path)), {path}
        for fork in found:
            if fork.path not in seen:
                seen.add(fork.path)
                found += self.of(fork.path)
        return found

    def bases(self, path: str) -> dict[str, int]:
        """The rollouts that hold its earlier history, each with the first ordinal not taken."""
        found: dict[str, int] = {}
        end = sys.maxsize
        while True:
            ((_, facts),) = self._headers([path])
            base = self.rollouts.get(facts.base.lower()) if facts.base else None
            if base is None or base in found:
                return found
            path, end = base, end if facts.ordinal is None else min(end, facts.ordinal)
            found[base] = end

    def replace(
        self, plan: Plan, contents: Mapping[str, Content], *, shows_the_same: bool = False
    ) -> None:
        """Give rollouts new content, and put the display cache and every fork in step with them.

        The content of one that has forks is read twice. Records that stay must keep their ordinals.
        If it `shows_the_same` the display cache is kept, as that of a base always is: a fork shows
        its base's rows, but never fills them.
        """
        pending = dict(contents)
        affected = {*contents, *(fork.path for path in contents for fork in self.below(path))}
        # A base has more forks below it than any of them has, and so comes first.
        for path in sorted(affected, key=lambda path: (-len(self.below(path)), path)):
            if path not in pending:
                continue
            stamp, content = pending.pop(path)
            replace_content(plan, path, stamp, content)
            if shows_the_same or path not in contents or self.of(path):
                offsets = self.move_display(plan, path, content)
            else:
                self.forget_display(plan, path)
                offsets = {}
            for fork in self.of(path):
                if offsets[fork.ordinal] != fork.offset or fork.path in pending:
                    as_it_is = _AsItIs(fork.path, self._settings)
                    stamp, own = pending.get(fork.path, (fork.stamp, as_it_is))
                    pending[fork.path] = stamp, _Repointed(own, offsets[fork.ordinal])

    def realign(self, plan: Plan, path: str) -> None:
        """For a fork that was away while its base was rewritten. Raises OSError."""
        ((reading, facts),) = self._headers([path])
        base = self.rollouts.get(facts.base.lower()) if facts.base else None
        if not (base and reading.stamp) or facts.ordinal is None:
            return
        offset = true_offset(base, facts.ordinal, facts.offset, self._settings)
        if offset == facts.offset or any(step.path == path for step in plan.files):
            return
        if self.end_of(base) < facts.ordinal:  # A new offset would hide that from `check`.
            self._settings.warn(
                f"{base} lacks turns that its fork {path} began from. Run `recover-fast check`."
            )
            return
        content = _Repointed(_AsItIs(path, self._settings), offset)
        self.replace(plan, {path: (reading.stamp, content)}, shows_the_same=True)

    def move_display(self, plan: Plan, path: str, content: Iterable[bytes]) -> dict[int, int]:
        """Point the display cache into `content`. Returns its offsets, those for forks included."""
        marks = self._cache.marks(path) if self._cache else []
        offsets = offsets_of(
            {*(m.ordinal for m in marks), *(f.ordinal for f in self.of(path))}, content
        )
        for mark in marks:  # Those that stay too, since the plan may have moved them already.
            values = {mark.column: offsets[mark.ordinal]}
            plan.update_rows(mark.database, mark.table, mark.key, values)
        return offsets

    def end_of(self, path: str) -> int:
        """The ordinal that Codex will give to the rollout's next record. Raises OSError."""
        end = 0
        for ordinal in self._ordinals_in(path):
            end = max(end, ordinal + 1) if ordinal >= 0 else end + 1  # A repair numbers that one.
        return end

    def only_displayed(self, path: str) -> bytes:
        """As JSON Lines, what the display cache has of records that the rollout has lost."""
        items = self._cache.items(path) if self._cache else {}
        for ordinal in self._ordinals_in(path) if items else ():
            items.pop(ordinal, None)
        return "".join(f"{items[ordinal]}\n" for ordinal in sorted(items)).encode()

    def refit_display(self, plan: Plan, path: str) -> None:
        """For a rollout that has lost records. A base keeps the rows that its forks show."""
        if self._cache and self.of(path):
            self.move_display(plan, path, _lines_of(path, self._settings))
            self._cache.rewind(plan, path, self.end_of(path))
        elif self._cache:
            self._cache.forget(plan, path, refillable=False)

    def forget_display(self, plan: Plan, path: str) -> None:
        if self._cache:
            self._cache.forget(plan, path)

    @cached_property
    def rollouts(self) -> dict[str, str]:
        """Each rollout's path by its id. A plain file wins over its compressed sibling."""
        roots = [os.path.join(self._home, f) for f in FOLDERS] if self._home else [self._folder]
        found = (path for root in roots for path in walk(os.path.realpath(root), []))
        paths = sorted((p for p in found if p.endswith((".jsonl", ".jsonl.zst"))), reverse=True)
        return {id: path for path in paths if (id := rollout_id(path))}

    @cached_property
    def _cache(self) -> DisplayCache | None:
        try:
            return DisplayCache(self._home, self._settings) if self._home else None
        except (OSError, ValueError) as error:
            raise RecoverFastError(
                "database_refused",
                f"Codex's display cache in {self._home} cannot be read: {error}.",
                "Close Codex and move thread_history_*.sqlite* away; Codex makes it again.",
            ) from error

    def _ordinals_in(self, path: str) -> Iterator[int]:
        """Of the records that are whole, which are those that a repair keeps."""
        return map(_ordinal_of, _each_line(stored_records(path, CodexFacts, self._settings)))

    def _headers(self, paths: list[str]) -> list[tuple[Reading, _BaseFacts]]:
        limits = structs.replace(
            self._settings.limits, file_records=_HEADER_LINES, file_bytes=_HEADER_BYTES
        )
        glance = structs.replace(self._settings, limits=limits, progress=None)
        return scan_files(paths, _BaseFacts, glance)

    @cached_property
    def _by_base(self) -> dict[str, list[Fork]]:
        paths = list(self.rollouts.values())
        summaries = self._headers(paths)
        by_base: dict[str, list[Fork]] = {}
        for path, (reading, facts) in zip(paths, summaries, strict=True):
            if reading.stamp and facts.base and facts.ordinal is not None:
                fork = Fork(path, reading.stamp, facts.ordinal, facts.offset)
                by_base.setdefault(facts.base.lower(), []).append(fork)
        return by_base


def true_offset(base: str, ordinal: int, claimed: int | None, settings: Settings) -> int:
    """Where a fork that leaves this base at `ordinal` has to point. Raises OSError."""
    if not base.endswith(".zst") and claimed and 0 < claimed <= os.path.getsize(base):
        with open_regular(base, follow=True) as file:
            file.seek(claimed - 1)
            around = file.read(_ENVELOPE_BYTES)
        if around == b"\n" or re.match(rb'\n[^\n]*?"ordinal":%d,' % ordinal, around):
            return claimed  # It mostly is.
    return offsets_of([ordinal], _lines_of(base, settings))[ordinal]


def is_repointed(path: str, original: Iterable[bytes]) -> bool:
    """Whether a rollout starts with `original`, but for its offset. Raises OSError."""
    chunks, start = iter(original), b""
    while b"\n" not in start and (chunk := next(chunks, b"")):
        start += chunk
    header, _, rest = start.partition(b"\n")
    with open_regular(path) as file:
        own = file.readline(_HEADER_BYTES).removesuffix(b"\n")
        return with_base_offset(own, 0) == with_base_offset(header, 0) and all(
            file.read(len(chunk)) == chunk for chunk in chain([rest], chunks)
        )


def start_of(path: str, length: int, settings: Settings) -> Iterator[bytes]:
    """The first `length` bytes of a rollout, as Codex counts them."""
    for lines in _lines_of(path, settings):
        yield lines[:length]
        if (length := length - len(lines)) <= 0:
            return


def _lines_of(path: str, settings: Settings) -> Iterator[bytes]:
    """A rollout as Codex counts its bytes, in chunks of whole lines."""
    if path.endswith(".zst"):
        yield from stored_records(path, CodexFacts, settings)
    else:
        with open_regular(path, follow=True) as file:
            yield from file


def offsets_of(ordinals: Collection[int], content: Iterable[bytes]) -> dict[int, int]:
    """For each ordinal, where the first line with that or a higher one starts; else the end."""
    waiting, offsets, at = sorted(ordinals, reverse=True), {}, 0
    for line in _each_line(content if waiting else ()):
        ordinal = _ordinal_of(line)
        while waiting and ordinal >= waiting[-1]:
            offsets[waiting.pop()] = at
        if not waiting:
            break
        at += len(line) + 1
    return offsets | dict.fromkeys(waiting, at)


def _each_line(content: Iterable[bytes]) -> Iterator[bytes]:
    return (line for chunk in content for line in chunk.split(b"\n")[:-1])


def _ordinal_of(line: bytes) -> int:
    if envelope := _ENVELOPE.match(line):
        return int(envelope[1])
    try:
        ordinal = _NUMBERED.decode(repair_json(line)).ordinal
    except (msgspec.DecodeError, RecursionError):
        ordinal = None
    return ordinal if isinstance(ordinal, int) else -sys.maxsize


def with_base_offset(record: bytes, offset: int) -> bytes:
    """A header that has a base, with this offset into it. Any other record as it is."""
    try:
        fields = fields_of(record)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):  # A damaged line is kept.
        return record
    if bytes(fields.get("type", b"")) != b'"session_meta"':
        return record
    base = fields_of(fields["payload"]).get("history_base")
    if base is None or bytes(base) == b"null":
        return record
    moved = Raw(with_fields(base, end_byte_offset=offset))
    return with_fields(record, payload=Raw(with_fields(fields["payload"], history_base=moved)))
