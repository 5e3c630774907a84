"""Which transcripts a bundle holds, what each is, and who started it."""

import json
import os
import shutil

import msgspec
import pytest
from hypothesis import given
from hypothesis import settings as examples
from hypothesis import strategies as st

import recover_fast
from recover_fast import recovery
from recover_fast.recovery import selection
from tests.recovery.world import APPROVED, MAIN, OWNED, SECOND, call, prompt, result, sha256
from tests.support import jsonl, write


@pytest.mark.parametrize("length", [129, 100_000])
def test_a_long_healthy_session_can_become_ready(world, length):
    records = (
        prompt() | {"parentUuid": f"u{at - 1}", "timestamp": 1_767_000_000_000 + at}
        for at in range(length)
    )
    path = world.main(*records)
    bundle = world.reviewed()
    assert bundle.rows[path]["parse"]["status"] == "ok"
    assert bundle.rows[path]["message_counts"] == {"user": length}
    assert bundle.readiness == "HANDOFF_READY"


@pytest.mark.parametrize(
    ("started_by", "basis"), [("spawn", "tool_use_id"), (None, "parent_session_id")]
)
def test_a_subagent_with_tools_of_its_own_is_not_its_own_parent(world, started_by, basis):
    main = world.main(call("spawn"), result("spawn"))
    own = (call("own"), {"type": "call-started", "toolUseId": "own"}, result("own"))
    child = world.subagent("a1", *own, started_by=started_by)
    bundle = world.reviewed()
    assert (bundle.rows[child]["lineage_basis"], bundle.parents(child)) == (basis, [main])
    assert bundle.readiness == "HANDOFF_READY"


@examples(max_examples=10)
@given(choices=st.lists(st.integers(0, 99), min_size=1, max_size=8))
def test_any_tree_of_subagents_is_traced_and_inherits_the_project(world, choices):
    shutil.rmtree(world.projects, ignore_errors=True)
    parents = {child: choice % child for child, choice in enumerate(choices, 1)}

    def calls(node):
        return [call(f"t{child}") for child, parent in parents.items() if parent == node]

    paths = {0: world.main(*calls(0))}
    for node in parents:
        paths[node] = world.subagent(f"a{node}", *calls(node), started_by=f"t{node}", cwd=None)
    bundle = world.build()
    for child, parent in parents.items():
        assert bundle.parents(paths[child]) == [paths[parent]]
        assert bundle.rows[paths[child]]["structural_match_basis"] == "tool_use_lineage"


def test_broken_lineage_is_named_and_can_be_accepted(world):
    world.main(call("twice"))
    world.main(call("lost"), session=SECOND, cwd="/elsewhere")
    paths = {
        "unmatched_tool_use_id": world.subagent("a1", started_by="lost", cwd=None),
        "ambiguous_tool_use_id": world.subagent("a2", started_by="twice"),
        "ambiguous_parent_session_id": world.subagent("a3", session="gone"),
    }
    world.subagent("a4", call("twice"))
    bundle = world.reviewed()
    assert {bundle.rows[path]["lineage_basis"]: path for path in paths.values()} == paths
    orphan = bundle.rows[paths["unmatched_tool_use_id"]]
    assert orphan["inclusion_basis"] == "orphan_subagent_same_parent_session"
    assert set(bundle.blocking) == {
        "subagent_parent_tool_use_unmatched",
        "subagent_parent_ambiguous",
    }
    assert world.accepting(bundle).readiness == "HANDOFF_READY"


def test_a_cycle_is_ambiguous(world):
    world.main()
    ring = [
        world.subagent("a1", call("to-2"), started_by="to-1"),
        world.subagent("a2", call("to-1"), started_by="to-2"),
    ]
    rows = world.build().rows
    assert [rows[path]["lineage_basis"] for path in ring] == ["ambiguous_tool_use_id"] * 2


def test_the_request_log_is_not_counted(world):
    path = world.main(call("t"), result("t"), call("t") | {"type": "api-request-blob"})
    row = world.build().rows[path]
    assert row["message_counts"] == {"assistant": 1, "user": 1, "tool_use": 1, "tool_result": 1}
    assert row["event_type_counts"] == {"assistant": 1, "user": 1, "other": 1}


@pytest.mark.parametrize(
    ("content", "status"),
    [
        (b'\xef\xbb\xbf{"toolUseId": "t"}\r\n', "ok"),
        (b"{", "invalid_json"),
        (b"[" * 100_000, "invalid_json"),
        (b"[]", "invalid_schema"),
        (b'{"toolUseId": 7}', "invalid_schema"),
        (b" " * (1 << 20) + b"{}", "size_limit"),
    ],
    ids=range(6),
)
def test_only_a_sound_sidecar_is_believed(world, content, status):
    world.main(call("t"))
    child = world.subagent("a1")
    write(child.with_suffix(".meta.json"), content)
    bundle = world.reviewed()
    row = bundle.rows[child]
    assert (row["sidecar_parse_status"], row["sidecar_lineage_accepted"]) == (
        status,
        status == "ok",
    )
    assert list(bundle.blocking) == ([] if status == "ok" else ["subagent_sidecar_unusable"])


@pytest.mark.parametrize(
    ("name", "fields", "category"),
    [
        ("shop/renamed.jsonl", {}, "unknown_jsonl"),
        (f"shop/deeper/{MAIN}.jsonl", {}, "unknown_jsonl"),
        (f"shop/{MAIN}.jsonl", {"isSidechain": None}, "unknown_jsonl"),
        (f"shop/{MAIN}.jsonl", {"agentId": "a"}, "unknown_jsonl"),
        ("shop/x/Tool-Results/a.jsonl", {}, "tool_result_or_task"),
        ("shop/metrics/a.jsonl", {}, "metrics_or_cache"),
        ("shop/agent-a.jsonl", {"isSidechain": True, "agentId": "a"}, "subagent_transcript"),
        ("shop/agent-b.jsonl", {"isSidechain": True, "agentId": "a"}, "unknown_jsonl"),
        ("shop/x/subagents/a.jsonl", {"isSidechain": True, "agentId": "a"}, "unknown_jsonl"),
        (
            f"shop/{MAIN}/Subagents/flows/1/a.jsonl",
            {"isSidechain": True, "agentId": "a"},
            "subagent_transcript",
        ),
        ("../homunculus/projects/p/log.jsonl", {}, "homunculus_observations"),
        ("../../.config/Claude/local-agent-mode-sessions/a/audit.jsonl", {}, "local_agent_output"),
    ],
)
def test_place_and_content_decide_the_category(world, name, fields, category):
    world.projects.mkdir(parents=True)
    fields = {"sessionId": MAIN, "isSidechain": False, "cwd": world.project, **fields}
    path = world.transcript(name, (), **fields).resolve()
    bundle = world.build()
    assert bundle.rows[path]["category"] == category
    assert ("unclassified_jsonl_quarantined" in bundle.blocking) == (category == "unknown_jsonl")


def test_a_folder_matches_by_whole_names_and_through_links(world):
    (world.folder / "link").symlink_to(world.project)
    inside = world.main(prompt(), prompt() | {"cwd": "/elsewhere"}, cwd=world.folder / "link/gone")
    for number, cwd in enumerate((f"{world.project}-old", "shop", f"{world.project}/\x1b")):
        world.main(session=f"other-{number}", cwd=cwd)
    rows = world.build().rows
    assert list(rows) == [inside]
    assert (rows[inside]["has_external_cwd"], rows[inside]["mapping_status"]) == (True, "mixed")


@pytest.mark.parametrize(
    ("cwd", "alias"), [("/old/shop/src", "/old/shop/"), (r"\\?\D:\Code\Shop\src", "d:/code/shop")]
)
def test_a_moved_project_is_found_through_an_alias(world, cwd, alias):
    path = world.main(cwd=cwd)
    assert world.build().readiness == "STRUCTURAL_ONLY"
    assert [(m.path, m.sessions) for m in recovery.discover().missing_paths] == [(cwd, 1)]
    bundle = world.build(project_aliases=[alias], annotations=world.annotations())
    assert bundle.rows[path]["structural_match_basis"] == "user_declared_alias"
    assert bundle["evidence/claims.jsonl"][2]["confidence"] == "probable"
    assert bundle.readiness == "HANDOFF_READY"


def test_copies_are_duplicates_superseded_or_contradictory(world):
    main = world.main(prompt(), call("t"))
    same = world.main(prompt(), call("t"), bucket="twin")
    shorter = world.main(prompt(), bucket="backup")
    child = world.subagent("a1", started_by="t")
    bundle = world.reviewed()
    assert bundle.rows[same]["duplicate_of"] == bundle.rows[main]["transcript_id"]
    assert bundle.rows[shorter]["divergent_copy"] == "superseded"
    assert (bundle.parents(child), bundle.readiness) == ([main], "HANDOFF_READY")

    world.main(prompt("Another story"), bucket="rival")
    statuses = [c["conflict_status"] for c in world.build()["evidence/conflicts.jsonl"]]
    assert sorted(statuses) == ["contradictory", "contradictory", "superseded"]


def test_a_file_under_two_roots_is_read_once(world):
    path = world.main()
    sources = recovery.Sources(claude_projects_roots=[world.projects, world.home / ".claude"])
    rows = world.build(sources=sources).rows
    assert [(p, row["category"]) for p, row in rows.items()] == [(path, "main_transcript")]


def test_desktop_metadata_links_a_session_through_its_cli_id(world):
    path = world.main(cwd=None)
    record = {
        "sessionId": "local_abc",
        "cliSessionId": MAIN,
        "cwd": str(world.project),
        "title": "A private title",
        "model": "a-private-model",
        "createdAt": 1_767_000_000_000,
        "lastActivityAt": 1_767_000_100_000,
        "isArchived": False,
    }
    write(world.desktop / "a/local_abc.json", json.dumps({"both": [record, record]}))
    bundle = world.reviewed()
    (row,) = bundle["sessions/metadata_index.jsonl"]
    assert (row["source_parse_status"], row["storage_route_observed"]) == ("ok", "claude-storage")
    assert [row["session_id"]] == bundle.rows[path]["session_ids"]
    assert bundle.rows[path]["structural_match_basis"] == "session_metadata_link"
    assert bundle.readiness == "HANDOFF_READY"
    assert "private title" not in bundle.text()
    assert "private-model" not in bundle.text()


def test_damaged_metadata_of_this_project_blocks_until_accepted(world):
    world.main()
    record = {"id": "x", "cwd": str(world.project), "completedTurns": -1}
    write(world.desktop / "one.json", json.dumps(record))
    bundle = world.reviewed()
    assert bundle["sessions/metadata_index.jsonl"][0]["source_parse_status"] == "structural_partial"
    assert list(bundle.blocking) == ["metadata_sources_not_fully_parsed"]
    assert world.accepting(bundle).readiness == "HANDOFF_READY"


def test_other_projects_troubles_and_blank_lines_do_not_block(world):
    path = world.main()
    path.write_bytes(b"\n" + path.read_bytes() + b"\r\n")
    write(world.projects / "other/corrupt.jsonl", b"\xff{{{\n")
    write(world.projects / "other/empty.jsonl", b"")
    write(world.projects / f"shop/{SECOND}.jsonl", b"")
    write(world.desktop / "local_broken.json", b"{")
    os.mkfifo(world.projects / "shop/pipe.jsonl")
    (world.projects / "shop/link.jsonl").symlink_to(path)
    bundle = world.reviewed()
    assert bundle.readiness == "HANDOFF_READY"
    counts = bundle["evidence/source_scan.json"]["source_scan"]
    names = ("jsonl_parse_failures", "metadata_parse_failures", "symlinks_skipped")
    assert [counts[name] for name in (*names, "special_files_skipped")] == [1, 1, 1, 1]


def test_an_unreadable_neighbour_may_be_this_projects(world):
    world.main()
    ruin = write(world.projects / f"shop/{SECOND}.jsonl", b"\0" * 64)
    bundle = world.reviewed()
    assert bundle.blocking == {"jsonl_sources_not_fully_parsed": ["SD-00001"]}
    assert bundle["private/SOURCE_MAP.json"]["source_diagnostics"][0]["source_path"] == str(ruin)
    assert world.accepting(bundle).readiness == "HANDOFF_READY"


def test_a_cut_last_line_is_named_and_can_be_accepted(world):
    path = world.main()
    path.write_bytes(path.read_bytes() + b'{"type":"assis')
    bundle = world.reviewed()
    assert bundle.rows[path]["parse"]["status"] == "truncated_partial"
    assert bundle.blocking == {"transcript_parse_incomplete": ["T-0001"]}
    for subject in ("T-0001", sha256(path).upper(), str(path)):
        entry = {**APPROVED, "code": "transcript_parse_incomplete", "subject": subject}
        accepted = world.reviewed(accepted_gaps=[entry])
        assert accepted.readiness == "HANDOFF_READY"
        assert [gap["status"] for gap in accepted["evidence/gaps.jsonl"]] == ["accepted"]


@pytest.mark.parametrize("change", [lambda data: data * 2, lambda data: data[: len(data) // 2]])
def test_a_file_that_changes_during_the_build_is_unstable(world, monkeypatch, change):
    path = world.main(prompt(), prompt())
    examine = selection.examine

    def change_first(items, settings):
        path.write_bytes(change(path.read_bytes()))
        return examine(items, settings)

    monkeypatch.setattr(selection, "examine", change_first)
    bundle = world.reviewed()
    assert (bundle.rows[path]["sha256"], bundle.rows[path]["source_stable_during_read"]) == (
        None,
        False,
    )
    assert [c["code"] for c in bundle["evidence/conflicts.jsonl"]] == [
        "source_unstable_during_scan"
    ]
    assert "source_changed_or_unstable_during_read" in bundle.blocking


@pytest.mark.parametrize(
    ("record", "is_sensitive"),
    [
        ({"message": {"usage": {"input_tokens": 1, "token_usage": 2}}}, False),
        (prompt("See task-management-service and Bearer tokens."), False),
        ({"env": {"accessToken": "x"}}, True),
        (prompt("Use this:\nsk-ant-" + "a1" * 8), True),
    ],
)
def test_sensitive_fields_are_noticed(world, record, is_sensitive):
    path = world.main(record)
    assert world.build().rows[path]["sensitive_fields_present"] is is_sensitive


def test_a_person_can_claim_a_session_that_ran_elsewhere_or_disown_one(world):
    here = world.main()
    away = world.main(call("t"), session=SECOND, bucket="home", cwd="/elsewhere")
    child = world.subagent("a1", session=SECOND, started_by="t", cwd="/elsewhere")
    disowned = {**OWNED, "content_project": "external-project", "mapping_status": "misopened"}
    bundle = world.reviewed(transcripts_by_sha256={sha256(away): OWNED, sha256(here): disowned})
    assert {path: row["inclusion_basis"] for path, row in bundle.rows.items()} == {
        here: "structural_mapping",
        away: "human_content_correction",
        child: "lineage_to_selected_transcript",
    }
    assert bundle.rows[here]["mapping_status"] == "misopened"
    assert len(bundle["evidence/conflicts.jsonl"]) == 2


def test_a_folder_that_the_config_moves_is_read_where_it_is(world):
    world.main()
    moved = world.projects.rename(world.folder / "kept")
    write(world.home / ".config/recover-fast/config.toml", f'[paths]\nclaude_projects = "{moved}"')
    assert world.reviewed().readiness == "HANDOFF_READY"


def test_a_session_that_is_only_in_the_vault_is_a_gap_and_names_its_project(world):
    paths = [world.main(), world.main(session=SECOND, cwd="/elsewhere")]
    for path in paths:
        os.utime(path, (1, 1))
    recover_fast.init_archive()
    recover_fast.export_archive(apply=True, older_than=0)

    def shelved(**options):
        gaps = world.build(**options)["evidence/gaps.jsonl"]
        return [gap["subjects"] for gap in gaps if gap["code"] == "sessions_only_in_vault"]

    assert shelved() == []
    for path in paths:
        path.unlink()
    assert shelved() == [["SD-00001"]]
    assert shelved(sources=recovery.Sources(use_defaults=False)) == []
    assert [family.evidence_counts for family in recovery.discover().families] == [
        {"archived_session": 1}
    ]


def test_limits_may_be_reached_and_are_reported_when_passed(world):
    world.main()
    world.main(session=SECOND, cwd="/elsewhere")
    for name in "ab":
        write(world.desktop / f"{name}.json", jsonl({"id": name, "title": name}))
    write(world.project / "second.py", "")

    def blocking(files, records, entries):
        limits = {
            "metadata_files": files,
            "metadata_records": records,
            "inventory_entries": entries,
        }
        return set(
            world.reviewed(settings=world.settings({"home_files": files}, **limits)).blocking
        )

    assert blocking(2, 2, 2) == set()
    assert blocking(2, 1, 1) == {"metadata_record_budget_exhausted", "file_inventory_capped"}
    assert blocking(1, 2, 2) == {
        "jsonl_global_scan_budget_exhausted",
        "metadata_global_scan_budget_exhausted",
    }


def test_names_that_are_not_utf8_stay_exact(world):
    name = os.fsdecode(b"caf\xe9")
    try:
        write(world.project / name, "")
    except OSError:
        pytest.skip("this file system allows only UTF-8 names")
    path = world.main(bucket=name)
    bundle = world.reviewed()
    assert (list(bundle.rows), bundle.readiness, bundle.drift()) == ([path], "HANDOFF_READY", {})
    assert name in [row["relative_path"] for row in bundle["private/FILE_PATHS.jsonl"]]


def test_inspect_agrees_with_build_and_names_no_path(world):
    world.main()
    inspection = recovery.inspect(world.project)
    built = world.build().built
    assert (inspection.summary, inspection.gaps) == (built.summary, built.gaps)
    assert b"/" not in msgspec.json.encode(inspection)
