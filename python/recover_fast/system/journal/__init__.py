"""The only way in which a client's files and rows are altered, so that each change can be undone.

A feature describes a change as a `Plan`, and hands it to `sessions.changes.apply`, which adds what
the clients' own locks say. `sessions.changes.Usage` tells beforehand which sessions are in use.
"""

from recover_fast.system.journal.entries import Change
from recover_fast.system.journal.plan import Action, Kept, Plan, Shown, Value, Version

__all__ = ["Action", "Change", "Kept", "Plan", "Shown", "Value", "Version"]
