"""Each limit of recovery from both sides: reaching it is fine, and passing it is reported."""

import json
import shutil
import subprocess

import pytest

from recover_fast import RecoverFastError, Settings, recovery
from recover_fast.system.limits import RecoveryLimits
from tests.recovery.world import MAIN, call, git, prompt, refused, result
from tests.support import write

CASES = {}
SCAN_LIMITS = ("distinct_values", "value_chars", "tool_ids", "tool_id_chars")
UNPARSED = "metadata_sources_not_fully_parsed"
NO_GIT = "git_observation_incomplete"
OVER_BUDGET = "git_object_store_budget_exceeded"


def case(reported, *names):
    """The function prepares a world, and gives the value at which each limit is just reached."""

    def register(prepare):
        CASES.update(dict.fromkeys(names, (prepare, reported)))
        return prepare

    return register


def configured(world, name, value):
    table = "limits" if name in SCAN_LIMITS else "recovery_limits"
    config = write(world.folder / "config.toml", f"[{table}]\n{name} = {value}\n")
    return Settings.load(config=config)


def desktop(world, name, **more):
    record = {"cliSessionId": MAIN, "cwd": str(world.project), **more}
    return write(world.desktop / f"{name}.json", json.dumps(record)).stat().st_size


@case(UNPARSED, "metadata_file_records", "metadata_depth", "metadata_path_chars")
@case(UNPARSED, "metadata_label_chars", "metadata_time_chars")
def one_metadata_file(world):
    inner = {"id": "inner", "title": "é" * 60, "createdAt": "2026-01-02", "cwd": "/" + "é" * 999}
    desktop(world, "local_a", nested=[inner])
    return {
        "metadata_file_records": 2,
        "metadata_depth": 3,
        "metadata_label_chars": 60,
        "metadata_path_chars": 1000,
        "metadata_time_chars": 10,
    }


@case(UNPARSED, "metadata_file_bytes")
@case("metadata_global_scan_budget_exhausted", "metadata_files", "metadata_bytes")
@case("metadata_record_budget_exhausted", "metadata_records")
def two_metadata_files(world):
    sizes = desktop(world, f"local_{MAIN}", title="The longer"), desktop(world, "local_b")
    return {
        "metadata_file_bytes": max(sizes),
        "metadata_bytes": sum(sizes),
        "metadata_files": 2,
        "metadata_records": 2,
    }


@case("transcript_parse_incomplete", *SCAN_LIMITS)
def transcript(world):
    calls = ("toolu_" + "1" * 40, "toolu_2")
    branches = ({**prompt(), "gitBranch": name} for name in ("a", "é" * 1000))
    world.main(*branches, *map(call, calls), *map(result, calls))
    return {"distinct_values": 2, "value_chars": 1000, "tool_ids": 2, "tool_id_chars": 46}


@case("subagent_sidecar_unusable", "sidecar_bytes")
def sidecar(world):
    world.main(call("toolu_1"), result("toolu_1"))
    path = world.subagent("a1", started_by="toolu_1").with_suffix(".meta.json")
    return {"sidecar_bytes": path.stat().st_size}


@case("annotations_invalid", "annotations_bytes")
@case("file_inventory_capped", "inventory_entries")
def project(world):
    write(world.project / "second.py", "")
    return {"annotations_bytes": world.annotations().stat().st_size, "inventory_entries": 2}


@case(NO_GIT, "filter_drivers", "filter_name_chars", "filter_names_bytes")
def filters(world):
    for name in ("éé", "a"):
        git(world.project, "config", f"filter.{name}.clean", "cat")
    return {"filter_drivers": 2, "filter_name_chars": 2, "filter_names_bytes": 5}


@case(NO_GIT, "git_output_bytes")
def long_status(world):
    for number in range(30):
        write(world.project / f"{number:0200}", "")
    status = ["git", "-C", world.project, "status", "--porcelain=v2", "--branch", "-z"]
    return {"git_output_bytes": len(subprocess.check_output(status))}


@case(OVER_BUDGET, "object_stores", "alternates_bytes", "alternates_lines")
def alternates(world):
    lender = write(world.folder / "lender/objects/info/packs", "").parent.parent
    path = write(world.project / ".git/objects/info/alternates", f"# Borrowed\n{lender}\n")
    return {"object_stores": 2, "alternates_bytes": path.stat().st_size, "alternates_lines": 2}


@pytest.mark.parametrize("name", CASES)
def test_a_limit_on_building(world, name):
    prepare, reported = CASES[name]
    world.main()
    reached = prepare(world)[name]

    def obstacles(limit):
        settings = configured(world, name, limit)
        try:
            seen = recovery.inspect(
                world.project, annotations=world.annotations(), settings=settings
            )
        except RecoverFastError as error:
            return {error.code}
        return {gap.code for gap in seen.gaps if gap.blocking} - {"continuity_handoff_not_ready"}

    assert obstacles(reached) == set()
    assert obstacles(reached - 1) == {reported}


def test_the_limit_on_the_registry(world):
    path = write(world.home / ".claude.json", json.dumps({"projects": {str(world.project): {}}}))
    within, past = (
        recovery.discover(settings=configured(world, "registry_bytes", path.stat().st_size - less))
        for less in (0, 1)
    )
    assert (len(within.families), within.warnings) == (1, [])
    assert (past.families, past.warnings) == ([], ["registry_unreadable"])


@pytest.mark.parametrize("limit", [2, 1])
def test_paths_past_the_limit_are_counted_though_not_listed(world, limit):
    for name in "ab":
        world.main().with_name(name).symlink_to("nowhere")
    bundle = world.build(settings=configured(world, "listed_paths", limit))
    scan = bundle["evidence/source_scan.json"]
    assert len(bundle["private/SOURCE_MAP.json"]["source_diagnostics"]) == limit
    assert scan["source_scan"]["symlinks_skipped"] == 2
    assert scan["limits"]["listed_paths"] == limit


@pytest.mark.parametrize(("seconds", "is_observed"), [(60, True), (1, False)])
def test_the_limit_on_a_git_call(world, monkeypatch, seconds, is_observed):
    slow = f'case "$*" in *" status "*) sleep 1.2;; esac\nexec {shutil.which("git")} "$@"\n'
    program = write(world.folder / "bin/git", f"#!/bin/sh\n{slow}")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", str(program.parent), prepend=":")
    state = recovery.inspect(world.project, settings=configured(world, "git_seconds", seconds)).git
    # On a busy machine, an earlier call may be the one that runs out of time.
    assert (state.observation_status == "complete") is is_observed


def test_the_limits_on_verifying(world):
    world.main()
    bundle = world.reviewed()
    files = [path for path in bundle.path.rglob("*") if path.is_file()]
    lines = [path.read_bytes() for path in files if path.suffix == ".jsonl"]
    reached = {
        "bundle_json_bytes": max(p.stat().st_size for p in files if p.suffix != ".jsonl"),
        "bundle_jsonl_bytes": max(map(len, lines)),
        "bundle_line_bytes": max(len(line) for data in lines for line in data.split(b"\n")),
    }
    for name, limit in reached.items():
        assert bundle.verify(settings=configured(world, name, limit)).ok
        assert "bundle_file_unreadable" in (
            bundle.verify(settings=configured(world, name, limit - 1)).errors
        )
        with refused("staging_verification_failed"):
            world.reviewed(settings=configured(world, name, limit // 2))


def test_every_limit_is_tried():
    apart = {"registry_bytes", "listed_paths", "git_seconds"}
    untried = set(RecoveryLimits.__struct_fields__) - CASES.keys() - apart
    assert untried == {"bundle_json_bytes", "bundle_jsonl_bytes", "bundle_line_bytes"}
