"""What a Gemini CLI transcript's place says about it."""

import os

from recover_fast.clients.common.values import as_dict
from recover_fast.system.files import read_regular, subfolders, walk
from recover_fast.system.limits import KIB, MIB
from recover_fast.system.loose_json import optional_object

_PROJECT_ROOT_BYTES = 64 * KIB
_REGISTRY_BYTES = 32 * MIB


def project_folder(path: str) -> str | None:
    """`tmp/<project>`, for a transcript that is still in it."""
    folder = os.path.dirname(os.path.dirname(path) if parent_id(path) else path)
    return os.path.dirname(folder) if os.path.basename(folder) == "chats" else None


def parent_id(path: str) -> str | None:
    """A subagent lies in a folder named after the session that spawned it."""
    above, folder = os.path.split(os.path.dirname(path))
    # In `chats/chats`, the first is a project's name.
    return folder if os.path.basename(above) == "chats" != folder else None


def project_files(path: str) -> tuple[str, ...]:
    """The project's own note of its path, and the client's list of all projects."""
    if (project := project_folder(path)) is None:
        return ()
    root = os.path.dirname(os.path.dirname(project))
    return os.path.join(project, ".project_root"), os.path.join(root, "projects.json")


def working_folder(path: str, project_hash: str | None) -> str | None:
    if not (files := project_files(path)):
        return None
    marker, registry = files
    try:
        text = read_regular(marker, _PROJECT_ROOT_BYTES).data.decode("utf-8-sig", "replace")
    except OSError:
        text = ""
    return text.strip() or _registered(registry, marker.split(os.sep)[-2], project_hash)


def saved_outputs(path: str) -> dict[str, str]:
    """The whole texts of this session's cut outputs, by file name."""
    if (project := project_folder(path)) is None:
        return {}
    stem = os.path.splitext(os.path.basename(path))[0]
    parent = parent_id(path)
    owners = (parent, stem) if parent else (stem.rpartition("-")[2],)
    prefixes = tuple(f"session-{owner}" for owner in owners)
    return {
        os.path.basename(file): file
        for folder in subfolders(os.path.join(project, "tool-outputs"))
        if os.path.basename(folder).startswith(prefixes)
        for file in walk(folder, [])
    }


def _registered(registry: str, folder_name: str, project_hash: str | None) -> str | None:
    """Early versions named a project's folder by the hash of its path, and kept no other trace."""
    from hashlib import sha256

    projects = optional_object(registry, _REGISTRY_BYTES).get("projects")
    for cwd, slug in as_dict(projects).items():
        if slug == folder_name or sha256(cwd.encode()).hexdigest() in (folder_name, project_hash):
            return cwd
    return None
