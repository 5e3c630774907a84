"""A Copilot CLI session: its whole folder, but for the locks."""

import os
import re

from recover_fast.clients.copilot import EVENTS
from recover_fast.clients.keeping import Keeper, Parcel, Role
from recover_fast.model import Transcript
from recover_fast.system.journal.usage import process_is_running


class CopilotKeeper(Keeper):
    def owner(self, transcript: Transcript) -> tuple[str | None, str]:
        folder, name = os.path.split(transcript.path)
        return (None, os.path.basename(folder)) if name == EVENTS else super().owner(transcript)

    def fill(self, parcel: Parcel, transcript: Transcript) -> None:
        def role(path: str) -> Role | None:
            if os.path.dirname(path) != folder or not path.endswith(".lock"):
                return Role.META if path.endswith("workspace.yaml") else Role.EXTRA
            if holder := re.search(r"\.(\d+)\.lock$", path):
                parcel.is_open |= process_is_running(int(holder[1]), None)
            return None

        super().fill(parcel, transcript)
        folder, name = os.path.split(transcript.path)
        if name == EVENTS:
            parcel.add_folder(folder, role)


KEEPER = CopilotKeeper
