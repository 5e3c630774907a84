"""Commands that keep sessions with a project."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.app import Group
from recover_fast.cli.options import Command, with_output, with_settings
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.system.settings import Settings

_sessions = click.argument("references", metavar="SESSION...", nargs=-1, required=True)


def in_project(command: Command) -> Command:
    """Adds `--project` and the options that every command has, and passes `folder: str`."""
    folder = click.option(
        "--project", "--cwd", "folder", metavar="DIR", default=".", help="By default, this folder."
    )
    return folder(with_output()(with_settings(command)))


@click.group(cls=Group)
def project() -> None:
    """Keep sessions with a project, wherever it moves.

    \b
        recover-fast project status
    """


@project.command()
@click.option(
    "--mode",
    type=click.Choice(("git-root", "directory", "parent-git"), case_sensitive=False),
    help="Inside a larger repository: a project of its own (directory), or part of that one.",
)
@in_project
def init(mode: str | None, folder: str, settings: "Settings", out: Output) -> None:
    """Give the project an id that survives a move.

    \b
        recover-fast project init
    """
    from recover_fast.cli.views.projects import show_status
    from recover_fast.continuity.setting_up import Mode, init_project

    show_status(init_project(folder, mode=Mode(mode) if mode else None, settings=settings), out)


@project.command()
@click.option("--all", "everything", is_flag=True, help="List every one, the hidden ones too.")
@in_project
def status(everything: bool, folder: str, settings: "Settings", out: Output) -> None:
    """List the project's sessions, and notice a move.

    \b
        recover-fast project status
    """
    from recover_fast.cli.views.projects import show_status
    from recover_fast.continuity.projects import project_status

    show_status(project_status(folder, settings=settings), out, everything=everything)


@project.command()
@click.option("--ignored", is_flag=True, help="Also list those that you took out.")
@in_project
def find(ignored: bool, folder: str, settings: "Settings", out: Output) -> None:
    """Suggest sessions that may be the project's, with the evidence.

    \b
        recover-fast project find
    """
    from recover_fast.cli.views.projects import show_suggestions
    from recover_fast.continuity.projects import project_status

    show_suggestions(project_status(folder, store=False, settings=settings), out, ignored=ignored)


@project.command()
@_sessions
@in_project
def link(references: tuple[str, ...], folder: str, settings: "Settings", out: Output) -> None:
    """Make sessions the project's, or move them from another.

    \b
        recover-fast project link c7a63e0b
    """
    from recover_fast.cli.views.projects import show_done
    from recover_fast.continuity.curating import link_sessions

    show_done("Linked", link_sessions(references, folder, settings=settings), folder, out)


@project.command()
@_sessions
@in_project
def ignore(references: tuple[str, ...], folder: str, settings: "Settings", out: Output) -> None:
    """Take sessions out of the project, until you link them.

    \b
        recover-fast project ignore c7a63e0b
    """
    from recover_fast.cli.views.projects import show_done
    from recover_fast.continuity.curating import ignore_sessions

    show_done("Took out", ignore_sessions(references, folder, settings=settings), folder, out)


@project.command()
@_sessions
@in_project
def hide(references: tuple[str, ...], folder: str, settings: "Settings", out: Output) -> None:
    """Keep sessions out of the listing. They stay linked.

    \b
        recover-fast project hide c7a63e0b
    """
    from recover_fast.cli.views.projects import show_done
    from recover_fast.continuity.curating import hide_sessions

    show_done("Hid", hide_sessions(references, folder, settings=settings), folder, out)


@project.command()
@click.argument("references", metavar="[SESSION]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every hidden one.")
@in_project
def unhide(
    references: tuple[str, ...], everything: bool, folder: str, settings: "Settings", out: Output
) -> None:
    """List hidden sessions again.

    \b
        recover-fast project unhide --all
    """
    from recover_fast.cli.views.projects import show_done
    from recover_fast.continuity.curating import unhide_sessions

    if everything == bool(references):
        raise click.UsageError("Name the sessions, or give --all.")
    show_done("Unhid", unhide_sessions(references or None, folder, settings=settings), folder, out)


@project.command()
@click.argument("reference", metavar="SESSION")
@click.argument("label")
@in_project
def describe(reference: str, label: str, folder: str, settings: "Settings", out: Output) -> None:
    """Give a session a label. An empty one clears it.

    \b
        recover-fast project describe c7a63e0b "Cart totals, second try"
    """
    from recover_fast.cli.views.projects import show_label
    from recover_fast.continuity.curating import describe_session

    show_label(describe_session(reference, label, folder, settings=settings), folder, out)


@project.command()
@click.option(
    "--apply", "--yes", "apply", is_flag=True, help="Do it. Without this, only show the plan."
)
@in_project
def forget(apply: bool, folder: str, settings: "Settings", out: Output) -> None:
    """Remove all that is stored about the project. Sessions are not touched.

    \b
        recover-fast project forget --apply
    """
    from recover_fast.cli.views.projects import show_forgetting
    from recover_fast.continuity.setting_up import forget_project

    show_forgetting(forget_project(folder, apply=apply, settings=settings), folder, out)
