"""The command that takes changes back."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.options import apply_option, with_output, with_settings
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.system.settings import Settings


@click.command()
@click.argument("change", metavar="[CHANGE]", required=False)
@apply_option
@click.option("--list", "listing", is_flag=True, help="List the changes that were made.")
@click.option("--output", metavar="DIR", help="Only write its originals into a new folder.")
@click.option("--forget", is_flag=True, help="Delete its saved originals, to free their space.")
@click.option("--before", metavar="TIME", help="With --forget: all changes before, such as 30d.")
@with_output()
@with_settings
def undo(
    change: str | None,
    apply: bool,
    listing: bool,
    output: str | None,
    forget: bool,
    before: str | None,
    settings: "Settings",
    out: Output,
) -> None:
    """Take back the last change to your sessions, or a named one.

    Every command that alters a client's files saves the originals first. CHANGE is an id from
    --list, or the start of one.

    \b
        recover-fast undo --apply
    """
    from recover_fast.cli.values import parse_time
    from recover_fast.cli.views import undo as views
    from recover_fast.mending import undoing

    if listing + (output is not None) + forget > 1 or (listing and (change or apply)):
        raise click.UsageError("--list, --output and --forget each stand alone.")
    if before is not None and not forget:
        raise click.UsageError("--before goes with --forget.")
    if listing:
        views.show_changes(undoing.list_changes(settings=settings), out)
    elif output is not None:
        views.show_originals(undoing.copy_originals(change, output, settings=settings), out)
    elif forget:
        time = None if before is None else parse_time(before, "--before")
        result = undoing.forget_changes(change, before=time, apply=apply, settings=settings)
        views.show_forgetting(result, [change] if change else ["--before", before or ""], out)
    else:
        views.show_undoing(undoing.undo(change, apply=apply, settings=settings), out)
