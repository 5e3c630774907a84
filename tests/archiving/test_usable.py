"""What is restored works in its client, and stays there."""

import contextlib
import json
import sqlite3
import subprocess
import sys
from datetime import UTC, datetime

import pytest
import zstandard

import recover_fast
from recover_fast import Client
from tests.archiving.homes import age, append, export, prune, reasons, restore
from tests.archiving.test_every_client import empty_tables
from tests.clients.cases import all_cases
from tests.finding.transcripts import codex_session, new_id
from tests.migrating.sessions import codex_index
from tests.slimming.sessions import CodexThread
from tests.support import jsonl, write

SCRATCH = """
import os, sys
from recover_fast.system.writer import Scratch

scratch = Scratch()
scratch.write("session.jsonl", [b"text"])
print(os.path.basename(scratch.path), flush=True)
sys.stdin.read()
"""


def test_a_fork_follows_a_base_that_was_slimmed_while_it_was_away(home):
    thread = CodexThread(1).work(5)
    base, fork = thread.save(home), CodexThread(2, thread).save(home)
    export()
    fork.unlink()
    assert recover_fast.slim(base, apply=True).saved_bytes
    export()
    restored = restore()
    assert restored.ok, reasons(restored)
    header = json.loads(fork.read_bytes().splitlines()[0])
    assert header["payload"]["history_base"]["end_byte_offset"] == base.stat().st_size
    again = restore()
    assert again.ok, reasons(again)
    fork.write_bytes(fork.read_bytes().replace(b"openai", b"others"))
    assert "differs" in reasons(restore())


@pytest.mark.parametrize("is_away", [True, False])
def test_a_fork_keeps_its_damaged_lines_when_it_is_repointed(home, is_away):
    thread = CodexThread(1).work(5)
    base, fork = thread.save(home), CodexThread(2, thread).save(home)
    append(fork, torn := b'{"type":"event_msg","payload":{"message":"The only copy')
    age(home)
    before = fork.read_bytes()
    export()
    if is_away:
        fork.unlink()
    assert recover_fast.slim(base, apply=True).saved_bytes
    export()
    assert restore().ok
    assert fork.read_bytes() != before
    assert fork.read_bytes().endswith(torn)


def compress(path, data, cut=0):
    stored = zstandard.compress(data)
    path.unlink()
    return write(path.with_suffix(".jsonl.zst"), stored[: len(stored) - cut])


def test_a_compressed_fork_keeps_every_byte_but_its_offset(home):
    thread = CodexThread(1).work(5)
    base, fork = thread.save(home), CodexThread(2, thread).save(home)
    before = fork.read_bytes().replace(b"\n", b"\r\n") + b'\0\0\n\n{"message":"The only \xff copy'
    old = b'"end_byte_offset":%d' % base.stat().st_size
    compress(fork, before)
    age(home)
    assert recover_fast.slim(base, apply=True).saved_bytes
    assert old in before
    assert fork.read_bytes() == before.replace(old, b'"end_byte_offset":%d' % base.stat().st_size)


@pytest.mark.parametrize(("cut", "limits"), [(9, ""), (0, "line_bytes = 2_000_000")])
def test_a_compressed_fork_that_cannot_be_read_whole_is_left_alone(home, cli, cut, limits):
    thread = CodexThread(1).work(5)
    base, fork = thread.save(home), CodexThread(2, thread).save(home)
    stored = compress(fork, fork.read_bytes() + b"{}\n" * 400_000 + b"x" * 4_000_000, cut)
    config = write(home / "limits.toml", f"[limits]\n{limits}\n")
    age(home)
    before = base.read_bytes(), stored.read_bytes()
    ran = cli.run("slim", base, "--apply", "--config", config, code=2)
    assert "could not be read to its end" in ran.stderr
    assert (base.read_bytes(), stored.read_bytes()) == before
    assert not fork.exists()


def test_a_fork_is_not_repointed_into_a_base_that_has_lost_its_end(home, cli):
    thread = CodexThread(1).work(2)
    base, fork = thread.save(home), (forked := CodexThread(2, thread)).save(home)
    before = fork.read_bytes()
    export()
    fork.unlink()
    base.write_bytes(jsonl(*thread.records[:3]))
    export()
    assert "lacks turns" in cli.run("archive", "restore", forked.id, "--apply").stderr
    assert fork.read_bytes() == before


def test_a_name_comes_back_once_codex_has_made_its_index(home, cli):
    path = codex_session(home, new_id(1), "Hello.", "Hi.")

    def make_index(name):
        with contextlib.closing(sqlite3.connect(index := codex_index(home))) as database:
            row = (new_id(1), str(path), 1, 1, "cli", "openai", "/", "Hello.", name, "Hello.")
            database.execute(f"INSERT INTO threads VALUES ({', '.join('?' * len(row))})", row)
            database.commit()
        return index

    index = make_index("Cart")
    export()
    index.unlink()
    assert "restore again" in cli.run("archive", "restore", new_id(1), "--apply").stderr
    make_index(None)
    assert restore().restored == 1
    assert [session.title for session in recover_fast.list_sessions()] == ["Cart"]
    assert restore().restored == 0


def test_an_old_gemini_document_outlives_the_next_clean_up(home):
    then = "2025-01-01T00:00:00.000Z"
    said = [{"id": "1", "timestamp": then, "type": "user", "content": "Hello."}]
    document = {"sessionId": new_id(2), "projectHash": "x", "startTime": then, "messages": said}
    path = home / ".gemini/tmp/shop/chats/session-2025-01-01T00-00-aaaaaaaa.json"
    write(path, jsonl(document | {"lastUpdated": then}))
    age(home)
    export()
    assert prune().pruned == 1
    assert restore().ok
    restored = json.loads(path.read_bytes())
    assert restored.pop("lastUpdated").startswith(str(datetime.now(UTC).year))
    assert restored == document
    assert restore().unchanged == 1


def test_rows_wait_until_the_editor_is_closed(home):
    for case in all_cases():
        if case.client is Client.CURSOR and not any(home.rglob("globalStorage/state.vscdb")):
            case.lay_out(home)
    export()
    empty_tables(path := next(home.rglob("globalStorage/state.vscdb")))
    with path.open("r+b"):
        assert "close the editor" in reasons(restore())
    closed = restore()
    assert closed.ok
    assert closed.restored


def test_what_a_killed_run_unpacked_is_swept_but_not_what_is_in_use(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    command = [sys.executable, "-c", SCRATCH]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **pipes) as running:
        in_use = running.stdout.readline().strip()
        with subprocess.Popen(command, **pipes) as killed:
            left = killed.stdout.readline().strip()
            killed.kill()
        assert (tmp_path / left / "session.jsonl").exists()
        subprocess.run(command, input=b"", capture_output=True, check=True)
        assert [path.name for path in tmp_path.iterdir()] == [in_use]
    assert not any(tmp_path.iterdir())
