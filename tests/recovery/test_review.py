"""`review` at a real terminal, and what it does to the annotations file."""

import json
import shutil

import pytest

from recover_fast import Event, EventKind, open_review
from recover_fast.clients.reading import tool_call
from recover_fast.recovery.bundle.terms import ContentProject
from recover_fast.recovery.review.digest import digest_of
from recover_fast.system.files import current_stamp
from recover_fast.system.writer import replace_own
from tests.recovery.terminal import on_terminal, suggested
from tests.recovery.world import DECISION, MAIN, OWNED, SECOND, Bundle, prompt, refused
from tests.support import copy_sample, needs_samples, unchanged, write

KEY = "sk-ant-abcdefgh12345678"
SHARE = [("How does it stand?", "f"), ("Share this?", "y")]
FINISH = [
    ("What should the next agent achieve?", "Finish the checkout."),
    ("next step", "d"),
    ("anything in the way", ""),
    ("Objective: Finish the checkout.", "y"),
]


def using(tool, **arguments):
    block = {"type": "tool_use", "id": tool, "name": tool, "input": arguments}
    return {"type": "assistant", "message": {"role": "assistant", "content": [block]}}


def chained(*records):
    return [r | {"parentUuid": f"u{at - 1}" if at else None} for at, r in enumerate(records)]


@pytest.fixture
def saved(world):
    return world.folder / "shop-annotations.json"


@pytest.fixture
def review(world):
    def run(*answers, options=(), code=0):
        command = ("review", "--project", world.project, *options)
        return on_terminal(*command, answers=answers, code=code)

    return run


def built(lines):
    arguments = suggested(lines)
    assert arguments[0] == "build"
    on_terminal(*arguments, code=0)
    return Bundle(arguments[arguments.index("--output") + 1])


def test_a_person_gets_to_a_ready_bundle_without_editing_json(world, review, saved):
    todos = [
        {"content": "Sum the cart", "status": "completed"},
        {"content": "Test the rounding", "status": "pending"},
        {"content": "Paint the shed", "status": "pending"},
    ]
    records = chained(
        prompt(f"Always pay with {KEY} from {world.project}/keys."),
        using("Write", file_path=f"{world.project}/cart.py", content="TOTAL = 1"),
        using("TodoWrite", todos=todos),
        prompt("Never mind the \x1b[2J weather."),
    )
    world.main(*records, timestamp="2026-01-03T09:00:00Z")
    cut = world.main(prompt("Always book the holiday early."), session=SECOND)
    cut.write_bytes(cut.read_bytes() + b'{"type":"us')

    with unchanged(world.home, world.project):
        lines = review(
            ("2 sessions in", "o"),
            ("cart.py", ""),
            ("Type one of", "t"),
            ("book the holiday", "another"),
            ("weather", "r"),
            ("Always pay with", "a"),
            ("How does it stand?", "i"),
            ("| Always pay with [REDACTED] from [LOCAL_PATH_REDACTED]", "y"),
            ("Nothing more to quote", "d"),
            ("achieve?", "Finish the checkout."),
            ("Test the rounding", "e"),
            ("Edit it", "\x15Test the rounding of cents"),
            ("Paint the shed", "r"),
            ("Nothing more to quote", "d"),
            ("anything in the way", "No test card."),
            ("anything in the way", ""),
            ("In the way: No test card.", "y"),
            (str(cut), "y"),
        )
    assert "\x1b[2J" not in "".join(lines)
    assert saved.stat().st_mode & 0o777 == 0o600
    bundle = built(lines)
    assert (bundle.readiness, bundle.verify().ok) == ("HANDOFF_READY", True)
    [decision] = bundle["sessions/decisions.jsonl"]
    assert decision["summary"] == "Always pay with [REDACTED] from [LOCAL_PATH_REDACTED]"
    assert bundle["sessions/continuation_state.json"]["next_steps"] == [
        "Test the rounding of cents"
    ]
    withheld = (KEY, "weather", "holiday", "shed")
    assert [text for text in withheld if text in bundle.text() + saved.read_text()] == []
    assert world.leftovers() == []


@needs_samples
def test_the_real_clients_sessions_are_answered_as_a_group(world, review):
    copy_sample("corpus/claude-code/2.1.358", world.home / ".claude")
    copy_sample("corpus/codex/0.177.4", world.home / ".codex")
    aliases = ["/home/dev/acme-shop"]
    opened = open_review(world.project, project_aliases=aliases)
    edited = {m.session.id[:13]: opened.digest(m).files for m in opened.sessions}
    for session in ("c7a63e0b-bef5", "01a2d54e-c858", "01a2d54e-cb02"):
        assert {path.rpartition("/")[2] for path in edited[session]} == {"cart.py", "NOTES.md"}

    lines = review(
        ("15 sessions in /home/dev/acme-shop", "t"),
        ("Start on the tax fix.", "t"),
        ("Name it Trolley.", "a"),
        *SHARE,
        ("a decision", "d"),
        *FINISH,
        options=("--project-alias", *aliases),
    )
    assert built(lines).readiness == "HANDOFF_READY"


def test_a_review_goes_on_where_it_was_killed_or_left(world, review, saved):
    world.main(prompt("Always use cents. Never round twice. Keep the tax apart."))
    review(("What was it about?", "t"), ("cents", "r"), ("twice", lambda run: run.kill()), code=-9)
    lines = review(("twice", "a"), *SHARE, ("tax", "d"), FINISH[0], ("next step", "q"))
    assert suggested(lines)[0] == "review"
    assert world.build(annotations=saved).blocking.keys() == {"continuation_unreviewed"}
    assert built(review(("tax", "d"), *FINISH[1:])).readiness == "HANDOFF_READY"


def test_q_quits_where_free_text_is_asked_for_too(world, review, saved):
    world.main(prompt("Always use cents."))
    review(("What was it about?", "t"), ("cents", "d"), ("achieve?", "q"))
    assert "continuation" not in json.loads(saved.read_text())


def test_nothing_is_approved_without_a_yes(world, review, saved):
    world.main(prompt("Always use cents."))
    review(("What was it about?", "q"))
    assert not saved.exists()
    review(
        ("What was it about?", "t"),
        ("cents", "a"),
        SHARE[0],
        ("Share this?", ""),
        ("Type one of", "n"),
        ("Nothing more", "d"),
        *FINISH[:-1],
        ("Share this?", "n"),
    )
    bundle = world.build(annotations=saved)
    assert bundle.readiness == "REVIEW_REQUIRED"
    assert "cents" not in bundle.text()
    assert "checkout" not in bundle.text()


def test_a_decision_whose_session_went_on_is_asked_again(world, review):
    world.main(prompt("Always use cents."))
    review(("about?", "t"), ("cents", "a"), *SHARE, ("Nothing more", "d"), *FINISH)
    world.main(*chained(prompt("Always use cents."), prompt("Go")))
    lines = review(("without evidence", "a"), *SHARE, ("Nothing more", "d"))
    assert len(built(lines)["sessions/decisions.jsonl"]) == 1
    assert any(line.startswith("HANDOFF_READY") for line in lines)


def test_a_decision_in_ones_own_words_needs_evidence(world, review):
    world.main()
    own = [("Nothing more", "w"), ("What was decided", "Totals are in cents."), SHARE[0]]
    lines = review(
        ("about?", "t"),
        *(*own, ("show it?", "n"), ("The number", "")),
        *(("not added", "w"), *own[1:], ("show it?", "n"), ("The number", "1"), SHARE[1]),
        ("Nothing more", "d"),
        *FINISH,
    )
    [decision] = built(lines)["sessions/decisions.jsonl"]
    assert decision["evidence_transcript_ids"] == ["T-0001"]


def test_the_template_can_be_reviewed_and_an_answer_changed(world, review, saved):
    world.main(prompt("Always use cents."))
    shutil.copy(world.build().path / "review/ANNOTATIONS.example.json", saved)
    review(("about?", "b"), ("cents", "a"), *SHARE, ("Nothing more", "d"), *FINISH)
    assert world.build(annotations=saved).readiness == "HANDOFF_READY"
    review(("mixed", "a"), ("without evidence", "q"), options=["--again"])
    assert "no_main_owned_by_project" in world.build(annotations=saved).blocking


def test_what_a_person_wrote_is_kept(world, review, saved):
    world.main()
    unsure = OWNED | {"share_approved": False, "content_project_ref": "not-approved"}
    draft = DECISION | {"share_approved": False, "summary": "Café prices are gross."}
    mine = {
        "schema_version": "1.0",
        "_mine": "A note",
        "sessions_by_id": {MAIN: unsure},
        "decisions": [DECISION, draft],
        "known_gaps": [{"code": "old-laptop"}],
        "continuation": {"objective": "Open the shop.", "next_steps": ["Buy a sign."]},
    }
    original = write(saved, json.dumps(mine).encode("utf-16")).read_bytes()

    def edit_meanwhile(_):
        saved.write_text(saved.read_text().replace("A note", "A longer note"))
        return "r"

    review(
        ("about?", "t"),
        ("Café prices", edit_meanwhile),
        ("Nothing more", "d"),
        ("next step", "d"),
        ("anything in the way", ""),
        ("Step: Buy a sign.", "y"),
    )
    now = json.loads(saved.read_text())
    assert (now["_mine"], now["known_gaps"]) == ("A longer note", mine["known_gaps"])
    assert [item["entry"] for item in now["_set_aside"]] == [unsure, draft]
    assert (now["decisions"], now["continuation"]["objective"]) == ([DECISION], "Open the shop.")
    assert saved.with_suffix(".json.orig").read_bytes() == original
    bundle = world.build(annotations=saved)
    assert (bundle.readiness, "not-approved" in bundle.text()) == ("HANDOFF_READY", False)


def test_an_answer_wins_over_an_earlier_one_by_hash(world, saved):
    world.main()
    [digest] = world.build()["review/ANNOTATIONS.example.json"]["transcripts_by_sha256"]
    unknown = {digest.upper(): OWNED | {"content_project": "unknown"}}
    world.annotations(sessions_by_id={}, transcripts_by_sha256=unknown).rename(saved)
    opened = open_review(world.project)
    opened.set_owner(opened.sessions, ContentProject.THIS)
    opened.refresh()
    assert opened.readiness == "HANDOFF_READY"


def test_a_file_that_changed_since_it_was_read_is_not_replaced(world, saved):
    stamp = current_stamp(write(saved, "mine"))
    write(saved, "mine, and more")
    with refused("output_changed"):
        replace_own(str(saved), [b"ours"], stamp)
    assert (saved.read_text(), world.leftovers()) == ("mine, and more", [])


def test_refusals_leave_everything_as_it_was(world, cli):
    with refused("nothing_to_review"):
        open_review(world.project)
    world.main()
    template = world.build().path / "review/ANNOTATIONS.example.json"
    other = write(world.folder / "package.json", '{"name": "shop"}')
    with unchanged(world.folder):
        error = cli.run("review", "--project", world.project, code=2, input="t\n").stderr
        assert "ANNOTATIONS.example.json" in error
        assert (
            cli.json("review", "--project", world.project, code=2)["error"] == "terminal_required"
        )
        for path, code in (
            (template, "annotations_inside_bundle"),
            (other, "annotations_schema_invalid"),
            (world.folder / "nowhere/a.json", "output_parent_invalid"),
        ):
            with refused(code):
                open_review(world.project, annotations=path)


def test_quotes_come_from_plans_summaries_and_the_last_to_do_list():
    plan = (
        "## Approach\n- Prices are integers.\n```\nnever quote code\n```\n## Steps\n1. Add a table."
    )
    summary = (
        "Pending Tasks:\n- [x] Write the docs\n- [ ] Ship the beta\nWe chose SQLite over files."
    )
    digest = digest_of(
        [
            tool_call(None, "ExitPlanMode", "1", {"plan": "Always use floats."}),
            Event(EventKind.TOOL_RESULT, call_id="1", failed=True),
            tool_call(None, "ExitPlanMode", "2", {"plan": plan}),
            tool_call(None, "update_plan", "3", {"plan": [{"step": "Old", "status": "pending"}]}),
            Event(EventKind.COMPACTION, text=summary),
            Event(EventKind.USER, text="Must we round? Die Preise sind brutto."),
            tool_call(None, "update_plan", "4", {"plan": [{"step": "New", "status": "pending"}]}),
        ]
    )
    assert [(p.text, p.origin) for p in digest.decisions] == [
        ("We chose SQLite over files.", "compaction summary"),
        ("Prices are integers.", "plan"),
    ]
    steps = [passage.text for passage in digest.steps]
    assert (steps[:2], steps[-1]) == (["New", "Ship the beta"], "Add a table.")
    assert digest.remarks[0].text == "Die Preise sind brutto."
