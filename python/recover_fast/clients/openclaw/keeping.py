"""An OpenClaw session: its rows or files, its traces, and its entries in the older index."""

import os
from bisect import bisect_left
from functools import cache, cached_property, partial
from itertools import takewhile
from typing import TYPE_CHECKING

from recover_fast.clients.common.extracts import Index, Piece, Shared, cells_in
from recover_fast.clients.keeping import Keeper, Parcel, Role, stem
from recover_fast.clients.openclaw.database import TABLES
from recover_fast.clients.openclaw.places import INDEX, Place
from recover_fast.model import Transcript
from recover_fast.system.files import names_in

if TYPE_CHECKING:
    from collections.abc import Callable

_NODES = "session_nodes"
_LISTED = Index(id_field="sessionId")


class OpenClawKeeper(Keeper):
    def owner(self, transcript: Transcript) -> tuple[str | None, str]:
        _, is_placed, rest = transcript.path.rpartition(f"{os.sep}agents{os.sep}")
        return rest.split(os.sep)[0] if is_placed else None, super().owner(transcript)[1]

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        path, folder = transcript.path, os.path.dirname(transcript.path)
        if Place.of(path) is Place.DATABASE:
            parcel.add_rows(path, Role.MAIN, TABLES, partial(_rows, parcel.id))
        elif Place.of(path) is Place.COLD:  # The database counts on it.
            parcel.add(path, Role.MAIN, deletable=False)
        else:
            super().fill(parcel, transcript)
            parcel.add_entries(os.path.join(folder, INDEX), _LISTED, parcel.id)
            for kind in ("trajectory", "checkpoint"):
                for name in self._starting(folder, f"{stem(path)}.{kind}"):
                    parcel.add_if_there(os.path.join(folder, name), Role.EXTRA)

    def _starting(self, folder: str, prefix: str) -> list[str]:
        names = self._names_in(folder)
        later = (names[at] for at in range(bisect_left(names, prefix), len(names)))
        return list(takewhile(lambda name: name.startswith(prefix), later))

    @cached_property
    def _names_in(self) -> "Callable[[str], list[str]]":
        return cache(names_in)


def _rows(session_id: str, shared: Shared) -> list[Piece]:
    pieces = [p for table in TABLES for p in shared.rows(table, "session_id", session_id)]
    nodes = shared.rows(_NODES, "current_session_id", session_id)
    for key in () if nodes else dict.fromkeys(cells_in(pieces, "session_key")):
        nodes += shared.rows(_NODES, "session_key", key)
    return nodes + pieces


KEEPER = OpenClawKeeper
