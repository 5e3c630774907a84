"""What is known of each file at one moment of the replay.

Knowledge is kept apart from doubt: a step that cannot be read never throws text away, it only
records why that text may be out of date.
"""

import contextlib
import posixpath
from collections.abc import Callable, Iterator
from datetime import datetime
from fnmatch import fnmatchcase

from msgspec import Struct, structs

from recover_fast.clients.edits import Patch, Replace, Run, dialect_of
from recover_fast.errors import RecoverFastError
from recover_fast.model import Session
from recover_fast.rebuilding import texts
from recover_fast.rebuilding.known import FROM_GIT, REWRITTEN, UNDECODED, File
from recover_fast.rebuilding.texts import BOM, GAP
from recover_fast.rebuilding.timeline import NEVER, Step
from recover_fast.system.text import plural

_MOST_FILES = 1_000_000
_AT_ONCE = "two calls used it at the same time, in no known order"
_MISFIT = "an edit does not fit the text known before it, so something unrecorded changed it"
_ONLY_EDITS = "no session saw it whole, so only what was edited or added is known"


class _Suspect(Struct, gc=False):
    name: str
    session: Session
    until: datetime


class Workspace:
    """Paths are absolute and normalised. `step` and `cause` say what is being replayed."""

    step: Step

    def __init__(self, committed: Callable[[str, File], File | None]) -> None:
        self.files: dict[str, File] = {}
        self.folders: set[str] = set()
        """Every path that may be, or may have been, a folder."""
        self._made: dict[str, int] = {}
        self.links: set[str] = set()
        self.cause = ""
        self.disturbed_at = NEVER
        """When something last may have changed a file that is not in `files`."""
        self.visited: set[str] = set()
        """The files that steps have used, until the caller clears it."""
        self._committed = committed
        self._suspects: list[_Suspect] = []
        self._doubts_only = False
        self._disturbances = 0
        self._sizes: dict[str, int] = {}
        """Those that commands have printed, of files that nothing may have changed since."""

    @contextlib.contextmanager
    def doubts_only(self) -> Iterator[None]:
        """For replaying a step again: whatever it changes is doubted, and keeps its text."""
        self._doubts_only = True
        yield
        self._doubts_only = False

    def doubt_about(self, file: File) -> str | None:
        since = len(self._suspects) - file.suspects_seen
        if file.doubt not in (None, FROM_GIT) or not since:
            return file.doubt
        others = f" or {plural(since - 1, 'later step')}" if since > 1 else ""
        return f"may have been changed by {self._suspects[file.suspects_seen].name}{others}"

    def is_linked(self, path: str) -> bool:
        return any(path == link or path.startswith(f"{link}/") for link in self.links)

    @property
    def suspect_count(self) -> int:
        return len(self._suspects)

    def touch_all(self, by: str | None = None) -> None:
        """`by` names the part of the step that is to blame."""
        name = by if by and not self._doubts_only else self.cause
        self._suspects.append(_Suspect(name, self.step.session, self.step.until))
        self._disturb()

    def touch(self, path: str, doubt: str | None = None) -> None:
        """Doubt a file, or everything in a folder."""
        self._disturb()
        for each in self.tree(path):
            self._change(each).add_doubt(doubt or f"may have been changed by {self.cause}")

    def touch_matching(self, pattern: str) -> None:
        self._disturb()
        for path in list(self.files):
            if fnmatchcase(path, pattern) or fnmatchcase(path, f"{pattern}/*"):
                self.touch(path)

    def tree(self, path: str) -> list[str]:
        """The known files at or under `path`."""
        found = [path] if path in self.files else []
        if path in self.folders:
            prefix = f"{path.rstrip('/')}/"
            found += [each for each in self.files if each.startswith(prefix)]
        return found

    def add_folder(self, path: str) -> None:
        while path and path not in self.folders:
            self.folders.add(path)
            path = posixpath.dirname(path)

    def read(self, path: str) -> File:
        """A copy of what is known of a file, for a step that takes text from it."""
        file = self.files.get(path)
        if file is None or file.gone or file.held is None:
            return File(doubt=f"{self.cause} took text from a file that was never seen")
        doubt = _AT_ONCE if self._overlaps(file, file.changed_until) else self.doubt_about(file)
        if self.is_linked(path):
            doubt = f"{self.cause} took text from a link"
        file.used_by, file.used_until = self.step.session, max(file.used_until, self.step.until)
        file.copied_until = file.used_until
        return structs.replace(file, doubt=doubt, copied_from=file.copied_from or path)

    def write(self, path: str, content: File) -> None:
        """Replace a file whole. With no text in `content`, its old text is kept, in doubt."""
        if self._doubts_only:
            self.touch(path)
            return
        file = self._change(path)
        if content.held is None:
            file.add_doubt(content.doubt or f"{self.cause} wrote text that is not recorded")
            file.gone, file.moved = None, False
            self.credit(file)
            return
        at_once = file.doubt is _AT_ONCE and file.changed_until == self.step.until
        self.settle(file, content)
        file.copied_from, file.marks = content.copied_from, content.marks or file.marks
        file.marks_at_risk = not content.verbatim and (
            content.marks_at_risk or not content.copied_from
        )
        file.add_doubt(_AT_ONCE if at_once else None)
        self.credit(file)

    def write_by_tool(self, path: str, text: str, *, verbatim: bool) -> None:
        old = self.files.get(path)
        before = old.text or "" if old and not old.gone else ""
        had_marks = ("\r\n" in before and "\r\n" not in text) or (before[:1] == BOM != text[:1])
        # Some versions keep the line ends of the file that they replace, which may be hidden.
        verbatim &= not before or bool(old and old.verbatim)
        self.write(path, File(text, REWRITTEN if had_marks else None, verbatim=verbatim))

    def append(self, path: str, content: File) -> None:
        if self._doubts_only:
            self.touch(path)
            return
        file = self._based(path)
        if file.gone:
            file.held, file.gone, file.moved, file.verbatim = "", None, False, True
            file.end_unknown = file.open_ended = False
        elif file.held is None:
            file.held, file.open_ended = f"{GAP}\n", True
            file.add_doubt(_ONLY_EDITS)
        if content.held is None:
            file.add_doubt(content.doubt or f"{self.cause} added text that is not recorded")
        old, added = file.text or "", content.text or ""
        if len(old) + len(added) > texts.LONGEST_TEXT:
            file.add_doubt(texts.TOO_LONG)
        else:
            file.held = old + added
        file.verbatim &= content.verbatim
        file.marks_at_risk = True
        file.add_doubt(content.doubt)
        if file.end_unknown or file.open_ended or content.end_unknown or content.open_ended:
            file.add_doubt(f"{self.cause} joined text whose end was never seen")
        self.credit(file)

    def edit(self, path: str, edit: Replace | Patch) -> None:
        if self._doubts_only:
            self.touch(path)
            return
        if isinstance(edit, Replace) and not edit.old and not self._has_text(path):
            self.write(path, File(edit.new))
            return
        file = self._based(path)
        old = file.text
        if result := None if old is None else texts.edited(old, edit):
            text = result.text
            if file.open_ended and not text.endswith(GAP):  # A diff's context went past it.
                text = text.removesuffix("\n") + f"\n{GAP}"
            file.held = text
            file.end_unknown &= not result.shows_end
            file.marks_at_risk |= not (isinstance(edit, Replace) and edit.keeps_crlf)
            file.add_doubt(result.doubt)
            file.add_doubt(UNDECODED if texts.has_stray_bytes(text) else None)
            if isinstance(edit, Replace) and edit.everywhere and GAP in text:
                file.add_doubt("text was replaced in lines that were never seen")
        elif old is None or GAP in old:
            file.held = (old or GAP) + texts.fragment(edit)
            file.add_doubt(_ONLY_EDITS)
        if file.gone or not result:
            file.add_doubt(_MISFIT)
        file.gone, file.moved = None, False
        self.credit(file)

    def remove(self, path: str, *, moved: bool = False) -> None:
        self._disturb()
        for each in self.tree(path) or [path]:
            file = self._change(each)
            if not file.gone:
                file.gone, file.moved = self.cause, moved
                self.credit(file)
            if file.doubt is not _AT_ONCE:
                self.settle_time(file)

    def copies(self, source: str, target: str) -> Iterator[tuple[str, File]]:
        """The files that copying a file or folder gives."""
        if source not in self.folders or self._has_text(source):
            yield target, self.read(source)
        for path in self.tree(source):
            if path != source and not self.files[path].gone:
                yield target + path[len(source) :], self.read(path)

    def is_surely_file(self, path: str) -> bool:
        file = self.files.get(path)
        return bool(file and file.held is not None and not (file.gone or self.doubt_about(file)))

    def is_surely_folder(self, path: str) -> bool:
        is_fresh = self._made.get(path) == self._disturbances
        return is_fresh or any(self.is_surely_file(p) for p in self.tree(path) if p != path)

    def make_folder(self, path: str) -> None:
        self.add_folder(path)
        self._made[path] = self._disturbances

    def see_size(self, path: str, size: int) -> None:
        file = self.files.get(path)
        if file is None or self.step.start >= file.changed_until:
            self._sizes[path] = size
            self.weigh(path)

    def weigh(self, path: str) -> None:
        file = self.files.get(path)
        if path in self._sizes and file and not (file.gone or self.doubt_about(file)):
            file.weigh(self._sizes[path])

    def _disturb(self) -> None:
        self.disturbed_at = max(self.disturbed_at, self.step.until)
        self._disturbances += 1
        self._sizes.clear()

    def _has_text(self, path: str) -> bool:
        file = self.files.get(path)
        return bool(file and file.held and not file.gone)

    def _file(self, path: str) -> File:
        self.visited.add(path)
        if (file := self.files.get(path)) is None:
            if len(self.files) >= _MOST_FILES:
                raise RecoverFastError(
                    "too_many_files",
                    f"The sessions name more than {_MOST_FILES:,} files.",
                    "Rebuild an earlier state with --at.",
                )
            file = self.files[path] = File()
        self.add_folder(path.rpartition("/")[0])
        return file

    def look(self, path: str) -> File | None:
        """None if the file changed during the step, which may then have seen either text."""
        file, step = self._file(path), self.step
        is_own_edit = len(step.operations) > 1 and file.used_by is step.session
        if step.start < file.changed_until and not is_own_edit:
            return None
        if not step.is_aside:
            file.used_by, file.used_until = step.session, max(file.used_until, step.until)
        return file

    def _change(self, path: str) -> File:
        file, step = self._file(path), self.step
        self._sizes.pop(path, None)
        if self._overlaps(file, file.copied_until):
            self.touch_all()  # The copy, wherever it is now, may have either text.
        if self._overlaps(file, file.used_until):
            file.doubt = _AT_ONCE
        elif file.doubt is _AT_ONCE and file.changed_until < step.until:
            file.doubt = f"earlier, {_AT_ONCE}"
        file.used_by = step.session
        file.used_until = file.changed_until = max(file.used_until, step.until)
        return file

    def _based(self, path: str) -> File:
        """The file, for a change to part of it. Git supplies the text if it knows better."""
        file = self._file(path)
        if content := self._committed(path, file):
            self.settle(file, content)
        return self._change(path)

    def _overlaps(self, file: File, until: datetime) -> bool:
        step = self.step
        if step.start >= until:
            return False
        if file.used_by is not step.session:
            return True
        dialect = dialect_of(step.session.client)
        is_command = any(isinstance(each, Run) for each in step.operations)
        side_by_side = is_command and dialect.exact_times and not dialect.one_at_a_time
        return side_by_side and until != step.until

    def settle(self, file: File, content: File) -> None:
        if content.verbatim:
            file.marks, file.marks_at_risk, file.copied_from = None, False, None
        else:
            file.marks = file.own_marks() or file.marks
            # If other text was known, something unrecorded has changed it.
            file.marks_at_risk |= file.held is not None or bool(self.doubt_about(file))
        file.held, file.verbatim = content.held, content.verbatim
        file.end_unknown, file.open_ended = content.end_unknown, content.open_ended
        file.gone, file.moved = None, False
        self.settle_time(file)
        file.add_doubt(content.doubt or self.step.unconfirmed)

    def settle_time(self, file: File) -> None:
        step, seen = self.step, len(self._suspects)
        for number in range(seen - 1, -1, -1):
            suspect = self._suspects[number]
            if suspect.until <= step.start:
                break
            dialect = dialect_of(step.session.client)
            is_earlier = (
                dialect.one_at_a_time or not dialect.exact_times or suspect.until == step.until
            )
            if suspect.session is not step.session or not is_earlier:
                seen = number
        file.doubt, file.suspects_seen, file.certain_at = None, seen, step.start

    def credit(self, file: File) -> None:
        file.session, file.time = self.step.session, self.step.time
        file.add_doubt(self.step.unconfirmed)
