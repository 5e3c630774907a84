"""What a client module provides."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import Generic, TypeVar

from recover_fast.model import Client, Reading, Transcript
from recover_fast.system.folds import Facts
from recover_fast.system.home import Home
from recover_fast.system.native import scan_files
from recover_fast.system.settings import Settings

F = TypeVar("F", bound=Facts)

TITLE_CHARACTERS = 200


class Adapter(ABC):
    """Knows one client's files."""

    client: Client

    @abstractmethod
    def roots(self, home: Home) -> list[str]:
        """The folders and files in which the client keeps conversations. They need not exist."""

    @abstractmethod
    def claims(self, path: str) -> bool:
        """Whether a file's name and place say that it is one of this client's transcripts."""

    @abstractmethod
    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        """The transcripts in these files. A file that cannot be read gives one that says so."""


class FoldingAdapter(Adapter, Generic[F]):
    """A client with one JSON Lines file a transcript, which the scanner can sum up."""

    facts: type[F]

    @abstractmethod
    def identify(self, path: str, reading: Reading, facts: F) -> Transcript:
        """Decide what a file is from its place and its facts."""

    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        summaries = scan_files(paths, self.facts, settings)
        return [
            self.identify(path, reading, facts)
            for path, (reading, facts) in zip(paths, summaries, strict=True)
        ]
