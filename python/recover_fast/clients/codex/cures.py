"""What a repair changes around a thread's turns: its header, its row and its display cache."""

import os
from datetime import UTC, datetime

from recover_fast.clients.base import TITLE_CHARACTERS
from recover_fast.clients.codex import is_archived, problems
from recover_fast.clients.codex.forks import Forks
from recover_fast.clients.codex.headers import PAGINATED
from recover_fast.clients.codex.index import Thread
from recover_fast.clients.codex.places import dated_path
from recover_fast.clients.codex.screening import CodexScreen
from recover_fast.clients.common.treatment import Treatment, set_aside_name
from recover_fast.clients.mender import Case, Destination, Mender
from recover_fast.model import EventKind, Kind, Session
from recover_fast.system.journal import Plan, Value


def unhidden_header(facts: CodexScreen, provider: str) -> dict[str, object]:
    changes: dict[str, object] = {}
    if facts.source and facts.source not in problems.LISTED_SOURCES:
        changes["source"] = "cli"
    if facts.provider != provider:
        changes["model_provider"] = provider
    return changes


def as_copy(session: Session, treatment: Treatment, new_id: str, home: str | None) -> Destination:
    path = dated_path(home or "", new_id, datetime.now(UTC))
    if home is None:
        path = os.path.join(os.path.dirname(session.path), os.path.basename(path))
    old, new = (f'"thread_id":"{id}"'.encode() for id in (session.id, new_id))
    treatment.every = lambda _, record: record.replace(old, new)
    return Destination(new_id, path)


def row_changes(mender: Mender, case: Case, path: str, provider: str) -> dict[str, Value]:
    """`path` is where the row should lead."""
    changes: dict[str, Value] = {}
    if case.cures(problems.STALE_PATH) or case.cures(problems.WRONG_NAME):
        changes |= {"rollout_path": path, "archived": int(is_archived(path))}
    if case.cures(problems.BLANK_ROW) or case.cures(problems.NO_PROMPT_EVENTS):
        changes["preview"] = changes["first_user_message"] = _preview(mender, case.session)
    if case.cures(problems.HEADLESS):
        changes["source"] = "cli"
    if case.cures(problems.OTHER_PROVIDER):
        changes["model_provider"] = provider
    return changes


def new_row(
    mender: Mender, case: Case, destination: Destination, facts: CodexScreen, provider: str
) -> Thread | None:
    session, unhide = case.session, case.wishes.unhide
    is_wanted = case.wishes.copy or unhide or case.cures(problems.MISSING_ROW)
    if not (is_wanted and session.kind is Kind.MAIN and (preview := _preview(mender, session))):
        return None
    return Thread(
        id=destination.id,
        rollout_path=destination.path,
        cwd=facts.last_cwd or mender.settings.home.path,
        first_prompt=preview,
        name=session.title if session.title != preview else None,
        created_at=session.started_at,
        updated_at=session.updated_at,
        source="cli" if case.cures(problems.HEADLESS) else facts.source or "cli",
        model_provider=provider if unhide else facts.provider or provider,
        history_mode=PAGINATED if facts.is_paginated else "legacy",
        cli_version=facts.cli_version or "",
        git_branch=facts.branch,
        model=None if unhide and facts.provider not in (None, provider) else facts.model,
    )


def refit_display(mender: Mender, plan: Plan, case: Case, forks: Forks) -> list[str]:
    """The cache may have the only copy of lost turns. Returns the files that they go into."""
    is_stale, saved = case.cures(problems.STALE_DISPLAY), []
    for transcript in mender.adapter.in_order(case.session):
        path, faults = transcript.path, transcript.reading.faults
        is_damaged = faults and (faults.bad_lines or faults.torn_tail)
        lost = forks.only_displayed(path) if is_stale or is_damaged else b""
        if lost:
            saved.append(os.path.join(mender.own_folder(path), set_aside_name(lost, "jsonl")))
            if not os.path.lexists(saved[-1]):
                plan.create(saved[-1], [lost].copy)
        if lost or is_stale:
            forks.refit_display(plan, path)
    return saved


def _preview(mender: Mender, session: Session) -> str:
    from recover_fast.clients.reading import ReadContext

    if prompt := next(filter(None, (t.title for t in mender.adapter.in_order(session))), None):
        return prompt
    events = mender.adapter.read(session, ReadContext(mender.settings.without_warnings())).events
    return next((e.text[:TITLE_CHARACTERS] for e in events if e.kind is EventKind.USER), "")
