"""Which sessions can be passed over, because their raw bytes leave no room for a match."""

from collections.abc import Sequence

from recover_fast.clients import ADAPTERS
from recover_fast.model import Client
from recover_fast.system.native import Query, filter_files
from recover_fast.system.settings import Settings


def may_match(
    owners: Sequence[tuple[Client, Sequence[str]]], query: Query, settings: Settings
) -> list[bool]:
    """For each session, given by its client and files, whether it may hold a match."""
    verdicts = [False] * len(owners)
    wanted_by: dict[str, list[int]] = {}
    for index, (client, paths) in enumerate(owners):
        for path in paths:
            text_files = ADAPTERS[client].text_files(path)
            verdicts[index] |= text_files is None
            for file in text_files or ():
                wanted_by.setdefault(file, []).append(index)
    if wanted_by:
        passes = filter_files(query, list(wanted_by), settings)
        for indexes, passed in zip(wanted_by.values(), passes, strict=True):
            for index in indexes if passed else ():
                verdicts[index] = True
    return verdicts
