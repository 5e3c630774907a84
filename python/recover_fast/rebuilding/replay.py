"""Plays the sessions' steps into a workspace."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime

from msgspec import structs

from recover_fast.clients.edits import Checkout, Delegate, Outcome, Run, Touch
from recover_fast.model import Kind, Session
from recover_fast.rebuilding import texts
from recover_fast.rebuilding.changes import Changes
from recover_fast.rebuilding.commits import Commits
from recover_fast.rebuilding.known import FROM_GIT, TRIMMED, File
from recover_fast.rebuilding.project import Project
from recover_fast.rebuilding.scripts import quoted
from recover_fast.rebuilding.shell import replay_command
from recover_fast.rebuilding.spool import Spool
from recover_fast.rebuilding.timeline import Step
from recover_fast.rebuilding.workspace import Workspace
from recover_fast.system.settings import Settings

_UNPACKED_FILES = 500

Observer = Callable[["Replay", Step], None]


class Replay:
    def __init__(self, project: Project, known_ids: Collection[str], settings: Settings) -> None:
        """`known_ids` are those of every session that still has a transcript."""
        self.project = project
        self.commits = Commits(project, settings)
        self.workspace = Workspace(self._committed)
        self.spool = Spool()
        self._changes = Changes(self.workspace, project)
        self._known_ids = known_ids
        self._running: dict[int, list[tuple[Step, Run | Touch]]] = {}
        self.at_large: dict[int, str] = {}
        """By session, something that is still going on and may change any file."""

    def play(self, steps: Iterable[Step], until: datetime | None, observer: Observer) -> None:
        files, unpacked = self.workspace, set[str]()
        for step in steps:
            if until and step.time > until:
                break
            self._step(step)
            if step.is_last:
                self._end_background(id(step.session), step.time)
            observer(self, step)
            unpacked |= files.visited
            files.visited.clear()
            while len(unpacked) > _UNPACKED_FILES:
                files.files[unpacked.pop()].pack(self.spool)
        for key in list(self._running):
            self._end_background(key, self.workspace.step.time)

    def _step(self, step: Step) -> None:
        files, changes = self.workspace, self._changes
        files.step = step
        near = is_near(step.session, self.project)
        for operation in step.operations:
            files.cause, changes.reaches_project = step.name, near
            suspects = files.suspect_count
            if isinstance(operation, Run):
                files.cause = quoted(operation.command)
                changes.reaches_project = near or self.project.is_named_in(
                    f"{operation.cwd} {operation.command}"
                )
                if step.unconfirmed and operation.outcome is Outcome.DONE:
                    operation.outcome = Outcome.UNKNOWN
                if replay_command(operation, changes):
                    self._leave_running(step, operation, suspects)
            elif isinstance(operation, Checkout):
                # A subagent is given its parent's status, however old that is.
                if step.session.kind is Kind.MAIN and self._ran_at_root(step.session):
                    self.commits.note(operation, step.session.started_at or step.time)
            elif not isinstance(operation, Delegate):
                changes.apply(operation, step.cwd)
                if isinstance(operation, Touch) and operation.goes_on:
                    self._leave_running(step, operation, suspects)
            elif operation.session_id not in self._known_ids:
                files.cause = "a subagent whose transcript is gone"
                changes.touch(None, None)

    def _leave_running(self, step: Step, work: Run | Touch, suspects_before: int) -> None:
        self._running.setdefault(id(step.session), []).append((step, work))
        if self.workspace.suspect_count > suspects_before:
            self.at_large.setdefault(id(step.session), self.workspace.cause)

    def _end_background(self, key: int, time: datetime) -> None:
        """What ran in the background may have written at any time until its session ended."""
        files, changes = self.workspace, self._changes
        self.at_large.pop(key, None)
        for step, work in self._running.pop(key, ()):
            files.step = structs.replace(step, time=time, until=time)
            files.cause = step.name
            changes.reaches_project = is_near(step.session, self.project)
            if isinstance(work, Touch):
                changes.apply(work, step.cwd)
            else:
                files.cause = f"{quoted(work.command)}, which ran in the background"
                with files.doubts_only():
                    replay_command(structs.replace(work, outcome=Outcome.UNKNOWN), changes)

    def _ran_at_root(self, session: Session) -> bool:
        """Elsewhere it may have been in another repository or worktree."""
        return self.project.place(".", session.cwd) == self.project.root

    def _committed(self, path: str, file: File) -> File | None:
        """Git's text, if it is newer than what is known of the file, or completes that."""
        commits = self.commits
        since = commits.checked_out_at
        is_clean = commits.was_clean(path) and since > max(
            self.workspace.disturbed_at, file.changed_until
        )
        replaces = (is_clean and since > file.used_until) or (file.held is None and not file.gone)
        if not replaces and not _was_only_glimpsed(file, since):
            return None
        text = commits.text(path)
        if text is None or not (replaces or _agrees(file, text)):
            return None
        return File(text, None if is_clean else file.doubt or FROM_GIT, verbatim=False)


def _was_only_glimpsed(file: File, since: datetime) -> bool:
    is_unchanged = not file.gone and file.changed_until <= since
    return is_unchanged and (file.doubt == TRIMMED or texts.GAP in (file.text or ""))


def _agrees(file: File, whole: str) -> bool:
    known, whole = texts.as_shown(file.text or ""), texts.as_shown(whole)
    if file.doubt == TRIMMED:
        return known.strip() == whole.strip()
    return texts.merged(known.split("\n"), whole.split("\n"), (file.open_ended, False)) is not None


def is_near(session: Session, project: Project) -> bool:
    cwds = (cwd for each in session.transcripts for cwd in each.cwds)
    return any(map(project.is_near, filter(None, (session.cwd, *cwds))))
