import json
import os
import random
import shlex
from datetime import UTC, datetime

import pytest
import zstandard
from click.testing import CliRunner
from hypothesis import given, settings
from hypothesis import strategies as st

import recover_fast
from recover_fast import Filters
from recover_fast.cli import main
from recover_fast.clients.claude_code import reader
from tests.finding.transcripts import (
    call,
    chat,
    claude_path,
    claude_session,
    codex_session,
    new_id,
    result,
    said,
)
from tests.support import jsonl, write


def found(query, *filters, **options):
    return [hit.snippet for hit in recover_fast.search(query, *filters, **options)]


@settings(max_examples=80)
@given(st.text('ab "\\/\n\té性能🛒<', min_size=1, max_size=12), st.booleans(), st.data())
def test_any_part_of_a_prompt_is_found_however_json_spells_it(home, text, escaped, data):
    start = data.draw(st.integers(0, len(text) - 1))
    query = text[start : data.draw(st.integers(start + 1, len(text)))]
    line = json.dumps(said(1, "user", text), ensure_ascii=escaped)
    line = line.replace("/", "\\/").replace("<", "\\u003c") if escaped else line
    write(claude_path(home, new_id(1)), line + "\n")
    (hit,) = recover_fast.search(query)
    assert (hit.snippet, hit.snippet[slice(*hit.match)]) == (text, query)


def test_keys_base64_and_second_copies_are_not_matched(home):
    image = {"type": "image", "source": {"media_type": "image/png", "data": "QUJDneedle" * 50}}
    records = [
        said(1, "user", [{"type": "text", "text": "one needle"}, image]),
        {"type": "last-prompt", "lastPrompt": "one needle"},
        {"type": "api-request-blob", "message": {"role": "user", "content": "one needle"}},
        said(2, "assistant", call("t", needle="ls")),
        said(3, "user", result("t", "two needle"), toolUseResult={"stdout": "two needle"}),
    ]
    claude_session(home, 1, records)
    codex_session(home, new_id(2), "three needle")
    assert found("needle") == ["three needle", "two needle", "one needle"]
    assert found("needle", kinds=["tool_result"]) == ["two needle"]
    assert found("parentUuid") == []


def test_smart_case_and_regex(home):
    claude_session(home, 1, chat("Café opens", "CAFÉ 24/7", "a.b"))
    assert found("café") == ["CAFÉ 24/7", "Café opens"]
    assert found("Café") == found("É O", ignore_case=True) == ["Café opens"]
    assert found(r"^c\w+ \d+/", regex=True) == ["CAFÉ 24/7"]
    assert (len(found(".")), len(found(".", regex=True))) == (1, 3)


def test_a_bad_query_is_refused(cli):
    assert "unclosed group" in cli.json("search", "(", "--regex", code=2)["message"]
    assert cli.json("search", "", code=2)["error"] == "query_invalid"


def test_a_compressed_rollout_is_searched(home):
    path = codex_session(home, new_id(1), "a needle")
    write(path.with_suffix(".jsonl.zst"), zstandard.compress(path.read_bytes()))
    assert found("needle") == ["a needle"]
    path.unlink()
    assert found("needle") == ["a needle"]


@pytest.mark.parametrize("seed", range(3))
def test_a_limit_gives_the_newest_hits_of_all_sessions(seed, home):
    rng = random.Random(seed)
    times = []
    for number in range(1, 120):
        days = sorted(rng.choices(range(1, 29), k=3))
        words = rng.choices(["hay", "needle"], [3, 1], k=3)
        records = [said(3 * number + n, "user", words[n], day=days[n]) for n in range(3)]
        times += [r["timestamp"] for r, word in zip(records, words, strict=True) if word != "hay"]
        written = datetime(2026, 3, days[-1], 12, tzinfo=UTC).timestamp() + rng.choice([0, 1e7])
        os.utime(claude_session(home, number, records), (written, written))
    newest = sorted(map(datetime.fromisoformat, times), reverse=True)
    for limit in (1, 7, 50, 0):
        hits = recover_fast.search("needle", limit=limit)
        assert [hit.time for hit in hits] == newest[: limit or None]
    since = Filters(since=datetime(2026, 3, 20, tzinfo=UTC))
    assert len(found("needle", since, limit=0)) == sum(time.day >= 20 for time in newest)


@pytest.mark.parametrize("seed", range(3))
def test_the_newest_hits_are_found_however_the_files_end(seed, home):
    rng = random.Random(seed)
    endings = [
        b"",
        b'{"type":"user","timestamp":"2026-0',
        jsonl({"type": "last-prompt"}) * 900,
        jsonl({"type": "progress", "data": "x" * 200_000}),
    ]
    for number, day in enumerate(rng.sample(range(1, 29), 28) * 2, 1):
        path = claude_session(home, number, [said(number, "user", "needle", day=day)])
        path.write_bytes(path.read_bytes() + rng.choice(endings))
    beyond_any_tail = {"type": "progress", "data": "x" * (3 << 20)}
    claude_session(home, 99, [said(1, "user", "needle", day=30), beyond_any_tail])
    for number in range(100, 120):
        claude_session(home, number, [said(1, "user", "needle", day=1)])
    hits = recover_fast.search("needle", limit=5)
    assert [hit.time.day for hit in hits] == [30, 28, 28, 27, 27]


def test_a_limit_only_cuts_the_hits_short_even_where_their_times_are_equal(home):
    rng = random.Random(0)
    for number in range(1, 90):
        claude_session(home, number, [said(1, "user", "needle", day=rng.randint(1, 3))])
    every = list(recover_fast.search("needle", limit=0))
    for limit in (1, 20, 60):
        assert list(recover_fast.search("needle", limit=limit)) == every[:limit]


def test_in_a_copied_home_a_limit_spares_the_older_sessions(home):
    """The warning about its damage tells that a file was read."""
    oldest = claude_session(home, 1, [said(1, "user", "needle", day=1)])
    oldest.write_bytes(b"damaged\n" + oldest.read_bytes())
    for number in range(2, 60):
        claude_session(home, number, [said(number, "user", "needle", day=2)])
    for limit, is_read in ((3, False), (0, True)):
        warnings = []
        settings = recover_fast.Settings.load(on_warning=warnings.append)
        assert len(found("needle", limit=limit, settings=settings)) == (limit or 59)
        assert bool(warnings) == is_read


def test_each_hit_is_marked_and_its_printed_command_shows_it(home, cli):
    records = [*chat("a", call("t", command="needle-call"), "needle-rewound")]
    main = claude_session(home, 1, [*records, said(4, "user", "b\x1b[2J needle-live", parent=2)])
    helper = said(1, "user", "needle-helper", isSidechain=True, agentId="x1", sessionId=new_id(1))
    write(main.with_suffix("") / "subagents/agent-x1.jsonl", json.dumps(helper) + "\n")

    text = cli.run("search", "needle-").stdout
    assert "user, rewound: needle-rewound" in text
    assert "user, subagent: needle-helper" in text
    assert "\x1b" not in text
    groups = [group.strip().split("\n") for group in text.split("\n\n")]
    assert len(groups) == 4
    for _, command, hit in groups:
        assert hit.rpartition(" ")[2] in cli.run(*shlex.split(command)[1:]).stdout


def test_a_session_that_could_not_be_searched_fails_the_search(home, monkeypatch):
    claude_session(home, 1, chat("a needle"))
    large = str(claude_session(home, 2, chat("another needle")))
    read = reader.read

    def read_or_run_out(session, context):
        if session.path == large:
            raise MemoryError
        return read(session, context)

    monkeypatch.setattr(reader, "read", read_or_run_out)
    run = CliRunner().invoke(main, ["search", "needle", "--json"])
    document = json.loads(run.stdout)
    assert (run.exit_code, len(document["hits"]), document["unread"]) == (1, 1, [large])
    assert "out of memory" in run.stderr


def test_a_file_whose_time_was_set_back_still_gives_the_newest_hit(home):
    for number in range(1, 40):
        path = claude_session(home, number, [said(number, "user", "old needle", day=2)])
        written = datetime(2026, 3, 2, 12, tzinfo=UTC).timestamp()
        os.utime(path, (written, written))
    os.utime(claude_session(home, 40, [said(40, "user", "new needle", day=20)]), (0, 0))
    assert found("needle", limit=1) == ["new needle"]
