"""Giving transcripts new content, with whatever else their client then needs."""

from collections.abc import Iterable, Mapping, Sequence

from recover_fast.clients.abilities import Ability, offered
from recover_fast.model import Client, Stamp
from recover_fast.system.editing import replace_content
from recover_fast.system.journal import Change, Plan
from recover_fast.system.settings import Settings

Content = tuple[Stamp, Iterable[bytes]]
"""The stamp of a transcript as it was read, and what it is to hold, in chunks of whole lines.

These must bear being read more than once, as those of `system.editing.Edited` do."""


class Rewriter:
    """For one plan. These defaults suit a client in which nothing points into a transcript."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings

    def bound_to(self, path: str) -> Sequence[str]:
        """The other transcripts that may have to be rewritten along with this one."""
        return ()

    def replace(
        self, plan: Plan, contents: Mapping[str, Content], *, shows_the_same: bool = False
    ) -> None:
        """Give it all of the client's rewrites at once, by path.

        `shows_the_same` says that no record is added or removed, and none that the user sees is
        altered.
        """
        for path, (stamp, content) in contents.items():
            replace_content(plan, path, stamp, content)

    def complete_reversal(self, plan: Plan, change: Change) -> None:
        """Add what else must change when `plan` undoes `change`, or refuse."""


def rewriter_for(client: Client, settings: Settings) -> Rewriter:
    kind: type[Rewriter] = offered(client, Ability.REWRITER) or Rewriter
    return kind(settings)
