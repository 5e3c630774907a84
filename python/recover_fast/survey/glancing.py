"""The newest sessions, at a cost that the size of the transcripts cannot raise."""

import contextlib
import heapq
import os
from collections.abc import Iterator

from recover_fast.model import Session
from recover_fast.sessions import catalog
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.library import sessions_in
from recover_fast.survey.listing import chosen
from recover_fast.system.limits import MIB
from recover_fast.system.settings import Settings

_FILES = 200
_BYTES = 64 * MIB


def glance(filters: Filters | None, settings: Settings) -> list[Session]:
    """What the files that were written last hold, to show while `list_sessions` reads the rest.

    Large files are left out, and a session that has several may lack some.
    """
    found = catalog.find(settings, filters.clients if filters else None)
    wanted, room = set(), _BYTES
    for _, size, path in heapq.nlargest(_FILES, _times_and_sizes(found)):
        if size <= room:
            wanted.add(path)
            room -= size
    for client, paths in found.files.items():
        found.keep_files(client, [path for path in paths if path in wanted])
    return list(chosen(sessions_in(found, settings), filters, subagents=False))


def _times_and_sizes(found: catalog.Found) -> Iterator[tuple[float, int, str]]:
    for paths in found.files.values():
        for path in paths:
            with contextlib.suppress(OSError):
                status = os.stat(path)
                yield status.st_mtime, status.st_size, path
