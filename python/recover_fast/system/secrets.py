"""The typed face of the Rust matcher for secrets. What it reports is already masked."""

from collections.abc import Iterable, Sequence

import msgspec
from msgspec import Struct

from recover_fast import _native
from recover_fast.system.settings import Settings

SENSITIVE_JSON = _native.SENSITIVE_JSON
"""Finds a credential-like key or a secret in raw JSON. Valid both in Python and in the scanner."""


class Finding(Struct, frozen=True, gc=False):
    digest: str
    """The secret's SHA-256. A weak password could be guessed from it, so it is not for showing."""
    rule: str
    rank: int
    """Of the rules that find one secret, the lowest says most about it."""
    masked: str
    name: str | None
    first_time: str | None
    last_time: str | None


class Outcome(Struct, frozen=True, gc=False):
    findings: list[Finding]
    trouble: str | None
    """Why some of the source was not searched."""


class SecretSearch:
    """The first group of `time_pattern` is the time of the record in which it matches."""

    def __init__(self, time_pattern: str, settings: Settings) -> None:
        self._search = _native.SecretSearch(time_pattern, settings.limits.file_bytes)
        self._progress = settings.progress

    def files(self, paths: Sequence[str]) -> dict[str, Outcome]:
        """Those with a finding or a trouble. They may be `.zst`. Runs on all cores."""

        def watch(files_done: int, bytes_read: int) -> None:
            if self._progress:
                self._progress(files_done, len(paths), bytes_read)

        packed = self._search.files(paths, watch)
        outcomes = msgspec.msgpack.decode(packed, type=list[tuple[int, Outcome]])
        return {paths[index]: outcome for index, outcome in outcomes}

    def stream(self, chunks: Iterable[bytes], *, compressed: bool = False) -> Outcome:
        """An exception from `chunks` is passed on."""
        return msgspec.msgpack.decode(self._search.stream(iter(chunks), compressed), type=Outcome)


def masked(text: str, *, opaque: bool = False, encoded: bool = False) -> str:
    """`opaque` also takes words that look random, and `encoded` those and very long ones."""
    result = _native.mask_secrets(_bytes(text), opaque, encoded)
    return text if result is None else result.decode(errors="surrogatepass")


def has_keyword(text: str) -> bool:
    """Without one of the rules' keywords, no part of a text has anything that a rule matches."""
    return _native.has_secret_keyword(_bytes(text))


def _bytes(text: str) -> bytes:
    return text.encode(errors="surrogatepass")
