"""Commands that find conversations."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.options import with_output, with_settings
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.system.settings import Settings


@click.command()
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@with_output()
@with_settings
def scan(paths: tuple[str, ...], settings: "Settings", out: Output) -> None:
    """Count every transcript and name the damaged ones.

    Looks in each client's own folders, or at each PATH: any file or folder, wherever it lies.

    \b
        recover-fast scan
    """
    from recover_fast import survey

    report = survey.scan(*paths, settings=settings)
    if out.as_json:
        out.document(report, compact=True)
    else:
        from recover_fast.cli.views import scan_report

        scan_report.show(report, out)
