"""Every client's sessions are evidence, whether they lie in files or share a database."""

import pytest

from recover_fast import Kind, Settings, list_sessions, recovery
from tests.clients.cases import all_cases
from tests.clients.cases.opencode import upgraded
from tests.clients.databases import SECRET, editing
from tests.recovery.world import MAIN, OWNED, call
from tests.support import unchanged, write


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_each_clients_sessions_are_discovered_and_can_become_ready(world, case):
    case.lay_out(world.home)
    sessions = list_sessions(settings=Settings.load(cache=False))
    placed = [session for session in sessions if session.cwd and session.kind is Kind.MAIN]
    folders = {session.cwd for session in placed}
    with unchanged(world.home):
        discovery = recovery.discover()
        draft = world.build(project_aliases=folders)
        queue = draft["review/REVIEW_QUEUE.json"]
        owners = {item["sha256"]: OWNED for item in queue if item["review_required"]}
        annotations = world.annotations(sessions_by_id={}, transcripts_by_sha256=owners)
        bundle = world.build(project_aliases=folders, annotations=annotations)
        drift = bundle.drift()

    named = {missing.path for missing in discovery.missing_paths}
    assert folders <= named.union(*(family.paths for family in discovery.families))
    assert {item["session_id"] for item in queue} >= {session.id for session in placed}
    assert (bundle.problems, drift) == ({}, {})
    if placed:
        assert (bundle.blocking, bundle.readiness) == ({}, "HANDOFF_READY")
    conflicts = bundle["evidence/conflicts.jsonl"]
    assert [c for c in conflicts if c["conflict_status"] == "contradictory"] == []
    prompts = {p for s in case.sessions for p in s.prompts if isinstance(p, str) and len(p) > 12}
    everything = bundle.text()
    assert [text for text in (*prompts, SECRET) if text in everything] == []


def test_each_session_of_a_database_is_watched_alone(world):
    database = upgraded(world.home)
    sessions = list_sessions(settings=Settings.load(cache=False))
    bundle = world.build(project_aliases={session.cwd for session in sessions})
    sources = bundle["private/SOURCE_MAP.json"]["transcripts"]
    assert len({source["sha256"] for source in sources}) == len(sources) > 1

    with editing(database) as connection:
        connection.execute("CREATE TABLE unrelated (value)")
    assert bundle.drift() == {}
    with editing(database) as connection:
        for table in ("session", "session_v2"):
            change = f"UPDATE {table} SET title = 'Renamed' WHERE id = ?"
            connection.execute(change, (sources[0]["session_id"],))
    assert bundle.drift() == {sources[0]["transcript_id"]: "drifted"}


def test_a_database_that_a_variable_names_may_have_any_name(world, monkeypatch):
    moved = upgraded(world.home).rename(world.folder / "mine.sqlite3")
    monkeypatch.setenv("OPENCODE_DB", str(moved))
    assert recovery.discover().missing_paths


@pytest.mark.parametrize("extra", ["old", "old/.claude/projects", "old/.claude/projects/shop"])
def test_the_configs_extra_paths_are_sources(world, extra):
    world.main(call("c1"))
    world.subagent("a1", started_by="c1")
    write(world.folder / "old/notes.txt", "")
    (world.home / ".claude").rename(world.folder / "old/.claude")
    config = write(world.folder / "config.toml", f'[paths]\nextra = ["{extra}"]\n')
    settings = Settings.load(config=config)

    bundle = world.reviewed(settings=settings)
    assert bundle.readiness == "HANDOFF_READY"
    assert [path.stem for path in bundle.rows] == [MAIN, "agent-a1"]
    assert bundle.drift() == {}
    nothing = recovery.Sources(use_defaults=False)
    assert recovery.discover(sources=nothing, settings=settings).families == []
