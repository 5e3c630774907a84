"""The harness sees what the clients were recorded to do, so other tests can trust it."""

import json
import sys

import pytest

from tests.real_clients import sandbox
from tests.real_clients.sandbox import ClientError
from tests.support import SHARED, copy_sample, needs_samples

SHOP = "/home/dev/acme-shop"


def recorded(client, version, short_id):
    entries = json.loads((SHARED / "corpus" / client / "expected.json").read_bytes())[version]
    entry = next(e for e in entries if short_id in e["file"] and e["kind"] == "main")
    thought = {"thinking": "thought", "reasoning": "thought"}
    outline = [thought.get(line, line) for line in entry["sent_on_resume"]]
    return entry.get("session_id") or entry["thread_id"], outline


def test_a_client_has_only_loopback_and_none_of_our_variables(home, monkeypatch):
    monkeypatch.setenv("PRIVATE", "1")
    code = "import os, socket; print(socket.if_nameindex(), 'PRIVATE' in os.environ)"
    argv = [sys.executable, "-c", code]
    outcome = sandbox.run("command", argv, home=home, cwd=home, env={}, stdin="")
    assert outcome["stdout"] == "[(1, 'lo')] False\n"


@needs_samples
def test_claude_code_lists_and_resumes_its_own_session(home, claude):
    copy_sample("corpus/claude-code/2.1.358", home / ".claude")
    session_id, outline = recorded("claude-code", "2.1.358", "c7a63e0b")
    assert "Cart quantities" in claude.picker(SHOP)
    request = claude.resume(session_id, SHOP)
    assert (request.outline, request.refusals) == (outline, [])


@needs_samples
def test_codex_lists_and_resumes_its_own_thread(home, codex):
    copy_sample("corpus/codex/0.177.4/sessions", home / ".codex/sessions")
    thread_id, outline = recorded("codex", "0.177.4", "01a2d54e-cb02")
    codex.seed(SHOP)
    picker = codex.picker(SHOP)
    assert "An earlier native thread." in picker
    assert "Fix the cart total." in picker
    request = codex.resume(thread_id, SHOP, app_server=True)
    assert (request.outline, request.refusals) == (outline, [])
    assert [items[0]["type"] for items in request.shown] == ["userMessage"] * 3


@needs_samples
def test_a_shape_that_the_api_refuses_is_noticed(home, claude):
    copy_sample("damage/11-oversized-image", home / ".claude/projects/-home-dev-src-tide-table")
    request = claude.resume("6abea298-65c8-459f-b1b7-ab977e7185c5", "/home/dev/src/tide-table")
    assert request.refusals == ["an oversized image"]


def test_a_session_that_does_not_resume_is_an_error(home, claude, codex):
    for client in (claude, codex):
        with pytest.raises(ClientError):
            client.resume("0c6bdf0d-7796-468d-9bd2-1b6aec89b7a6", home)
