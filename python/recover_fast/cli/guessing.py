"""What a person may have meant by a command or an option that does not exist."""

import os
import re
from collections.abc import Iterator
from difflib import get_close_matches

import click

from recover_fast.cli.text import align, shell_command

_MOST = 4
_CLOSE = 0.7

_COMMANDS = {
    "restore undelete": ("archive restore", "salvage", "files", "undo"),
    "recover rescue": ("salvage", "files", "repair", "discover"),
    "fix mend heal": ("repair", "check"),
    "find grep query": ("search", "list", "scan", "project find"),
    "export save dump": ("show", "pack", "archive export", "report"),
    "import load": ("unpack", "archive restore"),
    "ls sessions history log": ("list", "project status", "context list"),
    "cat view read print": ("show",),
    "open continue": ("resume", "show"),
    "backup vault keep": ("archive export",),
    "clean cleanup gc rm delete remove purge": ("archive prune", "slim"),
    "compact compress shrink trim": ("slim",),
    "mv move rename moved": ("relink", "migrate"),
    "convert copy cp transfer": ("migrate", "pack"),
    "revert rollback": ("undo",),
    "status info health validate diagnose": ("check", "scan", "archive verify"),
    "stats du usage size": ("scan", "report"),
    "ui tui gui": ("browse",),
    "leaks keys credentials": ("secrets",),
    "completions autocomplete": ("completion",),
    "config setup": ("archive init",),
    "cron timer": ("archive schedule",),
    "add": ("project link",),
    "unlink": ("project ignore",),
}
_OPTIONS = {
    "--yes -y --force -f --write --execute --commit --confirm": ("--apply",),
    "-o --out --file --dest --to": ("--output",),
    "--tool --agent --provider --source --from -c": ("--client",),
    "--dir --directory --folder --path --cwd --repo -p": ("--project", "--home"),
    "--target --client": ("--to",),
    "--after --newer-than": ("--since",),
    "--before --older-than": ("--until",),
    "-n --max --count --last": ("--limit",),
    "-a": ("--all",),
    "-j --format": ("--json",),
    "-v -V": ("--version", "--full"),
    "--verbose": ("--full",),
}


def unknown_command(word: str, ctx: click.Context) -> click.UsageError:
    commands = dict(_every_command(ctx.find_root(), ""))
    here = "" if ctx.parent is None else f"{ctx.info_name} "
    rows = _instead(word, here) or [
        (shell_command("recover-fast", *name.split()), commands[name].get_short_help_str(66))
        for name in _meant(word.lower(), here, commands)[:_MOST]
    ]
    question = f" Did you mean{' one of these' * (len(rows) > 1)}:" * bool(rows)
    lines = (f"  {line}" for line in align(rows, (), None))
    return click.UsageError("\n".join([f"No such command {word!r}.{question}", *lines]), ctx)


def unknown_option(error: click.NoSuchOption) -> click.UsageError:
    """Click finds near misses by spelling. This also knows other programs' words."""
    if error.ctx is None:
        return error
    known = {name for option in error.ctx.command.params for name in option.opts}
    word = error.option_name
    if word in ("--dry-run", "--plan", "--preview") and "--apply" in known:
        advice = "Leave it out: without --apply, only the plan is shown."
    elif meant := [name for name in _guessed(word, _OPTIONS) if name in known]:
        advice = f"Did you mean {' or '.join(meant)}?"
    else:
        return error
    return click.UsageError(f"{error.message} {advice}", error.ctx)


def _instead(word: str, here: str) -> list[tuple[str, str]]:
    if word == "help":
        return [(f"recover-fast {here}--help", "List the commands.")]
    if word == "version":
        return [("recover-fast --version", "Show the version.")]
    is_id = re.fullmatch(r"(?=.*\d)[0-9a-f][0-9a-f-]{5,}", word)
    if not here and (is_id or (re.search("[./]", word) and os.path.exists(word))):
        command, purpose = ("scan", "Look in it.") if os.path.isdir(word) else ("show", "Read it.")
        return [(shell_command("recover-fast", command, word), purpose)]
    return []


def _meant(word: str, here: str, commands: dict[str, click.Command]) -> list[str]:
    """Best first. If any is in the group that was named, only those."""

    def named_by(word: str) -> list[str]:
        same = (name for name in commands if word in (name.split()[-1], name.replace(" ", "-")))
        return [name for name in (*_guessed(word, _COMMANDS), *same) if name in commands]

    own = [name.removeprefix(here) for name in commands if name.startswith(here)]
    own = [name for name in own if " " not in name]
    begun = [name for name in own if len(word) > 1 and name.startswith(word)]
    found = named_by(word) or [
        here + name for name in (*begun, *get_close_matches(word, own, 2, _CLOSE))
    ]
    if not found:
        others = [*" ".join(_COMMANDS).split(), *(name.split()[-1] for name in commands)]
        found = [n for near in get_close_matches(word, others, 1, 0.8) for n in named_by(near)]
    return list(dict.fromkeys([name for name in found if name.startswith(here)] or found))


def _guessed(word: str, table: dict[str, tuple[str, ...]]) -> tuple[str, ...]:
    return next((meant for words, meant in table.items() if word in words.split()), ())


def _every_command(ctx: click.Context, above: str) -> Iterator[tuple[str, click.Command]]:
    if isinstance(group := ctx.command, click.Group):
        for name in group.list_commands(ctx):
            if command := group.get_command(ctx, name):
                yield above + name, command
                yield from _every_command(click.Context(command, ctx), f"{above}{name} ")
