"""Decides which conversations are a project's. The first rule that fits decides."""

import os
from collections.abc import Sequence
from enum import StrEnum
from functools import cache

from msgspec import Struct

from recover_fast.clients.resuming import folder_of
from recover_fast.errors import RecoverFastError
from recover_fast.model import Kind, Session
from recover_fast.sessions.projects.history import History
from recover_fast.sessions.projects.identity import Identity, identify, marker_path
from recover_fast.sessions.projects.registry import Evidence, EvidenceKind, Link, Warn, key_of
from recover_fast.system.files import StrPath
from recover_fast.system.folders import below, folder_key, joined, parts_of
from recover_fast.system.git import Git
from recover_fast.system.settings import Settings
from recover_fast.system.spelling import real_folder

_IGNORED = Evidence(EvidenceKind.IGNORED, 1, "you took it out of this project")
_STORED = Evidence(EvidenceKind.STORED_LINK, 1, "it is linked to this project")
_ELSEWHERE = Evidence(EvidenceKind.STORED_LINK, 1, "it is linked to another project")
_PATH = Evidence(EvidenceKind.PATH_ALIAS, 1, "it ran in a folder of this project")
_BOTH = Evidence(EvidenceKind.REMOTE_AND_COMMIT, 0.98, "same Git remote, and its commit is here")
_COMMIT = Evidence(EvidenceKind.COMMIT, 0.78, "its commit is in this repository")
_REMOTE = Evidence(EvidenceKind.REMOTE, 0.72, "same Git remote")
_NAME = Evidence(EvidenceKind.BASENAME, 0.35, "only the folder's name is the same")


class Standing(StrEnum):
    LINKED = "linked"
    SUGGESTED = "suggested"
    IGNORED = "ignored"
    UNLINKED = "unlinked"


class Match(Struct, frozen=True, gc=False):
    session: Session
    standing: Standing
    evidence: Evidence | None
    folder: str | None
    """Where its client files it."""
    relative: str = ""
    """Its folder in the project."""


def existing_folder(typed: StrPath) -> str:
    folder = real_folder(os.path.expanduser(typed))
    if not os.path.isdir(folder):
        raise RecoverFastError(
            "project_not_a_folder",
            f"There is no folder {os.fspath(typed)}.",
            "Give the folder in which the project is now.",
        )
    return folder


def is_project_root(folder: str) -> bool:
    """A worktree or a submodule has a `.git` file, and counts as part of what holds it."""
    return os.path.isdir(os.path.join(folder, ".git")) or os.path.exists(marker_path(folder))


class _Place(Struct, frozen=True):
    """What a folder is to the project."""

    relative: str | None = None
    """Its path in the project."""
    is_taken: bool = False
    """It is another project's."""
    is_namesake: bool = False


class Matcher:
    """The rules for one project, which need not have been set up. Stores nothing."""

    def __init__(self, identity: Identity, settings: Settings, *, warn: Warn = None) -> None:
        self.identity, self.root, self._settings = identity, identity.root, settings
        self.history = history = History(identity=identity, warn=warn)
        # A copy carries the id, but the conversations stay with the original.
        self.id = None if history.copy_of else identity.id
        registry = history.registry
        stored = registry.project(self.id)
        self._links = registry.links()
        self._ignored = registry.ignored_by(self.id)
        self._remotes = identity.remotes.union(stored.remotes if stored else ())
        self._others = [folder_key(root) for id, root in history.roots.items() if id != self.id]
        paths = (self.root, *history.former_paths(self.root))
        self._names = {parts_of(path)[-1].casefold() for path in paths}
        self._place = cache(self._place_of)
        self._is_there = cache(os.path.isdir)

    @classmethod
    def at(cls, folder: StrPath, settings: Settings, *, warn: Warn = None) -> "Matcher":
        """With `warn`, a damaged registry is no reason to refuse."""
        return cls(identify(existing_folder(folder), settings.recovery_limits), settings, warn=warn)

    def match(self, sessions: Sequence[Session]) -> list[Match]:
        """Those of the main sessions that have anything to do with the project, in their order."""
        sessions = [session for session in sessions if session.kind is Kind.MAIN]
        commits = set(filter(None, (session.transcripts[0].commit for session in sessions)))
        git = Git(self._settings.recovery_limits)
        commits = git.commits_among(self.root, commits) if self.identity.repository else set()
        # Most of a home has nothing to do with the project, and is passed over on its folder.
        named = self.decided_ids()
        is_near = cache(lambda cwd, cwds: any(map(self.is_near, filter(None, (cwd, *cwds)))))
        matches = (
            self._match(s, commits)
            for s in sessions
            if s.id in named
            or is_near(s.cwd, (latest := s.transcripts[0]).cwds)
            or latest.commit in commits
            or latest.remote in self._remotes
        )
        return [match for match in matches if match]

    def decided_ids(self) -> set[str]:
        """Of the sessions that are linked or ignored here, wherever they ran."""
        linked = self.history.registry.links_of(self.id)
        return {id for _, id in (*linked, *self._ignored)}

    def is_near(self, folder: str) -> bool:
        """Whether a session that ran there may be the project's."""
        place = self._place(folder)
        return place.relative is not None or place.is_namesake or self.history.has_moved(folder)

    def _match(self, session: Session, commits: set[str]) -> Match | None:
        key, folder = key_of(session), folder_of(session, self._settings)
        link = self._links.get(key)
        if key in self._ignored:
            return Match(session, Standing.IGNORED, _IGNORED, folder)
        now = folder and self.history.now(folder, key, session.started_at)
        place = self._place(now) if now else _Place()
        relative = place.relative
        if link and link.project_id == self.id:
            inside = link.relative_cwd if relative is None else relative
            return Match(session, Standing.LINKED, _STORED, folder, inside)
        if link and link.linked_by == "manual":
            return Match(session, Standing.UNLINKED, _ELSEWHERE, folder)
        if place.is_taken:
            return None
        origin = session.transcripts[0]
        is_our_remote = origin.remote in self._remotes
        if relative is not None and (is_our_remote or not (origin.remote and self._remotes)):
            if link is None or self._outweighs(link, relative):
                return Match(session, Standing.LINKED, _PATH, folder, relative)
            return Match(session, Standing.UNLINKED, _ELSEWHERE, folder)
        has_commit = origin.commit in commits
        if is_our_remote and has_commit and self.identity.is_repository:
            # A folder that is still there is another clone, and keeps its own conversations.
            is_free = link is None and not (now and self._is_there(now))
            return Match(session, Standing.LINKED if is_free else Standing.SUGGESTED, _BOTH, folder)
        weaker = ((has_commit, _COMMIT), (is_our_remote, _REMOTE), (place.is_namesake, _NAME))
        evidence = next((evidence for fits, evidence in weaker if fits), None)
        return Match(session, Standing.SUGGESTED, evidence, folder) if evidence else None

    def _place_of(self, folder: str) -> _Place:
        relative, key = below(folder, self.root), folder_key(folder)
        depth = 0 if relative is None else len(folder_key(self.root))
        is_taken = any(len(other) > depth and key.startswith(other) for other in self._others)
        if relative and not is_taken:
            names = relative.split("/")
            inner = (joined(self.root, "/".join(names[: n + 1])) for n in range(len(names)))
            is_taken = any(map(is_project_root, inner))
        return _Place(relative, is_taken, parts_of(folder)[-1].casefold() in self._names)

    @staticmethod
    def _outweighs(link: Link, relative: str) -> bool:
        """An automatic link moves only on stronger evidence, or to a deeper project."""
        is_weaker = all(evidence.confidence < _PATH.confidence for evidence in link.evidence)
        return is_weaker or len(relative) < len(link.relative_cwd)
