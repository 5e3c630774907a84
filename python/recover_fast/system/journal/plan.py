"""A change that has been decided on and can be shown, but has touched nothing yet."""

import os
from collections.abc import Callable, Iterable, Mapping
from enum import StrEnum

from msgspec import Struct

from recover_fast.model import Stamp

Chunks = Callable[[], Iterable[bytes]]
"""Called once, on applying, while every file is still as it was."""

Value = str | int | float | bytes | None
Row = Mapping[str, Value]


class Action(StrEnum):
    REWRITE = "rewrite"
    APPEND = "append"
    TRUNCATE = "truncate"
    CREATE = "create"
    DELETE = "delete"
    MOVE = "move"
    UPDATE_ROWS = "update-rows"
    INSERT_ROW = "insert-row"
    DELETE_ROWS = "delete-rows"
    CLEAR_ROWS = "clear-rows"


class Shown(Struct, frozen=True):
    """One step, for people and for JSON."""

    action: Action
    path: str
    target: str | None = None
    """Where a move ends, or which table has its rows changed."""


class Version(Struct, frozen=True):
    sha256: str
    size: int


class Kept(Struct, frozen=True):
    """Where a file's bytes are stored already, and have just been read back from."""

    store: str
    sha256: str


class FileStep(Struct, frozen=True):
    path: str
    stamp: Stamp | None
    """None if there is no such file yet."""
    chunks: Chunks | None
    """None to delete it."""
    check: Callable[[str], None] | None = None
    kept: Kept | None = None
    shared: bool = False
    """A shared log that is new."""
    stored: Version | None = None
    """The chunks come from a store, which fails unless they are this. Any thread may read them."""

    @property
    def action(self) -> Action:
        if self.stamp is None:
            return Action.CREATE
        return Action.REWRITE if self.chunks else Action.DELETE


class TailStep(Struct, frozen=True):
    action: Action
    path: str
    stamp: Stamp | None
    data: bytes


class MoveStep(Struct, frozen=True):
    path: str
    target: str


class RowStep(Struct, frozen=True):
    action: Action
    database: str
    table: str
    key: Row
    values: Row = {}


class Plan:
    """Steps that happen together or not at all.

    Every path is given as it is now: moves come last, in their order, and take along whatever the
    other steps wrote. A `stamp` is the one from the read that the step rests on, and nothing is
    applied if the file has changed since. Missing parent folders are made.
    """

    def __init__(self, command: str, summary: str = "") -> None:
        self.command = command
        self.summary = summary
        """What `undo` lists beside the command, such as "2 sessions"."""
        self.files: list[FileStep] = []
        self.tails: list[TailStep] = []
        self.moves: list[MoveStep] = []
        self.rows: list[RowStep] = []
        self.new_folders: list[str] = []
        self.spent_folders: list[str] = []

    def __bool__(self) -> bool:
        return bool(self.files or self.tails or self.moves or self.rows)

    def rewrite(
        self, path: str, stamp: Stamp, chunks: Chunks, *, check: Callable[[str], None] | None = None
    ) -> None:
        """`check` is given the path of the new bytes before they replace the old, and may raise."""
        self.files.append(FileStep(os.path.abspath(path), stamp, chunks, check))

    def create(
        self, path: str, chunks: Chunks, *, check: Callable[[str], None] | None = None
    ) -> None:
        self.files.append(FileStep(os.path.abspath(path), None, chunks, check))

    def bring_back(
        self, path: str, stored: Version, chunks: Chunks, *, over: Stamp | None = None
    ) -> None:
        """`create`, or with `over` `rewrite`, for a content that `chunks` reads from a store."""
        self.files.append(FileStep(os.path.abspath(path), over, chunks, stored=stored))

    def delete(self, path: str, stamp: Stamp, *, kept: Kept | None = None) -> None:
        """With `kept`, the journal points there and saves no copy of its own."""
        self.files.append(FileStep(os.path.abspath(path), stamp, None, kept=kept))

    def append(self, path: str, lines: bytes, stamp: Stamp | None = None) -> None:
        """Add whole lines, after a newline if the file lacks its last one.

        Without `stamp` the file is a shared log, such as an index of names. It need not exist or
        be idle, and undoing leaves the lines in it if others have followed them.
        """
        self.tails.append(TailStep(Action.APPEND, os.path.abspath(path), stamp, lines))

    def move(self, path: str, target: str) -> None:
        """Rename a file or a folder, within one disk. `target` must not exist."""
        self.moves.append(MoveStep(os.path.abspath(path), os.path.abspath(target)))

    def remove_folder(self, path: str) -> None:
        """Remove a folder if it is empty once the other steps are done."""
        self.spent_folders.append(os.path.abspath(path))

    def update_rows(self, database: str, table: str, key: Row, values: Row) -> None:
        """Set columns of the one row, if any, that `key` picks."""
        self._add_rows(Action.UPDATE_ROWS, database, table, key, values)

    def insert_row(self, database: str, table: str, key: Row, values: Row) -> None:
        """Add a row with the columns of `key` and `values`. None may have that key yet."""
        self._add_rows(Action.INSERT_ROW, database, table, key, values)

    def delete_rows(self, database: str, table: str, key: Row) -> None:
        self._add_rows(Action.DELETE_ROWS, database, table, key, {})

    def clear_rows(self, database: str, table: str, key: Row) -> None:
        """Delete rows of a cache that the client refills. Undoing deletes them once more."""
        self._add_rows(Action.CLEAR_ROWS, database, table, key, {})

    def extend(self, other: "Plan") -> None:
        self.files += other.files
        self.tails += other.tails
        self.moves += other.moves
        self.rows += other.rows
        self.new_folders += other.new_folders
        self.spent_folders += other.spent_folders

    def shown(self) -> list[Shown]:
        return [
            *(Shown(step.action, step.path) for step in self.files),
            *(Shown(step.action, step.path) for step in self.tails),
            *(Shown(Action.MOVE, step.path, step.target) for step in self.moves),
            *dict.fromkeys(Shown(step.action, step.database, step.table) for step in self.rows),
        ]

    def _add_rows(self, action: Action, database: str, table: str, key: Row, values: Row) -> None:
        self.rows.append(RowStep(action, os.path.realpath(database), table, key, values))
