"""Bundles built from what the real clients wrote."""

import json
import re

import pytest

from tests.recovery.world import DECISION, OWNED, sha256
from tests.support import SHARED, copy_sample, needs_samples, unchanged

pytestmark = needs_samples

FOLDERS = {"claude-code": ".claude", "codex": ".codex"}
VERSIONS = [
    *(("claude-code", version) for version in ("2.1.358", "2.1.22", "2.0.50", "1.0.100")),
    *(("codex", version) for version in ("0.177.4", "0.120.0", "0.46.0")),
]


def install(world, client, version):
    """The sample's expected entries, by the path of their file."""
    root = copy_sample(f"corpus/{client}/{version}", world.home / FOLDERS[client])
    entries = json.loads((SHARED / "corpus" / client / "expected.json").read_text())[version]
    return {root / entry["file"]: entry for entry in entries}


def expected_parents(entry, entries):
    def is_parent(other):
        if "thread_id" in entry:
            return other["thread_id"] == entry["parent_thread_id"]
        same_session = other["session_id"] == entry["session_id"]
        return same_session and other.get("agent_id") == entry.get("parent_agent_id")

    return [path for path, other in entries.items() if is_parent(other)]


@pytest.mark.parametrize(("client", "version"), VERSIONS)
def test_every_sample_has_its_kind_and_parent(world, client, version):
    entries = install(world, client, version)
    bundle = world.build(project_aliases=["/home/dev"])
    rows = bundle.rows
    assert rows.keys() == entries.keys()
    for path, entry in entries.items():
        row, is_subagent = rows[path], entry["kind"] == "subagent"
        assert row["category"] == ("subagent_transcript" if is_subagent else "main_transcript")
        assert (row["client"], row["sha256"]) == (client, sha256(path))
        assert row["parse"]["lines_seen"] == entry["lines"]
        assert row["message_counts"].get("tool_use", 0) == entry["tool_calls"]
        assert bundle.parents(path) == (expected_parents(entry, entries) if is_subagent else [])
        assert not row["sensitive_fields_present"]
        if "tool_use_id" in entry:
            assert row["lineage_basis"] == "tool_use_id"
        if "user_records" in entry:
            assert row["message_counts"].get("user", 0) == entry["user_records"]
    assert bundle["evidence/conflicts.jsonl"] == []
    assert bundle["evidence/source_scan.json"]["source_scan"]["quarantined_jsonl"] == 0


def test_a_reviewed_bundle_of_all_samples_is_ready_and_holds_no_message(world):
    entries = {p: e for case in VERSIONS for p, e in install(world, *case).items()}
    options = {"project_aliases": ["/home/dev/acme-shop"]}
    with unchanged(world.home, world.project):
        draft = world.build(**options)
        hashes = list(draft["review/ANNOTATIONS.example.json"]["transcripts_by_sha256"])
        cited = {"evidence_transcript_sha256": hashes[:1], "current_artifact_corroborated": False}
        annotations = world.annotations(
            sessions_by_id={},
            transcripts_by_sha256=dict.fromkeys(hashes, OWNED),
            decisions=[DECISION | cited],
        )
        bundle = world.build(annotations=annotations, **options)
        verification = bundle.verify(check_sources=True)
    assert (draft.readiness, bundle.readiness) == ("REVIEW_REQUIRED", "HANDOFF_READY")
    assert (verification.ok, verification.warnings, bundle.problems) == (True, [], {})

    lines = [line for entry in entries.values() for line in entry.get("sent_on_resume", ())]
    said = {line.partition(": ")[2] for line in lines if re.match("user: |assistant: ", line)}
    said |= {entry["title"] for entry in entries.values() if "title" in entry}
    everything, shared = bundle.text(), bundle.text("share")
    assert len(said) > 30
    assert [text for text in (*said, "claude-opus", "gpt-5", "toolu_") if text in everything] == []
    ids = {entry.get("session_id") or entry["thread_id"] for entry in entries.values()}
    private = (*ids, "/home/dev", "acme-shop", "cart.py", str(world.home), str(world.project))
    assert [text for text in private if text in shared] == []
