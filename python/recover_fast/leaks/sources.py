"""Searches files and streams for secrets, and keeps count of what could not be read."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from msgspec import Struct

from recover_fast.model import Client, Session
from recover_fast.system.secrets import Finding, Outcome, SecretSearch
from recover_fast.system.settings import Settings

_TIME = r'"(?:timestamp|ts|created|createdAt|time_created)": ?"?([0-9][0-9:.TZ+-]{9,34})'


class Source(Struct, frozen=True):
    """A file, or a session's rows, with something in it."""

    client: Client
    path: str
    session: Session | None
    """None for a history of prompts, and for a file that no longer reads as a session."""
    findings: list[Finding]
    written: datetime | None = None
    in_vault: bool = False


class Searcher:
    def __init__(self, settings: Settings) -> None:
        self._search = SecretSearch(_TIME, settings)
        self.searched = 0
        self.unread: dict[str, str] = {}
        """Why, by path or label."""

    def files(self, paths: Sequence[str]) -> dict[str, list[Finding]]:
        """Only those that have a finding."""
        self.searched += len(paths)
        outcomes = self._search.files(paths).items()
        return {path: found for path, each in outcomes if (found := self._findings(path, each))}

    def stream(
        self, label: str, chunks: Iterable[bytes], *, compressed: bool = False
    ) -> list[Finding]:
        def until_trouble() -> Iterator[bytes]:
            try:
                yield from chunks
            except OSError as error:
                self.unread[label] = error.strerror or "It could not be read"
            except ValueError:  # Its message may quote the text.
                self.unread[label] = "It is damaged"

        self.searched += 1
        return self._findings(label, self._search.stream(until_trouble(), compressed=compressed))

    def _findings(self, label: str, outcome: Outcome) -> list[Finding]:
        if outcome.trouble:
            self.unread.setdefault(label, outcome.trouble)
        return outcome.findings
