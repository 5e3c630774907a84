"""What belongs to a session besides its transcript, so that all of it is kept and comes back."""

import os
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from enum import StrEnum

from msgspec import Struct

from recover_fast.clients.abilities import Ability, offered
from recover_fast.clients.common.extracts import Index, Piece, Shared
from recover_fast.clients.common.places import Places
from recover_fast.model import Client, Kind, Session, Transcript
from recover_fast.system.files import Skipped, SkipReason, walk
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings

GLOBAL = "_global"
"""The project of what belongs to no one session."""
ANY = "*"
"""Among a parcel's needs: they could not be read, so it may need any other."""


class Role(StrEnum):
    MAIN = "main"
    SUBAGENT = "subagent"
    API = "api"
    UI = "ui"
    META = "meta"
    EXTRA = "extra"
    HISTORY = "history"
    INDEX = "index"
    """Rows or entries that only list the session."""


class Part(Struct, gc=False):
    role: Role
    deletable: bool


class Extract(Struct, frozen=True):
    role: Role
    tables: Collection[str]
    """The only ones that can be read. Empty for a JSON file."""
    select: Callable[[Shared], Iterable[Piece]]


class Parcel:
    """One session's files and rows as they are now, with the subagents that lie among them."""

    def __init__(self, client: Client, project: str | None, id: str, tool: str = "") -> None:
        self.client = client
        self.tool = tool or client.value
        self.project = project
        self.id = id
        self.key = f"{self.tool}::{project or '_'}::{id}"
        self.files: dict[str, Part] = {}
        self.extracts: dict[str, Extract] = {}
        self.folders: set[str] = set()
        """Those that hold nothing but its files."""
        self.skipped: list[Skipped] = []
        self.transcripts: list[Transcript] = []
        self.sessions: list[Session] = []
        self.aliases: set[str] = set()
        """Other ids by which a session that needs it may call it."""
        self.needs: set[str] = set()
        """The ids of the sessions without which it is not whole."""
        self.is_open = False
        """Its client has left a mark that it is using it."""

    @property
    def names(self) -> set[str]:
        return {self.id, *self.aliases, *(session.id for session in self.sessions)}

    def add(self, path: str, role: Role, *, deletable: bool = True) -> None:
        self.files[path] = Part(role, deletable)

    def add_if_there(self, path: str, role: Role, *, deletable: bool = True) -> None:
        if os.path.islink(path):
            self.skipped.append(Skipped(path, SkipReason.SYMLINK))
        elif path not in self.files and os.path.isfile(path):
            self.add(path, role, deletable=deletable)

    def add_folder(self, folder: str, role_of: Callable[[str], Role | None] | None = None) -> None:
        """Everything under a folder, if there is one, but for the files that get no role."""
        if folder in self.folders or not os.access(folder, os.F_OK):
            return
        if os.path.islink(folder):
            self.skipped.append(Skipped(folder, SkipReason.SYMLINK))
        elif os.path.isdir(folder):
            self.folders.add(folder)
            for path in walk(folder, self.skipped):
                role = role_of(path) if role_of else Role.EXTRA
                is_ours = os.path.basename(path).startswith(".recover-fast-")
                if role and not is_ours and path not in self.files:
                    self.add(path, role)

    def add_rows(
        self,
        path: str,
        role: Role,
        tables: Collection[str],
        select: Callable[[Shared], Iterable[Piece]],
    ) -> None:
        if os.path.isfile(path):
            self.extracts[path] = Extract(role, tables, select)

    def add_entries(self, path: str, index: Index, id: str) -> None:
        tables = ("ItemTable",) if index.item else ()
        self.add_rows(path, Role.INDEX, tables, lambda shared: shared.entries(index, id))


class Keeper:
    """One client's rules for archiving. Make one for a run: it may remember what it has seen."""

    creates_databases = False
    """Whether the client takes a database that has only its sessions' tables for its own."""

    def __init__(self, settings: Settings, places: Places) -> None:
        self.settings = settings
        self.places = places

    def owner(self, transcript: Transcript) -> tuple[str | None, str]:
        """The project and id of the parcel that a transcript goes into."""
        return None, transcript.session_id or stem(transcript.path)

    def is_database(self, path: str) -> bool:
        return path.endswith((".db", ".sqlite", ".vscdb"))

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        """Add the transcript and whatever goes with it."""
        is_subagent = transcript.kind is Kind.SUBAGENT and transcript.session_id is not None
        parcel.add(transcript.path, Role.SUBAGENT if is_subagent else Role.MAIN)

    def others(self) -> Iterable[Parcel]:
        """What is worth keeping and belongs to no session."""
        return ()

    def mentioned(self, database: str, rows: bytes) -> Iterable[str]:
        """The side files that a session's rows name. They need not exist."""
        return ()

    def add_needs(self, parcels: Sequence[Parcel]) -> None:
        """Add the needs that only reading the files can show."""

    def identity(self, place: str) -> str:
        """The same for two places if the client moves a file from one to the other."""
        return place

    def has_moved(self, path: str) -> bool:
        """Whether the client has the file that was at `path` in another place."""
        return False

    def fill_in(self, plan: Plan, pieces: Iterable[Piece]) -> bool:
        """Put back what an index that the client has made anew lacks. Says whether there is any."""
        return False

    def is_enlisted_copy(self, path: str, archived: Iterable[bytes]) -> bool:
        """Whether a file differs from the archived one only by what `enlist` does to it."""
        return False

    def enlist(self, plan: Plan, files: Mapping[str, Role]) -> None:
        """Have the client list and keep a session whose files and rows have been put back.

        May raise OSError or ValueError.
        """


def keeper_for(client: Client, settings: Settings, places: Places) -> Keeper:
    kind: type[Keeper] = offered(client, Ability.KEEPER) or Keeper
    return kind(settings, places)


def stem(path: str) -> str:
    return os.path.basename(path).partition(".json")[0]
