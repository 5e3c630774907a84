"""Ways in which an archiver loses data without noticing."""

import contextlib
import json
import os
import shutil
import sqlite3
from datetime import UTC, datetime

import pytest

import recover_fast
from tests.archiving.homes import (
    VAULT,
    age,
    append,
    elsewhere,
    export,
    files_in,
    flip,
    old_session,
    packs,
    prune,
    reasons,
    restore,
    rows,
    view_lines,
    views,
)
from tests.finding.transcripts import chat, claude_session, said
from tests.support import jsonl, unchanged, write


def test_a_session_that_grew_after_its_export_stays(home):
    path = old_session(home)
    export()
    append(path, jsonl(said(3, "user", "One more thing.")))
    age(home)
    assert "changed since" in reasons(prune())
    grown = path.read_bytes()
    assert recover_fast.run_archive(apply=True).prune.pruned == 1
    restore()
    assert path.read_bytes() == grown


@pytest.mark.parametrize("at", [1, 500, 1000])
def test_one_line_from_today_keeps_a_session(home, at):
    records = chat(*["Hello."] * 1000)
    records[at - 1]["timestamp"] = datetime.now(UTC).isoformat()
    claude_session(home, 1, records)
    age(home)
    report = recover_fast.run_archive(apply=True).prune
    assert (report.pruned, report.recent) == (0, 1)


def test_a_side_file_from_today_keeps_a_session(home):
    write(old_session(home).with_suffix("") / "tool-results/a.txt", "new")
    assert recover_fast.run_archive(apply=True).prune.recent == 1


@pytest.mark.parametrize(
    "harm", [os.unlink, lambda p: flip(p, -20), lambda p: flip(p, 50), lambda p: os.truncate(p, 99)]
)
def test_a_row_alone_proves_nothing(home, harm):
    path = old_session(home)
    export()
    harm(packs(home)[0])
    assert (prune().ok, path.exists()) == (False, True)
    assert export().archived == 1
    assert prune().pruned == 1
    assert recover_fast.verify_archive().ok


@pytest.mark.parametrize("harm", [os.unlink, lambda p: flip(p, -20)])
def test_a_damaged_view_stops_a_prune_until_it_is_made_again(home, harm):
    old_session(home)
    export(format="jsonl")
    harm(views(home)[0])
    assert prune().failed == 1
    assert export().archived == 1
    assert prune().pruned == 1


def test_long_project_names_that_differ_at_the_end_give_two_views(home):
    path = old_session(home)
    for last in "ab":
        write(home / ".claude/projects" / ("p" * 89 + last) / path.name, path.read_bytes())
    path.unlink()
    assert export(format="jsonl").archived == 2
    assert {view_lines(view)[0]["_archive_meta"]["project"][-1] for view in views(home)} == set(
        "ab"
    )


def test_an_edit_that_keeps_size_and_time_is_noticed(home):
    path = old_session(home)
    export()
    status = path.stat()
    path.write_bytes(path.read_bytes().replace(b"cart", b"cash"))
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert prune().pruned == 0
    assert export().archived == 1


def test_a_source_that_shrank_keeps_its_fuller_version(home):
    path = old_session(home, 1, "One.", "Two.", "Three.")
    full = path.read_bytes()
    export(format="jsonl")
    (first,) = views(home)
    fuller = first.read_bytes()
    path.write_bytes(full.splitlines(keepends=True)[0])
    export()
    assert (len(views(home)), first.read_bytes()) == (2, fuller)
    path.unlink()
    assert "is larger; --version 1" in reasons(recover_fast.restore_archived([path.stem]))
    restore(path.stem, version=1)
    assert path.read_bytes() == full


def test_a_source_that_only_grew_has_one_view(home):
    path = old_session(home)
    export(format="jsonl")
    append(path, jsonl({**said(3, "user", "Later."), "timestamp": "2026-05-01T00:00:00Z"}))
    export()
    (view,) = views(home)
    assert (
        view.relative_to(home / VAULT).as_posix() == f"claude-code/2026-05/-src-shop__{path.name}"
    )
    assert view_lines(view)[-1]["message"]["content"] == "Later."


def test_odd_bytes_restore_exactly_and_give_valid_lines(home):
    path = old_session(home)
    append(path, b'{"a":1,"a":2,"n":1.10,"big":1e999}\r\n\n\n{"t":"\xff\xfe"}\n[1]\nNaN\n{"torn')
    write(path.with_suffix("") / "subagents/agent-a.meta.json", "{not json")
    write(path.with_suffix("") / "list.json", '[\n{"a":\n1},\n2]')
    write(path.with_suffix("") / os.fsdecode(b"caf\xe9.txt"), b"\0\x80")
    age(home)
    before = files_in(home)
    export(format="jsonl")
    assert b'"n":1.10,"big":1e999' in views(home)[0].read_bytes()
    lines = view_lines(views(home)[0])
    assert [line["_raw_line"] for line in lines if "_raw_line" in line] == ["[1]", "NaN", '{"torn']
    assert lines[-1] == {
        "_text_payload": "{not json",
        "_file_role": "meta",
        "_file_name": "agent-a.meta.json",
    }
    assert lines[-2]["_payload"] == 2
    assert rows(home)[-1]["stats"]["total_events"] == len(lines)
    assert prune().pruned == 1
    restore()
    assert files_in(home) == before


def test_a_lone_surrogate_and_a_time_without_a_zone_do_not_end_the_run(home, cli):
    path = old_session(home)
    append(
        path, b'{"type":"custom-title","customTitle":"\\ud83d","timestamp":"2026-04-01T10:00"}\n'
    )
    age(home)
    cli.run("archive", "export", "--format", "jsonl", "--apply")
    assert rows(home)[0]["last_activity"] == "2026-04-01T10:00:00Z"
    assert cli.json("archive", "prune", "--apply")["pruned"] == 1


def test_side_files_go_and_come_back_with_their_session(home):
    path = old_session(home)
    folder = path.with_suffix("")
    write(folder / "subagents/deep/er/agent-a1.jsonl", jsonl(said(1, "user", "Go.", agentId="a1")))
    write(folder / "tool-results/big.txt", "output")
    write(home / ".claude/file-history" / path.stem / "0123@v1", "backup")
    memory = write(path.parent / "memory/notes.jsonl", jsonl({"note": 1}))
    age(home)
    before = files_in(home)
    recover_fast.run_archive(apply=True)
    assert [home / name for name in files_in(home)] == [memory]
    assert not folder.exists()
    restore(path.stem)
    assert files_in(home) == before


def test_a_side_file_that_the_client_swept_stays_with_its_session(home, tmp_path):
    path = old_session(home)
    output = write(path.with_suffix("") / "tool-results/big.txt", "output")
    export()
    output.unlink()
    append(path, jsonl(said(3, "user", "More.")))
    export()
    restore(settings=elsewhere(home, tmp_path))
    assert (tmp_path / output.relative_to(home)).read_text() == "output"


def test_the_config_takes_effect(home, tmp_path, cli):
    usual = old_session(home)
    moved = write(tmp_path / "work/projects/-p" / usual.name, usual.read_bytes())
    age(tmp_path)
    config = write(
        tmp_path / "c.toml",
        '[vault]\npath = "v"\n[paths]\nclaude_projects = "work/projects"\n'
        "[prune]\ndefault_older_than = 9000\n",
    )
    assert cli.json("archive", "run", "--config", config, "--apply")["prune"]["recent"] == 1
    cli.run("archive", "prune", "--config", config, "--older-than", 1, "--apply")
    assert (usual.exists(), moved.exists(), (home / VAULT).exists()) == (True, False, False)
    cli.run("archive", "restore", "--all", "--config", config, "--apply")
    assert moved.read_bytes() == usual.read_bytes()


@pytest.mark.parametrize("text", [None, "[vault", "[prune]\ndefault_older_than = -1"])
def test_a_missing_or_broken_config_is_an_error(home, tmp_path, cli, text):
    old_session(home)
    if text:
        write(tmp_path / "c.toml", text)
    with unchanged(home):
        refusal = cli.json("archive", "run", "--apply", "--config", tmp_path / "c.toml", code=2)
    assert refusal["error"] == "config_invalid"


def test_the_prompt_history_stays_and_the_vault_is_private(home, cli):
    old_session(home)
    history = write(home / ".claude/history.jsonl", jsonl({"display": "Hi", "timestamp": 1}))
    write(home / ".claude/sessions/99999999.json", "{}")
    age(home)
    cli.run("archive", "export", "--format", "jsonl", "--apply", umask=0)
    cli.run("archive", "run", "--apply", umask=0)
    assert [home / name for name in files_in(home)] == [history]
    assert "claude-globals::_global::history" in [row["stable_key"] for row in rows(home)]
    assert {p.stat().st_mode & 0o77 for p in (home / VAULT, *(home / VAULT).rglob("*"))} == {0}


def execute(path, *statements):
    path.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(path)) as database:
        for statement, *values in statements:
            found = database.execute(statement, values).fetchall()
        database.commit()
    return found


@pytest.mark.parametrize("data", [".config", "Library/Application Support"])
def test_editors_are_found_and_a_database_is_judged_by_its_rows(home, data):
    store = home / data / "Code/User/globalStorage/saoudrizwan.claude-dev"
    task = [{"role": "user", "content": [{"type": "text", "text": "<task>\nQ\n</task>"}]}]
    write(store / "tasks/1780000000000/api_conversation_history.json", json.dumps(task))
    index = write(store / "state/taskHistory.json", '[{"id":"1780000000000","task":"Q"}]')
    database = home / data / "Cursor/User/globalStorage/state.vscdb"
    chat_row = '{"name":"Fix","fullConversationHeadersOnly":[{"bubbleId":"a","type":1}]}'
    execute(
        database,
        ("CREATE TABLE cursorDiskKV (key TEXT UNIQUE, value BLOB)",),
        ("CREATE TABLE ItemTable (key TEXT UNIQUE, value BLOB)",),
        ("INSERT INTO cursorDiskKV VALUES ('composerData:c', ?)", chat_row),
        ("INSERT INTO cursorDiskKV VALUES ('bubbleId:c:a', ?)", '{"type":1,"text":"AAA"}'),
        ("INSERT INTO ItemTable VALUES ('cursorAuth/accessToken', 'sk-secret')",),
    )
    export(format="jsonl")
    assert {row["stable_key"] for row in rows(home)} == {
        "cline::Code::1780000000000",
        "cursor::_::c",
    }
    execute(database, ("UPDATE ItemTable SET value = 'sk-secret-2'",))
    assert export().archived == 0
    execute(database, ("UPDATE cursorDiskKV SET value = replace(value, 'AAA', 'BBB')",))
    assert export().archived == 1
    assert b"sk-secret" not in b"".join(view.read_bytes() for view in views(home))

    shutil.rmtree(store / "tasks")
    write(index, '[{"id":"2","task":"Another"}]')
    age(home)
    assert restore().restored == 1
    assert [entry["id"] for entry in json.loads(index.read_bytes())] == ["2", "1780000000000"]
