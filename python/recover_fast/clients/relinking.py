"""Having a client list its sessions under another folder."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Protocol

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.clients.abilities import Ability, clients_with, offered
from recover_fast.clients.base import Adapter
from recover_fast.model import Client, Session, Transcript
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings


class Relocation(Struct, gc=False):
    """A session that is to be listed in another folder."""

    session: Session
    old: str
    new: str
    obstacle: str | None = None
    """Why its files stay as they are, in words that follow "it". A relinker may set this."""


Translate = Callable[[str], str | None]
"""Where a path is now. None if it did not move."""


class InUse(Protocol):
    """Says why something must be left alone, in words that follow "it"."""

    def of_file(self, path: str) -> str | None: ...

    def of_session(self, session: Session) -> str | None: ...


class Task(Struct, frozen=True):
    """One folder that has moved, and the plan that follows it."""

    plan: Plan
    old: str
    new: str
    moved: Translate
    in_use: InUse
    settings: Settings
    is_preview: bool
    """The plan will not be applied, so it may lack the steps that are slow to work out."""


class Relinker(ABC):
    """Adds one client's steps to a task's plan."""

    def __init__(self, adapter: Adapter, task: Task) -> None:
        self.task = task
        self.roots = adapter.roots(task.settings.home)
        self.notes: list[str] = []
        self.has_omitted_steps = False
        """A preview left some out."""
        self._folders = tuple(os.path.join(os.path.realpath(root), "") for root in self.roots)

    def can_move(self, session: Session) -> bool:
        """Only in the client's own folders. A backup among the config's paths is only read."""
        return session.path.startswith(self._folders)

    def starting_point(self, session: Session, filed_under: str) -> str:
        """The folder from which the session would have to be moved."""
        return filed_under

    @abstractmethod
    def relink(
        self,
        relocations: Sequence[Relocation],
        sessions: Sequence[Session],
        passed_over: Sequence[Transcript],
    ) -> None:
        """`sessions` and `passed_over` together are everything that the client has."""


def relinkers_for(task: Task) -> dict[Client, Relinker]:
    """For the clients that offer a safe way."""
    ability = Ability.RELINKER
    return {c: offered(c, ability)(ADAPTERS[c], task) for c in clients_with(ability)}
