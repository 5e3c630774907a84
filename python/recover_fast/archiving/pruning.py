"""Deletes old sessions, each only after the vault has just given its bytes back."""

import contextlib
import os
from collections import Counter
from collections.abc import Collection, Iterable
from datetime import datetime
from typing import Any

import msgspec
from msgspec import Struct

from recover_fast.archiving import access
from recover_fast.archiving.gathering import Sources, last_activity, last_written
from recover_fast.archiving.results import Outcome, Pruned, Result, count, totals, why
from recover_fast.archiving.view import Views
from recover_fast.clients.common.places import Places
from recover_fast.clients.keeping import ANY, Parcel
from recover_fast.clients.reading import ReadContext
from recover_fast.errors import RecoverFastError, refusing_os_errors
from recover_fast.model import Client, Stamp
from recover_fast.sessions import changes
from recover_fast.sessions.vault import known
from recover_fast.sessions.vault.contents import Vault
from recover_fast.system.beside import Checkpoint, checked, spread_files
from recover_fast.system.files import current_stamp, sha256_of
from recover_fast.system.journal import Kept, Plan
from recover_fast.system.settings import Settings
from recover_fast.system.text import plural
from recover_fast.system.times import moment

_Proof = dict[str, tuple[Stamp, str]]
"""By path: the stamp that a file had when it was found to have this hash."""

_NOT_ARCHIVED = "it is not in the vault; export it first"
_CHANGED = "it has changed since it was archived; export it again"


def prune_archived(
    clients: Collection[Client] = (),
    *,
    older_than: float | None = None,
    apply: bool = False,
    settings: Settings | None = None,
) -> Pruned:
    """Delete the archived sessions that were last used `older_than` days ago or more."""
    settings = settings or Settings.load()
    cutoff = access.cutoff_for(settings.prune_days if older_than is None else older_than)
    locked = apply and access.exists(settings.vault)
    with access.vault_beside_sources(settings, locked=locked) as vault:
        return Prune(vault, Sources(settings, clients), cutoff, settings).run(apply)


class Prune:
    def __init__(
        self,
        vault: Vault,
        sources: Sources,
        cutoff: datetime,
        settings: Settings,
        planned: Collection[str] = (),
    ) -> None:
        """`planned` are the sessions that a dry run is to take for archived."""
        self._vault, self._sources, self._cutoff, self._settings = vault, sources, cutoff, settings
        self._planned = planned
        self._outcomes: list[Outcome] = []
        self._changes: list[str] = []

    def run(self, apply: bool) -> Pruned:
        if apply:
            changes.settle(self._settings)
        sources = self._sources
        parcels = [parcel for parcel in sources.parcels if _deletable(parcel)]
        old = [parcel for parcel in parcels if self._is_old(parcel)]
        if proofs := self._proofs(old):
            if apply:  # Proving can take minutes, in which a session may gain a file or a fork.
                sources = Sources(self._settings, sources.clients)
            sources.add_needs(sources.parcels)
            self._delete(_Dependencies(sources), self._still_due(sources, proofs), proofs, apply)
        return Pruned(
            **totals(self._outcomes, self._vault.folder, apply),
            pruned=count(self._outcomes, Result.DONE),
            recent=len(parcels) - len(old),
            cutoff=self._cutoff,
            changes=self._changes,
        )

    def _is_old(self, parcel: Parcel) -> bool:
        if max(last_activity(parcel), last_written(_deletable(parcel))) > self._cutoff:
            return False
        # A listing goes by the last record, but clocks and merges put later times further up.
        logs = (path for path in _deletable(parcel) if ".jsonl" in os.path.basename(path))
        return not any(_has_time_after(self._cutoff, path, self._settings) for path in logs)

    def _proofs(self, parcels: list[Parcel]) -> dict[str, _Proof]:
        proofs: dict[str, _Proof] = {}
        archived = []
        for parcel in parcels:
            stamps = {path: s for path in _deletable(parcel) if (s := current_stamp(path))}
            record = self._vault.current(parcel.key)
            hashes = {m.place: m.sha256 for m in record.members} if record else {}
            if parcel.key in self._planned:
                proofs[parcel.key] = {path: (stamp, "") for path, stamp in stamps.items()}
            elif record is None:
                self._keep(parcel, _NOT_ARCHIVED)
            else:
                archived.append((parcel, record, stamps, hashes))
        wanted = {member.sha256 for _, record, *_ in archived for member in record.members}
        store, views = self._vault.store, Views(self._vault, self._settings)
        damaged = set(store.damaged(sorted(wanted), self._settings.progress) if wanted else ())
        damaged.update(store.missing(sorted(wanted)))
        live = _hashes({p: s.size for _, _, stamps, _ in archived for p, s in stamps.items()})
        place_of = Places(self._settings).place_of
        for parcel, record, stamps, hashes in archived:
            if any(live[path] != hashes.get(place_of(path), "") for path in stamps):
                self._keep(parcel, _CHANGED)
            elif any(m.sha256 in damaged for m in record.members) or views.is_damaged(record):
                reason = "its copy in the vault is damaged; export it again"
                self._keep(parcel, reason, Result.FAILED)
            else:
                proofs[parcel.key] = {p: (stamp, live[p] or "") for p, stamp in stamps.items()}
        return proofs

    def _still_due(self, sources: Sources, proofs: dict[str, _Proof]) -> list[Parcel]:
        usage, due = changes.Usage(), []
        for parcel in (parcel for parcel in sources.parcels if parcel.key in proofs):
            stamps = {path: current_stamp(path) for path in _deletable(parcel)}
            if stamps != {path: stamp for path, (stamp, _) in proofs[parcel.key].items()}:
                self._keep(parcel, _CHANGED)
            elif parcel.skipped:
                self._keep(parcel, f"{parcel.skipped[0].path} cannot be archived")
            elif sources.unseen:
                self._keep(
                    parcel, f"a fork in {sources.unseen[0]}, which is unreadable, may need it"
                )
            elif parcel.is_open:
                self._keep(parcel, "it is open in its client")
            elif use := next(filter(None, map(usage.of_file, stamps)), None):
                self._keep(parcel, f"it {use}")
            else:
                due.append(parcel)
        return due

    def _delete(
        self, links: "_Dependencies", due: list[Parcel], proofs: dict[str, _Proof], apply: bool
    ) -> None:
        free = links.in_order(due)
        if not apply or self._applied(free, proofs) is None:
            gone = set(free)
        else:  # One session must not stop the others. Each goes before those that it needs.
            gone = set()
            for parcel in free:
                if links.user_of(parcel, gone):
                    continue
                if trouble := self._applied([parcel], proofs):
                    is_busy = trouble.code in ("session_in_use", "file_changed")
                    self._keep(parcel, why(trouble), Result.SKIPPED if is_busy else Result.FAILED)
                else:
                    gone.add(parcel)
        for parcel in due:
            sizes = [stamp.size for stamp, _ in proofs[parcel.key].values()]
            if parcel in gone:
                self._outcomes.append(Outcome(parcel.key, Result.DONE, len(sizes), sum(sizes)))
            elif user := links.user_of(parcel, gone):
                self._keep(parcel, f"{user.key} stays, and needs it")

    def _applied(self, parcels: list[Parcel], proofs: dict[str, _Proof]) -> RecoverFastError | None:
        plan = Plan("archive prune", plural(len(parcels), "session"))
        for parcel in parcels:
            for path, (stamp, sha256) in proofs[parcel.key].items():
                plan.delete(path, stamp, kept=Kept(self._vault.store.folder, sha256))
            for folder in parcel.folders:
                for inner, _, _ in os.walk(folder):
                    plan.remove_folder(inner)
        try:
            if plan:
                with refusing_os_errors():
                    known.remember(self._vault.folder)
                self._changes.append(changes.apply(plan, self._settings).id)
        except RecoverFastError as error:
            return error
        return None

    def _keep(self, parcel: Parcel, reason: str, result: Result = Result.SKIPPED) -> None:
        self._outcomes.append(Outcome(parcel.key, result, reason=reason))


class _Dependencies:
    """Which sessions need which others."""

    def __init__(self, sources: Sources) -> None:
        self._users: dict[tuple[Client, str], list[Parcel]] = {}
        for parcel in sources.parcels:
            for id in parcel.needs:
                self._users.setdefault((parcel.client, id), []).append(parcel)

    def users(self, parcel: Parcel) -> list[Parcel]:
        groups = (self._users.get((parcel.client, id), ()) for id in (*parcel.names, ANY))
        return list({user: None for group in groups for user in group if user is not parcel})

    def user_of(self, parcel: Parcel, gone: Collection[Parcel]) -> Parcel | None:
        return next((user for user in self.users(parcel) if user not in gone), None)

    def in_order(self, due: Iterable[Parcel]) -> list[Parcel]:
        """Those that nothing which stays needs, each after all that do need it."""
        waits: Counter[Parcel] = Counter()
        needed: dict[Parcel, list[Parcel]] = {}
        for parcel in due:
            waits[parcel] = len(users := self.users(parcel))
            for user in users:
                needed.setdefault(user, []).append(parcel)
        order = [parcel for parcel, users_left in waits.items() if not users_left]
        for parcel in order:  # It grows as it is read.
            for other in needed.get(parcel, ()):
                waits[other] -= 1
                if not waits[other]:
                    order.append(other)
        return order


def _deletable(parcel: Parcel) -> list[str]:
    return [path for path, part in parcel.files.items() if part.deletable]


def _hashes(sizes: dict[str, int]) -> dict[str, str | None]:
    def of(paths: list[str], checkpoint: Checkpoint) -> dict[str, str | None]:
        return {path: sha256_of(path) for path in checked(paths, checkpoint)}

    with spread_files(of, sizes) as batches:
        return {path: sha256 for batch in batches for path, sha256 in batch.items()}


class _Times(Struct, gc=False):
    timestamp: Any = None
    created_at: Any = None
    camel_created_at: Any = msgspec.field(default=None, name="createdAt")
    time: Any = None


def _has_time_after(cutoff: datetime, path: str, settings: Settings) -> bool:
    # If it cannot be read, it cannot be hashed either, and stays for that reason.
    with contextlib.suppress(OSError):
        for _, times in ReadContext(settings.without_warnings()).records(path, _Times):
            for value in filter(None, msgspec.structs.astuple(times)):
                if (time := moment(value)) and time > cutoff:
                    return True
    return False
