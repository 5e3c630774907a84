"""Each guide, followed in a home that has its trouble, cures it and can be taken back."""

import json

import pytest

import recover_fast as rf
from tests.docs.homes import CART, CART_CODE, OLD, TALK, THREAD, TROUBLED, Home
from tests.docs.pages import fenced
from tests.docs.reader import EXCUSED, TAKING_BACK, Reader, command_of
from tests.finding.transcripts import chat
from tests.support import PROJECT, jsonl, unchanged, write

GUIDES = sorted(PROJECT.glob("docs/guides/*.md"))


@pytest.fixture
def ada(home, monkeypatch):
    monkeypatch.chdir(home)
    return Home(home)


@pytest.fixture
def guide(request, home):
    """The guide that the test is named after."""
    name = request.node.name.removeprefix("test_").replace("_", "-")
    return Reader(PROJECT / f"docs/guides/{name}.md", home)


def said_in(session):
    spoken = (rf.EventKind.USER, rf.EventKind.ASSISTANT)
    return tuple(event.text for event in rf.open_session(session).events() if event.kind in spoken)


def test_every_guide_is_followed():
    assert all(f"test_{page.stem.replace('-', '_')}" in globals() for page in GUIDES)


def test_what_is_excused_is_in_the_manual_and_covered_elsewhere():
    blocks = [block for page in (PROJECT / "README.md", *GUIDES) for block in fenced(page, "sh")]
    assert set(EXCUSED) <= {command_of(line) for block in blocks for line in block.splitlines()}
    assert all((PROJECT / place).is_file() for place in EXCUSED.values())


def test_the_readme_changes_no_session(ada):
    with unchanged(ada.path / ".claude"):
        Reader(PROJECT / "README.md", ada.path).follow()


def test_not_listed(ada, guide):
    proper = ada.add(TROUBLED, chat(*TALK))
    astray = ada.transcript(TROUBLED, "/elsewhere")
    astray.parent.mkdir()
    proper.rename(astray)

    guide.follow(until=TAKING_BACK)
    assert (proper.exists(), astray.exists(), rf.check().ok) == (True, False, True)
    guide.follow()
    assert (proper.exists(), astray.exists()) == (False, True)


def test_broken_session(ada, guide):
    transcript = ada.add_cut_chain()
    original = transcript.read_bytes()

    guide.follow(until=TAKING_BACK)
    assert rf.check().ok
    assert said_in(TROUBLED) == TALK
    guide.follow()
    assert transcript.read_bytes() == original


def test_disk_full(ada, guide):
    log = [{"type": "api-request-blob", "blob": "x" * 1_000_000}] * 51
    large, old = ada.add(TROUBLED, [*chat(*TALK), *log]), ada.add_old()
    originals = {path: path.read_bytes() for path in (large, old)}

    guide.follow(until=TAKING_BACK)
    assert sum(path.stat().st_size for path in ada.path.rglob("*")) < 5_000_000
    assert said_in(TROUBLED) == TALK
    assert not old.exists()
    assert said_in(OLD)[0] == "Sketch the order page."
    guide.follow()
    assert all(path.read_bytes() == data for path, data in originals.items())


def test_moved_folder(ada, guide):
    rollout = ada.add_thread()
    originals = {path: path.read_bytes() for path in (ada.cart, rollout)}
    new = ada.path / "code/shop"
    new.parent.mkdir()
    ada.project.rename(new)

    guide.follow(until=TAKING_BACK)
    assert ada.transcript(CART, new).exists()
    assert json.loads(rollout.read_text().splitlines()[0])["payload"]["cwd"] == str(new)
    assert {s.id for s in rf.list_sessions(rf.Filters(project=new))} == {CART, THREAD}
    guide.follow()
    assert all(path.read_bytes() == data for path, data in originals.items())


def test_deleted_sessions(ada, guide):
    archived = ada.add_old()
    original = archived.read_bytes()
    rf.export_archive(older_than=30, apply=True)
    archived.unlink()
    prompt = {"display": TALK[0], "timestamp": 1772359200000, "sessionId": TROUBLED}
    write(ada.path / ".claude/history.jsonl", jsonl(prompt | {"project": str(ada.project)}))

    guide.follow()
    assert archived.read_bytes() == original
    (salvaged,) = (ada.path / "salvaged").rglob(f"*{TROUBLED}*.md")
    assert TALK[0] in salvaged.read_text()
    ada.cart.unlink()  # The next clean-up.
    assert said_in(CART)


def test_lost_code(ada, guide):
    (ada.project / "cart.py").unlink()

    with unchanged(ada.path / ".claude"):
        guide.follow()
    for folder in ("shop", "before"):
        assert (ada.path / folder / "cart.py").read_text() == CART_CODE


def test_another_agent(ada, guide):
    ada.commit()
    (ada.path / "code/shop").mkdir(parents=True)
    guide.answers["handoff"] = [("Go ahead?", "y")]
    guide.answers["review"] = [
        ("2 sessions in", "t"),
        ("Always keep totals in cents.", "a"),
        ("How does it stand?", "i"),
        ("Share this?", "y"),
        ("", "d"),
        ("What should the next agent achieve?", "Finish the checkout."),
        ("next step", "d"),
        ("anything in the way", ""),
        ("Objective: Finish the checkout.", "y"),
    ]

    guide.follow(until=TAKING_BACK)
    copies = [session for session in rf.list_sessions() if session.id != CART]
    assert sorted(copy.client for copy in copies) == ["claude-code", "codex"]
    assert {said_in(copy) for copy in copies} == {said_in(CART)}
    (handoff,) = ada.path.rglob("handoff.md")
    assert "Add up the cart." in handoff.read_text()
    assert (ada.path / "shop-recovery/share/agent-neutral/START_PROMPT.md").exists()
    guide.follow()
    assert [session.id for session in rf.list_sessions()] == [CART]


def test_search(ada, guide):
    with unchanged(ada.path / ".claude"):
        guide.follow()
    assert "Which payment methods" in (ada.path / "cart.html").read_text()


def test_the_python_examples(ada, capsys):
    ada.add_cut_chain()
    ada.commit()

    exec("\n".join(fenced(PROJECT / "docs/api.md", "python")), {})
    assert rf.check().ok
    assert (ada.path / "rebuilt/cart.py").read_text() == CART_CODE
    assert rf.verify(ada.path / "shop-recovery").ok
    assert f"{CART} Add up the cart." in capsys.readouterr().out
