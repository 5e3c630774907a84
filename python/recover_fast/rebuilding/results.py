"""Judges each replayed file, and sets it beside the one on the disk."""

import errno
import os
import posixpath
import re
from collections import Counter
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from recover_fast.model import Client
from recover_fast.rebuilding.known import FROM_GIT, File
from recover_fast.rebuilding.line_ends import LineEnds
from recover_fast.rebuilding.project import on_disk
from recover_fast.rebuilding.replay import Replay
from recover_fast.rebuilding.spool import Spooled
from recover_fast.rebuilding.texts import GAP
from recover_fast.rebuilding.timeline import NEVER

_GAPS = re.compile(f"{GAP}(?:\n{GAP})*")
_RANGES_NAMED = 4
_LINKED = "it is, or is behind, a link, so it can be changed under another name"


class State(StrEnum):
    EXACT = "exact"
    DOUBTFUL = "doubtful"
    """There is a whole text, but it may not be the last one."""
    PARTIAL = "partial"
    UNKNOWN = "unknown"
    """It was written, but none of its text was recorded."""
    DELETED = "deleted"


class Disk(StrEnum):
    SAME = "same"
    DIFFERS = "differs"
    MISSING = "missing"
    UNREADABLE = "unreadable"


class RebuiltFile(Struct, gc=False):
    path: str
    """Relative to the project, with forward slashes."""
    state: State
    reason: str | None
    """Why it is not exact."""
    time: datetime | None
    """When its text last changed, or was first seen."""
    client: Client
    session_id: str
    held: bytes | Spooled | None
    is_whole: bool
    line_ends_assumed: bool
    """It is known only as a client showed it, and no other version of it shows its line ends."""
    disk: Disk = Disk.MISSING
    lines_added: int = 0
    lines_removed: int = 0
    """Counted from the file on the disk to this one, where they differ."""
    is_executable: bool = False
    """As the disk shows it or, for a file that is not there, Git."""

    @property
    def content(self) -> bytes | None:
        """Where lines are missing, one line says so."""
        return None if self.held is None else bytes(self.held)

    @property
    def size(self) -> int | None:
        return None if self.held is None else len(self.held)

    @property
    def exact(self) -> bool:
        return self.state is State.EXACT


def judged(replay: Replay, path: str, *, moved_too: bool = False) -> RebuiltFile | None:
    """What the transcripts alone say. None for what is not, or no longer, the project's."""
    files = replay.workspace
    file, name = files.files[path], replay.project.relative(path)
    text = file.text
    file.pack(replay.spool)  # The result then shares its bytes.
    if not name or not file.session or file.moved > moved_too or (file.gone and text is None):
        return None
    if ".git" in name.lower().split("/") or (text is None and path in files.folders):
        return None
    reason = _LINKED if files.links and files.is_linked(path) else files.doubt_about(file)
    if not reason and replay.at_large:
        reason = f"may have been changed by {next(iter(replay.at_large.values()))}"
    is_whole = text is not None and GAP not in text
    if file.gone:
        state, reason = State.DELETED, f"{'moved' if file.moved else 'deleted'} by {file.gone}"
    elif text is None:
        state = State.UNKNOWN
    elif not is_whole:
        state, reason = State.PARTIAL, reason or _missing(text, file)
    else:
        reason = reason or ("no read shows if it ends in a newline" if file.end_unknown else None)
        state = State.DOUBTFUL if reason else State.EXACT
    if text is not None and not is_whole:
        text = _GAPS.sub("[recover-fast: lines are missing here]", text)
    held = file.held
    if isinstance(held, str):  # It has gaps or stray bytes.
        held = replay.spool.keep((text or "").encode(errors="surrogateescape"))
    time = None if file.time is NEVER else file.time
    session = file.session
    return RebuiltFile(
        name, state, reason, time, session.client, session.id, held, is_whole, not file.verbatim
    )


def _missing(text: str, file: File) -> str:
    spans: list[list[int]] = []
    lines = text.split("\n")
    for number, line in enumerate(lines, 1):
        if GAP in line and spans and spans[-1][1] == number - 1:
            spans[-1][1] = number
        elif GAP in line:
            spans.append([number, number])
    named = [
        f"{first} onward" if file.open_ended and last == len(lines) else f"{first}-{last}"
        for first, last in spans[:_RANGES_NAMED]
    ]
    others = " and others" if spans[_RANGES_NAMED:] else ""
    return f"lines {', '.join(named)}{others} were never seen"


def compare(replay: Replay, rebuilt: list[RebuiltFile]) -> None:
    """Say how each file differs from the disk, and doubt what the disk or Git speaks against."""
    folder = replay.project.folder
    linked = _Links(folder)
    restore_marks(replay, rebuilt)
    for each in rebuilt:
        try:
            data = on_disk(folder, each.path)
        except (OSError, ValueError) as error:
            each.disk, data = Disk.UNREADABLE, None
            linked.note(each.path, is_link=getattr(error, "errno", 0) == errno.ELOOP)
            if os.path.isdir(os.path.join(folder, each.path)):
                _demote(each, "on the disk, a folder has this name")
        else:
            linked.note(each.path, is_link=False)
        if data is None:
            each.is_executable = replay.commits.is_executable(each.path)
        else:
            each.is_executable = os.access(os.path.join(folder, each.path), os.X_OK)
            _set_against(each, data)
            if each.disk is Disk.SAME and _is_settled_by_disk(replay, each):
                each.state, each.reason = State.EXACT, None
    spellings = Counter(each.path.casefold() for each in rebuilt)
    for each in rebuilt:
        if each.path in linked.names:
            _demote(each, _LINKED)
        elif spellings[each.path.casefold()] > 1 and each.disk is not Disk.SAME:
            _demote(each, "another file's name differs only in case, and may be the same file")


def _is_settled_by_disk(replay: Replay, file: RebuiltFile) -> bool:
    """Git's own text on the disk proves nothing: it is what a bad checkout leaves."""
    if file.reason != FROM_GIT or file.state is not State.DOUBTFUL:
        return False
    path = posixpath.join(replay.project.root, file.path)
    return replay.workspace.files[path].text != replay.commits.text(path)


def restore_marks(replay: Replay, rebuilt: list[RebuiltFile]) -> None:
    shown = {each.path: each for each in rebuilt if each.line_ends_assumed}
    texts = {name: each.held for name, each in shown.items() if each.held is not None}
    for name, verdict in LineEnds(replay).judge(texts):
        file = shown[name]
        file.line_ends_assumed = verdict.is_assumed
        if len(verdict.content) != file.size:  # Marks only ever add bytes.
            file.held = replay.spool.keep(verdict.content)
        if verdict.doubt:
            _demote(file, verdict.doubt)


class _Links:
    """The files that the disk shows to have two names."""

    def __init__(self, folder: str) -> None:
        self._folder = os.path.realpath(folder)
        self._is_behind_link = {"": False}
        self.names: set[str] = set()

    def note(self, name: str, *, is_link: bool) -> None:
        if "\0" not in name and (is_link or self._behind_link(name.rpartition("/")[0])):
            real = os.path.realpath(os.path.join(self._folder, name))
            self.names |= {name, os.path.relpath(real, self._folder)}

    def _behind_link(self, folder: str) -> bool:
        if folder not in self._is_behind_link:
            path = os.path.join(self._folder, folder)
            self._is_behind_link[folder] = os.path.realpath(path) != path
        return self._is_behind_link[folder]


def _set_against(file: RebuiltFile, data: bytes) -> None:
    content = file.content
    file.disk = Disk.SAME if data == content else Disk.DIFFERS
    if file.disk is Disk.DIFFERS and content is not None and file.is_whole:
        ours, theirs = (Counter(each.splitlines(keepends=True)) for each in (content, data))
        file.lines_added, file.lines_removed = (ours - theirs).total(), (theirs - ours).total()


def _demote(file: RebuiltFile, reason: str) -> None:
    if file.exact:
        file.state, file.reason = State.DOUBTFUL, reason
