"""A relink, and a project's former locations, for people."""

import os
from collections import Counter

from msgspec import structs

from recover_fast.cli.output import Output
from recover_fast.cli.text import plural
from recover_fast.continuity.former import Certainty, FormerLocations
from recover_fast.continuity.relinking import Effect, Relinking
from recover_fast.system.folders import below

_ROWS_SHOWN = 20
_CERTAINTY = {
    Certainty.CERTAIN: "it is this project",
    Certainty.LIKELY: "it may be this project",
    Certainty.NAME_ONLY: "a name alone proves nothing",
}
_EFFECTS = {
    Effect.LISTED: "in its picker",
    Effect.LINKED: "recover-fast only",
    Effect.WAITING: "skipped for now",
    Effect.LEFT: "left alone",
}


def show_relinking(relinking: Relinking, out: Output) -> None:
    if out.as_json:
        out.document(relinking)
        return
    old, new, shared = relinking.old, relinking.new, out.shared_options
    if not relinking.sessions and not relinking.has_changes:
        out.line(f"No session is filed under {old}.")
        out.next_step(f"To find where the project used to be, run in {new}", "relink", *shared)
        return
    _show_sessions(relinking, out)
    out.line()
    if any(row.effect is Effect.LINKED for row in relinking.sessions):
        out.line("Where a client has no safe way to move a session, recover-fast keeps the link.")
    if any(row.effect is Effect.WAITING for row in relinking.sessions):
        out.line("For those that are skipped: close them in their client, and run this again.")
    if relinking.change:
        out.next_step("To take it back", "undo", relinking.change, "--apply")
    elif relinking.has_changes:
        out.offer_to_apply("relink", old, new, *shared)
        return
    out.next_step("To see them", "list", "--project", new, *shared)


def _show_sessions(relinking: Relinking, out: Output) -> None:
    verb = "Would relink" if relinking.has_changes else "Nothing to change from"
    out.line(
        f"{'Relinked' if relinking.applied else verb} {relinking.old} to {relinking.new}", bold=True
    )
    groups = Counter(
        (row.client, below(row.new_cwd, relinking.new) or ".", row.effect)
        for row in relinking.sessions
    )
    rows = [
        [client, f"{count:,}", folder, _EFFECTS[effect]]
        for (client, folder, effect), count in sorted(groups.items())
    ]
    if rows:
        out.table(("Client", "Sessions", "Folder", "Result"), rows[:_ROWS_SHOWN], right=(1,))
    reasons = [f"{s.client}:{s.id} {s.reason}." for s in relinking.sessions if s.reason]
    for line in (*reasons[:_ROWS_SHOWN], *relinking.notes[:_ROWS_SHOWN]):
        out.line(f"  {line}")
    if max(len(rows), len(reasons), len(relinking.notes)) > _ROWS_SHOWN:
        out.line("  and more; --json lists them all")


def show_former(found: FormerLocations, relinkings: list[Relinking], out: Output) -> None:
    if out.as_json:
        out.document(structs.asdict(found) | {"relinks": relinkings})
        return
    if not found.candidates:
        _show_gone(found, out)
        return
    out.line(f"Where {found.new} may have been:", bold=True)
    for each in found.candidates[:_ROWS_SHOWN]:
        out.line(f"  {each.path}  {plural(each.sessions, 'session')}; {_CERTAINTY[each.certainty]}")
        for evidence in each.evidence:
            out.line(f"    - {evidence}")
    for relinking in relinkings:
        out.line()
        show_relinking(relinking, out)
    if unsure := [each for each in found.candidates if each.certainty is not Certainty.CERTAIN]:
        out.line()
        arguments = ("relink", unsure[0].path, found.new, *out.shared_options)
        out.next_step("What is not certain is relinked only if you name it", *arguments)


def _show_gone(found: FormerLocations, out: Output) -> None:
    out.paragraph(f"Nothing shows where {found.new} used to be.")
    if not found.gone:
        out.next_step("To see the folders that sessions ran in", "discover", *out.shared_options)
        out.next_step("To name the old one", "relink", "OLD", found.new, *out.shared_options)
        return
    out.heading("Folders that are gone")
    rows = [(f"{count:,}", folder) for folder, count in found.gone.items()]
    out.table(("Sessions", "Folder"), rows[:_ROWS_SHOWN], right=(0,))
    out.more(len(rows) - _ROWS_SHOWN)
    out.line()
    old = rows[0][1]
    if old.startswith("-"):  # It comes from a transcript, and must not pass for an option.
        old = os.path.join(".", old)
    out.next_step("If the first is now this folder", "relink", old, found.new, *out.shared_options)
