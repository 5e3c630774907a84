"""Works out where a project used to be, from what the sessions of vanished folders recorded."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator, Sequence
from enum import StrEnum

from msgspec import Struct

from recover_fast.clients.abilities import Ability, clients_with
from recover_fast.clients.resuming import folder_of
from recover_fast.continuity.matching import Match, Matcher, Standing, existing_folder
from recover_fast.model import EventKind, Kind, Session
from recover_fast.sessions.conversation import OpenSession
from recover_fast.sessions.library import every_session
from recover_fast.sessions.projects.identity import identify
from recover_fast.sessions.projects.registry import EvidenceKind, key_of
from recover_fast.system.files import StrPath
from recover_fast.system.folders import below, folder_key, joined, parts_of
from recover_fast.system.settings import Settings
from recover_fast.system.text import plural

_SESSIONS_SAMPLED = 3
_EVENTS_SAMPLED = 400
_FOLDERS_SAMPLED = 40
_SAMPLE_BYTES = 32 << 20
_FILES_TO_SUGGEST = 2
_PATH_CHARACTERS = 1_000


class Certainty(StrEnum):
    CERTAIN = "certain"
    LIKELY = "likely"
    NAME_ONLY = "name-only"


class FormerLocation(Struct):
    path: str
    sessions: int
    certainty: Certainty
    evidence: list[str]


class FormerLocations(Struct):
    new: str
    candidates: list[FormerLocation]
    """The best first. Only a certain one is ever relinked without being named."""
    gone: dict[str, int]
    """Every folder that is gone, with the number of its sessions, the largest first."""


def find_former_locations(
    project: StrPath = ".", *, settings: Settings | None = None
) -> FormerLocations:
    """The folders, now gone, in which the project at or above `project` may have been."""
    settings = (settings or Settings.load()).without_warnings()
    identity = identify(existing_folder(project), settings.recovery_limits)
    if not identity.id and identity.repository and not identity.is_repository:
        identity = identify(identity.repository.top_level, settings.recovery_limits)
    matcher = Matcher(identity, settings)
    root, orphans = matcher.root, _orphans(every_session(settings), matcher, settings)
    found: dict[str, FormerLocation] = {}

    def add(path: str, certainty: Certainty, evidence: str) -> None:
        count = sum(len(s) for folder, s in orphans.items() if below(folder, path) is not None)
        if count:
            known = found.setdefault(folder_key(path), FormerLocation(path, count, certainty, []))
            known.certainty = min(known.certainty, certainty, key=list(Certainty).index)
            known.evidence += [evidence] * (evidence not in known.evidence)

    for path in matcher.history.vacated_paths(root):
        add(path, Certainty.CERTAIN, "this project is on record as having been there")
    matches = matcher.match([session for each in orphans.values() for session in each])
    for match in matches:
        if match.folder and match.evidence and (certainty := _certainty(match)):
            path = _root_of(match.folder, root, orphans)
            add(path, certainty, match.evidence.description)
    alike = [m.folder for m in matches if m.folder]
    for folder in itertools.islice(dict.fromkeys([*alike, *orphans]), _FOLDERS_SAMPLED):
        names = set(_files_named(orphans[folder], folder, settings))
        here = sorted(name for name in names if os.path.isfile(joined(root, name)))
        if len(here) >= _FILES_TO_SUGGEST and 2 * len(here) > len(names):
            of = plural(len(names), "file")
            add(folder, Certainty.LIKELY, f"{len(here)} of {of} it used are here, as {here[0]} is")

    ranked = sorted(found.values(), key=lambda f: (list(Certainty).index(f.certainty), f.path))
    outermost = [
        each
        for at, each in enumerate(ranked)
        if all(below(each.path, better.path) is None for better in ranked[:at])
    ]
    gone = Counter({folder: len(sessions) for folder, sessions in orphans.items()})
    return FormerLocations(root, outermost, dict(gone.most_common()))


def _orphans(
    sessions: Sequence[Session], matcher: Matcher, settings: Settings
) -> dict[str, list[Session]]:
    """By folder, newest first, the sessions that are filed under a folder that is gone."""
    by_folder: dict[str, list[Session]] = {}
    for session in sessions:
        if session.kind is Kind.MAIN and (folder := folder_of(session, settings)):
            by_folder.setdefault(folder, []).append(session)

    movable = clients_with(Ability.RELINKER)

    def is_followed(session: Session, folder: str) -> bool:
        now = matcher.history.now(folder, key_of(session), session.started_at)
        return now != folder and (below(now, matcher.root) is None or session.client not in movable)

    gone = {
        folder: [session for session in group if not is_followed(session, folder)]
        for folder, group in by_folder.items()
        if not os.path.isdir(folder) and below(folder, matcher.root) is None
    }
    return {folder: group for folder, group in gone.items() if group}


def _certainty(match: Match) -> Certainty | None:
    kind = match.evidence and match.evidence.kind
    if kind is EvidenceKind.REMOTE_AND_COMMIT and match.standing is Standing.LINKED:
        return Certainty.CERTAIN
    if kind is EvidenceKind.STORED_LINK and match.standing is Standing.LINKED:
        return Certainty.LIKELY
    if match.standing is not Standing.SUGGESTED:
        return None
    return Certainty.NAME_ONLY if kind is EvidenceKind.BASENAME else Certainty.LIKELY


def _root_of(folder: str, root: str, orphans: dict[str, list[Session]]) -> str:
    """A session may have run in a subfolder. Then the end of its path is a folder here too."""
    names = parts_of(folder)
    for length in range(len(names) - 2, 0, -1):
        if os.path.isdir(joined(root, "/".join(names[-length:]))):
            above = folder.rstrip("/\\")[: -len("/".join(names[-length:])) - 1]
            # Many a project holds a package of its own name, and its neighbours are not its own.
            is_own_name = names[-length].casefold() == parts_of(root)[-1].casefold()
            inside = (below(other, above) for other in orphans)
            fits = all(os.path.isdir(joined(root, each)) for each in inside if each)
            if fits and not is_own_name and not os.path.isdir(above):
                return above
    return folder


def _files_named(sessions: Sequence[Session], folder: str, settings: Settings) -> Iterator[str]:
    """The files in `folder` that a sample of tool calls was given."""
    small = (session for session in sessions if session.bytes <= _SAMPLE_BYTES)
    for session in itertools.islice(small, _SESSIONS_SAMPLED):
        for event in itertools.islice(OpenSession(session, settings).events(), _EVENTS_SAMPLED):
            if event.kind is EventKind.TOOL_CALL and isinstance(event.arguments, dict):
                for value in event.arguments.values():
                    is_short = isinstance(value, str) and len(value) < _PATH_CHARACTERS
                    name = is_short and value.isprintable() and below(value, folder)
                    if name and "." in name.rpartition("/")[2] and ".." not in name:
                        yield name
