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
    place = {
        Client.CODEX: ["--cd", folder],
        Client.CURSOR: ["--workspace", folder],
        Client.OPENCODE: [folder],
        Client.OPENCLAW: ["chat"],
    }
    opening = [*_PROMPT_OPTIONS[client], prompt] if prompt and takes_prompt(client) else []
    return [PROGRAMS[client], *place.get(client, []), *opening]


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
    id = _plain(session.id, session)
    match session.client:
        case Client.CLAUDE_CODE:
            arguments = ["--resume", id]
        case Client.CODEX:
            arguments = ["resume", "--cd", folder, id]
        case Client.OPENCODE:
            arguments = [folder, "--session", id]
        case Client.COPILOT:
            arguments = [f"--resume={id}"]
        case Client.GEMINI_CLI:  # It finds an id only from the folder that the session ran in.
            arguments = ["--session-file", session.path] if moved else ["--resume", id]
        case Client.CURSOR if any(t.path.endswith("store.db") for t in session.transcripts):
            arguments = ["--resume", id, "--workspace", folder]
        case Client.CLINE if session.path.endswith(".messages.json"):
            arguments = ["--id", id]
        case Client.OPENCLAW:
            from recover_fast.clients.openclaw.resuming import key_of

            if not (key := key_of(session, settings)):
                return None
            arguments = ["chat", "--session", _plain(key, session)]
        case _:
            return None
    return [PROGRAMS[session.client], *arguments]


def _plain(id: str, session: Session) -> str:
    """An id comes from the transcript, and must not pass for an option."""
    if not re.match(r"\w", id) or not id.isprintable():
        raise RecoverFastError(
            "session_id_unsafe",
            f"The id in {session.path} is not one that its client would have made.",
            "Read it with `recover-fast show`, or go on with `recover-fast handoff`.",
        )
    return id
