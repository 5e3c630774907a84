"""Lists a project's files without opening any."""

import os
import stat
from collections import Counter
from collections.abc import Collection, Iterator
from itertools import islice
from operator import attrgetter

from msgspec import Struct

from recover_fast.recovery.bundle.findings import InventoryStats
from recover_fast.recovery.bundle.private import FilePath, InventoryRow
from recover_fast.recovery.bundle.terms import EntryKind, aliases
from recover_fast.recovery.family import Family

WITHHELD = "[SENSITIVE_FILENAME_WITHHELD]"

_SKIPPED_FOLDERS = frozenset(
    {".hg", ".svn", "node_modules", "__pycache__", ".venv", "venv", "dist", "build", ".cache"}
)
_SENSITIVE_NAMES = frozenset(
    {
        ".env",
        ".npmrc",
        ".pypirc",
        "credentials.json",
        "service-account.json",
        "id_rsa",
        "id_ed25519",
    }
)
_KINDS = {stat.S_IFREG: EntryKind.FILE, stat.S_IFLNK: EntryKind.SYMLINK}


class Inventory(Struct, frozen=True):
    rows: list[InventoryRow]
    paths: list[FilePath]
    stats: InventoryStats
    capped: bool


def take_inventory(family: Family, limit: int) -> Inventory:
    unreadable: list[str] = []
    worktrees = family.worktree_ids
    entries = (
        (worktree_id, *entry)
        for root, worktree_id in worktrees.items()
        for entry in _entries(root, worktrees, unreadable)
    )
    listed = list(islice(entries, limit))
    rows, paths = [], []
    for name, (worktree, path, size, mtime_ns, mode) in zip(
        aliases("F", len(listed)), listed, strict=True
    ):
        kind = _KINDS.get(stat.S_IFMT(mode), EntryKind.SPECIAL)
        sensitive = _is_sensitive(path.rpartition("/")[2].lower())
        permissions = f"{stat.S_IMODE(mode):04o}"
        rows.append(InventoryRow(name, worktree, kind, size, mtime_ns, permissions, sensitive))
        paths.append(FilePath(name, WITHHELD if sensitive else path))
    return Inventory(rows, paths, count_entries(rows, len(unreadable)), any(entries))


def count_entries(rows: list[InventoryRow], read_errors: int) -> InventoryStats:
    kinds = Counter(map(attrgetter("kind"), rows))
    return InventoryStats(read_errors, kinds[EntryKind.SPECIAL], kinds[EntryKind.SYMLINK])


def _is_sensitive(name: str) -> bool:
    return name in _SENSITIVE_NAMES or name.startswith(".env.")


def _entries(
    root: str, worktrees: Collection[str], unreadable: list[str]
) -> Iterator[tuple[str, int, int, int]]:
    """Each entry's relative path, size, time and mode. A nested worktree is listed apart."""
    folders = [(root, "")]
    while folders:
        folder, prefix = folders.pop()
        try:
            with os.scandir(folder) as listing:
                entries = sorted(listing, key=attrgetter("name"))
        except OSError:
            unreadable.append(folder)
            continue
        inner = []
        for entry in entries:
            if entry.name == ".git":
                continue
            try:
                if not entry.is_dir(follow_symlinks=False):
                    status = entry.stat(follow_symlinks=False)
                    yield prefix + entry.name, status.st_size, status.st_mtime_ns, status.st_mode
                elif entry.name not in _SKIPPED_FOLDERS and entry.path not in worktrees:
                    inner.append((entry.path, f"{prefix}{entry.name}/"))
            except OSError:
                unreadable.append(entry.path)
        folders += reversed(inner)
