"""The plain JSONL view of a session, for `grep` and `jq`: where it lies, and when it is made."""

import contextlib
import hashlib
import os
import re
from collections.abc import Iterator
from functools import cached_property

from msgspec import structs

from recover_fast.archiving.healing import starts_with
from recover_fast.clients.keeping import GLOBAL, Role
from recover_fast.sessions.vault.contents import Vault
from recover_fast.sessions.vault.records import Member, Record, Stats
from recover_fast.system import writer
from recover_fast.system.files import current_stamp, sha256_of
from recover_fast.system.settings import Settings

_FORBIDDEN = re.compile('[<>:"/\\\\|?*\x00-\x1f\ud800-\udfff]')
_PART_CHARACTERS = 80
_PART_BYTES = 110
"""Two parts, a hash and a number have to fit into the 255 bytes of a file name."""
_DAMAGED = ".damaged"


class Views:
    def __init__(self, vault: Vault, settings: Settings) -> None:
        self._vault = vault
        self._settings = settings
        self._replaced: list[str] = []

    def path_of(self, record: Record) -> str | None:
        name = record.archive_path_rel
        return os.path.join(self._vault.folder, name) if name else None

    def is_due(self, record: Record, is_wanted: bool) -> bool:
        """Whether it is wanted and was never made, or is missing or known to be damaged."""
        if (path := self.path_of(record)) is None:
            return is_wanted
        stamp = current_stamp(path)
        is_whole = stamp is not None and stamp.size == record.stats.archive_size
        return not is_whole or os.path.exists(path + _DAMAGED)

    def is_damaged(self, record: Record) -> bool:
        """Hashes it, and puts damage on record for the next export."""
        if (path := self.path_of(record)) is None or sha256_of(path) == record.archive_sha256:
            return False
        if os.path.exists(path):
            with contextlib.suppress(OSError):  # A vault on a read-only disk can still be checked.
                writer.append_own(path + _DAMAGED, b"")
        return True

    def placed(self, record: Record, previous: Record | None, *, replaces: bool = True) -> Record:
        """The record with the name of its view: no other view's, unless it `replaces` that."""
        own = previous.archive_path_rel if previous and replaces else None
        stem, number = _stem(record), 1
        while (name := f"{stem}{f'.{number}' if number > 1 else ''}.jsonl") != own:
            if name.casefold() not in self._taken:
                break
            number += 1
        self._taken.add(name.casefold())
        path = os.path.join(self._vault.folder, name)
        return structs.replace(record, archive_path=path, archive_path_rel=name)

    def written(self, record: Record, previous: Record | None) -> Record:
        """Write the view from the store. Raises OSError or ValueError."""
        from recover_fast.archiving.view_lines import header, lines_of

        replaces = previous is not None and self._extends(record, previous)
        record = self.placed(record, previous, replaces=replaces)
        digest, members, size = hashlib.sha256(), [], 0

        def lines() -> Iterator[bytes]:
            yield header(record)
            for member in record.members:
                events = 0
                for line in lines_of(member, self._vault, self._settings):
                    events += 1
                    yield line
                members.append(structs.replace(member, events=events))

        def measured() -> Iterator[bytes]:
            nonlocal size
            for line in lines():
                digest.update(line)
                size += len(line)
                yield line

        path = record.archive_path or ""
        writer.put_own(path, measured())
        writer.remove(path + _DAMAGED)
        if previous and replaces and (old := self.path_of(previous)) and old != path:
            self._replaced += (old, old + _DAMAGED)
        stats = Stats(1 + sum(member.events for member in members), size, members)
        return structs.replace(record, archive_sha256=digest.hexdigest(), stats=stats)

    def remove_replaced(self) -> None:
        """Once the rows that name the new views are on the disk."""
        while self._replaced:
            writer.remove(self._replaced.pop())

    def _extends(self, record: Record, previous: Record) -> bool:
        now = {member.place: member for member in record.members}
        return all(
            old.place in now and self._starts_with(now[old.place], old)
            for old in previous.members
            if old.role is not Role.INDEX
        )

    def _starts_with(self, member: Member, old: Member) -> bool:
        if member.size <= old.size:
            return member.sha256 == old.sha256
        return starts_with(self._vault.store, member, old)

    @cached_property
    def _taken(self) -> set[str]:
        """In one letter case, since the vault may be copied to a disk that knows only one."""
        records = (record for rows in self._vault.history.values() for record in rows)
        return {r.archive_path_rel.casefold() for r in records if r.archive_path_rel}


def _stem(record: Record) -> str:
    parts = [record.project] if record.project and record.project != GLOBAL else []
    parts.append(record.session_id)
    name = "__".join(map(_safe, parts))
    if name != "__".join(parts):
        name += "-" + hashlib.sha256(ascii(record.stable_key).encode()).hexdigest()[:8]
    month = (record.last_activity or record.archived_at).isoformat()[:7]
    return f"{_safe(record.tool)}/{month}/{name}"


def _safe(part: str) -> str:
    part = _FORBIDDEN.sub("_", part)[:_PART_CHARACTERS]
    return part.encode()[:_PART_BYTES].decode(errors="ignore").strip(". ") or "_"
