"""Choosing sessions, weighing them, and applying one change for them all."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from functools import cache, partial

from recover_fast.clients.abilities import Ability, clients_with
from recover_fast.clients.rewriting import Content, rewriter_for
from recover_fast.clients.slimming import Part, Slimming, weigher_for
from recover_fast.errors import RecoverFastError, refusing_os_errors
from recover_fast.mending.slimming.report import Left, SlimmedSession, SlimReport, Weight
from recover_fast.model import Client, Kind, Session
from recover_fast.sessions import catalog, changes
from recover_fast.sessions.filters import Filters
from recover_fast.sessions.library import every_session, resolve, sessions_in
from recover_fast.system.files import StrPath
from recover_fast.system.journal import Plan
from recover_fast.system.settings import Settings
from recover_fast.system.text import plural


def slim(
    *sessions: StrPath,
    larger_than: int | None = None,
    filters: Filters | None = None,
    apply: bool = False,
    settings: Settings | None = None,
) -> SlimReport:
    """Weigh the named sessions, or all over `larger_than` bytes, and with `apply` slim them.

    It is one change, for `undo`. A session that is damaged or in use is left, and stops no other.
    """
    settings = settings or Settings.load()
    if not sessions and larger_than is None:
        raise RecoverFastError(
            "usage",
            "Say which sessions to slim.",
            "Name them, or try `recover-fast slim --larger-than 50MB`.",
        )
    changes.settle(settings)
    chosen = _named(sessions, settings) if sessions else _all(settings)
    chosen = [s for s in chosen if larger_than is None or s.bytes > larger_than]
    planner = _Planner(settings)
    results = [planner.add(s) for s in chosen if filters is None or filters.keeps(s)]
    if len(sessions) == 1 and results and (left := results[0].left) and apply:
        raise planner.refusals[left]
    slimmed = [result for result in results if result.saved_bytes and not result.left]
    with refusing_os_errors():
        plan = planner.plan(slimmed[0].id if len(slimmed) == 1 else plural(len(slimmed), "session"))
    return SlimReport(
        ok=not any(result.left and result.left.failed for result in results),
        applied=apply,
        change=changes.apply(plan, settings).id if apply and plan else None,
        bytes=sum(result.bytes for result in results),
        saved_bytes=sum(result.saved_bytes for result in slimmed),
        sessions=results,
        steps=plan.shown(),
    )


def _named(references: Sequence[StrPath], settings: Settings) -> list[Session]:
    """With the subagents that lie in a Claude Code session's own folder."""
    chosen: dict[str, Session] = {}
    for reference in references:
        session = resolve(os.fspath(reference), settings)
        found = [session]
        folder = os.path.join(session.path.removesuffix(".jsonl"), "subagents")
        if session.client is Client.CLAUDE_CODE and os.path.isdir(folder):
            quiet = settings.without_warnings().without_cache()
            inside = sessions_in(catalog.find_at([folder], quiet), quiet)
            found += [each for each in inside if each.kind is Kind.SUBAGENT]
        for each in found:
            chosen.setdefault(os.path.realpath(each.path), each)
    return list(chosen.values())


def _all(settings: Settings) -> list[Session]:
    sessions = every_session(settings.without_warnings(), clients_with(Ability.WEIGHER))
    return sorted(sessions, key=lambda session: session.bytes, reverse=True)


class _Planner:
    def __init__(self, settings: Settings) -> None:
        self.refusals: dict[Left, RecoverFastError] = {}
        self._usage = changes.Usage()
        self._rewriter = cache(partial(rewriter_for, settings=settings))
        self._contents: defaultdict[Client, dict[str, Content]] = defaultdict(dict)

    def add(self, session: Session) -> SlimmedSession:
        about = (session.client, session.id, session.title, session.path)
        slimmings: list[Slimming] = []
        left = None
        try:
            with refusing_os_errors():
                paths = [os.path.realpath(transcript.path) for transcript in session.transcripts]
                slimmings = [self._weigh(session.client, path) for path in paths]
            gaining = [each for each in slimmings if _gain(each)]
            for slimming in gaining:
                self._require_idle(session.client, slimming.path)
            for slimming in gaining:
                self._include(session.client, slimming)
        except RecoverFastError as error:
            failed = error.code not in ("session_in_use", "client_not_supported")
            left = Left(error.code, error.message, failed)
            self.refusals[left] = error
        saved = sum(map(_gain, slimmings))
        return SlimmedSession(*about, session.bytes, saved, _weights(slimmings), left)

    def plan(self, summary: str) -> Plan:
        plan = Plan("slim", summary)
        for client, contents in self._contents.items():
            self._rewriter(client).replace(plan, contents, shows_the_same=True)
        return plan

    def _weigh(self, client: Client, path: str) -> Slimming:
        if (weigh := weigher_for(client)) is None:
            raise RecoverFastError(
                "client_not_supported",
                f"Only Claude Code's and Codex's sessions can be slimmed, and this is {client}'s.",
                "To free its space, archive it: see `recover-fast archive --help`.",
            )
        return weigh(path, self._rewriter(client))

    def _require_idle(self, client: Client, path: str) -> None:
        for each in (path, *self._rewriter(client).bound_to(path)):
            self._usage.refuse_if_used(each)

    def _include(self, client: Client, slimming: Slimming) -> None:
        if stamp := slimming.reading.stamp:
            self._contents[client][slimming.path] = stamp, slimming.content()


def _gain(slimming: Slimming) -> int:
    """On the disk: a compressed rollout comes out plain, and may be smaller as it is."""
    spare, reading = slimming.spare.total(), slimming.reading
    if not reading.stamp or spare == slimming.sizes.total():
        return 0
    if not slimming.path.endswith(".zst"):
        return spare
    is_read = not os.path.lexists(slimming.path.removesuffix(".zst"))
    return max(reading.stamp.size - (reading.bytes - spare), 0) if spare and is_read else 0


def _weights(slimmings: list[Slimming]) -> list[Weight]:
    sizes: Counter[Part] = sum((each.sizes for each in slimmings), Counter())
    spare: Counter[Part] = sum((each.spare for each in slimmings if _gain(each)), Counter())
    return [Weight(part, size, spare[part]) for part, size in sizes.most_common()]
