"""A conversation to move, whether it comes from a client or from a pack."""

from collections import Counter
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from recover_fast.clients.resuming import folder_of
from recover_fast.clients.writing import Tally
from recover_fast.errors import RecoverFastError
from recover_fast.migrating.calls import is_reading
from recover_fast.model import Client, Event, EventKind, Session
from recover_fast.sessions.conversation import OpenSession, open_session
from recover_fast.sessions.privacy import redact
from recover_fast.sessions.redaction import redacted_event
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings

REPORT_TAG = "task-notification"
_REPORTS = (f"<{REPORT_TAG}>", "<subagent_notification>", "Message Type: ")


class Origin(Struct, frozen=True, kw_only=True):
    """What is known of a conversation before its events are read. Packs store this."""

    cwds: tuple[str, ...] = ()
    git_branch: str | None = None
    title: str | None = None
    created_at: datetime
    updated_at: datetime
    revision: str
    """Stays the same until the conversation changes."""


class Source(Struct, frozen=True):
    client: Client
    id: str
    origin: Origin
    events: Callable[[Tally], Iterator[Event]]
    """Streams the live conversation afresh, and counts what it leaves out."""
    paths: tuple[str, ...] = ()


def session_source(session: Session | StrPath, settings: Settings) -> Source:
    opened = open_session(session, settings=settings)
    found = opened.session
    if found.vault_key:  # Its facts come from the unpacked files, and its title from the vault.
        found = replace(opened.stored, title=found.title)
    for transcript in found.transcripts:
        faults = transcript.reading.faults
        if faults and (faults.bounded or (faults.error and transcript.path == found.path)):
            raise _unreadable(f"{transcript.path}: {faults.trouble}")
    current = found.transcripts[0]
    updated_at = found.updated_at or found.started_at or datetime.now(UTC)
    start = folder_of(found, settings) if found.client is Client.CLAUDE_CODE else found.cwd
    origin = Origin(
        cwds=tuple(dict.fromkeys(filter(None, (start, *current.cwds)))),
        git_branch=current.branch,
        title=found.title,
        created_at=found.started_at or updated_at,
        updated_at=updated_at,
        revision=f"{current.reading.records} {current.reading.bytes} {current.updated_at}",
    )
    paths = tuple(transcript.path for transcript in found.transcripts)
    return Source(found.client, found.id, origin, partial(_live, opened), paths)


def redacted(source: Source) -> Source:
    """With keys, tokens and passwords masked, and without images."""

    def events(tally: Tally) -> Iterator[Event]:
        return (_masked(event, tally) for event in source.events(tally))

    origin = source.origin
    title, revision = origin.title and redact(origin.title), f"{origin.revision} redacted"
    return replace(source, origin=replace(origin, title=title, revision=revision), events=events)


def is_report(event: Event) -> bool:
    """Of all that a client injects, only this is work: the result of a task that ran aside."""
    return event.text.startswith(_REPORTS)


def _live(opened: OpenSession, tally: Tally) -> Iterator[Event]:
    dropped = tally.dropped
    for event in opened.all_events():
        if event.kind is EventKind.SYSTEM and not is_report(event):
            dropped["system"] += 1
        elif event.branch:
            dropped["rewound"] += 1
        elif event.subagent:
            dropped["subagent_steps"] += 1
        else:
            if event.tool and is_reading(event.tool):
                event.details = None  # Only the same text or image once more.
            yield event
    if opened.failed:
        raise _unreadable(opened.warnings[-1])
    dropped += opened.unreadable
    dropped += Counter({f"unknown:{kind}": n for kind, n in opened.unknown_records.items()})


def _masked(event: Event, tally: Tally) -> Event:
    masked = redacted_event(event)
    tally.dropped["images_redacted"] += len(event.images)
    is_call = event.kind is EventKind.TOOL_CALL
    is_same = masked.arguments == event.arguments if is_call else masked.text == event.text
    tally.changed["secrets_masked"] += not is_same
    if event.images:
        masked.text = f"{masked.text}\n[An image was left out.]".lstrip("\n")
    if event.kind is EventKind.COMPACTION:
        masked.details = event.details
    return masked


def _unreadable(problem: str) -> RecoverFastError:
    return RecoverFastError(
        "source_unreadable",
        f"{problem}. Part of the conversation would be missing, so nothing was written.",
        "Run `recover-fast check` on the session to see what is wrong.",
    )
