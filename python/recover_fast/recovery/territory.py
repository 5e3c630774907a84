"""Decides whether a session's working folder was part of the project."""

import os
import posixpath
import re
import sys
from collections.abc import Mapping, Sequence

from msgspec import Struct

from recover_fast.errors import RecoverFastError
from recover_fast.recovery.bundle.terms import MatchBasis
from recover_fast.system.folders import ancestors, parts_of
from recover_fast.system.spelling import folded

_CONTROL = re.compile(r"[\x00-\x1f\x7f]")
_WINDOWS = re.compile(r"[A-Za-z]:[\\/]|\\\\")
_STRENGTH = list(MatchBasis).index


class Placement(Struct, frozen=True, gc=False):
    """Where a set of working folders lies."""

    basis: MatchBasis | None = None
    worktrees: tuple[str, ...] = ()
    has_external_cwd: bool = False


def is_absolute(cwd: str) -> bool:
    """On whichever operating system it was recorded."""
    return (cwd.startswith("/") or _WINDOWS.match(cwd) is not None) and not _CONTROL.search(cwd)


def resolved(cwd: str) -> str:
    """An absolute path in the one spelling by which paths are compared."""
    if not cwd.startswith("/"):
        return posixpath.normpath("/".join(parts_of(cwd))).lower()
    path = os.path.realpath(cwd)
    return folded(path) if sys.platform == "darwin" else path


def former_location(alias: str) -> str:
    if not alias or _CONTROL.search(alias):
        raise RecoverFastError(
            "project_alias_invalid",
            "A project alias is empty, or holds a control character.",
            "Give the project's old path, as `recover-fast discover` prints it.",
        )
    return alias if is_absolute(alias) else os.path.abspath(os.path.expanduser(alias))


class Territory:
    """The folders that are the project's, or once were."""

    def __init__(
        self,
        worktree_ids: Mapping[str, str],
        selected_id: str,
        aliases: Sequence[str],
        quarantined: Sequence[str],
    ) -> None:
        self._live = {
            resolved(path): Placement(MatchBasis.OWN_CWD, (name,))
            for path, name in worktree_ids.items()
        }
        self._former = {resolved(p): Placement(MatchBasis.ALIAS, (selected_id,)) for p in aliases}
        for path in quarantined:
            if is_absolute(path) and not os.path.lexists(path):
                self._former[resolved(path)] = Placement(MatchBasis.DELETED_WORKTREE)
        self._known: dict[tuple[str, ...], Placement] = {}

    def place(self, cwds: tuple[str, ...]) -> Placement:
        placement = self._known.get(cwds)
        if placement is None:
            if len(cwds) == 1:
                placement = self._place_one(cwds[0])
            else:
                placement = combined([self.place((cwd,)) for cwd in cwds])
            self._known[cwds] = placement
        return placement

    def _place_one(self, cwd: str) -> Placement:
        if not is_absolute(cwd):
            return Placement()
        folders = list(ancestors(resolved(cwd)))
        found = (roots[f] for roots in (self._live, self._former) for f in folders if f in roots)
        return next(found, Placement(has_external_cwd=True))


def combined(placements: Sequence[Placement]) -> Placement:
    return Placement(
        min(filter(None, (p.basis for p in placements)), key=_STRENGTH, default=None),
        tuple(sorted({name for p in placements for name in p.worktrees})),
        any(p.has_external_cwd for p in placements),
    )
