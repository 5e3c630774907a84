"""Decides which conversations are a project's. The first rule that fits decides."""

import os
from collections.abc import Sequence
from enum import StrEnum
from functools import cache

from msgspec import Struct

from recover_fast.clients.resuming import folder_of
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Kind, Session
from recover_fast.sessions.projects.history import History
from recover_fast.sessions.projects.identity import Identity, identify, marker_path, normal_remote
from recover_fast.sessions.projects.registry import Evidence, EvidenceKind, Link, ThreadKey, key_of
from recover_fast.system.files import StrPath
from recover_fast.system.folders import below, folder_key, joined, parts_of
from recover_fast.system.git import Git
from recover_fast.system.settings import Settings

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


class Origin(Struct, frozen=True, gc=False):
    """What a session recorded of its repository."""

    remote: str | None = None
    commit: str | None = None


def existing_folder(typed: StrPath) -> str:
    folder = os.path.realpath(os.path.expanduser(typed))
    if not os.path.isdir(folder):
        raise RecoverFastError(
            "project_not_a_folder",
            f"There is no folder {os.fspath(typed)}.",
            "Give the folder in which the project is now.",
        )
    return folder


def origins_of(sessions: Sequence[Session], settings: Settings) -> dict[ThreadKey, Origin]:
    """Only Codex records a remote and a commit."""
    if not (threads := [s for s in sessions if s.client is Client.CODEX]):
        return {}
    from recover_fast.clients.codex.relinking import headers_of

    normal = cache(normal_remote)
    return {
        key_of(thread): Origin(header.remote and normal(header.remote), header.commit)
        for thread, header in zip(threads, headers_of(threads, settings), strict=True)
    }


def is_project_root(folder: str) -> bool:
    """A worktree or a submodule has a `.git` file, and counts as part of what holds it."""
    return os.path.isdir(os.path.join(folder, ".git")) or os.path.exists(marker_path(folder))


class Matcher:
    """The rules for one project, which need not have been set up. Stores nothing."""

    def __init__(self, identity: Identity, settings: Settings) -> None:
        self.identity, self.root, self._settings = identity, identity.root, settings
        self.history = history = History(identity=identity)
        # A copy carries the id, but the conversations stay with the original.
        self.id = None if history.copy_of else identity.id
        registry = history.registry
        stored = registry.project(self.id)
        self._links = {link.key: link for link in registry.thread_links}
        self._ignored = {e.key for e in registry.thread_exclusions if e.project_id == self.id}
        self._remotes = identity.remotes.union(stored.remotes if stored else ())
        self._others = [folder_key(root) for id, root in history.roots.items() if id != self.id]
        paths = (self.root, *history.former_paths(self.root))
        self._names = {parts_of(path)[-1].casefold() for path in paths}
        self._place = cache(self._place_of)
        self._is_there = cache(os.path.isdir)

    @classmethod
    def at(cls, folder: StrPath, settings: Settings) -> "Matcher":
        return cls(identify(existing_folder(folder), settings.recovery_limits), settings)

    def match(self, sessions: Sequence[Session]) -> list[Match]:
        """Those of the main sessions that have anything to do with the project, in their order."""
        sessions = [session for session in sessions if session.kind is Kind.MAIN]
        origins = origins_of(sessions, self._settings) if self.identity.repository else {}
        commits = {origin.commit for origin in origins.values() if origin.commit}
        if commits:
            commits = Git(self._settings.recovery_limits).commits_among(self.root, commits)
        # Most of a home has nothing to do with the project, and is passed over on its folder.
        named = {id for _, id in (*self._links, *self._ignored)}
        named.update(
            id
            for (_, id), origin in origins.items()
            if origin.commit in commits or origin.remote in self._remotes
        )
        is_near = cache(self._is_near)
        matches = (
            self._match(s, origins.get(key_of(s), Origin()), commits)
            for s in sessions
            if s.id in named or is_near(s.cwd, s.transcripts[0].cwds)
        )
        return [match for match in matches if match]

    def _is_near(self, cwd: str | None, cwds: tuple[str, ...]) -> bool:
        for folder in filter(None, (cwd, *cwds)):
            relative, _, is_namesake = self._place(folder)
            if relative is not None or is_namesake or self.history.has_moved(folder):
                return True
        return False

    def _match(self, session: Session, origin: Origin, commits: set[str]) -> Match | None:
        key, folder = key_of(session), folder_of(session, self._settings)
        link = self._links.get(key)
        if key in self._ignored:
            return Match(session, Standing.IGNORED, _IGNORED, folder)
        now = folder and self.history.now(folder, key, session.started_at)
        relative, is_taken, is_namesake = self._place(now) if now else (None, False, False)
        if link and link.project_id == self.id:
            place = link.relative_cwd if relative is None else relative
            return Match(session, Standing.LINKED, _STORED, folder, place)
        if link and link.linked_by == "manual":
            return Match(session, Standing.UNLINKED, _ELSEWHERE, folder)
        if is_taken:
            return None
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
        weaker = ((has_commit, _COMMIT), (is_our_remote, _REMOTE), (is_namesake, _NAME))
        evidence = next((evidence for fits, evidence in weaker if fits), None)
        return Match(session, Standing.SUGGESTED, evidence, folder) if evidence else None

    def _place_of(self, folder: str) -> tuple[str | None, bool, bool]:
        """Its path in the project; whether it is another project's; whether it has our name."""
        relative, key = below(folder, self.root), folder_key(folder)
        depth = 0 if relative is None else len(folder_key(self.root))
        is_taken = any(len(other) > depth and key.startswith(other) for other in self._others)
        if relative and not is_taken:
            names = relative.split("/")
            inner = (joined(self.root, "/".join(names[: n + 1])) for n in range(len(names)))
            is_taken = any(map(is_project_root, inner))
        return relative, is_taken, parts_of(folder)[-1].casefold() in self._names

    @staticmethod
    def _outweighs(link: Link, relative: str) -> bool:
        """An automatic link moves only on stronger evidence, or to a deeper project."""
        is_weaker = all(evidence.confidence < _PATH.confidence for evidence in link.evidence)
        return is_weaker or len(relative) < len(link.relative_cwd)
