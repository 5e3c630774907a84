"""The top-level command: help in sections, and the one place where errors become exit codes."""

from importlib import import_module
from typing import Any

import click

from recover_fast.cli.output import Output
from recover_fast.errors import RecoverFastError

EXIT_FAILED = 1
EXIT_REFUSED = 2
EXIT_INTERRUPTED = 130


class App(click.Group):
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

    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        if args[0] not in (names := self.list_commands(ctx)):
            # Click suggests near misses from among the commands that it holds.
            self.commands = {name: c for name in names if (c := self.get_command(ctx, name))}
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        for title, section in self._sections.items():
            commands = list(map(_load, section.values()))
            with formatter.section(title):
                formatter.write_dl([(f"{c.name:<9}", c.get_short_help_str(66)) for c in commands])
                example = (commands[0].help or "").strip().splitlines()[-1].strip()
                formatter.write_text(f"Example: {example}")

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        # Known this early so that a usage error, too, is a document when one was asked for.
        ctx.obj = Output(as_json="--json" in args)
        return super().parse_args(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        out: Output = ctx.obj
        try:
            return super().invoke(ctx)
        except click.UsageError as error:
            if not out.as_json:
                raise
            command = (error.ctx or ctx).command_path
            out.error(RecoverFastError("usage", error.format_message(), f"See `{command} --help`."))
        except RecoverFastError as error:
            out.error(error)
        except BrokenPipeError:
            out.abandon()
            ctx.exit(0)
        except OSError as error:
            out.error(RecoverFastError.from_os_error(error))
        except (KeyboardInterrupt, click.Abort):
            out.error(RecoverFastError("interrupted", "Interrupted.", "Run it again to finish."))
            ctx.exit(EXIT_INTERRUPTED)
        raise click.exceptions.Exit(EXIT_REFUSED)


def _load(place: str) -> click.Command:
    module, _, function = place.partition(".")
    command: click.Command = getattr(import_module(f"recover_fast.cli.{module}"), function)
    return command


def _print_version(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        from recover_fast.system.native import VERSION

        click.echo(f"recover-fast {VERSION}")
        ctx.exit()


@click.group(cls=App, context_settings={"help_option_names": ["-h", "--help"]})
@click.option(
    "--version",
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_print_version,
    help="Show the version and exit.",
)
def main() -> None:
    """Get back, mend, move and keep your AI coding sessions. Offline."""
