"""Options that commands share."""

import functools
from collections.abc import Callable
from typing import Any

import click

from recover_fast.cli.output import Output

Command = Callable[..., None]


def with_output(*, json_when_piped: bool = False) -> Callable[[Command], Command]:
    """Adds `--json`, and passes the command `out: Output`."""

    def decorate(command: Command) -> Command:
        @click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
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

    @click.option("--home", metavar="DIR", help="Read another home: a backup, a mounted disk.")
    @click.option("--config", metavar="FILE", help="Use this TOML file in place of your own.")
    @functools.wraps(command)
    def run(out: Output, home: str | None, config: str | None, **options: Any) -> None:
        from recover_fast.system.settings import Settings

        settings = Settings.load(home=home, config=config, progress=out.progress_reporter())
        command(out=out, settings=settings, **options)

    return run
