"""One module or package for each client."""

from recover_fast.clients.base import Adapter
from recover_fast.clients.claude_code import ClaudeCode
from recover_fast.clients.codex import Codex
from recover_fast.model import Client

ADAPTERS: dict[Client, Adapter] = {
    adapter.client: adapter
    for adapter in (
        Codex(),
        ClaudeCode(),
    )
}
"""In the order in which they are asked to claim a file."""
