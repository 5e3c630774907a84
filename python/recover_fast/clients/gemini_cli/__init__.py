"""Gemini CLI: `tmp/<project>/chats/session-<time>-<id>.jsonl`, with subagents one folder down."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from recover_fast.clients.base import LogOrDocumentAdapter, Variable
from recover_fast.model import Client, Reading, Session, Transcript
from recover_fast.system.files import subfolders
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.gemini_cli.summary import GeminiFacts
    from recover_fast.clients.reading import Conversation, ReadContext


class GeminiCli(LogOrDocumentAdapter["GeminiFacts"]):
    client = Client.GEMINI_CLI
    aliases = ("gemini",)
    variables = (Variable("GEMINI_CLI_HOME", ".gemini", ".gemini"),)
    has_prompt_history = True
    summaries_omit_last_turn = True

    @cached_property
    def facts(self) -> type["GeminiFacts"]:  # type: ignore[override]
        from recover_fast.clients.gemini_cli.summary import GeminiFacts

        return GeminiFacts

    def roots(self, home: Home) -> list[str]:
        base = home.folder("", "GEMINI_CLI_HOME")
        return [
            os.path.join(project, "chats")
            for root in (".gemini", ".cache/.gemini")  # The second is the macOS sandbox's.
            for project in subfolders(os.path.join(base, root, "tmp"))
        ]

    def claims(self, path: str) -> bool:
        if "chats" not in path or not path.endswith((".jsonl", ".json")):
            return False
        match path.split(os.sep):
            case [*_, "chats", name]:
                return name.startswith("session-")
            case [*_, "tmp", _, "chats", _, _]:
                return True
        return False

    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        from recover_fast.clients.gemini_cli.summary import describe

        return describe(paths, settings)

    def identify(self, path: str, reading: Reading, facts: "GeminiFacts") -> Transcript:
        from recover_fast.clients.gemini_cli.summary import identify

        return identify(path, reading, facts)

    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        from recover_fast.clients.gemini_cli.reader import read

        return read(session.path, context)

    def companions(self, path: str) -> Sequence[str]:
        from recover_fast.clients.gemini_cli.places import project_files

        return project_files(path)

    def text_files(self, path: str) -> Sequence[str]:
        from recover_fast.clients.gemini_cli.places import saved_outputs

        return path, *saved_outputs(path).values()

    def preference(self, transcript: Transcript) -> int:
        # Resuming a `.json` session copies it into a `.jsonl` one, and leaves both.
        return transcript.path.endswith(".jsonl")
