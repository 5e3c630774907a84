"""Cline: SDK sessions in `sessions/<id>/`, and the extension's tasks in `tasks/<id>/`."""

import os
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING

from recover_fast.clients.base import Adapter, ConfigKey, Variable
from recover_fast.model import Client, Session, Transcript
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.reading import Conversation, ReadContext

EXTENSION = "saoudrizwan.claude-dev"
_TASKS = f"{EXTENSION}/tasks"
MESSAGES = ".messages.json"
TASK_FILES = ("api_conversation_history.json", "ui_messages.json", "claude_messages.json")
"""The first of these that exists stands for the task."""


class Cline(Adapter):
    client = Client.CLINE
    variables = (
        Variable("CLINE_DIR", ".cline"),
        Variable("CLINE_DATA_DIR", ".cline/data"),
        Variable("CLINE_SESSION_DATA_DIR", ".cline/data/sessions"),
        Variable("CLINE_DB_DATA_DIR", ".cline/data/db"),
    )
    config_keys = (ConfigKey("cline_tasks", f".config/Code/User/globalStorage/{_TASKS}", _TASKS),)

    def roots(self, home: Home) -> list[str]:
        from recover_fast.clients.common.editors import ALL_EDITORS, user_folders

        data = os.path.join(home.folder(".cline", "CLINE_DIR"), "data")
        if home.variables.get("CLINE_DATA_DIR"):
            data = home.folder("", "CLINE_DATA_DIR")
        sessions = os.path.join(data, "sessions")
        if home.variables.get("CLINE_SESSION_DATA_DIR"):
            sessions = home.folder("", "CLINE_SESSION_DATA_DIR")
        users = user_folders(home, ALL_EDITORS)
        stores = [data, *(os.path.join(user, "globalStorage", EXTENSION) for user in users)]
        return [sessions, *(os.path.join(store, "tasks") for store in stores)]

    def claims(self, path: str) -> bool:
        if not path.endswith((MESSAGES, *TASK_FILES)):
            return False
        folder, name = os.path.split(path)
        if name.endswith(MESSAGES):
            above, session_id = os.path.split(folder)
            return (
                name == session_id + MESSAGES
                or os.path.basename(above) == "sessions"
                or os.path.exists(os.path.join(folder, session_id + MESSAGES))
            )
        match path.split(os.sep):
            case [*_, "globalStorage", extension, "tasks", _, _] if extension != EXTENSION:
                return False  # A fork of Cline, with the same file names and other contents.
            case [*_, "tasks", _, _] if name in TASK_FILES:
                better = TASK_FILES[: TASK_FILES.index(name)]
                return not any(os.path.isfile(os.path.join(folder, other)) for other in better)
        return False

    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        from recover_fast.clients.cline import sdk, tasks

        sessions = [sdk.describe(path, settings) for path in paths if path.endswith(MESSAGES)]
        return sessions + tasks.describe([p for p in paths if not p.endswith(MESSAGES)], settings)

    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        from recover_fast.clients.cline import sdk, tasks

        read = sdk.read if session.path.endswith(MESSAGES) else tasks.read
        return read(session.path, context)

    def raw(self, transcript: Transcript, settings: Settings) -> Iterator[bytes]:
        from recover_fast.clients.common.whole_json import raw_document

        for path in self.text_files(transcript.path):
            yield from raw_document(path, settings)

    def companions(self, path: str) -> Sequence[str]:
        if path.endswith(MESSAGES):
            return (manifest_file(path),)
        return *task_files(path), index_file(path)

    def text_files(self, path: str) -> Sequence[str]:
        if path.endswith(MESSAGES):
            return (path,)
        return list(filter(os.path.isfile, task_files(path)))


def manifest_file(path: str) -> str:
    folder = os.path.dirname(path)
    return os.path.join(folder, f"{os.path.basename(folder)}.json")


def task_files(path: str) -> list[str]:
    return [os.path.join(os.path.dirname(path), name) for name in TASK_FILES]


def index_file(path: str) -> str:
    store = os.path.dirname(os.path.dirname(os.path.dirname(path)))
    return os.path.join(store, "state", "taskHistory.json")
