"""Commands that go on with a session, in its own client or in another."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.context import with_consent
from recover_fast.cli.options import with_output, with_settings, with_vault
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.system.settings import Settings

_open = click.option("--open", "launch", is_flag=True, help="Start the client. Else only say how.")


@click.command()
@click.argument("reference", metavar="[SESSION]", required=False)
@click.option("--new", "client", metavar="CLIENT", help="Start a fresh session in this client.")
@click.option("--project", "--cwd", "folder", metavar="DIR", help="The project to go on in.")
@_open
@with_output()
@with_settings
def resume(
    reference: str | None,
    client: str | None,
    folder: str | None,
    launch: bool,
    settings: "Settings",
    out: Output,
) -> None:
    """Go on with a session in its own client, in the right folder.

    \b
        recover-fast resume c7a63e0b --open
    """
    from recover_fast.cli.values import parse_client
    from recover_fast.cli.views import launching
    from recover_fast.continuity import resuming

    launching.check_options(out, launch=launch)
    if reference is not None and client is None:
        command = resuming.resume_command(reference, folder, settings=settings)
    elif client is not None and reference is None:
        command = resuming.new_session_command(parse_client(client, "--new"), folder or ".")
    else:
        raise click.UsageError("Name a session, or a client after --new.")
    if out.as_json:
        out.document(command)
    elif launch:
        launching.start(command, out)
    else:
        launching.show_command(command, out)


@click.command()
@click.argument("reference", metavar="SESSION")
@click.option("--to", "client", metavar="CLIENT", help="Also give the command that starts it.")
@click.option("--project", "--cwd", "folder", metavar="DIR", help="By default, the session's own.")
@_open
@with_consent
@with_output()
@with_settings
@with_vault
def handoff(
    reference: str,
    client: str | None,
    folder: str | None,
    launch: bool,
    redact: bool,
    yes: bool,
    settings: "Settings",
    out: Output,
) -> None:
    """Hand a session to another agent, as files for it to read.

    \b
        recover-fast handoff c7a63e0b --to codex
    """
    from recover_fast.cli.values import parse_client
    from recover_fast.cli.views import handing, launching
    from recover_fast.clients.resuming import programs
    from recover_fast.continuity import handing_off, resuming

    launching.check_options(out, launch=launch)
    target = None if client is None else parse_client(client, "--to")
    if launch and target is None:
        raise click.UsageError("--open needs --to CLIENT.")
    consent = handing.consent(out, yes=yes)
    done = handing_off.handoff(reference, folder, redact=redact, consent=consent, settings=settings)
    command = None
    if target and target in programs():
        command = resuming.new_session_command(target, done.manifest.project_root, done.prompt)
    handing.show_handoff(done, command, out)
    if launch and command:
        launching.start(command, out)
