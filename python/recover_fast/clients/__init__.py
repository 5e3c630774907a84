"""One module or package for each client.

`base` and `reading` say what each must provide. `abilities` lists what it may add, and the other
modules here define those. `common` has the helpers.
"""

from recover_fast.clients.base import Adapter
from recover_fast.clients.claude_code import ClaudeCode
from recover_fast.clients.cline import Cline
from recover_fast.clients.codex import Codex
from recover_fast.clients.copilot import Copilot
from recover_fast.clients.cursor import Cursor
from recover_fast.clients.gemini_cli import GeminiCli
from recover_fast.clients.openclaw import OpenClaw
from recover_fast.clients.opencode import OpenCode
from recover_fast.clients.vscode_copilot import VsCodeCopilot
from recover_fast.model import Client

ADAPTERS: dict[Client, Adapter] = {
    adapter.client: adapter
    for adapter in (
        Codex(),
        GeminiCli(),
        Copilot(),
        Cline(),
        VsCodeCopilot(),
        OpenCode(),
        Cursor(),
        OpenClaw(),
        ClaudeCode(),
    )
}
"""In the order in which they are asked to claim a file."""


def client_named(name: str) -> Client | None:
    """The client that a person means by `name`."""
    name = name.strip().lower().replace("_", "-")
    named = (client for client, adapter in ADAPTERS.items() if name in (client, *adapter.aliases))
    return next(named, None)
