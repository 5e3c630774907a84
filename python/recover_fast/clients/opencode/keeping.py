"""An OpenCode session: its rows or its part of the JSON tree, and the outputs that it names."""

import contextlib
import os
import re
from collections.abc import Iterator
from functools import partial

from recover_fast.clients.common.extracts import Piece, Shared, cells_in
from recover_fast.clients.keeping import Keeper, Parcel, Role
from recover_fast.clients.opencode.json_tree import SessionFiles
from recover_fast.model import Transcript
from recover_fast.system.files import read_regular

_SESSIONS = ("session", "session_v2")
_CONTENTS = ("message", "part", "session_message", "session_part", "todo")
_SAVED = re.compile(rb"[/\\](tool-output|shell)[/\\]+(?:([\w-]+)[/\\]+)?(\w[\w-]*(?:\.out)?)")


class OpenCodeKeeper(Keeper):
    def is_database(self, path: str) -> bool:
        return not path.endswith(".json")

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        path = transcript.path
        if self.is_database(path):
            tables = (*_SESSIONS, *_CONTENTS, "project")
            parcel.add_rows(path, Role.MAIN, tables, partial(_rows, parcel.id))
            return
        super().fill(parcel, transcript)
        tree = SessionFiles(path, self.settings)
        parcel.add_folder(tree.message_folder)
        for message_id, _ in tree.listed(tree.message_folder):
            parcel.add_folder(os.path.join(tree.part_folders, message_id))
        for part in list(parcel.files):
            with contextlib.suppress(OSError):  # It is reported when it is stored.
                data = read_regular(part, self.settings.limits.line_bytes).data
                for output in _outputs(tree.data_folder, data):
                    parcel.add_if_there(output, Role.EXTRA, deletable=False)
        storage = os.path.join(tree.data_folder, "storage")
        for kind in ("session_diff", "todo"):
            parcel.add_if_there(os.path.join(storage, kind, f"{tree.id}.json"), Role.EXTRA)
        project = os.path.join(storage, "project", os.path.basename(os.path.dirname(path)))
        parcel.add_if_there(f"{project}.json", Role.META, deletable=False)

    def mentioned(self, database: str, rows: bytes) -> Iterator[str]:
        return _outputs(os.path.dirname(database), rows)


def _outputs(data_folder: str, text: bytes) -> Iterator[str]:
    may_name_some = b"tool-output" in text or b"shell" in text  # Far quicker than the pattern.
    for parts in set(_SAVED.findall(text) if may_name_some else ()):
        path = os.path.join(data_folder, *(part.decode() for part in parts if part))
        if os.path.realpath(path) == path:
            yield path


def _rows(session_id: str, shared: Shared) -> list[Piece]:
    sessions = [p for table in _SESSIONS for p in shared.rows(table, "id", session_id)]
    projects = dict.fromkeys(cells_in(sessions, "project_id"))
    return [
        *(piece for id in projects for piece in shared.rows("project", "id", id)),
        *sessions,
        *(piece for table in _CONTENTS for piece in shared.rows(table, "session_id", session_id)),
    ]


KEEPER = OpenCodeKeeper
