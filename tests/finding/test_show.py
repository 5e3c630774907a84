import json
import os
import pty
import stat
import subprocess

import pytest

import recover_fast
from tests.finding.transcripts import (
    call,
    chat,
    claude_session,
    codex_session,
    new_id,
    result,
    said,
)
from tests.support import COMMAND, SHARED, copy_sample, needs_samples, write

ID = new_id(1)
KEY = "sk-ant-api03-abcdefghijklmnop"


def texts(session=ID, branch=None, kinds=("user", "assistant")):
    return [e.text for e in recover_fast.open_session(session).events(branch) if e.kind in kinds]


def test_a_session_is_named_by_any_start_or_end_its_client_or_its_path(home):
    path = claude_session(home, 1, chat("Hello"))
    for reference in (ID, ID[:4].upper(), ID[-5:], f"claude:{ID[:6]}", path):
        assert texts(reference) == ["Hello"]
    for reference in (ID[4:12], f"codex:{ID}", ""):
        with pytest.raises(recover_fast.RecoverFastError, match="No session"):
            texts(reference)


def test_rewound_turns_are_left_out_and_each_branch_can_be_read(home, cli):
    records = [
        *chat("a", "b", "c", "d"),
        said(5, "user", "e", parent=2),
        said(6, "user", "f", parent=2),
    ]
    claude_session(home, 1, records)
    assert [texts(branch=n) for n in (None, 1, 2)] == [list("abf"), list("abe"), list("abcd")]
    branches = cli.json("show", ID, "--tree")["branches"]
    assert [(branch["number"], branch["text"]) for branch in branches] == [(1, "e"), (2, "c")]
    assert cli.json("show", ID, "--branch", "3", code=2)["error"] == "branch_not_found"


def test_the_leaf_that_the_client_noted_wins_over_a_later_branch(home):
    noted = {"type": "last-prompt", "leafUuid": "u3"}
    claude_session(home, 1, [*chat("a", "b", "c"), noted, said(4, "user", "d", parent=2)])
    assert texts() == list("abc")


def test_what_the_client_adds_to_a_prompt_is_told_apart(home):
    reminder = "<system-reminder>Be brief.</system-reminder>"
    command = "<command-name>/model</command-name>"
    records = [
        said(n, "user", text) for n, text in enumerate([command, f"<div> why?\n{reminder}"], 1)
    ]
    claude_session(home, 1, records)
    assert (texts(), texts(kinds=["system"])) == (["<div> why?"], [command, reminder])


@needs_samples
@pytest.mark.parametrize(
    ("case", "messages"), [("03", 4), ("05", 6), ("09", 2), ("10", 6), ("12", 4), ("13", 2)]
)
def test_a_damaged_session_shows_all_that_was_said_once(case, messages):
    (path,) = SHARED.glob(f"damage/{case}-*/*.jsonl")
    assert len(texts(path)) == messages


def test_a_saved_output_is_read_from_inside_the_project_folder_only(home, tmp_path):
    def preview(place):
        return f"<persisted-output>\nFull output saved to: {place}\n\nPreview"

    secret = write(tmp_path / "secret", "private")
    places = [f"/old/home/{ID}/tool-results/{name}" for name in ("a.txt", "link.txt")]
    places += [secret, "/x/../tool-results/a.txt"]
    records = [said(n, "user", result("t", preview(place))) for n, place in enumerate(places, 1)]
    outputs = claude_session(home, 1, records).with_suffix("") / "tool-results"
    write(outputs / "a.txt", "the whole output")
    write(outputs.parents[2] / "tool-results/a.txt", "outside")
    (outputs / "link.txt").symlink_to(secret)
    assert texts(kinds=["tool_result"]) == ["the whole output", *map(preview, places[1:])]
    assert [hit.snippet for hit in recover_fast.search("whole output")] == ["the whole output"]


def test_a_fork_reads_through_a_chain_of_bases_and_names_a_missing_one(home):
    def base(number, end):
        return {"history_base": {"thread_id": new_id(number), "end_ordinal_exclusive": end}}

    first = codex_session(home, new_id(3), "a", "b", "not inherited")
    codex_session(home, new_id(2), "c", "d", "nor this", header=base(3, 4), first_ordinal=4)
    codex_session(home, ID, "e", header=base(2, 8), first_ordinal=8)
    assert texts() == list("abcde")
    first.unlink()
    opened = recover_fast.open_session(ID)
    assert [event.text for event in opened.events()] == list("cde")
    assert "earlier history is missing" in opened.warnings[0]
    codex_session(home, new_id(3), "a", header=base(1, 99))
    assert texts() == list("acde")


@needs_samples
def test_the_tree_has_nested_subagents_and_unmarked_forks(home, cli):
    copy_sample("corpus/claude-code/2.1.358", home / ".claude")
    copy_sample("corpus/codex/0.177.4", home / ".codex")

    def tree(reference, digits=slice(8)):
        rows = cli.json("show", reference, "--tree")["tree"]
        return [(row["depth"], row["relation"], row["session"]["id"][digits]) for row in rows]

    assert tree("a152bbba") == [
        (0, "root", "99a0044d"),
        (1, "subagent", "a340278b"),
        (2, "subagent", "a152bbba"),
        (1, "subagent", "a0f43609"),
    ]
    assert tree("34aab9a5") == [(0, "root", "506ec77e"), (1, "fork", "34aab9a5")]
    codex = [(0, "root", "cd57"), (1, "subagent", "cdbe"), (2, "subagent", "ce0e")]
    assert tree("01a2d54e-cd57", slice(9, 13)) == codex


@pytest.fixture
def working(home):
    output = "first line\n" + "filler\n" * 50 + "last line"
    hostile = "<script>x</script>\n```\n![](http://x/)\x1b[2J"
    steps = chat(hostile, call("t", command="ls", env={"password": "hunter2"}), result("t", output))
    return claude_session(home, 1, [*steps, said(4, "assistant", f"Use\n{KEY}"), {"type": "novel"}])


def test_tool_calls_are_folded_unless_asked_for(working, cli):
    folded, full = cli.run("show", ID).stdout, cli.run("show", ID, "--full").stdout
    assert "▸ Bash ls" in folded
    assert "(52 lines) first line" in folded
    assert ("last line" in folded, "last line" in full) == (False, True)
    assert "\x1b" not in folded + full


def test_json_has_the_events_and_counts_unknown_records(working, cli):
    document = cli.json("show", ID)
    assert [(e["kind"], e["tool"], e["call_id"], e["failed"]) for e in document["events"]] == [
        ("user", None, None, False),
        ("tool_call", "Bash", "t", False),
        ("tool_result", "Bash", "t", False),
        ("assistant", None, None, False),
    ]
    assert document["events"][0]["time"] == "2026-03-01T10:00:01Z"
    assert document["unknown_records"] == {"novel": 1}


def test_markdown_keeps_transcript_text_as_text_in_a_new_private_file(working, tmp_path, cli):
    from markdown_it import MarkdownIt

    page = tmp_path / "page.md"
    cli.run("show", ID, "--output", page)
    html = MarkdownIt().render(page.read_text())
    assert "&lt;script&gt;" in html
    assert "last line" in html
    assert not any(markup in html for markup in ("<script", "<img", "\x1b"))
    assert stat.S_IMODE(page.stat().st_mode) == 0o600
    assert "already exists" in cli.run("show", ID, "--output", page, code=2).stderr


def test_raw_gives_the_records_as_they_are(working, cli):
    assert cli.run("show", ID, "--raw").stdout == working.read_text()


@pytest.mark.parametrize("form", ["--full", "--json", "--raw"])
def test_redact_masks_secrets_in_every_form(form, working, cli):
    plain, masked = (cli.run("show", ID, form, *more).stdout for more in ([], ["--redact"]))
    assert all(secret in plain and secret not in masked for secret in (KEY, "hunter2"))
    assert "last line" in masked
    if form == "--raw":
        assert len([json.loads(line) for line in masked.splitlines()]) == 5


def test_a_closed_pipe_ends_it_quietly(home):
    claude_session(home, 1, chat(*["word " * 200] * 2000))
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "show", ID], **pipes) as process:
        process.stdout.read(10)
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", 0)


@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_the_pager_and_colours_unless_told_not_to(no_color, working, tmp_path):
    paged = tmp_path / "paged"
    pager = write(tmp_path / "pager", f"#!/bin/sh\ncat > {paged}\n")
    pager.chmod(0o700)
    environment = {**os.environ, "PAGER": str(pager), "NO_COLOR": no_color, "TERM": "xterm"}
    ends = pty.openpty()
    subprocess.run(
        [*COMMAND, "show", ID], stdin=ends[1], stdout=ends[1], env=environment, check=True
    )
    for end in ends:
        os.close(end)
    assert "first line" in paged.read_text()
    assert ("\x1b[" in paged.read_text()) == (not no_color)


def test_a_folder_that_links_to_another_name_is_read_as_the_clients_own(home, tmp_path):
    (tmp_path / "big-disk").mkdir()
    (home / ".codex").mkdir()
    (home / ".codex/sessions").symlink_to(tmp_path / "big-disk")
    base = codex_session(home, new_id(2), "a", "b")
    write(base.parent.with_name("04") / base.name, base.read_bytes())
    base.unlink()
    header = {"history_base": {"thread_id": new_id(2), "end_ordinal_exclusive": 4}}
    codex_session(home, ID, "c", header=header, first_ordinal=4)
    assert texts() == list("abc")
