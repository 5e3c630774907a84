"""A vault that may hold a session's only copy is never forgotten."""

import shutil

import pytest

import recover_fast
from tests.archiving.homes import VAULT, age, files_in, flip, old_session, packs
from tests.finding.transcripts import new_id
from tests.slimming.sessions import CodexThread
from tests.support import FIXTURES, write

KNOWN = ".local/state/recover-fast/vaults.jsonl"


def listed(cli, *options):
    return sorted(session["id"] for session in cli.json("list", *options)["sessions"])


def test_sessions_pruned_into_two_vaults_are_found_and_restored_by_plain_commands(
    cli, home, tmp_path
):
    originals = {}
    for number in (1, 2):
        path = old_session(home, number, f"Topic number{number}.")
        originals[path] = path.read_bytes()
        cli.run("archive", "run", "--apply", "--vault", tmp_path / str(number))
        assert not path.exists()
    assert listed(cli) == sorted([new_id(1), new_id(2)])
    assert listed(cli, "--vault", tmp_path / "2") == [new_id(2)]
    assert listed(cli, "--home", tmp_path) == []
    assert [hit["session_id"] for hit in cli.json("search", "number1")["hits"]] == [new_id(1)]
    assert cli.json("show", new_id(2))["events"][0]["text"] == "Topic number2."
    assert len(cli.json("salvage")["archived"]) == 2
    assert str(tmp_path / "1") in cli.run("archive", "verify", code=2).stderr
    assert cli.json("archive", "restore", "--all", "--output", tmp_path / "new")["restored"] == 2
    cli.run("archive", "restore", "--all", "--apply")
    assert {path: path.read_bytes() for path in originals} == originals


def test_the_latest_copy_is_the_one_that_is_shown_and_restored(cli, home, tmp_path):
    path = old_session(home, 1, "First.")
    cli.run("archive", "export", "--apply")
    path = old_session(home, 1, "First.", "A reply.", "Second.")
    latest = path.read_bytes()
    cli.run("archive", "run", "--apply", "--vault", tmp_path / "later")
    assert cli.json("show", new_id(1))["events"][-1]["text"] == "Second."
    cli.run("archive", "restore", new_id(1), "--apply")
    assert path.read_bytes() == latest


def test_a_fork_brings_its_base_at_its_latest_from_another_vault(cli, home, tmp_path):
    thread = CodexThread(1).work(1)
    base, fork = thread.save(home), (forked := CodexThread(2, thread)).save(home)
    cli.run("archive", "export", "--apply")
    fork.unlink()
    latest = thread.work(1).save(home).read_bytes()
    cli.run("archive", "export", "--apply", "--vault", tmp_path / "later")
    base.unlink()
    cli.run("archive", "restore", forked.id, "--apply")
    assert fork.exists()
    assert base.read_bytes() == latest


def test_a_side_file_that_only_the_second_vault_has_is_restored(cli, home, tmp_path):
    path = old_session(home)
    cli.run("archive", "export", "--apply")
    output = write(path.with_suffix("") / "tool-results/large.txt", "The only copy.")
    old_session(home)
    cli.run("archive", "run", "--apply", "--vault", tmp_path / "later")
    assert not output.exists()
    cli.run("archive", "restore", new_id(1), "--apply")
    assert output.read_text() == "The only copy."


def test_the_side_files_of_every_vault_are_restored(cli, home, tmp_path):
    originals = {}
    for name, texts in (("early", ["First."]), ("late", ["First.", "A reply."])):
        path = old_session(home, 1, *texts)
        write(path.with_suffix("") / f"tool-results/{name}.txt", f"Only in the {name} vault.")
        write(path.with_suffix("") / "tool-results/both.txt", name)
        write(home / f".claude/file-history/{new_id(1)}/{name}@v1", name)
        age(home)
        originals |= files_in(home)
        cli.run("archive", "run", "--apply", "--vault", tmp_path / name)
        assert not files_in(home)
    cli.run("archive", "restore", new_id(1), "--output", tmp_path / "new")
    assert files_in(tmp_path / "new") == originals
    cli.run("archive", "restore", new_id(1), "--apply")
    assert files_in(home) == originals


def test_a_rollout_that_moved_between_two_vaults_is_restored_once(cli, home, tmp_path):
    thread = CodexThread(1).work(1)
    path = thread.save(home)
    cli.run("archive", "export", "--apply")
    moved = write(
        home / ".codex/archived_sessions" / path.name, thread.work(1).save(home).read_text()
    )
    path.unlink()
    cli.run("archive", "export", "--apply", "--vault", tmp_path / "later")
    cli.run("archive", "restore", thread.id, "--output", tmp_path / "new")
    assert list((tmp_path / "new").rglob("rollout-*")) == [
        tmp_path / "new" / moved.relative_to(home)
    ]


def test_a_vault_that_is_away_is_named_and_comes_back(cli, home, tmp_path):
    old_session(home)
    vault = tmp_path / "disk"
    cli.run("archive", "run", "--apply", "--vault", vault)
    away = vault.rename(tmp_path / "away")
    assert f"The vault {vault} is not there" in cli.run("list").stderr
    away.rename(vault)
    assert listed(cli) == [new_id(1)]


def test_a_stored_list_is_read_even_with_a_torn_line(cli, home, tmp_path):
    vault = shutil.copytree(FIXTURES / "vault-1", tmp_path / "vault")
    sample = (FIXTURES / "vaults-1.jsonl").read_text().replace("/mnt/backup/sessions", str(vault))
    write(home / KNOWN, f'\ufeff{sample}\r\n{{"format": 1, "vau')
    assert new_id(1) in listed(cli)


def test_a_session_restored_from_a_backup_is_not_said_to_be_at_risk(cli, home, tmp_path):
    old_session(tmp_path)
    exported = cli.run("archive", "export", "--home", tmp_path, "--apply").stdout
    assert "prune" not in exported
    cli.run("archive", "restore", new_id(1), "--apply")

    def findings():
        return [each["code"] for each in cli.json("check", new_id(1))["sessions"][0]["findings"]]

    assert "clean-up" not in findings()
    old_session(home, 1, "Something else.")
    assert "clean-up" in findings()


def flip_a_byte(vault):
    for pack in (vault / "store").glob("*.pack"):
        flip(pack, pack.stat().st_size - 20)


def lose_the_packs(vault):
    for pack in (vault / "store").glob("*.pack"):
        pack.unlink()


def spoil_the_store(vault):
    shutil.rmtree(vault / "store")
    write(vault / "store", "Not a folder.")


@pytest.mark.parametrize("harm", [flip_a_byte, lose_the_packs, spoil_the_store, shutil.rmtree])
@pytest.mark.parametrize("harmed", ["first", "second"])
def test_a_session_that_one_vault_has_whole_is_read_and_restored(cli, home, tmp_path, harm, harmed):
    original = (path := old_session(home)).read_bytes()
    cli.run("archive", "export", "--apply", "--vault", tmp_path / "first")
    cli.run("archive", "run", "--apply", "--vault", tmp_path / "second")
    harm(tmp_path / harmed)
    shown = cli.run("show", new_id(1))
    assert "Fix the cart." in shown.stdout
    assert "Done." in shown.stdout
    assert [hit["session_id"] for hit in cli.json("search", "cart")["hits"]] == [new_id(1)]
    restored = cli.run("archive", "restore", new_id(1), "--apply")
    assert path.read_bytes() == original
    if harmed == "first" and harm is not shutil.rmtree:
        for run in (shown, restored):
            assert f"The vault {tmp_path / harmed} is damaged" in run.stderr


def test_damage_late_in_a_long_file_is_made_up_for_by_the_other_vault(cli, home, tmp_path):
    texts = [f"{number:03} " * 250_000 for number in range(20)]  # More than one piece of a read.
    old_session(home, 1, *texts)
    cli.run("archive", "export", "--apply")
    before = packs(home)
    original = (path := old_session(home, 1, *texts, "The last word.")).read_bytes()
    cli.run("archive", "export", "--apply")
    cli.run("archive", "run", "--apply", "--vault", tmp_path / "second")
    (last,) = set(packs(home)) - set(before)
    flip(last, last.stat().st_size - 20)
    assert b"".join(recover_fast.open_session(new_id(1)).raw()) == original
    cli.run("archive", "restore", new_id(1), "--apply")
    assert path.read_bytes() == original


def test_a_session_that_no_vault_has_whole_is_a_failure(cli, home, tmp_path):
    old_session(home, 1, "First.")
    cli.run("archive", "export", "--apply", "--vault", tmp_path / "earlier")
    old_session(home, 1, "First.", "A reply.")
    cli.run("archive", "run", "--apply")
    flip_a_byte(home / VAULT)
    assert "is damaged or missing" in cli.run("show", new_id(1), code=1).stderr
    assert "First." in cli.run("show", new_id(1), "--vault", tmp_path / "earlier").stdout


def test_a_session_is_read_after_the_disk_that_listed_it_has_gone(cli, home, tmp_path):
    original = old_session(home).read_bytes()
    cli.run("archive", "export", "--apply", "--vault", tmp_path / "disk")
    cli.run("archive", "run", "--apply", "--vault", tmp_path / "second")
    opened = recover_fast.open_session(new_id(1))
    (tmp_path / "disk").rename(tmp_path / "away")
    assert b"".join(opened.raw()) == original


def test_a_fork_is_shown_with_the_base_that_only_another_vault_has(cli, home, tmp_path):
    thread = CodexThread(1).work(1)
    base, fork = thread.save(home), (forked := CodexThread(2, thread).work(1)).save(home)
    whole = cli.json("show", forked.id)["events"]
    aside = fork.rename(tmp_path / fork.name)
    cli.run("archive", "export", "--apply")
    base.unlink()
    aside.rename(fork)
    cli.run("archive", "export", "--apply", "--vault", tmp_path / "later")
    fork.unlink()
    assert cli.json("show", forked.id)["events"] == whole


@pytest.mark.parametrize(
    ("command", "code"),
    [(["show"], 1), (["show", "--raw"], 1), (["migrate", "--to", "codex"], 2), (["handoff"], 2)],
)
def test_damage_is_the_only_reason_given_for_an_unreadable_session(cli, home, command, code):
    old_session(home)
    cli.run("archive", "run", "--apply")
    flip_a_byte(home / VAULT)
    said = cli.run(*command, new_id(1), code=code).stderr
    assert "is damaged or missing" in said
    assert "No such file" not in said


@pytest.mark.parametrize(
    ("command", "advice"),
    [
        (["migrate", new_id(1), "--to", "codex"], "archive verify"),
        (["handoff", new_id(1)], "archive verify"),
        (["show", new_id(1), "--compact"], "archive verify"),
        (["undo", "--apply"], "archive restore"),
    ],
)
def test_a_refusal_over_a_damaged_vault_names_a_command_that_helps(cli, home, command, advice):
    old_session(home)
    cli.run("archive", "run", "--apply")
    flip_a_byte(home / VAULT)
    assert f"`recover-fast {advice}`" in cli.run(*command, code=2).stderr
