"""Prints docs/commands.md, from the commands' own help. `make docs` runs it."""

import inspect
import re
from collections import Counter
from collections.abc import Iterator

import click

from recover_fast.cli import main

PROGRAM = "recover-fast"
# An option that reads the same in this many commands is described once, at the top.
_SHARED_BY = 5

_INTRODUCTION = """\
# Commands

Made from `--help` by `make docs`: change the help, not this page.
[Using any command](start.md) has the exit codes, and the forms of SESSION and TIME."""

Option = tuple[str, str]


def commands(parent: click.Context | None = None) -> Iterator[click.Context]:
    """Every command and group, in the order of `--help`."""
    parent = parent or click.Context(main, info_name=PROGRAM)
    if isinstance(group := parent.command, click.Group):
        for name in group.list_commands(parent):
            context = click.Context(group.get_command(parent, name), parent, name)
            yield context
            yield from commands(context)


def name_of(context: click.Context) -> str:
    return context.command_path.removeprefix(f"{PROGRAM} ")


def paragraphs_of(context: click.Context) -> list[str]:
    """The last is the example."""
    text = inspect.cleandoc(context.command.help or "").replace("\b\n", "")
    return [" ".join(paragraph.split()) for paragraph in text.split("\n\n")]


def render() -> str:
    contexts = list(commands())
    counts = Counter(option for context in contexts for option in _options(context))
    # Where two such options have one name, the name stands for the commoner.
    shared: dict[str, Option] = {}
    for option, count in counts.most_common():
        if count >= _SHARED_BY:
            shared.setdefault(_flag(option), option)
    common = sorted(shared.values())
    index = [
        (f"[`{name_of(c)}`](#{name_of(c)})", _prose(c.command.get_short_help_str(100)))
        for c in contexts
        if " " not in name_of(c)
    ]
    blocks = [_INTRODUCTION, _table("Command", index), "## Shared options", _option_table(common)]
    for context in contexts:
        blocks += _section(context, common)
    return "\n\n".join(blocks) + "\n"


def _section(context: click.Context, common: list[Option]) -> Iterator[str]:
    name = name_of(context)
    *description, example = paragraphs_of(context)
    arguments = [p for p in context.command.collect_usage_pieces(context) if p != "[OPTIONS]"]
    yield f"{'###' if ' ' in name else '##'} `{name}`"
    usage = f"`{name} {' '.join(arguments)}`: " if arguments else ""
    yield usage + _prose(" ".join(description))
    yield f"```sh\n{example}\n```"
    options = _options(context)
    if own := [option for option in options if option not in common]:
        yield _option_table(own)
    if flags := [f"`{_flag(option)}`" for option in options if option in common]:
        yield f"Shared options: {', '.join(flags)}."


def _options(context: click.Context) -> list[Option]:
    options = [each for each in context.command.params if isinstance(each, click.Option)]
    return [record for each in options if (record := each.get_help_record(context))]


def _flag(option: Option) -> str:
    return "/".join(re.findall(r"--[\w-]+", option[0]))


def _option_table(options: list[Option]) -> str:
    return _table("Option", [(f"`{names}`", _prose(text)) for names, text in options])


def _table(title: str, rows: list[tuple[str, str]]) -> str:
    cells = ([cell.replace("|", r"\|") for cell in row] for row in rows)
    return "\n".join([f"| {title} | |", "|---|---|", *(f"| {a} | {b} |" for a, b in cells)])


def _prose(text: str) -> str:
    """Help is plain text but for its code spans."""
    return re.sub(r"(`[^`]*`)|[<*_~]", lambda found: found[1] or f"\\{found[0]}", text)


if __name__ == "__main__":
    print(render(), end="")
