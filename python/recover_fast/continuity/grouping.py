"""Every session under its project at once, with what its owner decided about showing it."""

import os
from collections.abc import Iterable
from functools import cache
from itertools import takewhile

from msgspec import Struct

from recover_fast.continuity.matching import is_project_root
from recover_fast.model import Kind, Session
from recover_fast.sessions.projects.history import History
from recover_fast.sessions.projects.registry import ThreadKey, key_of
from recover_fast.system.folders import ancestors
from recover_fast.system.settings import Settings


class Placed(Struct, frozen=True, gc=False):
    session: Session
    root: str
    """Of its project as it is today. Empty if the session names no folder."""
    label: str | None = None
    hidden: bool = False

    @property
    def title(self) -> str:
        return self.label or self.session.title or "(untitled)"

    @property
    def moved_to(self) -> str | None:
        """Where to go on with it, if its own folder is gone and its project's is not."""
        is_gone = not os.path.isdir(self.session.cwd or "")
        return self.root if is_gone and os.path.isdir(self.root) else None


def mains_above(sessions: Iterable[Session]) -> dict[ThreadKey, ThreadKey]:
    """For each subagent, however deeply nested, the session that it is part of."""
    parents = {
        key_of(s): (s.client, s.parent_id)
        for s in sessions
        if s.parent_id and s.kind is not Kind.MAIN
    }

    def main_of(key: ThreadKey) -> ThreadKey:
        seen = set()
        while key in parents and key not in seen:
            seen.add(key)
            key = parents[key]
        return key

    return {key: main_of(key) for key in parents}


def placed(sessions: Iterable[Session], settings: Settings) -> list[Placed]:
    """A stored link decides, and otherwise the folder: Git is not asked, as a `Matcher` would."""
    history = History(warn=settings.warn)
    stored = history.registry
    linked = {link.key: history.roots.get(link.project_id) for link in stored.thread_links}
    displays = {display.key: display for display in stored.thread_display_preferences}

    @cache
    def root_above(folder: str) -> str | None:
        # A home that is kept in Git is not the project of everything in it.
        def is_candidate(path: str) -> bool:
            return os.path.isabs(path) and os.path.isdir(path) and path != settings.home.path

        return next(filter(is_project_root, takewhile(is_candidate, ancestors(folder))), None)

    def place(session: Session) -> Placed:
        key = key_of(session)
        folder = history.now(session.cwd, key, session.started_at) if session.cwd else ""
        root = linked.get(key) or root_above(folder) or folder
        if display := displays.get(key):
            return Placed(session, root, display.custom_label, display.hidden)
        return Placed(session, root)

    return list(map(place, sessions))
