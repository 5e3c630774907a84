"""Codex's command line."""

from recover_fast.clients.resuming import UNTIL_RELINKED, Program, safe_name
from recover_fast.model import Session
from recover_fast.system.settings import Settings


class CodexProgram(Program):
    name = "codex"
    prompt_options = ()
    folder_options = ("--cd",)
    after_a_move = UNTIL_RELINKED

    def filed_under(self, session: Session, settings: Settings) -> str | None:
        cwds = session.transcripts[0].cwds
        return cwds[-1] if cwds else session.cwd

    def resume_by_name(self, name: str, folder: str | None = None) -> list[str]:
        return [self.name, "resume", *self.place(folder), name]

    def before_resuming(self, session: Session) -> list[str] | None:
        return (
            [self.name, "unarchive", safe_name(session.id, session)] if session.archived else None
        )


PROGRAM = CodexProgram()
