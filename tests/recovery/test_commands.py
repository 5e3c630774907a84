"""The recovery commands, as scripts and people meet them."""

import json
import shlex
import shutil
import subprocess
import sys

import pytest

from recover_fast import recovery
from tests.recovery.terminal import on_terminal, suggested
from tests.recovery.world import MAIN, SECOND, git, refused
from tests.support import unchanged, write


def test_each_suggested_command_leads_to_the_next(world, tmp_path):
    world.main()
    backup = shutil.move(world.home / ".claude", tmp_path / "old home/.claude").parent
    lines = on_terminal("doctor", "--home", backup)
    for expected in ("discover", "inspect", "build"):
        assert suggested(lines)[0] == expected
        lines = on_terminal(*suggested(lines))
    assert "Nobody has said what these sessions were about. (T-0001)" in "\n".join(lines)

    assert suggested(lines)[0] == "review"
    world.annotations().rename(world.folder / "shop-annotations.json")
    lines = on_terminal(*suggested(lines))
    lines = on_terminal(*suggested(lines))
    assert any(line.startswith("HANDOFF_READY") for line in lines)
    assert suggested(lines)[-2:] == ["--home", str(backup)]
    assert on_terminal(*suggested(lines))[-1] == "No source has changed since the build."


def test_lost_permissions_come_with_their_remedy(world):
    bundle = world.build()
    (bundle.path / "PRIVACY.md").chmod(0o644)
    subprocess.run(shlex.split(on_terminal("verify", "--bundle", bundle.path)[-1]), check=True)
    assert bundle.verify().ok


def test_piped_output_is_one_sorted_document_and_exit_codes_tell_the_outcome(world, cli):
    world.main()
    bundle = world.folder / "bundle"
    build = ("build", "--project", world.project, "--output", bundle)
    with unchanged(world.home, world.project):
        for arguments in (
            ("doctor",),
            ("guide",),
            ("discover",),
            ("inspect", "--project", world.project),
            build,
            ("verify", "--bundle", bundle, "--check-sources"),
        ):
            printed = cli.run(*arguments).stdout
            assert printed == json.dumps(json.loads(printed), indent=2, sort_keys=True) + "\n"
    refusal = json.loads(cli.run(*build, code=2).stdout)
    assert (refusal["error"], sorted(refusal)) == (
        "output_exists",
        ["error", "hint", "message", "ok"],
    )
    (bundle / "PRIVACY.md").unlink()
    detail = {"code": "missing_bundle_file", "path": "PRIVACY.md"}
    assert detail in cli.json("verify", "--bundle", bundle, code=1)["details"]


def test_demo_reaches_a_ready_bundle_without_the_users_files(world, cli, monkeypatch):
    world.main()
    write(world.home / ".config/recover-fast/config.toml", "not toml")
    monkeypatch.setenv("TMPDIR", str(world.folder))
    with unchanged(world.home):
        demo = cli.json("demo")
    assert (demo["ok"], demo["scan"]["files"]) == (True, 4)
    assert demo["reviewed_build"]["summary"]["recovery_readiness"] == "HANDOFF_READY"
    assert suggested(cli.run("demo").stdout.splitlines()) == ["discover"]


def test_guide_waits_for_a_route_and_prints_no_path(world, cli):
    world.main()
    before = cli.json("guide")
    assert before["route_selection"]["status"] == "selection_required"
    assert (before["scan_ready"], before["future_commands_after_confirmation_argv"]) == (False, [])
    assert "discover" not in str(before["next_commands_argv"])

    after = cli.json("guide", "--route", "agent-neutral")
    assert "/" not in json.dumps([after, cli.json("doctor")])
    values = {
        "PYTHON": [sys.executable],
        "SOURCE_OPTIONS": [],
        "PROJECT": [world.project],
        "NEW_BUNDLE": [world.folder / "new"],
    }
    for argv in after["next_commands_argv"] + after["future_commands_after_confirmation_argv"]:
        filled = [part for word in argv for part in values.get(word, [word])]
        subprocess.run(filled, check=True, capture_output=True)
    assert recovery.verify(world.folder / "new").ok
    assert suggested(on_terminal("guide", "--route", "agent-neutral"))[0] == "verify"


def test_doctor_fails_without_git(cli, monkeypatch, tmp_path):
    monkeypatch.setenv("PATH", str(tmp_path))
    assert "git_not_found" in cli.json("doctor", code=1)["warnings"]


def test_on_another_platform_only_doctor_and_guide_answer(world, monkeypatch):
    monkeypatch.setattr(sys, "platform", "sunos5")
    assert not recovery.doctor().ok
    assert not recovery.guide("agent-neutral").scan_ready
    for action in (recovery.discover, world.build, lambda: recovery.verify(world.folder)):
        with refused("recovery_runtime_not_supported_on_platform"):
            action()


def test_discover_groups_worktrees_and_keeps_paths_exact(world, cli):
    tree = world.folder / "sk-tree-0123456789abcdef"
    plain = write(world.folder / "task-management-service/a", "").parent
    git(world.project, "worktree", "add", "--quiet", tree)
    world.main(cwd=world.project / "deleted/folder")
    world.main(session=SECOND, cwd=tree)
    write(world.desktop / "local_a.json", json.dumps({"cliSessionId": MAIN, "cwd": str(tree)}))
    registry = {"oauthAccount": "private", "projects": {str(plain): {"cwd": "/ignored"}}}
    write(world.home / ".claude.json", json.dumps(registry))

    repository, folder = cli.json("discover")["families"]
    assert repository["recommended_project_roots"] == [str(world.project), str(tree)]
    assert repository["evidence_counts"] == {
        "main_transcript": 1,
        "main_transcript_surviving_git_ancestor": 1,
        "session_metadata": 1,
    }
    assert (repository["sessions"], folder["family_type"], folder["paths"]) == (
        2,
        "directory",
        [str(plain)],
    )
    assert cli.json("discover", "--no-default-sources")["families"] == []
    only = ("--no-default-sources", "--claude-projects-root", world.projects)
    assert len(cli.json("discover", *only)["families"]) == 1


def test_a_bad_source_root_is_refused(world, cli):
    (world.folder / "link").symlink_to(world.project)
    for root in ("link", "absent", "shop/cart.py"):
        refusal = cli.json("discover", "--metadata-root", world.folder / root, code=2)
        assert refusal["error"] == "source_root_invalid"


@pytest.mark.parametrize(
    "content",
    [
        '{"cwd":%s,"id":"a"}\n' % ("9" * 5_000),
        "[" * 100_000 + "\n",
        '{"cwd":"/\\ud800\\u0000","id":"a"}\n',
    ],
    ids=["huge integer", "deep nesting", "lone surrogate"],
)
def test_no_source_gives_a_traceback(world, content):
    main = world.main()
    main.write_text(main.read_text() + content)
    sidecar = world.subagent("a1").with_suffix(".meta.json")
    for path in (sidecar, world.desktop / "local_a.json", world.home / ".claude.json"):
        write(path, content)
    assert len(recovery.discover().families) == 1
    assert world.build().built.summary.transcript_records == 2
