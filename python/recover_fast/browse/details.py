"""The lines above the conversation, and what stands in its place for a project."""

from rich.text import Text

from recover_fast.browse.listing import Group, Listing, Mark
from recover_fast.browse.tree import project_name
from recover_fast.cli.text import age
from recover_fast.continuity.grouping import Placed
from recover_fast.searching.hits import Hit
from recover_fast.sessions.projects.registry import key_of
from recover_fast.system.text import local_time, plural, printable, size

_BEFORE_A_MATCH = 15


def of_session(placed: Placed, listing: Listing, home: str) -> Text:
    session = placed.session
    facts = (local_time(session.updated_at), size(session.bytes), _folder(session.cwd, home))
    lines = [
        _line(placed.title, "bold"),
        _line(f"{session.client}:{session.id}", "dim"),
        _line(" · ".join(filter(None, facts)), "dim"),
    ]
    verdict = listing.verdict(session)
    for mark in listing.marks(placed):
        note = mark.meaning
        if mark is Mark.DAMAGED:
            note = _repairable("damaged", verdict.errors)
        elif mark is Mark.UNLISTED:
            note = _repairable("not listed by its client", verdict.unlisted)
        elif mark is Mark.ARCHIVED:
            note = "archived: only in the vault" if session.vault_key else "archived by its client"
        lines.append(_line(f"{mark.sign} {note}", mark.style))
    hit = listing.hits.get(key_of(session))
    if hit and (hit.rewound or hit.subagent):
        lines.append(_elsewhere(hit))
    return Text("\n").join(lines)


def _repairable(state: str, codes: tuple[str, ...]) -> str:
    return f"{state}, p to repair{': ' * bool(codes)}{', '.join(codes)}"


def _elsewhere(hit: Hit) -> Text:
    """A match that is not on the live branch, which is all that the pane shows."""
    place = "a subagent" if hit.subagent else "a rewound turn"
    return _line(f"In {place}: {hit.snippet[max(hit.match[0] - _BEFORE_A_MATCH, 0) :]}", "yellow")


def of_group(group: Group, home: str) -> Text:
    name = " · ".join(filter(None, (project_name(group.root), group.client)))
    return Text("\n").join([_line(name, "bold"), _line(_folder(group.root, home), "dim")])


def summary(group: Group) -> Text:
    sessions = [each.session for each in group.members]
    total = size(sum(session.bytes for session in sessions))
    newest = max(filter(None, (session.updated_at for session in sessions)), default=None)
    return Text(
        f"{plural(len(sessions), 'session')}, {total}. Last used: {age(newest)}.\n\n"
        "Press n to start a new session here."
    )


def _folder(path: str | None, home: str) -> str:
    if path and path.startswith(f"{home}/"):
        return f"~{path.removeprefix(home)}"
    return path or "no folder"


def _line(text: str, style: str) -> Text:
    return Text.assemble((printable(text), style))
