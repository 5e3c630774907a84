"""Options that commands share."""

import functools
import os
from collections.abc import Callable
from typing import Any

import click

from recover_fast.cli.output import Output

Command = Callable[..., None]

json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
apply_option = click.option(
    "--apply", is_flag=True, help="Do it. Without this, only show the plan."
)
home_option = click.option(
    "--home", metavar="DIR", help="Read another home: a backup, a mounted disk."
)
config_option = click.option(
    "--config", metavar="FILE", help="Use this TOML file in place of your own."
)


def with_output(*, json_when_piped: bool = False) -> Callable[[Command], Command]:
    """Adds `--json`, and passes the command `out: Output`."""

    def decorate(command: Command) -> Command:
        @json_option
        @functools.wraps(command)
        def run(as_json: bool, **options: Any) -> None:
            out: Output = click.get_current_context().obj
            out.as_json = as_json or (json_when_piped and not out.is_terminal)
            command(out=out, **options)

        return run

    return decorate


def with_settings(command: Command) -> Command:
    """Adds `--home` and `--config`, and passes the command `settings: Settings`.

    Goes below `with_output`, so that a bad config is reported in the right form.
    """

    @home_option
    @config_option
    @functools.wraps(command)
    def run(out: Output, home: str | None, config: str | None, **options: Any) -> None:
        from recover_fast.system.settings import Settings

        vault = options.pop("vault", None)
        for option, value in (("--home", home), ("--config", config), ("--vault", vault)):
            out.shared_options += [option, value] if value is not None else []
        settings = Settings.load(
            home=home,
            config=config,
            vault=vault,
            cache=not options.pop("no_cache", False),
            progress=out.progress_reporter(),
            on_warning=out.warning,
        )
        try:
            command(out=out, settings=settings, **options)
        finally:
            _warn_of_half_made_change(out)  # Last, since some commands put it right.

    return run


def _warn_of_half_made_change(out: Output) -> None:
    from recover_fast.system.home import HALF_MADE_CHANGE, state_path

    if os.path.exists(state_path(*HALF_MADE_CHANGE)):
        from recover_fast.system.journal.entries import Journal

        if not Journal().is_in_use():
            out.warning(
                "An earlier change was interrupted halfway, so some sessions may be missing or"
                " mixed. Run `recover-fast check` to take it back."
            )


no_cache = click.option("--no-cache", is_flag=True, help="Neither read nor write the cache.")
"""For a command that has `with_settings`."""

with_vault = click.option("--vault", metavar="DIR", help="The vault, if not the configured one.")
"""Likewise."""


def with_filters(command: Command) -> Command:
    """Adds the common filters, and passes the command `filters: Filters | None`."""

    @click.option("--client", "clients", metavar="NAME", multiple=True, help="Only this client.")
    @click.option("--project", metavar="DIR", help="Only sessions that ran in or under DIR.")
    @click.option("--since", metavar="TIME", help="Such as 2027-01-31, yesterday or 3d.")
    @click.option("--until", metavar="TIME", help="Likewise. A date counts to the end of its day.")
    @functools.wraps(command)
    def run(
        clients: tuple[str, ...],
        project: str | None,
        since: str | None,
        until: str | None,
        **options: Any,
    ) -> None:
        filters = None
        if clients or any(value is not None for value in (project, since, until)):
            from recover_fast.cli.values import parse_filters

            filters = parse_filters(clients, project, since, until)
            for warning in filters.warnings:
                options["out"].warning(warning)
        command(filters=filters, **options)

    return run
