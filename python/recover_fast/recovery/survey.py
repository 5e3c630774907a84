"""The first, quick read of every source, and the closer look at those that matter."""

from collections import defaultdict
from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from recover_fast.clients.claude_code.desktop import MetadataFile, MetadataStatus, read_metadata
from recover_fast.clients.evidence import Evidence, examiner_for
from recover_fast.model import Client, Kind, Session
from recover_fast.recovery.bundle.private import SearchedRoots
from recover_fast.recovery.sources import SourceFiles, list_files
from recover_fast.sessions import archived
from recover_fast.system.files import Skipped, current_stamp
from recover_fast.system.limits import RecoveryLimits
from recover_fast.system.secrets import SENSITIVE_JSON
from recover_fast.system.settings import Settings


class Survey(Struct):
    evidence: list[Evidence] = []
    """In order of path."""
    metadata: list[MetadataFile] = []
    skipped: list[Skipped] = []
    transcripts_over_budget: list[str] = []
    metadata_over_budget: list[str] = []
    records_over_budget: int = 0


def take_survey(roots: SearchedRoots, settings: Settings) -> Survey:
    files = list_files(roots)
    survey = Survey(skipped=files.skipped)
    budget = settings.limits.home_files
    for client, found in files.transcripts.items():
        if len(found) > budget:
            paths = sorted(found)
            survey.transcripts_over_budget += paths[budget:]
            found = {path: found[path] for path in paths[:budget]}
        if found:
            budget -= len(found)
            survey.evidence += examiner_for(client).survey(found, settings)
    survey.evidence.sort(key=attrgetter("key"))
    _read_metadata(files, survey, settings.recovery_limits)
    return survey


def only_in_vault(survey: Survey, settings: Settings) -> list[Session]:
    """Main sessions that are no evidence, since their files are gone, but that can be restored."""
    transcripts = (item.transcript for item in survey.evidence if item.transcript.kind is Kind.MAIN)
    live = ((t.client, t.session_id) for t in transcripts if t.client and t.session_id)
    sessions = archived.not_among(live, archived.shelves(settings), settings, None)
    return sorted((s for s in sessions if s.kind is Kind.MAIN), key=attrgetter("path", "id"))


def _read_metadata(files: SourceFiles, survey: Survey, limits: RecoveryLimits) -> None:
    bytes_left, records_left = limits.metadata_bytes, limits.metadata_records
    for path, root in sorted(files.metadata.items()):
        stamp = current_stamp(path)
        size = stamp.size if stamp else 0
        cost = size if size <= limits.metadata_file_bytes else 0
        if len(survey.metadata) == limits.metadata_files or cost > bytes_left:
            survey.metadata_over_budget.append(path)
            continue
        file = read_metadata(path, root, size, limits)
        if len(file.records) > records_left:
            survey.records_over_budget += len(file.records) - records_left
            kept = file.records[:records_left]
            file = replace(file, status=MetadataStatus.GLOBAL_RECORD_LIMIT, records=kept)
        bytes_left -= cost
        records_left -= len(file.records)
        survey.metadata.append(file)


def examine(items: Iterable[Evidence], settings: Settings) -> list[Evidence]:
    """Read `items` again, for their hashes and details. The result is in order of path."""
    by_client: defaultdict[Client, list[Evidence]] = defaultdict(list)
    for item in items:
        assert item.transcript.client is not None  # Each was described by a client's adapter.
        by_client[item.transcript.client].append(item)
    examined = [
        evidence
        for client, own in by_client.items()
        for evidence in examiner_for(client).examine(own, SENSITIVE_JSON, settings)
    ]
    return sorted(examined, key=attrgetter("key"))


def examine_metadata(file: MetadataFile, limits: RecoveryLimits) -> MetadataFile:
    """`file` with its hash, if a second read finds what the first did."""
    again = read_metadata(file.path, file.root, file.size, limits, SENSITIVE_JSON)
    if not again.stable or again.records[: len(file.records)] != file.records:
        return replace(file, stable=False)
    return replace(file, sha256=again.sha256, matched=again.matched)
