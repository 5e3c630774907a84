"""Takes each session's rows and entries out of the files that many sessions share."""

import contextlib
import hashlib
import os
import time
import zlib

import msgspec
from msgspec import Struct

from recover_fast.archiving.drafting import Draft
from recover_fast.archiving.gathering import Sources
from recover_fast.archiving.results import why
from recover_fast.clients.common import extracts
from recover_fast.clients.keeping import Role
from recover_fast.model import Stamp
from recover_fast.sessions.vault.contents import Vault
from recover_fast.system import writer
from recover_fast.system.files import current_stamp, read_regular
from recover_fast.system.limits import GIB
from recover_fast.system.native import VERSION
from recover_fast.system.settings import Settings
from recover_fast.system.sqlite import DatabaseChangedError

_WAITING_BYTES = 32 << 20
_MEMOS_KEPT = 16
_SETTLED_NANOSECONDS = 60 * 1_000_000_000
"""A commit shows only some time after its last write, and clocks can be coarse."""


class _Taken(Struct, frozen=True, array_like=True, gc=False):
    sha256: str
    side_files: list[str]


class _Memo(Struct, array_like=True):
    """What a database gave when it had these stamps. Only ever a saving: the vault must agree."""

    stamps: list[Stamp | None]
    sessions: dict[str, _Taken]


class Extraction:
    def __init__(self, vault: Vault, sources: Sources, settings: Settings, apply: bool) -> None:
        self._vault, self._sources, self._settings, self._apply = vault, sources, settings, apply
        self._waiting: list[bytes] = []
        self._waiting_bytes = 0
        self._new_bytes = 0

    def run(self, drafts: list[Draft]) -> int:
        """Add the rows to their drafts. Returns how many bytes were new to the store."""
        by_path: dict[str, list[Draft]] = {}
        for draft in drafts:
            for path in draft.parcel.extracts:
                by_path.setdefault(path, []).append(draft)
        known, memos = self._load_memos(), {}
        for path, owners in by_path.items():
            stamps = [current_stamp(os.path.realpath(path) + end) for end in ("", "-wal")]
            is_settled = _is_settled(stamps)
            memo = known.get(path)
            taken = dict(memo.sessions) if memo and memo.stamps == stamps else {}
            unread = [draft for draft in owners if not self._reuse(draft, path, taken)]
            try:
                taken |= self._read(path, unread) if unread else {}
            except (OSError, ValueError) as error:
                for draft in unread:
                    self._do_without(draft, path, error)
            if taken and is_settled:
                memos[path] = _Memo(stamps, taken)
        if self._apply and known | memos != known:
            self._save_memos({p: m for p, m in known.items() if os.path.exists(p)} | memos)
        return self._new_bytes

    def _reuse(self, draft: Draft, path: str, taken: dict[str, _Taken]) -> bool:
        last, previous = taken.get(draft.parcel.key), draft.previous
        if not last or not previous or self._vault.store.missing([last.sha256]):
            return False
        for member in previous.members:
            if (member.path, member.sha256) == (path, last.sha256):
                draft.add_rows(path, member.size, member.events, member.sha256)
                _add_side_files(draft, last.side_files)
                return True
        return False

    def _read(self, path: str, owners: list[Draft]) -> dict[str, _Taken]:
        """The file is opened once, so that all these sessions come from one snapshot."""
        import sqlite3

        tables = {table for draft in owners for table in draft.parcel.extracts[path].tables}
        taken = {}
        self._waiting, self._waiting_bytes = [], 0
        with extracts.opened(path, tables) as shared:
            for draft in owners:
                extract = draft.parcel.extracts[path]
                try:
                    data = extracts.encode(extract.select(shared))
                except (ValueError, sqlite3.Error) as error:
                    self._do_without(draft, path, error)
                    continue
                if data:
                    rows = self._take(draft, path, data)
                    # Which entries list a session can depend on other files, and they are small.
                    if extract.role is not Role.INDEX:
                        taken[draft.parcel.key] = rows
        self._store_waiting()
        return taken

    def _take(self, draft: Draft, path: str, data: bytes) -> _Taken:
        sha256 = hashlib.sha256(data).hexdigest()
        draft.add_rows(path, len(data), data.count(b"\n"), sha256)
        side_files = sorted(self._sources.keepers[draft.parcel.client].mentioned(path, data))
        _add_side_files(draft, side_files)
        if self._vault.store.missing([sha256]):
            draft.has_new_rows = True
            self._waiting.append(data)
            self._waiting_bytes += len(data)
        if self._waiting_bytes > _WAITING_BYTES:
            self._store_waiting()
        return _Taken(sha256, side_files)

    def _store_waiting(self) -> None:
        if self._waiting and self._apply:
            self._new_bytes += sum(r.new_bytes for r in self._vault.store.add_bytes(self._waiting))
        self._waiting, self._waiting_bytes = [], 0

    def _do_without(self, draft: Draft, path: str, error: Exception) -> None:
        """A session is archived even if the index that lists it cannot be read."""
        draft.members.pop(path, None)
        reason = why(error) if isinstance(error, OSError) else f"{path} is damaged"
        if draft.parcel.extracts[path].role is Role.INDEX:
            self._settings.warn(f"{reason}; its entries were not archived")
        else:
            draft.fail(reason, is_busy=isinstance(error, DatabaseChangedError))

    def _memo_file(self) -> str | None:
        folder, key = self._settings.cache_folder, zlib.crc32(os.fsencode(self._vault.folder))
        return folder and os.path.join(folder, "rows", f"{VERSION}-{key:08x}")

    def _load_memos(self) -> dict[str, _Memo]:
        with contextlib.suppress(OSError, ValueError):
            if file := self._memo_file():
                return msgspec.msgpack.decode(read_regular(file, GIB).data, type=dict[str, _Memo])
        return {}

    def _save_memos(self, memos: dict[str, _Memo]) -> None:
        with contextlib.suppress(OSError, ValueError, OverflowError):
            if file := self._memo_file():
                data = msgspec.msgpack.encode(memos)
                writer.replace_disposable(file, [data], keep_newest=_MEMOS_KEPT)


def _is_settled(stamps: list[Stamp | None]) -> bool:
    long_ago = time.time_ns() - _SETTLED_NANOSECONDS
    return all(stamp.ctime_ns < long_ago for stamp in stamps if stamp)


def _add_side_files(draft: Draft, paths: list[str]) -> None:
    for path in paths:
        if os.path.realpath(path) == path:
            draft.parcel.add_if_there(path, Role.EXTRA, deletable=False)
