"""`relink`: what moves, what stays, and what follows it afterwards."""

import os
import time
from datetime import UTC, datetime

import pytest
import zstandard

import recover_fast as rf
from recover_fast.system.native import creation_time
from tests.continuity.world import (
    REMOTE,
    claude,
    claude_folder,
    cline,
    codex,
    contents,
    folder,
    ids,
    repository,
)
from tests.finding.transcripts import call, chat, make_idle, result, said
from tests.support import unchanged, write

OLD = "/gone/src/shop"


def listed(project):
    return ids(rf.list_sessions(rf.Filters(project=project)))


def effects(relinking):
    return {row.id: row.effect for row in relinking.sessions}


def test_a_preview_writes_nothing_and_undo_takes_all_back(home, cli):
    new = folder(home / "my shöp")
    ours = {claude(home, 1, OLD), codex(home, 2, OLD), cline(home, "c3", OLD)}
    make_idle(write(claude_folder(home, OLD) / "memory/MEMORY.md", "- One\n"))
    clients = [home / name for name in (".claude", ".codex", ".cline")]
    before = contents(*clients)
    with unchanged(*clients):
        assert "--apply" in cli.run("relink", OLD, new).stdout
    assert listed(new) == set()

    assert ids(cli.json("relink", OLD, new, "--apply")["sessions"]) == ours == listed(new)
    assert not claude_folder(home, OLD).exists()
    assert {s.cwd for s in rf.list_sessions() if s.client != "cline"} == {str(new)}
    assert (claude_folder(home, new) / "memory/MEMORY.md").read_text() == "- One\n"
    assert not rf.relink(OLD, new, apply=True).applied

    cli.run("undo", "--apply")
    assert contents(*clients) == before
    assert listed(new) == set()


def test_a_neighbour_that_shares_the_folder_name_keeps_its_sessions_and_memory(home):
    new = folder(home / "new")
    ours, theirs = claude(home, 1, "/gone/a-b"), claude(home, 2, "/gone/a_b")
    claude(home, 3, "/gone/a-b-two")
    shared = claude_folder(home, "/gone/a-b")
    for id in (ours, theirs):
        make_idle(write(shared / id / "tool-results/out.txt", id))
    make_idle(write(shared / "memory/MEMORY.md", "- Shared\n"))
    assert effects(rf.relink("/gone/a-b", new, apply=True)) == {ours: "listed"}
    assert set(os.listdir(shared)) == {f"{theirs}.jsonl", theirs, "memory"}
    assert set(os.listdir(claude_folder(home, new))) == {f"{ours}.jsonl", ours, "memory"}
    assert listed(new) == {ours}


def test_merging_loses_no_session_and_no_memory(home, cli):
    new = folder(home / "new")
    both = {claude(home, 1, OLD), claude(home, 2, new)}
    for cwd, word in ((OLD, "old"), (new, "new")):
        memory = claude_folder(home, cwd) / "memory"
        make_idle(write(memory / "MEMORY.md", f"- Both\n- {word}\n"))
        make_idle(write(memory / "style.md", word))
    before = contents(home / ".claude")
    rf.relink(OLD, new, apply=True)
    assert listed(new) == both
    assert {path.name: text for path, text in contents(memory).items()} == {
        "MEMORY.md": b"- Both\n- new\n- old\n",
        "style.md": b"new",
        "style-2.md": b"old",
    }
    cli.run("undo", "--apply")
    assert contents(home / ".claude") == before


@pytest.mark.parametrize(
    ("typed", "recorded"),
    [
        ("c:/users/ada", r"C:\Users\Ada\Shop"),
        ("/mnt/c/Users/Ada/", "/mnt/c/Users/Ada/Shop"),
        (r"\\wsl$\Ubuntu\home\ada", r"\\wsl$\Ubuntu\home\ada\Shop"),
        ("/Users/re\u0301my", "/Users/r\u00e9my/Shop"),
    ],
)
def test_a_tree_comes_from_another_operating_system(home, typed, recorded):
    shop = folder(home / "work/Shop")
    both = {claude(home, 1, recorded), codex(home, 2, recorded)}
    done = rf.relink(typed, shop.parent, apply=True)
    assert {(row.new_cwd, row.effect) for row in done.sessions} == {(str(shop), "listed")}
    assert {rf.resume_command(id).cwd for id in both} == {str(shop)}


def test_nested_projects_that_did_not_come_along_are_left(home):
    old, new = folder(home / "old"), home / "new"
    repository(new)
    stayed = claude(home, 1, folder(old / "stayed"))
    vendored = codex(home, 2, old / "vendored", remote="https://example.invalid/other.git")
    ours = codex(home, 3, old, remote=REMOTE)
    done = rf.relink(old, new, apply=True)
    assert effects(done) == {stayed: "left", vendored: "left", ours: "listed"}
    assert listed(new) == {ours}
    assert listed(old / "stayed") == {stayed}


def test_a_new_project_at_the_old_path_keeps_its_own(home):
    old, new = home / "old", folder(home / "new")
    ours = cline(home, "c1", old)
    rf.relink(old, new, apply=True)
    later = [{**record, "timestamp": "2099-01-01T00:00:00Z"} for record in chat("Q", "A")]
    theirs = claude(home, 2, folder(old), later)
    assert (listed(new), listed(old)) == ({ours}, {theirs})


def test_moves_add_up_and_a_move_into_a_subfolder_happens_once(home):
    first = folder(home / "first")
    ours = {claude(home, 1, OLD), codex(home, 2, OLD), cline(home, "c3", OLD)}
    rf.relink(OLD, first, apply=True)
    inner = folder(first / "app")
    rf.relink(first, inner, apply=True)
    assert not rf.relink(first, inner, apply=True).applied
    assert {rf.resume_command(id).cwd for id in ours} == {str(inner)}


def test_a_session_in_use_waits_for_the_next_run(home):
    new = folder(home / "new")
    idle, busy = claude(home, 1, OLD), claude(home, 2, OLD)
    path = claude_folder(home, OLD) / f"{busy}.jsonl"
    path.touch()
    assert effects(rf.relink(OLD, new, apply=True)) == {idle: "listed", busy: "waiting"}
    assert listed(new) == {idle, busy}
    make_idle(path)
    assert effects(rf.relink(OLD, new, apply=True)) == {busy: "listed"}
    assert not path.exists()


def test_search_files_and_recovery_follow_the_former_path(home, cli):
    new = folder(home / "new")
    wrote = call("t1", "Write", file_path=f"{OLD}/cart.py", content="total = 1\n")
    records = [said(1, "user", "Marmalade"), said(2, "assistant", wrote)]
    claude(home, 1, OLD, [*records, said(3, "user", result("t1", "File created successfully"))])
    cline(home, "c2", OLD)
    rf.relink(OLD, new, apply=True)
    assert len(cli.json("search", "Hello", "--project", new)["hits"]) == 1
    assert [file["path"] for file in cli.json("files", "--project", new)["files"]] == ["cart.py"]
    assert cli.json("inspect", "--project", new)["summary"]["transcript_records"] == 2


def test_without_arguments_only_hard_evidence_is_applied(home, cli):
    new = home / "shop"
    commit = repository(new)
    folder(new / "api")
    url = "https://user:secret@EXAMPLE.invalid:443/acme/shop/"
    certain = {codex(home, 1, "/gone/store/api", remote=url, commit=commit)}
    certain.add(claude(home, 2, "/gone/store"))
    claude(home, 3, "/elsewhere/shop")
    codex(home, 4, folder(home / "clone"), remote=REMOTE, commit=commit)
    reads = [call(name, "Read", file_path=f"/gone/draft/{name}") for name in ("a.py", "b.py")]
    claude(home, 5, "/gone/draft", chat("Q", reads[0] + reads[1]))
    for name in ("a.py", "b.py"):
        write(new / name, "")

    assert "same Git remote, and its commit is here" in cli.run("relink", cwd=new).stdout
    found = cli.json("relink", "--apply", cwd=new)
    assert [(each["path"], each["certainty"]) for each in found["candidates"]] == [
        ("/gone/store", "certain"),
        ("/gone/draft", "likely"),
        ("/elsewhere/shop", "name-only"),
    ]
    assert listed(new) == certain


@pytest.mark.parametrize(("old", "new"), [("", "."), ("/", "."), (".", "."), (OLD, "missing")])
def test_senseless_paths_are_refused(home, cli, old, new):
    assert not cli.json("relink", old, new, "--apply", code=2, cwd=home)["ok"]


def begun_now():
    time.sleep(0.02)  # The file system's clock ticks more slowly than ours.
    return [{**record, "timestamp": datetime.now(UTC).isoformat()} for record in chat("Q", "A")]


def test_what_took_the_old_path_before_the_relink_keeps_its_sessions_and_memory(home):
    old, new = folder(home / "app"), home / "app-v1"
    if creation_time(str(old)) is None:
        pytest.skip("this file system does not record when a folder was made")
    ours = claude(home, 1, old, begun_now())
    memory = make_idle(write(claude_folder(home, old) / "memory/MEMORY.md", "- a note\n"))
    old.rename(new)
    time.sleep(0.02)
    theirs = claude(home, 2, folder(old), begun_now())
    assert effects(rf.relink(old, new, apply=True)) == {ours: "listed", theirs: "left"}
    assert (listed(new), listed(old)) == ({ours}, {theirs})
    assert memory.exists()

    rf.init_project(new)
    rf.link_sessions([theirs], new)
    assert effects(rf.relink(old, new)) == {theirs: "listed"}


def test_a_copy_takes_the_sessions_of_its_original_when_told_to(home):
    session = claude(home, 1, old := folder(home / "app"), begun_now())
    assert effects(rf.relink(old, folder(home / "copy"))) == {session: "listed"}


def test_the_plan_fits_a_narrow_terminal(home, cli):
    claude(home, 1, f"{OLD}/.claude/worktrees/tax-fix")
    cline(home, "c2", OLD)
    lines = cli.run("relink", OLD, folder(home / "new")).stdout.splitlines()
    assert max(len(line) for line in lines if str(home) not in line) <= 80


def test_a_nested_project_that_went_elsewhere_unseen_is_left_and_follows_later(home):
    old, new, away = home / "old", home / "new", home / "away"
    ours, theirs = claude(home, 1, old), claude(home, 2, inner := folder(old / "inner"))
    rf.init_project(inner)
    inner.rename(away)
    old.rename(new)
    assert effects(rf.relink(old, new, apply=True)) == {ours: "listed", theirs: "left"}
    assert ids(rf.project_status(away).sessions) == {theirs}
    assert effects(rf.relink(inner, away, apply=True)) == {theirs: "listed"}


def test_the_scan_cache_holds_no_password_of_a_remote(home):
    codex(home, 1, OLD, remote="https://ada:made-up-word@example.invalid/acme/shop.git")
    assert [s.transcripts[0].remote for s in rf.list_sessions()] == ["example.invalid/acme/shop"]
    cached = contents(home / ".cache")
    assert cached
    assert not any(b"made-up-word" in data for data in cached.values())


def save_rollout(path, data, ending):
    path.unlink()
    stored = zstandard.compress(data) if ending else data
    return make_idle(write(path.with_name(path.name + ending), stored))


@pytest.mark.parametrize("ending", ["", ".zst"])
@pytest.mark.parametrize(
    "odd", [b'{"type":"turn_context","payload":{"cw\xff\n\0\0\n{"text":"my last wor', b"\r\n{ }\r"]
)
def test_a_rollout_keeps_every_byte_but_its_folders(home, ending, odd):
    new = folder(home / "new")
    codex(home, 1, OLD)
    (path,) = home.rglob("rollout-*.jsonl")
    header, rest = path.read_bytes().split(b"\n", 1)
    rest = b"\r\n" + odd + b"\n" + rest + odd
    save_rollout(path, header + rest, ending)
    assert rf.relink(OLD, new, apply=True).applied
    assert path.read_bytes() == header.replace(OLD.encode(), bytes(new)) + rest + b"\n"


@pytest.mark.parametrize(
    ("before", "after"),
    [(b'{"timestamp":"2026","payload":{"my last wor', b""), (b"\0\0", b"\0"), (b"", b'{"times')],
)
def test_a_record_on_a_damaged_line_moves_too(home, before, after):
    """`repair` sets it free, and Codex would then resume in the folder that it names."""
    new = folder(home / "new")
    codex(home, 1, OLD)
    (path,) = home.rglob("rollout-*.jsonl")
    turn = b'{"timestamp":"2026-01-01T00:00:00Z","type":"turn_context","payload":{"cwd":"%b"}}'
    data = path.read_bytes() + before + turn % OLD.encode() + after + b"\n"
    save_rollout(path, data, "")
    assert rf.relink(OLD, new, apply=True).applied
    assert path.read_bytes() == data.replace(OLD.encode(), bytes(new))
    assert not rf.relink(OLD, new, apply=True).applied
