"""Reads the whole vault back, and says what any damage costs."""

import os

from recover_fast.archiving import access
from recover_fast.archiving.results import Damaged, Verified
from recover_fast.archiving.view import Views
from recover_fast.clients.common.places import Places
from recover_fast.sessions.vault.contents import Vault
from recover_fast.sessions.vault.records import Format, Member
from recover_fast.system.files import sha256_of
from recover_fast.system.settings import Settings
from recover_fast.system.text import plural


def verify_archive(*, settings: Settings | None = None) -> Verified:
    """Hash every version of every session. Damage is put on record for the next export to heal."""
    settings = settings or Settings.load()
    vault = access.existing_vault(settings.without_warnings())
    sizes = {m.sha256: m.size for record in vault.manifest.records for m in record.members}
    lost = set(vault.store.damaged(list(sizes), settings.progress))
    shaky = set(vault.store.missing(list(sizes))) - lost
    views, places, damaged, versions = Views(vault, settings), Places(settings), [], 0

    def survives(member: Member, is_current: bool) -> bool:
        path = places.path_of(member.place)
        if member.format is Format.ROWS:
            return is_current and os.path.isfile(path)
        return sha256_of(path, member.size) == member.sha256

    for key in vault.history:
        records = vault.versions(key)
        versions += len(records)
        for number, record in enumerate(records, 1):
            members = [member for member in record.members if member.sha256 in lost]
            files, is_current = [member.path for member in members], record is records[-1]
            if is_current and views.is_damaged(record):
                files.append(views.path_of(record) or "")
            if files:
                healable = all(survives(member, is_current) for member in members)
                damaged.append(Damaged(key, number, is_current, files, healable))
    problems = _index_problems(vault)
    if shaky:
        problems.append(f"{plural(len(shaky), 'file')} can still be read, but from a damaged file.")
    return Verified(
        ok=not (damaged or problems),
        vault=vault.folder,
        sessions=len(vault.history),
        versions=versions,
        bytes=sum(sizes.values()),
        damaged=damaged,
        problems=problems,
    )


def _index_problems(vault: Vault) -> list[str]:
    manifest = vault.manifest
    problems = [f"{path} is damaged or missing." for path in manifest.bad_copies()]
    if manifest.bad_lines:
        problems.append(f"{manifest.path} has {plural(manifest.bad_lines, 'damaged line')}.")
    if manifest.rows_from_copies:
        rows = plural(manifest.rows_from_copies, "row")
        problems.append(f"{manifest.path} lacks {rows}; the second copy is used.")
    if manifest.lost_rows:
        problems.append(f"Neither copy of {plural(manifest.lost_rows, 'row')} can be read.")
    return problems
