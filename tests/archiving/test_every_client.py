"""Every client's samples go into the vault, read the same from there, and come back exactly."""

import contextlib
import json
import shutil
import sqlite3

import pytest

import recover_fast
from recover_fast import Client, Settings
from recover_fast.sessions.vault.contents import Vault
from tests.archiving.homes import (
    VAULT,
    age,
    elsewhere,
    export,
    files_in,
    prune,
    reasons,
    restore,
    view_lines,
    views,
)
from tests.clients.cases import all_cases
from tests.support import SHARED, needs_samples, write

SECRET = "sk-planted-77e1c0"
DATABASES = (".db", ".sqlite", ".vscdb")


def conversations(settings):
    return {
        s.id: (s.title, s.cwd, list(recover_fast.open_session(s, settings=settings).all_events()))
        for s in recover_fast.list_sessions(subagents=True, settings=settings)
    }


def assert_same_files(before, after):
    for name, data in before.items():
        if "/chats/session-" in name and name.endswith(".json"):
            undated = {"lastUpdated": None}
            assert json.loads(after[name]) | undated == json.loads(data) | undated
        elif "/chats/session-" in name:  # Gemini CLI's get a date that stops their clean-up.
            assert after[name].startswith(data)
        elif not name.endswith(DATABASES):
            assert after[name] == data, name


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_a_round_trip_changes_nothing(case, home, tmp_path):
    case.lay_out(home)
    for place in case.credentials:
        write(home / place, SECRET)
    age(home)
    before, said = files_in(home), conversations(Settings.load())

    exported = export(format="jsonl")
    assert exported.ok, reasons(exported)
    assert export().archived == 0
    assert all(view_lines(path)[0]["_archive_meta"]["stable_key"] for path in views(home))
    vault = Vault(Settings.load())
    for member in (member for record in vault.currents() for member in record.members):
        assert SECRET.encode() not in b"".join(vault.store.read(member.sha256))
        assert not b"".join(vault.store.read(member.sha256)).startswith(b"SQLite format")
    assert conversations(elsewhere(home, tmp_path / "empty")) == said

    pruned = prune(older_than=0)
    assert pruned.ok, reasons(pruned)
    assert all("needs it" in each.reason for each in pruned.sessions if each.reason)
    assert {name for name in before if name.endswith(DATABASES)} <= files_in(home).keys()
    assert conversations(Settings.load()).keys() == said.keys()

    restored = restore()
    assert restored.ok, reasons(restored)
    assert_same_files(before, files_in(home))
    assert restore().restored == 0

    assert recover_fast.restore_archived(output=tmp_path / "out").ok
    assert conversations(Settings.load(home=tmp_path / "out")) == said


def empty_tables(path):
    with contextlib.closing(sqlite3.connect(path)) as database:
        tables = database.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in tables:
            database.execute(f'DELETE FROM "{table}"')
        database.commit()


@pytest.mark.parametrize(
    "case",
    [c for c in all_cases() if c.client not in (Client.CLAUDE_CODE, Client.GEMINI_CLI)],
    ids=str,
)
def test_another_machine_with_an_empty_client_gets_every_session(case, home, tmp_path):
    case.lay_out(home)
    said = conversations(Settings.load())
    export()
    other = tmp_path / "other"
    for name in files_in(home):
        if name.endswith(DATABASES):
            empty_tables(write(other / name, (home / name).read_bytes()))
    shutil.copytree(home / VAULT, tmp_path / "copy")
    other.mkdir(exist_ok=True)

    restored = restore(settings=Settings.load(home=other, vault=tmp_path / "copy"))
    assert restored.ok, reasons(restored)
    assert conversations(Settings.load(home=other)) == said


@needs_samples
def test_damaged_transcripts_come_back_with_their_damage(home):
    for path in (SHARED / "damage").glob("*/*.jsonl"):
        is_codex = path.name.startswith("rollout-")
        folder = ".codex/sessions/2026/09/08" if is_codex else ".claude/projects/-src-tide"
        write(home / folder / path.name, path.read_bytes())
    age(home)
    before = files_in(home)
    assert export(format="jsonl").archived == len(before) >= 16
    assert all(map(view_lines, views(home)))
    assert prune(older_than=0).pruned == len(before)
    assert files_in(home) == {}
    assert restore().ok
    assert files_in(home) == before


@pytest.mark.parametrize("case", [c for c in all_cases() if c.client is Client.CURSOR], ids=str)
def test_chats_can_be_restored_one_by_one_where_cursor_never_ran(case, home, tmp_path):
    case.lay_out(home)
    said, other = conversations(Settings.load()), elsewhere(home, tmp_path / "other")
    for outcome in export().sessions:
        restored = restore(outcome.key, settings=other)
        assert restored.ok, reasons(restored)
    assert conversations(Settings.load(home=tmp_path / "other")) == said


@pytest.mark.parametrize("case", [c for c in all_cases() if c.client is Client.CURSOR], ids=str)
def test_rows_too_many_for_memory_come_back_in_batches(case, home, tmp_path, monkeypatch):
    monkeypatch.setattr("recover_fast.archiving.restoring._ROW_BYTES", 1)
    case.lay_out(home)
    said, other = conversations(Settings.load()), elsewhere(home, tmp_path / "other")
    export()
    restored = restore(settings=other)
    assert restored.ok, reasons(restored)
    assert conversations(Settings.load(home=tmp_path / "other")) == said
