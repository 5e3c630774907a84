"""What a client module provides."""

import os
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from typing import TYPE_CHECKING, Generic, TypeVar

from msgspec import Struct

from recover_fast.model import Client, Kind, Reading, Session, Transcript
from recover_fast.system.folds import Facts
from recover_fast.system.home import Home
from recover_fast.system.native import Query, scan_files, scan_in_batches, stored_records
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

if TYPE_CHECKING:
    from recover_fast.clients.reading import Conversation, Inherited, ReadContext

F = TypeVar("F", bound=Facts)

TITLE_CHARACTERS = 200
_TAIL_BYTES = (8 << 10, 128 << 10, 2 << 20)

IdTest = Callable[[str], bool]
"""Whether the session with an id is wanted."""


class Variable(Struct, frozen=True):
    """An environment variable that says where some of a client's sessions are."""

    name: str
    place: str | None = None
    """The folder that it moves, by its usual path in the home."""
    inside: str = ""
    """Where that then is, within the folder that the variable names."""


class ConfigKey(Struct, frozen=True):
    """A key of the config's `[paths]`."""

    name: str
    place: str
    """What it moves, by its usual path in the home."""
    replaces: str | None = None
    """How the roots end that it takes the place of."""
    roots_beside: tuple[str, ...] = ()
    moves_parent: bool = False
    """The client's side files went along, if the folder has kept its name."""
    database: str | None = None
    """A file within `place` that the key may name instead."""


class Adapter(ABC):
    """Knows one client's files. Every run imports it, so it imports its reader only when asked."""

    client: Client
    aliases: tuple[str, ...] = ()
    """What else a person may call it."""
    variables: tuple[Variable, ...] = ()
    """Of two that move the same place, the later wins."""
    config_keys: tuple[ConfigKey, ...] = ()
    often_linked: tuple[str, ...] = ()
    """Other places in the home that people move to another disk, leaving a link."""
    has_prompt_history = False
    """It has something worth archiving even when no session is left."""
    is_placed_by_cwds = False
    """Only its transcripts' `cwds` tie a session to a project: no repository, and no other file."""
    borrows_folders = False
    """A session that records no folder may be given that of another."""
    summaries_omit_last_turn = False
    """It goes on sending its latest turns after a summary, and its reader cannot say how many."""

    @abstractmethod
    def roots(self, home: Home) -> list[str]:
        """The folders and files in which the client keeps conversations. They need not exist."""

    def configured_roots(self, settings: Settings) -> list[str]:
        """`roots`, with the config's paths in place of the usual ones."""
        usual, moved = self.roots(settings.home), list[str]()
        for key in self.config_keys:
            if key.replaces and (path := settings.client_paths.get(key.name)):
                usual = [root for root in usual if not root.endswith(key.replaces)]
                moved += (path, *(os.path.normpath(f"{path}/../{n}") for n in key.roots_beside))
        return usual + moved

    @abstractmethod
    def claims(self, path: str) -> bool:
        """Whether a file's name and place say that it is one of this client's transcripts."""

    @abstractmethod
    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        """The transcripts in these files. A file that cannot be read gives one that says so."""

    @abstractmethod
    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        """Every event of the session once, in order, abandoned branches included.

        May raise OSError or ValueError, now or while the events are read, if nothing more can be.
        """

    @abstractmethod
    def raw(self, transcript: Transcript, settings: Settings) -> Iterator[bytes]:
        """The transcript's own records as JSON, in pieces that each end in a newline."""

    def companions(self, path: str) -> Sequence[str] | None:
        """The other files and folders, present or not, on which describing `path` depends.

        The cache watches them too. None if they cannot be listed: `path` is then never cached.
        """
        return ()

    def text_files(self, path: str) -> Sequence[str] | None:
        """Files whose bytes hold, as JSON strings or plain text, all the text of `path`'s events.

        Search skips `path` if none of them has a match. None, as for a database, never skips.
        """
        return None

    def text_files_of(self, paths: Iterable[str]) -> Iterator[Sequence[str] | None]:
        """`text_files` for each path. A client whose transcripts share some looks for them once."""
        return map(self.text_files, paths)

    def rules_out(self, session: Session, query: Query, settings: Settings) -> bool:
        """For a session in a database, whether its raw rows leave no room for a match."""
        return False

    def session_in(self, path: str) -> str | None:
        """The id of the only session in `path`, if the name alone tells.

        A client whose files are many and large saves `show` and `search` from reading them all.
        """
        return None

    def describe_some(
        self, path: str, is_wanted: IdTest, settings: Settings
    ) -> list[Transcript] | None:
        """For a database of many sessions, what `describe` says of these. None for other files."""
        return None

    def preference(self, transcript: Transcript) -> int:
        """Of several transcripts of one session the highest is read; among equals, the newest."""
        return 0

    def sessions(self, transcripts: Sequence[Transcript], settings: Settings) -> list[Session]:
        """One session for each conversation among this client's transcripts."""
        groups: dict[tuple[str, str | None], list[Transcript]] = {}
        for transcript in transcripts:
            if transcript.session_id and transcript.kind is not Kind.OTHER:
                key = (transcript.session_id, transcript.agent_id)
                groups.setdefault(key, []).append(transcript)
        return [self._session(key[0], group) for key, group in groups.items()]

    def in_order(self, session: Session) -> Sequence[Transcript]:
        """The transcripts that are parts of the session, oldest first, without mere copies."""
        return session.transcripts[:1]

    def inherited(self, session: Session, settings: Settings) -> Iterable["Inherited"]:
        """The history that the session has in other sessions' files. May raise OSError."""
        return ()

    def _session(self, session_id: str, group: list[Transcript]) -> Session:
        if len(group) > 1:
            group.sort(key=self._rank, reverse=True)
        best = group[0]
        title, cwd, started_at, size = best.title, best.cwd, best.started_at, best.size
        for other in group[1:]:
            title, cwd, size = title or other.title, cwd or other.cwd, size + other.size
            started_at = min(filter(None, (started_at, other.started_at)), default=None)
        stamp = best.reading.stamp
        return Session(
            self.client,
            best.agent_id or session_id,
            best.kind,
            title,
            cwd,
            started_at,
            best.updated_at or moment(stamp and stamp.mtime_ns // 1_000_000),
            size,
            best.path,
            best.archived,
            best.parent_id or (session_id if best.agent_id else None),
            best.forked_from,
            tuple(group),
        )

    def _rank(self, transcript: Transcript) -> tuple[bool, int, float, int]:
        updated = transcript.updated_at.timestamp() if transcript.updated_at else 0
        records = transcript.reading.records
        return records > 0, self.preference(transcript), updated, records


class FoldingAdapter(Adapter, Generic[F]):
    """A client with one JSON Lines file a transcript, which the scanner can sum up."""

    facts: type[F]
    checked_facts: type[F] | None = None
    """A subclass of `facts`, whose further folds only bear on a file's status."""

    @abstractmethod
    def identify(self, path: str, reading: Reading, facts: F) -> Transcript:
        """Decide what a file is from its place and its facts."""

    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        summaries = zip(
            paths, scan_files(paths, self.checked_facts or self.facts, settings), strict=True
        )
        return [self.identify(path, *summary) for path, summary in summaries]

    def raw(self, transcript: Transcript, settings: Settings) -> Iterator[bytes]:
        return stored_records(transcript.path, self.facts, settings)

    def text_files(self, path: str) -> Sequence[str] | None:
        return (path,)


class LogOrDocumentAdapter(FoldingAdapter[F]):
    """A folding client whose earlier versions kept each session as one `.json` document."""

    def raw(self, transcript: Transcript, settings: Settings) -> Iterator[bytes]:
        from recover_fast.clients.common.whole_json import raw_document

        if transcript.path.endswith(".json"):
            return raw_document(transcript.path, settings)
        return super().raw(transcript, settings)


class PlainLogAdapter(FoldingAdapter[F]):
    """A folding client whose transcripts depend on no other file.

    That lets the catalog work on each batch while the scan goes on, and check the cache by the
    stamp in each transcript's own reading.
    """

    def describe_in_batches(
        self, paths: Iterable[str], settings: Settings, receive: Callable[[list[Transcript]], None]
    ) -> None:
        def identify(found: Sequence[str], batch: list[tuple[int, Reading, F]]) -> None:
            receive([self.identify(found[at], reading, facts) for at, reading, facts in batch])

        scan_in_batches(paths, self.facts, settings, identify, checked=self.checked_facts)

    def last_times(self, paths: Sequence[str], settings: Settings) -> dict[str, datetime]:
        """Each transcript's `updated_at`, where the end of its file is enough to tell."""
        times: dict[str, datetime] = {}
        for tail in _TAIL_BYTES:
            paths = [path for path in paths if path not in times]
            summaries = scan_files(paths, self.facts, settings, tail_bytes=tail)
            for path, summary in zip(paths, summaries, strict=True):
                if time := self.identify(path, *summary).updated_at:
                    times[path] = time
        return times
