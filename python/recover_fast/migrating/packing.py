"""`pack`: from a session to one portable file."""

import os
from collections.abc import Iterable, Iterator

from msgspec import Struct

from recover_fast.clients.writing import Tally
from recover_fast.errors import RecoverFastError
from recover_fast.migrating import credentials, publishing
from recover_fast.migrating.moving import peek_at_prompt
from recover_fast.migrating.packs import pack_chunks, pack_source
from recover_fast.migrating.source import Source
from recover_fast.model import Client, Event, EventKind
from recover_fast.sessions import changes
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings
from recover_fast.system.writer import new_path

_COUNTED_AS = {
    EventKind.USER: "prompts",
    EventKind.ASSISTANT: "answers",
    EventKind.THOUGHT: "reasoning",
    EventKind.TOOL_CALL: "tool_calls",
    EventKind.TOOL_RESULT: "tool_results",
    EventKind.COMPACTION: "summaries",
    EventKind.SYSTEM: "task_reports",
}


class Packed(Struct, kw_only=True):
    """A pack that was written or, if not `applied`, one that would replace a file."""

    applied: bool
    source_client: Client
    source_id: str
    output: str
    backup: str | None
    redacted: bool
    event_count: int
    carried: dict[str, int]
    changed: dict[str, int]
    dropped: dict[str, int]
    warnings: list[str]


def write_pack(
    source: Source, path: str, tally: Tally, settings: Settings, *, overwrite: bool, apply: bool
) -> tuple[str, str | None]:
    """The pack's path, and that of the backup if it replaces a file."""
    backup = None
    if overwrite and os.path.isfile(path):
        path = os.path.realpath(path)
        if path in map(os.path.realpath, source.paths):
            raise RecoverFastError(
                "output_is_source", f"{path} is the session itself.", "Choose another name."
            )
        backup = publishing.backup_name(path)
    elif os.path.isfile(path):
        raise RecoverFastError(
            "output_exists",
            f"{path} already exists.",
            "Choose a new name, or add --overwrite --apply to replace it after a backup.",
        )
    else:
        path = new_path(path)
    if apply or not backup:
        events = _counted(peek_at_prompt(source, source.events(tally))[1], tally)

        def chunks() -> Iterator[bytes]:
            for chunk in pack_chunks(source, events, tally):
                if len(chunk) > settings.limits.line_bytes:
                    raise publishing.past_limit("The pack", "limits.line_bytes")
                yield chunk
                del chunk

        def check(staged: str) -> None:
            pack_source(staged, settings)

        plan = Plan("pack", "1 session")
        publishing.add_file(plan, path, chunks, check, backup)
        changes.apply(plan, settings)
        credentials.warn_of_file(path, settings)
    return path, backup


def _counted(events: Iterable[Event], tally: Tally) -> Iterator[Event]:
    for event in events:
        tally.carried[_COUNTED_AS[event.kind]] += 1
        tally.carried["images"] += len(event.images)
        yield event
