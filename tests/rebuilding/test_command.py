"""The `files` command, as a person uses it."""

import shlex
import shutil

from tests.rebuilding.agents import Claude, Codex
from tests.recovery.terminal import on_terminal
from tests.support import unchanged, write


def suggested(output, option):
    line = next(line for line in output.splitlines() if "recover-fast " in line and option in line)
    return shlex.split(line)[1:]


def test_the_suggested_command_brings_a_lost_folder_back(world, cli, tmp_path):
    Claude(world).write("src/a b.py", "one\n")
    options = world.save()
    shutil.rmtree(world.project)
    with unchanged(world.home):
        listing = cli.run("files", *options).stdout
        cli.run(*suggested(listing, "--output"), cwd=tmp_path)
    assert (tmp_path / "rebuilt/src/a b.py").read_text() == "one\n"
    refusal = cli.json("files", *options, "--output", tmp_path / "rebuilt", code=2)
    assert refusal["error"] == "output_exists"
    listing = cli.run("files", *options, cwd=tmp_path).stdout
    assert "Wrote 1 file" in cli.run(*suggested(listing, "--output"), cwd=tmp_path).stdout


def test_a_file_can_be_named_in_full_and_a_glob_that_fits_none_says_so(world, cli):
    Claude(world).write("src/a.py", "one\n")
    options = world.save()
    assert len(cli.json("files", world.project / "src/a.py", *options)["files"]) == 1
    assert "No file that fits *.rs" in cli.run("files", "*.rs", *options).stdout


def test_a_terminal_gets_each_reason_once_below_the_table(world):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    agent.write("b.py", "two\n")
    agent.run("perl -e 1")
    lines = on_terminal("files", *world.save())
    assert [line.split()[-1] for line in lines[1:3]] == ["[1]", "[1]"]
    assert lines.count("  [1] may have been changed by `perl -e 1`") == 1


def test_files_that_an_agent_deleted_are_offered(world, cli, tmp_path):
    agent = Claude(world)
    agent.write("src/a.py", "one\n")
    agent.run("rm -rf src")
    listing = cli.run("files", *world.save()).stdout
    again = [*suggested(listing, "--deleted"), "--output", tmp_path / "out"]
    (file,) = cli.json(*again)["files"]
    assert (file["exact"], file["reason"]) == (False, "deleted by `rm -rf src`")
    assert (tmp_path / "out/src/a.py").read_text() == "one\n"


def test_history_leads_to_the_version_before_a_bad_checkout(world, cli, tmp_path):
    write(world.project / "a.py", "old\n")
    world.commit()
    agent = Claude(world)
    agent.write("a.py", "new\n")
    agent.run("git checkout -q .")
    options = world.save()
    versions = cli.json("files", "--history", "a.py", *options)["versions"]
    assert [(v["exact"], v["cause"]) for v in versions] == [
        (True, "the tool Write"),
        (False, "`git checkout -q .`"),
    ]
    listing = cli.run("files", "--history", "a.py", *options).stdout
    assert "1 exact" in cli.run(*suggested(listing, "--at"), cwd=tmp_path).stdout
    assert (tmp_path / "rebuilt/a.py").read_text() == "new\n"


def test_it_says_how_each_file_differs_from_the_disk(world, cli):
    agent = Claude(world)
    for name in ("same.py", "other.py", "gone.py", "notes.md"):
        agent.write(name, "one\ntwo\x1b[2J\n")
    write(world.project / "other.py", "one\n")
    (world.project / "gone.py").unlink()
    world.save()
    options = ("files", "*.py", "--home", world.home)
    files = cli.json(*options, cwd=world.project)["files"]
    assert {file["path"]: (file["disk"], file["lines_added"]) for file in files} == {
        "gone.py": ("missing", 0),
        "other.py": ("differs", 1),
        "same.py": ("same", 0),
    }
    diff = cli.run(*options, "--diff", cwd=world.project).stdout
    assert "--- a/other.py\n+++ b/other.py\n@@ -1 +1,2 @@\n one\n+two" in diff
    assert "\x1b" not in diff


def test_one_clients_files_are_as_it_left_them(world, cli):
    Claude(world).write("a.py", "one\n")
    codex = Codex(world)
    codex.run("echo two >> a.py; echo b > b.py")
    (file,) = cli.json("files", "--client", "claude", *world.save())["files"]
    assert (file["path"], file["bytes"]) == ("a.py", 4)


def test_nothing_is_written_outside_the_new_folder_and_nothing_is_run(world, cli, tmp_path):
    agent, outside = Claude(world), tmp_path / "outside.txt"
    names = ("../../outside.txt", str(outside), "a/../../up.txt", ".git/config", "nul\0", "x" * 300)
    for name in (*names, "fine.txt", "fine.txt/under.txt"):
        agent.answer(agent.call("Write", file_path=name, content="text"))
    agent.answer(agent.call("Bash", command=f"echo $(touch {outside}) > /dev/null"))
    options = world.save()
    before = set(tmp_path.rglob("*"))
    answer = cli.json("files", *options, "--output", tmp_path / "out", code=1)
    assert set(tmp_path.rglob("*")) - before == {tmp_path / "out", tmp_path / "out/fine.txt"}
    assert sum(bool(file["error"]) for file in answer["files"]) == 3


def test_with_no_sessions_it_says_what_to_do(world, cli, tmp_path):
    done = cli.run("files", *world.save(), "--output", tmp_path / "out", code=1)
    assert "No session ran in" in done.stdout
    assert not (tmp_path / "out").exists()


def test_a_script_is_executable_again_where_git_or_the_disk_says_so(world, cli, tmp_path):
    agent = Claude(world)
    for name in ("lost.sh", "plain.txt"):
        agent.write(name, "one\n")
    (world.project / "lost.sh").chmod(0o755)
    world.commit()
    agent.write("new.sh", "two\n")
    (world.project / "new.sh").chmod(0o755)
    (world.project / "lost.sh").unlink()
    cli.run("files", *world.save(), "--output", tmp_path / "out")
    modes = {path.name: path.stat().st_mode & 0o777 for path in (tmp_path / "out").iterdir()}
    assert modes == {"lost.sh": 0o700, "new.sh": 0o700, "plain.txt": 0o600}
