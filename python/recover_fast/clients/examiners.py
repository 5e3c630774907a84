"""Finds the examiner for a client. One with no rules of its own gets the general one."""

from collections.abc import Callable

from recover_fast.clients import ADAPTERS
from recover_fast.clients.base import Adapter
from recover_fast.clients.claude_code.evidence import ClaudeExaminer
from recover_fast.clients.codex.evidence import CodexExaminer
from recover_fast.clients.evidence import Examiner
from recover_fast.model import Client

_PARTICULAR: dict[Client, Callable[[Adapter], Examiner]] = {
    Client.CLAUDE_CODE: ClaudeExaminer,
    Client.CODEX: CodexExaminer,
}


def examiner_for(client: Client) -> Examiner:
    return _PARTICULAR.get(client, Examiner)(ADAPTERS[client])
