"""The command that goes on with a conversation, and the folder to run it in."""

import os

from msgspec import Struct

from recover_fast.clients.resuming import folder_of, programs
from recover_fast.continuity.curating import main_session, not_linked
from recover_fast.continuity.matching import Matcher, Standing, existing_folder
from recover_fast.continuity.targets import Placing, target_in
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Session
from recover_fast.sessions.projects.history import History
from recover_fast.sessions.projects.registry import key_of
from recover_fast.system.files import StrPath
from recover_fast.system.folders import below
from recover_fast.system.settings import Settings

_FALLBACKS = {
    Placing.MISSING: "is gone",
    Placing.NOT_DIRECTORY: "is no folder any more",
    Placing.UNSAFE: "leads out of the project",
}


class Launch(Struct, frozen=True):
    """Nothing has been started."""

    client: Client
    argv: list[str]
    cwd: str
    session_id: str | None = None
    placing: Placing | None = None
    warnings: list[str] = []
    first_argv: list[str] | None = None
    """What has to be run before, as for an archived Codex thread."""


def resume_command(
    reference: str, project: StrPath | None = None, *, settings: Settings | None = None
) -> Launch:
    """How to resume a session where its folder is now, or in `project` if it is linked to that."""
    settings = settings or Settings.load()
    session = main_session(reference, settings)
    if (place := place_of(session, project, settings)) is None:
        where = os.fspath(project) if project else f"a folder that exists ({session.cwd} does not)"
        raise not_linked(key_of(session), where)
    root, relative = place
    folder, placing = target_in(root, relative)
    filed = folder_of(session, settings)
    moved = filed is not None and os.path.realpath(filed.replace("\0", "")) != folder
    program = programs().get(session.client)
    if not (program and (argv := program.resume(session, folder, settings, moved=moved))):
        raise RecoverFastError(
            "resume_unsupported",
            f"No command resumes this {session.client} session. Its client may list it.",
            f"Open {folder} there, or go on in another client with `recover-fast handoff`.",
        )
    warnings = []
    if placing in _FALLBACKS:
        warnings.append(f"Its subfolder {relative} {_FALLBACKS[placing]}, so it goes on in {root}.")
    elif moved and program.after_a_move:
        warnings.append(program.after_a_move.format(old=filed))
    first = program.before_resuming(session)
    return Launch(session.client, argv, folder, session.id, placing, warnings, first)


def new_session_command(
    client: Client, project: StrPath = ".", prompt: str | None = None
) -> Launch:
    """How to start a fresh session in a folder."""
    folder = existing_folder(project)
    if (program := programs().get(client)) is None:
        raise RecoverFastError(
            "resume_unsupported",
            f"No command starts a {client} session.",
            f"Open {folder} in the editor, or name another client.",
        )
    return Launch(client, program.start(folder, prompt), folder)


def place_of(
    session: Session, project: StrPath | None, settings: Settings
) -> tuple[str, str] | None:
    """The root of the session's project as it is today, and the session's folder in that."""
    if project is not None:
        return _in_project(session, project, settings)
    history, key = History(os.curdir, warn=settings.warn), key_of(session)
    for link in history.registry.thread_links:
        if link.key == key and os.path.isdir(root := history.roots.get(link.project_id, "")):
            return root, link.relative_cwd
    if folder := folder_of(session, settings):
        now = history.now(folder, key, session.started_at)
        roots = [root for root in history.destinations() if below(now, root) is not None]
        if os.path.isabs(now) and os.path.isdir(now) and not roots:
            return os.path.realpath(now), ""
        if root := max(filter(os.path.isdir, roots), key=len, default=""):
            return root, below(now, root) or ""
    return _in_project(session, os.curdir, settings)


def _in_project(session: Session, project: StrPath, settings: Settings) -> tuple[str, str] | None:
    matcher = Matcher.at(project, settings, warn=settings.warn)
    linked = (m for m in matcher.match([session]) if m.standing is Standing.LINKED)
    return next(((matcher.root, match.relative) for match in linked), None)
