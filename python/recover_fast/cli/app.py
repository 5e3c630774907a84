"""The top-level command: help in sections, and the one place where errors become exit codes."""

import contextlib
from collections.abc import Iterator
from importlib import import_module
from typing import Any

import click

from recover_fast.cli import streams
from recover_fast.cli.options import config_option, home_option, json_option
from recover_fast.cli.output import Output
from recover_fast.errors import RecoverFastError
from recover_fast.system.signals import interrupt_on_stop

EXIT_FAILED = 1
EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130


def fail_unless(ok: bool) -> None:
    if not ok:
        raise click.exceptions.Exit(EXIT_FAILED)


class Group(click.Group):
    """Any command that has commands under it."""

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if not ctx.resilient_parsing and self.get_command(ctx, args[0]) is None:
            from recover_fast.cli.guessing import unknown_command

            raise unknown_command(args[0], ctx)
        name, command, rest = super().resolve_command(ctx, args)
        if command and ctx.resilient_parsing:
            from recover_fast.cli.completing import add_offers

            add_offers(command)
        elif not isinstance(command, click.Group):
            rest = [*_leading_options(ctx.find_root().params), *rest]
        return name, command, rest


def _leading_options(given: dict[str, Any]) -> list[str]:
    """`recover-fast --home DIR list` means `recover-fast list --home DIR`."""
    valued = [f"--{name}={given[name]}" for name in ("home", "config") if given[name] is not None]
    return valued + ["--json"] * given["as_json"]


class App(Group):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self._sections: dict[str, dict[str, str]] = {}

    def add_section(self, title: str, *commands: str) -> None:
        """Commands are given by place, so that a run imports only the one that it needs."""
        names = (command.partition(".")[2].rstrip("_") for command in commands)
        self._sections[title] = dict(zip(names, commands, strict=True))

    def list_commands(self, ctx: click.Context) -> list[str]:
        return [name for section in self._sections.values() for name in section]

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        places = (section[cmd_name] for section in self._sections.values() if cmd_name in section)
        return next(map(_load, places), None)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in self._sections.items():
            commands = list(map(_load, section.values()))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:<10}", c.get_short_help_str(64)) for c in commands])
                example = (commands[0].help or "").strip().splitlines()[-1].strip()
                formatter.write_text(f"Example: {example}")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Known this early so that a usage error, too, is a document when one was asked for.
        ctx.obj = Output(as_json="--json" in args)
        if ctx.resilient_parsing:
            from recover_fast.cli.completing import add_offers

            add_offers(self)
        with _exit_codes(ctx):
            return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        with _exit_codes(ctx):
            interrupt_on_stop()
            return super().invoke(ctx)


@contextlib.contextmanager
def _exit_codes(ctx: click.Context) -> Iterator[None]:
    out: Output = ctx.obj
    try:
        with _guessing_options():
            yield
        return
    except click.UsageError as error:
        if not out.as_json:
            raise
        command = (error.ctx or ctx).command_path
        out.error(RecoverFastError("usage", error.format_message(), f"See `{command} --help`."))
    except RecoverFastError as error:
        out.error(error)
    except BrokenPipeError:
        streams.settle_stdout()
        ctx.exit(0)
    except OSError as error:
        out.error(RecoverFastError.from_os_error(error))
    except MemoryError as error:
        error.__traceback__ = None  # Its frames hold what filled the memory.
        out.error(RecoverFastError.out_of_memory())
    except (KeyboardInterrupt, click.Abort):
        out.error(RecoverFastError("interrupted", "Interrupted.", "Run it again to finish."))
        ctx.exit(EXIT_INTERRUPTED)
    finally:
        out.end_progress()
    raise click.exceptions.Exit(EXIT_REFUSED)


@contextlib.contextmanager
def _guessing_options() -> Iterator[None]:
    try:
        yield
    except click.NoSuchOption as error:
        from recover_fast.cli.guessing import unknown_option

        raise unknown_option(error) from None


def _load(place: str) -> click.Command:
    module, _, function = place.partition(".")
    command: click.Command = getattr(import_module(f"recover_fast.cli.{module}"), function)
    return command


def _print_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from recover_fast.system.native import VERSION

        click.echo(f"recover-fast {VERSION}")
        ctx.exit()


@click.group(
    cls=App,
    invoke_without_command=True,
    subcommand_metavar="[COMMAND] [ARGS]...",
    context_settings={"help_option_names": ["-h", "--help"]},
)
@json_option
@home_option
@config_option
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and exit.",
)
@click.pass_context
def main(ctx: click.Context, /, **options: Any) -> None:
    """Get back, mend, move and keep your AI coding sessions. Offline.

    With no command, says what it finds here and what is most worth doing.
    """
    if ctx.invoked_subcommand is not None:
        return
    from recover_fast.cli.start import overview

    overview(**options)
