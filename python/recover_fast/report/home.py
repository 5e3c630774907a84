"""A home as a page. Nothing here reads a title or an event, so no message text can reach it."""

import heapq
from collections import Counter
from collections.abc import Sequence

from msgspec import Struct
from msgspec.structs import replace

from recover_fast.mending.checking import examine_each
from recover_fast.mending.examining import Examiner
from recover_fast.model import Client, Kind, Session
from recover_fast.report import lineage
from recover_fast.report.activity import activity
from recover_fast.report.clean_up import clean_up
from recover_fast.report.health import Health
from recover_fast.report.pages import render
from recover_fast.sessions import archived
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.library import every_session, short_namer
from recover_fast.sessions.redaction import name_masker
from recover_fast.system.files import StrPath
from recover_fast.system.quoting import shell_command
from recover_fast.system.settings import Settings
from recover_fast.system.writer import new_path, publish_file

_ROWS = 10
_GRAPHS = 6


class HomeReport(Struct, frozen=True):
    ok: bool
    """Always true: damage is what the page reports, and no failure."""
    output: str
    sessions: int
    subagents: int
    bytes: int
    with_errors: int
    due_for_clean_up: int
    """Sessions that a client will delete within 30 days, and that the vault does not have."""


class _Project(Struct):
    path: str | None
    bytes: Counter[Client]
    sessions: int = 0

    @property
    def size(self) -> int:
        return self.bytes.total()

    def parts(self, clients: Sequence[Client]) -> list[tuple[Client, int]]:
        return [(client, self.bytes[client]) for client in clients]


def write_report(
    output: StrPath,
    filters: Filters | None = None,
    *,
    settings: Settings | None = None,
    options: Sequence[str] = (),
) -> HomeReport:
    """Check every session, and sum up disk, activity, health and lineage in a new HTML file.

    `options`, such as `--home DIR`, are added to the commands that the page suggests.
    """
    target = new_path(output)
    settings, warnings = _noting_warnings(settings or Settings.load())
    examiner, health, sessions = Examiner(settings), Health(), []
    for examined in examine_each(examiner, (), filters, settings):
        sessions.append(examined.session)
        health.add(examined)
    everything = _everything(sessions, filters, settings)
    mains = [session for session in sessions if session.kind is Kind.MAIN]
    coming = clean_up(sessions, examiner, settings)
    families = [family for family in lineage.families(sessions) if len(family.members) > 1]
    largest_families = heapq.nlargest(_GRAPHS, families, lambda f: (len(f.members), f.bytes))
    report = HomeReport(
        True,
        target,
        len(mains),
        len(sessions) - len(mains),
        sum(session.bytes for session in sessions),
        health.broken,
        len(coming.doomed),
    )
    projects = _projects(sessions)
    page = render(
        "home",
        name_masker(everything),
        report=report,
        home=settings.home.path,
        filters=filters,
        rows=_ROWS,
        clients=_bytes_by_client(projects),
        client_sessions=Counter(session.client for session in mains),
        projects=projects,
        largest=heapq.nlargest(_ROWS, sessions, lambda session: session.bytes),
        activity=activity(sessions),
        health=health,
        clean_up=coming,
        graphs=[lineage.graph(family, settings) for family in largest_families],
        families=len(families),
        in_vault=sum(_is_only_in_vault(session, filters) for session in everything),
        warnings=list(warnings),
        short=short_namer(session.id for session in everything),
        command=lambda *words: shell_command("recover-fast", *words, *options),
    )
    publish_file(target, page)
    return report


def _noting_warnings(settings: Settings) -> tuple[Settings, dict[str, None]]:
    warnings: dict[str, None] = {}

    def note(warning: str) -> None:
        warnings[warning] = None
        settings.warn(warning)

    return replace(settings, on_warning=note), warnings


def _everything(kept: list[Session], filters: Filters | None, settings: Settings) -> list[Session]:
    """A short id must be unique among all sessions, those filtered out or archived included."""
    if filters:
        return every_session(settings.without_warnings(), vault=True)
    return kept + archived.besides(kept, settings)


def _is_only_in_vault(session: Session, filters: Filters | None) -> bool:
    is_shelved = session.vault_key is not None and session.kind is Kind.MAIN
    return is_shelved and (filters is None or filters.keeps(session))


def _projects(sessions: list[Session]) -> list[_Project]:
    """Largest first."""
    projects: dict[str | None, _Project] = {}
    for session in sessions:
        if (project := projects.get(session.cwd)) is None:
            project = projects[session.cwd] = _Project(session.cwd, Counter())
        project.bytes[session.client] += session.bytes
        project.sessions += session.kind is Kind.MAIN
    return sorted(projects.values(), key=lambda project: -project.size)


def _bytes_by_client(projects: list[_Project]) -> Counter[Client]:
    total: Counter[Client] = Counter()
    for project in projects:
        total.update(project.bytes)
    return total
