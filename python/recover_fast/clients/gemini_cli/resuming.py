"""Gemini CLI's command line."""

from recover_fast.clients.resuming import Program
from recover_fast.model import Session
from recover_fast.system.settings import Settings


class GeminiProgram(Program):
    name = "gemini"
    prompt_options = ("--prompt-interactive",)
    after_a_move = "It ran in {old}, so Gemini CLI goes on in a copy with a new id."

    def resume(
        self, session: Session, folder: str, settings: Settings, *, moved: bool
    ) -> list[str] | None:
        if moved:  # It finds an id only from the folder that it ran in.
            return self.resume_file(session.path)
        return super().resume(session, folder, settings, moved=moved)

    def resume_file(self, path: str) -> list[str]:
        """Imports a copy of the session, and resumes that."""
        return [self.name, "--session-file", path]


PROGRAM = GeminiProgram()
