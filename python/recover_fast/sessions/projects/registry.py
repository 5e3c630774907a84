"""What is stored about projects: the registry, and one small file for each applied relink.

A relink has a file to itself so that `undo` can take it back whatever the registry has seen since.
"""

import contextlib
import os
from collections.abc import Callable, Iterator
from datetime import datetime
from enum import StrEnum
from typing import Annotated, Literal, TypeVar

import msgspec
from msgspec import Meta, Struct

from recover_fast.errors import RecoverFastError, reason_of
from recover_fast.model import Session
from recover_fast.system import writer
from recover_fast.system.documents import pretty_json
from recover_fast.system.files import names_in, read_regular
from recover_fast.system.home import state_path
from recover_fast.system.limits import GIB
from recover_fast.system.loose_json import load_json

SCHEMA_VERSION = 1

Time = Annotated[datetime, Meta(tz=True)]
ProjectId = Annotated[str, Meta(pattern=r"\A[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}\Z")]
ThreadKey = tuple[str, str]
"""A conversation's client and id."""
Warn = Callable[[str], None] | None
"""With one, a file that cannot be read is passed over instead of being refused."""

T = TypeVar("T")


def key_of(session: Session) -> ThreadKey:
    return session.client, session.id


class EvidenceKind(StrEnum):
    IGNORED = "user-ignored"
    STORED_LINK = "stored-link"
    PATH_ALIAS = "path-alias"
    REMOTE_AND_COMMIT = "git-remote-and-sha"
    COMMIT = "git-sha"
    REMOTE = "git-remote"
    BASENAME = "basename"


class Evidence(Struct, frozen=True):
    kind: EvidenceKind
    confidence: float
    description: str


class Alias(Struct, rename="camel"):
    path: str
    key: str
    first_seen_at: Time
    last_seen_at: Time


class Project(Struct, rename="camel"):
    id: ProjectId
    name: str
    kind: Literal["git", "directory"]
    aliases: Annotated[list[Alias], Meta(min_length=1)]
    remotes: list[str]
    created_at: Time
    updated_at: Time

    @property
    def root(self) -> str:
        """Where it was last seen."""
        return max(self.aliases, key=lambda alias: alias.last_seen_at).path


class Thread(Struct, rename="camel"):
    """Enough to go on listing a linked conversation that cannot be read."""

    provider: str
    id: str
    name: str | None = None
    cwd: str | None = None
    created_at: float | None = None
    updated_at: float | None = None
    archived: bool = False


class _OfThread(Struct, rename="camel"):
    provider: str
    thread_id: str
    project_id: ProjectId

    @property
    def key(self) -> ThreadKey:
        return self.provider, self.thread_id


class Link(_OfThread):
    linked_by: Literal["automatic", "manual"]
    original_cwd: str | None
    relative_cwd: str
    evidence: list[Evidence]
    created_at: Time
    updated_at: Time


class Exclusion(_OfThread):
    created_at: Time


class Display(_OfThread):
    custom_label: str | None = None
    hidden: bool = False


class Registry(Struct, rename="camel"):
    schema_version: int
    projects: list[Project] = []
    threads: list[Thread] = []
    thread_links: list[Link] = []
    thread_exclusions: list[Exclusion] = []
    thread_display_preferences: list[Display] = []

    def project(self, id: str | None) -> Project | None:
        return next((project for project in self.projects if project.id == id), None)

    def links(self) -> dict[ThreadKey, Link]:
        return {link.key: link for link in self.thread_links}

    def links_of(self, id: str | None) -> dict[ThreadKey, Link]:
        return {link.key: link for link in self.thread_links if link.project_id == id}

    def ignored_by(self, id: str | None) -> set[ThreadKey]:
        return {each.key for each in self.thread_exclusions if each.project_id == id}

    def forget(self, id: str) -> None:
        self.projects = [each for each in self.projects if each.id != id]
        self.thread_links = [each for each in self.thread_links if each.project_id != id]
        self.thread_exclusions = [each for each in self.thread_exclusions if each.project_id != id]
        displays = self.thread_display_preferences
        self.thread_display_preferences = [each for each in displays if each.project_id != id]


class Relinked(Struct, frozen=True, rename="camel"):
    """The sessions that began under one of `old` before `created_at` belong under `new`."""

    schema_version: int
    old: tuple[str, ...]
    """One folder, in each of its spellings."""
    new: str
    created_at: Time
    left: frozenset[ThreadKey] = frozenset()
    """Sessions to which it does not apply."""


class _Versioned(Struct, rename="camel"):
    schema_version: int


def load(warn: Warn = None) -> Registry:
    return _read(_registry_path(), Registry, warn) or Registry(SCHEMA_VERSION)


@contextlib.contextmanager
def editing() -> Iterator[Registry]:
    """The registry, which is saved if the block ends without an error."""
    path, lock = _registry_path(), state_path("registry.lock")
    writer.make_folders(os.path.dirname(path))
    with writer.locked(lock, path, "REGISTRY_LOCK_TIMEOUT", wait=True):
        registry = load()
        yield registry
        linked = registry.links()
        registry.threads = [t for t in registry.threads if (t.provider, t.id) in linked]
        writer.save_own(path, encoded(registry))


def encoded(document: Registry | Relinked) -> bytes:
    try:
        return pretty_json(msgspec.json.decode(msgspec.json.encode(document)))
    except UnicodeEncodeError as error:
        raise RecoverFastError(
            "path_not_utf8",
            "The folder's name is not valid UTF-8, so no client could record it.",
            "Rename the folder, then try again.",
        ) from error


def relinks(warn: Warn = None) -> dict[str, Relinked]:
    """By path, oldest first."""
    folder = state_path("relinks")
    names = (n for n in names_in(folder) if n.endswith(".json") and not n.startswith("."))
    paths = (os.path.join(folder, name) for name in names)
    return {path: relinked for path in paths if (relinked := _read(path, Relinked, warn))}


def relink_path(relinked: Relinked) -> str:
    return state_path("relinks", f"{relinked.created_at:%Y%m%dT%H%M%S%f}.json")


def _registry_path() -> str:
    return state_path("registry.json")


def _read(path: str, shape: type[T], warn: Warn) -> T | None:
    try:
        return _checked(path, shape)
    except RecoverFastError as error:
        if warn is None:
            raise
        warn(f"{error.message} The moves and links in it are not followed. {error.hint}")
        return None


def _checked(path: str, shape: type[T]) -> T | None:
    try:
        data = read_regular(path, GIB).data
        if (version := load_json(data, _Versioned).schema_version) != SCHEMA_VERSION:
            raise RecoverFastError(
                "UNSUPPORTED_REGISTRY_VERSION",
                f"{path} has format {version}, and this recover-fast reads {SCHEMA_VERSION}.",
                "It was left as it is. Upgrade recover-fast.",
            )
        document: T = load_json(data, shape)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError) as error:
        raise RecoverFastError(
            "INVALID_REGISTRY",
            f"{path} is damaged ({reason_of(error)}), and was left as it is.",
            "Correct it, restore it from a backup, or move it away to start afresh.",
        ) from error
    return document
