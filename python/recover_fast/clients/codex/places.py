"""Where a Codex home is, and its databases."""

import os
import re

from recover_fast.clients.codex import FOLDERS, home_of, own_home
from recover_fast.system.files import names_in
from recover_fast.system.settings import Settings


def home_for(rollout: str, settings: Settings) -> str | None:
    """The Codex home of a rollout, even if its `sessions` folder is a link to somewhere else."""
    own = own_home(settings.home)
    roots = tuple(os.path.join(os.path.realpath(os.path.join(own, f)), "") for f in FOLDERS)
    return os.path.realpath(own) if rollout.startswith(roots) else home_of(rollout)


def database_in(home: str, name: str, settings: Settings) -> str | None:
    """The newest version of a database, such as `state_5.sqlite` for the name `state`."""
    is_own = os.path.realpath(own_home(settings.home)) == os.path.realpath(home)
    moved = is_own and settings.home.variables.get("CODEX_SQLITE_HOME")
    folder = os.path.abspath(os.path.expanduser(moved)) if moved else home
    matches = (re.fullmatch(rf"{name}_(\d+)\.sqlite", entry) for entry in names_in(folder))
    newest = max(filter(None, matches), key=lambda match: int(match[1]), default=None)
    return os.path.join(folder, newest[0]) if newest else None
