"""One module or package for each client."""

from recover_fast.clients.base import Adapter
from recover_fast.clients.claude_code import ClaudeCode
from recover_fast.clients.cline import Cline
from recover_fast.clients.codex import Codex
from recover_fast.clients.copilot import Copilot
from recover_fast.clients.gemini_cli import GeminiCli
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
        ClaudeCode(),
    )
}
"""In the order in which they are asked to claim a file."""
