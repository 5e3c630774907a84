"""Plays the sessions' steps into a workspace."""

from collections.abc import Callable, Collection, Iterable
from datetime import datetime

from msgspec import structs

from recover_fast.clients.edits import Checkout, Delegate, Outcome, Run, Touch
from recover_fast.model import Kind, Session
from recover_fast.rebuilding.changes import Changes
from recover_fast.rebuilding.commits import FROM_GIT, Commits
from recover_fast.rebuilding.known import File
from recover_fast.rebuilding.project import Project
from recover_fast.rebuilding.shell import quoted, replay_command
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
        self._changes = Changes(self.workspace, project)
        self._known_ids = known_ids
        self._running: dict[int, list[tuple[Step, Run | Touch]]] = {}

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
                files.files[unpacked.pop()].pack()
        for key in list(self._running):
            self._end_background(key, self.workspace.step.time)

    def _step(self, step: Step) -> None:
        files, changes = self.workspace, self._changes
        files.step = step
        near = is_near(step.session, self.project)
        for operation in step.operations:
            files.cause, changes.reaches_project = step.name, near
            if isinstance(operation, Run):
                files.cause = quoted(operation.command)
                changes.reaches_project = near or self.project.is_named_in(
                    f"{operation.cwd} {operation.command}"
                )
                if step.unconfirmed and operation.outcome is Outcome.DONE:
                    operation.outcome = Outcome.UNKNOWN
                if replay_command(operation, changes):
                    self._running.setdefault(id(step.session), []).append((step, operation))
            elif isinstance(operation, Checkout):
                # A subagent is given its parent's status, however old that is.
                if step.session.kind is Kind.MAIN and self._ran_at_root(step.session):
                    self.commits.note(operation, step.session.started_at or step.time)
            elif not isinstance(operation, Delegate):
                changes.apply(operation, step.cwd)
                if isinstance(operation, Touch) and operation.goes_on:
                    self._running.setdefault(id(step.session), []).append((step, operation))
            elif operation.session_id not in self._known_ids:
                files.cause = "a subagent whose transcript is gone"
                changes.touch(None, None)

    def _end_background(self, key: int, time: datetime) -> None:
        """What ran in the background may have written at any time until its session ended."""
        files, changes = self.workspace, self._changes
        for step, work in self._running.pop(key, ()):
            files.step = structs.replace(step, time=time, until=time)
            name = quoted(work.command) if isinstance(work, Run) else step.name
            files.cause = f"{name}, which ran in the background"
            changes.reaches_project = is_near(step.session, self.project)
            if isinstance(work, Touch):
                changes.apply(work, step.cwd)
            else:
                with files.doubts_only():
                    replay_command(structs.replace(work, outcome=Outcome.UNKNOWN), changes)

    def _ran_at_root(self, session: Session) -> bool:
        """Elsewhere it may have been in another repository or worktree."""
        return self.project.place(".", session.cwd) == self.project.root

    def _committed(self, path: str, file: File) -> File | None:
        """Git's text, if nothing is known of the file or Git's knowledge is newer."""
        commits = self.commits
        since = commits.checked_out_at
        is_current = commits.was_clean(path) and since > max(
            self.workspace.disturbed_at, file.used_until
        )
        if not is_current and (file.held is not None or file.gone):
            return None
        text = commits.text(path)
        if text is None:
            return None
        return File(text, None if is_current else file.doubt or FROM_GIT, verbatim=False)


def is_near(session: Session, project: Project) -> bool:
    return any(project.is_near(cwd) for each in session.transcripts for cwd in each.cwds)
