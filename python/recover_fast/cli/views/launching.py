"""Printing a client's command, or handing the terminal over to it."""

import os
import subprocess

import click

from recover_fast.cli.output import Output
from recover_fast.cli.text import shell_command
from recover_fast.continuity.resuming import Launch
from recover_fast.errors import RecoverFastError
from recover_fast.system.executables import find_program


def check_options(out: Output, *, launch: bool) -> None:
    if launch and (out.as_json or "--home" in out.shared_options):
        raise click.UsageError("--open is not for --json, nor for --home: a client uses its own.")


def show_command(command: Launch, out: Output) -> None:
    """One line, so that it can be pasted or evaluated."""
    for warning in command.warnings:
        out.warning(warning)
    out.line(_line(command), color="cyan")


def start(command: Launch, out: Output) -> None:
    """Never returns. The program is looked for on PATH alone, and no shell is involved."""
    for warning in command.warnings:
        out.warning(warning)
    if (program := find_program(command.argv[0])) is None:
        raise RecoverFastError(
            "client_not_installed",
            f"There is no program `{command.argv[0]}` on your PATH.",
            f"Install it, then run: {_line(command)}",
        )
    out.end_progress()
    os.chdir(command.cwd)
    os.environ["PWD"] = command.cwd
    if command.first_argv and subprocess.run(command.first_argv, executable=program).returncode:
        raise RecoverFastError(
            "client_failed",
            f"`{shell_command(*command.first_argv)}` failed.",
            "Do what its message says, then try again.",
        )
    os.execv(program, command.argv)


def _line(command: Launch) -> str:
    steps = filter(None, (["cd", command.cwd], command.first_argv, command.argv))
    return " && ".join(shell_command(*step) for step in steps)
