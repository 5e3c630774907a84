"""The API: rebuild a project's files, list one file's versions, and write them out."""

import errno
import heapq
import posixpath
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from fnmatch import fnmatchcase

from msgspec import Struct

from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Session
from recover_fast.rebuilding import outsiders, results
from recover_fast.rebuilding.project import Project, on_disk
from recover_fast.rebuilding.replay import Observer, Replay, is_near
from recover_fast.rebuilding.results import RebuiltFile, State
from recover_fast.rebuilding.timeline import NEVER, Step, timeline
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.library import every_session
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings

PARTIAL_SUFFIX = ".partial"
_BAD_NAME = (None, errno.EEXIST, errno.EILSEQ, errno.EINVAL, errno.ENAMETOOLONG, errno.ENOTDIR)


class Written(Struct):
    folder: str
    names: dict[str, str]
    """For each file that was written, its name in `folder`."""
    failures: dict[str, str]


class Rebuilt(Struct):
    project: str
    sessions: int
    """How many sessions in, under or above the project were replayed."""
    files: list[RebuiltFile]
    deleted: list[RebuiltFile]
    """Those that a session deleted, with their last text."""

    def write(self, folder: StrPath) -> Written:
        """Write `files` into a new folder. One with lines missing gets the suffix `.partial`."""
        from recover_fast.system.writer import make_executable, new_path, staged_folder

        written = Written(new_path(folder), {}, {})
        # Where two names clash, the better file keeps its own.
        ranked = sorted(self.files, key=lambda file: list(State).index(file.state))
        with staged_folder(folder) as stage:
            for file in ranked:
                name = file.path if file.is_whole else file.path + PARTIAL_SUFFIX
                try:
                    if (content := file.content) is not None:
                        stage.write(name, [content])
                        written.names[file.path] = name
                        if file.is_executable and file.is_whole:
                            make_executable(posixpath.join(stage.path, name))
                except (OSError, ValueError) as error:
                    if getattr(error, "errno", None) not in _BAD_NAME:
                        raise
                    written.failures[file.path] = getattr(error, "strerror", "Not a file name")
        return written

    def diff(self, file: RebuiltFile) -> Iterator[str]:
        """The lines of a unified diff from the file on the disk to a whole, rebuilt one."""
        import difflib
        import re

        if not file.is_whole or file.disk in (results.Disk.SAME, results.Disk.UNREADABLE):
            return
        data = on_disk(self.project, file.path)
        old, new = (
            re.findall(r"[^\n]*\n|[^\n]+", (each or b"").decode(errors="replace"))
            for each in (data, file.content)
        )
        source = "/dev/null" if data is None else f"a/{file.path}"
        for line in difflib.unified_diff(old, new, source, f"b/{file.path}"):
            yield line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"


class Version(Struct):
    time: datetime
    cause: str
    """The tool or command."""
    client: Client
    session_id: str
    file: RebuiltFile


def rebuild_files(
    filters: Filters | None = None,
    globs: Sequence[str] = (),
    *,
    at: datetime | None = None,
    settings: Settings | None = None,
) -> Rebuilt:
    """The files of the project in `filters`, or of the current folder, as they were `at` a time.

    Every session is replayed, since any of them may have changed a file. The other filters choose
    the files that those sessions used, as they left them. A glob fits a path, name or folder.
    """
    job = _Job(filters, at, settings)
    chosen: set[str] = set()

    def choose(replay: Replay, step: Step) -> None:
        if job.is_chosen(step):
            chosen.update(replay.workspace.visited)

    replay = job.replay(choose, chosen.clear)
    found = [file for path in sorted(chosen) if (file := results.judged(replay, path))]
    results.compare(replay, found)  # All of them, since one can cast doubt on another.
    globs = [job.project.within(glob) for glob in globs]
    found = [file for file in found if _fits(file.path, globs)]
    files = [file for file in found if file.state is not State.DELETED]
    deleted = [file for file in found if file.state is State.DELETED]
    return Rebuilt(job.project.folder, len(job.near), files, deleted)


def file_history(
    path: str,
    filters: Filters | None = None,
    *,
    at: datetime | None = None,
    settings: Settings | None = None,
) -> list[Version]:
    """Each step that changed a file, or what is known of it, oldest first.

    `path` is absolute, or relative to the project.
    """
    job = _Job(filters, at, settings)
    place = job.project.place(path, job.project.root)
    if place is None or not job.project.relative(place):
        raise RecoverFastError(
            "path_outside_project",
            f"{path} is not a file in {job.project.folder}.",
            "Give a path relative to the project, or name another with --project.",
        )
    versions: list[Version] = []
    last: object = None

    def record(replay: Replay, step: Step) -> None:
        nonlocal last
        if known := replay.workspace.files.get(place):
            is_sure = not (replay.workspace.doubt_about(known) or replay.at_large)
            now = (known.text, known.gone, known.end_unknown, is_sure)
            if now != last and (file := results.judged(replay, place, moved_too=True)):
                last, session = now, step.session
                if job.is_chosen(step):
                    results.restore_marks(replay, [file])
                    cause = replay.workspace.cause
                    versions.append(Version(step.time, cause, session.client, session.id, file))

    def start_again() -> None:
        nonlocal last
        versions.clear()
        last = None

    job.replay(record, start_again, every_version=True)
    return versions


class _Job:
    def __init__(self, filters: Filters | None, at: datetime | None, settings: Settings | None):
        self._settings = settings or Settings.load()
        self._filters = filters = filters or Filters()
        scope = filters if filters.project else Filters(project=".")
        for warning in scope.warnings:
            self._settings.warn(warning)
        self.project = Project(scope)
        self._everything = every_session(self._settings.without_warnings(), vault=True)
        self.near = [each for each in self._everything if is_near(each, self.project)]
        ends = [at and at.astimezone(), filters.until]
        if filters.clients:
            theirs = (s.updated_at or NEVER for s in self.near if s.client in filters.clients)
            ends.append(max(theirs, default=NEVER))
        self._until = min(filter(None, ends), default=None)

    def is_chosen(self, step: Step) -> bool:
        clients, since = self._filters.clients, self._filters.since
        return (not clients or step.session.client in clients) and (not since or step.time >= since)

    def replay(
        self, observer: Observer, start_again: Callable[[], None], *, every_version: bool = False
    ) -> Replay:
        """Outsiders cost a search of the home, so only those that could undo an `exact` count."""
        replay = self._play(self.near, [], observer)
        files = replay.workspace
        sure = [f.certain_at for f in files.files.values() if not files.doubt_about(f)]
        if files.files and not sure and not every_version:
            return replay
        since = NEVER if every_version else min(sure, default=NEVER)
        near = set(map(id, self.near))
        others = [
            each
            for each in self._everything
            if id(each) not in near and (each.updated_at or since) >= since
        ]
        strangers = outsiders.naming(self.project, others, self._settings)
        lost = outsiders.lost_steps(self.project, self._everything, since, self._settings)
        if strangers or lost:
            start_again()
            replay = self._play(self.near + strangers, lost, observer)
        return replay

    def _play(self, sessions: list[Session], lost: list[Step], observer: Observer) -> Replay:
        replay = Replay(self.project, {each.id for each in self._everything}, self._settings)
        steps = heapq.merge(timeline(sessions, self._settings), lost, key=lambda step: step.time)
        replay.play(steps, self._until, observer)
        return replay


def _fits(path: str, globs: Sequence[str]) -> bool:
    name = posixpath.basename(path)
    for glob in map(posixpath.normpath, globs):
        patterns = (glob, glob.replace("**/", ""), f"{glob}/*")
        is_literally = glob in (".", path, name) or path.startswith(f"{glob}/")
        if is_literally or fnmatchcase(name, glob) or any(fnmatchcase(path, p) for p in patterns):
            return True
    return not globs
