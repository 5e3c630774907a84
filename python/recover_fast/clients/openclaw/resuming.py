"""OpenClaw's command line."""

from recover_fast.clients.resuming import Program, safe_name
from recover_fast.model import Session
from recover_fast.system.settings import Settings


class OpenClawProgram(Program):
    name = "openclaw"

    def start(self, folder: str, prompt: str | None = None) -> list[str]:
        return [self.name, "chat"]

    def resume(
        self, session: Session, folder: str, settings: Settings, *, moved: bool
    ) -> list[str] | None:
        from recover_fast.clients.openclaw.reader import listing_of
        from recover_fast.clients.reading import ReadContext

        key = listing_of(session, ReadContext(settings))[0].key  # It resumes by key, not by id.
        return self.resume_by_name(safe_name(key, session)) if key else None

    def resume_by_name(self, name: str, folder: str | None = None) -> list[str]:
        return [self.name, "chat", "--session", name]


PROGRAM = OpenClawProgram()
