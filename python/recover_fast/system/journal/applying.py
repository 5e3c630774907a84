"""Carrying a plan out, and putting things right after one that was cut short.

All that takes time or space happens first, under hidden names. What the clients read then changes
in one burst of renames, while the old files keep a second name, so that going back needs no space.
"""

import contextlib
import os
import time
from collections.abc import Callable

from msgspec import structs

from recover_fast.errors import RecoverFastError, refusing_os_errors
from recover_fast.system import writer
from recover_fast.system.files import current_stamp
from recover_fast.system.journal import preparing
from recover_fast.system.journal.entries import (
    Change,
    FileRecord,
    Journal,
    MoveRecord,
    Phase,
    TailRecord,
)
from recover_fast.system.journal.plan import Action, FileStep, Plan
from recover_fast.system.journal.preparing import changed_error, read_from, version_of
from recover_fast.system.journal.rows import Transactions
from recover_fast.system.journal.usage import FileUsage
from recover_fast.system.settings import Settings
from recover_fast.system.signals import uninterrupted


def apply(
    plan: Plan, settings: Settings, usage: Callable[[], FileUsage], *, undoes: str | None = None
) -> Change:
    """Make all of the plan's steps, or raise RecoverFastError having made none."""
    journal = Journal()
    with refusing_os_errors(), journal.locked():
        _settle_and_tell(journal, settings)
        plan = preparing.with_new_logs(plan)
        preparing.check_plan(plan, usage())
        change = _outline(plan, undoes)
        try:
            journal.record(change, Phase.PREPARING)
            preparing.stage_files(plan, change, journal.store, settings.progress)
            preparing.check_plan(plan, usage())  # Staging may have taken minutes.
            _make(plan, change, journal)
        except BaseException:
            with contextlib.suppress(OSError, RecoverFastError):  # The next run tries again.
                _settle(journal)
            raise
        with contextlib.suppress(OSError):  # Likewise.
            _finish(change, journal)
        return change


def settle(settings: Settings) -> None:
    """Complete or take back a change that was cut short, and say which through a warning."""
    journal = Journal()
    if journal.phase() is None:
        return
    # If it is locked, the change is still under way.
    with refusing_os_errors(), contextlib.suppress(BlockingIOError), journal.locked(wait=False):
        _settle_and_tell(journal, settings)


def _outline(plan: Plan, undoes: str | None) -> Change:
    return Change(
        id=os.urandom(4).hex(),
        time_ns=time.time_ns() // 1000 * 1000,  # Not every disk keeps nanoseconds.
        command=plan.command,
        summary=plan.summary,
        undoes=undoes,
        files=[FileRecord(step.path, step.action, shared=step.shared) for step in plan.files],
        moves=[MoveRecord(m.path, m.target, os.lstat(m.path).st_ino) for m in plan.moves],
        new_folders=preparing.missing_folders(plan),
        spent_folders=sorted(filter(os.path.isdir, set(plan.spent_folders)), reverse=True),
    )


def _make(plan: Plan, change: Change, journal: Journal) -> None:
    with Transactions() as transactions:
        change.rows = [transactions.run(step) for step in plan.rows]
        change.tails = preparing.tail_records(plan.tails)
        journal.record(change, Phase.APPLYING)
        for index, step in enumerate(plan.files):
            _swap(step, change.beside(index, "new"), change.beside(index, "old"))
        writer.sync_parents(*change.new_folders, *(step.path for step in plan.files))
        for tail in change.tails:
            _set_tail(tail, tail.action is Action.APPEND, change.time_ns)
        for move in change.moves:
            _move(move.path, move.target)
        transactions.commit()
    journal.commit()


def _swap(step: FileStep, new: str, old: str) -> None:
    if step.stamp is None:
        writer.rename_new(new, step.path, synced=False)
        return
    preparing.require_stamp(step.path, step.stamp)
    if step.chunks is None:
        writer.rename_over(step.path, old)
    else:
        writer.swap_in(new, step.path, old)
    status = os.lstat(old)
    if (status.st_size, status.st_mtime_ns) != (step.stamp.size, step.stamp.mtime_ns):
        raise changed_error(step.path)


def _set_tail(tail: TailRecord, present: bool, mtime_ns: int) -> None:
    with writer.open_at_end(tail.path) as file:
        if not present and file.tell() > tail.offset + len(tail.data):
            raise changed_error(tail.path)
        if present:
            file.write(tail.data)
            file.flush()
        else:
            file.truncate(tail.offset)
        os.utime(file.fileno(), ns=(mtime_ns, mtime_ns))
        writer.sync(file.fileno())


def _move(path: str, target: str) -> None:
    writer.rename_new(path, target)
    if os.path.lexists(path) and os.path.samestat(os.lstat(path), os.lstat(target)):
        writer.remove(path)
    writer.sync_parents(path, target)


@uninterrupted()
def _finish(change: Change, journal: Journal) -> None:
    hidden = [change.beside(i, end) for i in range(len(change.files)) for end in ("new", "old")]
    for path in change.after_moves(hidden):
        writer.remove(path)
    writer.discard_if_empty(*change.after_moves(change.spent_folders))
    journal.close(change)


def _settle_and_tell(journal: Journal, settings: Settings) -> None:
    if outcome := _settle(journal):
        settings.warn(outcome)


@uninterrupted()
def _settle(journal: Journal) -> str | None:
    phase = journal.phase()
    if phase is None:
        return None
    change = journal.under_way(phase)
    subject = f"An earlier {change.command} was interrupted"
    if phase is Phase.FINISHING:
        _finish(change, journal)
        return f"{subject} after it had made its change ({change.id}), which stands."
    used = _take_back(change) if phase is Phase.APPLYING else []
    for index in range(len(change.files)):
        writer.remove(change.beside(index, "new"))
    writer.discard_if_empty(*reversed(change.new_folders))
    journal.abandon()
    if used:
        return f"{subject}, and was taken back, except that {'; '.join(used)}."
    return f"{subject}. Everything is as it was before it; run it again."


def _take_back(change: Change) -> list[str]:
    """Safe to repeat. Returns, in words, what had to stay because a client has written to it."""
    change.moves = [move for move in reversed(change.moves) if not _move_back(move)][::-1]
    left: list[str | None] = [f"{m.target} stays, as there is a new {m.path}" for m in change.moves]
    paths = change.after_moves([record.path for record in change.files])
    for record, path in zip(change.files, paths, strict=True):
        record.path = path
    left += [_restore_tail(tail) for tail in change.tails if os.path.exists(tail.path)]
    left += [_restore_file(change, index) for index in range(len(change.files))]
    writer.sync_parents(*filter(os.path.exists, paths))
    with Transactions() as transactions:
        transactions.take_back([row for row in change.rows if os.path.exists(row.database)])
        transactions.commit()
    return list(filter(None, left))


def _move_back(move: MoveRecord) -> bool:
    """False if it was made and cannot be reversed."""
    here, there = current_stamp(move.path), current_stamp(move.target)
    if there and not here:
        _move(move.target, move.path)
    elif there and here and there.inode == move.inode:
        if here.inode != move.inode:
            return False
        writer.remove(move.target)  # Linked, and not yet unlinked.
    return True


def _restore_tail(tail: TailRecord) -> str | None:
    found = read_from(tail.path, tail.offset, len(tail.data) + 1)
    if tail.action is Action.TRUNCATE:
        if tail.data.startswith(found):
            _set_tail(structs.replace(tail, data=tail.data[len(found) :]), True, tail.mtime_ns)
    elif found and tail.data.startswith(found):
        _set_tail(tail, False, tail.mtime_ns)
    elif found.startswith(tail.data):
        return f"{tail.path} has been written since and keeps the added lines"
    return None


def _restore_file(change: Change, index: int) -> str | None:
    record, old = change.files[index], change.beside(index, "old")
    path, waiting = record.path, current_stamp(old)
    if record.action is Action.CREATE:
        if os.path.lexists(path) and version_of(path) == record.after:
            writer.remove(path)
        return f"{path} has been written since and stays" if os.path.lexists(path) else None
    if waiting is None:
        return None
    now = current_stamp(path)
    if now and now.inode == waiting.inode:
        writer.remove(old)
    elif now is None or version_of(path) == record.after:
        writer.rename_over(old, path)
    else:
        aside = f"{path}.before-{change.id}"
        writer.rename_over(old, aside)
        return f"{path} has been written since and stays, with its earlier bytes in {aside}"
    return None
