import time
from collections.abc import Collection, Sequence

from msgspec import Struct

from recover_fast.model import Client, Faults, Kind, Status, Transcript
from recover_fast.sessions import catalog
from recover_fast.system.files import Skipped, StrPath
from recover_fast.system.settings import Settings


class ScannedFile(Struct, frozen=True, omit_defaults=True, gc=False):
    path: str
    client: Client | None
    kind: Kind
    session_id: str | None
    agent_id: str | None
    cwd: str | None
    bytes: int
    """As stored: a compressed file counts its compressed size."""
    records: int
    tool_calls: int
    status: Status
    parent_id: str | None = None
    faults: Faults | None = None


class Totals(Struct, frozen=True):
    files: int
    bytes: int
    records: int

    @classmethod
    def of(cls, files: Sequence[ScannedFile]) -> "Totals":
        return cls(len(files), sum([f.bytes for f in files]), sum([f.records for f in files]))


class ScanReport(Struct, frozen=True):
    totals: Totals
    files: list[ScannedFile]
    """In order of path."""
    skipped: list[Skipped]
    """Links, special files and unreadable folders that were passed over."""
    seconds: float


def scan(
    *paths: StrPath, clients: Collection[Client] | None = None, settings: Settings | None = None
) -> ScanReport:
    """Validate and count the transcripts at `paths`, or in every client's own folders."""
    started = time.perf_counter()
    settings = settings or Settings.load()
    found = catalog.find_at(paths, settings) if paths else catalog.find(settings, clients)
    transcripts = catalog.describe(found, settings)
    files = [_row(t) for t in transcripts if not clients or t.client in clients]
    skipped = sorted(found.skipped, key=lambda entry: entry.path)
    return ScanReport(Totals.of(files), files, skipped, time.perf_counter() - started)


def _row(transcript: Transcript) -> ScannedFile:
    reading = transcript.reading
    return ScannedFile(
        transcript.path,
        transcript.client,
        transcript.kind,
        transcript.session_id,
        transcript.agent_id,
        transcript.cwd,
        transcript.size,
        reading.records,
        transcript.tool_calls,
        reading.status,
        transcript.parent_id,
        reading.faults,
    )
