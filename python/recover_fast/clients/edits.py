"""What a tool call did to files, in the same terms for every client.

Each client's `edits` module has a `Dialect` that turns its calls into these operations. Paths are
as the client wrote them, so they may be relative to the call's folder.
"""

import itertools
import re
from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from enum import Enum, auto
from typing import Any

from msgspec import Struct

from recover_fast.clients.abilities import Ability, offered
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Client, Event, Session

CUT_LINE = 2_000
"""Read tools cut a line at this many characters."""

_REFUSAL = re.compile(
    r"(?i)(?:error: )?(?:<tool_use_error>|the user (?:doesn't want|denied|rejected|chose to skip)"
    r"|user (?:rejected|denied)|permission (?:to use|for this) |(?:exec )?command rejected"
    r"|rejected by user|this command requires approval|claude requested permissions)"
)
_CUT_SHORT = re.compile(r"(?i)timed out|interrupted|aborted|cancel+ed")


class Outcome(Enum):
    DONE = auto()
    FAILED = auto()
    """A command that ran and failed may still have written."""
    REFUSED = auto()
    UNKNOWN = auto()
    """No result was recorded, or the call was cut short."""
    RUNNING = auto()
    """It went on in the background."""


class Hunk(Struct, gc=False):
    """Part of a diff. Each line starts with a space, `-`, `+` or, for a note, a backslash."""

    lines: list[str]
    old_start: int = 0
    new_start: int = 0
    """Counted from 1. Both are 0 in a patch that is placed by its context."""
    anchors: tuple[str, ...] = ()
    """Lines that come somewhere before it."""
    at_end: bool = False

    @property
    def old(self) -> list[str]:
        return [line[1:] for line in self.lines if line[:1] not in ("+", "\\")]

    @property
    def new(self) -> list[str]:
        return [line[1:] for line in self.lines if line[:1] not in ("-", "\\")]


class Write(Struct, gc=False):
    path: str
    text: str
    verbatim: bool = True
    """False if the client may have turned CRLF into LF, or dropped a byte order mark."""
    trimmed: bool = False
    """The client's record leaves out white space at the ends."""
    diff: str = ""
    """The client's own unified diff against what the file held before."""


class Replace(Struct, gc=False):
    path: str
    old: str
    new: str
    everywhere: bool = False
    hunks: list[Hunk] = []
    """The client's own diff of the edit. Its indentation may differ from the file's."""
    keeps_crlf: bool = False
    """The client is known to edit a CRLF file as LF, and to write it back as CRLF."""


class Patch(Struct, gc=False):
    path: str
    hunks: list[Hunk]


class Delete(Struct, gc=False):
    path: str


class Move(Struct, gc=False):
    path: str
    target: str


class Touch(Struct, gc=False):
    """A change that cannot be read, to one file or, with no path, to any."""

    path: str | None = None
    goes_on: bool = False
    """It may still be running after its call has returned."""


class Sight(Struct, gc=False):
    """The whole of a file as it was seen. No text means that there was no such file."""

    path: str
    text: str | None
    verbatim: bool = False


class Excerpt(Struct, gc=False):
    """Lines of a file, as splitting it at each LF gives them: a final LF adds an empty one."""

    path: str
    start: int
    lines: list[str]
    total: int | None = None
    shows_final_newline: bool = True
    """If not, `total` leaves out that empty line."""


class Run(Struct, gc=False):
    command: str
    cwd: str | None
    outcome: Outcome
    output: str = ""
    verbatim: bool = False
    """`output` is all that the command printed, and nothing else."""
    trimmed: bool = False
    """Likewise, but for white space at its ends."""


class Delegate(Struct, gc=False):
    """Work was handed to the subagent whose session has this id."""

    session_id: str


class Checkout(Struct, gc=False):
    """The commit that was checked out, and `git status --short` if that was recorded."""

    commit: str
    status: str | None = None


Change = Write | Replace | Patch | Delete | Move | Touch
Operation = Change | Sight | Excerpt | Run | Delegate | Checkout


class Call(Struct, gc=False):
    """A tool call with its result, if it has one."""

    tool: str
    arguments: Any
    result: Event | None
    cwd: str | None

    def get(self, *names: str) -> Any:
        """The first of these arguments that was given."""
        if isinstance(self.arguments, dict):
            for name in names:
                if (value := self.arguments.get(name)) is not None:
                    return value
        return None

    def text(self, *names: str) -> str | None:
        value = self.get(*names)
        return value if isinstance(value, str) else None

    @property
    def path(self) -> str | None:
        return self.text("file_path", "path", "filePath", "target_file", "relativeWorkspacePath")

    @property
    def output(self) -> str:
        return self.result.text if self.result else ""

    @property
    def details(self) -> dict[str, Any]:
        details = self.result and self.result.details
        return details if isinstance(details, dict) else {}

    @property
    def outcome(self) -> Outcome:
        if self.result is None:
            return Outcome.UNKNOWN
        if not self.result.failed:
            return Outcome.DONE
        if _REFUSAL.match(self.output):
            return Outcome.REFUSED
        return Outcome.UNKNOWN if _CUT_SHORT.search(self.output[:200]) else Outcome.FAILED


Translator = Callable[[Call], list[Operation]]
Dated = tuple[datetime, Operation]


class Dialect(Struct, frozen=True):
    """How one client's calls are read."""

    file_tools: Mapping[str, Translator]
    """These do nothing when they fail."""
    command_tools: Mapping[str, Translator]
    harmless_tools: frozenset[str]
    """Any tool that is named nowhere may have changed any file."""
    notices: Callable[[Event, Session], list[Operation]] | None = None
    """What a system event says about files."""
    beside: Callable[[Session, ReadContext], Iterable[Dated]] | None = None
    """What is recorded outside the conversation, such as backups, oldest first."""
    exact_times: bool = True
    """Otherwise a call has the time of its message or turn, and happened before the next."""
    one_at_a_time: bool = False
    """Commands that were asked for together are run in turn."""
    shell_stays: bool = False
    """A `cd` holds for later commands, and the transcript does not say where it led."""
    undo_restores_files: bool = False
    edits_await_review: bool = False
    """The user keeps or discards each edit later, and the transcript does not say which."""
    tools_with_own_records: tuple[str, ...] = ()
    """A call of one is stored as a `<tool>_call` record, which no other client has."""
    takes_tools_of: Client | None = None
    """In a session that came from this client, its tools keep their capitalised names."""

    def operations(self, call: Call) -> list[Operation]:
        outcome = call.outcome
        if outcome is Outcome.REFUSED or call.tool in self.harmless_tools:
            return []
        if translate := self.command_tools.get(call.tool):
            return translate(call)
        return [] if outcome is Outcome.FAILED else self.file_tools.get(call.tool, touch_any)(call)


def dialect_of(client: Client) -> Dialect:
    """Without one, any call of the client may have changed any file."""
    return offered(client, Ability.DIALECT) or Dialect({}, {}, frozenset())


def as_unreadable(operations: list[Operation]) -> list[Operation]:
    """For changes that may have been made: each only casts doubt on its files."""
    doubts: list[Operation] = []
    for each in operations:
        if isinstance(each, Change):
            doubts += [Touch(each.path), *([Touch(each.target)] if isinstance(each, Move) else [])]
        elif isinstance(each, Run):
            doubts.append(each)
    return doubts


def names(text: str) -> frozenset[str]:
    return frozenset(text.split())


def touch_any(_: Call) -> list[Operation]:
    return [Touch()]


def touch(call: Call) -> list[Operation]:
    return [Touch(call.path)]


def delete(call: Call) -> list[Operation]:
    return [Delete(call.path) if call.path else Touch()]


def write(call: Call) -> list[Operation]:
    path, text = call.path, call.text("content", "contents", "file_text")
    return [Write(path, text) if path and text is not None else Touch(path)]


def replacement(call: Call) -> Replace | Touch:
    old = call.text("old_string", "oldString", "old_str", "old_text", "oldText")
    new = call.text("new_string", "newString", "new_str", "new_text", "newText")
    if not (path := call.path) or old is None or new is None:
        return Touch(path)
    return Replace(path, old, new, call.get("replace_all", "replaceAll", "allow_multiple") is True)


def replace(call: Call) -> list[Operation]:
    return [replacement(call)]


def parts(call: Call, name: str) -> list[Call]:
    """Each item of a list argument, as a call that also has the other arguments."""
    items = call.get(name)
    if not isinstance(items, list) or not all(isinstance(item, dict) for item in items):
        return [call]
    return [Call(call.tool, call.arguments | item, call.result, call.cwd) for item in items]


def run(call: Call, *, running: bool = False) -> list[Operation]:
    command = call.text("command", "cmd")
    if command is None:
        return [Touch()]
    running |= any(
        call.get(name) is True
        for name in ("run_in_background", "is_background", "isBackground", "background", "detach")
    )
    folder = call.text("workdir", "cwd", "dir_path", "directory", "working_directory")
    cwd = resolved(folder, call.cwd) if folder else call.cwd
    return [Run(command, cwd, Outcome.RUNNING if running else call.outcome, call.output)]


def resolved(path: str, cwd: str | None) -> str | None:
    """An absolute path with forward slashes, from any system. None if there is no telling."""
    if not path.startswith("/"):
        path = path.removeprefix("\\\\?\\")
        if not is_windows(path):
            if cwd is None or path.startswith("~"):
                return None
            path = f"{cwd}/{path}".removeprefix("\\\\?\\")
        if is_windows(path):
            path = path.replace("\\", "/")
    return path


def is_windows(path: str) -> bool:
    return path[1:3] in (":\\", ":/")


def numbered_lines(text: str, separator: str) -> tuple[int, list[str], str]:
    """The first number and the lines of a listing such as `12: text`, and what follows it."""
    head = text[:20].partition(separator)[0].lstrip(" ")
    if not (head.isascii() and head.isdigit() and len(head) < 10):
        return 1, [], text
    rows = text.split("\n")
    count = len(rows)
    if not rows[-1].lstrip(" 0").startswith(f"{int(head) + count - 1}{separator}"):
        labels = (f"{number}{separator}" for number in itertools.count(int(head)))
        fits = (
            row.lstrip(" 0").startswith(label) for row, label in zip(rows, labels, strict=False)
        )
        count = sum(itertools.takewhile(bool, fits))
    lines = [row.partition(separator)[2] for row in rows[:count]]
    return int(head), lines, "\n".join(rows[count:])
