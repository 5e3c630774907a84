"""OpenCode: `opencode.db`, with the tables of 2.x, 1.x or both, and before it a tree of JSON."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from recover_fast.clients.base import Adapter, IdTest, Variable
from recover_fast.model import Client, Session, Transcript
from recover_fast.system.files import names_in, sqlite_side_files, subfolders
from recover_fast.system.home import Home
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.reading import Conversation, ReadContext


def data_folder(home: Home) -> str:
    """The same on every OS."""
    return os.path.join(home.folder(".local/share", "XDG_DATA_HOME"), "opencode")


class OpenCode(Adapter):
    client = Client.OPENCODE
    variables = (Variable("OPENCODE_DB"),)
    often_linked = (".local/share/opencode",)
    summaries_omit_last_turn = True

    def roots(self, home: Home) -> list[str]:
        data = data_folder(home)
        roots = [os.path.join(data, name) for name in names_in(data) if _is_database_name(name)]
        if moved := home.variables.get("OPENCODE_DB"):
            roots += filter(os.path.isfile, [os.path.join(data, os.path.expanduser(moved))])
        for project in subfolders(os.path.join(data, "project")):
            roots.append(os.path.join(project, "storage", "session", "info"))
        return [*roots, os.path.join(data, "storage", "session")]

    def claims(self, path: str) -> bool:
        return _is_session_file(path) or (
            path.endswith(".db") and _is_database_name(os.path.basename(path))
        )

    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        from recover_fast.clients.opencode import database, json_tree

        transcripts: list[Transcript] = []
        for path in paths:
            if _is_session_file(path):
                transcripts.append(json_tree.describe(path, settings))
            else:
                transcripts += database.describe(path)
        return transcripts

    def describe_some(
        self, path: str, is_wanted: IdTest, settings: Settings
    ) -> list[Transcript] | None:
        from recover_fast.clients.opencode import database

        return None if _is_session_file(path) else database.describe(path, is_wanted)

    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        from recover_fast.clients.opencode import database, json_tree

        read = json_tree.read if _is_session_file(session.path) else database.read
        return read(session, context)

    def raw(self, transcript: Transcript, settings: Settings) -> Iterator[bytes]:
        from recover_fast.clients.opencode import database, json_tree

        if _is_session_file(transcript.path):
            return json_tree.raw(transcript.path, settings)
        return database.raw(transcript)

    def rules_out(self, session: Session, query: Query, settings: Settings) -> bool:
        from recover_fast.clients.opencode import database

        return not _is_session_file(session.path) and database.rules_out(session, query)

    def companions(self, path: str) -> Sequence[str] | None:
        # Each part of a message is a file that is rewritten in place: too many to watch.
        return None if _is_session_file(path) else sqlite_side_files(path)

    def preference(self, transcript: Transcript) -> int:
        """The copy that was used last. An upgrade keeps the times, so a database wins a tie."""
        updated = round(transcript.updated_at.timestamp() * 1000) if transcript.updated_at else 0
        return 2 * updated + (not _is_session_file(transcript.path))


def _is_database_name(name: str) -> bool:
    return name == "opencode.db" or (name.startswith("opencode-") and name.endswith(".db"))


def _is_session_file(path: str) -> bool:
    if not path.endswith(".json"):
        return False
    parts = path.rsplit(os.sep, 4)
    return parts[-4:-2] == ["storage", "session"] and parts[-1].startswith("ses")
