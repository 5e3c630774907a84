"""What the journal records about a change, and the folder in which it does so."""

import contextlib
import errno
import json
import os
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import StrEnum

import msgspec
from msgspec import Struct

from recover_fast.errors import RecoverFastError
from recover_fast.system import writer
from recover_fast.system.files import names_in, open_regular
from recover_fast.system.folders import ancestors
from recover_fast.system.home import state_path
from recover_fast.system.journal.plan import Action, Version

FORMAT = 1
HIDDEN = ".recover-fast-"


class FileRecord(Struct, omit_defaults=True):
    path: str
    action: Action
    before: Version | None = None
    after: Version | None = None
    store: str | None = None
    """The store that holds `before`, if not the journal's own."""
    shared: bool = False


class TailRecord(Struct, frozen=True):
    path: str
    action: Action
    offset: int
    data: bytes
    shared: bool
    mtime_ns: int


class MoveRecord(Struct, frozen=True):
    path: str
    target: str
    inode: int


class Blob(Struct, frozen=True):
    blob: bytes


Cells = dict[str, str | int | float | Blob | None]


class RowRecord(Struct, frozen=True):
    action: Action
    database: str
    table: str
    key: Cells
    before: list[Cells]
    after: Cells


class Change(Struct, kw_only=True):
    """One applied plan. Its paths are those from before its moves."""

    format: int = FORMAT
    id: str
    time_ns: int
    """Also the mtime of every file that it wrote, by which we know our own writes."""
    command: str
    summary: str
    undoes: str | None = None
    files: list[FileRecord] = []
    tails: list[TailRecord] = []
    moves: list[MoveRecord] = []
    rows: list[RowRecord] = []
    new_folders: list[str] = []
    spent_folders: list[str] = []

    @property
    def time(self) -> datetime:
        return datetime.fromtimestamp(self.time_ns // 1_000_000_000, UTC)

    def beside(self, index: int, ending: str) -> str:
        """The hidden name under which a file's `new` or `old` bytes wait during the change."""
        folder = os.path.dirname(self.files[index].path)
        return os.path.join(folder, f"{HIDDEN}{self.id}-{index}.{ending}")

    def after_moves(self, paths: list[str]) -> list[str]:
        moves = {move.path: (order, move.target) for order, move in enumerate(self.moves)}
        return [_follow(path, moves) for path in paths] if moves else paths


def _follow(path: str, moves: dict[str, tuple[int, str]]) -> str:
    done = -1
    while True:
        later = [(*moves[p], p) for p in ancestors(path) if p in moves and moves[p][0] > done]
        if not later:
            return path
        done, target, source = min(later)
        path = target + path[len(source) :]


class Phase(StrEnum):
    """How far the change under way has come. It is the name of its entry."""

    PREPARING = "preparing"
    APPLYING = "applying"
    FINISHING = "finishing"


class Journal:
    def __init__(self) -> None:
        self.folder = state_path("journal")
        self.store = os.path.join(self.folder, "store")
        self._changes = os.path.join(self.folder, "changes")

    @contextlib.contextmanager
    def locked(self, *, wait: bool = True) -> Iterator[None]:
        """One change at a time. Without `wait`, raises BlockingIOError if one is under way."""
        with writer.folder_locked(self.folder, wait=wait):
            with contextlib.suppress(FileExistsError):
                writer.make_private_folder(self._changes)
            if not os.access(self._changes + os.sep, os.R_OK | os.W_OK | os.X_OK):
                # Else a change would be made that could not be filed, and so could not be undone.
                raise OSError(errno.EACCES, "Not a folder that can be written", self._changes)
            yield

    def is_in_use(self) -> bool:
        """Whether another run is making a change at this moment."""
        try:
            with self.locked(wait=False):
                return False
        except (OSError, RecoverFastError) as error:
            return isinstance(error, BlockingIOError)

    def phase(self) -> Phase | None:
        return next((p for p in reversed(Phase) if os.path.exists(self._entry(p))), None)

    def under_way(self, phase: Phase) -> Change:
        return read_change(self._entry(phase))

    def record(self, change: Change, phase: Phase) -> None:
        draft = os.path.join(self.folder, "draft")
        writer.discard(draft)
        # Unlike msgspec's, this encoder takes file names that are not UTF-8.
        document = json.dumps(msgspec.to_builtins(change)).encode()
        try:
            writer.write_new(draft, [document, b"\n"])
            writer.sync_path(draft)
            self._rename(draft, self._entry(phase))
        except OSError as error:
            error.filename = self.folder
            raise
        finally:
            writer.discard(draft)

    def commit(self) -> None:
        """From here on the change counts as made. A rename needs no free space."""
        self._rename(self._entry(Phase.APPLYING), self._entry(Phase.FINISHING))

    def close(self, change: Change) -> None:
        self._drop(Phase.PREPARING)
        self._rename(self._entry(Phase.FINISHING), self.path_of(change))

    def abandon(self) -> None:
        self._drop(Phase.APPLYING)
        self._drop(Phase.PREPARING)

    def path_of(self, change: Change) -> str:
        return os.path.join(self._changes, f"{change.time_ns}-{change.id}.json")

    def entries(self) -> list[str]:
        """The path of each finished change, oldest first."""
        try:
            names = sorted(os.listdir(self._changes))
        except FileNotFoundError:
            names = []
        except OSError as error:  # It must not pass for there being nothing to undo.
            raise RecoverFastError.from_os_error(error) from error
        return [os.path.join(self._changes, name) for name in names if name.endswith(".json")]

    def write_times(self) -> set[int]:
        times = (name.partition("-")[0] for name in names_in(self._changes))
        return {int(time) for time in times if time.isdecimal()}

    def _entry(self, phase: Phase) -> str:
        return os.path.join(self.folder, f"{phase}.json")

    def _drop(self, phase: Phase) -> None:
        writer.remove(self._entry(phase))

    def _rename(self, path: str, target: str) -> None:
        writer.rename_over(path, target)
        writer.sync_parents(target)


def read_change(path: str) -> Change:
    try:
        with open_regular(path, follow=True) as file:
            document = json.load(file)
        if isinstance(document, dict) and document.get("format") != FORMAT:
            raise RecoverFastError(
                "journal_format_unknown",
                f"The journal entry {path} is in a format that this version does not know.",
                "Upgrade recover-fast.",
            )
        return msgspec.convert(document, Change)
    except (OSError, ValueError, RecursionError) as error:
        raise RecoverFastError(
            "journal_damaged",
            f"The journal entry {path} cannot be read.",
            "Restore it from a backup, or move it out of that folder to go on without it.",
        ) from error
