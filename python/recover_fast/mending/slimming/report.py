"""What `slim` found and did."""

from msgspec import Struct

from recover_fast.clients.slimming import Part
from recover_fast.model import Client
from recover_fast.system.journal import Shown


class Weight(Struct, frozen=True):
    part: Part
    bytes: int
    saved_bytes: int


class Left(Struct, frozen=True):
    """Why a session stays as it is."""

    code: str
    message: str
    failed: bool
    """False where leaving it is no failure, as for a session in use."""


class SlimmedSession(Struct, frozen=True):
    client: Client
    id: str
    title: str | None
    path: str
    bytes: int
    saved_bytes: int = 0
    parts: list[Weight] = []
    """The heaviest first."""
    left: Left | None = None


class SlimReport(Struct, frozen=True):
    ok: bool
    applied: bool
    change: str | None
    """What `undo` takes. None if nothing was changed."""
    bytes: int
    saved_bytes: int
    sessions: list[SlimmedSession]
    steps: list[Shown]
