"""Which versions of the clients are installed."""

import re
import subprocess
from concurrent.futures import ThreadPoolExecutor

from msgspec import Struct

from recover_fast.clients.resuming import programs
from recover_fast.clients.writing import Target, target_class
from recover_fast.migrating.targets import TARGETS
from recover_fast.model import Client
from recover_fast.system.executables import find_program
from recover_fast.system.settings import Settings

_SECONDS = 20
_VERSION = re.compile(rb"\d+\.\d+\.\d+(?:-[0-9A-Za-z.]+)?")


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
    home = (settings or Settings.load()).home

    def look_at(target: type[Target]) -> InstalledClient:
        program = find_program(programs()[target.client].name)
        version, tested = _version_of(program) if program else None, target.tested_version
        folder = target.client_folder(home)
        return InstalledClient(
            target.client, bool(program), version, version == tested, tested, folder
        )

    with ThreadPoolExecutor(len(TARGETS)) as pool:
        return list(pool.map(look_at, [target_class(client) for client in TARGETS]))


def _version_of(program: str) -> str | None:
    try:
        done = subprocess.run(
            [program, "--version"], stdin=subprocess.DEVNULL, capture_output=True, timeout=_SECONDS
        )
    except (OSError, subprocess.TimeoutExpired):
        return None
    found = None if done.returncode else _VERSION.search(done.stdout or done.stderr)
    return found[0].decode() if found else None
