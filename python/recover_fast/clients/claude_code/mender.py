"""Why Claude Code may not list a session, or may soon delete it, and where it belongs."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from functools import cache, cached_property
from typing import TYPE_CHECKING

from recover_fast.clients.claude_code import UUID, ClaudeCode, config_folder, problems
from recover_fast.clients.claude_code.places import project_folder_name
from recover_fast.clients.claude_code.retention import Retention, retention
from recover_fast.clients.claude_code.screening import ClaudeScreen, has_early_sidechain
from recover_fast.clients.common.problems import MISSING_PROJECT, Problem
from recover_fast.clients.mender import Case, Destination, Expiry, Mender, Wishes, bloat, clean_up
from recover_fast.errors import RecoverFastError
from recover_fast.model import EventKind, Kind, Reading, Session, Transcript
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.claude_code.desktop_registry import DesktopRegistry
    from recover_fast.clients.common.treatment import Treatment
    from recover_fast.clients.common.violations import Violation
    from recover_fast.clients.reading import ReadContext
    from recover_fast.system.journal import Plan

_DESKTOP_ENTRYPOINT = "claude-desktop"
_is_uuid = re.compile(UUID).fullmatch
_folder_name = cache(project_folder_name)


class ClaudeMender(Mender):
    can_repair = True
    adapter: ClaudeCode

    def __init__(self, adapter: ClaudeCode, settings: Settings) -> None:
        super().__init__(adapter, settings)
        self._facts: dict[str, ClaudeScreen] = {}
        self._config = config_folder(settings.home)
        self._root = os.path.realpath(os.path.join(self._config, "projects"))
        self._resolved = cache(os.path.realpath)

    def screen(self, paths: Sequence[str]) -> list[Transcript]:
        def keep(path: str, reading: Reading, facts: ClaudeScreen) -> Transcript:
            self._facts[path] = facts
            if facts.is_suspect:
                self.suspects.add(path)
            return self.adapter.identify(path, reading, facts)

        return self.scan(paths, ClaudeScreen, keep)

    def diagnose(self, path: str, wishes: Wishes) -> "Treatment":
        from recover_fast.clients.claude_code.diagnosis import diagnose

        return diagnose(path, wishes, self.settings)

    def violations(self, path: str, context: "ReadContext") -> Iterator["Violation"]:
        from recover_fast.clients.claude_code.validation import field_violations

        return field_violations(path, context)

    def circumstances(self, session: Session, *, named: bool) -> Iterator[Problem]:
        facts, reading = self._facts[session.path], session.transcripts[0].reading
        yield from bloat(reading.bytes, facts.bytes_by_cause)
        if session.kind is not Kind.MAIN or reading.stamp is None:
            return
        if not reading.records:
            yield problems.EMPTY
        if facts.entrypoints and facts.entrypoints[0] in problems.HEADLESS_ENTRYPOINTS:
            yield problems.HEADLESS
        if True in facts.sidechain and has_early_sidechain(session.path):
            yield problems.EARLY_SIDECHAIN
        if cwd := self._project(session):
            yield from self._in_project(session, cwd, named=named)
        if self._is_in_place(session.path):
            for copy in session.transcripts[1:]:
                yield problems.COPIES.filled(path=copy.path)
        yield from clean_up(self.expiry(session), named=named)

    def expiry(self, session: Session) -> Expiry | None:
        stamp = session.transcripts[0].reading.stamp
        is_swept = session.kind is Kind.MAIN and self._is_in_place(session.path)
        if not (stamp and is_swept and self._retention):
            return None
        setting = f"raise cleanupPeriodDays in {self._retention.file}"
        return Expiry("Claude Code", stamp.mtime_ns / 1e9, self._retention.days, setting)

    def _in_project(self, session: Session, cwd: str, *, named: bool) -> Iterator[Problem]:
        if not self.is_folder(cwd):
            yield MISSING_PROJECT.filled(cwd=cwd)
            return
        if path := self._proper_path(session, cwd):
            yield problems.WRONG_FOLDER.filled(cwd=cwd, path=path)
        for other in self._projects_by_folder.get(_folder_name(cwd), ()):
            if self._resolved(other) != self._resolved(cwd):
                yield problems.COLLIDING_FOLDER.filled(cwd=cwd, other=other)
        from_desktop = _DESKTOP_ENTRYPOINT in self._facts[session.path].entrypoints
        if (named or from_desktop) and self._desktop.lacks(session.id, cwd):
            yield problems.NOT_IN_DESKTOP

    def _project(self, session: Session) -> str | None:
        return self._facts[session.path].relocated_cwd or session.cwd

    def _is_in_place(self, path: str) -> bool:
        return path.rsplit(os.sep, 2)[0] == self._root

    def _path_in(self, cwd: str, session_id: str) -> str:
        folder = self._resolved(os.path.join(self._root, _folder_name(self._resolved(cwd))))
        return os.path.join(folder, f"{session_id}.jsonl")

    def _proper_path(self, session: Session, cwd: str) -> str | None:
        """Where the session should be, if it is in no folder of a project that it ran in."""
        if not self._is_in_place(session.path) or not _is_uuid(session.id):
            return None
        for each in session.transcripts[0].cwds:
            if session.path.endswith(f"{os.sep}{_folder_name(each)}{os.sep}{session.id}.jsonl"):
                return None
            if self.is_folder(each) and os.path.lexists(self._path_in(each, session.id)):
                return None
        path = self._path_in(cwd, session.id)
        return None if os.path.lexists(path) else path

    @cached_property
    def _projects(self) -> list[str]:
        cwds = {
            facts.relocated_cwd or facts.cwds[0] for facts in self._facts.values() if facts.cwds
        }
        return sorted(filter(self.is_folder, cwds))

    @cached_property
    def _projects_by_folder(self) -> dict[str, list[str]]:
        by_folder = defaultdict(list)
        for project in self._projects:
            by_folder[_folder_name(project)].append(project)
        return by_folder

    @cached_property
    def _retention(self) -> Retention | None:
        return retention(self._config, self._projects)

    @cached_property
    def _desktop(self) -> "DesktopRegistry":
        from recover_fast.clients.claude_code.desktop_registry import DesktopRegistry

        return DesktopRegistry(self.settings)

    def place(self, plan: "Plan", case: Case) -> Destination:
        import uuid

        from recover_fast.clients.claude_code.records import relocation_line

        session, wishes, treatment = case.session, case.wishes, case.treatment
        cwd = wishes.move_to or self._project(session) or ""
        session_id = str(uuid.uuid4()) if wishes.copy else session.id
        if wishes.move_to or case.cures(problems.WRONG_FOLDER):
            path = self._path_in(cwd, session_id)
        elif wishes.copy:
            path = os.path.join(os.path.dirname(session.path), f"{session_id}.jsonl")
        else:
            path = session.path
        if treatment and wishes.move_to and (cwd, path) != (self._project(session), session.path):
            treatment.tail += relocation_line(session_id, cwd)
            treatment.note(problems.MOVED.filled(cwd=cwd))
        if treatment and wishes.copy:
            old, new = (f'"sessionId":"{id}"'.encode() for id in (session.id, session_id))
            treatment.every = lambda _, record: record.replace(old, new)
        elif path != session.path:
            self._move(plan, session, path)
        if case.cures(problems.NOT_IN_DESKTOP) and self._desktop.lacks(session_id, cwd):
            self._add_to_desktop(plan, session, session_id, cwd)
        return Destination(session_id, path)

    def _move(self, plan: "Plan", session: Session, target: str) -> None:
        moves = {session.path: target}
        if os.path.isdir(self.own_folder(session.path)):
            moves[self.own_folder(session.path)] = self.own_folder(target)
        if not _is_uuid(session.id) or any(map(os.path.lexists, moves.values())):
            raise RecoverFastError(
                "output_exists",
                f"{session.path} cannot be moved to {target}: that name is taken or not valid.",
                "Add --copy to put it there under a new id.",
            )
        for path, new_path in moves.items():
            plan.move(path, new_path)

    def _add_to_desktop(self, plan: "Plan", session: Session, session_id: str, cwd: str) -> None:
        from recover_fast.clients.claude_code.desktop_registry import Entry
        from recover_fast.clients.reading import ReadContext

        events = self.adapter.read(session, ReadContext(self.settings.without_warnings())).events
        updated_at = session.updated_at or datetime.now(UTC)
        models = [model for model in self._facts[session.path].models if model != "<synthetic>"]
        entry = Entry(
            session_id=session_id,
            cwd=cwd,
            title=session.title or session_id,
            model=models[-1] if models else None,
            created_at=session.started_at or updated_at,
            updated_at=updated_at,
            prompts=sum(event.kind is EventKind.USER for event in events),
            git_branch=session.transcripts[0].branch,
        )
        self._desktop.register(plan, entry)


MENDER = ClaudeMender
