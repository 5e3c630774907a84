"""A copy is exact unless the user asks otherwise, so they are told when it holds a credential."""

from collections.abc import Iterable, Iterator

from recover_fast.system.limits import MIB
from recover_fast.system.secrets import Finding, SecretSearch
from recover_fast.system.settings import Settings
from recover_fast.system.text import plural

_TIME = r'"time":"([0-9]{4})'
"""The search asks for one, though no time is shown here."""


def warn_of_file(path: str, settings: Settings) -> None:
    for outcome in SecretSearch(_TIME, settings).files([path]).values():
        _warn(path, outcome.findings, settings)


def watched(chunks: Iterable[bytes], settings: Settings) -> Iterator[bytes]:
    """The same chunks of whole lines, and any warning after the last."""
    search, findings, batch = SecretSearch(_TIME, settings), [], bytearray()
    for chunk in chunks:
        yield chunk
        batch += chunk
        if len(batch) >= MIB:
            findings += search.stream([bytes(batch)]).findings
            batch.clear()
    _warn("The pack", findings + search.stream([bytes(batch)]).findings, settings)


def _warn(what: str, findings: list[Finding], settings: Settings) -> None:
    if count := len({finding.digest for finding in findings}):
        settings.warn(
            f"{what} holds {plural(count, 'likely secret')}, unmasked. Before you share or resume "
            "it, see `recover-fast secrets`, or write a masked copy with --redact."
        )
