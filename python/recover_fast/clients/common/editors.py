"""Where VS Code and the editors built from it keep their data."""

import os
import re
from collections.abc import Iterable

from recover_fast.system.files import subfolders
from recover_fast.system.home import Home
from recover_fast.system.limits import MIB
from recover_fast.system.loose_json import optional_object

VS_CODE = ("Code", "Code - Insiders", "Code - OSS", "VSCodium", "VSCodium - Insiders")
ALL_EDITORS = (*VS_CODE, "Cursor", "Windsurf", "Positron", "Kiro", "Trae", "Antigravity")

_OTHER_DATA_FOLDERS = {
    "Code": (
        ".vscode-server/data",
        ".local/share/code-server",
        ".var/app/com.visualstudio.code/config/Code",
    ),
    "Code - Insiders": (".vscode-server-insiders/data",),
    "VSCodium": (".vscodium-server/data", ".var/app/com.vscodium.codium/config/VSCodium"),
    "Cursor": (".cursor-server/data",),
    "Windsurf": (".windsurf-server/data",),
}
"""Under the home: the remote end of an SSH, WSL or container window, and Flatpak builds."""


def user_folders(home: Home, products: Iterable[str]) -> list[str]:
    """The `User` folders that exist for these products, in the layout of any OS."""
    bases = home.app_data()
    if moved := home.variables.get("VSCODE_APPDATA"):
        bases.append(os.path.abspath(moved))
    bases = list(filter(os.path.isdir, bases))
    folders: list[str] = []
    for product in products:
        folders += [os.path.join(base, product) for base in bases]
        folders += map(home.folder, _OTHER_DATA_FOLDERS.get(product, ()))
        if product == "Code" and (portable := home.variables.get("VSCODE_PORTABLE")):
            folders.append(os.path.join(os.path.abspath(portable), "user-data"))
    return [user for folder in folders if os.path.isdir(user := os.path.join(folder, "User"))]


def workspace_storages(user_folder: str) -> list[str]:
    """The folder that the editor keeps for each workspace it has opened."""
    return subfolders(os.path.join(user_folder, "workspaceStorage"))


def workspace_file(storage: str) -> str:
    return os.path.join(storage, "workspace.json")


def workspace_folder(storage: str) -> str | None:
    """The project that one of `workspace_storages` belongs to.

    For a workspace of several roots, it is the folder that holds the `.code-workspace` file.
    """
    stored = optional_object(workspace_file(storage), MIB)
    if isinstance(folder := stored.get("folder"), str):
        return path_from_uri(folder)
    if isinstance(workspace := stored.get("workspace"), str):
        path = path_from_uri(workspace) or ""
        if path.endswith(".code-workspace"):  # An unsaved workspace is in the editor's own folder.
            return path[: max(path.rfind("/"), path.rfind("\\"), 1)]
    return None


def path_from_uri(uri: str) -> str | None:
    """The path in a `file:` or remote URI, spelled as on the machine that has it."""
    from urllib.parse import unquote

    parts = re.fullmatch(r"([a-zA-Z][\w+.-]+)://([^/]*)([^?#]*).*", uri, re.DOTALL)
    if parts is None:
        return uri or None
    scheme, host, path = parts[1], unquote(parts[2]), unquote(parts[3])
    if re.match(r"/[a-zA-Z]:(/|$)", path):
        return path[1].upper() + path[2:].replace("/", "\\")
    if scheme == "file" and host not in ("", "localhost"):
        return f"//{host}{path}".replace("/", "\\")
    return path or None
