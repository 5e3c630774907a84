"""What a person's review does, and how its mistakes are reported."""

import json
import os

import pytest

from recover_fast import RecoverFastError
from tests.recovery.world import (
    APPROVED,
    CONTINUATION,
    DECISION,
    MAIN,
    OWNED,
    SECOND,
    refused,
    sha256,
)
from tests.support import PROJECT, write

UNREVIEWED = "main_transcript_content_project_unreviewed"
UNSUPPORTED = "decisions_missing_or_unevidenced"
OWNER = f'$.sessions_by_id["{MAIN}"]'


@pytest.fixture(autouse=True)
def main(world):
    return world.main(gitBranch="main")


@pytest.mark.parametrize(
    ("changes", "gap", "path"),
    [
        ({"sessions_by_id": {}}, UNREVIEWED, None),
        ({"sessions_by_id": {MAIN: APPROVED}}, UNREVIEWED, None),
        (
            {"sessions_by_id": {MAIN: OWNED | {"share_approved": "true"}}},
            UNREVIEWED,
            f"{OWNER}.share_approved",
        ),
        (
            {"sessions_by_id": {MAIN: OWNED | {"human_reviewed": 1}}},
            UNREVIEWED,
            f"{OWNER}.human_reviewed",
        ),
        (
            {"sessions_by_id": {MAIN: OWNED | {"content_project": "this_project"}}},
            UNREVIEWED,
            f"{OWNER}.content_project",
        ),
        ({"sessions_by_id": {MAIN: []}}, UNREVIEWED, OWNER),
        (
            {"sessions_by_id": {MAIN: OWNED | {"content_project": "external-project"}}},
            "no_main_owned_by_project",
            None,
        ),
        ({"decisions": []}, UNSUPPORTED, None),
        ({"decisions": [DECISION | {"status": "proposed"}]}, UNSUPPORTED, None),
        ({"decisions": [DECISION | {"confidence": "candidate"}]}, UNSUPPORTED, None),
        ({"decisions": [DECISION | {"current_artifact_corroborated": False}]}, UNSUPPORTED, None),
        (
            {"decisions": [DECISION, DECISION | {"status": ["active"]}]},
            "decision_annotations_rejected",
            "$.decisions[1].status",
        ),
        (
            {"decisions": [DECISION | {"decision_id": "a"}] * 2},
            "decision_annotations_rejected",
            "$.decisions[1].decision_id",
        ),
        (
            {"continuation": CONTINUATION | {"objective": " "}},
            "continuation_unreviewed",
            "$.continuation.objective",
        ),
        (
            {"continuation": CONTINUATION | {"next_steps": ["x"] * 21}},
            "continuation_unreviewed",
            "$.continuation.next_steps",
        ),
        (
            {"transcripts_by_sha256": {"0" * 64: OWNED}},
            None,
            f'$.transcripts_by_sha256["{"0" * 64}"]',
        ),
        (
            {"decisions": [DECISION | {"evidence_transcript_sha256": ["f"]}]},
            None,
            "$.decisions[0].evidence_transcript_sha256[0]",
        ),
        ({"known_gaps": [{"code": "Not A Code"}]}, None, "$.known_gaps[0].code"),
        ({"decisons": []}, None, "$.decisons"),
        (
            {
                "accepted_gaps": [
                    APPROVED | {"code": "transcript_parse_incomplete", "subject": "T-0001"}
                ]
            },
            None,
            "$.accepted_gaps[0].subject",
        ),
        (
            {
                "sessions_by_id": {},
                "accepted_gaps": [APPROVED | {"code": UNREVIEWED, "subject": "T-0001"}],
            },
            UNREVIEWED,
            "$.accepted_gaps[0].code",
        ),
    ],
)
def test_each_gate_gives_its_gap_and_each_mistake_its_path(world, changes, gap, path):
    bundle = world.reviewed(**changes)
    assert list(bundle.problems) == ([path] if path else [])
    assert bundle.readiness == ("REVIEW_REQUIRED" if gap else "HANDOFF_READY")
    assert gap is None or gap in bundle.blocking


def test_a_session_about_another_project_supports_no_decision(world):
    other = world.main(session=SECOND)
    cited = {"evidence_transcript_sha256": [sha256(other)], "current_artifact_corroborated": False}
    bundle = world.reviewed(
        sessions_by_id={MAIN: OWNED, SECOND: OWNED | {"content_project": "external-project"}},
        decisions=[DECISION | cited],
    )
    assert bundle.blocking == {UNSUPPORTED: ["D-0001"]}


def test_the_template_tells_sessions_apart_and_passes_no_gate(world, main):
    draft = world.build()
    (item,) = draft["review/REVIEW_QUEUE.json"]
    described = [item[key] for key in ("session_id", "source_path", "started_at", "branch")]
    assert described == [MAIN, str(main), "2026-01-02T09:00:00Z", "main"]

    template = draft.path / "review/ANNOTATIONS.example.json"
    assert (
        str(main)
        in json.loads(template.read_text())["transcripts_by_sha256"][sha256(main)]["_note"]
    )
    rubber_stamped = write(world.folder / "all.json", template.read_text().replace("false", "true"))
    for annotations in (template, rubber_stamped):
        assert world.build(annotations=annotations).blocking.keys() >= draft.blocking.keys()


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_gives_the_same_review(world, main, encoding):
    cited = DECISION | {"evidence_transcript_sha256": [sha256(main)]}
    path = world.annotations(
        sessions_by_id={}, transcripts_by_sha256={sha256(main): OWNED}, decisions=[cited]
    )
    clean = world.build(annotations=path)
    text = json.dumps(json.loads(path.read_text()), indent=2).replace("\n", "\r\n")
    path.write_bytes(text.replace(sha256(main), sha256(main).upper()).encode(encoding))
    saved = world.build(annotations=path)
    assert saved.readiness == "HANDOFF_READY"
    for name in ("sessions/transcript_index.jsonl", "sessions/decisions.jsonl"):
        assert saved[name] == clean[name]


@pytest.mark.parametrize(
    ("content", "code"),
    [
        ("{", "annotations_invalid"),
        ("[" * 100_000, "annotations_invalid"),
        ('{"schema_version": %s}' % ("9" * 5_000), "annotations_invalid"),
        ("[]", "annotations_schema_invalid"),
        ('{"schema_version": "2.0"}', "annotations_schema_invalid"),
        ('{"schema_version": "1.0", "decisions": {}}', "annotations_schema_invalid"),
    ],
    ids=range(6),
)
def test_a_file_of_the_wrong_shape_is_refused(world, content, code):
    with refused(code):
        world.build(annotations=write(world.folder / "bad.json", content))


def test_a_fifo_or_a_link_is_refused_without_blocking(world):
    os.mkfifo(world.folder / "pipe")
    (world.folder / "link").symlink_to(world.annotations())
    for name in ("pipe", "link", "absent"):
        with refused("annotations_invalid"):
            world.build(annotations=world.folder / name)


def test_approved_text_is_cleaned_and_a_label_stays_private(world):
    summary = f"Keep /api/v1/orders in {world.project}/a.py \ud83d, password=hunter2, " + "x " * 500
    bundle = world.reviewed(
        sessions_by_id={MAIN: OWNED | {"private_content_label": "Client Zed"}},
        decisions=[DECISION | {"summary": summary}],
        continuation=CONTINUATION | {"objective": "Renew the token:", "next_steps": ["Cookie: a"]},
    )
    cleaned = bundle["share/common/DECISIONS.jsonl"][0]["summary"]
    assert cleaned.startswith(
        "Keep /api/v1/orders in [LOCAL_PATH_REDACTED] \ufffd, password=[REDACTED]"
    )
    assert (len(cleaned), cleaned[-1]) == (800, "…")
    assert "Client Zed" in bundle.text("private")
    assert "Client Zed" not in bundle.text("share")


def test_no_known_gap_blocks_or_breaks_a_build(world):
    key = "sk-ant-" + "a1" * 8
    codes = ["risk-assessment-module", "token:expired", "secret:", key, UNREVIEWED]
    bundle = world.reviewed(known_gaps=[{"code": code} for code in codes])
    listed = {gap["code"] for gap in bundle["evidence/gaps.jsonl"]}
    assert listed == {"risk-assessment-module", "token.redacted", "secret:", "redacted", UNREVIEWED}
    assert bundle.readiness == "HANDOFF_READY"


def test_the_documented_example_is_a_complete_review(world):
    example = (PROJECT / "docs/recovery.md").read_text().split("```json")[1].split("```")[0]
    bundle = world.build(annotations=write(world.folder / "example.json", example))
    assert (bundle.readiness, bundle.problems) == ("HANDOFF_READY", {})


def test_a_choice_may_be_typed_in_any_case(world, main):
    bundle = world.reviewed(sessions_by_id={MAIN: OWNED | {"content_project": " This-Project"}})
    assert (bundle.readiness, bundle.problems) == ("HANDOFF_READY", {})


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (
            '{"schema_version": "1.0",\n"decisions": [],\n"decisions": []}',
            "is repeated",
        ),
        ('{"schema_version": "1.0",\n"decisions": []\n"known_gaps": []}', "line 3"),
        ("\n", "it is empty"),
    ],
)
def test_a_slip_of_the_hand_is_named(world, content, cause):
    with pytest.raises(RecoverFastError, match=cause):
        world.build(annotations=write(world.folder / "slip.json", content))


def test_an_alias_accepts_nothing_once_it_could_mean_another_file(world):
    for path in (world.main(), world.main(session=SECOND)):
        path.write_bytes(path.read_bytes() + b'{"type":"assis')
    entry = APPROVED | {"code": "transcript_parse_incomplete", "subject": "T-0001"}
    bundle = world.reviewed(accepted_gaps=[entry])
    assert "$.accepted_gaps[0].subject" in bundle.problems
    assert bundle.blocking["transcript_parse_incomplete"] == ["T-0001", "T-0002"]
