"""The tree, searching and reading."""

import asyncio
import threading

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import structs
from textual.worker import WorkerFailed

import recover_fast as rf
from recover_fast.browse import keys, pages
from recover_fast.browse.jobs import Jobs, stoppable
from recover_fast.browse.reader import Reader
from recover_fast.continuity.grouping import placed
from recover_fast.mending import verdicts
from recover_fast.survey import glancing
from recover_fast.survey.glancing import glance
from tests.browse.driving import browsing, driven, settle
from tests.browse.sample import FEATURED
from tests.clients.cases import all_cases
from tests.finding.transcripts import call, chat, claude_session, make_idle, new_id, result, said
from tests.support import jsonl, unchanged, write


@pytest.mark.parametrize("size", [(80, 24), (160, 40)])
@driven
async def test_the_first_screen_has_the_tree_its_marks_and_a_conversation(lived_in, size):
    with unchanged(lived_in / ".claude", lived_in / ".codex", lived_in / "src"):
        async with browsing(size) as person:
            assert person.tree[:2] == ["▾ storefront 1! 6", "▾ claude-code 1! 4"]
            assert person.row("Move checkout").startswith("! ")
            assert person.row("Nightly").startswith("? ")
            assert person.row("Try server").startswith("a ")
            assert "The cart total is a cent off" in person.screen
            for key in (*keys.ACTIONS, *keys.LOOKING):
                assert not key.name or f"{key.key} {key.name}" in person.screen
            assert "damaged, p to repair: torn-tail" in await person.press("j")
            assert "3 marked of 15 sessions" in await person.press("!")


@driven
async def test_groups_close_and_older_sessions_wait_behind_one_row(home):
    for number in range(1, 10):
        claude_session(home, number, chat(f"Task {number}", "Done", day=number))
    async with browsing() as person:
        assert person.tree[-1] == "… 4 more"
        await person.press("G", "enter")
        assert person.tree[-1].startswith("Task 1")
        await person.press("left", "left", "left", "left")
        assert person.tree == ["▸ shop 9"]
        assert "9 sessions" in person.screen
        assert "Choose a session first" in await person.press("r")


@driven
async def test_the_project_that_it_was_started_in_comes_first(lived_in, monkeypatch):
    monkeypatch.chdir(lived_in / "src/blog")
    async with browsing() as person:
        assert person.tree[0] == "▾ blog 2"


@driven
async def test_a_session_with_no_folder_comes_last(lived_in):
    write(lived_in / f".claude/projects/x/{new_id(99)}.jsonl", b"")
    async with browsing() as person:
        assert person.tree[0] == "▾ storefront 1! 6"
        await person.press("G")
        assert person.tree[-3] == "▾ (no folder) 1"


@driven
async def test_a_large_home_is_checked_whole_only_when_asked(lived_in, monkeypatch):
    monkeypatch.setattr(verdicts, "QUICK_BYTES", 1)
    async with browsing() as person:
        assert "15 sessions · ! checks 15 more" in person.screen
        assert person.row("Move checkout").startswith("! ")
        assert not person.row("Nightly").startswith("? ")
        assert "more" not in (await person.press("!")).splitlines()[0]
        assert person.row("Nightly").startswith("? ")


@driven
async def test_projects_of_one_name_are_told_apart(home):
    for number, cwd in enumerate(("/old/shop", "C:\\new\\shop"), 1):
        claude_session(home, number, chat("Hello", day=number, cwd=cwd))
    async with browsing() as person:
        assert person.tree[::3] == ["▾ shop in C:/new 1", "▾ shop in /old 1"]


@driven
async def test_search_finds_titles_and_messages(lived_in):
    async with browsing() as person:
        assert "1 of 15 sessions" in await person.search("atom ADD")
        assert person.row("Atom")
        assert "1 of 15 sessions" in await person.search(next(rf.list_sessions()).id[:6])
        await person.search("refunds")
        assert [row for row in person.tree if "▾" not in row] == [person.row(FEATURED)]
        assert "No session matches" in await person.search("quixotic/")
        assert " 15 sessions" in await person.press("x")


@driven
async def test_keys_that_come_faster_than_they_are_handled_all_count(lived_in):
    """As over SSH. Each change is announced with a value that is stale by then."""
    async with browsing() as person:
        for opening in ("d", "/"):
            await person.press(opening)
            box = person.app.focused
            for typed in ("n", "ni", "nig\x1b", "nightly"):
                box.value = typed
            await asyncio.wait_for(settle(person.pilot), 20)
            assert box.value == "nightly"
            await person.press("escape")
        assert "1 of 15 sessions" in person.screen


@driven
async def test_titles_are_found_at_once_and_the_search_of_messages_can_be_stopped(lived_in):
    async with browsing() as person:
        app, release = person.app, threading.Event()
        busy = asyncio.ensure_future(app._jobs.run("search", release.wait))
        await person.pilot.press("/", "f", "e", "e", "d", "enter")
        await person.pilot.pause()
        assert "1 of 15 sessions · searching messages…" in person.screen
        await person.pilot.press("x")
        release.set()
        await busy
        await settle(person.pilot)
        assert "1 of 15 sessions · search stopped" in person.screen


@driven
async def test_a_match_in_a_subagent_leads_to_its_session(home):
    main = claude_session(home, 1, chat("Look around", "Done"))
    records = chat("Find the zebra", "Found", sessionId=new_id(1), agentId="a1", isSidechain=True)
    write(main.with_suffix("") / "subagents/agent-a1.jsonl", jsonl(*records))
    async with browsing() as person:
        assert "In a subagent: Find the zebra" in await person.search("zebra")
        assert person.row("Look around")


@driven
async def test_a_long_conversation_is_read_in_pages_and_opens_at_a_match(home):
    texts = [f"Message {number}." for number in range(1, 1001)]
    texts[500] += " A needle."
    texts[900] += " Another needle."
    claude_session(home, 1, chat(*texts))
    async with browsing((80, 24)) as person:
        assert "page 1, more below" in person.screen
        assert "Message 401." in await person.press("]")
        assert "Message 400." in await person.press("enter", "up")
        assert "▾ shop" not in person.screen, "a narrow screen is given to the conversation"
        assert "Message 1000." in await person.press("G")
        assert "page 3 of 3" in person.screen
        assert "▾ shop" in await person.press("left")
        assert "Message 501. A needle." in await person.search("needle")
        assert "Another needle." in await person.press(".")
        assert "Message 501. A needle." in await person.press(".")


@driven
async def test_tool_calls_unfold(home):
    steps = [said(2, "assistant", call("c", command="ls")), said(3, "user", result("c", "a\nb"))]
    claude_session(home, 1, [*chat("List"), *steps])
    async with browsing() as person:
        assert "▸ Bash ls" in person.screen
        assert "command: ls" in await person.press("t")


HOSTILE = "[bold]x[/] [/oops] [@click=app.quit]y :smile: $z \x1b]0;owned\x07\x1b[2J\x9b\u202e"
AS_SHOWN = "[bold]x[/] [/oops] [@click=app.quit]y :smile: $z �]0;owned��[2J��"


@driven
async def test_transcript_text_stays_text_everywhere(home):
    folder = home / "[b]\x1b[1m[red]"
    folder.mkdir()
    records = [*chat(HOSTILE, HOSTILE), said(3, "assistant", call("c", HOSTILE, path=HOSTILE))]
    path = claude_session(home, 1, [{**record, "cwd": str(folder)} for record in records])
    make_idle(write(path, path.read_bytes() + b'{"type":"us'))
    async with browsing((200, 40)) as person:
        screens = [person.screen]
        assert person.screen.count(AS_SHOWN) >= 4
        assert person.row("[b]�[1m[red]")
        assert person.row("[bold]x[/] [/oops]")
        for opening in (["r"], ["p"], ["m", "1"], ["h"]):
            screens.append(await person.press(*opening))
            assert "[/oops]" in screens[-1]
            await person.press("n")
        screens += [await person.search("[/oops]"), await person.press("t", "l")]
        await person.type("[/nowhere]")
        screens.append(await person.press("enter"))
        assert "There is no folder [/nowhere]" in screens[-1]
        assert not set("".join(screens)) & set("\x1b\x07\x9b\u202e")


@driven
async def test_an_empty_home_says_what_to_do_and_help_lists_every_key():
    async with browsing((100, 50)) as person:
        assert "browse --home DIR" in await person.press("r", "down", "left", "enter", "G", ".")
        screen = await person.press("?")
        assert all(key.help in screen for key in (*keys.ACTIONS, *keys.LOOKING))
        assert "With the chosen" not in await person.press("q")
        assert all(len(key.key) == 1 for key in (*keys.ACTIONS, *keys.LOOKING))


@driven
async def test_a_crash_prints_no_transcript_text(home, monkeypatch, capsys):
    claude_session(home, 1, chat(private := "x1" * 5))
    monkeypatch.setattr(Reader, "_add_body", lambda _, block: 1 / 0)
    with pytest.raises(WorkerFailed):
        async with browsing():
            pass
    printed = capsys.readouterr().err
    assert "ZeroDivisionError" in printed
    assert private not in printed


def pages_of(settings=None):
    (session,) = rf.list_sessions()
    return pages.Pages(session, settings or rf.Settings.load(), "", full=False)


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_every_client_s_sessions_are_placed_and_paged(home, case):
    case.lay_out(home)
    settings = rf.Settings.load()
    sessions = list(rf.list_sessions())
    assert [each.session for each in placed(glance(None, settings), settings)] == sessions
    for session in sessions:
        blocks = pages.Pages(session, settings, "", full=False).page(1).blocks
        prompts = [e for e in rf.open_session(session).events() if e.kind is rf.EventKind.USER]
        assert sum(block.heading.startswith("User") for block in blocks) == len(prompts)


def test_the_first_screen_waits_for_neither_old_files_nor_large_ones(home, monkeypatch):
    monkeypatch.setattr(glancing, "_FILES", 2)
    monkeypatch.setattr(glancing, "_BYTES", 5000)
    make_idle(claude_session(home, 1, chat("Old")))
    claude_session(home, 2, chat("Large", "x" * 5000))
    claude_session(home, 3, chat("New"))
    assert [session.title for session in glance(None, rf.Settings.load())] == ["New"]


def test_only_a_few_pages_are_held_and_the_others_are_read_again(home, monkeypatch):
    monkeypatch.setattr(pages, "_PAGE_LINES", 2)
    monkeypatch.setattr(pages, "_PAGES_KEPT", 3)
    claude_session(home, 1, chat(*map(str, range(40))))
    paged = pages_of()
    for number in (1, 20, 19, 2, 3, 11, 1):
        assert paged.page(number).blocks[0].body == str(2 * number - 2)
        assert len(paged._kept) <= 3
    assert paged.page(99).number == 20


def test_a_huge_record_is_named_and_passed_over(home):
    claude_session(home, 1, chat("First", "x" * pages.LONGEST_RECORD, "Last"))
    page = pages_of().page(1)
    assert [block.body for block in page.blocks] == ["First", "Last"]
    assert page.warnings == ["Records over 16 MB are left out here. `show` prints them."]


@given(st.lists(st.tuples(st.sampled_from("a \n"), st.integers(1, 3000)), max_size=8))
def test_cutting_a_long_message_loses_no_word(runs):
    text = "".join(character * count for character, count in runs)
    pieces = list(pages._pieces(text))
    assert max(map(len, pieces)) <= pages._PIECE
    assert "".join(pieces).count("a") == text.count("a")


@driven
async def test_a_read_that_nobody_wants_stops_and_can_start_again(home):
    claude_session(home, 1, chat("Hello", "Hi"))
    settings, reached, release = stoppable(rf.Settings.load()), threading.Event(), threading.Event()
    passed = []

    def held():
        reached.set()
        release.wait()
        settings.checkpoint()
        passed.append(True)

    jobs, paged = Jobs(), pages_of(structs.replace(settings, checkpoint=held))
    reading = asyncio.ensure_future(jobs.run("page", lambda: paged.page(1)))
    await asyncio.to_thread(reached.wait)
    reading.cancel()
    await asyncio.wait([reading])
    release.set()
    assert await jobs.run("page", lambda: list(passed)) == []
    assert len((await jobs.run("page", lambda: paged.page(1))).blocks) == 2
