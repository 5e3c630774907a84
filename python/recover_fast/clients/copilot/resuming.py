"""Copilot CLI's command line."""

from recover_fast.clients.resuming import Program


class CopilotProgram(Program):
    name = "copilot"
    prompt_options = ("--interactive",)

    def resume_by_name(self, name: str, folder: str | None = None) -> list[str]:
        return [self.name, f"--resume={name}" if name else "--resume"]


PROGRAM = CopilotProgram()
