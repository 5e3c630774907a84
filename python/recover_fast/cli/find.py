"""Commands that find conversations."""

import click


@click.command()
def scan() -> None:
    """Count every transcript and name the damaged ones.

    \b
        recover-fast scan
    """
