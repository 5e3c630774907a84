"""The clients that can be written for."""

from recover_fast.clients import client_named
from recover_fast.clients.abilities import Ability, clients_with
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client
from recover_fast.system.text import did_you_mean

TARGETS = tuple(clients_with(Ability.TARGET))
_COUNTERPARTS = {Client.CLAUDE_CODE: Client.CODEX, Client.CODEX: Client.CLAUDE_CODE}
_CHOICES = f"Give --to one of {', '.join(TARGETS)}."


def target_named(name: str) -> Client:
    client = client_named(name)
    if client is None or client not in TARGETS:
        problem = f"{client} has no way to take in a session."
        if client is None:
            problem = f"{name!r} is not a client.{did_you_mean(name, TARGETS)}"
        raise RecoverFastError("target_not_supported", problem, _CHOICES)
    return client


def counterpart_of(source: Client) -> Client:
    if source not in _COUNTERPARTS:
        raise RecoverFastError(
            "target_required", f"A session of {source} has no usual place to go.", _CHOICES
        )
    return _COUNTERPARTS[source]
