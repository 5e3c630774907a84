"""Stores again what the vault has only in a damaged pack, or only as the start of a later file."""

import contextlib
import hashlib
import os
from collections.abc import Iterator

from recover_fast.sessions.vault.contents import Vault
from recover_fast.sessions.vault.records import Member
from recover_fast.system.store import Store
from recover_fast.system.writer import Scratch

_STAGED_BYTES = 256 << 20


def heal_from_within(vault: Vault) -> None:
    """For the holder of the lock, once the originals are stored. Raises OSError."""
    hashes = {m.sha256 for rows in vault.history.values() for row in rows for m in row.members}
    missing = set(vault.store.missing(list(hashes)))
    if not missing:
        return
    scratch, staged, size = Scratch(), [], 0
    for member, holder in _candidates(vault, missing):
        with contextlib.suppress(OSError):  # Then it is lost, and `verify` goes on naming it.
            if member.sha256 in missing and starts_with(vault.store, holder, member):
                scratch.write(member.sha256, _start_of(vault.store, holder, member.size))
                missing.remove(member.sha256)
                staged.append(os.path.join(scratch.path, member.sha256))
                size += member.size
        if size > _STAGED_BYTES:
            vault.store.add_files(staged)
            scratch, staged, size = Scratch(), [], 0
    if staged:
        vault.store.add_files(staged)


def starts_with(store: Store, holder: Member, member: Member) -> bool:
    """Reads the holder's bytes. Raises OSError."""
    if holder.size < member.size:
        return False
    digest = hashlib.sha256()
    for piece in _start_of(store, holder, member.size):
        digest.update(piece)
    return digest.hexdigest() == member.sha256


def _candidates(vault: Vault, missing: set[str]) -> Iterator[tuple[Member, Member]]:
    """Each missing file with one that may start with it: itself, then its latest version."""
    for rows in vault.history.values():
        latest = {member.place: member for member in rows[-1].members}
        members = {m.sha256: m for row in rows for m in row.members if m.sha256 in missing}
        for member in members.values():
            yield member, member
            if (holder := latest.get(member.place, member)).size > member.size:
                yield member, holder


def _start_of(store: Store, member: Member, left: int) -> Iterator[bytes]:
    for piece in store.read(member.sha256):
        yield piece[:left]
        if (left := left - len(piece)) <= 0:
            return
