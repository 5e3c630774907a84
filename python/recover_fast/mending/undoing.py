"""Taking back, listing and forgetting the changes that recover-fast has made."""

import os
from datetime import datetime

from msgspec import Struct, structs

from recover_fast.clients.abilities import Ability, clients_with
from recover_fast.clients.rewriting import rewriter_for
from recover_fast.errors import RecoverFastError, refusing_os_errors
from recover_fast.sessions.changes import Usage, settle
from recover_fast.system import writer
from recover_fast.system.files import StrPath, current_stamp, walk
from recover_fast.system.journal import Change, Shown, applying, history
from recover_fast.system.journal.entries import Journal
from recover_fast.system.journal.preparing import check_plan
from recover_fast.system.settings import Settings


class PastChange(Struct, frozen=True):
    id: str
    time: datetime
    command: str
    summary: str
    undone: bool
    original_bytes: int
    """Of the files that it replaced or deleted, before compression."""


class Changes(Struct, frozen=True):
    changes: list[PastChange]
    """Newest first."""
    journal: str
    journal_bytes: int


class Undoing(Struct, frozen=True):
    change: PastChange
    steps: list[Shown]
    applied: bool


class Forgetting(Struct, frozen=True):
    changes: list[PastChange]
    applied: bool
    freed_bytes: int


def list_changes(*, settings: Settings | None = None) -> Changes:
    """The changes that the journal holds."""
    settings = settings or Settings.load()
    settle(settings)
    return Changes(_described(history.all_changes(settings)), Journal().folder, _journal_bytes())


def undo(
    change: str | None = None, *, apply: bool = False, settings: Settings | None = None
) -> Undoing:
    """Take back the change whose id starts with `change`, or the last one that still stands.

    Without `apply` nothing is touched. Refuses if its files are in use or have been written since.
    """
    settings = settings or Settings.load()
    with refusing_os_errors():
        chosen, past = _chosen(change, settings)
        if past.undone:
            raise RecoverFastError(
                "already_undone",
                f"Change {past.id} has been undone already.",
                f"To make it again, run `recover-fast {past.command}` again.",
            )
        plan = history.reversal(chosen, settings)
        for client in clients_with(Ability.REWRITER):
            rewriter_for(client, settings).complete_reversal(plan, chosen)
        if apply:
            applying.apply(plan, settings, Usage, undoes=chosen.id)
            past = structs.replace(past, undone=True)
        else:
            check_plan(plan, Usage())
        return Undoing(past, plan.shown(), apply)


def copy_originals(
    change: str | None, output: StrPath, *, settings: Settings | None = None
) -> list[str]:
    """Write the files as they were before a change into a new folder, and return their paths."""
    chosen, _ = _chosen(change, settings or Settings.load())
    originals = history.Originals()
    saved = {r.path: chunks for r in chosen.files if (chunks := originals.of(r))}
    if not saved:
        raise RecoverFastError(
            "no_originals",
            f"Change {chosen.id} replaced and deleted no file, so it saved none.",
            "Run `recover-fast undo --list` to see the others.",
        )
    root = os.path.commonpath(list(map(os.path.dirname, saved)))
    names = {os.path.relpath(path, root): chunks for path, chunks in saved.items()}
    with writer.staged_folder(output) as stage:
        for name, chunks in names.items():
            stage.write(name, chunks())
    return [os.path.join(os.path.abspath(output), name) for name in names]


def forget_changes(
    change: str | None = None,
    *,
    before: datetime | None = None,
    apply: bool = False,
    settings: Settings | None = None,
) -> Forgetting:
    """Delete the saved originals of one change, or of all that were made `before` a time."""
    settings = settings or Settings.load()
    if (change is None) == (before is None):
        raise RecoverFastError(
            "usage", "Say which changes to forget.", "Give either a change's id or --before."
        )
    if before is None:
        chosen = [_chosen(change, settings)[1]]
    else:
        listed = list_changes(settings=settings).changes
        chosen = [past for past in listed if past.time <= before.astimezone()]
    size = _journal_bytes()
    if apply and size:  # Even with none chosen: an interrupted change may have saved originals.
        with refusing_os_errors():
            history.forget({past.id for past in chosen})
    return Forgetting(chosen, apply, max(size - _journal_bytes(), 0))


def _journal_bytes() -> int:
    return sum(stamp.size for path in walk(Journal().folder, []) if (stamp := current_stamp(path)))


def _described(changes: list[Change]) -> list[PastChange]:
    undone = {change.undoes for change in changes}
    return [
        PastChange(
            change.id,
            change.time,
            change.command,
            change.summary,
            change.id in undone,
            sum(record.before.size for record in change.files if record.before),
        )
        for change in reversed(changes)
        if not change.undoes
    ]


def _chosen(reference: str | None, settings: Settings) -> tuple[Change, PastChange]:
    settle(settings)
    # With an entry that cannot be read, there is no telling which change was the last.
    changes = history.all_changes(settings if reference else None)
    if reference is None:
        # A pack is a file of the user's own. It alters no session, so it goes only if named.
        fitting = [p for p in _described(changes) if not p.undone and p.command != "pack"][:1]
    else:
        start = reference.strip().lower()
        fitting = [past for past in _described(changes) if start and past.id.startswith(start)]
    if len(fitting) != 1:
        problem = "More than one change has" if fitting else "No change has"
        raise RecoverFastError(
            "change_ambiguous" if fitting else "change_not_found",
            "There is no change to undo."
            if reference is None
            else f"{problem} an id that starts with {reference!r}.",
            "Run `recover-fast undo --list` to see the changes that were made.",
        )
    return next(change for change in changes if change.id == fitting[0].id), fitting[0]
