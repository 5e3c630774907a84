"""Makes one row of two, so that a session keeps what only the earlier one has."""

from datetime import datetime
from typing import Any

from msgspec import structs

from recover_fast.clients.keeping import Keeper, Role
from recover_fast.sessions.vault.records import Member, Record, Stats, Summary

_SQLITE_LOGS = ("-wal", "-shm", "-journal")
"""Beside a later state of its database, SQLite would play an old one back over it."""


def completed(record: Record, earlier: Record, keeper: Keeper) -> Record:
    """With the files and conversations that only an earlier row of the session has."""
    here = {keeper.identity(member.place) for member in record.members}
    paths = set(record.source_paths)
    gone = [
        structs.replace(member, gone=True)
        for member in earlier.members
        if keeper.identity(member.place) not in here
        and member.path not in paths  # The config has given its folder another place.
        and not member.place.endswith(_SQLITE_LOGS)
    ]
    members = sorted([*record.members, *gone], key=main_first)
    listed, places = {s.id for s in record.sessions}, {member.place for member in members}
    unlisted = (s for s in earlier.sessions if s.id not in listed and s.place in places)
    summaries = [*record.sessions, *unlisted]
    if gone:
        record = structs.replace(
            record,
            **listing_of(members),
            aliases=sorted({*record.aliases, *earlier.aliases}),
            needs=sorted({*record.needs, *earlier.needs}),
        )
    return structs.replace(record, started_at=earliest(summaries), sessions=summaries)


def listing_of(members: list[Member]) -> dict[str, Any]:
    """The fields of a record that follow from its members."""
    return {
        "source_paths": [member.path for member in members],
        "total_source_size": sum(member.size for member in members),
        "stats": Stats(1 + sum(member.events for member in members), 0, members),
    }


def main_first(member: Member) -> tuple[bool, str]:
    return member.role is not Role.MAIN, member.place


def earliest(summaries: list[Summary]) -> datetime | None:
    return min((summary.started_at for summary in summaries if summary.started_at), default=None)
