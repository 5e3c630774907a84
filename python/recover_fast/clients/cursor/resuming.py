"""Cursor's command line."""

from recover_fast.clients.cursor import Store
from recover_fast.clients.resuming import Program
from recover_fast.model import Session
from recover_fast.system.settings import Settings


class CursorProgram(Program):
    name = "agent"
    prompt_options = ()
    folder_options = ("--workspace",)
    after_a_move = "Cursor keeps it under {old} and may not find it; `recover-fast handoff` will."

    def resume(
        self, session: Session, folder: str, settings: Settings, *, moved: bool
    ) -> list[str] | None:
        is_of_cli = any(Store.of(each.path) is Store.CLI for each in session.transcripts)
        return super().resume(session, folder, settings, moved=moved) if is_of_cli else None


PROGRAM = CursorProgram()
