"""What makes a file exact, and what takes that away."""

import shutil
import subprocess
import uuid

import pytest

from recover_fast import Filters, Settings, rebuild_files
from tests.rebuilding.agents import Claude, Codex
from tests.support import jsonl, write


@pytest.mark.parametrize(
    "command",
    [
        "cat > f.txt <<'EOF'\n  indented $HOME `date`\n\nEOF",
        "cat <<EOF > f.txt\ncosts \\$5\nEOF\necho done",
        "cat > f.txt <<-END\n\tone\n\t\ttwo\n\tEND",
        "mkdir -p d && cd d && echo 'a  b' \"c\" > ../f.txt",
        "printf '%s\\t100%%\\n' a b > f.txt; printf 'end' >> f.txt",
        "echo one | tee f.txt g.txt >/dev/null && echo two | tee -a f.txt",
        "echo one > g.txt && cp g.txt h.txt && cat g.txt h.txt > i.txt && mv i.txt f.txt",
        "mkdir d && echo one > d/f.txt && mv d/f.txt .",
        "rm -f f.txt; echo new >> f.txt",
        "echo one > f.txt && grep -c absent f.txt || true; echo x > f.txt",
    ],
)
def test_plain_shell_writes_are_exact(world, command):
    Claude(world).run(command)
    real = (world.project / "f.txt").read_bytes()
    shutil.rmtree(world.project)
    file = world.rebuilt()["f.txt"]
    assert (file.reason, file.content) == (None, real)


@pytest.mark.parametrize(("folder", "is_lost"), [("example.com", True), ("three.js", False)])
def test_a_folder_with_a_dot_in_its_name_is_not_given_as_an_exact_file(world, folder, is_lost):
    (world.project / folder).mkdir()
    Claude(world).run(f"echo one > index.js && cp index.js {folder}")
    if is_lost:
        shutil.rmtree(world.project)
    assert [path for path, file in world.rebuilt().items() if file.exact] == ["index.js"]


def test_an_unknown_command_is_named_until_the_file_is_seen_again(world):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    agent.write("b.py", "two\n")
    agent.run("perl -pi -e s/one/1/ a.py")
    agent.read("a.py")
    files = world.rebuilt()
    assert (files["a.py"].exact, files["a.py"].content) == (True, b"1\n")
    assert files["b.py"].reason == "may have been changed by `perl -pi -e s/one/1/ a.py`"
    assert files["b.py"].content == b"two\n"


@pytest.mark.parametrize(
    "command",
    [
        'echo > a.py "x"\r',
        "echo -e > a.py \\ ",
        "printf %s \\$\\\n 2> a.py",
        "cat > b.py <<EOF && cat > a.py <<EOF\nfirst\nEOF\nsecond\nEOF\n",
    ],
)
def test_a_script_that_the_parser_misreads_leaves_doubt(world, command):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    agent.run(command)
    world.project.rename(world.project.with_name("real"))
    assert not world.rebuilt()["a.py"].exact


def test_a_complaint_counts_after_output_with_no_line_end(world):
    agent = Claude(world)
    agent.write("src/a.py", "one\n")
    agent.run("echo -n 1; tee src/ <<EOF || true\ntext\nEOF\n")
    world.project.rename(world.project.with_name("real"))
    assert not any(file.exact for file in world.rebuilt().values() if file.path == "src")


@pytest.mark.parametrize(
    ("command", "name"),
    [
        ("cp missing a.py b.py |& cat", "b.py/a.py"),
        ("cp a.py b.py > a.py", "b.py"),
        ("cp a.py b.py > b.py", "b.py"),
        ("mv a.py b.py >> a.py", "a.py"),
        ("rm a.py > a.py", "a.py"),
        ("echo x | tee -a b.py > b.py", "b.py"),
        ("echo x >> a.py | true > a.py", "a.py"),
        ("rm a.py | cat a.py > b.py", "b.py"),
    ],
)
def test_a_command_that_gets_in_its_own_way_leaves_doubt(world, command, name):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    agent.run(command)
    assert name not in {file.path for file in world.rebuilt().values() if file.exact}


def test_the_reason_names_the_command_to_blame_not_the_start_of_its_script(world):
    agent = Claude(world)
    agent.run("cat > a.py <<'EOF'\none\nEOF\ncd . && perl -e 1 2>&1 | tail -5")
    agent.run("perl -e 2")
    assert world.rebuilt()["a.py"].reason == "may have been changed by `perl -e 1` or 1 later step"


@pytest.mark.parametrize(
    "command",
    [
        "ls -la && git status --short; git diff | head -20",
        "find . -name '*.py' | xargs -n 1 grep -c one",
        "find . -name '*.py' -exec wc -l {} +",
        "awk -F: 'NR>=1 {print $1}' a.py | sort | uniq -c",
        "sed -n '1,2p;5,9p' a.py",
        "timeout 5 tail a.py; env | wc -l; git --version",
        "git add a.py && git reset -q && git restore --staged a.py",
    ],
)
def test_looking_around_casts_no_doubt(world, command):
    write(world.project / "a.py", "old\n")
    world.commit()
    agent = Claude(world)
    agent.write("a.py", "one\n")
    agent.run(command)
    assert world.rebuilt()["a.py"].exact


def test_git_mv_is_followed(world):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    world.commit()
    agent.run("git mv a.py b.py")
    assert {n: (f.exact, f.content) for n, f in world.rebuilt().items()} == {
        "b.py": (True, b"one\n")
    }


def test_what_cat_showed_claude_code_corrects_the_text_but_may_lack_its_ends(world):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    agent.run("cat a.py")
    assert world.rebuilt()["a.py"].exact
    write(world.project / "a.py", "by hand\n")
    agent.run("cat a.py")
    file = world.rebuilt()["a.py"]
    assert (file.state, file.content) == ("doubtful", b"by hand\n")


def test_failed_and_refused_calls_change_nothing(world):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    agent.edit("a.py", "absent", "x")
    refusal = "The user doesn't want to proceed with this tool use."
    agent.answer(agent.call("Bash", command="make clean; rm a.py"), refusal, failed=True)
    agent.run("mv a.py no/such/folder.py")
    Codex(world).patch("*** Delete File: a.py", "apply_patch verification failed")
    assert {name: file.exact for name, file in world.rebuilt().items()} == {"a.py": True}


def test_a_rewind_undoes_no_edit_and_a_fork_repeats_none(world):
    agent = Claude(world)
    agent.write("log.txt", "one\n")
    before = agent.leaf
    agent.say("Add a line.")
    agent.run("echo two >> log.txt")
    agent.leaf = before
    agent.say("No, do something else.")
    agent.fork().run("echo three >> log.txt")
    file = world.rebuilt()["log.txt"]
    assert (file.exact, file.content) == (True, b"one\ntwo\nthree\n")


def test_pages_of_a_file_add_up(world):
    write(world.project / "a.py", "1\n2\n3\n4\n5\n")
    agent = Claude(world)
    agent.read("a.py", 1, 2)
    agent.edit("a.py", "2", "two\nmore")
    assert world.rebuilt()["a.py"].reason == "lines 4-7 were never seen"
    agent.read("a.py", 4, 10)
    file = world.rebuilt()["a.py"]
    assert (file.exact, file.content) == (True, b"1\ntwo\nmore\n3\n4\n5\n")


def test_a_read_that_disagrees_shows_an_unrecorded_change(world):
    agent = Claude(world)
    agent.write("a.py", "1\n2\n3\n")
    write(world.project / "a.py", "1\n2\n3\n4\n")
    agent.read("a.py", 1, 2)
    assert "something unrecorded" in world.rebuilt()["a.py"].reason


@pytest.mark.parametrize(
    "patches",
    [["-mine\n+MINE"], ["-one\n+1", "-1\n+one"]],
    ids=["does not fit Git's text", "is taken back"],
)
def test_what_a_bad_checkout_left_on_the_disk_confirms_nothing(world, patches):
    write(world.project / "a.py", "one\n")
    agent = Codex(world, world.commit())
    for patch in patches:
        agent.patch(f"*** Update File: a.py\n@@\n{patch}")
    file = world.rebuilt()["a.py"]
    assert (file.disk, file.state) == ("same", "doubtful")


@pytest.mark.parametrize(("first", "state"), [("1", "doubtful"), ("uncommitted", "partial")])
def test_git_completes_a_file_that_was_read_in_part_if_the_two_agree(world, first, state):
    write(world.project / "a.py", "1\n2\n3\n4\n5\n6\n")
    agent = Codex(world, world.commit())
    write(world.project / "a.py", f"{first}\n2\n3\n4\n5\n6\n")
    agent.run("sed -n '1,3p' a.py")
    agent.edit("a.py", "2", "two")
    world.shell("git checkout -q .")
    file = world.rebuilt()["a.py"]
    assert (file.state, file.content == b"1\ntwo\n3\n4\n5\n6\n") == (state, first == "1")


def test_a_patch_starts_from_git_but_uncommitted_work_cannot_be_ruled_out(world):
    write(world.project / "a.py", "one\ntwo\nthree\n")
    Codex(world, world.commit()).patch("*** Update File: a.py\n@@ one\n-two\n+2")
    file = world.rebuilt()["a.py"]
    assert (file.state, file.content) == ("doubtful", b"one\n2\nthree\n")
    write(world.project / "a.py", "one\n2\nthree\n")
    assert world.rebuilt()["a.py"].exact


@pytest.mark.parametrize(("status", "exact"), [("(clean)", True), (" M a.py", False)])
@pytest.mark.parametrize("look", [None, "part", "cat"])
def test_a_recorded_git_status_settles_it(world, status, exact, look):
    write(world.project / "a.py", "one\ntwo\n")
    commit = world.commit()[:7]
    agent = Claude(world)
    agent.say(
        "<system-reminder>This is the git status at the start of the conversation.\n\n"
        f"Status:\n{status}\n\nRecent commits:\n{commit} A\n</system-reminder>"
    )
    if look:
        agent.read("a.py", 1, 1) if look == "part" else agent.run("cat a.py")
    agent.run("echo three >> a.py")
    (world.project / "a.py").unlink()
    file = world.rebuilt()["a.py"]
    assert (file.exact, file.content) == (exact, b"one\ntwo\nthree\n")


def test_a_patch_can_add_move_and_delete(world):
    agent = Codex(world)
    agent.patch("*** Add File: a.py\n+one\n+two\n*** Add File: b.py\n+b")
    agent.patch("*** Update File: a.py\n*** Move to: c.py\n@@\n-one\n+1\n*** Delete File: b.py")
    assert {n: (f.exact, f.content) for n, f in world.rebuilt().items()} == {
        "c.py": (True, b"1\ntwo\n")
    }


def _no_result(agent):
    agent.call("Bash", command="echo x > a.py")


def _unknown_tool(agent):
    agent.answer(agent.call("mcp__files__write", target="a.py"))


def _lost_subagent(agent):
    agent.answer(agent.call("Agent", prompt="Tidy up."), details={"agentId": "a1b2"})


def _lost_session(agent):
    agent.world.tick()
    typed = {"display": "Rename it all.", "timestamp": int(agent.world.now.timestamp() * 1000)}
    place = {"project": str(agent.cwd), "sessionId": str(uuid.uuid4())}
    write(agent.world.home / ".claude/history.jsonl", jsonl(typed | place))


def _typed_command(agent):
    agent.say("<bash-input>git checkout .</bash-input>")


def _formatter(agent):
    path = str(agent.world.project / "a.py")
    agent.add("attachment", attachment={"type": "edited_text_file", "filename": path})


def _background(agent):
    agent.answer(agent.call("Bash", command="watch-and-format", run_in_background=True))
    agent.write("a.py", "later\n")


def _script_left_running(agent):
    codex = Codex(agent.world)
    call = {"call_id": "c1", "name": "exec", "input": "await tools.exec_command(watch)"}
    codex.add("response_item", type="custom_tool_call", **call)
    codex.add("response_item", type="custom_tool_call_output", call_id="c1", output="Running")
    codex.run("echo later > a.py")


def _two_at_once(agent):
    other = Claude(agent.world)
    call_id = other.call("Bash", command="echo other > a.py")
    agent.write("a.py", "mine\n")
    other.answer(call_id)


def _link(agent):
    agent.run("ln -s a.py b.py")
    agent.read("a.py")
    agent.write("b.py", "through the link\n")
    (agent.world.project / "b.py").unlink()


def _from_elsewhere(agent):
    elsewhere = agent.world.project.with_name("other")
    elsewhere.mkdir()
    Claude(agent.world, cwd=elsewhere).run("perl -pi -e s/one/1/ ../shop/a.py")


def _from_above(agent):
    Claude(agent.world, cwd=agent.world.project.parent).run("sed -i s/one/1/ shop/a.py")


def _endless_growth(agent):
    doubling = "; ".join(["cat a.py a.py > b.py; cat b.py b.py > a.py"] * 40)
    agent.answer(agent.call("Bash", command=doubling))


@pytest.mark.parametrize(
    "happening",
    [
        *(_no_result, _unknown_tool, _lost_subagent, _typed_command, _formatter, _background),
        _lost_session,
        *(_two_at_once, _link, _from_elsewhere, _from_above, _script_left_running, _endless_growth),
    ],
)
def test_what_cannot_be_followed_takes_exact_away(world, happening):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    assert world.rebuilt()["a.py"].exact
    happening(agent)
    assert world.rebuilt()["a.py"].state == "doubtful"


def test_a_lost_session_casts_no_doubt_on_what_came_after_it(world):
    agent = Claude(world)
    _lost_session(agent)
    agent.write("a.py", "one\n")
    assert world.rebuilt()["a.py"].exact


def test_history_has_what_a_session_elsewhere_wrote(world, cli):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    Claude(world, cwd=world.project.with_name("other")).write("a.py", "two more\n")
    agent.run("perl -e 1")
    versions = cli.json("files", "--history", "a.py", *world.save())["versions"]
    assert [version["bytes"] for version in versions] == [4, 9, 9]


def test_no_version_is_exact_while_something_runs_in_the_background(world, cli):
    _background(Claude(world))
    versions = cli.json("files", "--history", "a.py", *world.save())["versions"]
    assert [version["exact"] for version in versions] == [False]


def test_a_lost_record_counts_at_a_time_before_its_session_ended(world, cli):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    before, at = len(agent.records), world.tick()
    agent.say("Much later.")
    options = world.save()
    write(agent.path, jsonl(*agent.records[:before]) + b"{lost\n" + jsonl(*agent.records[before:]))
    assert not cli.json("files", "--at", at, *options)["files"][0]["exact"]


def test_work_on_another_project_casts_no_doubt(world):
    Claude(world).write("a.py", "one\n")
    elsewhere = world.project.with_name("shop-two")
    elsewhere.mkdir()
    stranger = Claude(world, cwd=elsewhere)
    stranger.run("ls ../shop")
    stranger.run("perl -e 1 ../shop-two/shop")
    assert world.rebuilt()["a.py"].exact


@pytest.mark.parametrize(("tail", "exact"), [(b'{"type":"us', True), (b"\0\0{lost\n{}\n", False)])
def test_a_lost_record_may_have_been_an_edit_but_a_torn_tail_was_not(world, cli, tail, exact):
    agent = Claude(world)
    agent.write("a.py", "one\n")
    options = world.save()
    write(agent.path, jsonl(*agent.records) + tail)
    assert cli.json("files", *options)["files"][0]["exact"] is exact


def test_texts_that_wait_on_the_disk_come_back_whole(world, monkeypatch):
    monkeypatch.setattr("recover_fast.rebuilding.spool._KEPT_IN_MEMORY", 0)
    monkeypatch.setattr("recover_fast.rebuilding.replay._UNPACKED_FILES", 0)
    agent = Claude(world)
    agent.write("a.py", "é\n1\n")
    agent.write("empty.py", "")
    agent.edit("a.py", "1", "2")
    agent.run("cp a.py b.py; echo 3 >> b.py")
    found = {name: file.content.decode() for name, file in world.rebuilt().items() if file.exact}
    assert found == {"a.py": "é\n2\n", "b.py": "é\n2\n3\n", "empty.py": ""}


def test_a_repository_in_which_git_hangs_is_asked_only_once(world, monkeypatch):
    write(world.project / "a.py", "one\n")
    world.commit()
    world.shell("rm .git/HEAD; mkfifo .git/HEAD")
    agent = Claude(world)
    agent.read("a.py")
    agent.run("echo x >> b.py; echo x >> c.py")
    (world.project / "a.py").unlink()
    world.save()
    config = write(world.home / "c.toml", "[recovery_limits]\ngit_seconds = 1\n")
    runs, popen = [], subprocess.Popen
    monkeypatch.setattr(subprocess, "Popen", lambda *a, **k: runs.append(a) or popen(*a, **k))
    settings = Settings.load(home=world.home, config=config)
    found = rebuild_files(Filters(project=world.project), settings=settings)
    assert (len(runs), found.files[0].content) == (1, b"one\n")
