"""The names that people give Codex threads, which are kept outside the rollouts."""

import os

from msgspec import Struct

from recover_fast.clients.base import TITLE_CHARACTERS
from recover_fast.clients.codex import home_of
from recover_fast.clients.codex.places import NAMES_FILE, database_in
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Session
from recover_fast.system.settings import Settings


class _IndexLine(Struct):
    id: str
    thread_name: str | None = None


def with_names(sessions: list[Session], settings: Settings) -> list[Session]:
    names_by_home: dict[str, dict[str, str]] = {}
    for session in sessions:
        if home := home_of(session.path):
            if home not in names_by_home:
                names_by_home[home] = _names(home, settings)
            if name := names_by_home[home].get(session.id):
                session.title = name[:TITLE_CHARACTERS]
    return sessions


def _names(home: str, settings: Settings) -> dict[str, str]:
    names: dict[str, str] = {}
    index = os.path.join(home, NAMES_FILE)
    database = database_in(home, "state", settings) or ""
    context = ReadContext(settings)
    for path, read in ((index, indexed_names), (database, stored_names)):
        try:
            names |= read(path, context) if os.path.exists(path) else {}
        except (OSError, ValueError) as error:
            context.failed(path, error)
    return names


def indexed_names(path: str, context: ReadContext) -> dict[str, str]:
    return {line.id: line.thread_name or "" for _, line in context.records(path, _IndexLine)}


def stored_names(path: str, _: ReadContext) -> dict[str, str]:
    from recover_fast.system.sqlite import open_read_only

    with open_read_only(path, tables=("threads",)) as database:
        if "name" not in database.columns("threads"):
            return {}
        query = "SELECT id, name FROM threads WHERE typeof(name) = 'text' AND name != ''"
        return dict(database.execute(query))
