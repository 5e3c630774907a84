"""Sessions: listing them, and finding the one that a person means."""

import os
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence

from msgspec.structs import replace

from recover_fast.clients import ADAPTERS, client_named
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Session, Transcript
from recover_fast.sessions import archived, catalog
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings
from recover_fast.system.text import did_you_mean

_SHORT_ID = 8
_CANDIDATES_SHOWN = 10


def sessions_in(found: catalog.Found, settings: Settings) -> list[Session]:
    """Every session in these files, newest first. Each file that is not whole costs a warning."""
    transcripts = catalog.describe(found, settings)
    for transcript in transcripts:
        faults = transcript.reading.faults
        if faults and faults.trouble:
            settings.warn(f"{transcript.path}: {faults.trouble}")
    return sessions_of(transcripts, found, settings)


def sessions_of(
    transcripts: Iterable[Transcript], found: catalog.Found, settings: Settings
) -> list[Session]:
    """Every session in the transcripts of the files that were `found`, newest first."""
    for warning in catalog.passed_over(found) if settings.on_warning else ():
        settings.warn(warning)
    by_client: dict[Client, list[Transcript]] = {}
    for transcript in transcripts:
        if transcript.client:
            by_client.setdefault(transcript.client, []).append(transcript)
    sessions = [
        session
        for client, transcripts in by_client.items()
        for session in ADAPTERS[client].sessions(transcripts, settings)
    ]
    sessions.sort(key=recency, reverse=True)
    return sessions


def every_session(
    settings: Settings, clients: Collection[Client] | None = None, *, vault: bool = False
) -> list[Session]:
    """With `vault`, also those that are only there. They can be opened, but have no files."""
    sessions = sessions_in(catalog.find(settings, clients), settings)
    if vault and (shelved := archived.besides(sessions, settings, clients)):
        sessions = sorted(sessions + shelved, key=recency, reverse=True)
    return sessions


def only_in_vault(
    found: catalog.Found, settings: Settings, clients: Collection[Client] | None = None
) -> list[Session]:
    """The archived sessions that are not among these files, few of which need to be read."""
    if not (shelves := archived.shelves(settings)):
        return []
    live, unnamed = set(), catalog.Found(found.scope, {}, strays=found.strays)
    for client, paths in found.files.items():
        for path in paths:
            if id := ADAPTERS[client].session_in(path):
                live.add((client, id))
                unnamed.partial.add(client)
            else:
                unnamed.files.setdefault(client, []).append(path)
    live.update((s.client, s.id) for s in sessions_in(unnamed, settings.without_warnings()))
    return archived.not_among(live, shelves, settings, clients)


def recency(session: Session) -> float:
    return session.updated_at.timestamp() if session.updated_at else 0


class Reference:
    """An id, a start or end of one, or either after `CLIENT:`, as a person typed it."""

    def __init__(self, text: str) -> None:
        name, _, rest = text.partition(":")
        self.client = client_named(name) if rest else None
        self.wanted = (rest if self.client else text).strip().lower()

    def fits(self, session_id: str) -> bool:
        wanted, session_id = self.wanted, session_id.lower()
        return bool(wanted) and (session_id.startswith(wanted) or session_id.endswith(wanted))

    def names(self, session: Session) -> bool:
        return self.fits(session.id) and self.client in (None, session.client)


def resolve(reference: StrPath, settings: Settings, *, vault: bool = False) -> Session:
    """The session with this id, unique start or end of an id, `CLIENT:ID`, or transcript path.

    One that is only in the vault is refused, unless the caller only reads and says so by `vault`.
    """
    held: list[str] = []
    try:
        session = _resolve(os.fspath(reference), replace(settings, on_warning=held.append))
    except RecoverFastError:
        # Other files' troubles matter only if they may be why the session was not found.
        for warning in held:
            settings.warn(warning)
        raise
    if session.vault_key and not vault:
        raise RecoverFastError(
            "session_archived",
            f"{session.client}:{session.id} is only in the vault {session.vault}.",
            "Put it back first, with `recover-fast archive restore`.",
        )
    return session


def _resolve(reference: str, settings: Settings) -> Session:
    if os.path.isfile(reference):
        return _only(_sessions_at(reference, settings), reference)
    parsed = Reference(reference)
    client, fits = parsed.client, parsed.fits
    sessions = _named_by(parsed, settings)
    if all(s.id.lower() != parsed.wanted for s in sessions):
        shelved = archived.besides(sessions, settings, [client] if client else None)
        sessions += (s for s in shelved if fits(s.id) or s.path == os.path.abspath(reference))
    return _only([s for s in sessions if s.id.lower() == parsed.wanted] or sessions, reference)


def _named_by(reference: Reference, settings: Settings) -> list[Session]:
    """Reads as little as it can of any other session."""
    found = catalog.find(settings, [reference.client] if reference.client else None)
    found.keep_sessions(reference.fits)
    found.is_wanted = reference.fits
    sessions = list(filter(reference.names, sessions_in(found, settings)))
    if any(map(_depends_on_others, sessions)):
        found.is_wanted = None
        sessions = list(filter(reference.names, sessions_in(found, settings.without_warnings())))
    return sessions


def _depends_on_others(session: Session) -> bool:
    return ADAPTERS[session.client].borrows_folders and not any(t.cwds for t in session.transcripts)


def short_ids(shown: Sequence[Session], everything: Iterable[Session]) -> list[str]:
    """For each of `shown`, a short reference that fits no other session."""
    return short_ids_among(shown, (session.id for session in everything))


def short_ids_among(shown: Sequence[Session], every_id: Iterable[str]) -> list[str]:
    return list(map(short_namer(every_id), shown))


def short_namer(every_id: Iterable[str]) -> Callable[[Session], str]:
    """Gives a session a short reference that fits no other of these ids."""
    ids = list(map(str.lower, every_id))
    uses = Counter(ids)
    short = shortest_ends(ids)
    return lambda s: f"{s.client}:{s.id}" if uses[s.id.lower()] > 1 else short(s.id)


def shortest_ends(ids: Collection[str]) -> Callable[[str], str]:
    """Gives, for one of these lower-case ids, a start or end of it that no other has."""
    ends = Counter([id[:_SHORT_ID] for id in ids])
    ends.update([end for id in ids if not id.startswith(end := id[-_SHORT_ID:])])

    def short(id: str) -> str:
        # A leading dash would be taken for an option.
        both = (id[:_SHORT_ID], id[-_SHORT_ID:])
        return next((end for end in both if ends[end.lower()] == 1 and end[0] != "-"), id)

    return short


def _sessions_at(path: str, settings: Settings) -> list[Session]:
    sessions = sessions_in(catalog.find_at([path], settings), settings.without_cache())
    if not sessions:
        raise RecoverFastError(
            "not_a_transcript",
            f"{path} holds no session of a client that recover-fast reads.",
            "Run `recover-fast scan` on it to see how it reads.",
        )
    return sessions


def _not_found(reference: str) -> RecoverFastError:
    name, _, rest = reference.partition(":")
    message = f"No session has an id that starts or ends with {reference!r}, and it is not a file."
    hint = "Run `recover-fast list --all` to see the ids."
    if os.path.isdir(reference):
        message = f"{reference} is a folder. A session is named by its id or its transcript's path."
        hint = (
            "For a project's sessions use `--project DIR`, for a copy of a home `--home DIR`, "
            "and for the transcripts under any folder `recover-fast scan DIR`."
        )
    elif rest and not client_named(name) and (question := did_you_mean(name, Client)):
        message = f"{name!r} is not a client.{question}"
    return RecoverFastError("session_not_found", message, hint)


def _only(sessions: list[Session], reference: str) -> Session:
    if not sessions:
        raise _not_found(reference)
    if len(sessions) > 1:
        same_id = len({(s.client, s.id) for s in sessions}) < len(sessions)
        lines = [
            f"  {s.client}:{s.id}  {s.path if same_id else s.cwd or ''}"
            for s in sessions[:_CANDIDATES_SHOWN]
        ]
        if len(sessions) > len(lines):
            lines.append(f"  and {len(sessions) - len(lines)} more")
        hint = f"Give one of these {'paths' if same_id else 'ids'}."
        if os.path.isfile(reference):
            hint = "Give one of these ids. If it is in another home, add --home."
        raise RecoverFastError(
            "session_ambiguous",
            "\n".join([f"{reference!r} fits {len(sessions)} sessions:", *lines]),
            hint,
        )
    return sessions[0]
