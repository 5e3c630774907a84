"""Claude Code's command line."""

from recover_fast.clients.resuming import UNTIL_RELINKED, Program
from recover_fast.model import Session
from recover_fast.system.settings import Settings


class ClaudeProgram(Program):
    name = "claude"
    prompt_options = ()
    after_a_move = UNTIL_RELINKED

    def filed_under(self, session: Session, settings: Settings) -> str | None:
        if len(session.transcripts[0].cwds) <= 1:
            return session.cwd
        from recover_fast.clients.claude_code.relinking import listed_folder

        return listed_folder(session, settings)


PROGRAM = ClaudeProgram()
