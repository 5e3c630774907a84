"""A Cline session or task: its whole folder, and what lists it."""

import os
from collections.abc import Iterator

from recover_fast.clients.cline import EXTENSION, MESSAGES, TASK_FILES, index_file, manifest_file
from recover_fast.clients.common.extracts import Index, Piece, Shared
from recover_fast.clients.keeping import Keeper, Parcel, Role
from recover_fast.model import Transcript

_TASKS = Index(id_field="id")
_ROLES = dict(zip(TASK_FILES, (Role.API, Role.UI, Role.UI), strict=True))
_ROLES["task_metadata.json"] = Role.META


class ClineKeeper(Keeper):
    def owner(self, transcript: Transcript) -> tuple[str | None, str]:
        match transcript.path.split(os.sep):
            case [*_, editor, "User", "globalStorage", name, "tasks", id, _] if name == EXTENSION:
                return editor, id
        return None, os.path.basename(os.path.dirname(transcript.path))

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        def rows(shared: Shared) -> Iterator[Piece]:
            for column in ("session_id", "parent_session_id"):
                yield from shared.rows("sessions", column, parcel.id)

        path = transcript.path
        if path.endswith(MESSAGES):
            super().fill(parcel, transcript)
            parcel.add_if_there(manifest_file(path), Role.META)
            database = self.places.path_of(".cline/data/db/sessions.db")
            parcel.add_rows(database, Role.INDEX, ("sessions",), rows)
        else:
            parcel.add_entries(index_file(path), _TASKS, parcel.id)
        parcel.add_folder(
            os.path.dirname(path), lambda file: _ROLES.get(os.path.basename(file), Role.EXTRA)
        )


KEEPER = ClineKeeper
