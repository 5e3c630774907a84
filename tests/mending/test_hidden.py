"""Sessions that are whole, but unlisted or about to be deleted."""

import contextlib
import json
import random
import shutil
import sqlite3
from pathlib import Path

import pytest

import recover_fast
from recover_fast.sessions import changes
from tests.mending.generated import CLAUDE_NAME, CODEX_NAME, SESSION, ClaudeSession, codex_session
from tests.mending.samples import codes, contents, id_of, idle, place, records_in
from tests.support import copy_sample, jsonl, needs_samples, unchanged, write

BASE, FORK = "d226cd", "3d61e5"


def finding(code, *sessions):
    found = (f for s in recover_fast.check(*sessions).sessions for f in s.findings)
    return next((f for f in found if f.code == code), None)


@pytest.fixture
def project(tmp_path):
    (tmp_path / "a-b").mkdir()
    return tmp_path.resolve() / "a-b"


def claude(home, project, folder=None, **fields):
    records = [r | fields for r in ClaudeSession(random.Random(1), project).records]
    return place(home, CLAUDE_NAME, jsonl(*records), folder or project)


def test_a_healthy_home_gives_no_finding(home, project, cli):
    claude(home, project)
    assert recover_fast.check().sessions[0].findings == []
    assert cli.run("check").stdout == "Checked 1 session: no errors.\n"


def test_a_session_in_the_wrong_folder_moves_with_its_side_files(home, project):
    path = claude(home, project, folder="/elsewhere")
    original = path.read_bytes()
    idle(write(path.with_suffix("") / "tool-results/out.txt", "large"))
    assert finding("wrong-folder").severity == "error"
    moved = Path(recover_fast.repair(everything=True, apply=True).sessions[0].path)
    assert contents(home / ".claude") == {
        moved: original,
        moved.with_suffix("") / "tool-results/out.txt": b"large",
    }
    assert recover_fast.check().sessions[0].findings == []


def test_a_renamed_folder_of_sessions_is_left_where_it_is(home, project):
    claude(home, project / "gone", folder=project)
    assert recover_fast.check().ok
    assert finding("missing-project")


def test_projects_that_share_a_folder(home, project):
    other = project.with_name("a_b")
    other.mkdir()
    path = claude(home, project)
    records = ClaudeSession(random.Random(2), other).records
    place(home, f"f{CLAUDE_NAME[1:]}", jsonl(*records), other)
    assert str(other) in finding("colliding-folder").message
    recover_fast.repair(SESSION, move_to=other, apply=True)
    assert records_in(path)[-1]["relocatedCwd"] == str(other)
    assert not finding("colliding-folder")


def test_a_headless_session_is_listed_only_on_request(home, project):
    path = claude(home, project, entrypoint="sdk-cli")
    with unchanged(path.parent):
        recover_fast.repair(everything=True, apply=True)
        (remaining, *_) = recover_fast.repair(SESSION, apply=True).sessions[0].remaining
    assert "--unhide" in remaining.fix
    recover_fast.repair(SESSION, unhide=True, apply=True)
    assert {record["entrypoint"] for record in records_in(path)} == {"cli"}


@needs_samples
def test_early_subagent_lines_move_to_a_file_of_their_own(home):
    root = idle(copy_sample("corpus/claude-code/1.0.100", home / ".claude"))
    path = Path(finding("early-sidechain").path)
    uuids = sorted(record.get("uuid", "") for record in records_in(path))
    (result,) = recover_fast.repair(id_of(path), unhide=True, apply=True).sessions
    after = [r for file in (path, *result.new_files) for r in records_in(root / file)]
    assert sorted(record.get("uuid", "") for record in after) == uuids
    assert not finding("early-sidechain")
    assert recover_fast.check().ok


def test_a_desktop_session_gets_its_registry_entry(home, project):
    claude(home, project, entrypoint="claude-desktop")
    workspace = home / ".config/Claude/claude-code-sessions/account/workspace"
    write(workspace / "local_1.json", json.dumps({"cliSessionId": "1", "cwd": str(project)}))
    assert finding("missing-desktop-entry")
    recover_fast.repair(SESSION, unhide=True, apply=True)
    assert json.loads((workspace / f"local_{SESSION}.json").read_bytes())["cliSessionId"] == SESSION
    assert not finding("missing-desktop-entry")


@pytest.mark.parametrize(
    ("age", "own", "in_project", "warns"),
    [
        (1, None, None, False),
        (25, None, None, True),
        (25, 365, None, False),
        (1, 365, 5, True),
        (40, 0, None, False),
    ],
)
def test_claude_codes_clean_up(home, project, age, own, in_project, warns):
    idle(claude(home, project), age)
    for folder, days in ((home, own), (project, in_project)):
        if days is not None:
            write(folder / ".claude/settings.json", json.dumps({"cleanupPeriodDays": days}))
    assert bool(finding("clean-up")) == warns


def test_the_clean_up_that_is_due_first_is_the_one_shown(home, project, cli):
    path = idle(claude(home, project), 20)
    other = SESSION.replace("0", "1")
    older = path.read_text().replace(SESSION, other).replace('"timestamp":"20', '"timestamp":"19')
    idle(write(path.with_stem(other), older), 40)
    text = cli.run("check").stdout
    assert f"clean-up, 2 sessions, such as {other}" in text
    assert "on its next run" in text


def test_the_suggested_repair_keeps_the_filters(home, project, cli):
    path = claude(home, project)
    idle(write(path, path.read_bytes() + b"junk\n"))
    assert "repair --all --client claude" in cli.run("check", "--client", "claude", code=1).stdout
    assert "filters" in cli.run("check", "--client", "codex").stdout
    assert "filters" in cli.run("repair", SESSION, "--client", "codex").stdout


def test_a_copy_ends_with_how_to_resume_the_copy(home, project, cli):
    original = claude(home, project)
    text = cli.run("repair", SESSION, "--copy").stdout
    (copy,) = set(original.parent.glob("*.jsonl")) - {original}
    assert f"recover-fast resume claude-code:{copy.stem}" in text


def test_geminis_clean_up(home):
    header = {"sessionId": SESSION, "projectHash": "x", "lastUpdated": "2020-01-01T00:00:00Z"}
    message = {"id": "1", "timestamp": "2020-01-01T00:00:00Z", "type": "user", "content": "Hi"}
    write(
        home / ".gemini/tmp/p/chats/session-2020-01-01T00-00-01a2d54e.jsonl", jsonl(header, message)
    )
    assert "on its next run" in finding("clean-up").message
    write(home / ".gemini/settings.json", '{"general":{"sessionRetention":{"enabled":false}}}')
    assert not finding("clean-up")
    commented = '{"url":"a//b", /* c */ "general":{"sessionRetention":{"maxAge":"1w"}}} // d'
    write(home / ".gemini/settings.json", commented)
    assert "for 7 days" in finding("clean-up").message


def query(root, statement):
    with contextlib.closing(sqlite3.connect(root / "state_5.sqlite")) as database, database:
        return database.execute(statement).fetchall()


@pytest.fixture
def codex(home):
    root = idle(copy_sample("corpus/codex/0.177.4", home / ".codex"))
    query(root, f"UPDATE threads SET rollout_path = replace(rollout_path, '/home/dev', '{home}')")
    assert recover_fast.check().ok
    return root


def rollout(root, end):
    (path,) = root.rglob(f"*{end}.jsonl*")
    return path


def history_of(fork, base):
    offset = records_in(fork)[0]["payload"]["history_base"]["end_byte_offset"]
    return [json.loads(line) for line in base.read_bytes()[:offset].splitlines()]


@needs_samples
@pytest.mark.parametrize(
    ("code", "statement"),
    [
        ("stale-index-row", "UPDATE threads SET rollout_path = '/old' || rollout_path"),
        ("missing-index-row", "DELETE FROM threads WHERE source = 'vscode'"),
        ("blank-index-row", "UPDATE threads SET preview = ''"),
    ],
)
def test_the_index_is_brought_into_step(codex, code, statement):
    rows = "SELECT id, rollout_path, cwd, source, history_mode, archived, preview > '' FROM threads"
    healthy, files = set(query(codex, rows)), contents(codex / "sessions")
    query(codex, statement)
    broken = set(query(codex, rows))
    assert finding(code).severity == "error"
    assert recover_fast.repair(everything=True, apply=True).ok
    assert (set(query(codex, rows)), contents(codex / "sessions")) == (healthy, files)
    recover_fast.undo(apply=True)
    assert set(query(codex, rows)) == broken


@needs_samples
def test_a_thread_is_registered_with_its_model(codex):
    rows = "SELECT id, model FROM threads WHERE source = 'vscode'"
    healthy = set(query(codex, rows))
    query(codex, "DELETE FROM threads WHERE source = 'vscode'")
    assert recover_fast.repair(everything=True, apply=True).ok
    assert set(query(codex, rows)) == healthy
    assert any(model for _, model in healthy)


@needs_samples
def test_what_codex_hides_on_purpose(codex):
    assert finding("archived").fix[:2] == ("codex", "unarchive")
    write(codex / "config.toml", 'model_provider = "mine"')
    assert {"headless", "other-provider"} <= codes(recover_fast.check("b6fde8").sessions[0])
    recover_fast.repair("b6fde8", unhide=True, apply=True)
    header = records_in(rollout(codex, "b6fde8"))[0]["payload"]
    assert (header["source"], header["model_provider"]) == ("cli", "mine")
    assert not {"headless", "other-provider"} & codes(recover_fast.check("b6fde8").sessions[0])


@needs_samples
@pytest.mark.parametrize("also_the_fork", [False, True])
def test_a_fork_keeps_its_history_when_its_base_is_repaired(codex, also_the_fork):
    base, fork = rollout(codex, BASE), rollout(codex, FORK)
    history = history_of(fork, base)
    for path in (base, fork)[: 1 + also_the_fork]:
        idle(write(path, b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")))
    assert finding("stale-base-offset")
    if not also_the_fork:
        assert recover_fast.repair(FORK, apply=True).applied
    assert recover_fast.repair(everything=True, apply=True).ok
    assert history_of(fork, base) == history
    assert recover_fast.check().ok


def displayed(root):
    turns = "SELECT rollout_ordinal, rollout_byte_offset FROM thread_turns WHERE thread_id LIKE ?"
    with contextlib.closing(sqlite3.connect(next(root.glob("thread_history_*.sqlite")))) as cache:
        return dict(cache.execute(turns, [f"%{BASE}"]))


@needs_samples
@pytest.mark.parametrize("debris", [b"", b"\0\0"])
def test_a_base_that_lost_a_line_keeps_the_turns_that_its_forks_show(codex, debris):
    base, turns = rollout(codex, BASE), displayed(codex)
    lines = base.read_bytes().splitlines(keepends=True)
    idle(write(base, b"".join([*lines[:3], debris, *lines[4:]])))
    assert finding("stale-display-cache")
    assert recover_fast.repair(everything=True, apply=True).ok
    assert recover_fast.check().ok
    starts = (base.read_bytes()[offset:].split(b"\n")[0] for offset in displayed(codex).values())
    assert [json.loads(line)["ordinal"] for line in starts] == [*turns] != []


def cached(root):
    tables = ("thread_turns", "thread_items", "thread_history_projection_state")
    with contextlib.closing(sqlite3.connect(next(root.glob("thread_history_*.sqlite")))) as cache:
        return [set(cache.execute(f"SELECT * FROM {table}")) for table in tables]


@needs_samples
@pytest.mark.parametrize("is_base", [False, True])
@pytest.mark.parametrize("debris", [b"", b'{"timestamp":', b"\0" * 9000], ids=len)
def test_turns_that_only_the_display_cache_has_are_set_aside(codex, debris, is_base):
    base, turns, before = rollout(codex, BASE), displayed(codex), cached(codex)
    if not is_base:
        rollout(codex, FORK).unlink()
    idle(write(base, b"".join([*base.read_bytes().splitlines(keepends=True)[:43], debris])))
    (result,) = recover_fast.repair(BASE, apply=True).sessions
    assert "Write the changelog." in Path(result.new_files[-1]).read_text()
    assert [*displayed(codex)] == ([*turns][:2] if is_base else [])
    assert recover_fast.check(BASE).ok
    recover_fast.undo(apply=True)
    assert cached(codex)[1] == before[1]


@needs_samples
def test_a_fork_gives_up_the_ordinals_that_its_base_has_lost(codex):
    base = rollout(codex, BASE)
    idle(write(base, b"".join(base.read_bytes().splitlines(keepends=True)[:36])))
    assert recover_fast.repair(everything=True, apply=True).ok
    taken = records_in(rollout(codex, FORK))[0]["payload"]["history_base"]
    assert (taken["end_ordinal_exclusive"], taken["end_byte_offset"]) == (36, base.stat().st_size)


def test_offsets_stay_true_down_a_chain_of_forks(home):
    chance, paths, base = random.Random(1), [], {}
    for level in range(3):
        thread = f"{SESSION[:-1]}{level}"
        records = codex_session(chance, paginated=True, thread=thread, start=level * 9, **base)
        lines = [jsonl(record) for record in records]
        lines[2] = b"\0" * (0 if level else 90_000) + lines[2]
        paths.append(place(home, CODEX_NAME.replace(SESSION, thread), b"".join(lines)))
        end = {"end_ordinal_exclusive": level * 9 + 9, "end_byte_offset": sum(map(len, lines[:9]))}
        base = {"history_base": {"thread_id": thread, **end}}
    recover_fast.repair(id_of(paths[0]), apply=True)
    assert [history_of(paths[n + 1], paths[n])[-1]["ordinal"] for n in (0, 1)] == [8, 17]
    assert recover_fast.check().ok


@needs_samples
def test_a_thread_without_its_base_goes_on_as_a_copy(codex):
    rollout(codex, BASE).unlink()
    assert "--copy" in finding("missing-base").fix
    assert not recover_fast.repair(FORK, apply=True).ok
    (result,) = recover_fast.repair(FORK, copy=True).sessions
    assert recover_fast.check(result.copy_id).ok
    assert query(codex, f"SELECT rollout_path FROM threads WHERE id = '{result.copy_id}'") == [
        (result.path,)
    ]


@needs_samples
def test_encrypted_reasoning_goes_only_on_request(codex):
    assert not finding("encrypted-reasoning")
    assert finding("encrypted-reasoning", "b6fde8").severity == "notice"
    recover_fast.repair("b6fde8", "49ad96", drop_reasoning=True, apply=True)
    for end in ("b6fde8", "49ad96"):
        assert b'"encrypted_content":"' not in rollout(codex, end).read_bytes()
    assert recover_fast.check().ok


@needs_samples
def test_a_cut_rollout_has_its_display_cache_cleared(codex):
    path = rollout(codex, "b6fde8")
    idle(write(path, b"".join(path.read_bytes().splitlines(keepends=True)[:-3])))
    assert finding("stale-display-cache")
    recover_fast.repair(everything=True, apply=True)
    assert recover_fast.check().ok


def test_a_thread_with_no_events_gets_them_on_request(home):
    records = [
        r for r in codex_session(random.Random(1), paginated=False) if r["type"] != "event_msg"
    ]
    place(home, CODEX_NAME, jsonl(*records))
    assert finding("no-prompt-events")
    recover_fast.repair(SESSION, unhide=True, apply=True)
    assert next(recover_fast.list_sessions()).title.startswith("Prompt 0")
    assert not finding("no-prompt-events")


def test_a_rollout_gets_its_proper_name_back(home):
    path = place(home, CODEX_NAME, jsonl(*codex_session(random.Random(1), paginated=False)))
    shutil.move(path, path.with_name("rollout-backup.jsonl"))
    assert finding("wrong-name")
    (result,) = recover_fast.repair(everything=True, apply=True).sessions
    assert id_of(Path(result.path)) == SESSION
    assert recover_fast.check().ok


def test_a_corrupt_index_stops_nothing(home):
    place(home, CODEX_NAME, jsonl(*codex_session(random.Random(1), paginated=False)) + b"\0")
    write(home / ".codex/state_5.sqlite", b"junk" * 500)
    assert finding("unreadable-database")
    assert recover_fast.repair(everything=True, apply=True).applied


def test_a_session_in_use_can_be_copied_unless_it_grows_meanwhile(home, project, monkeypatch):
    original = claude(home, project)
    with original.open("ab", buffering=0) as client:
        assert recover_fast.repair(SESSION, copy=True).sessions[0].outcome == "repaired"
        apply = changes.apply
        monkeypatch.setattr(changes, "apply", lambda *a: client.write(b"{}\n") and apply(*a))
        with pytest.raises(recover_fast.RecoverFastError, match="changed after it was read"):
            recover_fast.repair(SESSION, copy=True)
    assert len(list(original.parent.iterdir())) == 2
