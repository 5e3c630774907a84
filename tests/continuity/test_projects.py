"""A project's identity, the matching rules, and `resume`."""

import fcntl
import json
import shutil
import sys

import pytest

import recover_fast as rf
from recover_fast.continuity.setting_up import Mode
from recover_fast.system import writer
from tests.continuity.world import (
    REMOTE,
    claude,
    claude_folder,
    codex,
    folder,
    git,
    ids,
    repository,
    state,
)
from tests.finding.transcripts import chat, new_id
from tests.support import FIXTURES, jsonl, unchanged, write


def refusal(function, *arguments, **options):
    with pytest.raises(rf.RecoverFastError) as caught:
        function(*arguments, **options)
    return caught.value.code


def linked(project):
    return ids(rf.project_status(project).sessions)


def test_nothing_is_stored_before_set_up_and_set_up_is_idempotent(home, cli):
    shop = home / "shop"
    repository(shop)
    id = claude(home, 1, shop)
    with unchanged(shop):
        status = cli.json("project", "status", cwd=shop)
    assert (status["state"], ids(status["sessions"])) == ("uninitialized", {id})
    assert not state(home).exists()
    assert refusal(rf.hide_sessions, [id], shop) == "PROJECT_NOT_INITIALIZED"
    first = cli.json("project", "init", cwd=shop)["project_id"]
    assert (
        rf.init_project(shop).project_id == first == git(shop, "config", "recover-fast.projectid")
    )
    assert git(shop, "status", "--porcelain") == ""


def test_inside_a_repository_the_user_chooses(home, cli):
    repository(top := home / "top")
    own, part = folder(top / "own"), folder(top / "part")
    assert refusal(rf.init_project, own) == "PARENT_GIT_REQUIRES_CHOICE"
    joined = cli.json("project", "init", "--mode", "parent-git", cwd=part)
    apart = cli.json("project", "init", "--mode", "directory", cwd=own)
    assert (joined["root"], apart["root"]) == (str(top), str(own))
    assert rf.project_status(top).project_id == joined["project_id"] != apart["project_id"]
    assert git(top, "status", "--porcelain") == ""
    shutil.copytree(own / ".recover-fast", top / ".recover-fast")
    assert refusal(rf.project_status, top) == "PROJECT_IDENTITY_CONFLICT"
    write(own / ".recover-fast/project.json", '{"schemaVersion": 1, "projectId": "../x"}')
    assert refusal(rf.project_status, own) == "INVALID_PROJECT_IDENTITY"


def test_each_matching_rule(home, cli):
    commit = repository(shop := home / "shop")
    by_path = codex(home, 1, shop / "api")
    by_both = codex(
        home, 2, "/gone/a", remote="https://example.invalid/acme/shop", commit=commit[:9]
    )
    codex(home, 3, shop, remote="https://example.invalid/other")
    suggested = {
        codex(home, 4, "/gone/b", commit=commit): "git-sha",
        codex(home, 5, "/gone/c", remote=REMOTE, commit="0" * 40): "git-remote",
        claude(home, 6, "/gone/SHOP"): "basename",
        codex(home, 7, folder(home / "clone"), remote=REMOTE, commit=commit): "git-remote-and-sha",
    }
    claude(home, 8, f"{shop}-two")
    assert ids(rf.init_project(shop).sessions) == {by_path, by_both}
    found = cli.json("project", "find", cwd=shop)["suggestions"]
    assert {row["id"]: row["evidence"][0]["kind"] for row in found} == suggested | {
        new_id(3): "basename"
    }
    assert "same Git remote" in cli.run("project", "find", cwd=shop).stdout


def test_a_move_is_followed_and_reported_once(home, cli):
    old = folder(home / "old")
    kept, lost = claude(home, 1, folder(old / "api")), claude(home, 2, old / "gone")
    rf.init_project(old)
    late = codex(home, 3, old)
    new = old.rename(home / "new")
    assert ids(rf.list_sessions(rf.Filters(project=new))) == {kept, lost, late}
    moved = rf.project_status(new).moved
    assert (moved.previous_path, moved.linked, moved.preserved, moved.fallback) == (
        str(old),
        3,
        1,
        1,
    )
    assert rf.project_status(new).moved is None
    assert f"relink {old} {new}" in cli.run("project", "status", cwd=new).stdout
    assert rf.resume_command(kept).cwd == str(new / "api")
    assert rf.resume_command(late).argv == ["codex", "resume", "--cd", str(new), late]
    assert rf.resume_command(lost).placing == "missing-subdirectory-fallback"
    (new / "gone").symlink_to(home)
    assert rf.resume_command(lost).placing == "unsafe-subdirectory-fallback"


def test_an_outer_project_never_takes_a_nested_one(home):
    outer, inner = folder(home / "outer"), folder(home / "outer/inner")
    repository(outer / "vendored")
    ours, nested = claude(home, 1, outer), claude(home, 2, folder(inner / "src"))
    claude(home, 3, outer / "vendored")
    assert ids(rf.init_project(outer).sessions) == {ours, nested}
    rf.init_project(inner)
    links = json.loads((state(home) / "registry.json").read_bytes())["threadLinks"]
    assert {link["threadId"]: link["relativeCwd"] for link in links} == {ours: "", nested: "src"}
    assert (linked(outer), linked(inner)) == ({ours}, {nested})
    moved = outer.rename(home / "moved")
    assert (linked(moved), linked(moved / "inner")) == ({ours}, {nested})


def test_link_ignore_hide_and_describe(home, cli):
    one, two = folder(home / "one"), folder(home / "two")
    id = claude(home, 1, one)
    rf.init_project(one)
    rf.init_project(two)
    assert rf.describe_session(id, " A\n label " + "x" * 200, one) == "A label " + "x" * 112
    cli.run("project", "hide", id, cwd=one)
    assert "A label" not in cli.run("project", "status", cwd=one).stdout
    cli.run("project", "unhide", "--all", cwd=one)
    assert "A label" in cli.run("project", "status", cwd=one).stdout
    assert refusal(rf.ignore_sessions, [id], two) == "THREAD_LINKED_TO_ANOTHER_PROJECT"
    assert refusal(rf.hide_sessions, [id], two) == "THREAD_NOT_LINKED"
    assert refusal(rf.link_sessions, ["nothing"], two) == "THREAD_NOT_FOUND"

    cli.run("project", "link", id, cwd=two)
    assert (linked(one), linked(two)) == (set(), {id})
    assert rf.project_status(two).sessions[0].label is None
    assert ids(rf.list_sessions(rf.Filters(project=two))) == {id}
    assert rf.resume_command(id).cwd == str(two)
    cli.run("project", "ignore", id, cwd=two)
    assert (linked(one), linked(two)) == (set(), set())
    rf.link_sessions([id], one)
    assert linked(one) == {id}


def test_a_linked_conversation_stays_listed_when_it_cannot_be_found(home):
    id = claude(home, 1, shop := folder(home / "shop"))
    rf.init_project(shop)
    shutil.rmtree(home / ".claude")
    status = rf.project_status(shop)
    assert [(row.title, row.missing) for row in status.sessions] == [("Question 1", True)]
    assert status.providers == {"claude-code": "error"}
    rf.ignore_sessions([id], shop)
    assert linked(shop) == set()


def test_forget_leaves_no_title_and_touches_no_session(home, cli):
    repository(shop := home / "shop")
    id = claude(home, 1, shop, chat("Marmalade", "A"))
    claude(home, 2, "/gone/other", chat("Chutney", "A"))
    rf.init_project(shop)
    rf.handoff(id)
    rf.build_context([id], shop)
    assert b"Chutney" not in (state(home) / "registry.json").read_bytes()
    with unchanged(state(home), shop):
        cli.run("project", "forget", cwd=shop)
    with unchanged(home / ".claude"):
        cli.run("project", "forget", "--apply", cwd=shop)
    assert not any(b"Marmalade" in p.read_bytes() for p in state(home).rglob("*") if p.is_file())
    assert rf.project_status(shop).state == "uninitialized"


def test_a_copy_is_not_taken_for_a_move(home):
    id = claude(home, 1, shop := folder(home / "shop"))
    first = rf.init_project(shop).project_id
    copy = shutil.copytree(shop, home / "copy")
    status = rf.project_status(copy)
    assert (status.copy_of, status.moved, status.sessions) == (str(shop), None, [])
    assert rf.init_project(copy).project_id != first
    assert (linked(shop), linked(copy)) == ({id}, set())


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("", "INVALID_REGISTRY"),
        ('{"schemaVersion": 1, "projects": [{"id', "INVALID_REGISTRY"),
        ('{"schemaVersion": 1, "projects": {}}', "INVALID_REGISTRY"),
        ('{"schemaVersion": 2}', "UNSUPPORTED_REGISTRY_VERSION"),
    ],
)
def test_a_damaged_registry_is_refused_and_left_as_it_is(home, text, code):
    shop = folder(home / "shop")
    write(state(home) / "registry.json", text)
    with unchanged(state(home), shop):
        assert refusal(rf.init_project, shop) == code
        assert refusal(rf.relink, "/gone", shop, apply=True) == code


@pytest.mark.parametrize("name", ["registry.json", "relinks/1.json"])
@pytest.mark.parametrize(
    "command", ["files", "inspect --project .", "list --project .", f"handoff {new_id(1)} --yes"]
)
def test_a_command_that_only_reads_the_registry_warns_and_goes_on(
    home, cli, monkeypatch, name, command
):
    repository(shop := home / "shop")
    claude(home, 1, shop)
    damaged = write(state(home) / name, "{")
    monkeypatch.chdir(shop)
    assert cli.run(*command.split()).stderr.count(f"{damaged} is damaged") == 1
    assert damaged.read_text() == "{"


def test_a_held_lock_times_out_and_a_stale_one_does_not(home, monkeypatch):
    rf.init_project(shop := folder(home / "shop"))
    monkeypatch.setattr(writer.locks, "_WAIT_SECONDS", 0.05)
    with (state(home) / "registry.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert refusal(rf.project_status, shop) == "REGISTRY_LOCK_TIMEOUT"
    assert rf.project_status(shop).state == "ready"


def test_the_first_format_is_still_read(home):
    shutil.copytree(FIXTURES / "registry-1", state(home))
    by_alias, by_relink = claude(home, 1, "/gone/draft"), claude(home, 2, "/gone/older/api")
    assert ids(rf.list_sessions(rf.Filters(project="/gone/shop"))) == {by_alias, by_relink}


def test_git_runs_nothing_that_the_repository_configures(home):
    repository(shop := home / "shop")
    program = write(home / "program", f"#!/bin/sh\ntouch {home}/ran\n")
    program.chmod(0o755)
    for key in ("core.fsmonitor", "core.pager", "core.sshCommand", "filter.x.clean"):
        git(shop, "config", key, str(program))
    id = codex(home, 1, "/gone", remote=REMOTE, commit=git(shop, "rev-parse", "HEAD"))
    assert ids(rf.init_project(shop).sessions) == {id}
    assert not (home / "ran").exists()


def test_history_is_listed_and_resumed_without_the_client_or_a_shell(home, cli, monkeypatch):
    id = codex(home, 1, shop := folder(home / "it's here"))
    shell = write(home / "shell", f"#!/bin/sh\n: > {home}/ran\n")
    shell.chmod(0o755)
    monkeypatch.setenv("SHELL", str(shell))
    monkeypatch.setenv("PATH", f"{home / 'bin'}:.")
    program = f"#!{sys.executable}\nimport os, sys\nprint(os.getcwd(), *sys.argv[1:], sep='|')\n"
    assert rf.project_status(shop).providers == {"codex": "history-only"}
    write(shop / "codex", program).chmod(0o755)
    assert "no program `codex`" in cli.run("resume", id, "--open", code=2, cwd=shop).stderr
    write(home / "bin/codex", program).chmod(0o755)
    assert cli.run("resume", id, "--open").stdout == f"{shop}|resume|--cd|{shop}|{id}\n"
    assert cli.run("resume", "--new", "codex", "--open", cwd=shop).stdout == f"{shop}|--cd|{shop}\n"
    assert not (home / "ran").exists()


def test_a_session_whose_folder_is_gone_needs_a_link(home, cli):
    id = claude(home, 1, "/gone/shop")
    assert cli.json("resume", id, code=2, cwd=folder(home / "shop"))["error"] == "THREAD_NOT_LINKED"


def test_the_users_exclude_file_keeps_its_lines_and_its_mode(home):
    repository(home / "shop")
    exclude = write(home / "shop/.git/info/exclude", "*.log")
    exclude.chmod(0o664)
    rf.init_project(folder(home / "shop/app"), mode=Mode.DIRECTORY)
    assert exclude.read_text() == "*.log\n.recover-fast/\n"
    assert exclude.stat().st_mode & 0o777 == 0o664


def test_a_short_id_fits_no_session_of_another_project(home):
    ours = claude(home, 1, shop := folder(home / "shop"))
    theirs = claude_folder(home, "/other") / f"{ours[:8]}{new_id(2)[8:]}.jsonl"
    write(theirs, jsonl(*chat("Q", "A", sessionId=theirs.stem, cwd="/other")))
    assert [row.short_id for row in rf.project_status(shop).sessions] == [ours[-8:]]
