"""Has Codex list and resume threads in another folder.

Changing the index is not enough: Codex resumes in the folder that the rollout names, and its next
scan puts that back into the index. So the records that hold settings are rewritten, and no others.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from json import JSONDecoder
from typing import Any

import msgspec
from msgspec import Raw, Struct

from recover_fast.clients.codex.forks import Forks
from recover_fast.clients.codex.headers import read_headers
from recover_fast.clients.codex.index import Index, Thread, indexed_path
from recover_fast.clients.codex.offsets import AsItIs, with_payload
from recover_fast.clients.relinking import InUse, Relinker, Relocation, Translate
from recover_fast.errors import RecoverFastError, reason_of
from recover_fast.model import Kind, Session, Transcript
from recover_fast.system.editing import fields_of, require_whole, with_fields
from recover_fast.system.folders import below, parts_of
from recover_fast.system.journal import Plan
from recover_fast.system.native import repair_json
from recover_fast.system.settings import Settings

_SETTINGS = ("session_meta", "turn_context", "thread_settings_applied")
_MARKS = tuple(f'"{name}"'.encode() for name in _SETTINGS)
_FOLDER_FIELDS = ("cwd", "runtime_workspace_roots", "workspace_roots", "writable_roots")
_NESTED_FIELDS = ("thread_settings", "sandbox_policy")
_RECORD_START = re.compile(rb'(?={"timestamp":"[^"]{0,64}",(?:"ordinal":\d{1,18},)?"type":)')


class _Relinked(Struct, frozen=True):
    """A rollout in its new folder. Its last line is ended, or Codex would write on behind it."""

    content: AsItIs
    moved: Translate

    def __iter__(self) -> Iterator[bytes]:
        for chunk in filter(None, self.content):
            lines = BytesIO(chunk if chunk.endswith(b"\n") else chunk + b"\n")
            yield b"".join([_with_moved_folders(self.moved, line) for line in lines])


class CodexRelinker(Relinker):
    def starting_point(self, session: Session, filed_under: str) -> str:
        """One turn in the new folder does not move a thread whose header names the old."""
        has_been_there = below(filed_under, self.task.new) is not None
        header = session.cwd
        return header if has_been_there and header and self.task.moved(header) else filed_under

    def relink(
        self,
        relocations: Sequence[Relocation],
        sessions: Sequence[Session],
        passed_over: Sequence[Transcript],
    ) -> None:
        task = self.task
        if not (threads := list(filter(self.can_move, sessions))):
            return
        _hold_back_unreadable(relocations)
        _hold_back_bases(relocations, sessions, task.in_use)
        ready = [r for r in relocations if not r.obstacle]
        # A thread that an earlier relink had to skip still names the folder before the old one.
        skipped = {r.old: r.new for r in ready}
        folder = os.path.dirname(self.roots[0])
        home = _Home(task.plan, folder, lambda p: skipped.get(p) or task.moved(p), task.settings)
        if others := home.update_index(ready, threads):
            self.notes.append(f"Codex's index learns where {others:,} more of its files now are.")
        if task.is_preview:
            self.has_omitted_steps = bool(ready)
        else:
            home.rewrite(ready)


def _hold_back_unreadable(relocations: Sequence[Relocation]) -> None:
    for r in relocations:
        try:
            for transcript in r.session.transcripts:
                require_whole(transcript.path, transcript.reading)
        except RecoverFastError:
            r.obstacle = "cannot be read whole; `recover-fast check` says why"


def _hold_back_bases(
    relocations: Sequence[Relocation], threads: Sequence[Session], in_use: InUse
) -> None:
    """Rewriting a rollout rewrites its forks' offsets, so it waits while a fork is in use."""
    by_id = {r.session.id: r for r in relocations}
    parents = {thread.id: thread.forked_from for thread in threads if thread.forked_from}
    for thread in threads:
        bases: list[str] = []
        while (base := parents.get(bases[-1] if bases else thread.id)) and base not in bases:
            bases.append(base)
        waiting = [by_id[base] for base in bases if base in by_id]
        if waiting and (reason := in_use.of_session(thread)):
            for r in waiting:
                r.obstacle = r.obstacle or f"has a fork that {reason}"


class _Home:
    """Adds the steps for one Codex home to a plan."""

    def __init__(self, plan: Plan, home: str, moved: Translate, settings: Settings) -> None:
        self._plan, self._moved, self._settings = plan, moved, settings
        try:
            self._index = Index(home, settings)
        except (OSError, ValueError) as error:
            raise RecoverFastError(
                "database_refused",
                f"Codex's index in {home} cannot be read: {reason_of(error)}.",
                "Close Codex and move state_*.sqlite* away; Codex makes it again.",
            ) from error

    def update_index(self, relocations: Sequence[Relocation], threads: Sequence[Session]) -> int:
        """Returns how many of the other `threads` have a row that names a home which has moved."""
        index, folders = self._index, {r.session.id: r.new for r in relocations}
        others = 0
        for thread in threads:
            if (row := index.rows.get(thread.id)) is None:
                continue
            if folder := folders.get(thread.id):
                index.update(self._plan, thread.id, cwd=folder)
            if row.rollout_path == indexed_path(thread.path):
                continue
            path = _own_path(thread, row.rollout_path)
            if not row.leads_to(path) and (folder or self._moved(row.rollout_path)):
                index.update(self._plan, thread.id, rollout_path=path)
                others += not folder
        if index.is_filled:
            self._register([r for r in relocations if r.session.id not in index.rows])
        return others

    def rewrite(self, relocations: Sequence[Relocation]) -> None:
        """Reads each base to find its forks' new offsets, so a preview does without."""
        edited = {
            t.path: (t.reading.stamp, self._content(t))
            for r in relocations
            for t in r.session.transcripts
            if t.reading.stamp and any(map(self._moved, t.cwds))
        }
        if edited:
            Forks(next(iter(edited)), self._settings).replace(self._plan, edited)

    def _content(self, rollout: Transcript) -> Iterable[bytes]:
        require_whole(rollout.path, rollout.reading)
        return _Relinked(AsItIs(rollout.path, self._settings), self._moved)

    def _register(self, relocations: Sequence[Relocation]) -> None:
        """Rollouts that were copied into a home in use have no row, and the picker needs one."""
        mains = [r for r in relocations if r.session.kind is Kind.MAIN]
        headers = read_headers([r.session.path for r in mains], self._settings)
        for r, (_, header) in zip(mains, headers, strict=True):
            session = r.session
            prompts = (t.title for t in reversed(session.transcripts))
            prompt = next(filter(None, prompts), session.title or "")
            thread = Thread(
                id=session.id,
                rollout_path=session.path,
                cwd=r.new,
                first_prompt=prompt,
                created_at=session.started_at,
                updated_at=session.updated_at,
                name=None if session.title == prompt else session.title,
                git_branch=session.transcripts[0].branch,
            )
            self._index.register(self._plan, thread.with_header(header))


def _own_path(thread: Session, indexed: str) -> str:
    """Of a thread's files in this home, the one that the index means."""
    name = parts_of(indexed)[-1]
    paths = [indexed_path(transcript.path) for transcript in thread.transcripts]
    return next((path for path in paths if os.path.basename(path) == name), paths[0])


def _with_moved_folders(moved: Translate, line: bytes) -> bytes:
    if not any(mark in line for mark in _MARKS):
        return line
    return _moved_record(moved, line) or b"".join(
        _moved_record(moved, part) or part for part in _parts_of_damaged(line)
    )


def _parts_of_damaged(line: bytes) -> Iterator[bytes]:
    """Cut around each whole record, which names a folder again once `repair` has set it free."""
    for part in _RECORD_START.split(line):
        try:
            _, end = JSONDecoder().raw_decode(part.decode("latin-1"))  # One character a byte.
        except (ValueError, RecursionError):
            end = 0
        yield from (part[:end], part[end:])


def _moved_record(moved: Translate, line: bytes) -> bytes | None:
    """None if it is no record."""
    for record in (line, repair_json(line)):  # A lone surrogate cannot be decoded as it is.
        with contextlib.suppress(ValueError, KeyError, RecursionError, msgspec.DecodeError):
            fields = fields_of(record)
            kinds = (each.get("type", b"") for each in (fields, fields_of(fields["payload"])))
            is_settings = any(bytes(kind) in _MARKS for kind in kinds)
            changed = is_settings and _moved_fields(moved, fields["payload"])
            return with_payload(record, changed) if changed else line
    return None


def _moved_fields(moved: Translate, json: Raw) -> Raw | None:
    def translated(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(translated, value))
        return (moved(value) or value) if isinstance(value, str) else value

    changes: dict[str, object] = {}
    for name, raw in fields_of(json).items():
        if name in _FOLDER_FIELDS:
            value = msgspec.json.decode(raw)
            if (new := translated(value)) != value:
                changes[name] = new
        is_nested = name in _NESTED_FIELDS and bytes(raw).startswith(b"{")
        if is_nested and (nested := _moved_fields(moved, raw)):
            changes[name] = nested
    return Raw(with_fields(json, **changes)) if changes else None


RELINKER = CodexRelinker
