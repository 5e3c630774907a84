"""Cline's command line."""

from recover_fast.clients.cline import MESSAGES
from recover_fast.clients.resuming import Program
from recover_fast.model import Session
from recover_fast.system.settings import Settings


class ClineProgram(Program):
    name = "cline"

    def resume(
        self, session: Session, folder: str, settings: Settings, *, moved: bool
    ) -> list[str] | None:
        is_of_sdk = session.path.endswith(MESSAGES)
        return super().resume(session, folder, settings, moved=moved) if is_of_sdk else None

    def resume_by_name(self, name: str, folder: str | None = None) -> list[str]:
        return [self.name, "--id", name]


PROGRAM = ClineProgram()
