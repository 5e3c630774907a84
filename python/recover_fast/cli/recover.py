"""Commands that turn what survives into a recovery bundle, or into something to read."""

import sys
from typing import TYPE_CHECKING, Any

import click

from recover_fast.cli.app import fail_unless
from recover_fast.cli.options import (
    Command,
    no_cache,
    with_filters,
    with_output,
    with_settings,
    with_vault,
)
from recover_fast.cli.output import Output
from recover_fast.cli.sources import ROUTES, with_sources
from recover_fast.errors import RecoverFastError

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
        click.option("--annotations", metavar="FILE", help="The file of your answers to `review`."),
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
@click.option("--again", is_flag=True, help="Also ask what has been answered before.")
@with_output()
@with_settings
@with_sources
def review(project: str, again: bool, out: Output, **request: Any) -> None:
    """Answer the questions that make a bundle ready to hand over.

    Each answer is saved at once, by default in PROJECT-annotations.json beside the project, so you
    can stop and go on later. You see all text, redacted, before you agree to share it.

    \b
        recover-fast review --project ~/code/shop
    """
    if out.as_json or not (out.is_terminal and sys.stdin and sys.stdin.isatty()):
        raise RecoverFastError(
            "terminal_required",
            "A review needs a person at a terminal, and has no JSON form.",
            "Or fill in a copy of review/ANNOTATIONS.example.json from a bundle, and give it to"
            " `build` as --annotations.",
        )
    from recover_fast.cli.views import recover
    from recover_fast.cli.views.review import Interview
    from recover_fast.recovery.review import open_review

    opened = open_review(project, **request)
    Interview(opened, out, again=again).run()
    recover.show_review(opened, project, out)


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
        recover.show_built(built, out)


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
    fail_unless(verification.ok)


@click.command()
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@click.option("--output", metavar="NEW", help="Write what survives as Markdown, in a new folder.")
@with_output()
@with_settings
@with_vault
@no_cache
@with_filters
def salvage(sessions: tuple[str, ...], out: Output, **request: Any) -> None:
    """Find what is left of sessions whose transcript is gone.

    Looks in Claude Code's and Codex's prompt histories, indexes, subagents, forks and backups.

    \b
        recover-fast salvage --project ~/code/shop --output ~/salvaged
    """
    from recover_fast import salvaging
    from recover_fast.cli.views.salvage import show_salvage

    salvaged = salvaging.salvage(sessions=sessions, **request)
    if out.as_json:
        out.document(salvaged, compact=True)
    else:
        show_salvage(salvaged, sessions, out)
