"""Copies new and changed sessions into the vault. Bytes reach the disk before their row does."""

import contextlib
from collections.abc import Collection, Iterator

from recover_fast.archiving import access
from recover_fast.archiving.drafting import Draft
from recover_fast.archiving.extracting import Extraction
from recover_fast.archiving.gathering import Sources
from recover_fast.archiving.healing import heal_from_within
from recover_fast.archiving.results import Exported, Outcome, Result, count, totals, why
from recover_fast.archiving.view import Views
from recover_fast.model import Client
from recover_fast.sessions.vault.contents import Vault
from recover_fast.sessions.vault.records import Record
from recover_fast.system.beside import in_batches
from recover_fast.system.settings import ArchiveFormat, Settings
from recover_fast.system.store import Stored

_BATCH_BYTES = 1 << 30
"""What a kill can cost in work. Each batch ends with cores that wait for the last file."""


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
        extraction = Extraction(self._vault, self._sources, self._settings, self._apply)
        self._new_bytes += extraction.run(drafts)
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
        for batch in in_batches(due, lambda draft: sum(draft.unstored.values()), _BATCH_BYTES):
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

    def _outcome(self, draft: Draft, record: Record | None) -> Outcome:
        if draft.trouble:
            result = Result.SKIPPED if draft.is_busy else Result.FAILED
            return Outcome(draft.parcel.key, result, reason=draft.trouble)
        files = len(draft.members) + len(draft.unstored)
        destination = (record and record.archive_path) or self._vault.store.folder
        return Outcome(draft.parcel.key, Result.DONE, files, draft.size, destination=destination)
