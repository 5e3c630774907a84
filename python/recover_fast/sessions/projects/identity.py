"""Which project a folder belongs to: by a marker file, or by a key in the Git config."""

import os
import re
from enum import StrEnum
from typing import Literal

import msgspec
from msgspec import Struct

from recover_fast.errors import RecoverFastError
from recover_fast.sessions.projects.registry import ProjectId
from recover_fast.system.files import read_regular
from recover_fast.system.folders import normal_remote
from recover_fast.system.git import OWN_SECTION, Git, Location
from recover_fast.system.limits import MIB, RecoveryLimits
from recover_fast.system.loose_json import load_json
from recover_fast.system.spelling import real_folder

MARKER_FOLDER = ".recover-fast"
GIT_KEY = "projectid"


class State(StrEnum):
    READY = "ready"
    UNINITIALIZED = "uninitialized"
    PARENT_CHOICE_REQUIRED = "parent-choice-required"


class Marker(Struct, rename="camel"):
    schema_version: Literal[1]
    project_id: ProjectId


class Identity(Struct, frozen=True):
    root: str
    id: str | None = None
    """None until it has been set up."""
    repository: Location | None = None
    remotes: frozenset[str] = frozenset()
    git_id: str | None = None

    @property
    def is_repository(self) -> bool:
        return self.repository is not None and self.repository.top_level == self.root

    @property
    def state(self) -> State:
        if self.id:
            return State.READY
        is_inside = self.repository and not self.is_repository
        return State.PARENT_CHOICE_REQUIRED if is_inside else State.UNINITIALIZED


def identify(folder: str, limits: RecoveryLimits) -> Identity:
    """The nearest project at or above an existing folder, else that folder. Writes nothing."""
    folder, git = real_folder(folder), Git(limits)
    repository = git.locate(folder)
    config = (git.config(folder) or ()) if repository else ()
    urls = (value for key, value in config if re.fullmatch(r"remote\..+\.url", key))
    remotes = frozenset(map(normal_remote, urls))
    git_id = dict(config).get(f"{OWN_SECTION}.{GIT_KEY}")
    top = repository.top_level if repository else None
    if repository and git_id is not None:
        try:
            git_id = msgspec.convert(git_id.strip().lower(), ProjectId)
        except msgspec.ValidationError as error:
            raise _invalid(os.path.join(repository.common_dir, "config")) from error

    root = folder
    while not (marked := marked_id(root)) and root not in (top, os.path.dirname(root)):
        root = os.path.dirname(root)
    if marked and git_id and root == top and marked != git_id:
        raise RecoverFastError(
            "PROJECT_IDENTITY_CONFLICT",
            f"{marker_path(root)} and the Git config name different projects.",
            f"Remove the marker, or run `git config --unset {OWN_SECTION}.{GIT_KEY}`.",
        )
    if marked and marked != git_id:
        return Identity(root, marked, repository, remotes, git_id)
    if repository and git_id:
        # Worktrees share the config, and so the id. The project is where the repository is.
        main, name = os.path.split(repository.common_dir)
        if name == ".git" and repository.git_dir != repository.common_dir:
            repository = Location(main, repository.common_dir, repository.common_dir)
        return Identity(repository.top_level, git_id, repository, remotes, git_id)
    return Identity(folder, None, repository, remotes)


def marker_path(folder: str) -> str:
    return os.path.join(folder, MARKER_FOLDER, "project.json")


def marked_id(folder: str) -> str | None:
    try:
        marker: Marker = load_json(read_regular(marker_path(folder), MIB).data, Marker)
    except (FileNotFoundError, NotADirectoryError, PermissionError):
        return None
    except (OSError, ValueError) as error:
        raise _invalid(marker_path(folder)) from error
    return marker.project_id


def _invalid(path: str) -> RecoverFastError:
    return RecoverFastError(
        "INVALID_PROJECT_IDENTITY",
        f"The project id in {path} is damaged or from a newer version.",
        "Restore it, or remove it and run `recover-fast project init`.",
    )
