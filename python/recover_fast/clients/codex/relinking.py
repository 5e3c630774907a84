"""Has Codex list and resume threads in another folder.

Changing the index is not enough: Codex resumes in the folder that the rollout names, and its next
scan puts that back into the index. So the records that hold settings are rewritten, and no others.
"""

import codecs
import os
from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import Annotated, Any

import msgspec
from msgspec import Raw, Struct, structs

from recover_fast.clients.codex import HEADER, CodexFacts
from recover_fast.clients.codex.forks import Forks
from recover_fast.clients.codex.index import DEFAULT_PROVIDER, Index, Thread, indexed_path
from recover_fast.clients.relinking import InUse, Relinker, Relocation, Translate
from recover_fast.errors import RecoverFastError
from recover_fast.model import Kind, Session, Transcript
from recover_fast.system.editing import Edited, fields_of, require_whole, with_fields
from recover_fast.system.files import open_regular
from recover_fast.system.folders import below, parts_of
from recover_fast.system.folds import Facts, first
from recover_fast.system.journal import Plan
from recover_fast.system.native import repair_json, scan_files
from recover_fast.system.settings import Settings

_SETTINGS = ("session_meta", "turn_context", "thread_settings_applied")
_MARKS = tuple(f'"{name}"'.encode() for name in _SETTINGS)
_FOLDER_FIELDS = ("cwd", "runtime_workspace_roots", "workspace_roots", "writable_roots")
_NESTED_FIELDS = ("thread_settings", "sandbox_policy")


class _Header(Facts, frozen=True):
    record_marks = CodexFacts.record_marks

    source: Annotated[str | None, first("payload.source", when=HEADER)]
    provider: Annotated[str | None, first("payload.model_provider", when=HEADER)]
    history_mode: Annotated[str | None, first("payload.history_mode", when=HEADER)]
    version: Annotated[str | None, first("payload.cli_version", when=HEADER)]


def _headers_of(sessions: Sequence[Session], settings: Settings) -> list[_Header]:
    """Reads only the first record of each."""
    limits = structs.replace(settings.limits, file_records=1)
    glance = structs.replace(settings, limits=limits, progress=None)
    return [header for _, header in scan_files([s.path for s in sessions], _Header, glance)]


class _Damaged(Struct, frozen=True):
    """A rollout in its new folder, with its damaged lines left for `repair` to judge."""

    path: str
    moved: Translate

    def __iter__(self) -> Iterator[bytes]:
        with open_regular(self.path, follow=True) as file:
            for number, line in enumerate(file):
                record = line.removeprefix(codecs.BOM_UTF8).removesuffix(b"\n")
                yield _with_moved_folders(self.moved, number, record) + b"\n"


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
            reason = getattr(error, "strerror", None) or error
            raise RecoverFastError(
                "database_refused",
                f"Codex's index in {home} cannot be read: {reason}.",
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
            is_stale = os.path.realpath(row.rollout_path) != path
            if is_stale and (folder or self._moved(row.rollout_path)):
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
        faults = rollout.reading.faults
        if faults and faults.bad_lines and not rollout.path.endswith(".zst"):
            require_whole(rollout.path, rollout.reading)
            return _Damaged(rollout.path, self._moved)
        edit = partial(_with_moved_folders, self._moved)
        return Edited(rollout.path, CodexFacts, self._settings, every=edit)

    def _register(self, relocations: Sequence[Relocation]) -> None:
        """Rollouts that were copied into a home in use have no row, and the picker needs one."""
        mains = [r for r in relocations if r.session.kind is Kind.MAIN]
        headers = _headers_of([r.session for r in mains], self._settings)
        for r, header in zip(mains, headers, strict=True):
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
                source=header.source or "cli",
                model_provider=header.provider or DEFAULT_PROVIDER,
                history_mode=header.history_mode or "legacy",
                cli_version=header.version or "",
                git_branch=session.transcripts[0].branch,
            )
            self._index.register(self._plan, thread)


def _own_path(thread: Session, indexed: str) -> str:
    """Of a thread's files in this home, the one that the index means."""
    name = parts_of(indexed)[-1]
    paths = [indexed_path(transcript.path) for transcript in thread.transcripts]
    return next((path for path in paths if os.path.basename(path) == name), paths[0])


def _with_moved_folders(moved: Translate, _: int, record: bytes) -> bytes:
    if not any(mark in record for mark in _MARKS):
        return record
    try:
        fields = fields_of(repaired := repair_json(record))
        payload = fields_of(fields["payload"])
        if not any(bytes(each.get("type", b"")) in _MARKS for each in (fields, payload)):
            return record
        changed = _moved_fields(moved, fields["payload"])
    except (msgspec.DecodeError, KeyError, RecursionError):
        return record
    return with_fields(repaired, payload=changed) if changed else record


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
