import re
from datetime import date

import pytest

from tests.finding.transcripts import chat, claude_session, codex_session, new_id


@pytest.fixture
def titles(home, cli):
    claude_session(home, 1, chat("first", day=1))
    claude_session(home, 2, chat("nested", day=10, cwd="/src/shop/api"))
    claude_session(home, 3, chat("neighbour", day=20, cwd="/src/shop-two"))
    codex_session(home, new_id(4), "codex")
    return lambda *options: [s["title"] for s in cli.json("list", *options)["sessions"]]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ([], "neighbour nested codex first"),
        (["--limit", "1"], "neighbour"),
        (["--client", "Claude"], "neighbour nested first"),
        (["--client", "codex,cursor"], "codex"),
        (["--project", "/src/shop/"], "nested codex first"),
        (["--since", "2026-03-05", "--until", "2026-03-10"], "nested codex"),
        (["--since", "2026/3/10"], "neighbour nested"),
        (["--since", "March 10, 2026"], "neighbour nested"),
        (["--since", "20.03.2026"], "neighbour"),
        (["--until", "2026-03-05T11:30+02:00"], "first"),
        (["--since", "2 days ago"], ""),
        (
            ["--since", f"{date.today().year - 2020}y", "--until", "today"],
            "neighbour nested codex first",
        ),
    ],
)
def test_filters(options, expected, titles):
    assert titles(*options) == expected.split()


def test_an_ambiguous_or_unknown_time_is_refused_with_the_cause(cli):
    assert "2026-01-02 or 2026-02-01" in cli.run("list", "--since", "01/02/2026", code=2).stderr
    assert "is not a time" in cli.run("list", "--until", "99999999999y", code=2).stderr


def test_each_short_id_opens_its_session_though_ids_share_their_start(home, cli):
    ids = [f"01a2d54e-000{n}-7000-8000-0000000000{n // 2}0" for n in range(3)]
    for number, id in enumerate(ids):
        codex_session(home, id, f"thread-{number}")
    rows = re.findall(r"^  (\S+) +codex .* thread-(\d)$", cli.run("list").stdout, re.M)
    assert len(rows) == 3
    for short, number in rows:
        assert cli.json("show", short)["session"]["id"] == ids[int(number)]
    refusal = cli.json("show", "01a2d54e", code=2)
    assert refusal["error"] == "session_ambiguous"
    assert all(id in refusal["message"] for id in ids)


def test_a_title_cannot_drive_the_terminal(home, cli):
    claude_session(home, 1, chat("a\x1b]0;x\x07\nb\u009b\u202e" + "c" * 500))
    text = cli.run("list").stdout
    assert all(line.isprintable() and len(line) <= 160 for line in text.split("\n"))
    assert "a\ufffd]0;x\ufffd b" in text
