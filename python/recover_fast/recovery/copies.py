"""Finds transcripts that are copies of one another, exact or not."""

import hashlib
from collections import defaultdict
from collections.abc import Sequence

from msgspec import Struct

from recover_fast.clients.evidence import Category, Evidence
from recover_fast.recovery.bundle.terms import ConflictStatus
from recover_fast.system.files import read_chunks


class Copies(Struct, frozen=True):
    """By position among the examined transcripts."""

    duplicate_of: dict[int, int]
    divergent: dict[int, ConflictStatus]

    @property
    def redundant(self) -> set[int]:
        """Those that hold nothing which another does not."""
        shorter = (at for at, how in self.divergent.items() if how is ConflictStatus.SUPERSEDED)
        return {*self.duplicate_of, *shorter}


def find_copies(items: Sequence[Evidence]) -> Copies:
    canonical: dict[str, int] = {}
    duplicate_of = {}
    versions: defaultdict[tuple[object, ...], list[int]] = defaultdict(list)
    # A quarantined copy, such as `x copy.jsonl`, must not displace the file that it was made from.
    for at, item in sorted(enumerate(items), key=lambda pair: pair[1].category is Category.UNKNOWN):
        transcript = item.transcript
        digest = transcript.reading.sha256
        if digest is None:
            continue
        identity = (transcript.client, transcript.session_id, transcript.agent_id, item.part)
        # Empty sessions all have one hash, and are copies only of their own session.
        first = canonical.setdefault(f"{identity}" if item.is_empty else digest, at)
        if first != at:
            duplicate_of[at] = first
        elif item.category in (Category.MAIN, Category.SUBAGENT):
            versions[identity].append(at)

    divergent: dict[int, ConflictStatus] = {}
    for group in versions.values():
        if len(group) > 1:
            shorter = {a for a in group if any(_is_prefix(items[a], items[b]) for b in group)}
            divergent |= dict.fromkeys(shorter, ConflictStatus.SUPERSEDED)
            if len(group) - len(shorter) > 1:
                divergent |= dict.fromkeys(set(group) - shorter, ConflictStatus.CONTRADICTORY)
    return Copies(duplicate_of, divergent)


def _is_prefix(short: Evidence, long: Evidence) -> bool:
    start, whole = short.transcript.reading, long.transcript.reading
    if start.stamp is None or whole.stamp is None or start.stamp.size >= whole.stamp.size:
        return False
    digest = hashlib.sha256()
    try:
        for chunk in read_chunks(long.transcript.path, start.stamp.size):
            digest.update(chunk)
    except OSError:
        return False
    return digest.hexdigest() == start.sha256
