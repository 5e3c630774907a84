"""Observing a project never changes it, and never runs what it configures."""

import os
import shutil

import pytest

from recover_fast import recovery
from tests.recovery.world import git, make_repository, refused
from tests.support import unchanged, write


@pytest.mark.parametrize("name", ["", "plain", "a=b", "a.b c"])
@pytest.mark.parametrize("kind", ["clean", "process"])
def test_no_configured_program_runs(world, name, kind):
    marker = world.folder / "ran"
    program = write(world.folder / "program", f"#!/bin/sh\ntouch {marker}\n")
    program.chmod(0o755)
    with (world.project / ".git/config").open("a") as config:
        config.write(f'[filter "{name}"]\n{kind} = {program}\nrequired = true\n')
        config.write(f"[core]\nfsmonitor = {program}\n")
    write(world.project / ".git/info/attributes", f"*.py filter={name}\n")
    os.utime(world.project / "cart.py", (1, 1))  # Git must now look at its content.
    with unchanged(world.project):
        state = recovery.inspect(world.project).git
    assert not marker.exists()
    assert (state.observation_status, state.status.dirty) == ("complete", False)


def test_inherited_git_variables_are_ignored(world, monkeypatch):
    head = git(world.project, "rev-parse", "HEAD")
    monkeypatch.setenv("GIT_DIR", str(world.folder / "nowhere"))
    assert recovery.inspect(world.project).git.head == head


@pytest.mark.parametrize("limit", [{"filter_drivers": 1}, {"git_output_bytes": 1_000}])
def test_a_passed_limit_makes_the_status_unreadable(world, limit):
    world.main()
    for name in "ab":
        git(world.project, "config", f"filter.{name}.clean", "cat" + " " * 1_000)
    bundle = world.reviewed(settings=world.settings(**limit))
    assert bundle["project/git_state.json"]["observation_status"] == "partial"
    assert list(bundle.blocking) == ["git_observation_incomplete"]


def test_a_plain_folder_can_become_ready_but_a_broken_repository_cannot(world):
    world.main()
    shutil.rmtree(world.project / ".git")
    assert world.reviewed().readiness == "HANDOFF_READY"
    write(world.project / ".git", "junk")
    bundle = world.reviewed()
    assert bundle["project/git_state.json"]["observation_status"] == "read_failed"
    assert list(bundle.blocking) == ["git_observation_incomplete"]


def test_unborn_detached_and_separately_kept_repositories_are_read(world):
    git(world.project, "checkout", "--quiet", "--detach")
    (detached,) = world.build()["project/worktrees.json"]
    assert (detached["branch"], detached["detached"]) == (None, True)
    fresh = world.folder / "line\nbreak"
    git(world.folder, "init", "--initial-branch=dev", "--separate-git-dir", "store.git", fresh)
    state = world.build(fresh)["project/git_state.json"]
    assert (state["head"], state["branch"], state["observation_status"]) == (
        None,
        "dev",
        "complete",
    )


def test_a_nested_worktree_is_listed_once_with_its_own_state(world):
    nested = world.project / ".claude/worktrees/tax"
    git(world.project, "worktree", "add", "--quiet", "-b", "tax", nested)
    path = world.main(cwd=nested)
    bundle = world.build()
    rows = zip(
        bundle["project/file_inventory.jsonl"], bundle["private/FILE_PATHS.jsonl"], strict=True
    )
    listed = [(row["worktree_id"], name["relative_path"]) for row, name in rows]
    assert listed == [("W-001", "cart.py"), ("W-002", "cart.py")]
    assert [w["branch"] for w in bundle["project/worktrees.json"]] == ["main", "tax"]
    assert bundle.rows[path]["structural_worktrees"] == ["W-002"]


def test_a_deleted_worktree_keeps_its_sessions_and_can_be_accepted(world):
    gone = world.folder / "coupons"
    git(world.project, "worktree", "add", "--quiet", gone)
    path = world.main(cwd=gone)
    shutil.rmtree(gone)
    bundle = world.reviewed()
    assert bundle.rows[path]["structural_match_basis"] == "deleted_worktree_cwd"
    assert list(bundle.blocking) == ["worktree_candidates_quarantined"]
    assert world.accepting(bundle).readiness == "HANDOFF_READY"

    make_repository(gone)  # A stranger in its place is no family.
    assert world.build().rows == {}


def test_the_inventory_withholds_sensitive_names_and_follows_no_link(world):
    for name in ("config/.env.local", "node_modules/a.js"):
        write(world.project / name, "x")
    (world.project / "loop").symlink_to(world.project)
    os.mkfifo(world.project / "pipe")
    bundle = world.build()
    names = [row["relative_path"] for row in bundle["private/FILE_PATHS.jsonl"]]
    assert names == ["cart.py", "loop", "pipe", "[SENSITIVE_FILENAME_WITHHELD]"]
    stats = bundle["evidence/source_scan.json"]["inventory_stats"]
    assert stats == {"read_errors": 0, "special_files_ignored": 1, "symlinks_ignored": 1}


def test_remotes_lose_their_credentials_and_are_not_shared(world):
    git(world.project, "remote", "add", "origin", "https://ada:hunter2@example.com/a/b.git?k=v")
    git(world.project, "checkout", "--quiet", "-b", "fix/token=")
    bundle = world.build()
    remote = {"name": "origin", "url": "https://example.com/a/b.git"}
    assert bundle["project/git_state.json"]["remotes"] == [remote]
    assert "example.com" not in bundle.text("share")


def test_borrowed_object_stores_are_protected_and_checked(world):
    clone = world.folder / "clone"
    git(world.folder, "clone", "--quiet", "--shared", world.project, clone)
    assert recovery.inspect(clone).git.object_store_count == 2
    inside = world.project / ".git/objects/bundle"
    with refused("source_output_overlap"):
        recovery.build(clone, inside)
    few = world.settings(object_stores=1)
    with refused("git_object_store_budget_exceeded"):
        recovery.inspect(clone, settings=few)
    write(clone / ".git/objects/info/alternates", f"{world.folder}/absent\n")
    with refused("git_alternates_unsafe"):
        recovery.inspect(clone)


def test_the_project_must_be_a_real_top_folder(world):
    (world.project / "src").mkdir()
    (world.folder / "link").symlink_to(world.project)
    with refused("project_must_be_git_root"):
        recovery.inspect(world.project / "src")
    for path in (f"{world.folder}/link/", world.folder / "absent", ""):
        with refused("project_root_invalid"):
            recovery.inspect(path)
    git(world.project, "worktree", "add", "--quiet", world.folder / "a")
    (world.folder / "a").rename(world.folder / "b")
    with refused("selected_worktree_not_validated"):
        recovery.inspect(world.folder / "b")
