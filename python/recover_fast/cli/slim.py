"""The command that makes sessions smaller."""

from typing import TYPE_CHECKING

import click

from recover_fast.cli.app import fail_unless
from recover_fast.cli.options import (
    apply_option,
    no_cache,
    with_filters,
    with_output,
    with_settings,
)
from recover_fast.cli.output import Output
from recover_fast.cli.typed import FILTERS, as_typed

if TYPE_CHECKING:
    from recover_fast.sessions.filters import Filters
    from recover_fast.system.settings import Settings


@click.command()
@click.argument("references", metavar="[SESSION]...", nargs=-1)
@click.option("--larger-than", metavar="SIZE", help="Every session over SIZE, such as 50MB.")
@apply_option
@with_output()
@with_settings
@no_cache
@with_filters
def slim(
    references: tuple[str, ...],
    larger_than: str | None,
    apply: bool,
    filters: "Filters | None",
    settings: "Settings",
    out: Output,
) -> None:
    """Shrink bloated sessions, keeping the conversation as it is.

    Drops only what Claude Code or Codex does not need: progress records, request logs, replayed
    lines, and repeated images and history. The original is kept, compressed, for `undo`.

    \b
        recover-fast slim --larger-than 50MB
    """
    from recover_fast.cli.values import parse_size
    from recover_fast.cli.views.slim import show_slim
    from recover_fast.mending import slimming

    size = None if larger_than is None else parse_size(larger_than, "--larger-than")
    report = slimming.slim(
        *references, larger_than=size, filters=filters, apply=apply, settings=settings
    )
    if out.as_json:
        out.document(report)
    else:
        limit = [] if larger_than is None else [f"--larger-than={larger_than}"]
        show_slim(report, [*references, *limit, *as_typed(*FILTERS)], out)
    fail_unless(report.ok)
