"""The command that finds leaked credentials."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.app import fail_unless
from recover_fast.cli.options import with_filters, with_output, with_settings, with_vault
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.sessions.filters import Filters
    from recover_fast.system.settings import Settings


@click.command()
@with_output()
@with_settings
@with_vault
@with_filters
def secrets(filters: "Filters | None", settings: "Settings", out: Output) -> None:
    """List the keys and passwords that leaked into transcripts.

    Each is shown once, masked, so that you know what to rotate. Nothing is changed or sent
    anywhere. The exit code is 1 if any is found, or if something could not be read.

    \b
        recover-fast secrets --since 30d
    """
    from recover_fast.leaks.finding import find_secrets

    report = find_secrets(filters, settings=settings)
    if out.as_json:
        out.document(report)
    else:
        from recover_fast.cli.views.secrets import show_secrets

        show_secrets(report, out)
    fail_unless(report.ok)
