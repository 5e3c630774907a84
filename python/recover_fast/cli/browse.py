"""The command that opens the session browser."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.options import no_cache, with_filters, with_settings, with_vault
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.sessions.filters import Filters
    from recover_fast.system.settings import Settings


@click.command()
@click.pass_obj
@with_settings
@with_vault
@no_cache
@with_filters
def browse(filters: "Filters | None", settings: "Settings", out: Output) -> None:
    """Look through sessions full-screen, and act on them with keys.

    Projects, clients and sessions are on the left, and the conversation is on the right. Press /
    to search, and ? for the other keys.

    \b
        recover-fast browse --project .
    """
    from recover_fast.browse import run

    run(filters, settings, out)
