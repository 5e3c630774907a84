"""What a newcomer types, and what they are told."""

import re
import subprocess

import click
import pytest

import recover_fast
from recover_fast.cli import main
from tests.first_contact.test_overview import session
from tests.support import COMMAND, write


@pytest.mark.parametrize(
    ("typed", "told"),
    [
        ("serach", "recover-fast search"),
        ("restore", "recover-fast archive restore"),
        ("FIX", "recover-fast repair"),
        ("recover", "recover-fast salvage"),
        ("ls", "recover-fast list"),
        ("prune", "recover-fast archive prune"),
        ("archive exprot", "recover-fast archive export"),
        ("project ls", "recover-fast project status"),
        ("archive help", "recover-fast archive --help"),
        ("c7a63e0b", "recover-fast show c7a63e0b"),
        ("list --clint codex", "--client"),
        ("list --tool codex", "Did you mean --client?"),
        ("repair --dry-run", "without --apply"),
        ("list --client vscode", "Did you mean vscode-copilot?"),
        ("migrate abc --to codx", "Did you mean codex?"),
        ("show claud:abc", "Did you mean claude-code?"),
        ("check .", "is a folder"),
    ],
)
def test_a_guess_leads_to_the_right_words(cli, typed, told):
    assert told in cli.run(*typed.split(), code=2).stderr


@pytest.mark.parametrize("typed", ["fix", "--bogus"])
def test_a_guess_is_a_document_when_one_was_asked_for(cli, typed):
    assert cli.json(typed, code=2)["error"] == "usage"


@pytest.mark.parametrize(
    ("config", "meant"),
    [
        ("[limts]", "limits"),
        ("[limits]\nline-bytes = 3", "line_bytes"),
        ("[limits]\njson_dept = 3", "json_depth"),
        ('home = "/mnt"', "home under [paths]"),
    ],
)
def test_a_config_key_is_guessed(tmp_path, config, meant):
    with pytest.raises(recover_fast.RecoverFastError, match=re.escape(f"Did you mean {meant}")):
        recover_fast.Settings.load(config=write(tmp_path / "config.toml", config))


def test_a_pack_goes_through_a_pipe(cli, home, tmp_path):
    path = session(home, tmp_path, 1, text="Through the pipe")
    packed = cli.run("pack", path, "-", cwd=tmp_path).stdout
    assert "not a whole pack" in cli.run("unpack", "-", input=packed[:-30], code=2).stderr
    moved = cli.json("unpack", "-", "--to", "codex", input=packed)
    assert "Through the pipe" in cli.run("show", moved["output"]).stdout
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("command", ["migrate {} --output -", "archive init --output -"])
def test_nothing_is_ever_named_after_the_dash(home, tmp_path, command):
    arguments = command.format(session(home, tmp_path, 1)).split()
    subprocess.run([*COMMAND, *arguments], cwd=tmp_path, capture_output=True)
    assert list(tmp_path.iterdir()) == []


def test_the_api_takes_a_path_object_for_a_session(home, tmp_path):
    path = session(home, tmp_path, 1, tail=b'{"type":')
    assert not recover_fast.check(path).ok
    assert recover_fast.repair(path, apply=True).applied
    assert recover_fast.resume_command(path).cwd == str(tmp_path)


def test_a_bare_undo_passes_over_a_pack(cli, home, tmp_path):
    path = session(home, tmp_path, 1, tail=b'{"type":')
    damaged = path.read_bytes()
    assert "recover-fast resume" in cli.run("repair", path, "--apply").stdout
    cli.run("pack", path, tmp_path / "pack.json")
    cli.run("undo", "--apply")
    assert (path.read_bytes(), (tmp_path / "pack.json").exists()) == (damaged, True)


def test_relink_with_no_clue_offers_the_folders_that_are_gone(cli, home, tmp_path):
    session(home, home / "old", 1)
    assert f"relink {home / 'old'} {tmp_path}" in cli.run("relink", cwd=tmp_path).stdout


def test_the_first_screen_leads_to_every_cure(cli, home, tmp_path):
    session(home, tmp_path, 1)
    commands = set(re.findall(r"recover-fast (\w+)", cli.run().stdout))
    assert commands >= {"list", "search", "salvage", "files", "migrate", "scan"}


def helps(command, parent=None):
    context = click.Context(command, parent, command.name)
    yield command.get_help(context)
    for name in command.list_commands(context) if isinstance(command, click.Group) else ():
        yield from helps(command.get_command(context, name), context)


def test_help_keeps_to_the_glossary():
    others = r"(?<![-|(\w])(conversations|threads?|chats?|rollouts?|directories|the archive)\b"
    assert re.findall(others, " ".join(" ".join(helps(main)).lower().split())) == []
