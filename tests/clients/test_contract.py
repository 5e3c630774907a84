"""What holds for every client. `cases/` says which files to read and what is in them."""

import codecs
import contextlib
import json
import os
from collections import Counter
from pathlib import Path
from random import Random

import msgspec
import pytest

import recover_fast
from recover_fast import Client, Kind, RecoverFastError, Settings
from recover_fast.model import Event, EventKind
from tests.clients.cases import UNSTATED, all_cases
from tests.clients.mutations import mutate
from tests.support import jsonl, unchanged, write

CASES = all_cases()
ONE_FOR_EACH_CLIENT = list({case.client: case for case in reversed(CASES)}.values())
MUTATION_ROUNDS = int(os.environ.get("RECOVER_FAST_MUTATION_ROUNDS", 6))
LONG_AGO = (1_700_000_000, 1_700_000_000)
SECRET = "sk-planted-3c1f9d"


class Source:
    """A case laid out in a home of its own, read through the public API."""

    def __init__(self, case, path):
        self.case = case
        self.path = path
        self.warnings = []
        path.mkdir()
        case.lay_out(path)
        self.age()

    def files(self):
        return sorted(path for path in self.path.rglob("*") if path.is_file())

    def age(self):
        """A file that was written this instant may be waited for."""
        for path in self.files():
            os.utime(path, LONG_AGO)

    def settings(self, cache=False):
        return Settings.load(home=self.path, cache=cache, on_warning=self.warnings.append)

    def sessions(self, cache=False):
        return list(recover_fast.list_sessions(subagents=True, settings=self.settings(cache)))

    def open(self, session):
        return recover_fast.open_session(session, settings=self.settings())

    def search(self, query):
        return list(recover_fast.search(query, limit=0, settings=self.settings()))

    def contents(self):
        """By id: all that a reader sees of each session that can be read."""
        contents = {}
        for session in self.sessions():
            with contextlib.suppress(RecoverFastError):
                events = list(self.open(session).all_events())
                contents[session.id] = (session.title, session.cwd, session.updated_at, events)
        return contents

    def stored_events(self):
        """By id: each session's events, less those that it only refers to."""
        events = {id_: seen[-1] for id_, seen in self.contents().items()}
        for fork in (each for each in self.case.sessions if each.by_reference):
            base = {(event.kind, event.text) for event in events[fork.forked_from]}
            events[fork.id] = [e for e in events[fork.id] if (e.kind, e.text) not in base]
        return events

    def parent_of(self, session):
        """Its transcript may name only the main session. The family knows who spawned it."""
        family = recover_fast.family_of(session, settings=self.settings())
        relative = next(each for each in family if each.session.id == session.id)
        return session.parent_id and relative.parent_id

    def take_warnings(self):
        """The different ones, as the command would print them."""
        taken, self.warnings[:] = set(self.warnings), []
        return taken


@pytest.fixture(params=CASES, ids=str)
def source(request, tmp_path):
    return Source(request.param, tmp_path.resolve() / "other home")


def of_kind(kind, events):
    return [event for event in events if event.kind is kind]


def texts(kind, events):
    return tuple(event.text for event in of_kind(kind, events))


def observed(opened, parent, expected):
    """A session in the terms of `Expected`."""
    session, live, everything = opened.session, list(opened.events()), list(opened.all_events())
    inline = [event for event in everything if event.subagent]
    calls, results = of_kind(EventKind.TOOL_CALL, live), of_kind(EventKind.TOOL_RESULT, live)
    return {
        "id": session.id,
        "title": session.title,
        "cwd": session.cwd,
        "kind": session.kind,
        "parent": parent,
        "forked_from": session.forked_from,
        "archived": session.archived,
        "prompts": texts(EventKind.USER, live),
        "rewound": texts(EventKind.USER, [e for e in everything if e.rewound and not e.subagent]),
        "calls": len(calls) if isinstance(expected.calls, int) else tuple(c.tool for c in calls),
        "results": None
        if expected.results is None and len(results) == len(calls)
        else len(results),
        "failures": sum(result.failed for result in results),
        "compactions": len(of_kind(EventKind.COMPACTION, live)),
        "answers": texts(EventKind.ASSISTANT, live),
        "thoughts": len(of_kind(EventKind.THOUGHT, live)),
        "inline_prompts": texts(EventKind.USER, inline),
        "inline_calls": len(of_kind(EventKind.TOOL_CALL, inline)),
    }


def test_every_client_has_a_case():
    assert {case.client for case in CASES} == set(Client)


def test_sessions_and_events_are_the_expected_ones(source):
    sessions = source.sessions()
    assert sorted(s.id for s in sessions) == sorted(e.id for e in source.case.sessions)
    assert {session.client for session in sessions} == {source.case.client}
    by_id = {session.id: session for session in sessions}
    for expected in source.case.sessions:
        opened = source.open(by_id[expected.id])
        seen = observed(opened, source.parent_of(opened.session), expected)
        stated = {key: value for key in seen if (value := getattr(expected, key)) is not UNSTATED}
        assert {key: seen[key] for key in stated} == stated
        source.warnings += opened.warnings
    assert bool(source.take_warnings()) == source.case.warns


def test_the_list_is_newest_first_and_leaves_out_subagents(source):
    listed = list(recover_fast.list_sessions(settings=source.settings()))
    assert {s.id for s in listed} == {e.id for e in source.case.sessions if e.kind is Kind.MAIN}
    times = [session.updated_at for session in listed if session.updated_at]
    assert times == sorted(times, reverse=True)


def test_each_message_comes_once_and_results_follow_their_calls(source):
    for session in source.sessions():
        events = list(source.open(session).all_events())
        spoken = (EventKind.USER, EventKind.ASSISTANT, EventKind.THOUGHT)
        said = Counter((e.kind, e.text, e.time, e.subagent) for e in events if e.kind in spoken)
        assert [message for message, times in said.items() if times > 1 and message[1]] == []
        called, answered = {}, set()
        for event in filter(lambda event: event.call_id, events):
            if event.kind is EventKind.TOOL_CALL:
                assert event.call_id not in called
                called[event.call_id] = event.tool
            elif event.kind is EventKind.TOOL_RESULT:
                assert event.call_id in called.keys() - answered
                assert event.tool in (None, called[event.call_id])
                answered.add(event.call_id)


def test_search_finds_each_prompt_once_in_each_session(source):
    """However many copies the client keeps. Rewound prompts and subagents' tasks count too."""
    prompts = {id_: texts(EventKind.USER, each) for id_, each in source.stored_events().items()}
    for query in {text[:60] for each in prompts.values() for text in each if text.strip()}:
        hits = [hit for hit in source.search(query) if hit.kind is EventKind.USER]
        fold = str if query != query.lower() else str.lower
        holders = [id_ for id_, each in prompts.items() for text in each if query in fold(text)]
        assert Counter(hit.session_id for hit in hits) == Counter(holders), query


def test_search_misses_no_kind_of_text(source):
    """The end of a text is the part that a cut, a side file or a join is likeliest to hide."""
    wanted = {}
    for session_id, events in source.stored_events().items():
        for kind in EventKind:
            if longest := max(texts(kind, events), key=len, default="").strip():
                wanted.setdefault(longest[-24:], set()).add((session_id, kind))
    for query, places in wanted.items():
        hits = recover_fast.search(
            query, limit=0, kinds=list(EventKind), settings=source.settings()
        )
        assert places <= {(hit.session_id, hit.kind) for hit in hits}, query


def test_raw_records_are_json(source):
    for session in source.sessions():
        opened = source.open(session)
        records = [json.loads(line) for line in b"".join(opened.raw()).splitlines()]
        assert records or not list(opened.all_events())


def test_reading_leaves_the_source_as_it_was(source):
    with unchanged(source.path):
        for session in source.sessions(cache=True):
            list(source.open(session).raw())
        source.contents()
        source.search("e")
        recover_fast.scan(settings=source.settings())


def test_scanning_a_copied_home_finds_the_same_sessions(source):
    """Given only a folder, each file must go to its own client by its name and place."""
    own = recover_fast.scan(settings=source.settings()).files
    copied = recover_fast.scan(source.path, settings=Settings.load(cache=False)).files
    assert [f for f in copied if f.kind is not Kind.OTHER] == [
        f for f in own if f.kind is not Kind.OTHER
    ]


def test_the_cache_agrees_with_the_files_even_after_a_hidden_edit(source):
    """The edits keep each file's size and mtime."""
    before = source.sessions()
    assert source.sessions(cache=True) == source.sessions(cache=True) == before
    words = {
        word.encode() for s in before for word in f"{s.title}/{s.cwd}".replace("/", " ").split()
    }
    for path in source.files():
        data = edited = path.read_bytes()
        for word in sorted(word for word in words if len(word) > 3 and word.isalpha()):
            edited = edited.replace(word, word.swapcase())
        if edited != data:
            path.write_bytes(edited)
            os.utime(path, LONG_AGO)
            assert source.sessions(cache=True) == source.sessions(), path
    assert source.sessions() != before


@pytest.mark.parametrize("cache", [False, True])
def test_a_session_found_by_id_is_the_listed_one(source, cache):
    """Only part of a database is read to find it, and that part must not pass for the whole."""
    listed = source.sessions()
    for session in listed:
        found = recover_fast.open_session(session.id, settings=source.settings(cache)).session
        found.forked_from = session.forked_from  # An unmarked fork shows only beside its original.
        assert found == session
    assert source.sessions(cache) == listed


def test_the_cache_notices_a_file_that_goes_or_comes_back(source):
    files = source.files()
    for path in Random(0).sample(files, min(len(files), 12)):
        source.sessions(cache=True)
        aside = path.rename(source.path.parent / "aside")
        assert source.sessions(cache=True) == source.sessions(), path
        aside.rename(path)
        assert source.sessions(cache=True) == source.sessions(), path


def test_a_corrupt_session_costs_one_warning_and_nothing_else(source):
    sessions, before = source.sessions(), source.contents()
    source.search("e")
    usual = source.take_warnings()
    depended_on = {s.parent_id for s in sessions} | {s.forked_from for s in sessions}
    structured = [s for s in sessions if not s.path.endswith(".txt")]  # Any bytes are a text.
    victim = min(structured, key=lambda s: (s.id in depended_on, len(s.transcripts), -s.bytes))
    write(Path(victim.path), f'{{"{SECRET}" \0 is not a transcript\n'.encode() * 30)
    source.age()

    lost = {s.id for s in sessions if victim.path in (t.path for t in s.transcripts)}
    after = source.contents()
    assert {id_: after.get(id_) for id_ in before.keys() - lost} == {
        id_: before[id_] for id_ in before.keys() - lost
    }
    source.search("e")
    (warning,) = source.take_warnings() - usual
    assert victim.path in warning
    assert SECRET not in warning


def test_mutated_files_give_sound_events_or_a_refusal(source):
    originals = {path: path.read_bytes() for path in source.files()}
    for seed in range(MUTATION_ROUNDS):
        random = Random(f"{source.case} {seed}")
        for path, data in originals.items():
            path.write_bytes(data)
            mutate(path, random)
        source.age()
        for session in source.sessions():
            msgspec.convert(msgspec.to_builtins(session), type(session))
            with contextlib.suppress(RecoverFastError):
                list(source.open(session).raw())
        for *_, events in source.contents().values():
            # Converting checks every field's type, which making a struct does not.
            assert len(msgspec.convert(msgspec.to_builtins(events), list[Event])) == len(events)
        source.search("e")


def test_a_bom_and_crlf_change_nothing(source):
    """As when a file has been through an editor on Windows."""
    before = source.contents()
    for path in source.files():
        if path.suffix in (".json", ".jsonl", ".yaml") or path.name == ".project_root":
            path.write_bytes(codecs.BOM_UTF8 + path.read_bytes().replace(b"\n", b"\r\n"))
    source.age()
    assert source.contents() == before


def test_credentials_are_in_no_output(source):
    bait = {"type": "user", "sessionId": SECRET, "message": {"content": SECRET}, "token": SECRET}
    planted = [str(write(source.path / name, jsonl(bait))) for name in source.case.credentials]
    scanned = recover_fast.scan(settings=source.settings())
    copied = recover_fast.scan(source.path, settings=Settings.load(cache=False))
    assert not {file.path for file in (*scanned.files, *copied.files)} & set(planted)
    sessions = source.sessions(cache=True)
    raw = [b"".join(source.open(session).raw()) for session in sessions]
    cache = [path.read_bytes() for path in Path.home().rglob("*") if path.is_file()]
    assert SECRET not in repr((scanned, sessions, source.contents(), raw, cache, source.warnings))
    assert source.search(SECRET) == []


@pytest.mark.parametrize("case", ONE_FOR_EACH_CLIENT, ids=str)
def test_the_command_lists_shows_and_searches_with_no_set_up(case, home, cli):
    case.lay_out(home)
    expected = next(each for each in case.sessions if each.prompts and each.kind is Kind.MAIN)
    listed = cli.json("list", "--all")["sessions"]
    assert sorted(row["id"] for row in listed) == sorted(each.id for each in case.sessions)

    events = cli.json("show", f"{case.client}:{expected.id}")["events"]
    prompts = tuple(event["text"] for event in events if event["kind"] == "user")
    assert prompts == expected.prompts

    hits = cli.json("search", prompts[0][:40], "--kind", "user", "--limit", 0)["hits"]
    assert (case.client, expected.id) in {(hit["client"], hit["session_id"]) for hit in hits}

    raw = cli.run("show", expected.id, "--raw").stdout
    assert all(json.loads(line) is not None for line in raw.rstrip("\n").split("\n"))
