"""A project and its worktrees, as they stand now."""

import hashlib
import os

from msgspec import Struct
from msgspec.structs import replace

from recover_fast.errors import RecoverFastError
from recover_fast.recovery.bundle.findings import SharedGit, TreeStatus, Worktree
from recover_fast.recovery.bundle.private import Remote, WorktreeSource
from recover_fast.recovery.bundle.terms import NAME_CHARS, Observation, aliases
from recover_fast.recovery.sources import real_folder
from recover_fast.sessions.privacy import shareable_remote, shareable_text
from recover_fast.system.files import StrPath, current_stamp
from recover_fast.system.folders import ancestors
from recover_fast.system.git import Changes, Config, Git, ListedWorktree, Location
from recover_fast.system.git_objects import object_stores
from recover_fast.system.limits import RecoveryLimits

_UNREAD = TreeStatus(readable=False, dirty=None, entry_count=None)


class Member(Struct, frozen=True):
    worktree_id: str
    listed: ListedWorktree
    location: Location | None


class Family(Struct, frozen=True):
    root: str
    observation: Observation
    members: tuple[Member, ...]
    """The project itself, and each worktree that proved to be its own."""
    quarantined: tuple[str, ...] = ()
    object_stores: tuple[str, ...] = ()

    @property
    def selected(self) -> Member:
        return next(member for member in self.members if member.listed.path == self.root)

    @property
    def worktree_ids(self) -> dict[str, str]:
        return {member.listed.path: member.worktree_id for member in self.members}


class Snapshot(Struct, frozen=True):
    git: SharedGit
    worktrees: list[Worktree]
    sources: tuple[WorktreeSource, ...]
    remotes: tuple[Remote, ...]


def has_git_entry(folder: str) -> bool:
    return os.path.lexists(os.path.join(folder, ".git"))


def find_family(project: StrPath, limits: RecoveryLimits) -> Family:
    root = real_folder(project)
    if root is None:
        raise RecoverFastError(
            "project_root_invalid",
            f"The project {os.fspath(project)} is a link, or is no folder.",
            "Give its real path. If the folder is gone, make an empty one, give that, and name the"
            " old path with --project-alias.",
        )
    git = Git(limits)
    location = git.locate(root) if any(map(has_git_entry, ancestors(root))) else None
    if location is None or location.top_level != root:
        if has_git_entry(root):
            return _alone(root, Observation.READ_FAILED)
        if location is None:
            return _alone(root, Observation.NOT_REPOSITORY)
        raise RecoverFastError(
            "project_must_be_git_root",
            f"{root} lies inside the repository {location.top_level}.",
            "Give that folder as --project. Sessions of its subfolders are included.",
        )

    stores = tuple(object_stores(location.common_dir, limits))
    listing = git.worktrees(root)
    if listing is None:
        return replace(_alone(root, Observation.PARTIAL, location), object_stores=stores)
    valid, quarantined = _validate(listing, location, git)
    if root not in valid:
        raise RecoverFastError(
            "selected_worktree_not_validated",
            f"Git does not list {root} among the worktrees of its repository.",
            "If it was moved, run `git worktree repair` in it.",
        )
    names = aliases("W", len(valid))
    members = (Member(name, *valid[path]) for name, path in zip(names, sorted(valid), strict=True))
    return Family(root, Observation.COMPLETE, tuple(members), tuple(sorted(quarantined)), stores)


def _alone(root: str, observation: Observation, location: Location | None = None) -> Family:
    return Family(root, observation, (Member(aliases("W", 1)[0], ListedWorktree(root), location),))


def _validate(
    listing: list[ListedWorktree], own: Location, git: Git
) -> tuple[dict[str, tuple[ListedWorktree, Location]], list[str]]:
    valid = {}
    quarantined = []
    for listed in listing:
        path = real_folder(listed.path)
        if path == own.common_dir == own.git_dir:
            path = own.top_level  # For a submodule, Git lists the repository in the tree's place.
        location = None
        if path is not None and not listed.bare:
            location = own if path == own.top_level else git.locate(path)
        if location and location.top_level == path and location.common_dir == own.common_dir:
            valid[location.top_level] = (replace(listed, path=location.top_level), location)
        else:
            quarantined.append(listed.path)
    return valid, quarantined


def observe(family: Family, limits: RecoveryLimits) -> Snapshot:
    """The state of each worktree. None is merged with another."""
    git = Git(limits)
    worktrees, sources = [], []
    remotes: tuple[Remote, ...] = ()
    stable = True
    for member in family.members:
        listed, changes = member.listed, None
        if member.location is not None and (config := git.config(listed.path)) is not None:
            index = os.path.join(member.location.git_dir, "index")
            before = current_stamp(index)
            changes = git.changes(listed.path, config)
            stable &= current_stamp(index) == before and (
                not changes or changes.head == listed.head
            )
            if listed.path == family.root:
                remotes = _remotes(config)
        worktrees.append(_worktree(member, changes))
        digest = _fingerprint(listed.path, changes) if changes else None
        sources.append(WorktreeSource(member.worktree_id, listed.path, digest))

    observation = family.observation
    if observation is Observation.COMPLETE and not all(w.status.readable for w in worktrees):
        observation = Observation.PARTIAL
    own = worktrees[family.members.index(family.selected)]
    state = SharedGit(
        family.selected.location is not None,
        observation,
        own.head,
        own.branch,
        own.status,
        "complete" if family.object_stores else "not_applicable",
        len(family.object_stores),
        stable,
        len(remotes),
    )
    return Snapshot(state, worktrees, tuple(sources), remotes)


def shareable_name(name: str) -> str:
    """A branch or remote name, safe to put between backticks."""
    return shareable_text(name.replace("`", "'"), NAME_CHARS)


def _worktree(member: Member, changes: Changes | None) -> Worktree:
    listed = member.listed
    return Worktree(
        member.worktree_id,
        listed.branch and shareable_name(listed.branch),
        listed.head,
        TreeStatus(True, bool(changes.entries), len(changes.entries)) if changes else _UNREAD,
        listed.detached,
        listed.locked,
        listed.prunable,
    )


def _fingerprint(folder: str, changes: Changes) -> str:
    digest = hashlib.sha256()
    for entry, path in zip(changes.entries, changes.paths, strict=True):
        stamp = current_stamp(os.path.join(folder, path))
        digest.update(
            b"%s\0%d %d\0" % (entry, *((stamp.size, stamp.mtime_ns) if stamp else (0, 0)))
        )
    return digest.hexdigest()


def _remotes(config: Config) -> tuple[Remote, ...]:
    return tuple(
        Remote(
            shareable_name(key.removeprefix("remote.").removesuffix(".url")),
            shareable_text(shareable_remote(url), NAME_CHARS),
        )
        for key, url in sorted(config)
        if key.startswith("remote.") and key.endswith(".url")
    )
