"""GitHub Copilot CLI: `session-state/<session>/events.jsonl`, subagents included."""

import os
from collections.abc import Sequence
from functools import cached_property
from typing import TYPE_CHECKING

from recover_fast.clients.base import LogOrDocumentAdapter, Variable
from recover_fast.model import Client, Reading, Session, Transcript
from recover_fast.system.home import Home
from recover_fast.system.settings import Settings

if TYPE_CHECKING:
    from recover_fast.clients.copilot.summary import CopilotFacts
    from recover_fast.clients.reading import Conversation, ReadContext

EVENTS = "events.jsonl"


class Copilot(LogOrDocumentAdapter["CopilotFacts"]):
    client = Client.COPILOT
    variables = (Variable("COPILOT_HOME", ".copilot"),)

    @cached_property
    def facts(self) -> type["CopilotFacts"]:  # type: ignore[override]
        from recover_fast.clients.copilot.summary import CopilotFacts

        return CopilotFacts

    def roots(self, home: Home) -> list[str]:
        folders = [home.folder(".copilot", "COPILOT_HOME")]
        # Early versions followed XDG_STATE_HOME, but only where it was set.
        folders.append(os.path.join(home.folder(".local/state", "XDG_STATE_HOME"), ".copilot"))
        names = ("session-state", "history-session-state")
        return [os.path.join(folder, name) for folder in folders for name in names]

    def claims(self, path: str) -> bool:
        if "session-state" not in path:
            return False
        match path.split(os.sep):
            case [*_, "history-session-state", name]:
                return name.endswith(".json")
            case [*_, "session-state", name]:
                return name.endswith(".jsonl")
            case [*_, "session-state", _, name]:
                return name == EVENTS
        return False

    def describe(self, paths: Sequence[str], settings: Settings) -> list[Transcript]:
        from recover_fast.clients.copilot.summary import describe

        return describe(paths, settings)

    def identify(self, path: str, reading: Reading, facts: "CopilotFacts") -> Transcript:
        from recover_fast.clients.copilot.summary import identify

        return identify(path, reading, facts)

    def read(self, session: Session, context: "ReadContext") -> "Conversation":
        from recover_fast.clients.copilot.reader import read

        return read(session.path, context)

    def companions(self, path: str) -> Sequence[str]:
        folder, name = os.path.split(path)
        return (os.path.join(folder, "workspace.yaml"),) if name == EVENTS else ()

    def preference(self, transcript: Transcript) -> int:
        # A session that is resumed is copied into the newer layout.
        return transcript.path.endswith(".jsonl") + transcript.path.endswith(EVENTS)
