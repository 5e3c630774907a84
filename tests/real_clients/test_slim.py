"""After `slim`, the real clients send what they sent before, from a session and from its forks."""

import contextlib
import json
import shutil
import sqlite3
import sys

import pytest

import recover_fast
from tests.journal.world import idle
from tests.real_clients import sandbox
from tests.real_clients.clients import turn
from tests.real_clients.requests import PROBE
from tests.slimming.sessions import (
    CWD,
    ClaudeSession,
    CodexThread,
    codex_family,
    png,
    random_claude_session,
)
from tests.support import copy_sample, needs_samples

SHOP = "/home/dev/acme-shop"


@contextlib.contextmanager
def put_back(home):
    """A resume appends a turn, so each starts from a copy of the home."""
    copy = shutil.copytree(home, f"{home}-copy", symlinks=True)
    yield
    shutil.rmtree(home)
    shutil.move(copy, home)


def slim(home):
    for path in home.rglob("*.jsonl"):
        idle(path)
    report = recover_fast.slim(larger_than=0, apply=True)
    assert report.change
    assert not any(session.left for session in report.sessions)


def claude_sends(claude, session_id, cwd):
    with put_back(claude.home):
        body = claude.resume(session_id, cwd).body
    return body["messages"], body["tools"]


def codex_sends(codex, thread_id, cwd):
    """Without the ids that Codex makes up for each run."""
    with put_back(codex.home):
        request = codex.resume(thread_id, cwd, app_server=True)
    fresh = ("id", "internal_chat_message_metadata_passthrough")
    items = [{k: v for k, v in item.items() if k not in fresh} for item in request.body["input"]]
    assert PROBE in json.dumps(items)
    return items, request.shown


@needs_samples
@pytest.mark.parametrize("start", ["c7a63e0b", "17d8af5b", "506ec77e", "34aab9a5", "ac162bdc"])
def test_claude_codes_own_sessions_and_forks(home, claude, start):
    copy_sample("corpus/claude-code/2.1.358", home / ".claude")
    [path] = home.glob(f".claude/projects/*/{start}*.jsonl")
    before = claude_sends(claude, path.stem, SHOP)
    slim(home)
    assert claude_sends(claude, path.stem, SHOP) == before


@pytest.mark.parametrize("seed", range(8))
def test_claude_code_sessions_with_every_kind_of_bloat(home, claude, seed):
    random_claude_session(seed).save(home)
    before = claude_sends(claude, ClaudeSession.id, CWD)
    slim(home)
    assert claude_sends(claude, ClaudeSession.id, CWD) == before


def test_claude_code_still_sends_preserved_images_and_shows_the_read(home, claude):
    session = ClaudeSession()
    session.user("Watch the screen.")
    session.read_image(png(1))
    session.read_image(png(1))
    last = session.read_image(png(1))
    session.compact(session.records[-3]["uuid"], last)
    session.user("Once more.")
    session.read_image(png(1))
    session.assistant({"type": "text", "text": "All the same."})
    session.save(home)

    def state():
        with put_back(home):
            screen = claude.screen(session.id, CWD, until="All the same.")
        conversation = screen[screen.index("Once more.") : screen.index("All the same.")]
        return claude_sends(claude, session.id, CWD), conversation

    before = state()
    slim(home)
    assert state() == before
    assert json.dumps(before[0]).count(png(1)) == 2


def test_codex_threads_and_forks_of_forks(home, codex):
    threads = codex_family()
    for thread in threads:
        thread.save(home)
    # Fills the display cache, whose byte offsets slimming makes stale.
    codex.call(CWD, *(("thread/resume", {"threadId": thread.id}) for thread in threads))
    before = [codex_sends(codex, thread.id, CWD) for thread in threads]

    slim(home)

    assert [codex_sends(codex, thread.id, CWD) for thread in threads] == before
    recover_fast.undo(apply=True)
    assert codex_sends(codex, threads[-1].id, CWD) == before[-1]
    assert all(png(0) in json.dumps(items) and shown for items, shown in before)


def test_codex_goes_on_in_a_slimmed_legacy_thread_and_after_its_undo(home, codex):
    thread = CodexThread(1, legacy=True).work(4)
    thread.save(home)
    before = codex_sends(codex, thread.id, CWD)
    slim(home)
    assert codex_sends(codex, thread.id, CWD) == before
    recover_fast.undo(apply=True)
    assert codex_sends(codex, thread.id, CWD) == before


def test_a_fork_that_codex_made_and_one_from_before_an_old_compaction(home, codex):
    thread = CodexThread(1).work(4)
    thread.save(home)
    fork = codex.call(CWD, ("thread/fork", {"threadId": thread.id}), turn("In the fork."))
    fork_id = fork[0]["thread"]["id"]
    before = codex_sends(codex, fork_id, CWD)

    slim(home)

    assert codex_sends(codex, fork_id, CWD) == before
    third = [r["payload"]["turn_id"] for r in thread.records if "turn_id" in r["payload"]][6]
    late = codex.call(
        CWD, ("thread/fork", {"threadId": thread.id, "lastTurnId": third}), turn("Back.")
    )
    request = codex.resume(late[0]["thread"]["id"], CWD)
    assert request.refusals == []
    assert "[An image from earlier in this conversation.]" in request.prompts
    assert "compaction" in request.outline
    assert "Look. 25" not in request.prompts  # The cache's offsets said where to leave the base.


def test_the_display_cache_is_what_codex_would_make_of_the_slimmed_files(home, codex):
    threads = codex_family()
    for thread in threads:
        thread.save(home)

    def offsets():
        with contextlib.closing(sqlite3.connect(home / ".codex/thread_history_1.sqlite")) as cache:
            return sorted(cache.execute("SELECT * FROM thread_turns"))

    def fill():
        codex.call(CWD, *(("thread/resume", {"threadId": thread.id}) for thread in threads))

    fill()
    original = offsets()
    slim(home)
    moved = offsets()
    for path in home.glob(".codex/thread_history_*"):
        path.unlink()
    fill()

    assert original != moved == offsets()


WATCH = """
import subprocess, sys, time
from recover_fast.clients.common.locks import Locks

path, said, *argv = sys.argv[1:]
client = subprocess.Popen(argv, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, text=True)
print(said, file=client.stdin, flush=True)
deadline = time.monotonic() + 20
while not (held := Locks().cover(path)) and time.monotonic() < deadline:
    time.sleep(0.05)
client.kill()
client.wait()
print(held, Locks().cover(path))
"""


def locked_while_open_and_after_a_kill(client, path, messages, *arguments):
    said = "\n".join(map(json.dumps, messages))
    argv = [sys.executable, "-c", WATCH, str(path), said, *client.argv, *arguments]
    done = sandbox.run("command", argv, home=client.home, cwd=CWD, env=client.env, stdin="")
    return done["stdout"].split()


def test_a_session_that_a_client_has_open_is_known_to_be_in_use(home, claude, codex):
    path = random_claude_session(0).save(home)
    prompt = {"type": "user", "message": {"role": "user", "content": "Hello."}}
    streams = ("--input-format", "stream-json", "--output-format", "stream-json", "--verbose")
    arguments = ("--print", *streams, "--resume", ClaudeSession.id)
    assert locked_while_open_and_after_a_kill(claude, path, [prompt], *arguments) == [
        "True",
        "False",
    ]

    thread = CodexThread(1).work(1)
    calls = [
        {"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}},
        {"method": "initialized"},
        {"id": 2, "method": "thread/resume", "params": {"threadId": thread.id}},
    ]
    path = thread.save(home)
    assert locked_while_open_and_after_a_kill(codex, path, calls, "app-server") == ["True", "False"]
