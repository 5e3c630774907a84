"""Writes a config for the clients that are on this machine."""

import json
import os

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.clients.cline import EXTENSION
from recover_fast.clients.common import editors
from recover_fast.clients.common.places import CONFIGURABLE, Places
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client
from recover_fast.sessions import catalog
from recover_fast.system import writer
from recover_fast.system.files import StrPath, current_stamp
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings


class Configured(Struct, frozen=True):
    path: str
    written: bool
    clients: list[Client]
    """Those that were found."""
    config: str


def init_archive(
    output: StrPath | None = None,
    *,
    dry_run: bool = False,
    replace: bool = False,
    settings: Settings | None = None,
) -> Configured:
    """Write a config to `output`, or to where every command looks for one."""
    settings = settings or Settings.load()
    path = os.path.abspath(os.fspath(output) if output is not None else Home.current().own_config())
    clients = [c for c in ADAPTERS if any(map(os.path.exists, catalog.roots(c, settings)))]
    text = _config(settings, sorted(clients))
    if not dry_run:
        stamp = current_stamp(path)
        if stamp and not replace:
            raise RecoverFastError(
                "output_exists",
                f"{path} already exists.",
                "Add --force to replace it, or --dry-run to see what it would hold.",
            )
        chunks = [text.encode(errors="replace")]
        if stamp:
            writer.replace_own(path, chunks, stamp)
        else:
            writer.require_writing()
            writer.make_folders(os.path.dirname(path))
            writer.publish_file(path, chunks)
    return Configured(path, not dry_run, sorted(clients), text)


def _config(settings: Settings, clients: list[Client]) -> str:
    places, home = Places(settings), settings.home
    users = editors.user_folders(home, editors.ALL_EDITORS)
    candidates = {key: [places.path_of(place)] for key, place in CONFIGURABLE.items()}
    candidates["cursor_db"] += editors.user_folders(home, ["Cursor"])
    candidates["cline_tasks"] += (f"{user}/globalStorage/{EXTENSION}/tasks" for user in users)
    paths = []
    for key, options in candidates.items():
        found = sorted({os.path.realpath(path) for path in options if os.path.exists(path)})
        # Naming one of several would hide the others, which are found with no help.
        # Cline can turn up in another editor at any time.
        is_named = len(found) == 1 and key != "cline_tasks"
        paths.append(f"{'' if is_named else '# '}{key} = {_string((found or options)[0])}")
    lines = [
        f"# Clients found: {', '.join(clients) or 'none'}.",
        "",
        "[vault]",
        f"path = {_string(settings.vault)}",
        "",
        "# Each takes the place of that client's usual folder. The other clients need no entry.",
        "[paths]",
        *paths,
        "",
        "[archive]",
        '# format = "jsonl"  # Also keep a plain view, for grep and jq.',
        "# default_older_than = 30  # Days. Unset, export takes sessions of any age.",
        "",
        "[prune]",
        f"default_older_than = {settings.prune_days:g}  # Days.",
    ]
    return "\n".join(lines) + "\n"


def _string(path: str) -> str:
    home = os.path.join(os.path.realpath(Home.current().path), "")
    short = f"~/{path[len(home) :]}" if path.startswith(home) else path
    return json.dumps(short, ensure_ascii=False)
