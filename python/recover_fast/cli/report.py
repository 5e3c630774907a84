"""`report`."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.app import fail_unless
from recover_fast.cli.options import no_cache, with_filters, with_output, with_settings, with_vault
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.sessions.filters import Filters
    from recover_fast.system.settings import Settings


@click.command()
@click.option("--output", metavar="FILE", help="The new page. By default, one in this folder.")
@click.option("--bundle", metavar="DIR", help="Show this bundle, or its share folder, instead.")
@with_output()
@with_settings
@with_vault
@no_cache
@with_filters
def report(
    output: str | None,
    bundle: str | None,
    filters: "Filters | None",
    settings: "Settings",
    out: Output,
) -> None:
    """Chart disk use, activity and health on one HTML page.

    It also shows what the clients' clean-ups will take next, and how sessions, subagents and forks
    are related. The page needs no network, and holds no message text.

    \b
        recover-fast report --output sessions.html
    """
    from recover_fast.cli.views import report as views
    from recover_fast.system.writer import unused_name

    if output in ("", "-"):
        raise click.BadParameter("Give a file name, such as report.html.", param_hint="--output")
    if bundle is None:
        from recover_fast.report.home import write_report

        output = output or unused_name("recover-fast-report", ".html")
        written = write_report(output, filters, settings=settings, options=out.shared_options)
        views.show_report(written, out)
        return
    if filters:
        raise click.UsageError("A bundle is shown whole: leave out the filters.")
    from recover_fast.report.bundle import write_bundle_report

    output = output or unused_name("recover-fast-bundle", ".html")
    described = write_bundle_report(bundle, output, settings=settings)
    views.show_bundle_report(described, bundle, out)
    fail_unless(described.ok)
