"""What is known about the sessions, and the rows of the tree that shows them."""

from collections import Counter
from collections.abc import Iterator
from enum import Enum
from functools import cache
from operator import attrgetter

from msgspec import Struct

from recover_fast.cli.text import folder_name
from recover_fast.continuity.grouping import Placed
from recover_fast.mending.verdicts import Verdict, is_checkable, was_read_damaged
from recover_fast.model import Client, Session
from recover_fast.searching.hits import Hit
from recover_fast.sessions.library import Reference
from recover_fast.sessions.projects.registry import ThreadKey, key_of
from recover_fast.system.folders import below

_NEWEST_SHOWN = 5
_SHORTEST_ID = 4
_NO_VERDICT = Verdict()
_name = cache(folder_name)

RowKey = tuple[str, ...]


class Mark(Enum):
    DAMAGED = "!", "bold red", "damaged, or broken by a stale index"
    UNLISTED = "?", "bold yellow", "hidden by its client, which does not list it"
    HIDDEN = "h", "magenta", "hidden by you"
    ARCHIVED = "a", "blue", "archived, by its client or in the vault"

    def __init__(self, sign: str, style: str, meaning: str) -> None:
        self.sign, self.style, self.meaning = sign, style, meaning


class Group(Struct, frozen=True):
    """The row of a project or, with `client`, of one client in it."""

    root: str
    client: Client | None
    members: list[Placed]
    is_open: bool
    has_namesake: bool = False

    @property
    def key(self) -> RowKey:
        return ("client", self.root, self.client) if self.client else ("project", self.root)


class More(Struct, frozen=True):
    """Stands for a client's older sessions."""

    group: Group
    count: int


Row = Group | Placed | More


def row_key(row: Row) -> RowKey:
    if isinstance(row, Placed):
        return key_of(row.session)
    return row.key if isinstance(row, Group) else ("more", *row.group.key)


class Listing:
    def __init__(self, here: str) -> None:
        self.sessions: list[Placed] = []
        self.query = ""
        self.only_marked = False
        self.hits: dict[ThreadKey, Hit] = {}
        """The newest message of each session that holds the query."""
        self.closed: set[RowKey] = set()
        self.whole: set[RowKey] = set()
        """The groups that show their older sessions too."""
        self._here = here
        self.verdicts: dict[ThreadKey, Verdict] = {}
        self.damaged: set[ThreadKey] = set()
        self.unchecked = 0

    def take(self, sessions: list[Placed]) -> None:
        self.sessions = sessions
        self.take_verdicts(self.verdicts)

    def take_verdicts(self, verdicts: dict[ThreadKey, Verdict]) -> None:
        self.verdicts = verdicts
        unchecked = [each.session for each in self.sessions if self.is_unchecked(each.session)]
        self.unchecked = len(unchecked)
        self.damaged = {key for key, verdict in verdicts.items() if verdict.errors}
        self.damaged.update(map(key_of, filter(was_read_damaged, unchecked)))

    def is_unchecked(self, session: Session) -> bool:
        return is_checkable(session) and key_of(session) not in self.verdicts

    def verdict(self, session: Session) -> Verdict:
        return self.verdicts.get(key_of(session), _NO_VERDICT)

    def marks(self, placed: Placed) -> list[Mark]:
        session = placed.session
        applies = {
            Mark.DAMAGED: key_of(session) in self.damaged,
            Mark.UNLISTED: bool(self.verdict(session).unlisted),
            Mark.HIDDEN: placed.hidden,
            Mark.ARCHIVED: session.archived or session.vault_key is not None,
        }
        return [mark for mark, holds in applies.items() if holds]

    def shown(self) -> list[Placed]:
        shown = self.sessions
        if self.only_marked:
            shown = list(filter(self.marks, shown))
        if words := self.query.casefold().split():
            # A short word, such as "add", is the start of many ids by chance.
            id = Reference(self.query) if len(self.query) >= _SHORTEST_ID else None
            shown = [
                p
                for p in shown
                if key_of(p.session) in self.hits or _has(p, words) or (id and id.names(p.session))
            ]
        return shown

    def rows(self, shown: list[Placed]) -> Iterator[Row]:
        """The project that the browser was started in comes first, and then the most recent.

        Sessions that name no folder come last: most are empty.
        """
        projects: dict[str, list[Placed]] = {}
        for each in shown:
            projects.setdefault(each.root, []).append(each)
        around = (root for root in projects if root and below(self._here, root) is not None)
        own = max(around, key=len, default=None)
        names = Counter(map(_name, projects))
        for root in sorted(projects, key=lambda root: (root != own, not root)):
            is_open = ("project", root) not in self.closed
            project = Group(root, None, projects[root], is_open, names[_name(root)] > 1)
            yield project
            if project.is_open:
                yield from self._inside(project)

    def _inside(self, project: Group) -> Iterator[Row]:
        clients: dict[Client, list[Placed]] = {}
        for each in sorted(project.members, key=attrgetter("hidden")):
            clients.setdefault(each.session.client, []).append(each)
        for client, members in clients.items():
            is_open = ("client", project.root, client) not in self.closed
            yield (group := Group(project.root, client, members, is_open))
            older = len(members) - _NEWEST_SHOWN
            if is_open and older > 1 and group.key not in self.whole:
                yield from members[:_NEWEST_SHOWN]
                yield More(group, older)
            elif is_open:
                yield from members


def _has(placed: Placed, words: list[str]) -> bool:
    text = f"{placed.label or ''} {placed.session.title or ''} {_name(placed.root)}".casefold()
    return all(map(text.__contains__, words))
