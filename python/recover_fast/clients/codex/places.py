"""Where a Codex home is, and what lies where in it."""

import os
import re
from collections.abc import Iterable, Iterator
from datetime import datetime

from recover_fast.clients.codex import FOLDERS, home_of, own_home, rollout_id
from recover_fast.system.files import names_in, walk
from recover_fast.system.settings import Settings

NAMES_FILE = "session_index.jsonl"
HISTORY_FILE = "history.jsonl"


def home_for(rollout: str, settings: Settings) -> str | None:
    """The Codex home of a rollout, even if its `sessions` folder is a link to somewhere else."""
    own = own_home(settings.home)
    roots = tuple(os.path.join(os.path.realpath(os.path.join(own, f)), "") for f in FOLDERS)
    return os.path.realpath(own) if rollout.startswith(roots) else home_of(rollout)


def rollouts_below(roots: Iterable[str]) -> Iterator[str]:
    """In no order."""
    return (p for root in roots for p in walk(root, []) if p.endswith((".jsonl", ".jsonl.zst")))


def rollouts_around(rollout: str, settings: Settings) -> dict[str, str]:
    """By id, those of its home, or else of its folder. A plain file wins over its `.zst`."""
    home = home_for(rollout, settings)
    roots = [os.path.join(home, f) for f in FOLDERS] if home else [os.path.dirname(rollout)]
    paths = sorted(rollouts_below(map(os.path.realpath, roots)), reverse=True)
    return {id: path for path in paths if (id := rollout_id(path))}


def dated_path(home: str, thread_id: str, created_at: datetime) -> str:
    """Where Codex would put a new thread."""
    local = created_at.astimezone()
    name = f"rollout-{local:%Y-%m-%dT%H-%M-%S}-{thread_id}.jsonl"
    return os.path.join(home, "sessions", *f"{local:%Y %m %d}".split(), name)


def database_in(home: str, name: str, settings: Settings) -> str | None:
    """The newest version of a database, such as `state_5.sqlite` for the name `state`."""
    is_own = os.path.realpath(own_home(settings.home)) == os.path.realpath(home)
    moved = is_own and settings.home.variables.get("CODEX_SQLITE_HOME")
    folder = os.path.abspath(os.path.expanduser(moved)) if moved else home
    matches = (re.fullmatch(rf"{name}_(\d+)\.sqlite", entry) for entry in names_in(folder))
    newest = max(filter(None, matches), key=lambda match: int(match[1]), default=None)
    return os.path.join(folder, newest[0]) if newest else None
