"""Commands that find out what is wrong with a session, and put it right."""

import sys
from typing import TYPE_CHECKING, Any

import click

from recover_fast.cli.app import fail_unless
from recover_fast.cli.options import (
    apply_option,
    with_filters,
    with_output,
    with_settings,
    with_vault,
)
from recover_fast.cli.output import Output
from recover_fast.cli.typed import FILTERS, as_typed

if TYPE_CHECKING:
    from recover_fast.sessions.filters import Filters
    from recover_fast.system.settings import Settings


@click.command()
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@with_output()
@with_settings
@with_vault
@with_filters
def check(
    sessions: tuple[str, ...], filters: "Filters | None", settings: "Settings", out: Output
) -> None:
    """Find out why a session is hidden, broken or at risk.

    Checks every session unless you name some, and changes nothing. Each finding comes with the
    command that fixes it. Exits with 1 if any is an error.

    \b
        recover-fast check --project .
    """
    from recover_fast.mending import checking

    report = checking.check(
        *sessions, filters=filters, settings=settings, options=out.shared_options
    )
    if out.as_json:
        out.document(report, compact=True)
    else:
        from recover_fast.cli.views.mend import show_check

        show_check(report, as_typed(*FILTERS), out, named=bool(sessions))
    fail_unless(report.ok)


@click.command()
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every session that has an error.")
@apply_option
@click.option("--copy", is_flag=True, help="Write the result as a new session, at once.")
@click.option(
    "--branch", type=int, metavar="N", help="Make branch N of `show --tree` the live one."
)
@click.option("--unhide", is_flag=True, help="Have a headless or other provider's session listed.")
@click.option("--drop-reasoning", is_flag=True, help="Remove reasoning tied to another login.")
@click.option("--move-to", metavar="DIR", help="Have Claude Code list it in this project.")
@with_output()
@with_settings
@with_filters
def repair(sessions: tuple[str, ...], settings: "Settings", out: Output, **choices: Any) -> None:
    """Mend sessions so that their client lists and resumes them whole.

    A session keeps its id, and the client's indexes are brought into step. The original is saved
    first, so `undo` takes the repair back.

    \b
        recover-fast repair 4fed9189 --apply
    """
    from recover_fast.mending import repairing

    report = repairing.repair(*sessions, settings=settings, options=out.shared_options, **choices)
    if out.as_json:
        out.document(report, compact=True)
    else:
        from recover_fast.cli.views.mend import show_filtered_out, show_repair

        if sessions and not report.sessions:
            show_filtered_out(out)
        else:
            show_repair(report, sys.argv[1:], out)
    fail_unless(report.ok)
