"""Each distinct credential once, with where and when it appeared."""

from collections.abc import Collection, Iterable, Iterator
from datetime import UTC, datetime

from msgspec import Struct, structs

from recover_fast.clients import ADAPTERS
from recover_fast.leaks.live import Sweep
from recover_fast.leaks.sources import Searcher, Source
from recover_fast.model import Client
from recover_fast.sessions import archived
from recover_fast.sessions.filters import Filters
from recover_fast.system.files import current_stamp
from recover_fast.system.secrets import Finding, masked
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment

_NEVER = datetime.min.replace(tzinfo=UTC)


class Sighting(Struct, frozen=True):
    """A file, or a session's rows in a database, that holds a secret."""

    client: Client
    session_id: str | None
    """None in a history of prompts, and in a file that no longer reads as a session."""
    cwd: str | None
    path: str
    in_vault: bool
    """It is the vault's copy of `path` that holds it."""
    first_seen: datetime | None
    last_seen: datetime | None


class Secret(Struct, frozen=True):
    kind: str
    """The id of the rule that found it, such as `github-pat`."""
    masked: str
    name: str | None
    """The variable that it was assigned to, or a URL's scheme, where its kind says little."""
    first_seen: datetime | None
    last_seen: datetime | None
    sightings: list[Sighting]
    """Newest first."""


class Unread(Struct, frozen=True):
    path: str
    reason: str


class SecretsReport(Struct, frozen=True):
    ok: bool
    """Everything was read, and nothing was found."""
    secrets: list[Secret]
    """By kind, then newest first."""
    searched: int
    """Files, and sessions in databases."""
    unread: list[Unread]


def find_secrets(
    filters: Filters | None = None, *, settings: Settings | None = None
) -> SecretsReport:
    """The keys, tokens and passwords in every client's transcripts and in the vault, masked."""
    filters, given = filters or Filters(), settings or Settings.load()
    # The cache keeps titles, and a title is often the prompt into which a key was pasted.
    settings = structs.replace(
        given.without_cache(), on_warning=lambda warning: given.warn(masked(warning))
    )
    searcher = Searcher(settings)
    by_digest: dict[str, list[tuple[Finding, Sighting]]] = {}
    for source in _sources(filters.clients, searcher, settings):
        if filters.keeps(source.session) if source.session else filters.project is None:
            for finding in source.findings:
                sighting = _sighting(source, finding)
                if filters.overlaps(sighting.first_seen, sighting.last_seen):
                    by_digest.setdefault(finding.digest, []).append((finding, sighting))
    secrets = sorted(map(_secret, by_digest.values()), key=_recency, reverse=True)
    secrets.sort(key=lambda secret: secret.kind)
    unread = [Unread(masked(path), masked(why)) for path, why in sorted(searcher.unread.items())]
    return SecretsReport(not secrets and not unread, secrets, searcher.searched, unread)


def _sources(
    chosen: Collection[Client], searcher: Searcher, settings: Settings
) -> Iterator[Source]:
    clients = [client for client in ADAPTERS if not chosen or client in chosen]
    sweep = Sweep(clients, searcher, settings)
    yield from sweep.sources()
    for shelf in archived.shelves(settings):
        from recover_fast.leaks.archived import archived_sources

        yield from archived_sources(shelf, clients, sweep.searched_paths(), searcher, settings)


def _sighting(source: Source, finding: Finding) -> Sighting:
    session = source.session
    written = (finding.first_time, finding.last_time)
    times = [moment(float(t) if t.isdecimal() else t) for t in written if t]
    first, last = _span(times if any(times) else [_last_written(source)])
    return Sighting(
        source.client,
        masked(session.id) if session else None,
        masked(session.cwd) if session and session.cwd else None,
        masked(source.path),
        source.in_vault,
        first,
        last,
    )


def _last_written(source: Source) -> datetime | None:
    if time := (source.session and source.session.updated_at) or source.written:
        return time
    stamp = current_stamp(source.path)
    return moment(stamp and stamp.mtime_ns // 1_000_000)


def _secret(found: list[tuple[Finding, Sighting]]) -> Secret:
    best = min((finding for finding, _ in found), key=lambda finding: finding.rank)
    merged: dict[object, Sighting] = {}
    for _, new in found:
        key = (new.client, new.session_id, new.path, new.in_vault)
        old = merged.get(key, new)
        first, last = _span((old.first_seen, old.last_seen, new.first_seen, new.last_seen))
        merged[key] = structs.replace(new, first_seen=first, last_seen=last)
    sightings = sorted(merged.values(), key=_recency, reverse=True)
    first, last = _span(time for each in sightings for time in (each.first_seen, each.last_seen))
    kind = best.rule.partition(".")[0]  # What follows only numbers a vendor's formats.
    return Secret(kind, best.masked, best.name, first, last, sightings)


def _span(times: Iterable[datetime | None]) -> tuple[datetime | None, datetime | None]:
    known = list(filter(None, times))
    return min(known, default=None), max(known, default=None)


def _recency(seen: Secret | Sighting) -> datetime:
    return seen.last_seen or _NEVER
