"""After `relink --apply` the real clients list a moved project's sessions, and resume them."""

import json
import os
import re
import time

from tests.real_clients.clients import ClaudeCode, Codex, turn
from tests.real_clients.requests import PROBE
from tests.support import copy_sample, needs_samples, write

SHOP = "/home/dev/acme-shop"
CART = "c7a63e0b-bef5-4a5b-91ed-10c926bcb437"
NAME = "my shöp 商店 (v2)"


def make_idle(home):
    for path in home.rglob("*"):
        os.utime(path, (time.time() - 3600,) * 2, follow_symlinks=False)


def relink(cli, home, old, new):
    make_idle(home)
    done = cli.json("relink", old, new, "--apply")
    assert {session["effect"] for session in done["sessions"]} == {"listed"}
    return done


def files_of(folder):
    return {path: path.read_bytes() for path in folder.rglob("*.jsonl*")}


def move_home(home, monkeypatch, name):
    moved = home.rename(home.with_name(f"{home.name} {name}"))
    monkeypatch.setenv("HOME", str(moved))
    return moved


def folder_told(request):
    return re.findall("<cwd>(.*?)</cwd>", json.dumps(request.body, ensure_ascii=False))[-1]


@needs_samples
def test_claude_code_follows_a_project_and_then_the_whole_home(home, cli, claude, monkeypatch):
    copy_sample("corpus/claude-code/2.1.358", home / ".claude")
    write(home / ".claude/projects/-home-dev-acme-shop/memory/MEMORY.md", "- Prices are in øre.\n")
    prompts = claude.resume(CART, SHOP).prompts
    project = home / NAME
    project.mkdir()
    assert "Cart quantities" not in claude.picker(project)

    before = files_of(home / ".claude/projects")
    relink(cli, home, SHOP, project)
    cli.run("undo", "--apply")
    assert files_of(home / ".claude/projects") == before
    assert "Cart quantities" in claude.picker(SHOP)

    relink(cli, home, SHOP, project)
    picker = claude.picker(project)
    assert "Cart quantities" in picker
    request = claude.resume(CART, project)
    assert request.prompts[: len(prompts)] == prompts
    assert "Prices are in øre" in json.dumps(request.body, ensure_ascii=False)

    moved = move_home(home, monkeypatch, "élsewhere")
    relink(cli, moved, home, moved)
    claude = ClaudeCode(moved)
    assert "Cart quantities" in claude.picker(moved / NAME)
    assert claude.resume(CART, moved / NAME).prompts[: len(prompts)] == prompts
    fork = "17d8af5b-e237-4de0-b9ea-e1eaabd34cb8"
    assert claude.resume(fork, moved / NAME).prompts[0] == prompts[0]
    assert len(list(moved.glob(f".claude/projects/*/{fork}.jsonl"))) == 1


def test_claude_code_lists_a_session_whose_folder_name_did_not_change(home, cli, claude):
    old, new = home / "a-b", home / "a_b"
    old.mkdir()
    new.mkdir()
    said = {"type": "user", "uuid": "u1", "parentUuid": None, "isSidechain": False, "cwd": str(old)}
    said |= {"timestamp": "2026-03-01T10:00:00Z", "message": {"role": "user", "content": "Twins"}}
    folder = re.sub("[^A-Za-z0-9]", "-", str(old))
    write(home / ".claude/projects" / folder / f"{CART}.jsonl", json.dumps(said) + "\n")
    assert "Twins" not in claude.picker(new)
    relink(cli, home, old, new)
    assert "Twins" in claude.picker(new)


def test_codex_follows_a_project_and_then_the_whole_home(home, cli, codex, monkeypatch):
    old, project = home / "shop", home / NAME
    old.mkdir()
    base = codex.seed(old, "Fix the cart.")
    fork = codex.call(old, ("thread/fork", {"threadId": base}), turn("Try coupons."))
    fork = fork[0]["thread"]["id"]
    deeper = codex.call(old, ("thread/fork", {"threadId": fork}), turn("And taxes."))
    deeper = deeper[0]["thread"]["id"]
    codex.call(old, ("thread/resume", {"threadId": base}), turn("Only in the base."))
    histories = {
        base: ["Fix the cart.", "Only in the base."],
        fork: ["Fix the cart.", "Try coupons."],
        deeper: ["Fix the cart.", "Try coupons.", "And taxes."],
    }
    listed = len(re.findall("Fix the cart|Try coupons|And taxes", codex.picker(old)))
    assert listed >= 3
    old.rename(project)
    codex.seed(project)

    def check(codex, project):
        picker = codex.picker(project)
        assert len(re.findall("Fix the cart|Try coupons|And taxes", picker)) >= 3
        for thread, prompts in histories.items():
            request = codex.resume(thread, project, app_server=True)
            assert [prompt for prompt in request.prompts if prompt != PROBE] == prompts
            assert len(request.shown) >= len(prompts)
            assert folder_told(request) == str(project)

    before = files_of(home / ".codex/sessions")
    relink(cli, home, old, project)
    cli.run("undo", "--apply")
    assert files_of(home / ".codex/sessions") == before
    assert "Fix the cart." not in codex.picker(project)

    relink(cli, home, old, project)
    check(codex, project)
    moved = move_home(home, monkeypatch, "élsewhere")
    relink(cli, moved, home, moved)
    check(Codex(moved), moved / NAME)


@needs_samples
def test_codex_lists_rollouts_that_were_copied_from_another_machine(home, cli, codex):
    project = home / NAME
    project.mkdir()
    codex.seed(project)
    copy_sample("corpus/codex/0.177.4/sessions", home / ".codex/sessions")
    reverted = "01a2d54e-d041-7792-9309-8ccdeb8fd30e"
    said = [e["text"] for e in cli.json("show", reverted)["events"] if e["kind"] == "user"]
    relink(cli, home, SHOP, project)
    assert "Fix the cart total." in codex.picker(project)
    request = codex.resume(reverted, project, app_server=True)
    assert request.prompts[: len(said)] == said
    assert folder_told(request) == str(project)
