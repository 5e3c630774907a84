"""Giving a transcript new content, with whatever else its client then needs.

The content is best made by `system.editing.Edited`.
"""

from collections.abc import Iterable

from recover_fast.clients.codex.forks import Forks
from recover_fast.model import Client, Stamp
from recover_fast.system.editing import replace_content
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings


def plan_rewrite(
    plan: Plan,
    client: Client,
    path: str,
    stamp: Stamp,
    content: Iterable[bytes],
    settings: Settings,
) -> None:
    """`content` is chunks of whole lines, and must bear being read more than once.

    A Codex rollout's forks may be rewritten with it, so apply one plan before making the next.
    """
    if client is Client.CODEX:
        Forks(path, settings).replace(plan, path, stamp, content)
    else:
        replace_content(plan, path, stamp, content)
