"""Commands that move a session to another client or machine."""

import os
import sys
from collections.abc import Callable, Iterator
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
        click.option("--redact", is_flag=True, help="Mask secrets, and leave out images."),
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
    """Copy a session into another client, to resume it there.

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

    With - as FILE it goes to standard output, to be piped into `unpack -` over ssh.

    \b
        recover-fast pack c7a63e0b cart.pack.json
    """
    from recover_fast import migrating
    from recover_fast.cli.views.migrate import show_packed

    if file == "-":
        if out.is_terminal or out.as_json or options["overwrite"]:
            raise click.UsageError("- is for a pipe, without --json or --overwrite. Name a file.")
        out.stream(migrating.pack_stream(reference, redact=options["redact"], settings=settings))
        return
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
    """Turn a pack into a session that a client can resume.

    By default it goes into the client that it came from. With - as FILE it reads standard input.

    \b
        recover-fast unpack cart.pack.json --to codex --cwd ~/src/shop
    """
    from recover_fast import migrating

    if file == "-":
        from recover_fast.system.writer import Scratch

        if sys.stdin.isatty() or opens:
            raise click.UsageError("- is for a pipe, without --open. Name a file.")
        scratch = Scratch()  # A pack is read twice: to check it, then to write from it.
        scratch.write("standard input", _standard_input())
        file = os.path.join(scratch.path, "standard input")
    _finish(migrating.unpack, file, options, opens, settings, out)


def _standard_input() -> Iterator[bytes]:
    from recover_fast.system import odometer

    while chunk := os.read(sys.stdin.fileno(), 1 << 20):
        odometer.add(len(chunk))
        yield chunk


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
