"""The clients that can be written for."""

import importlib

from recover_fast.clients import client_named
from recover_fast.clients.writing import Target
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client
from recover_fast.system.text import did_you_mean

_WRITERS = {
    Client.CLAUDE_CODE: ("claude_code", "ClaudeCodeTarget"),
    Client.CODEX: ("codex", "CodexTarget"),
    Client.OPENCODE: ("opencode", "OpenCodeTarget"),
    Client.GEMINI_CLI: ("gemini_cli", "GeminiCliTarget"),
    Client.COPILOT: ("copilot", "CopilotTarget"),
}
TARGETS = tuple(_WRITERS)
_COUNTERPARTS = {Client.CLAUDE_CODE: Client.CODEX, Client.CODEX: Client.CLAUDE_CODE}
_CHOICES = f"Give --to one of {', '.join(_WRITERS)}."


def target_class(client: Client) -> type[Target]:
    package, name = _WRITERS[client]
    found: type[Target] = getattr(
        importlib.import_module(f"recover_fast.clients.{package}.writer"), name
    )
    return found


def target_named(name: str) -> Client:
    client = client_named(name)
    if client is None or client not in _WRITERS:
        problem = f"{client} has no way to take in a session."
        if client is None:
            problem = f"{name!r} is not a client.{did_you_mean(name, _WRITERS)}"
        raise RecoverFastError("target_not_supported", problem, _CHOICES)
    return client


def counterpart_of(source: Client) -> Client:
    if source not in _COUNTERPARTS:
        raise RecoverFastError(
            "target_required", f"A session of {source} has no usual place to go.", _CHOICES
        )
    return _COUNTERPARTS[source]
