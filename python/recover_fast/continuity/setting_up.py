"""Giving a project the id that survives a move, and taking everything about it away again."""

import os
import uuid
from enum import StrEnum

from msgspec import Struct

from recover_fast.continuity import shelves
from recover_fast.continuity.matching import Matcher, existing_folder
from recover_fast.continuity.projects import ProjectStatus, project_status
from recover_fast.errors import RecoverFastError
from recover_fast.sessions.projects import identity as identities
from recover_fast.sessions.projects import registry
from recover_fast.sessions.projects.history import History
from recover_fast.sessions.projects.identity import GIT_KEY, MARKER_FOLDER, Identity, Marker
from recover_fast.system import writer
from recover_fast.system.documents import pretty_json
from recover_fast.system.files import StrPath, read_regular
from recover_fast.system.folders import folder_key
from recover_fast.system.git import Git
from recover_fast.system.limits import MIB
from recover_fast.system.settings import Settings


class Mode(StrEnum):
    GIT_ROOT = "git-root"
    DIRECTORY = "directory"
    PARENT_GIT = "parent-git"


class Forgetting(Struct):
    project_id: str | None
    root: str
    links: int
    paths: list[str]
    """The handoffs, context pack, records of relinks and id markers that go."""
    applied: bool


def init_project(
    project: StrPath = ".", *, mode: Mode | None = None, settings: Settings | None = None
) -> ProjectStatus:
    """Set a project up, and link its conversations. Doing it again changes nothing.

    Inside a larger repository, `mode` says whether the folder is a project of its own. A copy of
    a project gets a new id.
    """
    settings = settings or Settings.load()
    writer.require_writing()
    folder = existing_folder(project)
    identity = identities.identify(folder, settings.recovery_limits)
    id = None if History(identity=identity).copy_of else identity.id
    marked = identities.marked_id(folder)
    is_checkout = identity.repository is not None and os.path.lexists(f"{folder}/.git")
    if not (id and (marked or is_checkout)):
        mode = _chosen(mode, identity, folder, is_checkout=is_checkout)
        if mode is Mode.DIRECTORY:
            _mark(folder, str(uuid.uuid4()), identity)
        else:
            id = (id and identity.git_id) or str(uuid.uuid4())
            if id != identity.git_id:
                _set_git_key(folder, id, settings)
            if mode is Mode.PARENT_GIT or marked:
                _mark(folder, id, identity)
    return project_status(folder, settings=settings)


def _chosen(mode: Mode | None, identity: Identity, folder: str, *, is_checkout: bool) -> Mode:
    if identity.repository is None or is_checkout:
        only = Mode.GIT_ROOT if is_checkout else Mode.DIRECTORY
        if mode in (None, only):
            return only
        raise RecoverFastError(
            "project_mode_invalid", f"{folder} can be set up only as {only}.", "Leave --mode out."
        )
    if mode in (Mode.DIRECTORY, Mode.PARENT_GIT) and mode:
        return mode
    raise RecoverFastError(
        "PARENT_GIT_REQUIRES_CHOICE",
        f"{folder} is inside the repository {identity.repository.top_level}.",
        "Add --mode parent-git to make it part of that project, or --mode directory for its own.",
    )


def _mark(folder: str, id: str, identity: Identity) -> None:
    if identity.repository:
        path = os.path.realpath(os.path.join(identity.repository.common_dir, "info", "exclude"))
        known = read_regular(path, 16 * MIB).data if os.path.exists(path) else b""
        line = f"{MARKER_FOLDER}/".encode()
        if line not in known.splitlines():
            writer.make_folders(os.path.dirname(path))
            writer.append_own(path, line + b"\n")
    writer.save_own(identities.marker_path(folder), pretty_json(Marker(1, id)))


def _set_git_key(folder: str, id: str | None, settings: Settings) -> None:
    if not Git(settings.recovery_limits).set_own_key(folder, GIT_KEY, id):
        raise RecoverFastError(
            "git_config_refused",
            f"Git could not change the config of the repository at {folder}.",
            "Check that you may write to it, and that no config.lock was left behind.",
        )


def forget_project(
    project: StrPath = ".", *, apply: bool = False, settings: Settings | None = None
) -> Forgetting:
    """Remove all that recover-fast stores about a project. No client's session is touched."""
    settings = settings or Settings.load()
    matcher = Matcher.at(project, settings)
    id, root, known = matcher.id, matcher.root, matcher.history.registry
    stored = known.project(id)
    folders = {
        root,
        existing_folder(project),
        *(a.path for a in (stored.aliases if stored else ())),
    }
    markers = [identities.marker_path(f) for f in sorted(folders) if id and _is_marked(f, id)]
    keys = set(map(folder_key, folders))
    relinks = [path for path, each in registry.relinks().items() if folder_key(each.new) in keys]
    all_shelves = shelves.everything_of(matcher)
    kept = list(filter(writer.in_place, all_shelves))
    if not (id or relinks or kept):
        raise RecoverFastError(
            "PROJECT_NOT_INITIALIZED", f"Nothing is stored about {root}.", "There is nothing to do."
        )
    links = len(known.links_of(id))
    if apply:
        writer.require_writing()
        for shelf in all_shelves:
            writer.take_away(shelf)
        for path in relinks:
            writer.discard(path)
        if id:
            with registry.editing() as edited:
                edited.forget(id)
        if id and id == matcher.identity.git_id:
            _set_git_key(root, None, settings)
        for path in markers:
            writer.discard(path)
            writer.discard_if_empty(os.path.dirname(path))
    return Forgetting(id, root, links, [*kept, *relinks, *markers], apply)


def _is_marked(folder: str, id: str) -> bool:
    try:
        return identities.marked_id(folder) == id
    except RecoverFastError:  # Whatever has taken a former path is not ours to judge.
        return False
