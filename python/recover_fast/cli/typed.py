"""The options of this run as they were typed, for the commands that it suggests."""

import click

FILTERS = ("--client", "--project", "--since", "--until")


def as_typed(*flags: str) -> list[str]:
    """Those of `flags` that were given, with their values."""
    context = click.get_current_context()
    words: list[str] = []
    for option in context.command.params:
        flag, value = option.opts[0], context.params.get(option.name or "")
        if value and flag in flags:
            for item in value if isinstance(value, tuple) else (value,):
                words += [flag] if item is True else [flag, item]
    return words


def typed_value(name: str) -> str | None:
    value: str | None = click.get_current_context().params.get(name)
    return value
