"""Keeps Codex whole when a rollout's bytes move.

A fork or a revert names the place where it leaves its base twice: as an ordinal, and as a byte
offset. Codex goes by the offset alone, so each is worked out afresh from its ordinal.
"""

import os
import sys
from collections.abc import Collection, Iterable, Mapping
from functools import cached_property
from typing import Annotated

import msgspec
from msgspec import Raw, Struct, structs

from recover_fast.clients.codex import FOLDERS, HEADER, CodexFacts, home_of, rollout_id
from recover_fast.clients.codex.index import DisplayCache
from recover_fast.errors import RecoverFastError
from recover_fast.model import Stamp
from recover_fast.system.editing import Edited, fields_of, replace_content, with_fields
from recover_fast.system.files import walk
from recover_fast.system.folds import Expect, Facts, first
from recover_fast.system.journal import Plan
from recover_fast.system.limits import MIB
from recover_fast.system.native import repair_json, scan_files
from recover_fast.system.settings import Settings

BASE_ID = first("payload.history_base.thread_id", when=HEADER)
BASE_ORDINAL = first(
    "payload.history_base.end_ordinal_exclusive", when=HEADER, expect=Expect.INTEGER
)
BASE_OFFSET = first("payload.history_base.end_byte_offset", when=HEADER, expect=Expect.INTEGER)

_HEADER_LINES = 8
_HEADER_BYTES = 16 * MIB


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


class Forks:
    """The forks in the Codex home of one rollout. Make a new one after applying a plan."""

    def __init__(self, rollout: str, settings: Settings) -> None:
        self._home = home_of(rollout)
        self._folder = os.path.dirname(rollout)
        self._settings = settings

    def of(self, path: str) -> list[Fork]:
        """Those that point straight into this rollout."""
        return self._by_base.get(rollout_id(path) or "", [])

    def replace(self, plan: Plan, path: str, stamp: Stamp, content: Iterable[bytes]) -> None:
        """Give a rollout new content, and put the display cache and every fork in step with it.

        `content` is chunks of whole lines, and is read twice if there are forks. Records that stay
        must keep their ordinals.
        """
        self._replace_each(plan, {path: (stamp, content)}, {})

    def replace_together(self, plan: Plan, edited: Mapping[str, tuple[Stamp, Edited]]) -> None:
        """As `replace`, for rollouts that may be forks of one another. Their `edits` are ours."""
        self._replace_each(plan, dict(edited), {path: e for path, (_, e) in edited.items()})

    def below(self, path: str) -> list[str]:
        """A rollout's forks, theirs, and so on, each after its base."""
        paths, seen = [path], {path}
        for base in paths:
            paths += [fork.path for fork in self.of(base) if fork.path not in seen]
            seen.update(fork.path for fork in self.of(base))
        return paths[1:]

    def forget_display(self, plan: Plan, path: str) -> None:
        if self._cache:
            self._cache.forget(plan, path)

    def _replace_each(
        self,
        plan: Plan,
        pending: dict[str, tuple[Stamp, Iterable[bytes]]],
        edited: Mapping[str, Edited],
    ) -> None:
        below = {path: self.below(path) for path in pending}
        planned = set()
        # A base has more below it than any of its forks, so it is settled before them.
        for top in sorted(below, key=lambda path: len(below[path]), reverse=True):
            for path in (top, *below[top]):
                if path not in pending:
                    continue
                stamp, content = pending.pop(path)
                planned.add(path)
                replace_content(plan, path, stamp, content)
                self.forget_display(plan, path)
                forks = [fork for fork in self.of(path) if fork.path not in planned]
                offsets = offsets_of({fork.ordinal for fork in forks}, content)
                for fork in forks:
                    if (offset := offsets[fork.ordinal]) != fork.offset:
                        pending[fork.path] = fork.stamp, self._pointed_at(fork, offset, edited)

    def _pointed_at(self, fork: Fork, offset: int, edited: Mapping[str, Edited]) -> Edited:
        def edit(record: bytes) -> bytes:
            is_header = b'"history_base"' in record
            return with_base_offset(repair_json(record), offset) if is_header else record

        content = edited.get(fork.path) or Edited(fork.path, CodexFacts, self._settings)
        return structs.replace(content, edits=dict.fromkeys(range(_HEADER_LINES), edit))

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

    @cached_property
    def _by_base(self) -> dict[str, list[Fork]]:
        roots = [os.path.join(self._home, f) for f in FOLDERS] if self._home else [self._folder]
        found = {path for root in roots for path in walk(root, []) if rollout_id(path)}
        paths = [p for p in sorted(found) if p.endswith((".jsonl", ".jsonl.zst"))]
        paths = [p for p in paths if p.endswith(".jsonl") or p.removesuffix(".zst") not in found]
        limits = structs.replace(
            self._settings.limits, file_records=_HEADER_LINES, file_bytes=_HEADER_BYTES
        )
        glance = structs.replace(self._settings, limits=limits, progress=None)
        by_base: dict[str, list[Fork]] = {}
        for path, (reading, facts) in zip(
            paths, scan_files(paths, _BaseFacts, glance), strict=True
        ):
            if reading.stamp and facts.base and facts.ordinal is not None:
                fork = Fork(path, reading.stamp, facts.ordinal, facts.offset)
                by_base.setdefault(facts.base.lower(), []).append(fork)
        return by_base


def offsets_of(ordinals: Collection[int], content: Iterable[bytes]) -> dict[int, int]:
    """For each ordinal, where the first line with that or a higher one starts; else the end."""
    waiting, offsets, at = sorted(ordinals, reverse=True), {}, 0
    for chunk in content if waiting else ():
        for line in chunk.split(b"\n")[:-1]:
            ordinal = _ordinal_of(line)
            while waiting and ordinal >= waiting[-1]:
                offsets[waiting.pop()] = at
            at += len(line) + 1
        if not waiting:
            break
    return offsets | dict.fromkeys(waiting, at)


def _ordinal_of(line: bytes) -> int:
    try:
        ordinal = _NUMBERED.decode(repair_json(line)).ordinal
    except (msgspec.DecodeError, RecursionError):
        ordinal = None
    return ordinal if isinstance(ordinal, int) else -sys.maxsize


def with_base_offset(record: bytes, offset: int) -> bytes:
    """A header that has a base, with this offset into it. Any other record as it is."""
    fields = fields_of(record)
    if bytes(fields.get("type", b"")) != b'"session_meta"':
        return record
    base = fields_of(fields["payload"]).get("history_base")
    if base is None or bytes(base) == b"null":
        return record
    moved = Raw(with_fields(base, end_byte_offset=offset))
    return with_fields(record, payload=Raw(with_fields(fields["payload"], history_base=moved)))
