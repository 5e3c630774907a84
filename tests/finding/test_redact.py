import json

import pytest

import recover_fast
from tests.finding.transcripts import call, chat, claude_session, new_id, result, said

ID = new_id(1)
KEY = "AKIAIOSFODNN7EXAMPLE"
PASSWORD = "hunter2"


@pytest.mark.parametrize("form", ["--full", "--json", "--raw", "--tree", "--output=-"])
def test_no_field_lets_a_secret_through(form, home, cli):
    arguments = {
        "password": 86753091,
        "secret": {"for": PASSWORD},
        "env": [{"name": "DB_PASSWORD", "value": PASSWORD}],
        "argv": ["mysql", "--password", PASSWORD],
        "body": json.dumps({"script": f"cat\n{KEY}", "env": json.dumps({"token": PASSWORD})}),
    }
    printed = [
        f"\x1b[01;31m\x1b[K{KEY[:4]}\x1b[m\x1b[K{KEY[4:]}",
        json.dumps(json.dumps({"password": PASSWORD})),
        json.dumps(f"first\n{KEY}"),
    ]
    image = {"type": "image", "source": {"media_type": "image/png", "data": "QUJD" * 200}}
    records = [
        said(1, "user", "word " * 37 + KEY, cwd=f"/src/{KEY}"),
        said(2, "assistant", call(KEY, name=KEY, **arguments)),
        said(3, "user", result(KEY, "\n".join(printed))),
        said(4, "user", [image]),
        {"type": KEY},
    ]
    claude_session(home, 1, records)
    shown = cli.run("show", ID, "--redact", form).stdout
    assert "word word" in shown
    assert [part for part in (KEY[4:12], PASSWORD, "86753091", "QUJD") if part in shown] == []


@pytest.mark.parametrize(
    "end", [KEY, "https://bob:hunter2hunter2@example.com", 'password: "a hunter2 b c d e f"']
)
def test_a_title_that_was_cut_keeps_no_part_of_a_secret(end, home):
    claude_session(home, 1, chat("word " * 36 + "a " * (end == KEY) + end))
    assert any(part in recover_fast.open_session(ID).session.title for part in ("AKIA", "hunter"))
    session = repr(recover_fast.open_session(ID, redact=True).session)
    assert "AKIA" not in session
    assert "hunter" not in session


def test_a_record_that_cannot_be_checked_costs_only_itself(home, cli):
    path = claude_session(home, 1, chat("first", "second", "third", size=1))
    path.write_bytes(path.read_bytes().replace(b'"size":1', b'"size":1e999', 1))
    first, *rest = map(json.loads, cli.run("show", ID, "--raw", "--redact").stdout.splitlines())
    assert first == "[REDACTED]"
    assert [record["message"]["content"] for record in rest] == ["second", "third"]


def test_the_next_command_redacts_too(home, cli):
    claude_session(home, 1, [*chat("a", "b", "c"), said(4, "user", "d", parent=2)])
    assert cli.run("show", ID, "--tree", "--redact").stdout.endswith("--branch 1 --redact\n")
