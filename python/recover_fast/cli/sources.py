"""The options that say where recovery looks for evidence."""

import functools
from typing import Any

import click

from recover_fast.cli.options import Command
from recover_fast.cli.typed import as_typed

ROUTES = click.Choice(["agent-neutral", "claude-compatible-api", "claude-new-account"])

_ROOTS = {
    "--claude-projects-root": "Also read this copy of .claude/projects.",
    "--metadata-root": "Also read the desktop app's session metadata here.",
    "--auxiliary-root": "Also read the observation logs here.",
}
_WHERE_TO_LOOK = (*_ROOTS, "--no-default-sources")


def with_sources(command: Command) -> Command:
    """Adds the source options, and passes the command `sources: Sources`."""

    @click.option("--no-default-sources", is_flag=True, help="Read only the folders named here.")
    @functools.wraps(command)
    def run(no_default_sources: bool, **options: Any) -> None:
        from recover_fast.recovery import Sources

        sources = Sources(
            claude_projects_roots=options.pop("claude_projects_root"),
            metadata_roots=options.pop("metadata_root"),
            auxiliary_roots=options.pop("auxiliary_root"),
            use_defaults=not no_default_sources,
        )
        command(sources=sources, **options)

    decorated: Command = run
    for name, text in reversed(_ROOTS.items()):
        decorated = click.option(name, metavar="DIR", multiple=True, help=text)(decorated)
    return decorated


def carried_options(*also: str) -> list[str]:
    """The options of this run that a suggested command needs in order to see the same evidence."""
    return [*as_typed(*also, *_WHERE_TO_LOOK), *click.get_current_context().obj.shared_options]
