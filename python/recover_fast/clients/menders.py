"""Finds the mender for a client. One with no rules of its own gets the general one."""

from recover_fast.clients import ADAPTERS
from recover_fast.clients.mender import Mender
from recover_fast.model import Client
from recover_fast.system.settings import Settings


def mender_for(client: Client, settings: Settings) -> Mender:
    """Each is imported only for a home that has sessions of its client."""
    match client:
        case Client.CLAUDE_CODE:
            from recover_fast.clients.claude_code.mender import ClaudeMender

            return ClaudeMender(settings)
        case Client.CODEX:
            from recover_fast.clients.codex.mender import CodexMender

            return CodexMender(settings)
        case Client.GEMINI_CLI:
            from recover_fast.clients.gemini_cli.mender import GeminiMender

            return GeminiMender(ADAPTERS[client], settings)
    return Mender(ADAPTERS[client], settings)
