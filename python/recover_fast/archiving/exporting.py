"""Copies new and changed sessions into the vault. Bytes reach the disk before their row does."""

import contextlib
import hashlib
from collections.abc import Collection, Iterator

from recover_fast.archiving import access
from recover_fast.archiving.drafting import Draft
from recover_fast.archiving.gathering import Sources
from recover_fast.archiving.healing import heal_from_within
from recover_fast.archiving.results import Exported, Outcome, Result, count, totals, why
from recover_fast.archiving.view import Views
from recover_fast.clients import extracts
from recover_fast.clients.keeping import Role
from recover_fast.model import Client
from recover_fast.sessions.vault.contents import Vault
from recover_fast.sessions.vault.records import Record
from recover_fast.system.settings import ArchiveFormat, Settings
from recover_fast.system.sqlite import DatabaseChangedError
from recover_fast.system.store import Stored

_BATCH_BYTES = 1 << 30
"""What a kill can cost in work. Each batch ends with cores that wait for the last file."""
_ROW_BYTES = 32 << 20


def export_archive(
    clients: Collection[Client] = (),
    *,
    older_than: float | None = None,
    format: ArchiveFormat | None = None,
    apply: bool = False,
    settings: Settings | None = None,
) -> Exported:
    """Archive the sessions that are new or have changed. Without `apply`, only say which.

    `older_than` is in days. It and `format` come from the config if they are not given.
    """
    settings = settings or Settings.load()
    days = settings.archive.default_older_than if older_than is None else older_than
    cutoff = None if days is None else access.cutoff_for(days)
    with access.vault_beside_sources(settings, locked=apply) as vault:
        export = Export(vault, Sources(settings, clients), settings, format, apply)
        drafts = export.drafts
        if cutoff:
            drafts = export.with_needs([d for d in drafts if d.last_activity <= cutoff])
        return export.run(drafts)


class Export:
    def __init__(
        self,
        vault: Vault,
        sources: Sources,
        settings: Settings,
        format: ArchiveFormat | None,
        apply: bool,
    ) -> None:
        self._vault, self._sources, self._settings, self._apply = vault, sources, settings, apply
        self._views = Views(vault, settings)
        self._wants_views = (format or settings.archive.format) == "jsonl"
        self._outcomes = list(sources.troubles)
        self._new_bytes = 0
        self.drafts = [Draft(p, vault.current(p.key), sources) for p in sources.parcels]

    def with_needs(self, drafts: list[Draft]) -> list[Draft]:
        """An old fork is of no use without its base, however new that is."""
        self._sources.add_needs(draft.parcel for draft in self.drafts)
        named = {(d.parcel.client, id): d for d in self.drafts for id in d.parcel.names}
        chosen, pending = dict.fromkeys(drafts), list(drafts)
        while pending:
            parcel = pending.pop().parcel
            for other in (named.get((parcel.client, id)) for id in parcel.needs):
                if other and other not in chosen:
                    chosen[other] = None
                    pending.append(other)
        return list(chosen)

    def run(self, drafts: list[Draft]) -> Exported:
        drafts = sorted(drafts, key=lambda draft: draft.last_activity)
        self._take_rows(drafts)
        hashes = [m.sha256 for draft in drafts if draft.previous for m in draft.previous.members]
        missing = set(self._vault.store.missing(hashes))
        due = []
        for draft in drafts:
            draft.sort_files(missing)
            is_empty = not (draft.members or draft.unstored or draft.trouble)
            if draft.trouble or not (is_empty or self._is_done(draft)):
                due.append(draft)
            elif not is_empty:
                self._outcomes.append(Outcome(draft.parcel.key, Result.UNCHANGED))
        if self._apply:
            self._write(due)
        else:
            self._outcomes += (self._outcome(draft, self._planned(draft)) for draft in due)
        return Exported(
            **totals(self._outcomes, self._vault.folder, self._apply),
            archived=count(self._outcomes, Result.DONE),
            unchanged=count(self._outcomes, Result.UNCHANGED),
            new_bytes=self._new_bytes,
        )

    def _is_done(self, draft: Draft) -> bool:
        last = draft.previous
        return bool(last and draft.is_recorded and not self._views.is_due(last, self._wants_views))

    def _planned(self, draft: Draft) -> Record | None:
        return self._views.placed(draft.record(), draft.previous) if self._wants_views else None

    def _write(self, due: list[Draft]) -> None:
        self._sources.add_needs(draft.parcel for draft in due)
        stopped = None
        with self._reporting_failure():
            self._vault.manifest.heal()
        for batch in _batches(due):
            records: dict[Draft, Record] = {}
            try:
                if not stopped:
                    self._store_files([draft for draft in batch if not draft.trouble])
                    records = {d: r for d in batch if not d.trouble and (r := self._record(d))}
                    self._commit(list(records.values()))
            except OSError as error:  # The vault's disk: the next batch would fare no better.
                stopped = why(error)
            for draft in batch:
                if stopped:
                    draft.fail(stopped)
                self._outcomes.append(self._outcome(draft, records.get(draft)))
        if not stopped:
            with self._reporting_failure():
                heal_from_within(self._vault)
                self._renew_views({draft.parcel.key for draft in self.drafts})

    @contextlib.contextmanager
    def _reporting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self._outcomes.append(Outcome(self._vault.folder, Result.FAILED, reason=why(error)))

    def _commit(self, records: list[Record]) -> None:
        if records:
            self._vault.add(records)
            self._views.remove_replaced()

    def _record(self, draft: Draft) -> Record:
        record = draft.record()
        if self._wants_views or (draft.previous and draft.previous.archive_path_rel):
            record = self._with_view(record, draft.previous)
        return record

    def _with_view(self, record: Record, previous: Record | None) -> Record:
        """The exact bytes count for more than their view, so are recorded even without it."""
        try:
            return self._views.written(record, previous)
        except (OSError, ValueError) as error:
            reason = f"its JSONL view could not be written: {why(error)}"
            self._outcomes.append(Outcome(record.stable_key, Result.FAILED, reason=reason))
            return record

    def _renew_views(self, live: set[str]) -> None:
        """Those of sessions that are now only in the vault."""
        renewed = []
        for last in self._vault.currents():
            is_ours = last.client in self._sources.clients and last.stable_key not in live
            is_due = is_ours and self._views.is_due(last, self._wants_views)
            if is_due and (record := self._with_view(last, last)) is not last:
                renewed.append(record)
                done = Outcome(last.stable_key, Result.DONE, destination=record.archive_path)
                self._outcomes.append(done)
        self._commit(renewed)

    def _store_files(self, drafts: list[Draft]) -> None:
        paths = list(dict.fromkeys(path for draft in drafts for path in draft.unstored))
        if not paths:
            return
        results = self._vault.store.add_files(paths, self._settings.progress)
        self._new_bytes += sum(r.new_bytes for r in results if isinstance(r, Stored))
        by_path = dict(zip(paths, results, strict=True))
        for draft in drafts:
            for path in list(draft.unstored):
                if isinstance(result := by_path[path], Stored):
                    draft.add_file(path, result.size, result.sha256, result.stamp)
                elif result.changed:
                    draft.fail(f"{path} changed while it was read", is_busy=True)
                else:
                    draft.fail(f"{result.reason}: {path}")

    def _take_rows(self, drafts: list[Draft]) -> None:
        """Each shared file is opened once, so that all its sessions come from one snapshot."""
        by_path: dict[str, list[Draft]] = {}
        for draft in drafts:
            for path in draft.parcel.extracts:
                by_path.setdefault(path, []).append(draft)
        for path, owners in by_path.items():
            try:
                self._take_rows_of(path, owners)
            except (OSError, ValueError) as error:
                for draft in owners:
                    self._without_rows(draft, path, error)

    def _take_rows_of(self, path: str, owners: list[Draft]) -> None:
        import sqlite3

        tables = {table for draft in owners for table in draft.parcel.extracts[path].tables}
        waiting: list[bytes] = []
        waiting_bytes = 0
        with extracts.opened(path, tables) as shared:
            for draft in owners:
                parcel = draft.parcel
                try:
                    data = extracts.encode(parcel.extracts[path].select(shared))
                except (ValueError, sqlite3.Error) as error:
                    self._without_rows(draft, path, error)
                    continue
                if not data:
                    continue
                sha256 = hashlib.sha256(data).hexdigest()
                draft.add_rows(path, len(data), data.count(b"\n"), sha256)
                for side_file in self._sources.keepers[parcel.client].mentioned(path, data):
                    parcel.add_if_there(side_file, Role.EXTRA, deletable=False)
                if self._vault.store.missing([sha256]):
                    draft.has_new_rows = True
                    waiting.append(data)
                    waiting_bytes += len(data)
                if waiting_bytes > _ROW_BYTES:
                    self._store_rows(waiting)
                    waiting, waiting_bytes = [], 0
        self._store_rows(waiting)

    def _store_rows(self, contents: list[bytes]) -> None:
        if contents and self._apply:
            self._new_bytes += sum(r.new_bytes for r in self._vault.store.add_bytes(contents))

    def _without_rows(self, draft: Draft, path: str, error: Exception) -> None:
        """A session is archived even if the index that lists it cannot be read."""
        draft.members.pop(path, None)
        reason = why(error) if isinstance(error, OSError) else f"{path} is damaged"
        if draft.parcel.extracts[path].role is Role.INDEX:
            self._settings.warn(f"{reason}; its entries were not archived")
        else:
            draft.fail(reason, is_busy=isinstance(error, DatabaseChangedError))

    def _outcome(self, draft: Draft, record: Record | None) -> Outcome:
        if draft.trouble:
            result = Result.SKIPPED if draft.is_busy else Result.FAILED
            return Outcome(draft.parcel.key, result, reason=draft.trouble)
        files = len(draft.members) + len(draft.unstored)
        destination = (record and record.archive_path) or self._vault.store.folder
        return Outcome(draft.parcel.key, Result.DONE, files, draft.size, destination=destination)


def _batches(drafts: list[Draft]) -> Iterator[list[Draft]]:
    batch: list[Draft] = []
    size = 0
    for draft in drafts:
        batch.append(draft)
        size += sum(draft.unstored.values())
        if size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch
