"""Sessions that are not the project's own, or are gone, but may have changed its files."""

from collections.abc import Iterator, Sequence
from datetime import datetime

from recover_fast.clients.edits import Touch
from recover_fast.model import Kind, Session
from recover_fast.rebuilding.project import Project
from recover_fast.rebuilding.timeline import Step
from recover_fast.sessions import archived
from recover_fast.sessions.mentions import may_match
from recover_fast.sessions.remnants import FINDERS, remnants_by_session
from recover_fast.system.native import Query
from recover_fast.system.settings import Settings


def naming(project: Project, sessions: Sequence[Session], settings: Settings) -> list[Session]:
    """Those that may have the project's path in them."""
    query = Query(project.naming, regex=True, ignore_case=True)
    shelved = [s for s in sessions if s.vault_key and archived.may_match(s, query, settings)]
    live = [each for each in sessions if not each.vault_key]
    owners = [(each.client, [t.path for t in each.transcripts]) for each in live]
    verdicts = may_match(owners, query, settings)
    return [each for each, verdict in zip(live, verdicts, strict=True) if verdict] + shelved


def lost_steps(
    project: Project, sessions: Sequence[Session], since: datetime, settings: Settings
) -> list[Step]:
    """A session whose transcript is gone may have changed any file for as long as it was seen."""
    steps = []
    for session in _lost(project, sessions, settings.without_warnings()):
        start, end = session.started_at, session.updated_at
        if start and end and end >= since:
            name = f"the lost session {session.id[-8:]} (see `salvage`)"
            steps.append(Step(session, name, [Touch(goes_on=True)], start, start, start))
            steps.append(Step(session, name, [], end, end, end, is_last=True))
    return sorted(steps, key=lambda step: step.time)


def _lost(project: Project, sessions: Sequence[Session], settings: Settings) -> Iterator[Session]:
    for client in FINDERS:
        # What a fork copied is replayed from the fork.
        found = remnants_by_session(client, sessions, settings, in_forks=False)
        for name, remnants in found.items():
            cwd = next((r.cwd for r in remnants if r.cwd and project.is_near(r.cwd)), None)
            times = [time for r in remnants for time in (r.started_at, r.updated_at) if time]
            if cwd and times:
                span = min(times), max(times)
                yield Session(
                    client, name, Kind.MAIN, None, cwd, *span, 0, "", False, None, None, ()
                )
