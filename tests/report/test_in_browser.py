"""Each page in Chromium: no console error, no request, no sideways scroll, and text stays text."""

import recover_fast as rf
from tests.finding.transcripts import chat, claude_session, codex_session
from tests.recovery.world import CONTINUATION, DECISION, git
from tests.report import homes
from tests.report.markup import HOSTILE

LONG = f"{HOSTILE}{'w' * 120}"
NAME = "<img src=x onerror=alert(1)>\"'" + "w" * 80


def test_the_home_report(home, tmp_path, browser):
    homes.lived_in(home)
    homes.fork_chain(home, 30)
    main = claude_session(home, 900, chat("Hi", "x" * 99_000, cwd=f"/src/{LONG}"))
    for depth in range(9):
        homes.subagent(main, f"{depth}{NAME}", parent=f"{depth - 1}{NAME}")
    codex_session(home, NAME, "Hi", "x" * 98_000, header={"cwd": f"/src/{NAME}"})
    rf.write_report(tmp_path / "r.html", options=["--home", LONG])
    tab = browser.open(tmp_path / "r.html")
    assert f"/src/{LONG}" in tab.inner_text("#disk")
    assert tab.locator("img").count() == 0
    assert tab.get_by_role("img").count() == 2
    assert tab.get_by_role("heading", level=2).count() == 6


def test_the_report_of_an_empty_home(tmp_path, browser):
    rf.write_report(tmp_path / "r.html")
    assert "No sessions were found" in browser.open(tmp_path / "r.html").inner_text("main")


def test_the_bundle_pages(world, tmp_path, browser):
    world.main()
    git(world.project, "worktree", "add", "-b", "<b>x</b>", tmp_path / NAME)
    said = {"decisions": [DECISION | {"summary": HOSTILE}]}
    ready = world.reviewed(continuation=CONTINUATION | {"objective": HOSTILE}, **said)
    tampered = world.build()
    (tampered.path / NAME).touch()
    for bundle, texts in (
        (world.build(), ["Review required", NAME, "<b>x</b>"]),
        (ready, ["Ready to hand off", HOSTILE]),
        (tampered, ["It did not verify", NAME]),
    ):
        page = bundle.path.with_suffix(".html")
        rf.write_bundle_report(bundle.path, page)
        shown = browser.open(page).inner_text("main")
        assert [text for text in texts if text not in shown] == []


def test_the_conversation(home, tmp_path, browser):
    session = homes.working_session(home, 1, LONG)
    rf.write_conversation(rf.open_session(session), tmp_path / "c.html")
    tab = browser.open(tmp_path / "c.html")
    assert tab.title().startswith(HOSTILE)
    for place in (".facts", ".user", ".thought", "summary b", "dd pre", "del", "ins", "td", "h3"):
        assert any(LONG in text for text in tab.locator(place).all_text_contents()), place
    assert tab.locator("img").evaluate("e => e.decode().then(() => e.naturalWidth)") == 2


def test_a_step_unfolds_from_the_keyboard(home, tmp_path, browser):
    session = homes.working_session(home, 1, "Hello")
    rf.write_conversation(rf.open_session(session), tmp_path / "c.html")
    tab = browser.open(tmp_path / "c.html")
    tab.reload()
    thought = tab.locator(".thought pre")
    assert not thought.is_visible()
    tab.locator(".thought summary").press("Enter")
    assert thought.is_visible()
