"""What the header of a rollout says, found without reading the rest."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated

from msgspec import structs

from recover_fast.clients.codex import HEADER, CodexFacts
from recover_fast.model import Reading
from recover_fast.system.folds import Expect, first, last, where
from recover_fast.system.limits import MIB
from recover_fast.system.native import scan_files
from recover_fast.system.settings import Settings

HEADER_LINES = 8
HEADER_BYTES = 16 * MIB
PAGINATED = "paginated"


class HeaderFacts(CodexFacts, frozen=True):
    source: Annotated[str | None, first("payload.source", when=HEADER)]
    provider: Annotated[str | None, first("payload.model_provider", when=HEADER)]
    history_mode: Annotated[str | None, first("payload.history_mode", when=HEADER)]
    cli_version: Annotated[str | None, first("payload.cli_version", when=HEADER)]
    base: Annotated[str | None, first("payload.history_base.thread_id", when=HEADER)]
    base_ordinal: Annotated[
        int | None,
        first("payload.history_base.end_ordinal_exclusive", when=HEADER, expect=Expect.INTEGER),
    ]
    base_offset: Annotated[
        int | None,
        first("payload.history_base.end_byte_offset", when=HEADER, expect=Expect.INTEGER),
    ]
    model: Annotated[str | None, last("payload.model", when=(where("type", "turn_context"),))]
    """The one in use at the end of what was read."""


def new_thread_id(seed: bytes, created_at: datetime) -> str:
    """A UUIDv7 from 16 bytes. Codex sorts threads by their ids."""
    import uuid  # Slow to load, and a check has no use for it.

    rest = uuid.UUID(bytes=seed, version=4).hex[13:]
    return str(uuid.UUID(f"{round(created_at.timestamp() * 1000):012x}7{rest}"))


def read_headers(paths: Sequence[str], settings: Settings) -> list[tuple[Reading, HeaderFacts]]:
    """The facts of each rollout's first lines."""
    limits = structs.replace(settings.limits, file_records=HEADER_LINES, file_bytes=HEADER_BYTES)
    return scan_files(paths, HeaderFacts, structs.replace(settings, limits=limits, progress=None))
