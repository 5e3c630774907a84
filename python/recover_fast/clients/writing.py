"""What every client's writer is given, and what it provides.

A writer gets a conversation as steps in which every call has one result and a safe id and name.
"""

import os
import uuid
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct, field

from recover_fast.clients.abilities import Ability, offered
from recover_fast.clients.common.violations import Fingerprint, Violation
from recover_fast.clients.edits import Delete, Move, Patch, Replace, Run, Write
from recover_fast.clients.resuming import programs
from recover_fast.model import Client, Event, Image
from recover_fast.system.home import Home
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings

FOREIGN_TOOL = "mcp__from-{}__"
"""Before the name of a client's tool, makes one that Claude Code shows."""
RAW_INPUT = "input"
"""Holds arguments that are no object, where the target wants one."""

_PREVIEW_CHARACTERS = 2_000
_CHUNK_BYTES = 1 << 20
_encode = msgspec.json.Encoder().encode

Work = Run | Write | Replace | Patch | Delete | Move


class Result(Struct, gc=False):
    call: "ToolCall"
    time: datetime
    text: str
    failed: bool
    images: tuple[Image, ...] = ()
    work: list[Work] = []
    """Everything that the call did, with absolute paths. Empty unless all of it is known.

    A command has a folder only if that is not the session's."""


class ToolCall(Struct, gc=False):
    id: str
    tool: str
    arguments: Any
    origin: Client
    """The client whose tool this is, which after an earlier migration is not the source."""
    answered: bool = False


class Prompt(Struct, gc=False):
    time: datetime
    text: str
    images: tuple[Image, ...] = ()
    typed: bool = True
    """Otherwise it is the report of a subagent or a background task, which starts no turn."""


class Reply(Struct, gc=False):
    """One answer of the model, and the results of its calls in the order in which they came."""

    time: datetime
    parts: list[Event | ToolCall] = []
    """An event here is a text or a thought."""
    results: list[Result] = []


class Summary(Struct, gc=False):
    """A compaction point: the model gets this text in place of every earlier step."""

    time: datetime
    text: str


Step = Prompt | Reply | Summary


class Heading(Struct, frozen=True, kw_only=True):
    """The new session, apart from its steps."""

    id: str
    title: str
    first_prompt: str
    cwd: str
    git_branch: str | None
    created_at: datetime
    updated_at: datetime
    claude_model: str | None


class Tally(Struct):
    """How many things of each kind were carried over, changed on the way, and left behind."""

    carried: Counter[str] = field(default_factory=Counter)
    changed: Counter[str] = field(default_factory=Counter)
    dropped: Counter[str] = field(default_factory=Counter)


class Target(ABC):
    """Writes one session for one client."""

    name: str
    client: Client
    tested_version: str
    """The version of the client that the tests move sessions into."""
    takes_thoughts = True
    takes_images = True
    takes_result_images = True
    takes_summaries = True
    """Otherwise the client cannot hold turns that it does not also send to the model."""

    def __init__(self, folder: str, heading: Heading, tally: Tally, settings: Settings) -> None:
        self.folder, self.heading, self.tally, self.settings = folder, heading, tally, settings

    @classmethod
    @abstractmethod
    def client_folder(cls, home: Home) -> str:
        """Where the client keeps its data."""

    @staticmethod
    def new_id(seed: bytes, created_at: datetime) -> str:
        """The same 16 bytes always give the same id."""
        return str(uuid.UUID(bytes=seed, version=4))

    @property
    @abstractmethod
    def path(self) -> str: ...

    @abstractmethod
    def chunks(self, steps: Iterable[Step]) -> Iterator[bytes]: ...

    @property
    def name_on_resume(self) -> str:
        """What `resume_argv` takes. Empty while only the client's importer can tell."""
        return self.heading.id

    @classmethod
    def resume_argv(cls, name: str) -> list[str]:
        return programs()[cls.client].resume_by_name(name)

    def existing(self) -> list[str]:
        """The files that an earlier migration of the same session left."""
        return [self.path] if os.path.lexists(self.path) else []


Registration = Callable[[Plan], str | None]
"""Adds its steps to a plan and returns the path of its store, or None if it has none to add.
Raises OSError or ValueError."""


class NativeTarget(Target):
    """A client whose own session files we write."""

    default_folder: str
    folder_variable: str

    def __init__(self, folder: str, heading: Heading, tally: Tally, settings: Settings) -> None:
        super().__init__(folder, heading, tally, settings)
        self.written = Fingerprint()

    @classmethod
    def client_folder(cls, home: Home) -> str:
        return home.folder(cls.default_folder, cls.folder_variable)

    @abstractmethod
    def read_back(self, path: str, entries: Fingerprint, settings: Settings) -> Iterator[Violation]:
        """Hold a file to the client's rules, and add its entries as `chunks` did to `written`."""

    @abstractmethod
    def registrations(self) -> dict[str, Registration]:
        """By name, each place in which the client looks for its sessions."""

    def prepare_overwrite(self, plan: Plan, path: str) -> None:
        """Add whatever else has to change when the session at `path` is replaced, or refuse."""


class ImporterTarget(Target):
    """A client that takes in a document through its own command."""

    caution: str | None = None

    def import_argv(self) -> list[str] | None:
        """None if the command that resumes also imports."""
        return None

    @staticmethod
    def imported_id(printed: bytes) -> str | None:
        """The id that the importer printed, if it gives the session one of its own."""
        return None


def target_class(client: Client) -> type[Target]:
    """For one of `clients_with(Ability.TARGET)`."""
    kind: type[Target] = offered(client, Ability.TARGET)
    return kind


def json_lines(records: Iterable[object]) -> Iterator[bytes]:
    encode_into, buffer = msgspec.json.Encoder().encode_into, bytearray()
    used = 0  # Writing from 0 again keeps the buffer's memory, which clearing it would not.
    for record in records:
        encode_into(record, buffer, used)
        buffer.append(10)
        if (used := len(buffer)) >= _CHUNK_BYTES:
            with memoryview(buffer) as view:  # A long record is not copied all at once.
                for start in range(0, used, 2 * _CHUNK_BYTES):
                    yield bytes(view[start : start + 2 * _CHUNK_BYTES])
            if used > 2 * _CHUNK_BYTES:
                buffer.clear()
            used = 0
    yield bytes(buffer[:used])


def time_text(time: datetime) -> str:
    """Of a UTC time."""
    text = _encode(time)  # Several times as fast as `isoformat`. It omits a fraction of zero.
    return f"{text[1:24].decode()}Z" if len(text) > 22 else f"{text[1:20].decode()}.000Z"


def epoch_milliseconds(time: datetime) -> int:
    return round(time.timestamp() * 1000)


def as_object(arguments: Any) -> dict[str, Any]:
    return arguments if isinstance(arguments, dict) else {RAW_INPUT: arguments}


def image_url(image: Image) -> str:
    return image.url or f"data:{image.media_type};base64,{image.base64}"


def preview(text: str) -> str:
    """For a copy that is only ever shown, beside the whole text that the model gets."""
    return text if len(text) <= _PREVIEW_CHARACTERS else f"{text[:_PREVIEW_CHARACTERS]}…"
