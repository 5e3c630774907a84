"""The changes that were made: listing them, planning their reversal, and forgetting them."""

import os
from collections.abc import Collection, Iterator
from functools import cache

from recover_fast.errors import RecoverFastError
from recover_fast.system import writer
from recover_fast.system.files import current_stamp
from recover_fast.system.journal import rows
from recover_fast.system.journal.entries import (
    Change,
    FileRecord,
    Journal,
    RowRecord,
    TailRecord,
    read_change,
)
from recover_fast.system.journal.plan import Action, Chunks, Plan, TailStep
from recover_fast.system.journal.preparing import read_from, version_of
from recover_fast.system.settings import Settings
from recover_fast.system.sqlite import open_read_only
from recover_fast.system.store import Store


def all_changes(settings: Settings | None = None) -> list[Change]:
    """Oldest first, undos too. With `settings` a bad entry is a warning, and without a refusal."""
    changes = []
    for path in Journal().entries():
        try:
            changes.append(read_change(path))
        except RecoverFastError as error:
            if settings is None:
                raise
            settings.warn(str(error))
    return changes


class Originals:
    """The bytes that files had before a change."""

    def __init__(self) -> None:
        self._own = Journal().store
        self._open = cache(Store)

    def of(self, record: FileRecord) -> Chunks | None:
        if (before := record.before) is None:
            return None
        folder = record.store or self._own

        def chunks() -> Iterator[bytes]:
            try:
                yield from self._open(folder).read(before.sha256)
            except OSError as error:
                hint = "Restore that folder from a backup, or connect its disk."
                if record.store:
                    hint += " `recover-fast archive restore` also reads your other vaults."
                raise RecoverFastError(
                    "original_unavailable",
                    f"The saved copy of {record.path} in {folder} is damaged or missing.",
                    hint,
                ) from error

        return chunks


def reversal(change: Change, settings: Settings) -> Plan:
    """Refuses if anything that the change left has been altered since."""
    plan, originals = Plan("undo", change.summary), Originals()
    paths = change.after_moves([record.path for record in change.files])
    for record, path in zip(change.files, paths, strict=True):
        stamp, original = current_stamp(path), originals.of(record)
        if stamp is None:
            if original and record.before and record.after is None:
                plan.bring_back(path, record.before, original)
            elif original:
                raise altered_error(change, f"{path} is gone")
        elif record.after is None and version_of(path) == record.before:
            continue  # It has been restored by other means.
        elif (
            not record.after or stamp.size != record.after.size or version_of(path) != record.after
        ):
            _refuse_unless_shared(change, path, record.shared, settings)
        elif original and record.before:
            plan.bring_back(path, record.before, original, over=stamp)
        else:
            plan.delete(path, stamp)
    paths = change.after_moves([tail.path for tail in change.tails])
    for tail, path in zip(change.tails, paths, strict=True):
        _reverse_tail(plan, change, tail, path, settings)
    _reverse_moves(plan, change)
    _reverse_rows(plan, change)
    plan.new_folders += change.after_moves(change.spent_folders)
    plan.spent_folders += change.after_moves(change.new_folders)
    return plan


def altered_error(change: Change, what: str) -> RecoverFastError:
    has_originals = any(record.before for record in change.files)
    copies = f"`recover-fast undo {change.id} --output DIR` writes the originals to a new folder."
    return RecoverFastError(
        "changed_since",
        f"Change {change.id} cannot be undone without losing newer work: {what}.",
        f"If a later change did that, undo it first. {copies if has_originals else ''}".strip(),
    )


def _refuse_unless_shared(change: Change, path: str, shared: bool, settings: Settings) -> None:
    if not shared:
        raise altered_error(change, f"{path} has been written since")
    settings.warn(f"{path} has been written since, so the lines that were added to it stay.")


def _reverse_tail(
    plan: Plan, change: Change, tail: TailRecord, path: str, settings: Settings
) -> None:
    stamp = current_stamp(path)
    if stamp and read_from(path, tail.offset, len(tail.data) + 1) == tail.data:
        plan.tails.append(
            TailStep(Action.TRUNCATE, path, None if tail.shared else stamp, tail.data)
        )
    elif stamp:
        _refuse_unless_shared(change, path, tail.shared, settings)


def _reverse_moves(plan: Plan, change: Change) -> None:
    for move in reversed(change.moves):
        if not os.path.lexists(move.target):
            raise altered_error(change, f"{move.target} is gone")
        if os.path.lexists(move.path):
            raise altered_error(change, f"there is a new {move.path}")
        plan.move(move.target, move.path)


def _reverse_rows(plan: Plan, change: Change) -> None:
    by_database: dict[str, list[RowRecord]] = {}
    for record in change.rows:
        by_database.setdefault(record.database, []).append(record)
    for path, records in by_database.items():
        if not os.path.exists(path):
            continue  # The client makes a new one from its files.
        latest = {(record.table, *record.key.items()): record for record in records}
        try:
            with open_read_only(path, tables={record.table for record in records}) as database:
                if any(rows.has_moved_on(database, record) for record in latest.values()):
                    raise altered_error(change, f"its rows in {path} have been changed since")
        except ValueError as error:
            raise altered_error(change, f"{path} cannot be read ({error})") from error
        plan.rows += [step for record in reversed(records) for step in rows.reversal(record)]


def forget(ids: Collection[str]) -> None:
    """Delete these entries and their undos, and every original that no other entry needs."""
    journal = Journal()
    with journal.locked():
        changes, needed = all_changes(), []
        if (phase := journal.phase()) is not None:
            changes.append(journal.under_way(phase))
        # Oldest first, so that a kill cannot leave a change that has lost the record of its undo.
        for change in changes:
            if change.id in ids or change.undoes in ids:
                writer.remove(journal.path_of(change))
                writer.sync_parents(journal.path_of(change))
            else:
                needed += [r.before.sha256 for r in change.files if r.before and not r.store]
        Store(journal.store).keep_only(needed)
