"""Which sessions can be passed over, because their raw bytes leave no room for a match."""

from collections.abc import Sequence
from itertools import chain, compress

from recover_fast.clients import ADAPTERS
from recover_fast.model import Client
from recover_fast.system.native import FileFilter, Query
from recover_fast.system.settings import Settings

Owner = tuple[Client, Sequence[str]]
"""A session's client and the paths of its transcripts."""


def may_match(owners: Sequence[Owner], query: Query, settings: Settings) -> list[bool]:
    """For each session, whether it may hold a match."""
    return passing(owners, FileFilter(query, settings))


def passing(owners: Sequence[Owner], sieve: FileFilter) -> list[bool]:
    """`may_match`, with a filter that may have begun on the files."""
    by_client: dict[Client, list[str]] = {}
    for client, paths in owners:
        by_client.setdefault(client, []).extend(paths)
    text_files: dict[str, Sequence[str] | None] = {}
    for client, own in by_client.items():
        text_files.update(zip(own, ADAPTERS[client].text_files_of(own), strict=True))
    files = list(dict.fromkeys(chain.from_iterable(filter(None, text_files.values()))))
    passed = set(compress(files, sieve.verdicts(files)))
    kept = {path for path, its in text_files.items() if its is None or not passed.isdisjoint(its)}
    return [not kept.isdisjoint(paths) for _, paths in owners]
