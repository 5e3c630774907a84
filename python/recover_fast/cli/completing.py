"""What the Tab key offers. A parameter's metavar says what it takes, so no command has to."""

import contextlib
import re
from collections.abc import Callable

import click
from click.shell_completion import CompletionItem

from recover_fast.errors import RecoverFastError

_SESSIONS_OFFERED = 200
_TITLE_CELLS = 60
_PLAIN_ID = re.compile(r"\w[\w.-]*", re.ASCII)
"""Ids come from files, and a shell puts what it is offered on the command line unquoted."""

_Offer = Callable[[click.Context, str], list[CompletionItem]]


class _Offering(click.types.StringParamType):
    def __init__(self, offer: _Offer) -> None:
        self._offer = offer

    def shell_complete(
        self, ctx: click.Context, param: click.Parameter, incomplete: str
    ) -> list[CompletionItem]:
        return self._offer(ctx, incomplete)


def add_offers(command: click.Command) -> None:
    for parameter in command.params:
        takes = (parameter.metavar or parameter.name or "").strip("[].").upper()
        takes = "CLIENT" if "--client" in parameter.opts else takes
        if takes in _OFFERS and parameter.type is click.STRING:
            parameter.type = _Offering(_OFFERS[takes])


def _files(_: click.Context, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="file")]


def _folders(_: click.Context, typed: str) -> list[CompletionItem]:
    return [CompletionItem(typed, type="dir")]


def _clients(_: click.Context, typed: str) -> list[CompletionItem]:
    from recover_fast.model import Client

    return [CompletionItem(client.value) for client in Client if client.startswith(typed)]


def _sessions(ctx: click.Context, typed: str) -> list[CompletionItem]:
    if "/" in typed or typed.startswith((".", "~")):
        return _files(ctx, typed)
    from recover_fast.cli.text import clip
    from recover_fast.survey.known_ids import known_ids
    from recover_fast.system.settings import Settings
    from recover_fast.system.text import printable

    given = {n: ctx.params.get(n) or ctx.find_root().params.get(n) for n in ("home", "config")}
    with contextlib.suppress(RecoverFastError, OSError):
        known = known_ids(typed, Settings.load(home=given["home"], config=given["config"]))
        return [
            CompletionItem(id, help=clip(printable(about), _TITLE_CELLS))
            for id, about in list(known.items())[:_SESSIONS_OFFERED]
            if _PLAIN_ID.fullmatch(id)
        ]
    return []


_OFFERS: dict[str, _Offer] = {
    "SESSION": _sessions,
    "CLIENT": _clients,
    **dict.fromkeys(("FILE", "PATH", "GLOB"), _files),
    **dict.fromkeys(("DIR", "OLD", "NEW"), _folders),
}
