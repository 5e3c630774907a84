"""The filters that every command shares."""

import os
from collections.abc import Collection
from datetime import datetime

from recover_fast.model import Client, Session, Transcript
from recover_fast.system.files import StrPath


class Filters:
    """Keeps the sessions of `clients` that ran in or under `project` between two times.

    A time without a zone is local.
    """

    def __init__(
        self,
        clients: Collection[Client] = (),
        project: StrPath | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> None:
        self.clients = frozenset(map(Client, clients))
        self.since = since and since.astimezone()
        self.until = until and until.astimezone()
        self._folders: tuple[str, ...] = ()
        if project is not None:
            # As typed too, since it may be a path of another machine or operating system.
            typed = os.path.expanduser(project)
            spellings = (typed, os.path.abspath(typed), os.path.realpath(typed))
            self._folders = tuple(map(_as_prefix, spellings))

    def has_folder(self, cwds: Collection[str]) -> bool:
        return not self._folders or any(_as_prefix(cwd).startswith(self._folders) for cwd in cwds)

    def overlaps(self, start: datetime | None, end: datetime | None) -> bool:
        start, end = start or end, end or start
        if start is None or end is None:
            return self.since is None and self.until is None
        return (self.since is None or end >= self.since) and (
            self.until is None or start <= self.until
        )

    def keeps_transcript(self, transcript: Transcript) -> bool:
        return (
            (not self.clients or transcript.client in self.clients)
            and self.overlaps(transcript.started_at, transcript.updated_at)
            and self.has_folder(transcript.cwds)
        )

    def keeps(self, session: Session) -> bool:
        return (
            (not self.clients or session.client in self.clients)
            and self.overlaps(session.started_at, session.updated_at)
            and (not self._folders or any(self.has_folder(t.cwds) for t in session.transcripts))
        )


def _as_prefix(folder: str) -> str:
    folder = folder.removeprefix("\\\\?\\")
    if folder[1:2] == ":":  # Windows, where neither case nor the kind of slash matters.
        folder = folder.replace("\\", "/").lower()
    return f"{folder.rstrip('/')}/"
