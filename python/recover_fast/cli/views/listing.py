"""Sessions as rows."""

from datetime import datetime

from msgspec import Struct

from recover_fast.cli.output import Output
from recover_fast.cli.text import clip, folder_name, plural, short_age, size
from recover_fast.cli.typed import typed_value
from recover_fast.model import Client, Kind, Session
from recover_fast.sessions.library import short_ids
from recover_fast.sessions.rendering import marked_title

_ROWS_ON_A_TERMINAL = 30
_NARROW_BELOW = 100


class SessionRow(Struct, frozen=True, gc=False):
    """A session in JSON output."""

    client: Client
    id: str
    kind: Kind
    title: str | None
    cwd: str | None
    started_at: datetime | None
    updated_at: datetime | None
    bytes: int
    path: str
    archived: bool
    parent_id: str | None
    forked_from: str | None


def row_of(session: Session) -> SessionRow:
    return SessionRow(
        session.client,
        session.id,
        session.kind,
        session.title,
        session.cwd,
        session.started_at,
        session.updated_at,
        session.bytes,
        session.path,
        session.archived,
        session.parent_id,
        session.forked_from,
    )


def show_list(
    sessions: list[Session], everything: list[Session], limit: int | None, out: Output
) -> None:
    if limit is None and out.is_terminal and not out.as_json:
        limit = _ROWS_ON_A_TERMINAL
    shown = sessions[: limit or None]
    if out.as_json:
        out.document({"sessions": list(map(row_of, shown))}, compact=True)
    elif shown:
        ids = short_ids(shown, everything)
        _table(shown, ids, out)
        out.line()
        if len(shown) < len(sessions):
            out.line(f"The newest {len(shown)} of {len(sessions):,}. For all, add --limit 0.")
        out.next_step("To read one", "show", ids[0], *out.shared_options)
    elif everything:
        out.line(f"None of the {plural(len(everything), 'session')} passes the filters.")
        out.next_step("To see them all", "list", *out.shared_options)
    else:
        out.line("No sessions were found.")
        suggest_elsewhere("list", out)


def suggest_elsewhere(command: str, out: Output) -> None:
    if home := typed_value("home"):
        out.line("--home takes the folder that holds .claude, .codex and the like.")
        out.next_step("To look through everything under a folder", "scan", home)
    else:
        out.next_step("To look in a backup or another user's home", command, "--home", "DIR")


def _table(sessions: list[Session], ids: list[str], out: Output) -> None:
    project_cells = 12 if out.columns < _NARROW_BELOW else 20
    rows = [
        [
            short_id,
            session.client,
            clip(folder_name(session.cwd), project_cells),
            short_age(session.updated_at),
            size(session.bytes),
            marked_title(session),
        ]
        for session, short_id in zip(sessions, ids, strict=True)
    ]
    out.table(("Id", "Client", "Project", "Age", "Size", "Title"), rows, right=(3, 4), fit=True)
