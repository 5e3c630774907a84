"""Commands for a first visit."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.app import EXIT_FAILED
from recover_fast.cli.options import with_output, with_settings
from recover_fast.cli.output import Output
from recover_fast.cli.sources import ROUTES, with_sources

if TYPE_CHECKING:
    from recover_fast.recovery import Sources
    from recover_fast.system.settings import Settings


@click.command()
@with_output()
def demo(out: Output) -> None:
    """Recover a sample project, in a temporary folder.

    Makes a small home and Git project, scans them, builds a bundle and verifies it. Your own
    files are not read.

    \b
        recover-fast demo
    """
    from recover_fast.cli.views import start
    from recover_fast.demo import run_demo

    result = run_demo()
    if out.as_json:
        out.document(result)
    else:
        start.show_demo(result, out)
    if not result.ok:
        raise click.exceptions.Exit(EXIT_FAILED)


@click.command()
@click.option("--clients", is_flag=True, help="Also ask the installed clients for their versions.")
@with_output(json_when_piped=True)
@with_settings
@with_sources
def doctor(clients: bool, sources: "Sources", settings: "Settings", out: Output) -> None:
    """Check that recovery can run here.

    Opens no transcript and, but for each client's home with --clients, prints no path.

    \b
        recover-fast doctor
    """
    from recover_fast import recovery
    from recover_fast.cli.views import start

    checkup = recovery.doctor(sources=sources, settings=settings)
    if clients:
        from recover_fast.cli.views.migrate import show_clients
        from recover_fast.migrating import installed_clients

        show_clients(checkup, installed_clients(settings=settings), out)
    elif out.as_json:
        out.document(checkup)
    else:
        start.show_checkup(checkup, out)
    if not checkup.ok:
        raise click.exceptions.Exit(EXIT_FAILED)


@click.command()
@click.option("--route", type=ROUTES, help="How the work will go on.")
@with_output(json_when_piped=True)
@with_settings
@with_sources
def guide(route: str | None, sources: "Sources", settings: "Settings", out: Output) -> None:
    """List the steps of a recovery.

    Opens no transcript and prints no path. An agent can follow its JSON.

    \b
        recover-fast guide --route claude-new-account
    """
    from recover_fast import recovery
    from recover_fast.cli.views import start

    guidance = recovery.guide(route, sources=sources, settings=settings)
    if out.as_json:
        out.document(guidance)
    else:
        start.show_guidance(guidance, out)
    if not guidance.ok:
        raise click.exceptions.Exit(EXIT_FAILED)
