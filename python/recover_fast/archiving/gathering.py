"""Sorts everything that the clients keep into one parcel for each session."""

from collections import Counter
from collections.abc import Collection, Iterable
from datetime import UTC, datetime

from recover_fast.archiving.results import Outcome, Result
from recover_fast.clients import ADAPTERS
from recover_fast.clients.common.places import Places
from recover_fast.clients.keeping import Keeper, Parcel, keeper_for
from recover_fast.model import Client, Kind, Transcript
from recover_fast.sessions import catalog
from recover_fast.sessions.vault.records import Summary
from recover_fast.system.files import Skipped, SkipReason, current_stamp
from recover_fast.system.settings import Settings

_PASSED_OVER = {
    SkipReason.SYMLINK: "is a symbolic link, which is not followed",
    SkipReason.SPECIAL_FILE: "is not a regular file",
    SkipReason.UNREADABLE_FOLDER: "could not be read",
}


class Sources:
    """The clients' sessions, as they are at this moment."""

    def __init__(self, settings: Settings, clients: Collection[Client]) -> None:
        self.clients = [client for client in ADAPTERS if not clients or client in clients]
        self.places = Places(settings)
        self.keepers: dict[Client, Keeper] = {}
        self.parcels: list[Parcel] = []
        self.troubles: list[Outcome] = []
        """With what is in no parcel."""
        found = catalog.find(settings, clients)
        self.unseen = [s.path for s in found.skipped if s.reason is SkipReason.UNREADABLE_FOLDER]
        by_client: dict[Client | None, list[Transcript]] = {}
        for transcript in catalog.describe(found, settings):
            by_client.setdefault(transcript.client, []).append(transcript)
        for client in self.clients:
            if client in by_client or ADAPTERS[client].has_prompt_history:
                keeper = self.keepers[client] = keeper_for(client, settings, self.places)
                self._add(client, keeper, by_client.get(client, []), found.strays)
        uses = Counter(path for parcel in self.parcels for path in parcel.files)
        for parcel in self.parcels:
            for path, part in parcel.files.items():
                part.deletable &= uses[path] == 1
        skipped = {*found.skipped, *(each for parcel in self.parcels for each in parcel.skipped)}
        self.troubles += map(_passed_over, sorted(skipped, key=lambda each: each.path))

    def add_needs(self, parcels: Iterable[Parcel]) -> None:
        parcels = list(parcels)
        for client, keeper in self.keepers.items():
            keeper.add_needs([parcel for parcel in parcels if parcel.client is client])
        for parcel in parcels:
            parcel.needs.update(s.parent_id for s in parcel.sessions if s.parent_id)
            parcel.needs -= parcel.names

    def summaries(self, parcel: Parcel) -> list[Summary]:
        own, summaries = {transcript.path for transcript in parcel.transcripts}, []
        for session in parcel.sessions:
            transcripts = [t for t in session.transcripts if t.path in own]
            cwds = (session.cwd, *(cwd for transcript in transcripts for cwd in transcript.cwds))
            summary = Summary(
                session.id,
                session.kind,
                session.title,
                tuple(dict.fromkeys(filter(None, cwds))),
                session.started_at,
                session.updated_at,
                sum(transcript.size for transcript in transcripts),
                transcripts[0].reading.records,
                self.places.place_of(transcripts[0].path),
                session.parent_id,
                session.forked_from,
            )
            summaries.append(summary)
        return summaries

    def _add(
        self, client: Client, keeper: Keeper, transcripts: list[Transcript], strays: set[str]
    ) -> None:
        parcels: dict[tuple[str | None, str], Parcel] = {}
        holders: dict[int, Parcel] = {}
        for transcript in transcripts:
            if transcript.kind is Kind.OTHER and keeper.is_database(transcript.path):
                faults = transcript.reading.faults
                reason = (faults and faults.trouble) or "changed while it was read"
                result = Result.FAILED if faults and faults.error else Result.SKIPPED
                self.troubles.append(Outcome(transcript.path, result, reason=reason))
                continue
            owner = keeper.owner(transcript)
            parcel = parcels.get(owner) or parcels.setdefault(owner, Parcel(client, *owner))
            parcel.transcripts.append(transcript)
            holders[id(transcript)] = parcel
            keeper.fill(parcel, transcript)
        for session in ADAPTERS[client].sessions(transcripts, keeper.settings):
            for parcel in dict.fromkeys(holders[id(t)] for t in session.transcripts):
                parcel.sessions.append(session)
        for parcel in parcels.values():
            # What lies among the config's extra paths is somebody's backup.
            if not parcel.sessions or not strays.isdisjoint(parcel.files):
                for part in parcel.files.values():
                    part.deletable = False
        others = (parcel for parcel in keeper.others() if parcel.files or parcel.extracts)
        self.parcels += (*parcels.values(), *others)


def last_activity(parcel: Parcel) -> datetime:
    times = [session.updated_at for session in parcel.sessions if session.updated_at]
    times += (each.updated_at for each in parcel.transcripts if each.updated_at)
    return max(times) if times else last_written(parcel.files or parcel.extracts)


def last_written(paths: Iterable[str]) -> datetime:
    seconds = max((s.mtime_ns / 1e9 for s in map(current_stamp, paths) if s), default=0)
    return datetime.fromtimestamp(min(max(seconds, 0), 2**37), UTC)


def _passed_over(skipped: Skipped) -> Outcome:
    result = Result.FAILED if skipped.reason is SkipReason.UNREADABLE_FOLDER else Result.SKIPPED
    return Outcome(skipped.path, result, reason=_PASSED_OVER[skipped.reason])
