"""A project and its sessions, for people."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from recover_fast.cli.output import Output
from recover_fast.cli.text import age, clip, plural
from recover_fast.continuity.projects import ProjectSession, ProjectStatus
from recover_fast.sessions.projects.identity import State
from recover_fast.sessions.projects.registry import ThreadKey

if TYPE_CHECKING:
    from recover_fast.continuity.setting_up import Forgetting

_ROWS_SHOWN = 30


def project_options(folder: str, out: Output) -> list[str]:
    return [*(() if folder == "." else ("--project", folder)), *out.shared_options]


def show_status(status: ProjectStatus, out: Output, *, everything: bool = False) -> None:
    if out.as_json:
        out.document(status, compact=True)
        return
    options = project_options(status.root, out)
    out.line(f"{status.name}: {status.root}", bold=True)
    if status.copy_of:
        out.line(f"This is a copy of {status.copy_of}, which keeps its sessions.")
    if moved := status.moved:
        count = plural(moved.linked, "session")
        out.line(
            f"It has moved from {moved.previous_path}, with {count}: "
            f"{moved.preserved:,} keep their subfolder, and {moved.fallback:,} lost theirs."
        )
    elif status.former_paths:
        out.line(f"It used to be in {', '.join(status.former_paths)}.")
    shown = show_sessions(status.sessions, out, everything=everything)
    out.line()
    if status.state is not State.READY:
        mode = ("--mode", "directory") * (status.state is State.PARENT_CHOICE_REQUIRED)
        out.next_step("To have it keep them through a move", "project", "init", *mode, *options)
    if status.suggestions:
        more = f"{len(status.suggestions):,} more may be this project's. To see why"
        out.next_step(more, "project", "find", *options)
    for path in status.unlisted:
        arguments = ("relink", path, status.root, *out.shared_options)
        out.next_step("To have the clients' own pickers list them here", *arguments)
    if row := next((row for row in shown if not row.missing), None):
        out.next_step("To go on with one", "resume", row.short_id, *out.shared_options)


def show_sessions(
    sessions: Sequence[ProjectSession], out: Output, *, everything: bool
) -> Sequence[ProjectSession]:
    """Returns those that were shown."""
    shown = sessions if everything else [row for row in sessions if not row.hidden][:_ROWS_SHOWN]
    if shown:
        rows = [[row.short_id, row.client, age(row.updated_at), _title(row)] for row in shown]
        out.table(("Id", "Client", "Age", "Title"), rows, right=(2,), fit=True)
    if len(shown) < len(sessions):
        out.line(f"  {len(sessions) - len(shown):,} more are older or hidden. For all, add --all.")
    elif not sessions:
        out.line("No session is linked to it.")
    return shown


def _title(row: ProjectSession) -> str:
    marks = "[not found] " * row.missing + "[hidden] " * row.hidden
    return marks + (row.label or row.title or "(untitled)")


def show_suggestions(status: ProjectStatus, out: Output, *, ignored: bool) -> None:
    ranked = sorted(status.suggestions, key=lambda row: -row.evidence[0].confidence)
    taken_out = status.ignored if ignored else []
    if out.as_json:
        out.document({"suggestions": ranked, "ignored": taken_out}, compact=True)
        return
    options = project_options(status.root, out)
    if not (found := [*ranked, *taken_out]):
        out.line(f"No other session points to {status.root}.")
        out.next_step("To see those that it has", "project", "status", *options)
        return
    rows = [
        [
            row.short_id,
            row.client,
            row.evidence[0].description,
            row.cwd or "-",
            clip(_title(row), 40),
        ]
        for row in found
    ]
    out.table(("Id", "Client", "Evidence", "Ran in", "Title"), rows, fit=True)
    out.line()
    if status.state is not State.READY:
        out.next_step("Linking needs the project set up", "project", "init", *options)
    out.next_step("To link one", "project", "link", found[0].short_id, *options)


def show_done(verb: str, keys: Sequence[ThreadKey], folder: str, out: Output) -> None:
    if out.as_json:
        out.document({"ok": True, "sessions": [{"client": c, "id": id} for c, id in keys]})
    else:
        _conclude(f"{verb} {plural(len(keys), 'session')}.", folder, out)


def show_label(label: str | None, folder: str, out: Output) -> None:
    if out.as_json:
        out.document({"ok": True, "label": label})
    else:
        _conclude(f"Its label is now: {label}" if label else "It has no label now.", folder, out)


def _conclude(text: str, folder: str, out: Output) -> None:
    out.line(text)
    out.next_step("To see the project", "project", "status", *project_options(folder, out))


def show_forgetting(forgetting: "Forgetting", folder: str, out: Output) -> None:
    if out.as_json:
        out.document(forgetting)
        return
    out.line(f"{'Forgot' if forgetting.applied else 'Would forget'} {forgetting.root}:", bold=True)
    if forgetting.project_id:
        out.line(f"  its id, and {plural(forgetting.links, 'link')} with their titles and labels")
    for path in forgetting.paths:
        out.line(f"  {path}")
    out.line("No client's session is touched.")
    options = project_options(folder, out)
    if forgetting.applied:
        out.next_step("To set it up again", "project", "init", *options)
    else:
        out.next_step("This cannot be undone. To do it", "project", "forget", "--apply", *options)
