"""Giving transcripts new content, with whatever else their clients then need.

The content is best made by `system.editing.Edited`.
"""

from collections import defaultdict
from collections.abc import Iterable

from msgspec import Struct

from recover_fast.clients.codex.forks import Forks
from recover_fast.clients.codex.places import home_for
from recover_fast.model import Client, Stamp
from recover_fast.system.editing import replace_content
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings


class Rewrite(Struct, frozen=True):
    client: Client
    path: str
    stamp: Stamp
    content: Iterable[bytes]
    """Chunks of whole lines. It must bear being read more than once."""


def plan_rewrites(plan: Plan, rewrites: Iterable[Rewrite], settings: Settings) -> None:
    """Give it all the rewrites of a plan at once: a Codex rollout's forks may change with it."""
    by_home: dict[str | None, list[Rewrite]] = defaultdict(list)
    for rewrite in rewrites:
        if rewrite.client is Client.CODEX:
            by_home[home_for(rewrite.path, settings)].append(rewrite)
        else:
            replace_content(plan, rewrite.path, rewrite.stamp, rewrite.content)
    for rollouts in by_home.values():
        contents = {rollout.path: (rollout.stamp, rollout.content) for rollout in rollouts}
        Forks(rollouts[0].path, settings).replace(plan, contents)
