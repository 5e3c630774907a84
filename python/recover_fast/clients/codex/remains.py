"""What outlives a Codex rollout: its rows in two databases, its name, prompts and relatives."""

import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from typing import Any

from msgspec import Struct

from recover_fast.clients.codex import ROLLOUT_NAME, Codex, CodexFacts, rollout_id
from recover_fast.clients.codex.names import indexed_names
from recover_fast.clients.codex.places import HISTORY_FILE, NAMES_FILE, database_in
from recover_fast.clients.common.values import text_or_none
from recover_fast.clients.reading import ReadContext, text_of, tool_call
from recover_fast.clients.remains import (
    BACKUP_SUFFIX,
    Remnant,
    RemnantKind,
    copied_session,
    first_prompt,
    of_fork,
    of_prompts,
    of_session,
    orphans,
    survivors,
)
from recover_fast.model import Event, EventKind, Kind, Session
from recover_fast.system.files import walk
from recover_fast.system.loose_json import load_json
from recover_fast.system.sqlite import open_read_only
from recover_fast.system.times import moment

_ADAPTER = Codex()
_BACKUP = re.compile(ROLLOUT_NAME.pattern + BACKUP_SUFFIX, re.IGNORECASE)
_ITEMS = "thread_items"
_THREAD_COLUMNS = (
    *("id", "name", "title", "cwd", "created_at", "updated_at", "first_user_message"),
    "rollout_path",
)


class _Typed(Struct, gc=False):
    session_id: str
    text: str
    ts: Any = None


class _Turn(Struct, gc=False):
    type: str | None = None
    turn_id: Any = None
    history_base: Any = None


class _Record(Struct, gc=False):
    timestamp: Any = None
    payload: _Turn | None = None


def find_remnants(
    sessions: Sequence[Session], context: ReadContext, in_forks: bool
) -> Iterator[Remnant]:
    return _Search(sessions, context).remnants(in_forks)


class _Search:
    def __init__(self, sessions: Sequence[Session], context: ReadContext) -> None:
        self._sessions = sessions
        self._context = context
        self._settings = context.settings
        self._folders = _ADAPTER.roots(self._settings.home)
        self._home = os.path.dirname(self._folders[0])
        self._alive = survivors(sessions)
        self._rollouts: dict[str, str | None] = {}
        """For each lost thread in the index, the rollout in which it went on."""

    def remnants(self, in_forks: bool) -> Iterator[Remnant]:
        yield from orphans(self._sessions, self._alive)
        yield from self._forks() if in_forks else ()
        yield from self._backups()
        for path, read in (
            (database_in(self._home, "state", self._settings), self._threads),
            (database_in(self._home, "thread_history", self._settings), self._cached),
            (os.path.join(self._home, NAMES_FILE), self._named),
            (os.path.join(self._home, HISTORY_FILE), self._typed_prompts),
        ):
            if not path or not os.path.exists(path):
                continue
            try:
                yield from read(os.path.realpath(path))
            except (OSError, ValueError) as error:
                self._context.failed(path, error)

    def _lost(self, thread_id: object) -> str | None:
        name = thread_id.lower() if isinstance(thread_id, str) else None
        return name if name not in self._alive else None

    def _forks(self) -> Iterator[Remnant]:
        for fork in self._sessions:
            if fork.kind is Kind.MAIN and (lost := self._lost(fork.forked_from)):
                yield of_fork(lost, fork, self._copied_until(fork), keeps_times=False)

    def _copied_until(self, fork: Session) -> datetime | None:
        """Copies bear the fork's own time, but ids sort by time: a copied turn's is the lower."""
        until, in_copy = None, False
        try:
            for _, record in self._context.records(fork.path, _Record, CodexFacts):
                turn = record.payload or _Turn()
                is_turn = turn.type == "task_started" and isinstance(turn.turn_id, str)
                if turn.history_base or (is_turn and not _is_older(turn.turn_id, fork.id)):
                    break
                in_copy |= is_turn
                until = moment(record.timestamp) if in_copy else None
        except OSError as error:
            self._context.failed(fork.path, error)
        return until

    def _backups(self) -> Iterator[Remnant]:
        for path in sorted(path for folder in self._folders for path in walk(folder, [])):
            named = _BACKUP.fullmatch(os.path.basename(path))
            if named and not _ADAPTER.claims(path) and (lost := self._lost(named["thread"])):
                for session in copied_session(_ADAPTER, path, self._settings):
                    yield of_session(lost, RemnantKind.BACKUP_COPY, session)

    def _threads(self, path: str) -> Iterator[Remnant]:
        with open_read_only(path, tables=("threads",)) as database:
            present = database.columns("threads")
            columns = ", ".join(name if name in present else "NULL" for name in _THREAD_COLUMNS)
            rows = database.execute(f"SELECT {columns} FROM threads").fetchall()
        for thread, name, title, cwd, created, updated, prompt, rollout in rows:
            if lost := self._lost(thread):
                self._rollouts[lost] = rollout_id(text_or_none(rollout) or "")
                named = (text_or_none(name) or text_or_none(title), text_or_none(cwd))
                times = (moment(created), moment(updated))
                yield Remnant(lost, RemnantKind.INDEX, path, *named, *times, first_prompt(prompt))

    def _cached(self, path: str) -> Iterator[Remnant]:
        """Its rows are filed by rollout, so only the index can say which of them are threads."""
        with open_read_only(path, tables=(_ITEMS,)) as database:
            query = f"SELECT 1 FROM {_ITEMS} WHERE thread_id IN (?, ?) LIMIT 1"
            cached = [
                ids for ids in self._rollouts.items() if database.execute(query, ids).fetchone()
            ]
        for ids in cached:
            yield Remnant(
                ids[0], RemnantKind.DISPLAY_CACHE, path, events=partial(_shown, path, ids)
            )

    def _named(self, path: str) -> Iterator[Remnant]:
        for thread, name in indexed_names(path, self._context).items():
            if lost := self._lost(thread):
                yield Remnant(lost, RemnantKind.INDEX, path, name or None)

    def _typed_prompts(self, path: str) -> Iterator[Remnant]:
        prompts: defaultdict[str, list[Event]] = defaultdict(list)
        for _, line in self._context.records(path, _Typed):
            if lost := self._lost(line.session_id):
                prompts[lost].append(Event(EventKind.USER, moment(line.ts), line.text))
        return (of_prompts(name, path, events, None) for name, events in prompts.items())


def _is_older(turn_id: str, thread_id: str) -> bool:
    """Only a version 7 UUID begins with its time."""
    return turn_id[14:15] == thread_id[14:15] == "7" and turn_id.lower() < thread_id


def _shown(path: str, rollouts: tuple[str, str | None]) -> Iterator[Event]:
    """What Codex showed of a thread, undone turns included."""
    query = (
        f"SELECT created_at_ms, CAST(item_json AS BLOB) FROM {_ITEMS} WHERE thread_id IN (?, ?)"
        " ORDER BY thread_id, rollout_ordinal"
    )
    with open_read_only(path, tables=(_ITEMS,)) as database:
        for created, data in database.execute(query, rollouts):
            try:
                yield from _item_events(load_json(data or b""), moment(created))
            except ValueError:
                yield Event(EventKind.SYSTEM, moment(created), "(A damaged item)", failed=True)


def _item_events(item: Any, time: datetime | None) -> Iterator[Event]:
    match item:
        case {"type": "userMessage", "content": list(parts)}:
            texts = (text_or_none(part.get("text")) for part in parts if isinstance(part, dict))
            yield Event(EventKind.USER, time, "\n".join(filter(None, texts)))
        case {"type": "agentMessage" | "plan", "text": str(text)}:
            yield Event(EventKind.ASSISTANT, time, text)
        case {"type": "reasoning", "summary": summary}:
            yield Event(EventKind.THOUGHT, time, text_of(summary))
        case {"type": "commandExecution", "command": command}:
            yield tool_call(time, "command", None, command)
            output, failed = text_of(item.get("aggregatedOutput")), bool(item.get("exitCode"))
            yield Event(EventKind.TOOL_RESULT, time, output, "command", failed=failed)
        case {"type": "contextCompaction"}:
            yield Event(EventKind.COMPACTION, time)
        case {"type": str(kind), **fields}:
            told = {key: value for key, value in fields.items() if value and key != "id"}
            yield tool_call(time, kind, None, told)


REMNANT_FINDER = find_remnants
