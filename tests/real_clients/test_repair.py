"""The real clients list a repaired session, and send every prompt of its live branch."""

import json
import random

import pytest

import recover_fast
from tests.mending import generated
from tests.mending.samples import TIDES, id_of, idle, place, place_case, records_in
from tests.real_clients.requests import PROBE
from tests.real_clients.sandbox import ClientError
from tests.support import copy_sample, jsonl, needs_samples, write

pytestmark = needs_samples

SEEDS = "/home/dev/src/seed-swap"
SHOP = "/home/dev/acme-shop"
THREAD = "01a2d54e-cb02-7342-8fbd-b1d544d226cd"
FORK = "01a2d54e-cc36-72f3-9d0c-d19bbd3d61e5"


def prompts_of(path):
    events = recover_fast.open_session(str(path)).events()
    return [event.text.strip() for event in events if event.kind == "user" and event.text]


def loses_prompts(request, prompts):
    return request.prompts != prompts


def loses_a_result(request, prompts):
    return "365 rows" not in json.dumps(request.body)


def is_refused(request, prompts):
    return bool(request.refusals)


@pytest.mark.parametrize(
    ("name", "fails"),
    [
        ("01-torn-tail", None),
        ("02-nul-fill", None),
        ("03-glued-records", loses_prompts),
        ("05-missing-parent", loses_prompts),
        ("06-unpaired-tool-blocks", loses_a_result),
        ("07-unsigned-thinking", is_refused),
        ("08-empty-text-block", None),
        ("09-lone-surrogate", None),
        ("10-replayed-records", None),
        ("11-oversized-image", is_refused),
    ],
)
def test_claude_code(home, claude, name, fails):
    path = place_case(home, name)
    prompts = prompts_of(path)
    if fails:
        assert fails(claude.resume(id_of(path), TIDES), prompts)
        place_case(home, name)
    assert recover_fast.repair(id_of(path), apply=True).applied
    assert prompts[0][:20] in claude.picker(TIDES)
    request = claude.resume(id_of(path), TIDES)
    assert [prompt for prompt in request.prompts if prompt in prompts] == prompts
    assert request.refusals == []
    assert fails is not loses_a_result or not fails(request, prompts)
    assert recover_fast.check(id_of(path)).ok


@pytest.mark.parametrize("copy", [False, True])
def test_claude_code_resumes_the_chosen_branch(home, claude, copy):
    path = place_case(home, "12-two-writers")
    before = claude.resume(id_of(path), TIDES).prompts
    place_case(home, "12-two-writers")
    (result,) = recover_fast.repair(id_of(path), branch=1, copy=copy, apply=True).sessions
    prompts = prompts_of(result.path)
    assert len(prompts) == len(before) + 1
    assert claude.resume(result.copy_id or result.id, TIDES).prompts == prompts


def test_claude_code_lists_what_was_hidden(home, claude):
    for version in ("2.1.358", "1.0.100"):
        idle(copy_sample(f"corpus/claude-code/{version}", home / ".claude"))
    hidden = {
        f.code: s for s in recover_fast.check().sessions for f in s.findings if "shop/" in s.path
    }
    sessions = [hidden["headless"], hidden["early-sidechain"]]
    before = claude.picker(SHOP)
    recover_fast.repair(*(session.id for session in sessions), unhide=True, apply=True)
    assert claude.picker(SHOP).count("KB") == before.count("KB") + 2


def shown_prompts(request):
    items = (item for turn in request.shown for item in turn if item["type"] == "userMessage")
    return [item["content"][0]["text"] for item in items]


def is_whole_in_codex(codex, thread, prompts, cwd):
    request = codex.resume(thread, cwd, app_server=True)
    return (request.prompts, shown_prompts(request), request.refusals) == (prompts, prompts, [])


@pytest.mark.parametrize(
    "name", ["04-stub-then-record", "13-bom-crlf", "14-missing-header", "15-repeated-ordinal"]
)
def test_codex(home, codex, name):
    codex.seed(SEEDS)
    path = place_case(home, name)
    prompts = prompts_of(path)
    assert recover_fast.repair(id_of(path), apply=True).applied
    listed = codex.call(SEEDS, ("thread/list", {"useStateDbOnly": True}))[0]["data"]
    assert id_of(path) in [thread["id"] for thread in listed]
    assert name == "13-bom-crlf" or prompts[0] in codex.picker(SEEDS)  # Its project is on Windows.
    assert is_whole_in_codex(codex, id_of(path), prompts, SEEDS)


@pytest.mark.parametrize("name", ["13-bom-crlf", "14-missing-header"])
def test_codex_cannot_resume_without_the_repair(home, codex, name):
    path = place_case(home, name)
    with pytest.raises(ClientError):
        codex.resume(id_of(path), SEEDS)


def test_codex_has_the_output_behind_a_stub_only_after_the_repair(home, codex):
    path = place_case(home, "04-stub-then-record")
    assert codex.resume(id_of(path), SEEDS).texts("result") == ["aborted"]
    recover_fast.repair(id_of(place_case(home, "04-stub-then-record")), apply=True)
    assert codex.resume(id_of(path), SEEDS).texts("result") == ["7\n"]


@pytest.mark.parametrize("repaired", [False, True])
def test_codex_hides_a_turn_with_used_ordinals_until_it_is_renumbered(home, codex, repaired):
    """Today's client steps over the one repeat in the sample, but not over a whole turn."""
    path = place_case(home, "15-repeated-ordinal")
    records = records_in(path)
    for record in records[7:]:
        record["ordinal"] -= 4
    idle(write(path, jsonl(*records)))
    recover_fast.repair(id_of(path), apply=repaired)
    assert is_whole_in_codex(codex, id_of(path), prompts_of(path), SEEDS) == repaired


@pytest.fixture
def moved_home(home):
    """Its index still names the home in which it was recorded."""
    return idle(copy_sample("corpus/codex/0.177.4", home / ".codex"))


def test_codex_resumes_after_its_home_has_moved(moved_home, codex):
    with pytest.raises(ClientError):
        codex.resume(THREAD, SHOP, app_server=True)
    assert recover_fast.repair(everything=True, apply=True).ok
    assert is_whole_in_codex(codex, THREAD, prompts_of(THREAD), SHOP)


@pytest.mark.parametrize("debris", [b"", b"\0" * 5000], ids=["lost", "nul-filled"])
def test_a_codex_fork_is_whole_after_its_base_has_shrunk(moved_home, codex, debris):
    prompts, (base,) = prompts_of(FORK), moved_home.rglob(f"*{THREAD}.jsonl")
    lines = base.read_bytes().splitlines(keepends=True)
    idle(write(base, b"".join([*lines[:3], debris, *lines[4:]])))
    assert recover_fast.repair(everything=True, apply=True).ok
    assert is_whole_in_codex(codex, FORK, prompts, SHOP)
    assert is_whole_in_codex(codex, THREAD, prompts_of(THREAD), SHOP)
    shown = shown_prompts(codex.resume(THREAD, SHOP, app_server=True))
    assert shown == prompts_of(THREAD)[:-1]  # The moved cache goes on growing.


@pytest.mark.parametrize("kept", [50, 36])
def test_a_codex_fork_is_whole_after_its_base_has_lost_its_end(moved_home, codex, kept):
    """The fork leaves its base at line 43."""
    prompts, (base,) = prompts_of(FORK), moved_home.rglob(f"*{THREAD}.jsonl")
    idle(write(base, b"".join(base.read_bytes().splitlines(keepends=True)[:kept])))
    assert recover_fast.repair(everything=True, apply=True).ok
    assert is_whole_in_codex(codex, FORK, prompts, SHOP)
    assert is_whole_in_codex(codex, THREAD, prompts_of(THREAD), SHOP)
    shown = shown_prompts(codex.resume(THREAD, SHOP, app_server=True))
    assert shown == prompts_of(THREAD)[:-1]  # The rewound cache goes on growing.
    assert shown_prompts(codex.resume(FORK, SHOP, app_server=True)) == [*prompts, PROBE]


@pytest.mark.parametrize("thread", [FORK, "01a2d54e-cf3b", "01a2d54e-c858"])
def test_codex_resumes_a_listed_copy_without_encrypted_reasoning(moved_home, codex, thread):
    if thread == FORK:
        next(moved_home.rglob(f"*{THREAD}.jsonl")).unlink()
    (result,) = recover_fast.repair(thread, copy=True, drop_reasoning=True, unhide=True).sessions
    prompts = prompts_of(result.path)
    assert prompts[0] in codex.picker(SHOP) or result.title in codex.picker(SHOP)
    request = codex.resume(result.copy_id, SHOP, app_server=True)
    assert (request.prompts, shown_prompts(request)) == (prompts, prompts)
    if thread != FORK:  # Codex compacts that one on resume.
        assert not any(item.get("encrypted_content") for item in request.body["input"])


@pytest.mark.parametrize("seed", [*range(6), 67, 84, 101, 149, 168])
def test_claude_code_resumes_after_mixed_faults(home, claude, seed):
    chance = random.Random(seed)
    records = generated.ClaudeSession(chance, turns=3).records
    for _ in range(4):
        fault = chance.choice(generated.CLAUDE_FAULTS)
        fault(chance, records, chance.randrange(len(records)))
    content = generated.damaged(chance, records, generated.CLAUDE_FAULTS)
    path = place(home, generated.CLAUDE_NAME, content, generated.PROJECT)
    recover_fast.repair(generated.SESSION, apply=True)
    events = list(recover_fast.open_session(str(path)).events())
    is_compacted = b"compact_boundary" in path.read_bytes()
    start = max((at for at, e in enumerate(events) if e.kind == "compaction"), default=0)
    start *= is_compacted  # A summary that has lost its boundary is one more message.
    prompts = [e.text.split("\n")[0] for e in events[start:] if e.text.startswith("Prompt")]
    request = claude.resume(generated.SESSION, generated.PROJECT)
    assert request.refusals == []
    assert [prompt for prompt in request.prompts if prompt in prompts] == prompts
