"""Slimming drops what is spare, and nothing that resume, the screen or `files` needs."""

import json
import os

import pytest
import zstandard

import recover_fast
from tests.journal.world import idle
from tests.slimming.sessions import (
    ClaudeSession,
    CodexThread,
    codex_family,
    png,
    random_claude_session,
    rolled_back_thread,
)
from tests.support import SHARED, copy_sample, jsonl, needs_samples, unchanged, write


def seen(reference):
    """What a person reads, the images of prompts included."""
    events = recover_fast.open_session(reference).events()
    return [(e.kind, e.time, e.text, e.tool, e.kind == "user" and e.images) for e in events]


def records_of(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def slim_all():
    return recover_fast.slim(larger_than=0, apply=True)


def bloated():
    session = ClaudeSession()
    session.turn("Build it.")
    session.progress(200)
    session.request_log()
    session.turn("Again.")
    return session


def test_the_preview_touches_nothing_and_the_change_can_be_undone(home, cli):
    path = bloated().save(home)
    original = path.read_bytes()
    with unchanged(home):
        shown = cli.run("slim", "--larger-than", "0.1 MB", "--no-cache").stdout
    assert "Progress records" in shown
    assert shown.endswith("recover-fast slim '--larger-than=0.1 MB' --apply\n")

    report = cli.json("slim", ClaudeSession.id[:8], "--apply")
    assert report["saved_bytes"] == len(original) - path.stat().st_size > 0.99 * len(original)
    assert cli.json("slim", path, "--apply")["change"] is None

    cli.run("undo", report["change"], "--apply")
    assert path.read_bytes() == original


@pytest.mark.parametrize("seed", range(40))
def test_a_random_claude_session_reads_the_same_and_has_no_dangling_link(home, seed):
    path = random_claude_session(seed).save(home)
    before, images = seen(path), [png(n) for n in range(2) if png(n) in path.read_text()]

    slim_all()

    assert seen(path) == before
    assert all(image in path.read_text() for image in images)
    records = records_of(path)
    links = {r.get(key) for r in records for key in ("parentUuid", "logicalParentUuid", "leafUuid")}
    assert links <= {None, *(record.get("uuid") for record in records)}
    assert slim_all().change is None


def test_only_images_that_resume_no_longer_loads_lose_their_repeats(home):
    session = ClaudeSession()
    session.user("Watch the screen.")
    for _ in range(100):
        last = session.read_image(png(1, side=150))
    session.compact(session.records[-3]["uuid"], last)
    session.read_image(png(1, side=150))
    path = session.save(home)

    report = slim_all()

    assert path.read_text().count(png(1, side=150)) == 3  # The first, the preserved, the live.
    assert report.saved_bytes > 0.9 * report.bytes


def test_a_replay_goes_unless_it_differs_or_decides_the_leaf(home):
    session = ClaudeSession()
    session.turn("One.")
    session.replay(2)
    session.records.append(session.records[0] | {"message": {"role": "user", "content": "Other."}})
    session.turn("Two.")
    session.records.append(session.records[1])
    path = session.save(home)

    slim_all()

    assert records_of(path) == session.records[:2] + session.records[4:]


def test_a_loop_of_progress_records_ends(home):
    session = bloated()
    session.records[2]["parentUuid"] = session.records[50]["uuid"]
    path = session.save(home)
    slim_all()
    assert [record["type"] for record in records_of(path)] == ["user", "assistant"] * 2


def test_records_that_stay_keep_their_bytes_however_the_file_was_saved(home):
    session = bloated()
    odd = b'{"type": "mode", "cut": "\\ud83d", "n": 1.10}'
    path = session.save(home)
    idle(write(path, b"\xef\xbb\xbf" + (path.read_bytes() + b"\n" + odd).replace(b"\n", b"\r\n")))

    slim_all()

    assert path.read_bytes().startswith(jsonl(*session.records[:2]))
    assert path.read_bytes().endswith(b"}\n" + odd + b"\n")


def test_a_damaged_session_and_one_in_use_are_left_and_stop_no_other(home, cli):
    good = bloated().save(home)
    damaged = idle(write(good.with_stem(ClaudeSession.id[:-1] + "2"), good.read_bytes() + b"{torn"))
    used = write(good.with_stem(ClaudeSession.id[:-1] + "3"), good.read_bytes())
    before = [path.read_bytes() for path in (damaged, used)]
    assert cli.json("slim", used, "--apply", code=2)["error"] == "session_in_use"

    shown = cli.run("slim", "--larger-than", "1kB", "--apply", code=1).stdout

    assert f"recover-fast repair {damaged}" in shown
    assert [path.read_bytes() for path in (damaged, used)] == before
    assert good.stat().st_size < 2000


@pytest.mark.parametrize("arguments", [(), ("--larger-than", "big"), ("--larger-than", "-1")])
def test_a_missing_or_bad_choice_is_a_usage_error(cli, arguments):
    assert cli.json("slim", *arguments, code=2)["error"] == "usage"


def history_at_fork(fork, bases):
    """What Codex loads from a fork's base: the records from its last compaction to the offset."""
    base = records_of(fork)[0]["payload"]["history_base"]
    prefix = bases[base["thread_id"]].read_bytes()[: base["end_byte_offset"]]
    records = [json.loads(line) for line in prefix.splitlines()]
    assert (prefix[-1:], records[-1]["ordinal"] + 1) == (b"\n", base["end_ordinal_exclusive"])
    return records[max(n for n, record in enumerate(records) if record["type"] == "compacted") :]


@pytest.mark.parametrize("only_the_base", [True, False])
def test_codex_forks_keep_their_history_and_their_offsets_stay_true(home, only_the_base):
    paths = {thread.id: thread.save(home) for thread in codex_family()}
    base, *forks = paths.values()
    originals = [path.read_bytes() for path in paths.values()]

    def state():
        return [
            *map(seen, paths),
            *(history_at_fork(f, paths) for f in forks),
            records_of(base)[-8:],
        ]

    before = state()
    report = recover_fast.slim(base, apply=True) if only_the_base else slim_all()

    assert state() == before
    assert report.saved_bytes > 0.2 * report.bytes
    recover_fast.undo(apply=True)
    assert [path.read_bytes() for path in paths.values()] == originals


def test_a_base_is_left_while_a_fork_of_it_is_in_use(home):
    base, *_, below = [thread.save(home) for thread in codex_family()]
    os.utime(below)
    assert recover_fast.slim(base).sessions[0].left.code == "session_in_use"


def test_undo_refuses_to_break_a_fork_that_was_made_since(home, cli):
    base = CodexThread(1).work(4)
    path = base.save(home)
    slim_all()
    base.records = records_of(path)
    os.utime(CodexThread(2, base).save(home))

    assert "forked from it since" in cli.run("undo", "--apply", code=2).stderr


def test_compactions_that_an_undo_may_reach_are_kept(home):
    rolled_back_thread().save(home)
    assert slim_all().saved_bytes == 0


def test_an_old_compaction_keeps_its_summary_and_its_latest_prompts(home, cli):
    path = CodexThread(1).work(60, words="word " * 2000).save(home)
    assert "back past its last two" in cli.run("slim", path).stdout

    report = slim_all()

    *_, old, previous, live = [r["payload"] for r in records_of(path) if r["type"] == "compacted"]
    assert [item["type"] for item in old["replacement_history"]] == ["message"] * 3 + ["compaction"]
    assert [len(each["replacement_history"]) for each in (previous, live)] == [60, 61]
    assert report.saved_bytes > 0.8 * report.bytes


def test_a_compressed_rollout_that_is_smaller_as_it_is_stays(home):
    path = CodexThread(1).work(5).save(home)
    idle(write(path.with_suffix(".jsonl.zst"), zstandard.compress(path.read_bytes())))
    path.unlink()
    assert slim_all().change is None


@needs_samples
def test_the_samples_read_the_same_and_give_the_same_files(home, cli):
    for version in (SHARED / "corpus/claude-code").glob("[0-9]*"):
        copy_sample(version, home / ".claude")
    for path in home.rglob("*"):
        idle(path)
    paths = sorted(home.glob(".claude/projects/**/*.jsonl"))

    def state():
        return [*map(seen, paths), cli.json("files", "--project", "/home/dev/acme-shop")]

    before = state()
    named = recover_fast.slim("99a0044d")
    report = slim_all()

    assert len(named.sessions) == 4  # With its subagents.
    assert (report.ok, state()) == (True, before)
    assert before[-1]["files"]
    assert report.saved_bytes > 0.2 * report.bytes


def test_with_nothing_to_drop_it_says_why_and_what_to_do(home, cli):
    bloated().save(home)
    assert "fits --larger-than=1GB." in cli.run("slim", "--larger-than", "1GB").stdout
    slim_all()
    assert "recover-fast archive" in cli.run("slim", "--larger-than", "0").stdout
