"""Gives a text that was only shown the line ends and byte order mark that the evidence points to.

A witness is another version of the same file: one that a session recorded byte for byte, the one
on the disk, or Git's. Witnesses that agree decide. A sign, such as a Windows drive, only doubts.
"""

import contextlib
import itertools
import os
import posixpath
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from functools import cache, cached_property

from msgspec import Struct, structs

from recover_fast.clients.edits import names
from recover_fast.rebuilding.commits import Stored
from recover_fast.rebuilding.known import File
from recover_fast.rebuilding.marks import Marks, without_marks
from recover_fast.rebuilding.project import on_disk
from recover_fast.rebuilding.replay import Replay
from recover_fast.rebuilding.spool import Spooled
from recover_fast.system.files import names_in, read_chunks

_WINDOWS_DRIVE = re.compile(r"[A-Za-z]:/|/(?:mnt|cygdrive)/[a-z]/|/[a-z]/Users/")
_OFTEN_CRLF = names(".bat .cmd .csproj .csv .eml .ics .ps1 .reg .sln .vb .vbs .vcxproj")
_ASKS_FOR_CRLF = re.compile(r"(?m)^[ \t]*([^#\s]\S*)[ \t].*\beol=crlf\b")
_NEIGHBOURS_READ = 50
_BYTES_OF_A_NEIGHBOUR = 4_096
_DISAGREE = "its other versions have mixed or differing ones"
_BY_GIT = "Git is set to give it CRLF"
_CHANGED = "it had CRLF or a byte order mark, which a later step may not have kept"


class Verdict(Struct, gc=False):
    content: bytes
    is_assumed: bool
    """No witness shows its line ends."""
    doubt: str | None = None


class LineEnds:
    def __init__(self, replay: Replay) -> None:
        self._project, self._commits = replay.project, replay.commits
        self._files = replay.workspace.files
        self._stored = replay.commits.stored
        self._folder_has_crlf = cache(self._read_neighbours)

    def judge(self, shown: Mapping[str, bytes | Spooled]) -> Iterator[tuple[str, Verdict]]:
        """For each of these names in the project, given its text as it was replayed."""
        undecided: dict[str, Marks | None] = {}
        for name, content in shown.items():
            data = self._on_disk(name)
            if data is not None and bytes(content) in (data, without_marks(data)):
                yield name, Verdict(data, False)
            else:
                undecided[name] = None if data is None else Marks.of(data)
        self._commits.look_up({*undecided, *map(self._first_name, undecided)})
        for name, disk in undecided.items():
            yield name, self._verdict(name, bytes(shown[name]), disk)

    def _verdict(self, name: str, content: bytes, disk: Marks | None) -> Verdict:
        file, first = self._file(name), self._first_name(name)
        stored = self._stored[first]
        others = [disk, self._in_git(name)]
        if first != name:  # What the copy or the move started from says more.
            data = self._on_disk(first)
            others[:0] = [None if data is None else Marks.of(data), self._in_git(first)]
        witnesses = [marks for marks in (file.marks, *others) if marks]
        with_ends = [marks for marks in witnesses if marks.has_ends]
        if not with_ends:
            has_bom = any(marks.bom for marks in witnesses)
            is_checked_out = stored.gets_crlf and stored.marks.has_ends
            marked = Marks(crlf=is_checked_out, bom=has_bom).put_on(content)
            sign = self._sign(name) or self._sign(first)
            return Verdict(marked, True, _hidden(sign or (_CHANGED if has_bom else None)))
        marks, doubt = with_ends[0], None
        if len(set(with_ends)) > 1 or (marks.crlf and marks.lf):
            doubt = _DISAGREE
        elif not marks.crlf and stored.gets_crlf and not file.marks:
            doubt = _BY_GIT  # The one on the disk may have been written since.
        elif marks.are_hidden and file.marks_at_risk and marks.put_on(content) != content:
            doubt = _CHANGED
        return Verdict(marks.put_on(content), False, _hidden(doubt))

    def _in_git(self, name: str) -> Marks | None:
        """Git's LF says nothing where Git converts, as it does by default on Windows."""
        stored = self._stored[name]
        if (stored.is_converted or self._is_on_windows) and not stored.marks.crlf:
            return structs.replace(stored.marks, lf=False)
        return stored.marks

    def _sign(self, name: str) -> str | None:
        if self._stored[name].gets_crlf or self._has_crlf_attribute(name):
            return _BY_GIT
        if self._is_on_windows:
            return "the project was on Windows"
        if _is_often_crlf(name):
            return "this kind of file often has CRLF"
        folders = {posixpath.dirname(name), ""}
        if self._sessions_show_crlf or any(map(self._folder_has_crlf, folders)):
            return "other files of the project have CRLF"
        return None

    def _has_crlf_attribute(self, name: str) -> bool:
        base = posixpath.basename(name)
        return any(fnmatchcase(name, p) or fnmatchcase(base, p) for p in self._crlf_patterns)

    @cached_property
    def _crlf_patterns(self) -> list[str]:
        """Git itself can be asked only while the repository is there."""
        known = self._files.get(posixpath.join(self._project.root, ".gitattributes"))
        data = self._on_disk(".gitattributes") or b""
        text = f"{known.text if known else ''}\n{data.decode(errors='replace')}"
        return [pattern.lstrip("/") for pattern in _ASKS_FOR_CRLF.findall(text)]

    @cached_property
    def _is_on_windows(self) -> bool:
        return bool(_WINDOWS_DRIVE.match(f"{self._project.root}/"))

    @cached_property
    def _sessions_show_crlf(self) -> bool:
        for path, file in self._files.items():
            if (name := self._project.relative(path)) and not _is_often_crlf(name):
                witnesses = (file.marks, self._stored.get(name, Stored()).marks, file.own_marks())
                if any(marks and marks.crlf for marks in witnesses):
                    return True
        return False

    def _read_neighbours(self, folder: str) -> bool:
        folder = os.path.join(self._project.folder, folder)
        plain = itertools.filterfalse(_is_often_crlf, [] if "\0" in folder else names_in(folder))
        for name in itertools.islice(plain, _NEIGHBOURS_READ):
            with contextlib.suppress(OSError):
                start = b"".join(read_chunks(os.path.join(folder, name), _BYTES_OF_A_NEIGHBOUR))
                marks = Marks.of(start)
                if marks.crlf and not marks.lf and b"\0" not in start:
                    return True
        return False

    def _file(self, name: str) -> File:
        return self._files[posixpath.join(self._project.root, name)]

    def _first_name(self, name: str) -> str:
        """The one under which its text was shown."""
        return self._project.relative(self._file(name).copied_from or "") or name

    def _on_disk(self, name: str) -> bytes | None:
        try:
            return on_disk(self._project.folder, name)
        except (OSError, ValueError):
            return None


def _hidden(why: str | None) -> str | None:
    return why and f"the client hid its line ends, and {why}"


def _is_often_crlf(name: str) -> bool:
    return posixpath.splitext(name)[1].lower() in _OFTEN_CRLF
