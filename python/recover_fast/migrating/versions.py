"""Which versions of the clients are installed."""

import os
import re
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from recover_fast.clients.resuming import PROGRAMS
from recover_fast.model import Client
from recover_fast.system.git import trusted_path
from recover_fast.system.settings import Settings

_SECONDS = 20
_VERSION = re.compile(rb"\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?")


TESTED = {
    Client.CLAUDE_CODE: "2.1.358",
    Client.CODEX: "0.177.4",
    Client.OPENCODE: "2.2.5",
    Client.GEMINI_CLI: "0.72.0",
    Client.COPILOT: "1.0.102",
}
"""The versions that the tests move sessions into."""


class InstalledClient(Struct, frozen=True):
    client: Client
    found: bool
    """Its command is on the PATH."""
    version: str | None
    tested: bool
    tested_version: str
    home: str


def installed_clients(*, settings: Settings | None = None) -> list[InstalledClient]:
    """Runs each client that sessions can be moved into with `--version`."""
    homes = _homes(settings or Settings.load())

    def look_at(client: Client) -> InstalledClient:
        program = shutil.which(PROGRAMS[client], path=trusted_path())
        version = _version_of(program) if program else None
        tested = TESTED[client]
        return InstalledClient(
            client, bool(program), version, version == tested, tested, homes[client]
        )

    with ThreadPoolExecutor(len(TESTED)) as pool:
        return list(pool.map(look_at, TESTED))


def _homes(settings: Settings) -> dict[Client, str]:
    folder = settings.home.folder
    return {
        Client.CLAUDE_CODE: folder(".claude", "CLAUDE_CONFIG_DIR"),
        Client.CODEX: folder(".codex", "CODEX_HOME"),
        Client.OPENCODE: os.path.join(folder(".local/share", "XDG_DATA_HOME"), "opencode"),
        Client.GEMINI_CLI: os.path.join(folder("", "GEMINI_CLI_HOME"), ".gemini"),
        Client.COPILOT: folder(".copilot", "COPILOT_HOME"),
    }


def _version_of(program: str) -> str | None:
    try:
        done = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = None if done.returncode else _VERSION.search(done.stdout or done.stderr)
    return found[0].decode() if found else None
