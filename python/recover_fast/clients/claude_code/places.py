"""Where Claude keeps what surrounds its transcripts."""

import os
import re
import string
import struct
from functools import lru_cache

import msgspec

from recover_fast.clients.claude_code import config_folder
from recover_fast.system.files import read_regular
from recover_fast.system.home import Home
from recover_fast.system.loose_json import load_json

LOCAL_AGENT_FOLDER = "local-agent-mode-sessions"
DESKTOP_FOLDERS = ("Claude", "Claude-3p")
DATA_FOLDERS = (".claude", *DESKTOP_FOLDERS)
_FOLDER_NAME_CHARACTERS = 200


class _Registry(msgspec.Struct):
    # The file also holds account data. Nothing but these keys is ever decoded.
    projects: dict[str, msgspec.Raw] = {}


def metadata_roots(home: Home) -> list[str]:
    return [
        os.path.join(base, app, folder)
        for base in home.app_data()
        for app in DESKTOP_FOLDERS
        for folder in ("claude-code-sessions", LOCAL_AGENT_FOLDER)
    ]


def auxiliary_roots(home: Home) -> list[str]:
    return [os.path.join(config_folder(home), "homunculus", "projects")]


def project_folder_of(transcript: str) -> str:
    """The folder that holds its session, if it lies where the client put it."""
    session_folder, inside, _ = transcript.rpartition(f"{os.sep}subagents{os.sep}")
    return os.path.dirname(session_folder if inside else transcript)


def projects_root_of(transcript: str) -> str:
    """The folder that would be `projects` if this transcript lay where the client put it."""
    return os.path.dirname(project_folder_of(transcript))


@lru_cache(maxsize=4096)
def project_folder_name(cwd: str) -> str:
    """The folder in `projects` for a start directory whose links are resolved.

    The client works in UTF-16 units, and ends a name that it had to cut with a hash of the path.
    """
    encoded = cwd.encode("utf-16-le", "surrogatepass")
    units = struct.unpack(f"<{len(encoded) // 2}H", encoded)
    name = re.sub("[^A-Za-z0-9]", "-", "".join(map(chr, units)))
    if len(name) <= _FOLDER_NAME_CHARACTERS:
        return name
    digest = 0
    for unit in units:
        digest = (31 * digest + unit) % (1 << 32)
    magnitude, suffix = min(digest, (1 << 32) - digest), ""
    while magnitude or not suffix:
        magnitude, digit = divmod(magnitude, 36)
        suffix = (string.digits + string.ascii_lowercase)[digit] + suffix
    return f"{name[:_FOLDER_NAME_CHARACTERS]}-{suffix}"


def registry_path(home: Home) -> str:
    return os.path.join(home.folder("", "CLAUDE_CONFIG_DIR"), ".claude.json")


def registered_projects(path: str, limit: int) -> list[str]:
    """The folders that Claude Code has been opened in. Raises OSError or ValueError."""
    return list(load_json(read_regular(path, limit).data, _Registry).projects)
