"""`recover-fast` alone."""

import os
from typing import TYPE_CHECKING

from recover_fast.cli.output import Output
from recover_fast.cli.text import plural, shell_command, size

if TYPE_CHECKING:
    from recover_fast.mending.overview import Overview

_WISHES = {
    "See the sessions": ("list",),
    "Find where something was said": ("search", "WORDS"),
    "Get back a deleted session": ("salvage",),
    "Get back destroyed code": ("files", "--project", "DIR"),
    "Go on in another agent": ("migrate", "SESSION"),
    "See what fills the disk": ("scan",),
}


def show_overview(found: "Overview", out: Output) -> None:
    if found.clients or found.only_in_vault:
        _totals(found, out)
        out.heading("Worth doing" if found.advice else "Found nothing that needs doing.")
        for place, advice in enumerate(found.advice, 1):
            out.paragraph(f"{place}. {advice.message}", hang=3)
            out.command(*advice.argv[1:])
        out.line()
        if found.unchecked:
            left_out = f"This quick look left out the largest {found.unchecked:,}"
            out.next_step(f"{left_out}. To check them too", "check", *out.shared_options)
            out.line()
        _troubles(out)
    else:
        _places(found, out)
        out.next_step("For every command", "--help")


def _troubles(out: Output) -> None:
    """What a quick look cannot detect, or the person may want anyway."""
    out.line("To do something else", bold=True)
    rows = [
        (wish, shell_command("recover-fast", *words, *out.shared_options))
        for wish, words in _WISHES.items()
    ]
    out.table((), [*rows, ("See every command", "recover-fast --help")])


def _totals(found: "Overview", out: Output) -> None:
    sessions = plural(sum(each.sessions for each in found.clients), "session")
    total = size(sum(each.bytes for each in found.clients))
    shelved = f", and {found.only_in_vault:,} only in the vault" * bool(found.only_in_vault)
    out.line(f"Found {sessions} ({total}) in {found.home}{shelved}.", bold=True)
    rows = [(each.client, f"{each.sessions:,}", size(each.bytes)) for each in found.clients]
    out.table(("Client", "Sessions", "Size") if rows else (), rows, right=(1, 2))


def _places(found: "Overview", out: Output) -> None:
    from recover_fast.cli.views.listing import suggest_elsewhere

    out.line(f"No sessions were found in {found.home}. Looked in:", bold=True)
    inside = os.path.join(found.home, "")
    rows = [
        (client, _first_of([root.removeprefix(inside) for root in roots]))
        for client, roots in found.looked_in.items()
    ]
    out.table((), rows)
    out.line()
    out.next_step("To see it work on a sample", "demo")
    out.next_step("If the transcripts were deleted", "salvage", *out.shared_options)
    suggest_elsewhere("list", out)


def _first_of(roots: list[str]) -> str:
    if not roots:  # Its places are found by listing a folder, which is not there.
        return "its usual folders"
    return f"{min(roots, key=len)}{f' and {len(roots) - 1} more' * (len(roots) > 1)}"
