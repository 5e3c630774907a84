import os
import stat

import pytest

import recover_fast as rf
from tests.finding.transcripts import chat, claude_session, codex_session, new_id
from tests.report import homes
from tests.report.markup import Page
from tests.support import unchanged, write


@pytest.fixture
def report(tmp_path):
    def make(filters=None):
        path = tmp_path / f"{len(os.listdir(tmp_path))}.html"
        return rf.write_report(path, filters), Page(path)

    return make


def test_its_figures_are_those_of_list_and_check(home, report):
    homes.lived_in(home)
    with unchanged(home / ".claude", home / ".codex"):
        made, page = report()
    everything = list(rf.list_sessions(subagents=True))
    assert (made.sessions, made.sessions + made.subagents) == (40, len(everything))
    assert made.bytes == rf.scan().totals.bytes
    assert made.with_errors == sum(not each.ok for each in rf.check().sessions) == 2
    assert "error torn-tail 2 sessions" in page.text


def test_it_holds_no_message_text_and_no_title(home, report):
    homes.lived_in(home, words="Canary ")
    homes.fork_chain(home, 3, "Canary")
    claude_session(home, 99, [*chat("Hi", "Ho"), {"type": "custom-title", "customTitle": "Canary"}])
    assert "Canary" not in report()[1].source


def test_the_clean_up_is_in_order_and_leaves_out_what_the_vault_has(home, report, cli):
    for number, days in enumerate((1, 40, 27), 1):
        homes.aged(claude_session(home, number, chat("Hi", "Ho")), days)
    codex_session(home, new_id(4), "Hi")
    made, page = report()
    assert made.due_for_clean_up == 3
    assert "On the next run 1 session" in page.text
    assert "Within 7 days 1 session" in page.text
    table = page.text.partition("First to go")[2]
    assert sorted((1, 2, 3), key=lambda number: table.index(new_id(number)[:8])) == [2, 3, 1]
    cli.run("archive", "export", "--apply")
    made, page = report()
    assert made.due_for_clean_up == 0
    assert "The vault has 3 sessions safe" in page.text


def test_sessions_that_only_the_vault_has_are_counted_as_left_out(home, report, cli):
    path = homes.aged(claude_session(home, 1, chat("Hi", "Ho")), 40)
    cli.run("archive", "export", "--apply")
    path.unlink()
    text = report()[1].text
    assert "These sessions are only in the vault" in text
    assert "1 session that only the vault has" in text


def test_a_longer_retention_puts_the_clean_up_off(home, report):
    homes.aged(claude_session(home, 1, chat("Hi", "Ho")), 40)
    write(home / ".claude/settings.json", '{"cleanupPeriodDays": 365}')
    made, page = report()
    assert made.due_for_clean_up == 0
    assert "idle for 365 days" in page.text


def test_filters_choose_the_sessions_and_are_named(home, report):
    homes.lived_in(home)
    filters = rf.Filters(["codex"], "/src/shop")
    made, page = report(filters)
    assert 0 < made.sessions == len(list(rf.list_sessions(filters)))
    assert "Only those of codex in /src/shop." in page.text
    assert "tide-tables" not in page.text
    assert "No session passes" in report(rf.Filters(project="/nowhere"))[1].text


def test_a_deep_or_wide_family_stays_small_and_says_what_is_not_drawn(home, report):
    homes.fork_chain(home, 1100)
    main = claude_session(home, 1, chat("Hi", "Ho"))
    for number in range(50):
        homes.subagent(main, f"a{number}")
    homes.subagent(main, "nested", parent="a0")
    page = report()[1]
    assert "1,099 forks, 1,099 levels deep" in page.text
    assert "And 1,086 more, not drawn" in page.text
    assert "51 subagents, 2 levels deep" in page.text
    assert "49 subagents" in page.text
    assert len(page.source) < 50_000


def test_forks_of_each_other_are_one_family(home, report):
    for own, other in ((1, 2), (2, 1)):
        codex_session(home, new_id(own), "Hi", header={"forked_from_id": new_id(other)})
    assert report()[1].text.count("1 fork, 1 level deep") == 1


@pytest.mark.parametrize(("days", "unit"), [(0, "day"), (200, "week"), (2000, "month")])
def test_the_period_suits_the_history_and_absurd_dates_are_left_out(home, report, days, unit):
    times = (homes.stamp(0), homes.stamp(days), "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z")
    for number, time in enumerate(times, 1):
        claude_session(home, number, chat("Hi", "Ho", timestamp=time))
    text = report()[1].text
    assert f"Sessions a {unit}" in text
    assert "2 sessions with no date" in text


def test_an_empty_file_and_a_name_that_is_not_utf8(home, report):
    write(home / ".claude/projects/p" / f"{new_id(1)}.jsonl", "")
    assert report()[0].bytes == 0
    write(home / ".claude/projects" / os.fsdecode(b"\xff") / "x.jsonl", "{broken\n")
    assert "x.jsonl" in report()[1].source


def test_the_command_writes_a_private_file_and_never_overwrites(home, tmp_path, cli):
    claude_session(home, 1, chat("Hi", "Ho"))
    path = tmp_path / "r.html"
    assert cli.json("report", "--output", path, "--home", home)["sessions"] == 1
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert f"--home {home}" in Page(path).text
    before = path.read_bytes()
    assert cli.json("report", "--output", path, code=2)["error"] == "output_exists"
    assert path.read_bytes() == before
    assert str(tmp_path / "recover-fast-report.html") in cli.run("report", cwd=tmp_path).stdout
    assert sorted(os.listdir(tmp_path)) == ["r.html", "recover-fast-report.html"]
