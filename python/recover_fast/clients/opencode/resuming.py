"""OpenCode's command line."""

from recover_fast.clients.resuming import Program


class OpenCodeProgram(Program):
    name = "opencode"
    prompt_options = ("--prompt",)
    folder_options = ()

    def resume_by_name(self, name: str, folder: str | None = None) -> list[str]:
        return [self.name, *self.place(folder), "--session", name]


PROGRAM = OpenCodeProgram()
