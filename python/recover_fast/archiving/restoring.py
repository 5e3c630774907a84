"""Puts archived sessions back, byte for byte, and never over anything."""

import os
from collections.abc import Callable, Collection, Iterator, Sequence
from functools import cache, cached_property, partial

from recover_fast.archiving import access
from recover_fast.archiving.relisting import Relisting
from recover_fast.archiving.results import Outcome, Restored, Result, count, totals, why
from recover_fast.clients.common.places import Places
from recover_fast.clients.keeping import Keeper, keeper_for
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client
from recover_fast.sessions import changes
from recover_fast.sessions.library import Reference
from recover_fast.sessions.vault.contents import Holdings, newest
from recover_fast.sessions.vault.records import Format, Member, Record
from recover_fast.sessions.vault.united import United
from recover_fast.system import writer
from recover_fast.system.beside import Checkpoint, checked, in_batches, spread_files
from recover_fast.system.files import StrPath, current_stamp, sha256_of
from recover_fast.system.journal import Plan, Version
from recover_fast.system.settings import Settings
from recover_fast.system.text import local_time, plural, size

_CANDIDATES_SHOWN = 10
_ROW_BYTES = 32 << 20
"""A plan holds its rows in memory, and a client's database can be larger than that."""


def restore_archived(
    sessions: Sequence[str] | None = None,
    clients: Collection[Client] = (),
    *,
    version: int | None = None,
    output: StrPath | None = None,
    apply: bool = False,
    settings: Settings | None = None,
) -> Restored:
    """Rebuild these sessions, or with None all, and whatever they depend on.

    They go into the clients' folders, or with `output` into a new folder that is laid out like a
    home, which needs no `apply`. `version` picks an earlier state of one session, counted from 1.
    """
    settings = settings or Settings.load()
    vaults = access.known_vaults(settings)
    united = United(vaults, cache(partial(keeper_for, settings=settings, places=Places(settings))))
    records = [record for record in united.currents() if not clients or record.client in clients]
    if sessions is not None:
        where = " or ".join(vault.folder for vault in vaults)
        records = [r for text in sessions for r in _named(text, records, where, settings)]
    if version is not None:
        records = [_version(records, version, united)]
    restore = _Restore(united, united.with_needs(records, subagents=True), settings)
    folder = None if output is None else writer.new_path(output)
    if folder:
        restore.into_new(folder)
    else:
        restore.into_home(apply)
    united.warn_of_damage(settings)
    outcomes = restore.outcomes()
    source = united.folders[records[0].stable_key] if records else vaults[0].folder
    return Restored(
        **totals(outcomes, source, apply or bool(folder)),
        restored=count(outcomes, Result.DONE),
        unchanged=count(outcomes, Result.UNCHANGED),
        output=folder,
        changes=restore.changes,
    )


class _Restore:
    def __init__(self, vault: Holdings, records: list[Record], settings: Settings) -> None:
        self._vault, self._settings = vault, settings
        # In the order in which they were stored, so that each pack is decompressed once.
        self._records = sorted(records, key=lambda record: record.archived_at)
        self._places = Places(settings)
        self._written: dict[str, list[Member]] = {r.stable_key: [] for r in records}
        self._troubles: dict[str, list[str]] = {r.stable_key: [] for r in records}
        self._folder: str | None = None
        self.changes: list[str] = []

    def into_new(self, folder: str) -> None:
        self._folder = folder
        members = [member for record in self._records for member in record.members]
        files, sizes = self._vault.files(members), {m.place: m.size for m in members}
        failed: dict[str, str] = {}

        def write(places: list[str], checkpoint: Checkpoint) -> None:
            for place in checked(places, checkpoint):
                try:
                    stage.write(place, checked(files[place](), checkpoint))
                except (OSError, ValueError) as error:
                    writer.remove(os.path.join(stage.path, place))
                    failed[place] = f"{place}: {why(error)}"

        with writer.staged_folder(folder) as stage, spread_files(write, sizes) as written:
            list(written)
        for record in self._records:
            for member in record.members:
                if member.place in failed:
                    self._troubles[record.stable_key].append(failed[member.place])
                else:
                    self._written[record.stable_key].append(member)

    def into_home(self, apply: bool) -> None:
        if apply:
            changes.settle(self._settings)
        by_place: dict[str, list[tuple[Record, Member]]] = {}
        for record in self._records:
            for member in self._absent(record):
                by_place.setdefault(member.place, []).append((record, member))
        unwritten = self._in_parts(list(by_place), partial(self._create, by_place), apply)
        for place, owners in by_place.items():
            for record, member in owners:
                if place in unwritten:
                    self._troubles[record.stable_key].append(unwritten[place])
                else:
                    self._written[record.stable_key].append(member)
        self._relist(apply)

    def _absent(self, record: Record) -> list[Member]:
        absent = []
        keeper = self._relisting.keeper(record.client)
        for member in record.members:
            path = self._places.path_of(member.place)
            if member.format is Format.ROWS:
                continue
            if current_stamp(path) is None:
                absent += [] if keeper.has_moved(path) else [member]
            elif member.shared:
                continue  # Other sessions have gone on with it.
            elif not self._is_same(path, member, keeper):
                self._troubles[record.stable_key].append(
                    f"{path} differs from the archived file and was left; use --output to compare"
                )
        return absent

    def _is_same(self, path: str, member: Member, keeper: Keeper) -> bool:
        def stored() -> Iterator[bytes]:
            yield from self._vault.read(member.sha256)

        return os.path.isfile(path) and (
            sha256_of(path, member.size) == member.sha256 or keeper.is_enlisted_copy(path, stored())
        )

    def _create(self, by_place: dict[str, list[tuple[Record, Member]]], places: list[str]) -> Plan:
        plan = Plan("archive restore", plural(len(places), "file"))
        for place in places:
            member = newest(member for _, member in by_place[place])
            stored, path = Version(member.sha256, member.size), self._places.path_of(place)
            plan.bring_back(path, stored, partial(self._vault.read, member.sha256))
        return plan

    def _relist(self, apply: bool) -> None:
        records = {r.stable_key: r for r in self._records if not self._troubles[r.stable_key]}
        relisting = self._relisting
        batches = in_batches(records, lambda key: _row_bytes(records[key]), _ROW_BYTES)
        steps = [(relisting.rows, batch) for batch in batches]
        for step, batch in [*steps, (relisting.enlistment, list(records))] if apply else steps:

            def plan(keys: list[str], step: Callable[[list[Record]], Plan] = step) -> Plan:
                return step([records[key] for key in keys])

            for key, trouble in self._in_parts(batch, plan, apply).items():
                self._troubles[key].append(trouble)

    def _in_parts(
        self, items: list[str], plan_for: Callable[[list[str]], Plan], apply: bool
    ) -> dict[str, str]:
        """Apply one plan for all, or else for each half. Returns why single items failed."""
        try:
            if (plan := plan_for(items)) and apply:
                self.changes.append(changes.apply(plan, self._settings).id)
        except (RecoverFastError, OSError, ValueError) as error:
            if len(items) == 1:
                return {items[0]: why(error)}
            halves = (items[: len(items) // 2], items[len(items) // 2 :])
            return {k: v for h in halves for k, v in self._in_parts(h, plan_for, apply).items()}
        return {}

    @cached_property
    def _relisting(self) -> Relisting:
        return Relisting(self._vault, self._places, self._settings, self._written)

    def outcomes(self) -> list[Outcome]:
        return list(map(self._outcome, self._records))

    def _outcome(self, record: Record) -> Outcome:
        key = record.stable_key
        written, troubles = self._written[key], self._troubles[key]
        is_done = written or (not self._folder and key in self._relisting.touched)
        result = Result.FAILED if troubles else Result.DONE if is_done else Result.UNCHANGED
        place = record.members[0].place if record.members else ""
        path = os.path.join(self._folder, place) if self._folder else self._places.path_of(place)
        versions = self._vault.versions(key)
        largest = max(versions, key=lambda version: version.total_source_size)
        if not troubles and largest.total_source_size > record.total_source_size:
            number = versions.index(largest) + 1
            troubles = [f"an earlier version is larger; --version {number} --output DIR gives it"]
        total = sum(member.size for member in written)
        return Outcome(key, result, len(written), total, "; ".join(troubles) or None, path)


def _row_bytes(record: Record) -> int:
    return sum(member.size for member in record.members if member.format is Format.ROWS)


def _named(text: str, records: list[Record], where: str, settings: Settings) -> list[Record]:
    """All the records of one session: a client can keep it in two places."""
    reference = Reference(text)
    places = Places(settings)
    place = places.place_of(os.path.realpath(text))
    exact = [r for r in records if text == r.stable_key or place in (s.place for s in r.sessions)]
    found: dict[tuple[Client, str], list[Record]] = {}
    for record in records if reference.client is None else _of(reference.client, records):
        for id in filter(reference.fits, {record.session_id, *(s.id for s in record.sessions)}):
            found.setdefault((record.client, id), []).append(record)
    found = {k: v for k, v in found.items() if k[1].lower() == reference.wanted} or found
    if exact or len(found) == 1:
        return exact or next(iter(found.values()))
    if not found:
        raise RecoverFastError(
            "session_not_found",
            f"No session in {where} has an id that starts or ends with {text!r}.",
            "Run `recover-fast list --all` to see the ids, or `recover-fast salvage` for remains.",
        )
    lines = [f"  {client}:{id}" for client, id in list(found)[:_CANDIDATES_SHOWN]]
    raise RecoverFastError(
        "session_ambiguous",
        "\n".join([f"{text!r} fits {len(found)} archived sessions:", *lines]),
        "Give more of the id.",
    )


def _of(client: Client, records: list[Record]) -> list[Record]:
    return [record for record in records if record.client is client]


def _version(records: list[Record], number: int, vault: Holdings) -> Record:
    versions = vault.versions(records[0].stable_key) if len(records) == 1 else []
    if not 1 <= number <= len(versions):
        listed = [
            f"  {n}  {local_time(v.archived_at)}  {size(v.total_source_size)}"
            for n, v in enumerate(versions, 1)
        ] or [f"  {record.stable_key}" for record in records[:_CANDIDATES_SHOWN]]
        raise RecoverFastError(
            "version_not_found",
            "\n".join([f"There is no one version {number}. The vault has:", *listed]),
            "Name one session, and one of its versions.",
        )
    return versions[number - 1]
