"""Judges each replayed file, and sets it beside the one on the disk."""

import errno
import os
import posixpath
import re
from collections import Counter
from datetime import datetime
from enum import StrEnum

from msgspec import Struct

from recover_fast.clients.edits import names
from recover_fast.model import Client
from recover_fast.rebuilding.known import FROM_GIT, File
from recover_fast.rebuilding.replay import Replay
from recover_fast.rebuilding.texts import BOM, GAP
from recover_fast.rebuilding.timeline import NEVER
from recover_fast.system.files import read_regular
from recover_fast.system.limits import MIB

_LARGEST_ON_DISK = 64 * MIB
_GAPS = re.compile(f"{GAP}(?:\n{GAP})*")
_RANGES_NAMED = 4
_LINKED = "it is, or is behind, a link, so it can be changed under another name"
_HIDDEN = "it is known only as a client showed it, and may have had CRLF or a byte order mark"
_WINDOWS_DRIVE = re.compile(r"[A-Za-z]:/|/(?:mnt|cygdrive)/[a-z]/")
_OFTEN_CRLF = names(".bat .cmd .csproj .csv .eml .ics .ps1 .reg .sln .vb .vbs .vcxproj")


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
    content: bytes | None
    """Where lines are missing, one line says so."""
    is_whole: bool
    line_ends_assumed: bool
    """It is known only as a client showed it, and no other copy says that it has LF and no BOM."""
    disk: Disk = Disk.MISSING
    lines_added: int = 0
    lines_removed: int = 0
    """Counted from the file on the disk to this one, where they differ."""

    @property
    def exact(self) -> bool:
        return self.state is State.EXACT


def judged(replay: Replay, path: str, *, moved_too: bool = False) -> RebuiltFile | None:
    """What the transcripts alone say. None for what is not, or no longer, the project's."""
    files = replay.workspace
    file, name = files.files[path], replay.project.relative(path)
    file.pack()  # The result then shares its bytes.
    text = file.text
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
        # There, even Git's LF says nothing of the working file.
        is_crlf_usual = _WINDOWS_DRIVE.match(path) or _extension(name) in _OFTEN_CRLF
        reason = reason or (_HIDDEN if is_crlf_usual and not file.verbatim else None)
        state = State.DOUBTFUL if reason else State.EXACT
    if text is not None and not is_whole:
        text = _GAPS.sub("[recover-fast: lines are missing here]", text)
    content = file.held if isinstance(file.held, bytes) else None
    if content is None and text is not None:
        content = text.encode(errors="surrogateescape")
    time = None if file.time is NEVER else file.time
    session = file.session
    assumed = not file.verbatim
    return RebuiltFile(
        name, state, reason, time, session.client, session.id, content, is_whole, assumed
    )


def _extension(name: str) -> str:
    return os.path.splitext(name)[1].lower()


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


def on_disk(folder: str, name: str) -> bytes | None:
    """None if there is no such file. Raises OSError or ValueError if it cannot be read."""
    try:
        return read_regular(os.path.join(folder, name), _LARGEST_ON_DISK).data
    except (FileNotFoundError, NotADirectoryError):
        return None


def compare(replay: Replay, rebuilt: list[RebuiltFile]) -> None:
    """Say how each file differs from the disk, and doubt what the disk or Git speaks against."""
    folder = replay.project.folder
    linked = _Links(folder)
    for each in rebuilt:
        try:
            data = on_disk(folder, each.path)
        except (OSError, ValueError) as error:
            each.disk, data = Disk.UNREADABLE, None
            linked.note(each.path, is_link=getattr(error, "errno", 0) == errno.ELOOP)
        else:
            linked.note(each.path, is_link=False)
        if data is not None:
            _restore_marks(each, data)
            _set_against(each, data)
            if each.disk is Disk.SAME and _is_settled_by_disk(replay, each):
                each.state, each.reason = State.EXACT, None
    _check_line_ends(replay, rebuilt)
    spellings = Counter(each.path.casefold() for each in rebuilt)
    for each in rebuilt:
        if each.path in linked.names:
            _demote(each, _LINKED)
        elif spellings[each.path.casefold()] > 1 and each.disk is not Disk.SAME:
            _demote(each, "another file's name differs only in case, and may be the same file")


def _is_settled_by_disk(replay: Replay, file: RebuiltFile) -> bool:
    """Git's own text on the disk proves nothing: it is what a bad checkout leaves."""
    if file.reason == FROM_GIT and file.state is State.DOUBTFUL:
        path = posixpath.join(replay.project.root, file.path)
        return replay.workspace.files[path].text != replay.commits.text(path)
    return file.reason == _HIDDEN


def _check_line_ends(replay: Replay, rebuilt: list[RebuiltFile]) -> None:
    """LF is assumed only if neither Git nor the project's other files suggest CRLF."""
    unchecked = {each.path: each for each in rebuilt if each.exact and each.line_ends_assumed}
    for name, blob in replay.commits.blobs("HEAD", list(unchecked)).items():
        _restore_marks(unchecked.pop(name), blob)
    witnesses = (each.content for each in rebuilt if _extension(each.path) not in _OFTEN_CRLF)
    if unchecked and any(b"\r\n" in (content or b"") for content in witnesses):
        for each in unchecked.values():
            _demote(each, _HIDDEN)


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


def _restore_marks(file: RebuiltFile, other: bytes) -> None:
    """Give a text that was only shown the line ends and mark of another version of the file."""
    content, mark = file.content, BOM.encode()
    if content is None or not file.line_ends_assumed:
        return
    file.line_ends_assumed = b"\n" not in other
    if b"\r\n" in other and b"\r\n" not in content:
        content = content.replace(b"\n", b"\r\n")
    if other.startswith(mark) and not content.startswith(mark):
        content = mark + content
    if content != file.content:
        file.content = content
        _demote(file, _HIDDEN)


def _set_against(file: RebuiltFile, data: bytes) -> None:
    file.disk = Disk.SAME if data == file.content else Disk.DIFFERS
    if file.disk is Disk.DIFFERS and file.content is not None and file.is_whole:
        ours, theirs = (Counter(each.splitlines(keepends=True)) for each in (file.content, data))
        file.lines_added, file.lines_removed = (ours - theirs).total(), (theirs - ours).total()


def _demote(file: RebuiltFile, reason: str) -> None:
    if file.exact:
        file.state, file.reason = State.DOUBTFUL, reason
