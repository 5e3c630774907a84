"""A Codex thread: each of its rollouts, its rows in the index, and its name."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cached_property

from recover_fast.clients.codex import FOLDERS, Codex, rollout_id
from recover_fast.clients.codex.forks import Forks
from recover_fast.clients.codex.headers import HeaderFacts, read_headers
from recover_fast.clients.codex.index import Index, Thread, indexed_path
from recover_fast.clients.codex.names import stored_names
from recover_fast.clients.codex.offsets import is_repointed
from recover_fast.clients.codex.places import HISTORY_FILE, NAMES_FILE, database_in, rollouts_below
from recover_fast.clients.common.extracts import Index as Entries
from recover_fast.clients.common.extracts import Piece, Row, Shared
from recover_fast.clients.keeping import ANY, GLOBAL, Keeper, Parcel, Role
from recover_fast.clients.reading import ReadContext
from recover_fast.model import Client, Kind, Transcript
from recover_fast.system.journal import Plan
from recover_fast.system.native import scan_files

_TABLES = {
    "threads": "id",
    "thread_spawn_edges": "child_thread_id",
    "thread_dynamic_tools": "thread_id",
}
_NAMES = Entries(id_field="id")


class CodexKeeper(Keeper):
    _forks: Forks | None = None

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        def rows(shared: Shared) -> Iterator[Piece]:
            for table, column in _TABLES.items():
                yield from shared.rows(table, column, parcel.id)

        parcel.add(transcript.path, Role.MAIN)
        parcel.aliases.add(rollout_id(transcript.path) or parcel.id)
        parcel.add_entries(os.path.join(self._home, NAMES_FILE), _NAMES, parcel.id)
        if self._database:
            parcel.add_rows(self._database, Role.INDEX, _TABLES, rows)

    def others(self) -> Iterator[Parcel]:
        history = Parcel(Client.CODEX, GLOBAL, "history")
        path = os.path.join(self._home, HISTORY_FILE)
        history.add_if_there(path, Role.HISTORY, deletable=False)
        yield history

    def add_needs(self, parcels: Sequence[Parcel]) -> None:
        owners = {t.path: parcel for parcel in parcels for t in parcel.transcripts}
        headers = read_headers([*owners], self.settings)
        for parcel, (reading, header) in zip(owners.values(), headers, strict=True):
            if header.base:
                parcel.needs.add(header.base.lower())
            elif not header.thread_id and reading.faults and reading.faults.error:
                parcel.needs.add(ANY)

    def identity(self, place: str) -> str:
        """Codex moves a rollout when it archives it, and renames it when it compresses it."""
        return rollout_id(place) or place

    def has_moved(self, path: str) -> bool:
        return rollout_id(path) in self._rollouts

    def fill_in(self, plan: Plan, pieces: Iterable[Piece]) -> bool:
        """An index that Codex fills from the rollouts has no names."""
        rows = (p.cells for p in pieces if isinstance(p, Row) and p.table == "threads")
        cells = next(rows, {})
        id, name = str(cells.get("id")), cells.get("name")
        if not (name and isinstance(name, str)):
            return False
        if not self._database:
            self.settings.warn(
                "Codex has no index here yet, which is where it keeps threads' names. "
                "Start it once and restore again to get those back."
            )
        if id not in self._index.rows or id in self._names:
            return False
        steps = len(plan.rows)
        self._index.update(plan, id, name=name)
        return len(plan.rows) > steps

    def is_enlisted_copy(self, path: str, archived: Iterable[bytes]) -> bool:
        try:
            return is_repointed(path, archived)
        except OSError:
            return False

    def enlist(self, plan: Plan, files: Mapping[str, Role]) -> None:
        """The picker shows only threads that have a row, and trusts the path in it."""
        paths = [path for path, role in files.items() if role is Role.MAIN]
        paths = list(filter(os.path.exists, paths))
        for path, (_, header) in zip(paths, read_headers(paths, self.settings), strict=True):
            if header.base:
                self._forks = self._forks or Forks(path, self.settings)
                self._forks.realign(plan, path)
        if not paths or not self._index.path:
            return
        adapter = Codex()
        best = max(adapter.describe(paths, self.settings), key=adapter.preference)
        if row := self._index.rows.get(best.session_id or ""):
            if not any(os.path.exists(f"{row.rollout_path}{end}") for end in ("", ".zst")):
                self._index.update(
                    plan, best.session_id or "", rollout_path=indexed_path(best.path)
                )
        elif best.session_id and best.kind is Kind.MAIN and self._index.is_filled:
            ((_, header),) = scan_files([best.path], HeaderFacts, self.settings)
            thread = Thread(
                id=best.session_id,
                rollout_path=best.path,
                cwd=best.cwds[-1] if best.cwds else "",
                first_prompt=best.title or best.session_id,
                created_at=best.started_at,
                updated_at=best.updated_at,
                git_branch=best.branch,
                model=header.model,
            )
            self._index.register(plan, thread.with_header(header))

    @cached_property
    def _home(self) -> str:
        return self.places.path_of(".codex")

    @cached_property
    def _rollouts(self) -> set[str]:
        roots = (self.places.path_of(f".codex/{folder}") for folder in FOLDERS)
        return set(filter(None, map(rollout_id, rollouts_below(roots))))

    @cached_property
    def _database(self) -> str | None:
        return database_in(self._home, "state", self.settings)

    @cached_property
    def _names(self) -> dict[str, str]:
        return stored_names(self._database, ReadContext(self.settings)) if self._database else {}

    @cached_property
    def _index(self) -> Index:
        return Index(self._home, self.settings)


KEEPER = CodexKeeper
