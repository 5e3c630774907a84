"""Has Claude Code list sessions in another folder: as its own `/cd` does, by moving their files."""

import contextlib
import os
from collections.abc import Iterable, Sequence
from functools import partial

from recover_fast.clients.base import Adapter
from recover_fast.clients.claude_code import ClaudeFacts
from recover_fast.clients.claude_code.listing import fitting_folders
from recover_fast.clients.claude_code.places import (
    project_folder_name,
    registered_projects,
    registry_path,
)
from recover_fast.clients.claude_code.records import relocation_line
from recover_fast.clients.relinking import Relinker, Relocation, Task
from recover_fast.model import Kind, Session, Transcript
from recover_fast.system.files import names_in, read_regular, walk
from recover_fast.system.limits import MIB
from recover_fast.system.native import scan_files
from recover_fast.system.settings import Settings

_MEMORY = "memory"
_MEMORY_INDEX = "MEMORY.md"
_STALE_INDEX = "sessions-index.json"
"""Taken along, it would have older versions list each session twice."""
_DOCUMENT_BYTES = 64 * MIB


def listed_folder(session: Session, settings: Settings) -> str | None:
    """Of the several folders that a session has been in, the one whose picker lists it."""
    fitting = fitting_folders(session)
    if len(fitting) == 1:
        return fitting[0]
    ((_, facts),) = scan_files([session.path], ClaudeFacts, settings)
    return facts.relocated_cwd or session.cwd


class ClaudeRelinker(Relinker):
    def __init__(self, adapter: Adapter, task: Task) -> None:
        super().__init__(adapter, task)
        self._plan, self._projects = task.plan, os.path.realpath(self.roots[0])
        self._leaving: set[str] = set()
        self._claimed: set[str] = set()

    def can_move(self, session: Session) -> bool:
        """Subagents go along with their main session."""
        is_listed = os.path.dirname(os.path.dirname(session.path)) == self._projects
        return is_listed and session.kind is Kind.MAIN

    def relink(
        self,
        relocations: Sequence[Relocation],
        sessions: Sequence[Session],
        passed_over: Sequence[Transcript],
    ) -> None:
        everything = [*(t for session in sessions for t in session.transcripts), *passed_over]
        wanted = {r.session.id for r in relocations}
        flat_subagents: dict[tuple[str, str | None], list[str]] = {}
        for t in everything:
            if t.session_id in wanted and t.kind is Kind.SUBAGENT:
                key = (os.path.dirname(t.path), t.session_id)
                flat_subagents.setdefault(key, []).append(t.path)
        for r in relocations:
            beside = flat_subagents.get((os.path.dirname(r.session.path), r.session.id), [])
            r.obstacle = r.obstacle or self._move_session(r, beside)

        # A project whose sessions the clean-up took still has its memory.
        known = [self.task.old, *self._registered()]
        targets = {self._folder(path): {new} for path in known if (new := self._arrived(path))}
        for r in relocations:
            targets.setdefault(os.path.dirname(r.session.path), set()).add(r.new)
        shared = {self._folder(p) for p in known if not self._arrived(p) and os.path.isdir(p)}
        waiting = {os.path.dirname(r.session.path) for r in relocations if r.obstacle}
        relocated = {r.session.path for r in relocations}
        sources = tuple(targets)
        shared.update(
            os.path.dirname(t.path)
            for t in everything
            if t.path.startswith(sources) and t.path not in relocated
            if t.kind is Kind.MAIN and t.cwds
        )
        for source, folders in sorted(targets.items()):
            others = sorted({self._folder(new) for new in folders} - {source})
            is_spent = source not in shared and len(others) == len(folders) == 1
            for target in others:
                self._carry_memory(source, target, keep=not is_spent)
            if is_spent and source not in waiting:
                self._move_rest(source, others[0])

    def _arrived(self, folder: str) -> str | None:
        new = self.task.moved(folder)
        return new if new and os.path.isdir(new) else None

    def _folder(self, cwd: str) -> str:
        return os.path.join(self._projects, project_folder_name(cwd))

    def _registered(self) -> list[str]:
        with contextlib.suppress(OSError, ValueError):
            return registered_projects(registry_path(self.task.settings.home), _DOCUMENT_BYTES)
        return []

    def _move_session(self, relocation: Relocation, subagents: list[str]) -> str | None:
        path, target = relocation.session.path, self._folder(relocation.new)
        entries = [path, *filter(os.path.isdir, [path.removesuffix(".jsonl")]), *subagents]
        if reason := self._used(entries[1:]):  # The caller has asked about the transcript.
            return reason
        if os.path.dirname(path) != os.path.realpath(target):
            if not all(self._is_free(target, entry) for entry in entries):
                return f"has a namesake in {target}, and nothing is overwritten"
            for entry in entries:
                self._move(entry, os.path.join(target, os.path.basename(entry)))
        line = relocation_line(relocation.session.id, relocation.new)
        self._plan.append(path, line, relocation.session.transcripts[0].reading.stamp)
        return None

    def _move_rest(self, source: str, target: str) -> None:
        """Empty sessions, backups and the side folders of deleted sessions."""
        for name in names_in(source):
            entry = os.path.join(source, name)
            stays = name in (_MEMORY, _STALE_INDEX) or entry in self._leaving
            if not stays and self._is_free(target, entry) and not self._used([entry]):
                self._move(entry, os.path.join(target, name))
        self._plan.remove_folder(source)

    def _carry_memory(self, source: str, target: str, *, keep: bool) -> None:
        """With `keep` another project reads this memory too, so it is copied."""
        source, target = os.path.join(source, _MEMORY), os.path.join(target, _MEMORY)
        if not os.path.isdir(source):
            return
        if reason := self._used([source]):
            self.notes.append(f"The memory in {source} stays for now: a file of it {reason}.")
            return
        if not keep and self._is_free(os.path.dirname(target), source):
            self._move(source, target)
            self.notes.append(f"The memory in {source} goes along.")
            return
        steps = self._steps()
        for path in sorted(walk(source, [])):
            self._merge(path, os.path.join(target, os.path.relpath(path, source)), keep=keep)
        self._plan.remove_folder(source)
        if self._steps() > steps:
            how = "is shared with another folder, so it is copied" if keep else "is merged"
            self.notes.append(f"The memory in {source} {how} into {target}.")

    def _merge(self, path: str, target: str, *, keep: bool) -> None:
        ours = read_regular(path, _DOCUMENT_BYTES)
        stem, extension = os.path.splitext(target)
        number = 1
        while target in self._claimed or os.path.lexists(target):
            if os.path.isfile(target) and not os.path.islink(target):
                theirs = read_regular(target, _DOCUMENT_BYTES).data
                if theirs == ours.data or os.path.basename(target) == _MEMORY_INDEX:
                    known = set(theirs.splitlines())
                    if added := [line for line in ours.data.splitlines() if line not in known]:
                        self._plan.append(target, b"\n".join([*added, b""]))
                    if not keep:
                        self._plan.delete(path, ours.stamp)
                    return
            number += 1
            target = f"{stem}-{number}{extension}"
        if keep:
            self._claimed.add(target)
            self._plan.create(target, partial(list, [ours.data]))
        else:
            self._move(path, target)

    def _steps(self) -> int:
        return len(self._plan.files) + len(self._plan.tails) + len(self._plan.moves)

    def _used(self, entries: Iterable[str]) -> str | None:
        files = (path for e in entries for path in (walk(e, []) if os.path.isdir(e) else [e]))
        return next(filter(None, map(self.task.in_use.of_file, files)), None)

    def _is_free(self, folder: str, entry: str) -> bool:
        target = os.path.join(folder, os.path.basename(entry))
        return target not in self._claimed and not os.path.lexists(target)

    def _move(self, path: str, target: str) -> None:
        self._leaving.add(path)
        self._claimed.add(target)
        self._plan.move(path, target)


RELINKER = ClaudeRelinker
