import os
import time
from collections.abc import Callable, Sequence
from operator import attrgetter

from msgspec import Struct, structs

from recover_fast.model import Client, Faults, Kind, Status, Transcript
from recover_fast.sessions import catalog
from recover_fast.sessions.filters import Filters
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

    def __add__(self, other: "Totals") -> "Totals":
        return Totals(
            self.files + other.files, self.bytes + other.bytes, self.records + other.records
        )


class ScanReport(Struct, frozen=True):
    totals: Totals
    files: list[ScannedFile]
    """In order of path."""
    skipped: list[Skipped]
    """Links, special files and unreadable folders that were passed over."""
    seconds: float
    paths: list[str]
    """Those that were asked for. Empty if the clients' own folders were scanned."""


def scan(
    *paths: StrPath, filters: Filters | None = None, settings: Settings | None = None
) -> ScanReport:
    """Validate and count the transcripts at `paths`, or in every client's own folders."""
    files: list[ScannedFile] = []
    report = scan_in_batches(paths, filters, settings or Settings.load(), files.extend)
    files.sort(key=attrgetter("path"))
    return structs.replace(report, files=files)


def scan_in_batches(
    paths: Sequence[StrPath],
    filters: Filters | None,
    settings: Settings,
    receive: Callable[[list[ScannedFile]], None],
) -> ScanReport:
    """`scan`, handing the files over in no order while others are read. The report lists none."""
    started = time.perf_counter()
    totals = Totals(0, 0, 0)

    def add(batch: list[Transcript]) -> None:
        nonlocal totals
        files = list(map(_row, filter(filters.keeps_transcript, batch) if filters else batch))
        totals += Totals.of(files)
        receive(files)

    if paths:
        found = catalog.find_at(paths, settings)
        catalog.describe_in_batches(found, settings, add)
    else:
        found = catalog.describe_while_finding(settings, filters.clients if filters else None, add)
    skipped = sorted(found.skipped, key=lambda entry: entry.path)
    seconds = time.perf_counter() - started
    return ScanReport(totals, [], skipped, seconds, [os.fspath(path) for path in paths])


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
