"""Commands that move a session to another client or machine."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import click

from recover_fast.cli.options import Command, with_output, with_settings, with_vault
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.migrating import Migration
    from recover_fast.system.settings import Settings

_TARGETS = "claude-code, codex, opencode, gemini-cli or copilot"


def _writing_options(command: Command) -> Command:
    options = (
        click.option("--redact", is_flag=True, help="Mask keys and passwords; leave out images."),
        click.option(
            "-f", "--overwrite", is_flag=True, help="Replace an earlier copy; back it up."
        ),
        click.option("--apply", is_flag=True, help="Carry out --overwrite."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def _target_options(command: Command) -> Command:
    options = (
        click.option("--to", metavar="CLIENT", help=f"One of {_TARGETS}."),
        click.option("--cwd", metavar="DIR", help="The project's folder, if it has moved."),
        click.option(
            "-o", "--output", metavar="DIR", help="The target's folder, such as ~/.codex."
        ),
        click.option(
            "--claude-model", metavar="ID", help="Have Claude Code go on with this model."
        ),
        click.option("--open", "opens", is_flag=True, help="Then start the client on the session."),
    )
    for option in reversed(options):
        command = option(command)
    return _writing_options(command)


@click.command()
@click.argument("reference", metavar="SESSION")
@_target_options
@with_output()
@with_settings
@with_vault
def migrate(reference: str, opens: bool, settings: "Settings", out: Output, **options: Any) -> None:
    """Copy a session into another agent, to resume it there.

    Claude Code and Codex default to each other. The original is only read, and no permission,
    system prompt, account or model setting is carried.

    \b
        recover-fast migrate c7a63e0b --to codex
    """
    from recover_fast import migrating

    _finish(migrating.migrate, reference, options, opens, settings, out)


@click.command()
@click.argument("reference", metavar="SESSION")
@click.argument("file")
@_writing_options
@with_output()
@with_settings
@with_vault
def pack(reference: str, file: str, settings: "Settings", out: Output, **options: bool) -> None:
    """Put a session in one checksummed file, for another machine.

    \b
        recover-fast pack c7a63e0b cart.pack.json
    """
    from recover_fast import migrating
    from recover_fast.cli.views.migrate import show_packed

    packed = migrating.pack(reference, file, settings=settings, **options)
    if out.as_json:
        out.document(packed)
    else:
        show_packed(packed, out)


@click.command()
@click.argument("file")
@_target_options
@with_output()
@with_settings
def unpack(file: str, opens: bool, settings: "Settings", out: Output, **options: Any) -> None:
    """Turn a pack into a session that an agent can resume.

    By default it goes into the client that it came from.

    \b
        recover-fast unpack cart.pack.json --to codex --cwd ~/src/shop
    """
    from recover_fast import migrating

    _finish(migrating.unpack, file, options, opens, settings, out)


def _finish(
    move: Callable[..., "Migration"],
    source: str,
    options: dict[str, Any],
    opens: bool,
    settings: "Settings",
    out: Output,
) -> None:
    from recover_fast.cli.views.migrate import open_migration, show_migration

    migration = move(source, settings=settings, **options)
    if opens and migration.applied:
        open_migration(migration, out)
    else:
        show_migration(migration, out)
