"""The table of invocations is whole."""

import click

from recover_fast.cli import main
from tests.strength.commands import INVOCATIONS


def command_names(group):
    context = click.Context(group)
    for name in group.list_commands(context):
        command = group.get_command(context, name)
        if isinstance(command, click.Group):
            yield from (f"{name} {inner}" for inner in command_names(command))
        else:
            yield name


def test_every_command_is_in_the_table():
    lines = [f"{invocation.line} " for invocation in INVOCATIONS]
    missing = [n for n in command_names(main) if not any(x.startswith(f"{n} ") for x in lines)]
    assert not missing
