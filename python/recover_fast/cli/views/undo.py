"""Past changes, and plans, for people."""

from collections.abc import Sequence

from recover_fast.cli.output import Output
from recover_fast.cli.text import age, plural, size
from recover_fast.mending.undoing import Changes, Forgetting, PastChange, Undoing
from recover_fast.system.journal import Action, Shown

_STEPS_SHOWN = 20
_UNDO_WORDS = {
    Action.REWRITE: "restore",
    Action.CREATE: "bring back",
    Action.TRUNCATE: "remove the added lines of",
    Action.MOVE: "move back",
}


def show_undoing(undoing: Undoing, out: Output) -> None:
    if out.as_json:
        out.document(undoing)
        return
    change = undoing.change
    what = f"{change.command} of {change.summary}" if change.summary else change.command
    verb = "Undid" if undoing.applied else "Would undo"
    out.line(f"{verb} change {change.id}: {what}, {age(change.time)}.", bold=True)
    _show_steps(undoing.steps, out)
    out.line()
    if undoing.applied:
        out.next_step("To see the other changes", "undo", "--list")
    else:
        out.offer_to_apply("undo", change.id)


def _show_steps(steps: Sequence[Shown], out: Output) -> None:
    for step in steps[:_STEPS_SHOWN]:
        action = _UNDO_WORDS.get(step.action, step.action.replace("-", " "))
        if step.action is Action.MOVE:
            out.line(f"  {action} {step.path} to {step.target}")
        else:
            out.line(f"  {action} {f'of {step.target} in ' if step.target else ''}{step.path}")
    out.more(len(steps) - _STEPS_SHOWN)


def show_changes(listed: Changes, out: Output) -> None:
    if out.as_json:
        out.document(listed)
        return
    if not listed.changes:
        out.line("The journal holds no change.")
        out.next_step("To see whether a session needs one", "check", *out.shared_options)
        return
    _show_table(listed.changes, out)
    out.line()
    out.line(f"The journal takes {size(listed.journal_bytes)} in {listed.journal}.")
    if standing := next((change for change in listed.changes if not change.undone), None):
        out.next_step("To see what undoing one would do", "undo", standing.id)
    out.next_step("To free the space of old ones", "undo", "--forget", "--before", "30d")


def show_originals(paths: Sequence[str], out: Output) -> None:
    if out.as_json:
        out.document({"files": paths})
        return
    out.line(f"Wrote {plural(len(paths), 'original')}. Your sessions were not touched.")
    for path in paths[:_STEPS_SHOWN]:
        out.line(f"  {path}")
    out.next_step("To read one", "show", paths[0])


def show_forgetting(forgetting: Forgetting, choice: Sequence[str], out: Output) -> None:
    if out.as_json:
        out.document(forgetting)
        return
    count = plural(len(forgetting.changes), "change")
    if forgetting.applied:
        out.line(f"Forgot {count}, which freed {size(forgetting.freed_bytes)}.")
    elif forgetting.changes:
        out.line(f"Would forget {count}, for good: undoing is then no longer possible.", bold=True)
        _show_table(forgetting.changes, out)
        out.line()
        out.next_step("To do it", "undo", "--forget", *choice, "--apply")
        return
    else:
        out.line("No change is that old.")
    out.next_step("To see what the journal holds", "undo", "--list")


def _show_table(changes: Sequence[PastChange], out: Output) -> None:
    rows = [
        (
            change.id,
            age(change.time),
            f"{change.command} (undone)" if change.undone else change.command,
            size(change.original_bytes) if change.original_bytes else "-",
            change.summary,
        )
        for change in changes
    ]
    out.table(("Change", "Made", "Command", "Originals", "Of"), rows, right=(3,), fit=True)
