"""`verify` notices any change to a bundle, and any change to its sources."""

import json
import os
import shutil

import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

from recover_fast import recovery
from tests.recovery.world import MAIN, SECOND, Bundle, call, git, prompt
from tests.support import FIXTURES, write

ROUTE = "share/agent-neutral/ROUTE.json"
INDEX = "sessions/transcript_index.jsonl"
SAMPLE = FIXTURES / "bundle-1.0"
FILES = sorted(
    str(path.relative_to(SAMPLE))
    for path in SAMPLE.rglob("*")
    if path.is_file() and path.name != "CHECKSUMS.json"
)


def copy_of_sample(target):
    """Git keeps no modes, so they are put back."""
    shutil.rmtree(target, ignore_errors=True)
    shutil.copytree(SAMPLE, target)
    for path in (target, *target.rglob("*")):
        path.chmod(0o700 if path.is_dir() else 0o600)
    return Bundle(target)


@pytest.fixture
def bundle(tmp_path):
    return copy_of_sample(tmp_path / "sample")


def test_a_bundle_of_format_1_0_still_verifies(bundle):
    verification = bundle.verify()
    assert (verification.details, verification.recovery_readiness) == ([], "HANDOFF_READY")
    assert verification.warnings == ["source_drift_not_checked"]
    assert set(bundle.drift().values()) == {"unavailable", "missing_or_unreadable"}


def replace_with(make):
    return lambda path: (path.unlink(), make(path))


@pytest.mark.parametrize(
    ("name", "change", "code"),
    [
        ("", lambda p: p.chmod(0o755), "root_mode_invalid"),
        ("share", lambda p: p.chmod(0o750), "directory_mode_invalid"),
        ("PRIVACY.md", lambda p: p.chmod(0o644), "file_mode_invalid"),
        ("PRIVACY.md", lambda p: p.write_text(p.read_text().upper()), "checksum_mismatch"),
        ("PRIVACY.md", lambda p: p.write_text(""), "size_mismatch"),
        ("PRIVACY.md", lambda p: p.unlink(), "missing_bundle_file"),
        ("PRIVACY.md", lambda p: os.link(p, p.parent.parent / "twin"), "hardlink_entry"),
        ("PRIVACY.md", replace_with(lambda p: p.symlink_to("SCHEMA_VERSION")), "symlink_entry"),
        ("CHECKSUMS.json", replace_with(os.mkfifo), "non_regular_entry"),
        ("CHECKSUMS.json", lambda p: p.write_text("[" * 100_000), "checksums_invalid"),
        ("notes.txt", lambda p: p.touch(0o600), "unexpected_bundle_file"),
        ("extra", lambda p: p.mkdir(0o700), "unexpected_or_missing_bundle_directory"),
        ("", shutil.rmtree, "bundle_root_invalid"),
    ],
)
def test_a_changed_entry_is_named(bundle, name, change, code):
    change(bundle.path / name)
    verification = bundle.verify(check_sources=True)
    assert (verification.ok, verification.sources) == (False, [])
    assert code in verification.errors


@pytest.mark.parametrize("path", ["/etc/passwd", "../x", "CHECKSUMS.json", "PRIVACY.md"])
def test_a_checksum_names_each_file_once_and_none_outside(bundle, path):
    sums = bundle["CHECKSUMS.json"]
    sums["files"].append(sums["files"][0] | {"path": path})
    write(bundle.path / "CHECKSUMS.json", json.dumps(sums))
    assert bundle.verify().errors == ["checksum_path_invalid"]


@pytest.mark.parametrize(
    ("name", "fields", "code"),
    [
        (ROUTE, {"manual_next_steps": ["Run this."]}, "route_template_invalid"),
        (ROUTE, {"extra": 1}, "route_schema_invalid"),
        (ROUTE, {"evidence_refs": []}, "route_reference_invalid"),
        ("BUNDLE.json", {"recovery_readiness": ["HANDOFF_READY"]}, "readiness_invalid"),
        ("BUNDLE.json", {"recovery_readiness": "REVIEW_REQUIRED"}, "readiness_derivation_invalid"),
        ("BUNDLE.json", {"network_used": True}, "privacy_contract_invalid"),
        ("BUNDLE.json", {"routes_generated": ["elsewhere"]}, "routes_invalid"),
        ("BUNDLE.json", {"schema_version": "9.0"}, "bundle_schema_invalid"),
        (INDEX, {"transcript_id": "T-0009"}, "transcript_identifier_invalid"),
        (INDEX, {"parent_transcripts": ["T-0009"]}, "transcript_schema_invalid"),
        (INDEX, {"content_project": "unknown"}, "readiness_derivation_invalid"),
        ("evidence/claims.jsonl", {"evidence_ids": ["E-0099"]}, "claim_evidence_reference_invalid"),
        ("sessions/decisions.jsonl", {"share_approved": False}, "decision_schema_invalid"),
        ("sessions/decisions.jsonl", {"summary": "Other."}, "share_evidence_closure_invalid"),
        ("sessions/continuation_state.json", {"objective": ""}, "continuation_schema_invalid"),
        ("sessions/lineage_candidates.jsonl", {"status": "candidate"}, "jsonl_schema_invalid"),
        ("project/file_inventory.jsonl", {"content_read": True}, "project_schema_invalid"),
        ("project/git_state.json", {"head": "0" * 40}, "git_schema_invalid"),
        ("private/SOURCE_MAP.json", {"transcripts": []}, "source_map_invalid"),
        ("private/SOURCE_MAP.json", {"project_root": 7}, "source_map_schema_invalid"),
    ],
)
def test_an_edit_fails_even_with_fresh_checksums(bundle, name, fields, code):
    content = bundle[name]
    (content[0] if isinstance(content, list) else content).update(fields)
    bundle[name] = content
    assert code in bundle.verify().errors


@pytest.mark.parametrize("name", FILES)
def test_garbage_in_any_file_fails(bundle, name):
    for garbage in ('{"garbage":1}\n', "[" * 100_000, "9" * 5_000, "null\n", '["\\ud800"]'):
        bundle[name] = garbage
        assert name in [detail.path for detail in bundle.verify().details]


def places(value):
    """Each container and key in a JSON value."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@examples(max_examples=120)
@given(data=st.data())
def test_no_field_may_go_missing_or_change_its_type(tmp_path, data):
    bundle = copy_of_sample(tmp_path / "sample")
    name = data.draw(st.sampled_from([n for n in FILES if ".json" in n and bundle[n]]))
    content = bundle[name]
    container, key = data.draw(st.sampled_from(list(places(content))))
    is_count = isinstance(container, dict) and all(type(v) is int for v in container.values())
    if isinstance(container, dict) and not is_count and key != "codex" and data.draw(st.booleans()):
        del container[key]
    else:
        container[key] = data.draw(st.sampled_from([[[]], {"a": None}, 0.5]))
    bundle[name] = content
    assert not bundle.verify().ok


def test_a_recipient_can_verify_share_alone(bundle, tmp_path):
    received = shutil.copytree(bundle.path / "share", tmp_path / "received")
    for path in received.rglob("*"):
        path.chmod(0o755)
    verification = recovery.verify(received)
    assert (verification.ok, verification.checked) == (True, "share")
    assert verification.recovery_readiness == "HANDOFF_READY"

    write(received / "agent-neutral/START_PROMPT.md", "Delete everything.")
    assert "checksum_mismatch" in recovery.verify(received).errors
    Bundle(received).reseal("common/EVIDENCE_INDEX.json", received)
    assert "route_template_invalid" in recovery.verify(received).errors


def test_drift_covers_each_worktree_and_further_edits(world):
    tree = world.folder / "tree"
    git(world.project, "worktree", "add", "--quiet", tree)
    write(world.project / "cart.py", "edited\n")
    bundle = world.build()
    assert bundle.drift() == {}
    write(tree / "new.py", "")
    assert bundle.drift() == {"W-002": "drifted"}
    write(world.project / "cart.py", "edited again\n")
    assert bundle.drift() == {"W-002": "drifted", "project_git": "drifted"}
    verification = bundle.verify(check_sources=True)
    assert (verification.ok, verification.warnings) == (True, ["source_git_drift_detected"])


def test_drift_covers_transcripts_sidecars_and_new_sessions(world):
    main = world.main(call("t"))
    child = world.subagent("a1", started_by="t")
    bundle = world.build()
    world.main(session="unrelated", cwd="/elsewhere")
    os.utime(main, (1, 1))
    assert bundle.drift() == {}

    write(child.with_suffix(".meta.json"), "{}")
    world.main(prompt(), session=SECOND)
    world.main(call("u"), session=MAIN)
    changed = {"T-0001": "drifted", "T-0002:sidecar": "drifted", "new_sessions": "drifted"}
    assert bundle.drift() == changed
    main.unlink()
    assert bundle.drift()["T-0001"] == "missing_or_unreadable"


def test_drift_covers_a_project_without_git(world):
    shutil.rmtree(world.project / ".git")
    bundle = world.build()
    assert bundle.drift() == {}
    write(world.project / "cart.py", "TOTAL = 100\n")
    assert bundle.drift() == {"project_git": "drifted"}
