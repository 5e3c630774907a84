"""Tells the clients, and our own commands, that a folder has moved."""

import os
from collections.abc import Sequence
from datetime import UTC, datetime
from enum import StrEnum
from functools import cache, partial

from msgspec import Struct

from recover_fast.clients.relinking import Relocation, Task, Translate, relinkers_for
from recover_fast.clients.resuming import folder_of
from recover_fast.continuity.matching import existing_folder
from recover_fast.continuity.nearby import Nearby, nearby
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Kind, Session
from recover_fast.sessions import changes
from recover_fast.sessions.projects import registry
from recover_fast.sessions.projects.history import History
from recover_fast.sessions.projects.identity import identify
from recover_fast.sessions.projects.registry import Relinked, ThreadKey, key_of
from recover_fast.system.files import StrPath
from recover_fast.system.folders import Move, absolute, below, folder_key, is_windows_path
from recover_fast.system.journal import Plan
from recover_fast.system.native import creation_time
from recover_fast.system.settings import Settings


class Effect(StrEnum):
    LISTED = "listed"
    """Its own client files it under the new folder."""
    LINKED = "linked"
    """Its client offers no safe way, so only recover-fast follows it there."""
    WAITING = "waiting"
    """It is linked, but its files cannot be changed now."""
    LEFT = "left"
    """It is another project's."""


class RelinkedSession(Struct, frozen=True, gc=False):
    client: Client
    id: str
    title: str | None
    old_cwd: str
    new_cwd: str
    effect: Effect
    reason: str | None = None
    """In words that follow "it"."""


class Relinking(Struct):
    old: str
    new: str
    sessions: list[RelinkedSession]
    notes: list[str]
    has_changes: bool
    applied: bool = False
    change: str | None = None
    """What `undo` takes."""


def relink(
    old: StrPath, new: StrPath, *, apply: bool = False, settings: Settings | None = None
) -> Relinking:
    """Have the sessions that ran in or under `old` listed and resumed under `new`.

    `old` may be a path of another machine or operating system. Without `apply` nothing is written.
    """
    settings = settings or Settings.load()
    changes.settle(settings)
    return _Job(_moves(os.fspath(old), existing_folder(new)), settings, apply=apply).run()


def _moves(typed: str, new: str) -> list[Move]:
    """Some clients record a path with its links resolved, and some as it was typed."""
    spellings = [old := absolute(typed)]
    if not is_windows_path(old):
        parent, name = os.path.split(old)
        spellings += (os.path.join(os.path.realpath(parent), name), os.path.realpath(old))
    moves = [Move(path, new) for path in dict.fromkeys(spellings) if path != new]
    if not moves or not typed.strip() or folder_key(old) == "/":
        raise RecoverFastError(
            "relink_invalid",
            f"{typed!r} cannot be a former path of {new}.",
            "Give the old path first and the new one second, or run `recover-fast relink` there.",
        )
    return moves


class _Job:
    def __init__(self, moves: list[Move], settings: Settings, *, apply: bool) -> None:
        self._moves, self._new, self._settings = moves, moves[0].new, settings
        self._apply = apply
        self._history = History(self._new)
        self._moved: Translate = cache(self._translate)
        self._is_there = cache(os.path.isdir)
        self._created = cache(creation_time)
        self._usage = changes.Usage()
        self._plan = Plan("relink")
        self._effects: dict[ThreadKey, Effect] = {}
        self._relinkers = relinkers_for(
            Task(self._plan, moves[0].old, self._new, self._moved, self._usage, settings, not apply)
        )

    def run(self) -> Relinking:
        near = nearby(self._is_near, self._settings)
        found = self._under_old(near.sessions)
        self._leave_other_projects(found)
        ours = [r for r in found if not r.obstacle]
        for client in self._relinkers:
            self._plan_for(client, ours, near)
        notes = [note for relinker in self._relinkers.values() for note in relinker.notes]
        rows = [self._row(r) for r in found if r.session.kind is Kind.MAIN]
        needs_record = any(self._is_unfollowed(r) for r in ours)
        old = self._moves[0].old
        if ours and self._is_there(old) and not os.path.samefile(old, self._new):
            notes.append(f"{old} still exists, and its pickers will not list these any more.")
        is_partial = any(relinker.has_omitted_steps for relinker in self._relinkers.values())
        has_changes = bool(self._plan) or is_partial or needs_record
        result = Relinking(old, self._new, rows, notes, has_changes)
        if self._apply and has_changes:
            if needs_record or not ours:
                self._plan_record(found)
            self._plan.summary = f"{old} to {self._new}"
            result.applied, result.change = True, changes.apply(self._plan, self._settings).id
        return result

    def _translate(self, path: str) -> str | None:
        return next(filter(None, (move.of(path) for move in self._moves)), None)

    def _is_near(self, folder: str) -> bool:
        return bool(self._moved(folder)) or self._history.has_moved(folder)

    def _under_old(self, sessions: Sequence[Session]) -> list[Relocation]:
        found = []
        is_near = cache(lambda cwd, cwds: any(map(self._is_near, filter(None, (cwd, *cwds)))))
        for session in sessions:
            if not is_near(session.cwd, session.transcripts[0].cwds):
                continue
            if not (folder := folder_of(session, self._settings)):
                continue
            if relinker := self._relinkers.get(session.client):
                folder = relinker.starting_point(session, folder)
            now = self._history.now(folder, key_of(session), session.started_at)
            if new := self._moved(now):
                found.append(Relocation(session, folder, new))
            elif new := self._moved(folder):
                is_ours = below(now, self._new) is not None
                obstacle = None if is_ours else f"went to {now} with an earlier move"
                found.append(Relocation(session, folder, new, obstacle))
        return found

    def _leave_other_projects(self, found: list[Relocation]) -> None:
        history, own = self._history, self._history.project_id
        links = history.registry.links()
        ignored = history.registry.ignored_by(own)
        strangers = self._of_other_repositories(found)
        absentees = tuple(map(folder_key, filter(self._is_missing, history.roots.values())))
        for r in found:
            key = key_of(r.session)
            root = history.roots.get(links[key].project_id) if key in links else None
            if key in ignored:
                r.obstacle = "was taken out of this project"
            elif root and not self._is_involved(root) and links[key].linked_by == "manual":
                r.obstacle = f"is linked to the project in {root}"
            elif self._is_there(r.old) and not self._is_there(r.new):
                r.obstacle = "ran in a folder that did not move"
            elif self._is_newcomers(r) and not (key in links and links[key].project_id == own):
                r.obstacle = "began in the new folder that has taken the old path"
            elif key in strangers or folder_key(r.old).startswith(absentees):
                r.obstacle = "ran in another project, which did not come along"
        left = {(r.session.client, r.session.id) for r in found if r.obstacle}
        for r in found:
            if r.obstacle or (r.session.client, r.session.parent_id) in left:
                r.obstacle = r.obstacle or "goes with its main session"
                self._effects[key_of(r.session)] = Effect.LEFT

    def _is_newcomers(self, r: Relocation) -> bool:
        """The original of a copy is older than the copy. What took a vacated path is younger."""
        there, here = self._created(r.old), self._created(r.new)
        began = r.session.started_at
        return bool(there and here and began and here < there < began.timestamp())

    def _is_missing(self, root: str) -> bool:
        return (new := self._moved(root)) is not None and not self._is_there(new)

    def _is_involved(self, root: str) -> bool:
        return bool(self._moved(root)) or below(root, self._new) is not None

    def _of_other_repositories(self, found: list[Relocation]) -> set[ThreadKey]:
        """A repository that was nested in the old folder, and is not in the new one."""
        homeless = [r for r in found if not self._is_there(r.new)]
        remotes = {(r.old, r.session.transcripts[0].remote) for r in homeless}
        if not any(remote for _, remote in remotes):
            return set()
        ours = identify(self._new, self._settings.recovery_limits).remotes
        folders = {old for old, remote in remotes if ours and remote and remote not in ours}
        prefixes = tuple(map(folder_key, folders))
        return {key_of(r.session) for r in homeless if folder_key(r.old).startswith(prefixes)}

    def _plan_for(self, client: Client, ours: list[Relocation], near: Nearby) -> None:
        relinker = self._relinkers[client]
        chosen = [r for r in ours if r.session.client is client and relinker.can_move(r.session)]
        for r in chosen:
            r.obstacle = self._usage.of_session(r.session)
            self._effects[key_of(r.session)] = Effect.LISTED
        sessions = [session for session in near.sessions if session.client is client]
        relinker.relink(chosen, sessions, near.passed_over.get(client, ()))

    def _is_unfollowed(self, r: Relocation) -> bool:
        return self._history.now(r.old, key_of(r.session), r.session.started_at) != r.new

    def _row(self, r: Relocation) -> RelinkedSession:
        session = r.session
        effect = self._effects.get(key_of(session), Effect.LINKED)
        if effect is Effect.LISTED and r.obstacle:
            effect = Effect.WAITING
        return RelinkedSession(
            session.client, session.id, session.title, r.old, r.new, effect, r.obstacle
        )

    def _plan_record(self, found: list[Relocation]) -> None:
        # Where the old folder is inside the new one, a moved session must not move once more.
        left = frozenset(
            key_of(r.session)
            for r in found
            if (effect := self._row(r).effect) is Effect.LEFT
            or (effect is Effect.LISTED and self._moved(r.new))
        )
        old = tuple(move.old for move in self._moves)
        record = Relinked(registry.SCHEMA_VERSION, old, self._new, datetime.now(UTC), left)
        self._plan.create(registry.relink_path(record), partial(list, [registry.encoded(record)]))
