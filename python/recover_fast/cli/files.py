"""The command that rebuilds a project's files."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.app import EXIT_FAILED
from recover_fast.cli.options import no_cache, with_filters, with_output, with_settings, with_vault
from recover_fast.cli.output import Output

if TYPE_CHECKING:
    from recover_fast.sessions.filters import Filters
    from recover_fast.system.settings import Settings


@click.command()
@click.argument("globs", metavar="[GLOB]...", nargs=-1)
@click.option("--at", metavar="TIME", help="The files as they were then.")
@click.option("--history", metavar="PATH", help="List each version of one file.")
@click.option("--diff", is_flag=True, help="Show how each differs from the file on the disk.")
@click.option("--deleted", is_flag=True, help="Include files that a session deleted.")
@click.option("--output", metavar="DIR", help="Write the files into this new folder.")
@with_output()
@with_settings
@with_vault
@no_cache
@with_filters
def files(
    globs: tuple[str, ...],
    at: str | None,
    history: str | None,
    diff: bool,
    deleted: bool,
    output: str | None,
    filters: "Filters | None",
    settings: "Settings",
    out: Output,
) -> None:
    """Rebuild a project's files from its transcripts.

    The project is the current folder, or --project, which need not exist any more. Nothing in it
    is changed, and no command from a transcript is run.

    \b
        recover-fast files --project ~/acme-shop --output ./rebuilt
    """
    from datetime import time

    from recover_fast.cli.values import parse_time
    from recover_fast.cli.views import files as views
    from recover_fast.rebuilding.files import file_history, rebuild_files

    moment = None if at is None else parse_time(at, "--at", day_at=time.max)
    if history is not None:
        if globs or diff or output is not None:
            raise click.UsageError("--history takes no GLOB, --diff or --output.")
        versions = file_history(history, filters, at=moment, settings=settings)
        from recover_fast.survey.known_ids import known_ids

        ids = {*known_ids("", settings), *(version.session_id for version in versions)}
        views.show_history(history, versions, {id.lower() for id in ids}, out)
        return
    if output is not None:
        from recover_fast.system.writer import new_path

        new_path(output)  # Refuse before the work, not after it.
    rebuilt = rebuild_files(filters, globs, at=moment, settings=settings)
    if deleted:
        rebuilt.files = sorted(rebuilt.files + rebuilt.deleted, key=lambda file: file.path)
        rebuilt.deleted = []
    has_text = any(file.size is not None for file in rebuilt.files)
    written = rebuilt.write(output) if output is not None and has_text else None
    views.show_files(rebuilt, written, out, diff=diff)
    if output is not None and (written is None or written.failures):
        raise click.exceptions.Exit(EXIT_FAILED)
