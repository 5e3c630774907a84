"""Puts what a target wrote on the disk: checked first, and all at once or not at all."""

import os
from collections.abc import Callable
from datetime import UTC, datetime

from msgspec import Struct, structs

from recover_fast.clients.common.violations import Fingerprint
from recover_fast.clients.writing import NativeTarget, Target
from recover_fast.errors import RecoverFastError, reason_of
from recover_fast.system.files import read_chunks, stamp_of
from recover_fast.system.folds import Facts
from recover_fast.system.journal import Plan
from recover_fast.system.journal.plan import Chunks
from recover_fast.system.native import scan_files
from recover_fast.system.settings import Settings
from recover_fast.system.writer import unused_name


class Registered(Struct, frozen=True):
    store: str
    path: str


def backup_name(path: str) -> str:
    return unused_name(f"{path}.backup-{datetime.now(UTC):%Y%m%d%H%M%S}")


def add_file(
    plan: Plan, path: str, chunks: Chunks, check: Callable[[str], None] | None, backup: str | None
) -> None:
    """With `backup`, the file is there already, and its bytes are first copied to that name."""
    if backup is None:
        plan.create(path, chunks, check=check)
    else:
        stamp = stamp_of(os.lstat(path))
        plan.create(backup, lambda: read_chunks(path, stamp.size))
        plan.rewrite(path, stamp, chunks, check=check)


def session_plan(target: Target, chunks: Chunks, backup: str | None, command: str) -> Plan:
    plan = Plan(command, f"1 session into {target.name}")
    if isinstance(target, NativeTarget):
        add_file(plan, target.path, chunks, lambda path: _verify(target, path), backup)
        if backup:
            target.prepare_overwrite(plan, target.path)
    else:
        add_file(plan, target.path, chunks, None, backup)
    return plan


def register(target: Target, plan: Plan, store: str, settings: Settings) -> list[Registered]:
    """Plan the entry in one of the target's stores. A store that cannot be read costs a warning."""
    assert isinstance(target, NativeTarget)
    entry = Plan(plan.command)
    try:
        path = target.registrations()[store](entry)
        if any(os.path.lexists(step.path) and not _is_plain(step.path) for step in entry.tails):
            raise ValueError(f"{path} is not a plain file")
    except (OSError, ValueError) as error:
        warn_unregistered(target, store, reason_of(error), settings)
        return []
    plan.extend(entry)
    return [Registered(store, path)] if path else []


def _is_plain(path: str) -> bool:
    return os.path.isfile(path) and not os.path.islink(path)


def warn_unregistered(target: Target, store: str, reason: str, settings: Settings) -> None:
    settings.warn(
        f"The session could not be added to {target.name}'s {store} ({reason.rstrip('.')}). It"
        f" resumes by its id; `recover-fast check {target.heading.id}` tells if it is listed."
    )


def past_limit(subject: str, limit: str) -> RecoverFastError:
    return RecoverFastError(
        "limit_passed",
        f"{subject} would be past {limit}, and could not be read again, so nothing was written.",
        "Raise that limit in the config file, or try `handoff`.",
    )


def _verify(target: NativeTarget, path: str) -> None:
    entries, troubles = Fingerprint(), list[str]()
    settings = structs.replace(target.settings, on_warning=troubles.append)
    violation = next(target.read_back(path, entries, settings), None)
    is_faulty = violation or entries.value != target.written.value
    if is_faulty or troubles:
        ((reading, _),) = scan_files([path], Facts, settings)
        if reading.faults and (limit := reading.faults.limit_passed):
            raise past_limit("The new session", limit)
    if is_faulty:
        problem = "does not read back as it was written"
        if violation:
            place = f"record {violation.record}, {violation.path or '/'}"
            problem = f"breaks a rule of {target.name} ({violation.code} at {place})"
        raise RecoverFastError(
            "validation_failed",
            f"The new session {problem}, so nothing was written.",
            "This is a fault in recover-fast: please report it. Meanwhile, try `handoff`.",
        )
