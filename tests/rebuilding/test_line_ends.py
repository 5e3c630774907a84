"""Clients hide CRLF. Evidence that decides gives the right bytes, and a mere sign gives doubt."""

import shutil

import pytest

from recover_fast.system.git import Git
from recover_fast.system.limits import RecoveryLimits
from tests.rebuilding.agents import Claude, Codex
from tests.support import write

CRLF, LF = b"one\r\n2\r\n3\r\n", b"one\n2\n3\n"


def edited_and_lost(world, agent, name="a.py"):
    agent.read(name)
    agent.edit(name, "two", "2\n3", keeps_original=True)
    (world.project / name).unlink()


@pytest.mark.parametrize("ends", ["\r\n", "\n"], ids=["crlf", "lf"])
@pytest.mark.parametrize("name", ["a.py", "a.bat"])
@pytest.mark.parametrize(
    "witness", ["backup", "disk", "older on disk", "git", "ls -la", "ls -l NAME", "wc -c NAME"]
)
def test_another_version_or_a_size_decides(world, witness, name, ends):
    original = f"one{ends}two{ends}"
    write(world.project / name, original)
    agent = Claude(world)
    if witness == "git":
        world.commit()
    elif witness == "backup":
        agent.back_up(name)
    elif "disk" not in witness:
        agent.run(witness.replace("NAME", name))
    edited_and_lost(world, agent, name)
    expected = CRLF if "\r" in ends else LF
    if "disk" in witness:
        write(world.project / name, expected if witness == "disk" else original)
    file = world.rebuilt()[name]
    assert (file.exact, file.content, file.line_ends_assumed) == (True, expected, False)


@pytest.mark.parametrize(
    "setting",
    [
        "echo '*.py eol=crlf' > .gitattributes",
        "git config core.autocrlf true",
        "git config --global core.autocrlf true",
        "git config core.eol crlf; echo '* text' > .gitattributes",
    ],
)
def test_gits_lf_is_doubted_where_a_checkout_gives_crlf(world, setting):
    write(world.project / "a.py", "one\r\ntwo\r\n")
    world.shell(f"git init -q .; {setting}")
    world.commit()
    edited_and_lost(world, Claude(world))
    file = world.rebuilt()["a.py"]
    assert (file.exact, file.content) == (False, CRLF)
    assert "Git is set" in file.reason


@pytest.mark.parametrize("sign", ["written", "on disk", "attributes", "name", "size", None])
def test_lf_is_assumed_only_with_no_sign_of_crlf(world, cli, sign):
    name = "run.cmd" if sign == "name" else "a.py"
    write(world.project / name, "one\r\ntwo\n")
    agent = Claude(world)
    agent.write("data.csv", "x\r\n")
    if sign == "written":
        agent.write("lib/b.js", "x\r\n")
    elif sign == "attributes":
        agent.write(".gitattributes", "*.py text eol=crlf\n")
    elif sign == "size":
        agent.run("wc a.py")
    edited_and_lost(world, agent, name)
    shutil.rmtree(world.project)
    if sign == "on disk":
        write(world.project / "b.js", "x\r\n")
    assert world.rebuilt()[name].exact == (sign is None)
    for view in ((), ("--diff",)):
        assert ("LF is assumed" in cli.run("files", name, *view, *world.save()).stdout) == (
            not sign
        )
    versions = cli.json("files", "--history", name, *world.save())["versions"]
    assert versions[-1]["exact"] == (sign is None)


def test_a_backups_crlf_is_remembered_through_later_reads(world):
    write(world.project / "a.py", "one\r\n")
    agent = Claude(world)
    agent.back_up("a.py")
    write(world.project / "a.py", CRLF)
    for _ in range(2):
        agent.run("make")
        agent.read("a.py")
    (world.project / "a.py").unlink()
    file = world.rebuilt()["a.py"]
    assert (file.exact, file.content) == (False, CRLF)


def test_a_moved_file_has_the_line_ends_of_its_old_name(world):
    write(world.project / "a.py", CRLF)
    world.commit()
    agent = Claude(world)
    agent.read("a.py")
    agent.run("mv a.py b.py")
    (world.project / "b.py").unlink()
    file = world.rebuilt()["b.py"]
    assert (file.exact, file.content) == (True, CRLF)


def test_a_tool_that_may_not_keep_crlf_leaves_doubt(world):
    write(world.project / "a.py", "one\r\ntwo\r\n")
    world.commit()
    Claude(world).read("a.py")
    Codex(world).patch("*** Update File: a.py\n@@\n-two\n+2\n+3")
    assert not world.rebuilt()["a.py"].exact


def test_git_answers_for_more_names_than_fit_in_a_pipe(world):
    write(world.project / ".gitattributes", "*.py eol=crlf\n")
    world.commit()
    names = [f"{'folder/' * 10}{number}.py" for number in range(3_000)]
    found = Git(RecoveryLimits()).attributes(str(world.project), ["eol"], names)
    assert found == {name: {"eol": "crlf"} for name in names}
