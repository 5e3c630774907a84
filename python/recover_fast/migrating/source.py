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
from recover_fast.migrating.calls import READING_TOOLS
from recover_fast.migrating.images import LEFT_OUT
from recover_fast.model import Client, Event, EventKind, Session
from recover_fast.sessions.conversation import OpenSession, open_session
from recover_fast.sessions.privacy import redact_secrets
from recover_fast.sessions.redaction import redacted_event, redacted_name, redacted_title
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings

REPORT_TAG = "task-notification"
_REPORTS = (f"<{REPORT_TAG}>", "<subagent_notification>", "Message Type: ")
_REPLIES = (EventKind.ASSISTANT, EventKind.THOUGHT, EventKind.TOOL_CALL)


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
    opened.skip_copies()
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
        yield from (_masked(event, tally) for event in source.events(tally))
        for code in list(tally.dropped):  # That of an unknown record quotes its type.
            count = tally.dropped.pop(code)
            tally.dropped[redact_secrets(code)] += count

    origin = replace(
        source.origin,
        cwds=tuple(map(redact_secrets, source.origin.cwds)),
        git_branch=redacted_name(source.origin.git_branch),
        title=redacted_title(source.origin.title),
        revision=f"{source.origin.revision} redacted",
    )
    return replace(source, id=redact_secrets(source.id), origin=origin, events=events)


def is_report(event: Event) -> bool:
    """Of all that a client injects, only this is work: the result of a task that ran aside."""
    return event.text.startswith(_REPORTS)


def _live(opened: OpenSession, tally: Tally) -> Iterator[Event]:
    dropped, system = tally.dropped, EventKind.SYSTEM
    command: Event | None = None
    for event in opened.all_events():
        if event.kind is system and not is_report(event):
            if not event.branch and not event.subagent:
                command = _pending_command(event, command)
            dropped["system"] += 1
            dropped["images_injected"] += len(event.images)
        elif event.branch:
            dropped["rewound"] += 1
        elif event.subagent:
            dropped["subagent_steps"] += 1
        else:
            if command and event.kind in _REPLIES:
                dropped["system"] -= 1
                tally.changed["commands_as_prompts"] += 1
                yield command
            command = None
            if event.tool in READING_TOOLS:
                event.details = None  # Only the same text or image once more.
            yield event
    if opened.failed:
        raise _unreadable(opened.warnings[-1], opened.vault_hint)
    dropped += opened.unreadable
    dropped += Counter({f"unknown:{kind}": n for kind, n in opened.unknown_records.items()})


def _pending_command(injected: Event, earlier: Event | None) -> Event | None:
    """The slash command that a reply would now answer: one that the client left to the model."""
    if "<local-command-std" in injected.text or injected.failed:
        return None
    if not injected.text.startswith("<command-"):
        return earlier
    name, arguments = (
        injected.text.partition(f"<command-{part}>")[2].partition(f"</command-{part}>")[0]
        for part in ("name", "args")
    )
    text = f"{name} {arguments}".strip()
    return Event(EventKind.USER, injected.time, text, node=injected.node) if name else None


def _masked(event: Event, tally: Tally) -> Event:
    masked = redacted_event(replace(event, images=()))
    tally.dropped["images_redacted"] += len(event.images)
    is_call = event.kind is EventKind.TOOL_CALL
    is_same = masked.arguments == event.arguments if is_call else masked.text == event.text
    tally.changed["secrets_masked"] += not is_same
    if event.images:
        masked.text = f"{masked.text}\n{LEFT_OUT}".lstrip("\n")
    if event.kind is EventKind.COMPACTION and isinstance(event.details, int):
        masked.details = event.details
    return masked


def _unreadable(problem: str, hint: str | None = None) -> RecoverFastError:
    return RecoverFastError(
        "source_unreadable",
        f"{problem}. Part of the conversation would be missing, so nothing was written.",
        hint or "Run `recover-fast check` on the session to see what is wrong.",
    )
