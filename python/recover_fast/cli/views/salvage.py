"""Lost sessions on a terminal."""

import os

from recover_fast.cli.output import Output
from recover_fast.cli.text import clip, folder_name, plural, short_age
from recover_fast.cli.typed import FILTERS, as_typed
from recover_fast.clients.remains import RemnantKind
from recover_fast.salvaging import LostSession, Salvage
from recover_fast.sessions.library import shortest_ends
from recover_fast.system.writer import unused_name

_MOST_ROWS = 30
_MOST_NAMED = 3
_BEST = {
    RemnantKind.BACKUP_COPY: "a copy",
    RemnantKind.DISPLAY_CACHE: "replies",
    RemnantKind.FORK: "turns in a fork",
    RemnantKind.SUBAGENT: "subagents",
    RemnantKind.TOOL_RESULT: "outputs",
    RemnantKind.FILE_BACKUP: "files",
}


def show_salvage(salvage: Salvage, references: tuple[str, ...], out: Output) -> None:
    sessions = salvage.sessions
    if archived := salvage.archived:
        out.next_step(
            f"{plural(len(archived), 'deleted session')} can be had whole from the vault",
            *("archive", "restore", *(archived if len(archived) <= _MOST_NAMED else ["--all"])),
            *out.shared_options,
        )
        if not sessions:
            return
        out.line()
    if not sessions:
        out.line("No remains of a lost Claude Code or Codex session were found.")
        out.next_step(
            "To see the sessions that still have a transcript", "list", *out.shared_options
        )
        return
    shown = sessions[: _MOST_ROWS if out.is_terminal else None]
    short = shortest_ends([session.id for session in sessions])
    rows = [
        (
            short(session.id),
            clip(folder_name(session.cwd), 14),
            short_age(session.updated_at),
            _survivors(session),
            session.title or "(untitled)",
        )
        for session in shown
    ]
    out.table(("Id", "Project", "Age", "Survives", "Title"), rows, right=(2,), fit=True)
    out.more(len(sessions) - len(shown))
    out.line()
    if salvage.output:
        out.line(f"Wrote {plural(len(sessions), 'session')}, which only you can read. Begin at:")
        out.line(f"  {os.path.join(salvage.output, 'README.md')}")
        out.next_step("To keep the others safe", "archive", "export", *out.shared_options)
    else:
        out.next_step(
            "To write what survives as Markdown",
            *("salvage", *references, *as_typed(*FILTERS), *out.shared_options),
            *("--output", unused_name("salvaged")),
        )


def _survivors(session: LostSession) -> str:
    kinds = {remains.kind for remains in session.remains}
    parts = [plural(len(session.prompts), "prompt")] * bool(session.prompts)
    parts += [words for kind, words in _BEST.items() if kind in kinds]
    return ", ".join(parts[:2]) + ", more" * (len(parts) > 2) or "no text"
