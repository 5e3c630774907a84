"""The id, title and folder of the new session."""

import hashlib
import os
from datetime import UTC, datetime

from recover_fast.clients.resuming import programs
from recover_fast.clients.writing import Heading, Target
from recover_fast.errors import RecoverFastError
from recover_fast.migrating.source import Source
from recover_fast.system.files import StrPath
from recover_fast.system.settings import Settings
from recover_fast.system.spelling import real_folder
from recover_fast.system.text import printable

_TITLE_CHARACTERS = 80
_PROMPT_CHARACTERS = 1_000
_EARLIEST, _LATEST = datetime(1971, 1, 1, tzinfo=UTC), datetime(9000, 1, 1, tzinfo=UTC)
"""Ids, file names and indexes can hold any time between these."""


def heading_of(
    source: Source, target: type[Target], cwd: str, first_prompt: str, claude_model: str | None
) -> Heading:
    """The id follows from the source as it is now, so that moving it twice can be noticed."""
    origin = source.origin
    program = programs()[target.client].name
    identity = "\0".join((source.client, source.id, origin.revision, program, cwd))
    seed = hashlib.sha256(os.fsencode(identity)).digest()[:16]
    title = _title(origin.title or "", first_prompt) or f"Moved from {source.client}"
    created_at, updated_at = (
        min(max(t, _EARLIEST), _LATEST) for t in (origin.created_at, origin.updated_at)
    )
    return Heading(
        id=target.new_id(seed, created_at),
        title=title,
        first_prompt=first_prompt.strip()[:_PROMPT_CHARACTERS] or title,
        cwd=cwd,
        git_branch=None if origin.git_branch == "HEAD" else origin.git_branch or None,
        created_at=created_at,
        updated_at=updated_at,
        claude_model=claude_model,
    )


def _title(given: str, first_prompt: str) -> str:
    """A name that someone gave is kept whole. One that is only the first prompt is cut."""
    given, first_prompt = given.strip(), first_prompt.strip()
    line = printable((given or first_prompt).partition("\n")[0].rstrip())
    return line[:_TITLE_CHARACTERS].rstrip() if first_prompt.startswith(given) else line


def folder_of(source: Source, chosen: StrPath | None, settings: Settings) -> str:
    """Where the session will be resumed, as the clients see it: with links resolved."""
    if chosen is not None:
        folder = os.path.expanduser(os.fspath(chosen))
        if not folder:
            raise _invalid("--cwd is empty.")
        if os.path.isfile(folder):
            raise _invalid(f"{folder} is a file.")
    else:
        recorded = [cwd for cwd in source.origin.cwds if cwd.startswith("/") and "\0" not in cwd]
        # Where it started, unless the project has moved since.
        folder = next(filter(os.path.isdir, recorded), recorded[0] if recorded else "")
        if not folder:
            folder = os.getcwd()
            settings.warn(
                f"The session names no folder on this system, so it is filed under {folder}."
                " Choose another with --cwd."
            )
    if not os.path.isdir(folder):
        settings.warn(
            f"There is no folder {folder} to resume in. Create it, or name the project's present"
            " folder with --cwd."
        )
    folder = real_folder(folder) if os.path.isdir(folder) else os.path.abspath(folder)
    try:
        folder.encode()
    except UnicodeEncodeError as error:
        raise _invalid(f"The name {folder} is not UTF-8, so no client can record it.") from error
    return folder


def _invalid(message: str) -> RecoverFastError:
    return RecoverFastError("cwd_invalid", message, "Give the project's folder with --cwd.")
