"""Reading one session. Showing, searching and everything else that needs events come here."""

import os
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import datetime
from functools import cached_property

from msgspec import Struct

from recover_fast.clients import ADAPTERS
from recover_fast.clients.common.tree import Tree
from recover_fast.clients.reading import Conversation, ReadContext
from recover_fast.errors import RecoverFastError
from recover_fast.model import Event, EventKind, Session, Stamp
from recover_fast.sessions import archived, redaction
from recover_fast.sessions.library import resolve
from recover_fast.sessions.privacy import redact as redact_text
from recover_fast.system.files import StrPath, current_stamp
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings

_FAILURES = (OSError, ValueError, MemoryError)


class Branch(Struct, frozen=True):
    """A line of the conversation that was rewound, or that a second terminal wrote."""

    number: int
    """Counted from 1, newest first."""
    time: datetime | None
    text: str
    """The start of its last prompt, or else of its first reply."""


class OpenSession:
    """A session to read. Each method streams it from the disk afresh.

    What cannot be read is passed over, and named in `warnings` and to `Settings.on_warning`.
    """

    def __init__(
        self,
        session: Session,
        settings: Settings,
        query: Query | None = None,
        *,
        reference: str | None = None,
        redact: bool = False,
    ) -> None:
        self.session = redaction.redacted_session(session) if redact else session
        self.listed = session
        """As the catalog has it, with nothing masked."""
        self.reference = reference or f"{session.client}:{session.id}"
        """What opens this session again."""
        self.redact = redact
        self._adapter = ADAPTERS[session.client]
        self._context = ReadContext(settings, query)
        self.failed = False
        """Reading stopped before the end."""
        self._has_files = True

    @cached_property
    def stored(self) -> Session:
        """The session with files that can be read. An archived one's last as long as this does."""
        session, settings = self.listed, self._context.settings
        if not (unpacker := archived.unpacker_for(session, settings)):
            return session
        try:
            self._unpacked = unpacker.unpack(session, settings)
            return self._unpacked.session(session.id)
        except _FAILURES as error:
            self._fail(error)
            self._has_files = False
            return session

    @property
    def vault_hint(self) -> str | None:
        """What to do next, if it was its vault that could not be read."""
        if self._has_files:
            return None
        return "Run `recover-fast archive verify`, or give --vault another copy of the vault."

    @property
    def warnings(self) -> list[str]:
        warnings = self._context.warnings
        return (
            list(map(redaction.name_masker([self.listed]), warnings)) if self.redact else warnings
        )

    @property
    def unknown_records(self) -> Counter[str]:
        """How many records of each type that this version does not know the last read met."""
        counts = self._context.unknown_records
        return Counter(map(redact_text, counts.elements())) if self.redact else counts

    @property
    def unreadable(self) -> Counter[str]:
        """How much content of each kind that gives no event the last read met."""
        return self._context.unreadable

    def events(self, branch: int | None = None, *, subagents: bool = False) -> Iterator[Event]:
        """The live branch, or an abandoned one by its number, from the first prompt on.

        `subagents` adds the steps of those that the client stores inside this transcript.
        """
        tree, events = self._read()
        on_path = tree.path_to(tree.tip if branch is None else _tip_of(branch, tree))
        return (e for e in events if on_path[e.node] and (subagents or not e.subagent))

    def all_events(self) -> Iterator[Event]:
        """Every event once: those that are `rewound`, and those of inline subagents, too."""
        return self._read()[1]

    def events_as_written(self) -> Iterator[Event]:
        """`all_events`, faster, for a caller that does not ask which of them were rewound."""
        self._context.wants_branches = False
        try:
            return self.all_events()
        finally:
            self._context.wants_branches = True

    def skip_copies(self) -> None:
        """Read faster from now on, for a caller that takes no file's text from `details`."""
        self._context.wants_copies = False

    def branches(self) -> list[Branch]:
        """The abandoned branches on which something was said."""
        labels: dict[int, Event] = {}
        for event in self.all_events():
            if event.branch and not event.subagent:
                is_first_reply = event.kind is EventKind.ASSISTANT and event.branch not in labels
                if event.kind is EventKind.USER or is_first_reply:
                    labels[event.branch] = Event(event.kind, event.time, event.text[:200])
        return [Branch(number, e.time, e.text) for number, e in sorted(labels.items())]

    def raw(self) -> Iterator[bytes]:
        """The session's own records, as JSON Lines."""
        stored = self.stored
        for transcript in self._adapter.in_order(stored) if self._has_files else ():
            try:
                chunks = self._adapter.raw(transcript, self._context.settings)
                yield from redaction.redacted_lines(chunks) if self.redact else chunks
            except _FAILURES as error:
                self._fail(error)

    def _read(self) -> tuple[Tree, Iterator[Event]]:
        self._context.unknown_records.clear()
        self._context.unreadable.clear()
        before = current_stamp(self.stored.path)
        conversation = Conversation(())
        try:
            if self._has_files:
                conversation = self._adapter.read(self.stored, self._context)
        except _FAILURES as error:
            self._fail(error)
        tree = conversation.tree or Tree()
        return tree, self._marked(conversation.events, tree, before)

    def _marked(self, events: Iterable[Event], tree: Tree, before: Stamp | None) -> Iterator[Event]:
        numbers = tree.branch_numbers()
        try:
            for event in events:
                event.branch = numbers[event.node]
                yield redaction.redacted_event(event) if self.redact else event
        except _FAILURES as error:
            self._fail(error)
        # Growth is harmless: only the bytes that a file had when it was opened are read.
        now = current_stamp(self.stored.path)
        if before and now and (now.inode != before.inode or now.size < before.size):
            self._context.warn(self.stored.path, "was rewritten while it was being read")

    def _fail(self, error: OSError | ValueError | MemoryError) -> None:
        self.failed = True
        self._context.failed(self.listed.path, error)


def _tip_of(number: int, tree: Tree) -> int:
    tips = tree.abandoned_tips()
    if not 1 <= number <= len(tips):
        raise RecoverFastError(
            "branch_not_found",
            f"This session has no abandoned branch {number}.",
            "Show the session with --tree to see its branches.",
        )
    return tips[number - 1]


def open_session(
    session: Session | StrPath, *, redact: bool = False, settings: Settings | None = None
) -> OpenSession:
    """Open a session by its id, a unique start or end of that, `CLIENT:ID`, or its path.

    With `redact`, keys, tokens and passwords are masked, and images left out, in all it gives.
    """
    settings = settings or Settings.load()
    if isinstance(session, Session):
        return OpenSession(session, settings, redact=redact)
    reference = os.fspath(session)
    return OpenSession(
        resolve(reference, settings, vault=True), settings, reference=reference, redact=redact
    )
