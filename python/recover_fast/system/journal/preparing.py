"""Everything that can be done for a plan without altering what a client reads."""

import errno
import hashlib
import os
import stat
from collections import Counter
from functools import partial

from recover_fast.errors import RecoverFastError
from recover_fast.model import Stamp
from recover_fast.system import writer
from recover_fast.system.beside import Checkpoint, begun_beside
from recover_fast.system.files import current_stamp, read_chunks, walk
from recover_fast.system.folders import ancestors
from recover_fast.system.journal import staging
from recover_fast.system.journal.entries import HIDDEN, Change, TailRecord
from recover_fast.system.journal.plan import Action, FileStep, Plan, TailStep, Version
from recover_fast.system.journal.usage import FileUsage
from recover_fast.system.settings import Progress
from recover_fast.system.store import Store, Stored


def changed_error(path: str) -> RecoverFastError:
    return RecoverFastError(
        "file_changed",
        f"{path} changed after it was read, so nothing was changed.",
        "Close the session in its client, then run the command again.",
    )


def require_stamp(path: str, stamp: Stamp) -> None:
    if current_stamp(path) != stamp or not stat.S_ISREG(stamp.mode):
        raise changed_error(path)


def check_plan(plan: Plan, usage: FileUsage) -> None:
    """Refuse unless each file is idle and as it was read, and each new name is free."""
    steps: list[FileStep | TailStep] = [*plan.files, *plan.tails]
    for step in steps:
        if step.stamp:
            usage.refuse_if_used(step.path)
            require_stamp(step.path, step.stamp)
    for move in plan.moves:
        for path in walk(move.path, []) if os.path.isdir(move.path) else [move.path]:
            if not os.path.basename(path).startswith(HIDDEN):
                usage.refuse_if_used(path)
    new = [step.path for step in plan.files if not step.stamp] + [m.target for m in plan.moves]
    claims = Counter([*new, *(step.path for step in plan.files if step.stamp)])
    claims.update({step.path for step in plan.tails})
    taken = [path for path in new if os.path.lexists(path)]
    for path in taken or [path for path, count in claims.items() if count > 1]:
        raise RecoverFastError(
            "output_exists",
            f"{path} already exists, or would be written twice, so nothing was changed.",
            "Move it out of the way if it is not needed: nothing is ever overwritten.",
        )


def with_new_logs(plan: Plan) -> Plan:
    """The plan, with each shared log that is not there yet created instead of added to."""
    given, plan = plan, Plan(plan.command, plan.summary)
    plan.extend(given)
    for path in {step.path for step in plan.tails if not step.stamp}:
        if not os.path.lexists(path):
            lines = [step.data for step in plan.tails if step.path == path]
            plan.tails = [step for step in plan.tails if step.path != path]
            plan.files.append(FileStep(path, None, lines.copy, shared=True))
    return plan


def missing_folders(plan: Plan) -> list[str]:
    """The folders that the plan has to make, each after its parent."""
    targets = {move.target for move in plan.moves}
    needed = {os.path.dirname(path) for path in (*targets, *(step.path for step in plan.files))}
    above = {folder for path in (*needed, *plan.new_folders) for folder in ancestors(path)}
    return sorted(f for f in above if not os.path.lexists(f) and targets.isdisjoint(ancestors(f)))


def stage_files(plan: Plan, change: Change, store: str, progress: Progress | None) -> None:
    """Write each new file under its hidden name, save each original, and read both back."""
    for folder in change.new_folders:
        writer.make_folder(folder)
        staging.give_to_owner(folder)
    # What an undo replaces can be made again by the command that it takes back.
    unsaved = [] if change.undoes else [s for s in plan.files if s.stamp and not s.kept]
    with begun_beside(partial(_save, unsaved, store, progress)) as saving:

        def tell(done: int) -> None:
            if progress and saving.done():
                progress(done, len(plan.files), 0)

        staging.write_all(plan.files, change, tell)
        saved = saving.result()
    for step, record in zip(plan.files, change.files, strict=True):
        if step.kept and step.stamp:
            record.before = Version(step.kept.sha256, step.stamp.size)
            record.store = step.kept.store
        else:
            record.before = saved.get(step.path)


def _save(
    steps: list[FileStep], folder: str, progress: Progress | None, checkpoint: Checkpoint
) -> dict[str, Version]:
    def go_on(files_done: int, files: int, bytes_read: int) -> None:
        checkpoint()
        if progress:
            progress(files_done, files, bytes_read)

    if not steps:
        return {}
    store, paths = Store(folder, quick=True), [step.path for step in steps]
    for _ in range(2):  # Reading back marks what is damaged, so a second try stores it anew.
        go_on(0, len(paths), 0)
        saved = {}
        for step, result in zip(steps, store.add_files(paths, go_on), strict=True):
            if not isinstance(result, Stored):
                raise changed_error(step.path) if result.changed else result.as_error(step.path)
            if result.stamp != step.stamp:
                raise changed_error(step.path)
            saved[step.path] = Version(result.sha256, result.size)
        if store.matches([saved[path].sha256 for path in paths], paths):
            return saved
    raise OSError(errno.EIO, "The saved copy does not read back", folder)


def version_of(path: str) -> Version:
    digest, size = hashlib.sha256(), os.lstat(path).st_size
    for chunk in read_chunks(path, size):
        digest.update(chunk)
    return Version(digest.hexdigest(), size)


def read_from(path: str, offset: int, length: int) -> bytes:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
    try:
        return os.pread(descriptor, length, offset)
    finally:
        os.close(descriptor)


def tail_records(steps: list[TailStep]) -> list[TailRecord]:
    """One record a file, however many steps add to it."""
    by_path: dict[str, list[TailStep]] = {}
    for step in steps:
        by_path.setdefault(step.path, []).append(step)
    records = []
    for path, (first, *rest) in by_path.items():
        status, data = os.lstat(path), b"".join(step.data for step in (first, *rest))
        if first.stamp:
            require_stamp(path, first.stamp)
        offset = status.st_size
        if first.action is Action.TRUNCATE:
            offset -= len(data)
        elif offset and read_from(path, offset - 1, 1) != b"\n":
            data = b"\n" + data
        shared = first.stamp is None
        records.append(TailRecord(path, first.action, offset, data, shared, status.st_mtime_ns))
    return records
