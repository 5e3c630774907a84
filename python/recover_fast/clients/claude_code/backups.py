"""The copies that Claude Code keeps in `file-history/<session>/`. Only they hold exact bytes."""

import os
import re
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from recover_fast.clients.claude_code import ClaudeFacts
from recover_fast.clients.edits import Dated, Sight, resolved
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Kind, Session
from recover_fast.system.files import read_regular
from recover_fast.system.native import Query
from recover_fast.system.times import moment


class _Backup(Struct, rename="camel"):
    backup_file_name: str | None = None
    """None if there was no file to copy."""
    backup_time: str | None = None
    real_parent_dir: str | None = None


class _Snapshot(Struct, rename="camel"):
    tracked_file_backups: dict[str, _Backup] = {}


class _Record(Struct, rename="camel"):
    snapshot: _Snapshot | None = None
    tracking_path: str | None = None
    backup: _Backup | None = None


def backups(session: Session, context: ReadContext) -> Iterator[Dated]:
    root = os.path.dirname(os.path.dirname(os.path.dirname(session.path)))
    history = os.path.realpath(os.path.join(root, "file-history"))
    folder = os.path.join(history, os.path.basename(session.id))
    if session.kind is not Kind.MAIN or not os.path.isdir(folder) or os.path.islink(folder):
        return
    for time, path, name in sorted(_entries(session, context)):
        if not name:
            yield time, Sight(path, None)
        elif name == os.path.basename(name):
            try:
                copy = read_regular(os.path.join(folder, name), context.settings.limits.line_bytes)
            except (OSError, ValueError):
                continue  # The client sweeps old backups, even those of a live session.
            yield time, Sight(path, copy.data.decode(errors="surrogateescape"), verbatim=True)


def _entries(session: Session, context: ReadContext) -> list[tuple[datetime, str, str]]:
    """Time, path and backup name. A name that was used again holds only its latest copy."""
    latest: dict[str, tuple[datetime, str, str]] = {}
    query = Query("file-history-", regex=False, ignore_case=False)
    for _, record in context.records(session.path, _Record, ClaudeFacts, query=query):
        tracked = record.snapshot.tracked_file_backups if record.snapshot else {}
        if record.tracking_path and record.backup:
            tracked = {record.tracking_path: record.backup}
        for name, backup in tracked.items():
            if backup.real_parent_dir:
                path = resolved(re.split(r"[/\\]", name)[-1], backup.real_parent_dir)
            else:
                path = resolved(name, session.cwd)
            if path and (time := moment(backup.backup_time)):
                entry = (time, path, backup.backup_file_name or "")
                key = backup.backup_file_name or f"{path}\0{time}"
                latest[key] = max(entry, latest.get(key, entry))
    return list(latest.values())
