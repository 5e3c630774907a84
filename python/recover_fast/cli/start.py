"""Commands for a first visit."""

import os
from typing import TYPE_CHECKING

import click

from recover_fast.cli.app import fail_unless
from recover_fast.cli.options import with_output, with_settings
from recover_fast.cli.output import Output
from recover_fast.cli.sources import ROUTES, with_sources

if TYPE_CHECKING:
    from recover_fast.recovery import Sources
    from recover_fast.system.settings import Settings

_SHELL_SETUP = {
    "bash": """echo 'eval "$(recover-fast completion bash)"' >> ~/.bashrc""",
    "zsh": """echo 'eval "$(recover-fast completion zsh)"' >> ~/.zshrc""",
    "fish": "echo 'recover-fast completion fish | source' >> ~/.config/fish/config.fish",
}
_ZSH_COMPLETION_SYSTEM = "(( $+functions[compdef] )) || { autoload -Uz compinit && compinit; }\n"


@with_output()
@with_settings
def overview(settings: "Settings", out: Output) -> None:
    """What runs when no command is given."""
    from recover_fast.mending import overview

    found = overview.overview(settings=settings, options=out.shared_options)
    if out.as_json:
        out.document(found)
    else:
        from recover_fast.cli.views.overview import show_overview

        show_overview(found, out)


@click.command()
@with_output()
def demo(out: Output) -> None:
    """Recover a sample project, in a temporary folder.

    Makes a small home and Git project, scans them, builds a bundle and verifies it. Your own
    files are not read.

    \b
        recover-fast demo
    """
    from recover_fast.cli.views import start
    from recover_fast.demo import run_demo

    result = run_demo()
    if out.as_json:
        out.document(result)
    else:
        start.show_demo(result, out)
    fail_unless(result.ok)


@click.command()
@click.option("--clients", is_flag=True, help="Also ask the installed clients for their versions.")
@with_output(json_when_piped=True)
@with_settings
@with_sources
def doctor(clients: bool, sources: "Sources", settings: "Settings", out: Output) -> None:
    """Check that recovery can run here.

    Opens no transcript and, but for each client's home with --clients, prints no path.

    \b
        recover-fast doctor
    """
    from recover_fast import recovery
    from recover_fast.cli.views import start

    checkup = recovery.doctor(sources=sources, settings=settings)
    if clients:
        from recover_fast.cli.views.migrate import show_clients
        from recover_fast.migrating import installed_clients

        show_clients(checkup, installed_clients(settings=settings), out)
    elif out.as_json:
        out.document(checkup)
    else:
        start.show_checkup(checkup, out)
    fail_unless(checkup.ok)


@click.command()
@click.option("--route", type=ROUTES, help="How the work will go on.")
@with_output(json_when_piped=True)
@with_settings
@with_sources
def guide(route: str | None, sources: "Sources", settings: "Settings", out: Output) -> None:
    """List the steps of a recovery.

    Opens no transcript and prints no path. An agent can follow its JSON.

    \b
        recover-fast guide --route claude-new-account
    """
    from recover_fast import recovery
    from recover_fast.cli.views import start

    guidance = recovery.guide(route, sources=sources, settings=settings)
    if out.as_json:
        out.document(guidance)
    else:
        start.show_guidance(guidance, out)
    fail_unless(guidance.ok)


@click.command()
@click.argument("shell", type=click.Choice(list(_SHELL_SETUP)), required=False)
@with_output()
def completion(shell: str | None, out: Output) -> None:
    """Have the Tab key complete commands, clients and session ids.

    Alone, gives the line that sets it up. With a shell's name, prints that shell's script.

    \b
        recover-fast completion
    """
    if shell is not None:
        from click.shell_completion import get_completion_class

        kind, program = get_completion_class(shell), click.get_current_context().find_root().command
        assert kind is not None
        script = kind(program, {}, "recover-fast", "_RECOVER_FAST_COMPLETE").source()
        script = _ZSH_COMPLETION_SYSTEM * (shell == "zsh") + script
        if out.as_json:
            out.document({"shell": shell, "script": script})
        else:
            out.stream([script.encode()])
    elif out.as_json:
        out.document({"setup": _SHELL_SETUP})
    else:
        own = os.path.basename(os.environ.get("SHELL", ""))
        for name in [own] if own in _SHELL_SETUP else _SHELL_SETUP:
            out.line(f"For {name}, run this once, then open a new terminal:")
            out.line(f"  {_SHELL_SETUP[name]}", color="cyan")
