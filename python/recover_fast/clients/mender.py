"""What a client provides to `check` and `repair`."""

import functools
import os
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from datetime import datetime
from operator import attrgetter
from typing import TYPE_CHECKING

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.clients.abilities import Ability, offered
from recover_fast.clients.base import Adapter, F
from recover_fast.clients.common import problems
from recover_fast.clients.common.problems import Problem
from recover_fast.model import Client, Reading, Session, Transcript
from recover_fast.system.limits import BLOATED_BYTES
from recover_fast.system.native import scan_in_batches
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.common.treatment import Treatment
    from recover_fast.clients.common.violations import Violation
    from recover_fast.clients.reading import ReadContext
    from recover_fast.system.journal import Plan

DAY_SECONDS = 86_400
_WARNING_DAYS = 14


class Wishes(Struct, frozen=True, kw_only=True):
    """What a repair does only when it is asked to."""

    unhide: bool = False
    """Have the client list a session that it hides on purpose, such as a headless one."""
    drop_reasoning: bool = False
    """Remove the reasoning that only the login which made it can use."""
    branch: int | None = None
    """Make this abandoned branch, as `show --tree` numbers them, the live one."""
    move_to: str | None = None
    """Have the session listed in this project folder."""
    copy: bool = False
    """Write the result as a new session, and leave the original alone."""


class Destination(Struct, frozen=True):
    """The id and the path that a session has once it is repaired."""

    id: str
    path: str
    set_aside: Sequence[str] = ()
    """New files, for what was kept outside the transcript and would have been lost."""


class Case(Struct, frozen=True):
    """One session that is being repaired."""

    session: Session
    wishes: Wishes
    circumstances: Sequence[Problem]
    """Those that are to be cured."""
    treatment: "Treatment | None"
    """Of the file at the session's path. There always is one if anything is wished for."""

    def cures(self, problem: Problem) -> bool:
        return any(each.code == problem.code for each in self.circumstances)


class Expiry(Struct, frozen=True, gc=False):
    """When a client's own clean-up will delete a session."""

    client: str
    last_used: float
    """An epoch time."""
    days: float
    setting: str
    """How to keep sessions for longer, in words that follow "or"."""

    @property
    def due(self) -> float:
        return self.last_used + self.days * DAY_SECONDS


class Mender:
    """One client's rules, for one run. These defaults suit a client that cannot be repaired."""

    can_repair = False

    def __init__(self, adapter: Adapter, settings: Settings) -> None:
        self.adapter = adapter
        self.settings = settings
        self.suspects: set[str] = set()
        """The files in which `diagnose` may find something. In the others it would not."""
        self.is_folder = functools.cache(os.path.isdir)

    def screen(self, paths: Sequence[str]) -> list[Transcript]:
        """As `Adapter.describe`, and adds to `suspects`. It comes before all but `diagnose`."""
        return self.adapter.describe(paths, self.settings)

    def scan(
        self, paths: Sequence[str], facts: type[F], judge: Callable[[str, Reading, F], Transcript]
    ) -> list[Transcript]:
        """For `screen`: each file is judged while the others are still being read."""
        transcripts: list[Transcript] = []

        def receive(_: Sequence[str], batch: list[tuple[int, Reading, F]]) -> None:
            for at, reading, folded in batch:
                transcripts.append(judge(paths[at], reading, folded))
                if reading.faults or reading.lines != reading.records:
                    self.suspects.add(paths[at])

        scan_in_batches(paths, facts, self.settings, receive)
        return sorted(transcripts, key=attrgetter("path"))

    def diagnose(self, path: str, wishes: Wishes) -> "Treatment | None":
        """Read one file record by record, if the client has rules for that. Raises OSError."""
        return None

    def violations(self, path: str, context: "ReadContext") -> Iterator["Violation"]:
        """The fields that the client or its API cannot use, and that `repair` leaves alone."""
        return iter(())

    def circumstances(self, session: Session, *, named: bool) -> Iterator[Problem]:
        """What hides or threatens a session. One that was `named` is told about in more detail."""
        if session.cwd and not session.parent_id and not self.is_folder(session.cwd):
            yield problems.MISSING_PROJECT.filled(cwd=session.cwd)

    def expiry(self, session: Session) -> Expiry | None:
        """None if the client will never delete it."""
        return None

    def place(self, plan: "Plan", case: Case) -> Destination:
        """Add the steps that cure the session's circumstances, or give its copy a place."""
        return Destination(case.session.id, case.session.path)

    def own_folder(self, path: str) -> str:
        """Where the files go that a repair sets aside from the transcript at `path`."""
        return path.removesuffix(".zst").removesuffix(".jsonl")


def mender_for(client: Client, settings: Settings) -> Mender:
    kind: type[Mender] = offered(client, Ability.MENDER) or Mender
    return kind(ADAPTERS[client], settings)


def bloat(size: int, causes: Mapping[str, int]) -> Iterator[Problem]:
    if size >= BLOATED_BYTES:
        shares = sorted(((100 * part // size, name) for name, part in causes.items()), reverse=True)
        named = ", ".join(f"{name} {share}%" for share, name in shares if share >= 5)
        said = f"Of its bytes: {named}." if named else "Its bytes are mostly conversation."
        yield problems.BLOAT.filled(megabytes=size // 1_000_000, causes=said)


def clean_up(expiry: Expiry | None, *, named: bool) -> Iterator[Problem]:
    """A warning if the client will soon delete a session."""
    if expiry is None:
        return
    days_left = (expiry.due - time.time()) / DAY_SECONDS
    if days_left < (365 if named else _WARNING_DAYS):
        when = "on its next run"
        if days_left > 0:
            when = f"from {datetime.fromtimestamp(expiry.due):%Y-%m-%d}"
        yield problems.CLEAN_UP.filled(
            client=expiry.client, when=when, days=expiry.days, setting=expiry.setting
        )
