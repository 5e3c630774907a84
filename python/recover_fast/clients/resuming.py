"""The commands that start a client and resume its sessions."""

import re
from functools import cache

from recover_fast.clients.abilities import Ability, clients_with, offered
from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Session
from recover_fast.system.settings import Settings

UNTIL_RELINKED = "Its picker lists it under {old} until you run `recover-fast relink`."


class Program:
    """A client's command line. Each command is to be run in the `folder` that it is given."""

    name: str
    prompt_options: tuple[str, ...] | None = None
    """What goes before a first prompt. None if the client would answer it and exit."""
    folder_options: tuple[str, ...] | None = None
    """What goes before the folder. None if the client takes none."""
    after_a_move: str | None = None
    """What to expect of a session that the client still files under the folder `{old}`."""

    def filed_under(self, session: Session, settings: Settings) -> str | None:
        return session.cwd

    def start(self, folder: str, prompt: str | None = None) -> list[str]:
        options = self.prompt_options
        opening = [*options, prompt] if prompt and options is not None else []
        return [self.name, *self.place(folder), *opening]

    def resume(
        self, session: Session, folder: str, settings: Settings, *, moved: bool
    ) -> list[str] | None:
        """None if the session reopens only inside an editor.

        `moved` says that the client still files the session under another folder.
        """
        return self.resume_by_name(safe_name(session.id, session), folder)

    def resume_by_name(self, name: str, folder: str | None = None) -> list[str]:
        return [self.name, "--resume", name, *self.place(folder)]

    def before_resuming(self, session: Session) -> list[str] | None:
        """A command that has to be run first."""
        return None

    def place(self, folder: str | None) -> list[str]:
        options = self.folder_options
        return [*options, folder] if folder and options is not None else []


@cache
def programs() -> dict[Client, Program]:
    """A client that lives only inside an editor has none."""
    return {client: offered(client, Ability.PROGRAM) for client in clients_with(Ability.PROGRAM)}


def folder_of(session: Session, settings: Settings) -> str | None:
    """The folder under which the session's own client files it."""
    program: Program | None = offered(session.client, Ability.PROGRAM)
    return program.filed_under(session, settings) if program else session.cwd


def safe_name(name: str, session: Session) -> str:
    """An id comes from the transcript, and must not pass for an option."""
    if not re.match(r"\w", name) or not name.isprintable():
        raise RecoverFastError(
            "session_id_unsafe",
            f"The id in {session.path} is not one that its client would have made.",
            "Read it with `recover-fast show`, or go on with `recover-fast handoff`.",
        )
    return name
