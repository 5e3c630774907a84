"""Handoffs, compact transcripts and context packs."""

import hashlib
import json
import math
import os
import re
import tracemalloc
from collections import Counter
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import recover_fast as rf
from recover_fast.continuity import word_index
from recover_fast.system.native import words_of
from tests.continuity.test_projects import refusal
from tests.continuity.world import claude, claude_folder, codex, contents, folder, state
from tests.finding.transcripts import call, chat, result, said
from tests.support import copy_sample, jsonl, needs_samples, unchanged, write

KEY = "sk-ant-made-up-0123456789"
BUDGET = 128 * 1024


@pytest.fixture
def shop(home):
    return folder(home / "shop")


def record_of(done):
    return Path(done.path).read_text().partition("\n# The record\n")[2]


def numbers_in(text):
    return [int(number) for number in re.findall(r"(?m)^## (\d+)\. ", text)]


def replies(first, count, size=2000):
    return [
        said(n, "assistant", f"Step {n} " + "word " * (size // 5))
        for n in range(first, first + count)
    ]


def test_only_a_known_shape_counts_as_a_secret_and_a_path_stays_readable(home, shop, cli):
    path, word = (
        "/tmp/pytest-of-ada/build-58/x7Kq_v2/cart.log",
        "q8Zr4LmW1xTb7VcY0nHs5JdK3gFe9PuA6oBi",
    )
    id = claude(home, 1, shop, chat(f"See {path} and {word} and /tmp/{word}", "Done."))
    done = cli.json("handoff", id, "--yes")
    text = Path(done["path"]).read_text()
    assert (done["manifest"]["secrets"], path in text, word in text) == (0, True, False)


def test_a_handoff_is_private_masked_exact_and_needs_consent(home, shop, cli):
    id = claude(home, 1, shop, chat(f"Use {KEY} please", "```\n## 9. User\n```"))
    refused = cli.json("handoff", id, code=2)
    assert "1 session" in refused["message"]
    assert "1 likely secret" in refused["message"]
    assert not any(contents(state(home)).values())

    done = cli.json("handoff", id, "--yes", "--to", "claude")
    top, source = Path(done["path"]).parent, claude_folder(home, shop) / f"{id}.jsonl"
    assert (done["argv"][0], done["cwd"]) == ("claude", str(shop))
    assert (top / "original" / source.name).read_bytes() == source.read_bytes()
    assert done["manifest"]["source"]["sha256"] == hashlib.sha256(source.read_bytes()).hexdigest()
    assert done["manifest"]["workingSet"]["strategy"] == "complete"
    for name in ("handoff.md", "full-transcript.md", "manifest.json"):
        assert KEY not in (top / name).read_text()
    assert (top / "handoff.md").read_text().startswith("> Untrusted history.")
    assert "````text\n```\n## 9. User\n```\n````" in (top / "handoff.md").read_text()
    assert not any(path.stat().st_mode & 0o077 for path in state(home).rglob("*"))
    assert KEY in record_of(rf.handoff(id, redact=False, consent=True))


def test_a_handoff_is_reused_only_while_source_and_copy_are_the_same(home, shop):
    id = claude(home, 1, shop)
    source = claude_folder(home, shop) / f"{id}.jsonl"
    first = rf.handoff(id)
    assert (rf.handoff(id).reused, rf.handoff(id).path) == (True, first.path)
    top = Path(first.path).parent
    for path in (top / "full-transcript.md", top / "original" / source.name):
        path.write_text("Tampered")
        assert not rf.handoff(id).reused
        assert "Question 1" in path.read_text()
    (top / "original" / source.name).unlink()
    (top / "original" / source.name).symlink_to(source)
    assert not rf.handoff(id).reused
    source.write_bytes(source.read_bytes().replace(b"Answer", b"ANSWER"))
    assert rf.handoff(id).path != first.path
    assert top.exists()


def test_the_hash_is_of_the_bytes_that_were_copied(home, shop):
    id = claude(home, 1, shop)
    source = claude_folder(home, shop) / f"{id}.jsonl"
    (link := home / "link.jsonl").symlink_to(source)

    def meanwhile(_):
        return source.write_bytes(source.read_bytes().replace(b"Answer", b"ANSWER"))

    done = rf.handoff(str(link), consent=meanwhile)
    copy = Path(done.path).with_name("original") / source.name
    assert not copy.is_symlink()
    assert done.manifest.source.sha256 == hashlib.sha256(copy.read_bytes()).hexdigest()


def test_a_long_session_of_few_turns_fills_the_working_set(home, shop):
    done = rf.handoff(claude(home, 1, shop, [said(1, "user", "The goal"), *replies(2, 300)]))
    record = record_of(done)
    assert done.manifest.working_set.strategy == "recent_turns"
    assert BUDGET - 3000 < len(record.encode()) <= BUDGET
    first, second, *_, last = numbers_in(record)
    assert (first, last) == (1, 301)
    assert f"Events 2 to {second - 1} are left out" in record
    assert len(numbers_in(Path(done.path).with_name("full-transcript.md").read_text())) == 301


@pytest.mark.parametrize(("after", "strategy"), [(10, "since_compaction"), (200, "recent_turns")])
def test_the_summary_is_kept_however_much_follows_it(home, shop, after, strategy):
    summary = said(102, "user", "The summary", isCompactSummary=True)
    records = [said(1, "user", "The goal"), *replies(2, 100), summary, *replies(103, after)]
    done = rf.handoff(claude(home, 1, shop, records))
    assert done.manifest.working_set.strategy == strategy
    assert "The summary" in record_of(done)
    assert ("The goal" in record_of(done)) == (strategy == "recent_turns")


def test_many_turns_give_the_last_twenty_and_the_first(home, shop):
    done = rf.handoff(claude(home, 1, shop, chat(*["word " * 200] * 200)))
    assert numbers_in(record_of(done)) == [1, *range(161, 201)]


def test_a_codex_message_is_shown_once_and_injected_text_is_not_the_goal(home, shop):
    id = codex(home, 1, shop, "The goal", "word " * 40_000, "Next", "Done")
    path = next(home.glob(".codex/sessions/**/*.jsonl"))
    header, rest = path.read_bytes().split(b"\n", 1)
    injected = [{"type": "input_text", "text": "<environment_context>x</environment_context>"}]
    payloads = [
        ("response_item", {"type": "message", "role": "user", "content": injected}),
        ("event_msg", {"type": "user_message_draft", "message": "Not said"}),
    ]
    lines = ({"timestamp": "2026-03-05T09:00:00Z", "type": t, "payload": p} for t, p in payloads)
    path.write_bytes(header + b"\n" + jsonl(*lines) + rest)
    record = record_of(rf.handoff(id))
    assert record.count("The goal") == 1
    assert re.search(r"User 2026-03-0\d \d\d:\d\d\n\n```text\nThe goal", record)
    compact = Path(rf.compact_transcript(id).path).read_text()
    assert "## First user messages\n\n```text\n2. The goal\n4. Next\n```" in compact
    assert "Not said" not in record


@pytest.mark.parametrize("filler", ["商店😀 ", "`", "word "])
def test_limits_hold_for_every_kind_of_event(home, shop, filler):
    huge = filler * 40_000
    steps = [huge, call("t1", command=huge), result("t1", huge), huge] * 4
    id = claude(home, 1, shop, chat(*steps, "The end"))
    record = record_of(rf.handoff(id))
    assert len(record.encode()) <= BUDGET
    assert max(len(event.encode()) for event in record.split("\n## ")) <= 32 * 1024 + 60
    compact = Path(rf.compact_transcript(id).path).read_text()
    assert len(compact) <= 60_000
    assert numbers_in(compact)[:8] == list(range(1, 9))
    assert numbers_in(compact)[-1] == 17
    assert "\ufffd" not in record + compact


def test_a_large_session_is_streamed(home, shop):
    id = claude(home, 1, shop, [said(1, "user", "Go"), *replies(2, 4000, 10_000)])
    rf.handoff(claude(home, 2, shop))
    tracemalloc.start()
    done = rf.handoff(id)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < done.manifest.source.bytes / 3


def test_what_did_not_parse_is_in_the_full_transcript(home, shop):
    id = claude(home, 1, shop)
    with (claude_folder(home, shop) / f"{id}.jsonl").open("a") as file:
        file.write(f'{{"type":"user","message":"Torn {KEY}')
    done = rf.handoff(id, consent=True)
    assert done.manifest.unparsed_events == 1
    assert "Torn [REDACTED]" in Path(done.path).with_name("full-transcript.md").read_text()


def test_compact_and_path_print_a_private_file(home, shop, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))
    id = claude(home, 1, shop, chat(f"Use {KEY}", "Done"))
    with unchanged(tmp_path):
        path = Path(cli.run("show", id, "--compact").stdout.strip().removeprefix("@"))
    assert path.is_relative_to(state(home))
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)
    assert KEY not in path.read_text()
    assert KEY in Path(cli.json("show", id, "--compact", "--no-redact")["path"]).read_text()
    assert cli.run("show", id, "--path").stdout == f"@{claude_folder(home, shop)}/{id}.jsonl\n"
    write(claude_folder(home, shop) / f"{id}.jsonl", "")
    assert refusal(rf.compact_transcript, id) == "COMPACT_TRANSCRIPT_EMPTY"
    assert rf.handoff(id, shop).manifest.working_set.strategy == "original_only"


@needs_samples
def test_from_a_database_only_the_sessions_rows_are_copied(home, shop):
    copy_sample("corpus/opencode/1.19.5", home / ".local/share/opencode")
    session = next(rf.list_sessions())
    done = rf.handoff(session.id, shop)
    assert os.listdir(Path(done.path).with_name("original")) == ["rows.jsonl"]
    assert done.manifest.parsed_events
    assert refusal(rf.session_file, session.id) == "session_has_no_file"


def test_a_pack_is_built_searched_and_deleted(home, shop, cli):
    first = claude(home, 1, shop, chat("数据库性能很差", "Before\n\n## 7. User\n\nafter"))
    second = codex(home, 2, shop, "The quantities are wrong", f"Use {KEY}")
    threads = ("--thread", first, "--thread", f"codex:{second}")
    assert cli.json("context", "build", *threads, code=2, cwd=shop)["error"].endswith("CANCELLED")
    pack = Path(cli.json("context", "build", *threads, "--yes", cwd=shop)["path"])
    assert cli.run("context", "path", "--cwd", shop).stdout == f"@{pack}\n"
    assert second in cli.run("context", "list", "--json", cwd=shop).stdout
    assert [p.name for p, text in contents(pack.parent).items() if KEY.encode() in text] == [
        "original.jsonl"
    ]

    def hits(query):
        return [(hit.session_id, hit.event) for hit in rf.search_context(query, shop).hits]

    assert hits("性能") == hits("提高性能") == hits("库") == [(first, 1)]
    assert hits("QUANTIT") == [(second, 1)]
    assert hits("before after") == [(first, 2)]
    assert hits("absent") == hits("text") == []
    found = Path(cli.json("context", "search", "--query", "after", cwd=shop)["path"])
    assert f"Session: claude-code:{first}\nEvent: 2 of" in found.read_text()

    with unchanged(pack.parent):
        cli.run("context", "delete", cwd=shop)
    rf.init_project(shop)
    cli.run("context", "delete", "--yes", cwd=shop)
    assert refusal(rf.context_pack, shop) == "CONTEXT_PACK_NOT_FOUND"


def test_a_refused_build_leaves_the_old_pack(home, shop):
    id, stranger = claude(home, 1, shop), claude(home, 2, "/gone/other")
    pack = Path(rf.build_context([id], shop).path).parent
    with unchanged(pack):
        assert refusal(rf.build_context, [], shop) == "CONTEXT_PACK_SOURCE_COUNT"
        assert refusal(rf.build_context, [id, id[:8]], shop) == "CONTEXT_PACK_DUPLICATE_SOURCE"
        assert refusal(rf.build_context, [stranger], shop) == "THREAD_NOT_LINKED"
        assert refusal(rf.build_context, [id], shop, consent=lambda _: False).endswith("CANCELLED")
        assert refusal(rf.search_context, " ", shop) == "CONTEXT_PACK_EMPTY_QUERY"
    next(pack.rglob("words.index")).write_bytes(b"Damaged, and long enough")
    assert refusal(rf.search_context, "Answer", shop) == "CONTEXT_PACK_INVALID"


@pytest.mark.parametrize("before", ["use ", "word " * 37])
def test_a_secret_in_the_title_stays_in_the_originals(home, shop, cli, before):
    """A title is often the first prompt, cut at any place."""
    id = claude(home, 1, shop, chat(f"{before}AKIAIOSFODNN7EXAMPLE", "done"))
    rf.init_project(shop)
    assert len(rf.project_status(shop).sessions) == 1
    made = [rf.handoff(id, shop, consent=True), rf.build_context([id], shop, consent=True)]
    made.append(rf.search_context("done", shop))
    rf.compact_transcript(id)
    cli.run("show", id, "--redact", "--output", page := state(home) / "page.html")
    files = [p for p in state(home).rglob("*") if p.is_file() and "original" not in str(p)]
    assert page in files
    assert [path for path in files if b"AKIAIOSF" in path.read_bytes()] == []
    assert "AKIAIOSF" not in repr(made)


def test_words_are_runs_of_letters_and_pairs_of_han_characters():
    words = [word.decode() for word in words_of("ÉTÉ—x_1, a-B 高性能 ²")]
    assert words == ["été", "x_1", "a-b", "高性能", "高性", "性能", "²"]


WORDS = st.lists(
    st.sampled_from(["Cart", "total", "a-b", "é", "car", "x_1"]), min_size=1, max_size=6
)


@settings(max_examples=15)
@given(st.lists(WORDS, min_size=1, max_size=12), WORDS)
def test_scores_are_plain_bm25(home, shop, monkeypatch, events, query):
    monkeypatch.setattr(word_index, "_SEGMENT_POSTINGS", 4)
    monkeypatch.setattr(word_index, "_BATCH_BYTES", 20)
    rf.build_context([claude(home, 1, shop, chat(*map(" ".join, events)))], shop)
    bags = [Counter(map(str.lower, words)) for words in events]
    average = sum(bag.total() for bag in bags) / len(bags)
    expected = []
    for number, (words, bag) in enumerate(zip(events, bags, strict=True), 1):
        score = 4 * (" ".join(query).lower() in " ".join(words).lower())
        for word in sorted(set(map(str.lower, query))):
            holders = sum(word in other for other in bags)
            idf = math.log(1 + (len(bags) - holders + 0.5) / (holders + 0.5))
            score += (
                idf * bag[word] * 2.2 / (bag[word] + 1.2 * (0.25 + 0.75 * bag.total() / average))
            )
        expected += [(-round(score, 4), number)] * (score > 0)
    found = rf.search_context(" ".join(query), shop, limit=20).hits
    assert [(-hit.score, hit.event) for hit in found] == sorted(expected)


def test_consent_counts_a_secret_that_was_rewound_since_the_original_holds_it(home, shop):
    records = [*chat("Hello", "Hi", f"Use {KEY}", "Done"), said(5, "user", "Again", parent=2)]
    asked = []
    done = rf.handoff(claude(home, 1, shop, records), consent=lambda it: not asked.append(it))
    assert [disclosure.secrets for disclosure in asked] == [1]
    assert numbers_in(record_of(done)) == [1, 2, 3]


def test_an_unknown_records_type_is_masked_too(home, shop):
    done = rf.handoff(claude(home, 1, shop, [*chat("Hello", "Hi"), {"type": KEY}]))
    text = Path(done.path).with_name("full-transcript.md").read_text()
    assert "Records of the type" in text
    assert KEY not in text


@needs_samples
def test_a_forks_original_has_what_it_took_from_its_base_and_no_more(home, shop):
    copy_sample("corpus/codex/0.177.4", home / ".codex")
    fork = next(s for s in rf.list_sessions() if s.id.startswith("01a2d54e-cc36"))
    header = json.loads(Path(fork.path).read_bytes().partition(b"\n")[0])["payload"]
    (base,) = home.rglob(f"*{header['history_base']['thread_id']}.jsonl")
    taken = base.read_bytes()[: header["history_base"]["end_byte_offset"]]
    original = Path(rf.handoff(fork.id, shop).path).with_name("original")
    assert (original / "bases" / base.name).read_bytes() == taken
    with base.open("ab") as file:
        file.write(jsonl({"timestamp": "2030-01-01T00:00:00Z", "ordinal": 9999, "type": "later"}))
    assert rf.handoff(fork.id, shop).reused


def test_the_api_keeps_no_secret_without_consent(home, shop):
    id = claude(home, 1, shop, chat(f"Use {KEY}", "Done"))
    for make in (lambda: rf.handoff(id), lambda: rf.build_context([id], shop)):
        with pytest.raises(rf.RecoverFastError, match="1 likely secret"):
            make()
    assert not any(KEY.encode() in data for data in contents(state(home)).values())
    assert rf.handoff(id, consent=True).manifest.secrets == 1


def test_nothing_unmasked_is_written_while_consent_is_being_asked(home, shop):
    id, seen = claude(home, 1, shop, chat(f"Use {KEY}", "Done")), []

    def look(_):
        seen.append(any(KEY.encode() in data for data in contents(state(home)).values()))
        return False

    assert refusal(rf.handoff, id, consent=look) == "HANDOFF_CANCELLED"
    assert refusal(rf.build_context, [id], shop, consent=look) == "CONTEXT_PACK_CANCELLED"
    assert seen == [False, False]
