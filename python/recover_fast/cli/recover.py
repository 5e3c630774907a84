"""Commands that turn surviving sessions into a recovery bundle."""

from typing import TYPE_CHECKING, Any

import click

from recover_fast.cli.app import EXIT_FAILED
from recover_fast.cli.options import Command, with_output, with_settings
from recover_fast.cli.output import Output
from recover_fast.cli.sources import ROUTES, with_sources

if TYPE_CHECKING:
    from recover_fast.system.settings import Settings


def _with_project(command: Command) -> Command:
    options = (
        click.option("--project", metavar="DIR", required=True, help="The project's top folder."),
        click.option(
            "--project-alias",
            "project_aliases",
            metavar="OLD",
            multiple=True,
            help="A path at which the project used to be.",
        ),
        click.option("--annotations", metavar="FILE", help="Your review of an earlier bundle."),
    )
    for option in reversed(options):
        command = option(command)
    return command


@click.command()
@click.option("--registry", metavar="FILE", help="Take project names from this .claude.json.")
@with_output(json_when_piped=True)
@with_settings
@with_sources
def discover(out: Output, **request: Any) -> None:
    """List the projects that have surviving sessions.

    \b
        recover-fast discover
    """
    from recover_fast import recovery
    from recover_fast.cli.views import recover

    discovery = recovery.discover(**request)
    if out.as_json:
        out.document(discovery)
    else:
        recover.show_discovery(discovery, out)


@click.command()
@_with_project
@with_output(json_when_piped=True)
@with_settings
@with_sources
def inspect(project: str, out: Output, **request: Any) -> None:
    """Show what survives of a project, and what is missing.

    Writes nothing.

    \b
        recover-fast inspect --project ~/code/shop
    """
    from recover_fast import recovery
    from recover_fast.cli.views import recover

    inspection = recovery.inspect(project, **request)
    if out.as_json:
        out.document(inspection)
    else:
        recover.show_inspection(inspection, project, out)


@click.command()
@_with_project
@click.option("--output", metavar="NEW", required=True, help="A new folder, outside the project.")
@click.option(
    "--route", "routes", type=ROUTES, multiple=True, help="Write only this route's start prompt."
)
@with_output(json_when_piped=True)
@with_settings
@with_sources
def build(out: Output, **request: Any) -> None:
    """Write a private, verified recovery bundle for a project.

    The bundle holds no message text. Its share folder is what the next agent gets.

    \b
        recover-fast build --project ~/code/shop --output ~/shop-recovery
    """
    from recover_fast import recovery
    from recover_fast.cli.views import recover

    built = recovery.build(**request)
    if out.as_json:
        out.document(built)
    else:
        recover.show_built(built, request["annotations"], out)


@click.command()
@click.option("--bundle", metavar="DIR", required=True, help="A bundle, or its share folder.")
@click.option("--check-sources", is_flag=True, help="Also see what has changed since the build.")
@with_output(json_when_piped=True)
@with_settings
def verify(bundle: str, check_sources: bool, settings: "Settings", out: Output) -> None:
    """Check that a bundle is intact and consistent.

    \b
        recover-fast verify --bundle ~/shop-recovery --check-sources
    """
    from recover_fast import recovery
    from recover_fast.cli.views import recover

    verification = recovery.verify(bundle, check_sources=check_sources, settings=settings)
    if out.as_json:
        out.document(verification)
    else:
        recover.show_verification(verification, bundle, out)
    if not verification.ok:
        raise click.exceptions.Exit(EXIT_FAILED)
