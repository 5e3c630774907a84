"""The filters that every command shares."""

import os
from collections.abc import Collection, Iterable
from datetime import datetime

from recover_fast.clients import client_named
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Session, Transcript
from recover_fast.system.files import StrPath
from recover_fast.system.folders import folder_key, is_windows_path
from recover_fast.system.spelling import real_folder
from recover_fast.system.text import did_you_mean


def _client(name: str) -> Client:
    if client := client_named(name):
        return client
    raise RecoverFastError(
        "client_unknown",
        f"{name!r} is not a client.{did_you_mean(name, Client)}",
        f"Give one of {', '.join(Client)}.",
    )


class Filters:
    """Keeps the sessions of `clients` that ran in or under `project` between two times.

    The project's former paths count too. A time without a zone is local.
    """

    def __init__(
        self,
        clients: Collection[Client | str] = (),
        project: StrPath | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> None:
        self.clients = frozenset(map(_client, clients))
        self.since = since and since.astimezone()
        self.until = until and until.astimezone()
        self.warnings: list[str] = []
        """Why some of the project's former paths may be missing."""
        self._folders: tuple[str, ...] = ()
        self.project = None if project is None else os.path.expanduser(project)
        if (typed := self.project) is not None:
            if "\0" in typed:
                hint = "Give the folder as it is named on the disk."
                raise RecoverFastError("usage", "No folder has a NUL in its name.", hint)
            # As typed too, since it may be a path of another machine or operating system.
            spellings = (typed, os.path.abspath(typed), real_folder(typed))
            self._follow(tuple(map(folder_key, spellings)), typed)

    def _follow(self, present: tuple[str, ...], typed: str) -> None:
        from recover_fast.sessions.projects.history import History

        folder = typed if is_windows_path(typed) else real_folder(typed)
        self._history = History(folder, warn=self.warnings.append)
        self._decisions = self._history.decisions(folder)
        self._present, self._is_gone = present, not os.path.isdir(folder)
        self._folders = (*present, *map(folder_key, self._history.vacated_paths(folder)))

    def _belongs(self, key: tuple[str, str], cwds: Iterable[str], began: datetime | None) -> bool:
        if key in self._decisions:
            return self._decisions[key]
        return any(
            folder_key(self._history.now(cwd, key, began)).startswith(self._present)
            or (self._is_gone and folder_key(cwd).startswith(self._present))
            for cwd in cwds
        )

    @property
    def folders(self) -> tuple[str, ...]:
        """Each spelling of the project, with forward slashes, and one at the end."""
        return self._folders

    def has_folder(self, cwds: Collection[str]) -> bool:
        return not self._folders or any(folder_key(cwd).startswith(self._folders) for cwd in cwds)

    def lies_under(self, folder: str) -> bool:
        """Whether the project is in or under `folder`."""
        return any(own.startswith(folder_key(folder)) for own in self._folders)

    def relative(self, path: str) -> str | None:
        """The part of a normalised path that is below the project. None if it lies outside."""
        spelt = folder_key(path)
        depths = [own.count("/") for own in self._folders if spelt.startswith(own)]
        return "/".join(path.split("/")[max(depths) :]) if depths else None

    def overlaps(self, start: datetime | None, end: datetime | None) -> bool:
        start, end = start or end, end or start
        if start is None or end is None:
            return self.since is None and self.until is None
        return (self.since is None or end >= self.since) and (
            self.until is None or start <= self.until
        )

    def keeps_transcript(self, transcript: Transcript) -> bool:
        key = (transcript.client or "", transcript.session_id or "")
        return (
            (not self.clients or transcript.client in self.clients)
            and self.overlaps(transcript.started_at, transcript.updated_at)
            and (not self._folders or self._belongs(key, transcript.cwds, transcript.started_at))
        )

    def keeps(self, session: Session) -> bool:
        # A subagent that carries its main session's id goes with that.
        key = (session.client, session.transcripts[0].session_id or session.id)
        return (
            (not self.clients or session.client in self.clients)
            and self.overlaps(session.started_at, session.updated_at)
            and (not self._folders or self._belongs(key, _cwds_of(session), session.started_at))
        )


def _cwds_of(session: Session) -> list[str]:
    """Its client may have worked out a folder that none of its transcripts names."""
    named = [cwd for transcript in session.transcripts for cwd in transcript.cwds]
    return named or ([session.cwd] if session.cwd else [])
