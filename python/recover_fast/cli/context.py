"""Commands for a project's context pack."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.app import Group
from recover_fast.cli.options import Command
from recover_fast.cli.output import Output
from recover_fast.cli.projects import in_project

if TYPE_CHECKING:
    from recover_fast.system.settings import Settings


def with_consent(command: Command) -> Command:
    """Adds the options of a command that copies sessions for another agent."""
    yes = click.option("--yes", is_flag=True, help="Agree to an exact copy, secrets and all.")
    redact = click.option(
        "--redact/--no-redact", default=True, help="Mask secrets in the Markdown. On by default."
    )
    return redact(yes(command))


@click.group(cls=Group)
def context() -> None:
    """Pack several sessions for an agent, and search them.

    \b
        recover-fast context list
    """


@context.command("list")
@in_project
def list_(folder: str, settings: "Settings", out: Output) -> None:
    """List the sessions that a context pack can hold.

    \b
        recover-fast context list
    """
    from recover_fast.cli.views.handing import show_candidates
    from recover_fast.continuity.projects import project_status

    show_candidates(project_status(folder, store=False, settings=settings), folder, out)


@context.command()
@click.option(
    "--session", "--thread", "references", metavar="SESSION", multiple=True, help="Once for each."
)
@with_consent
@in_project
def build(
    references: tuple[str, ...],
    redact: bool,
    yes: bool,
    folder: str,
    settings: "Settings",
    out: Output,
) -> None:
    """Make the project's context pack, in place of the last one.

    \b
        recover-fast context build --session c7a63e0b --session codex:44d226cd
    """
    from recover_fast.cli.views import handing
    from recover_fast.continuity.packing import build_context

    consent = handing.consent(out, yes=yes)
    pack = build_context(references, folder, redact=redact, consent=consent, settings=settings)
    handing.show_pack(pack, folder, out)


@context.command()
@click.argument("words", metavar="[WORD]...", nargs=-1)
@click.option("--query", default="", metavar="TEXT", help="The same as giving it without this.")
@click.option("--limit", type=click.IntRange(1, 20), default=5, metavar="N", help="5 by default.")
@in_project
def search(
    words: tuple[str, ...], query: str, limit: int, folder: str, settings: "Settings", out: Output
) -> None:
    """Put the context pack's most relevant messages in a file.

    \b
        recover-fast context search --query "cart total"
    """
    from recover_fast.cli.views.handing import show_search
    from recover_fast.continuity.ranking import search_context

    found = search_context(" ".join((query, *words)), folder, limit=limit, settings=settings)
    show_search(found, out)


@context.command()
@in_project
def path(folder: str, settings: "Settings", out: Output) -> None:
    """Print the context pack's entry point, to mention to an agent.

    \b
        recover-fast context path
    """
    from recover_fast.cli.views.handing import show_mention
    from recover_fast.continuity.packing import context_pack

    pack = context_pack(folder, settings=settings)
    show_mention(pack.path, pack, out)


@context.command()
@click.option(
    "--yes", "--apply", "apply", is_flag=True, help="Do it. Without this, only show the plan."
)
@in_project
def delete(apply: bool, folder: str, settings: "Settings", out: Output) -> None:
    """Delete the context pack. Sessions are not touched.

    \b
        recover-fast context delete --yes
    """
    from recover_fast.cli.views.handing import show_deletion
    from recover_fast.continuity.packing import delete_context

    show_deletion(delete_context(folder, apply=apply, settings=settings), folder, out, done=apply)
