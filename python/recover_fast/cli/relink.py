"""The command for a project that has moved."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.options import apply_option, no_cache, with_output, with_settings
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.system.settings import Settings


@click.command()
@click.argument("old", metavar="[OLD]", required=False)
@click.argument("new", metavar="[NEW]", default=".")
@apply_option
@with_output()
@with_settings
@no_cache
def relink(old: str | None, new: str, apply: bool, settings: "Settings", out: Output) -> None:
    """Bring back the history of a folder that was moved or renamed.

    OLD is where a project, or a whole tree of them, used to be, on any machine. NEW is where it is
    now, by default here. With neither, finds where the project in this folder used to be.

    \b
        recover-fast relink ~/src/shop ~/code/shop --apply
    """
    from recover_fast.cli.views import relink as views
    from recover_fast.continuity import relinking

    if old is not None:
        views.show_relinking(relinking.relink(old, new, apply=apply, settings=settings), out)
        return
    from recover_fast.continuity.former import Certainty, find_former_locations

    found = find_former_locations(settings=settings)
    relinkings = [
        relinking.relink(each.path, found.new, apply=apply, settings=settings)
        for each in found.candidates
        if each.certainty is Certainty.CERTAIN
    ]
    views.show_former(found, relinkings, out)
