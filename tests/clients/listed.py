"""Sessions and events of one home, by id, for the tests of single clients."""

import json

import recover_fast
from recover_fast import Settings


class Listed:
    """Without `home`, the test's own home is read, under the test's environment variables."""

    def __init__(self, home=None):
        self.warnings = []
        self.settings = Settings.load(home=home, cache=False, on_warning=self.warnings.append)
        found = recover_fast.list_sessions(subagents=True, settings=self.settings)
        self.sessions = {session.id: session for session in found}

    def open(self, session_id):
        return recover_fast.open_session(self.sessions[session_id], settings=self.settings)

    def events(self, session_id, kind=None):
        return [event for event in self.open(session_id).events() if kind in (None, event.kind)]

    def texts(self, session_id, kind=None):
        return [event.text for event in self.events(session_id, kind)]

    def raw(self, session_id):
        return list(map(json.loads, b"".join(self.open(session_id).raw()).splitlines()))
