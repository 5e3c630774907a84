"""Where folders used to be, and where they are now. Every command follows moves through this."""

import os
from collections.abc import Iterator
from datetime import datetime
from typing import TYPE_CHECKING

from msgspec import Struct

from recover_fast.sessions.projects import registry
from recover_fast.sessions.projects.registry import Project, ThreadKey, Warn
from recover_fast.system.folders import Move, below, folder_key, joined
from recover_fast.system.limits import RecoveryLimits

if TYPE_CHECKING:
    from recover_fast.sessions.projects.identity import Identity


class _Step(Struct, frozen=True):
    move: Move
    until: datetime | None
    """A session that began later belongs to whatever has taken the old path."""
    left: frozenset[ThreadKey] = frozenset()


class History:
    """The applied relinks, and the moves of projects that were set up.

    With `folder`, a move of the project there counts even if no command has recorded it yet.
    A stored file that cannot be read is refused, unless the caller changes none and gives `warn`.
    """

    def __init__(
        self, folder: str | None = None, identity: "Identity | None" = None, *, warn: Warn = None
    ) -> None:
        self.registry = registry.load(warn)
        self.roots = {project.id: project.root for project in self.registry.projects}
        self.project_id: str | None = None
        """Of the registered project that `folder` is in."""
        self.copy_of: str | None = None
        """Where that project is, if `folder` is in a mere copy of it."""
        if identity is None and folder and self.roots and os.path.isdir(folder):
            identity = _identify(folder)
        if identity and identity.id in self.roots and identity.id:
            known = self.roots[identity.id]
            if _holds(known, identity):
                self.copy_of = known
            else:
                self.project_id, self.roots[identity.id] = identity.id, identity.root
        steps = [
            _Step(Move(old, each.new), each.created_at, each.left)
            for each in registry.relinks(warn).values()
            for old in each.old
        ]
        self._relinks = steps
        aliases = [step for project in self.registry.projects for step in self._moves_of(project)]
        # The longest first, so that a nested project keeps its own.
        self._aliases = sorted(aliases, key=lambda step: -len(step.move.old))
        self._roots = tuple(map(folder_key, self.roots.values()))
        self._olds = tuple(folder_key(step.move.old) for step in (*steps, *aliases))

    def _moves_of(self, project: Project) -> Iterator[_Step]:
        root = self.roots[project.id]
        for alias in project.aliases:
            if folder_key(alias.path) != folder_key(root):
                is_reused = os.path.isdir(alias.path) and os.path.realpath(alias.path) != root
                yield _Step(Move(alias.path, root), alias.last_seen_at if is_reused else None)

    def has_moved(self, folder: str) -> bool:
        """Whether anything ever moved away from there. `now` tells for each session."""
        return bool(self._olds) and folder_key(folder).startswith(self._olds)

    def now(self, folder: str, key: ThreadKey, began: datetime | None) -> str:
        """Where a session's folder is today."""
        if not self.has_moved(folder):
            return folder

        def after(step: _Step) -> str | None:
            is_later = step.until and began and began > step.until
            return None if is_later or key in step.left else step.move.of(folder)

        for step in self._relinks:
            folder = after(step) or folder
        spelt = folder_key(folder)
        settled = max((len(root) for root in self._roots if spelt.startswith(root)), default=0)
        deeper = (step for step in self._aliases if len(folder_key(step.move.old)) >= settled)
        return next(filter(None, map(after, deeper)), folder)

    def destinations(self) -> list[str]:
        """The roots of projects, and the folders to which something was relinked."""
        return [*self.roots.values(), *(step.move.new for step in self._relinks)]

    def former_paths(self, folder: str) -> list[str]:
        """Every path that `folder` has had."""
        paths = {folder_key(folder): folder}
        for step in (*self._aliases, *reversed(self._relinks)):
            for path in list(paths.values()):
                if (relative := below(path, step.move.new)) is not None:
                    former = joined(step.move.old, relative)
                    paths.setdefault(folder_key(former), former)
        return list(paths.values())[1:]

    def vacated_paths(self, folder: str) -> list[str]:
        """The former paths that nothing else has taken, so that all in them is this folder's."""
        taken = {folder_key(a.path) for p in self.registry.projects for a in p.aliases}
        own = self.registry.project(self.project_id)
        taken -= {folder_key(alias.path) for alias in own.aliases} if own else set()
        return [
            path
            for path in self.former_paths(folder)
            if not os.path.isdir(path) and folder_key(path) not in taken
        ]

    def decisions(self, folder: str) -> dict[ThreadKey, bool]:
        """The sessions that were linked to, or taken from, the project whose root is `folder`."""
        own = self.project_id
        if own is None or folder_key(self.roots[own]) != folder_key(folder):
            return {}
        ignored, linked = self.registry.ignored_by(own), self.registry.links_of(own)
        return dict.fromkeys(ignored, False) | dict.fromkeys(linked, True)


def _identify(folder: str) -> "Identity":
    from recover_fast.sessions.projects.identity import identify  # It starts Git.

    return identify(folder, RecoveryLimits())


def _holds(known: str, identity: "Identity") -> bool:
    """Whether another folder, at which the project was last seen, still carries its id."""
    if not os.path.isdir(known) or os.path.samefile(known, identity.root):
        return False
    there = _identify(known)
    return there.id == identity.id and there.root != identity.root
