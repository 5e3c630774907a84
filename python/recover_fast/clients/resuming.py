"""Where each client resumes a session, and with which command."""

import re

from recover_fast.errors import RecoverFastError
from recover_fast.model import Client, Session
from recover_fast.system.settings import Settings

PROGRAMS = {
    Client.CLAUDE_CODE: "claude",
    Client.CODEX: "codex",
    Client.CURSOR: "agent",
    Client.CLINE: "cline",
    Client.OPENCODE: "opencode",
    Client.GEMINI_CLI: "gemini",
    Client.COPILOT: "copilot",
    Client.OPENCLAW: "openclaw",
}


def folder_of(session: Session, settings: Settings) -> str | None:
    """The folder under which the session's own client files it."""
    cwds = session.transcripts[0].cwds
    if len(cwds) > 1 and session.client is Client.CLAUDE_CODE:
        from recover_fast.clients.claude_code.relinking import listed_folder

        return listed_folder(session, settings)
    return cwds[-1] if cwds and session.client is Client.CODEX else session.cwd


def start_argv(client: Client, folder: str, prompt: str | None = None) -> list[str] | None:
    """Starts a new session when run in `folder`. None if the client has no command for that.

    `prompt` is left out for a client that would answer it and exit: see `takes_prompt`.
    """
    if client not in PROGRAMS:
        return None
    opening = [*_PROMPT_OPTIONS[client], prompt] if prompt and takes_prompt(client) else []
    command = ["chat"] if client is Client.OPENCLAW else []
    return [PROGRAMS[client], *command, *_place(client, folder), *opening]


def _place(client: Client, folder: str | None) -> list[str]:
    options = {Client.CODEX: ["--cd"], Client.CURSOR: ["--workspace"], Client.OPENCODE: []}
    return [*options[client], folder] if folder and client in options else []


_PROMPT_OPTIONS: dict[Client, tuple[str, ...]] = {
    Client.CLAUDE_CODE: (),
    Client.CODEX: (),
    Client.CURSOR: (),
    Client.OPENCODE: ("--prompt",),
    Client.GEMINI_CLI: ("--prompt-interactive",),
    Client.COPILOT: ("--interactive",),
}


def takes_prompt(client: Client) -> bool:
    return client in _PROMPT_OPTIONS


def resume_argv(
    session: Session, folder: str, settings: Settings, *, moved: bool
) -> list[str] | None:
    """To be run in `folder`. None if the session reopens only inside an editor.

    `moved` says that the client still files the session under another folder.
    """
    client, name = session.client, _plain(session.id, session)
    match client:
        case Client.GEMINI_CLI if moved:  # It finds an id only from the folder that it ran in.
            return gemini_from_file(session.path)
        case Client.CURSOR if not any(t.path.endswith("store.db") for t in session.transcripts):
            return None
        case Client.CLINE if not session.path.endswith(".messages.json"):
            return None
        case Client.OPENCLAW:
            from recover_fast.clients.openclaw.resuming import key_of

            if not (key := key_of(session, settings)):
                return None
            name = _plain(key, session)
    return resume_by_name(client, name, folder) if client in PROGRAMS else None


def resume_by_name(client: Client, name: str, folder: str | None = None) -> list[str]:
    """`name` is the session's id, or for OpenClaw its key."""
    place = _place(client, folder)
    arguments = {
        Client.CODEX: ["resume", *place, name],
        Client.OPENCODE: [*place, "--session", name],
        Client.COPILOT: [f"--resume={name}" if name else "--resume"],
        Client.CLINE: ["--id", name],
        Client.OPENCLAW: ["chat", "--session", name],
    }
    return [PROGRAMS[client], *arguments.get(client, ["--resume", name, *place])]


def gemini_from_file(path: str) -> list[str]:
    """Imports a copy of the session, and resumes that."""
    return [PROGRAMS[Client.GEMINI_CLI], "--session-file", path]


def _plain(id: str, session: Session) -> str:
    """An id comes from the transcript, and must not pass for an option."""
    if not re.match(r"\w", id) or not id.isprintable():
        raise RecoverFastError(
            "session_id_unsafe",
            f"The id in {session.path} is not one that its client would have made.",
            "Read it with `recover-fast show`, or go on with `recover-fast handoff`.",
        )
    return id
