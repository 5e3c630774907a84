"""A project's conversations, and keeping the registry in step with them."""

import os
import shutil
from collections import Counter
from datetime import UTC, datetime
from enum import StrEnum

from msgspec import Struct

from recover_fast.clients.abilities import Ability, clients_with
from recover_fast.clients.resuming import programs
from recover_fast.continuity.matching import Match, Matcher, Standing
from recover_fast.continuity.nearby import Nearby, nearby
from recover_fast.continuity.targets import Placing, target_in
from recover_fast.sessions.library import short_ids_among
from recover_fast.sessions.projects import registry
from recover_fast.sessions.projects.identity import State
from recover_fast.sessions.projects.registry import (
    Alias,
    Evidence,
    Link,
    Project,
    Registry,
    Thread,
    ThreadKey,
    key_of,
)
from recover_fast.sessions.redaction import redacted_title
from recover_fast.system import writer
from recover_fast.system.files import StrPath
from recover_fast.system.folders import below, folder_key
from recover_fast.system.settings import Settings
from recover_fast.system.times import moment


class Availability(StrEnum):
    READY = "ready"
    HISTORY_ONLY = "history-only"
    ERROR = "error"


class ProjectSession(Struct, gc=False):
    client: str
    id: str
    short_id: str
    title: str | None
    updated_at: datetime | None
    cwd: str | None
    """Where its client files it."""
    status: Standing
    evidence: list[Evidence]
    target: str | None = None
    """Where it resumes."""
    placing: Placing | None = None
    label: str | None = None
    hidden: bool = False
    missing: bool = False
    """It is linked, but was not found this time."""


class ProjectMove(Struct):
    previous_path: str
    current_path: str
    linked: int
    preserved: int
    fallback: int


class ProjectStatus(Struct):
    state: State
    project_id: str | None
    name: str
    root: str
    former_paths: list[str]
    copy_of: str | None
    """The folder that this one was copied from, id and all."""
    moved: ProjectMove | None
    """Set the first time that the project is seen at a new path."""
    providers: dict[str, Availability]
    sessions: list[ProjectSession]
    """Those that are linked, newest first."""
    suggestions: list[ProjectSession]
    ignored: list[ProjectSession]
    unlisted: list[str]
    """Former paths under which a client still files some of the linked sessions."""


def project_status(
    project: StrPath = ".", *, store: bool = True, settings: Settings | None = None
) -> ProjectStatus:
    """The project's conversations. If it has been set up, new links are stored, unless told not."""
    settings = settings or Settings.load()
    matcher = Matcher.at(project, settings)
    near = nearby(matcher.is_near, settings, matcher.decided_ids())
    matches = matcher.match(near.sessions)
    known = matcher.history.registry
    before = known.project(matcher.id)
    if matcher.id and store and writer.can_write_here():
        with registry.editing() as known:
            register(known, matcher)
            store_links(known, matcher, [m for m in matches if m.standing is Standing.LINKED])

    rows = _rows(matches, near, matcher, known)
    linked = [row for row in rows if row.status is Standing.LINKED]
    moved = None
    if before and before.root != matcher.root:
        placings = Counter(row.placing for row in linked)
        preserved = placings[Placing.SUBDIRECTORY]
        fallback = len(linked) - preserved - placings[Placing.ROOT]
        moved = ProjectMove(before.root, matcher.root, len(linked), preserved, fallback)
    former = matcher.history.former_paths(matcher.root)
    movable = clients_with(Ability.RELINKER)
    filed = {row.cwd for row in linked if row.cwd and row.client in movable}
    filed = {cwd for cwd in filed if below(cwd, matcher.root) is None}
    return ProjectStatus(
        matcher.identity.state if not matcher.history.copy_of else State.UNINITIALIZED,
        matcher.id,
        os.path.basename(matcher.root),
        matcher.root,
        former,
        matcher.history.copy_of,
        moved,
        _providers(near, linked),
        linked,
        [row for row in rows if row.status is Standing.SUGGESTED],
        [row for row in rows if row.status is Standing.IGNORED],
        [path for path in former if any(below(cwd, path) is not None for cwd in filed)],
    )


def register(known: Registry, matcher: Matcher) -> None:
    """Add the project if it is new, and what is new about its path and its remotes."""
    assert matcher.id
    now, root, identity = datetime.now(UTC), matcher.root, matcher.identity
    key = folder_key(root)[:-1]
    if (project := known.project(matcher.id)) is None:
        project = Project(matcher.id, "", "directory", [], [], now, now)
        known.projects.append(project)
    now = max([now, *(alias.last_seen_at for alias in project.aliases)])  # Clocks get set back.
    first_seen = next((a.first_seen_at for a in project.aliases if a.key == key), now)
    others = [alias for alias in project.aliases if alias.key != key]
    project.aliases = [Alias(root, key, first_seen, now), *others]
    project.name, project.updated_at = os.path.basename(root), now
    project.kind = "git" if identity.is_repository else "directory"
    project.remotes = sorted(identity.remotes.union(project.remotes))


def store_links(
    known: Registry, matcher: Matcher, matches: list[Match], *, manual: bool = False
) -> None:
    """What another run has decided by hand since the matching is left as it is."""
    assert matcher.id
    now = datetime.now(UTC)
    links = known.links()
    threads = {(thread.provider, thread.id): thread for thread in known.threads}
    ignored = known.ignored_by(matcher.id)
    for match in matches:
        key = key_of(match.session)
        link = links.get(key)
        is_ours = link is not None and link.project_id == matcher.id
        if key in ignored or (link and not is_ours and not manual and link.linked_by == "manual"):
            continue
        if manual or not is_ours:
            evidence = [match.evidence] if match.evidence else []
            how = (match.folder, match.relative, evidence, now, now)
            links[key] = Link(key[0], key[1], matcher.id, "manual" if manual else "automatic", *how)
        threads[key] = _cached(match)
    known.thread_links, known.threads = list(links.values()), list(threads.values())
    known.thread_display_preferences = [
        each
        for each in known.thread_display_preferences
        if each.key in links and links[each.key].project_id == each.project_id
    ]


def _cached(match: Match) -> Thread:
    session = match.session
    started, updated = (
        t.timestamp() if t else None for t in (session.started_at, session.updated_at)
    )
    title = redacted_title(session.title)  # The registry outlasts a transcript that was cleaned.
    return Thread(*key_of(session), title, match.folder, started, updated, session.archived)


def _rows(
    matches: list[Match], near: Nearby, matcher: Matcher, known: Registry
) -> list[ProjectSession]:
    rows: dict[ThreadKey, ProjectSession] = {}
    relatives: dict[ThreadKey, str] = {}
    ids = short_ids_among([match.session for match in matches], near.every_id())
    for match, short_id in zip(matches, ids, strict=True):
        session, key = match.session, key_of(match.session)
        facts = (session.title, session.updated_at, match.folder, match.standing)
        evidence = [match.evidence] if match.evidence else []
        rows[key] = ProjectSession(key[0], key[1], short_id, *facts, evidence)
        if match.standing is Standing.LINKED:
            relatives[key] = match.relative
    links = known.links_of(matcher.id)
    for thread in known.threads:
        if (key := (thread.provider, thread.id)) in links and key not in rows:
            facts = (thread.name, moment(thread.updated_at), thread.cwd, Standing.LINKED)
            evidence = links[key].evidence
            rows[key] = ProjectSession(key[0], key[1], thread.id, *facts, evidence, missing=True)
            relatives[key] = links[key].relative_cwd
    targets = {relative: target_in(matcher.root, relative) for relative in set(relatives.values())}
    for key, relative in relatives.items():
        rows[key].target, rows[key].placing = targets[relative]
    for display in known.thread_display_preferences:
        if display.project_id == matcher.id and (row := rows.get(display.key)):
            row.label, row.hidden = display.custom_label, display.hidden
    return list(rows.values())


def _providers(near: Nearby, linked: list[ProjectSession]) -> dict[str, Availability]:
    present = {session.client for session in near.sessions}.union(near.passed_over)
    found: dict[str, Availability] = {row.client: Availability.ERROR for row in linked}
    for client in sorted(present):
        is_installed = client in programs() and shutil.which(programs()[client].name)
        found[client.value] = Availability.READY if is_installed else Availability.HISTORY_ONLY
    return found
