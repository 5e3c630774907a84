"""The commands that keep sessions in the vault."""

import functools
import os
import sys
from typing import TYPE_CHECKING, Any

import click

from recover_fast.cli.app import Group, fail_unless
from recover_fast.cli.options import Command, apply_option, with_output, with_settings, with_vault
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.archiving.scheduling import Scheduler
    from recover_fast.model import Client
    from recover_fast.system.settings import ArchiveFormat, Settings

_TOOLS = {"claude-globals": "claude", "cursor-chat-sqlite": "cursor", "cline-vscode": "cline"}


def _days(typed: str) -> float:
    from recover_fast.cli.values import parse_age

    return parse_age(typed)


_older_than = click.option(
    "--older-than", type=_days, metavar="DAYS", help="Delete what is this old. [default: 15]"
)


def _on_vault(command: Command) -> Command:
    return with_vault(with_output()(with_settings(command)))


def _with_clients(command: Command) -> Command:
    """Adds `--client`, and passes the command `clients: list[Client]`."""

    @click.option(
        "--client", "--tool", "names", metavar="NAME", multiple=True, help="Only this client."
    )
    @functools.wraps(command)
    def run(names: tuple[str, ...], **options: Any) -> None:
        from recover_fast.cli.values import parse_filters

        filters = parse_filters([_TOOLS.get(name, name) for name in names], None, None, None)
        command(clients=sorted(filters.clients), **options)

    return run


def _again(clients: "list[Client]", out: Output, **options: object) -> list[str]:
    """This run's options, for the command that applies its plan."""
    given = {name: value for name, value in options.items() if value is not None}
    words = [w for n, v in given.items() for w in (f"--{n.replace('_', '-')}", _word(v))]
    return [*words, *(w for client in clients for w in ("--client", client)), *out.shared_options]


def _word(value: object) -> str:
    return f"{value:.9f}".rstrip("0").rstrip(".") if isinstance(value, float) else str(value)


@click.group(cls=Group)
def archive() -> None:
    """Keep every session in a compact vault, and free the disk.

    Nothing is written or deleted without --apply, and nothing is deleted that the vault has not
    just given back byte for byte. Archived sessions stay in list, show and search.

    \b
        recover-fast archive export --apply
    """


@archive.command()
@click.option("--output", metavar="FILE", help="Write this file in place of your own config.")
@click.option("--dry-run", is_flag=True, help="Only print it.")
@click.option("--force", is_flag=True, help="Replace the file if there is one.")
@_on_vault
def init(output: str | None, dry_run: bool, force: bool, settings: "Settings", out: Output) -> None:
    """Write a config for the clients on this machine. `archive` also works with none.

    \b
        recover-fast archive init --vault /mnt/backup/sessions
    """
    from recover_fast.archiving.configuring import init_archive
    from recover_fast.cli.views.archive import show_config

    if output == "-":
        output, dry_run = None, True
    config = init_archive(output, dry_run=True, settings=settings)
    if not dry_run:
        can_ask = out.is_terminal and sys.stdin.isatty() and not out.as_json
        if not force and can_ask and os.path.lexists(config.path):
            out.end_progress()
            force = click.confirm(f"Replace {config.path!r}?")
        config = init_archive(output, replace=force, settings=settings)
    show_config(config, ["--config", output] if output else [], out)


@archive.command()
@click.option("--older-than", type=_days, metavar="DAYS", help="Only sessions this old.")
@click.option(
    "--format", type=click.Choice(["store", "jsonl"]), help="jsonl adds a view for grep and jq."
)
@apply_option
@_with_clients
@_on_vault
def export(
    older_than: float | None,
    format: "ArchiveFormat | None",
    apply: bool,
    clients: "list[Client]",
    settings: "Settings",
    out: Output,
) -> None:
    """Copy new and changed sessions into the vault.

    \b
        recover-fast archive export --apply
    """
    from recover_fast.archiving.exporting import export_archive
    from recover_fast.cli.views.archive import show_export

    report = export_archive(
        clients, older_than=older_than, format=format, apply=apply, settings=settings
    )
    show_export(report, _again(clients, out, older_than=older_than, format=format), out)
    fail_unless(report.ok)


@archive.command()
@_older_than
@apply_option
@_with_clients
@_on_vault
def prune(
    older_than: float | None,
    apply: bool,
    clients: "list[Client]",
    settings: "Settings",
    out: Output,
) -> None:
    """Delete old sessions that are safe in the vault.

    \b
        recover-fast archive prune --older-than 30 --apply
    """
    from recover_fast.archiving.pruning import prune_archived
    from recover_fast.cli.views.archive import show_prune

    report = prune_archived(clients, older_than=older_than, apply=apply, settings=settings)
    show_prune(report, _again(clients, out, older_than=older_than), out)
    fail_unless(report.ok)


@archive.command("run")
@_older_than
@apply_option
@_with_clients
@_on_vault
def run_(
    older_than: float | None,
    apply: bool,
    clients: "list[Client]",
    settings: "Settings",
    out: Output,
) -> None:
    """Export everything, then prune. It never asks, so it suits cron.

    \b
        recover-fast archive run --apply
    """
    from recover_fast.archiving.running import run_archive
    from recover_fast.cli.views.archive import show_run

    report = run_archive(clients, older_than=older_than, apply=apply, settings=settings)
    show_run(report, _again(clients, out, older_than=older_than), out)
    fail_unless(report.ok)


@archive.command()
@click.argument("sessions", metavar="[SESSION]...", nargs=-1)
@click.option("--all", "everything", is_flag=True, help="Every session in the vault.")
@click.option("--output", metavar="DIR", help="Write into a new folder, laid out like a home.")
@click.option("--version", type=int, metavar="N", help="An earlier version, counted from 1.")
@apply_option
@_with_clients
@_on_vault
def restore(
    sessions: tuple[str, ...],
    everything: bool,
    output: str | None,
    version: int | None,
    apply: bool,
    clients: "list[Client]",
    settings: "Settings",
    out: Output,
) -> None:
    """Put sessions back, byte for byte, with all that they need. Nothing is overwritten.

    \b
        recover-fast archive restore 3f9a1c2e --apply
    """
    from recover_fast.archiving.restoring import restore_archived
    from recover_fast.cli.views.archive import show_restore

    if bool(sessions) == everything:
        raise click.UsageError("Name the sessions to restore, or give --all.")
    report = restore_archived(
        sessions or None, clients, version=version, output=output, apply=apply, settings=settings
    )
    show_restore(report, [*(sessions or ["--all"]), *_again(clients, out, version=version)], out)
    fail_unless(report.ok)


@archive.command()
@_on_vault
def verify(settings: "Settings", out: Output) -> None:
    """Read the whole vault back, and name any damaged sessions.

    \b
        recover-fast archive verify
    """
    from recover_fast.archiving.verifying import verify_archive
    from recover_fast.cli.views.archive import show_verification

    report = verify_archive(settings=settings)
    show_verification(report, out)
    fail_unless(report.ok)


@archive.command()
@click.option(
    "--scheduler", type=click.Choice(["systemd", "launchd", "cron"]), help="If not the usual one."
)
@apply_option
@_with_clients
@_on_vault
def schedule(
    scheduler: "Scheduler | None",
    apply: bool,
    clients: "list[Client]",
    settings: "Settings",
    out: Output,
) -> None:
    """Export every day, with a systemd timer, a launchd agent or cron.

    \b
        recover-fast archive schedule --apply
    """
    from recover_fast.archiving.scheduling import schedule_archive
    from recover_fast.cli.views.archive import show_schedule

    pairs = zip(out.shared_options[::2], out.shared_options[1::2], strict=True)
    options = [
        w for name, path in pairs if name != "--vault" for w in (name, os.path.abspath(path))
    ]
    report = schedule_archive(
        clients, scheduler=scheduler, options=options, apply=apply, settings=settings
    )
    show_schedule(report, _again(clients, out, scheduler=scheduler), out)
