"""Transcripts are deleted from copies of what the real clients wrote."""

import pytest

from recover_fast import Kind, list_sessions, open_session, salvage
from tests.support import copy_sample, needs_samples, unchanged

pytestmark = needs_samples

FOLDERS = {"claude-code": ".claude", "codex": ".codex"}
CLAUDE, CODEX = "claude-code/2.1.358", "codex/0.177.4"
CART = "Make the cart total respect quantities."
NAMING = ["Fix the cart total.", "Name it Basket.", "Name it Trolley."]


def install(home, sample):
    return copy_sample(f"corpus/{sample}", home / FOLDERS[sample.partition("/")[0]])


def delete(root, part):
    for path in [path for path in root.rglob("*.jsonl*") if part in path.name]:
        path.unlink()


@pytest.mark.parametrize(
    "sample",
    [
        *(f"claude-code/{version}" for version in ("2.1.358", "2.1.22", "2.0.50", "1.0.100")),
        *(f"codex/{version}" for version in ("0.177.4", "0.120.0", "0.46.0")),
    ],
)
def test_a_whole_home_has_lost_nothing(home, sample):
    install(home, sample)
    assert salvage().sessions == []


@pytest.mark.parametrize(
    ("sample", "part", "prompts", "kinds", "text"),
    [
        (CLAUDE, "c7a63e0b", NAMING, "fork prompt_history index file_backup", "i['qty']"),
        (
            CLAUDE,
            "17d8af5b",
            ["Sketch a wishlist."],
            "prompt_history index file_backup",
            "(Branch)",
        ),
        (
            CLAUDE,
            "506ec77e",
            [CART, "Is this our logo?", "List all order numbers."],
            "fork tool_result",
            "bea6iicp3.txt",
        ),
        (CLAUDE, "99a0044d", [], "subagent", "No prompt survives"),
        (CLAUDE, "ac162bdc", [], "request_log", "Seen: 2027-01-0"),
        ("claude-code/2.1.22", "f6f4c205", [CART], "index subagent", "Only the prompt survives"),
        (
            CODEX,
            "-d041-",
            ["We need a name for the cart.", *NAMING[1:]],
            "display_cache index",
            "Trolley it is.",
        ),
        (
            CODEX,
            "-cd57-",
            ["Review the project with sub-agents."],
            "display_cache index subagent",
            "ce0e",
        ),
        (
            CODEX,
            "-e281-",
            ["Sketch a wishlist."],
            "display_cache prompt_history index",
            "Assistant",
        ),
        ("codex/0.120.0", "-fc16-", NAMING, "fork index", "Basket it is."),
    ],
)
def test_a_deleted_session_is_named_with_its_prompts(
    home, tmp_path, cli, sample, part, prompts, kinds, text
):
    root = install(home, sample)
    delete(root, part)
    with unchanged(root):
        [lost] = cli.json("salvage", "--output", tmp_path / "out")["sessions"]
    assert part in lost["id"]
    assert lost["cwd"] == "/home/dev/acme-shop"
    assert [p["text"] for p in lost["prompts"] if not p["text"].startswith("/")] == prompts
    assert {remains["kind"] for remains in lost["remains"]} == set(kinds.split())
    document = (tmp_path / "out" / lost["document"]).read_text()
    assert [said for said in (*prompts, text, "**Gap.**") if said not in document] == []


@pytest.mark.parametrize("sample", [CLAUDE, CODEX, "codex/0.120.0"])
def test_no_prompt_is_invented_or_taken_from_another_session(home, sample):
    install(home, sample)
    for session in [s for s in list_sessions() if s.kind is Kind.MAIN]:
        said = {event.text for event in open_session(session).all_events()}
        for transcript in session.transcripts:
            (home / transcript.path).rename(f"{transcript.path}x")
        for lost in salvage().sessions:
            assert lost.id == session.id
            assert {p.text for p in lost.prompts if not p.text.startswith("/")} <= said
        for transcript in session.transcripts:
            (home / f"{transcript.path}x").rename(transcript.path)


def test_a_backup_of_a_rollout_is_read_although_a_database_is_corrupt(home, cli):
    root = install(home, CODEX)
    [rollout] = root.rglob("*-cf3b-*")
    rollout.rename(f"{rollout}.bak")
    (root / "state_5.sqlite").write_bytes(b"junk" * 1000)
    done = cli.run("salvage")
    assert "Plan the checkout page." in done.stdout
    assert "3 prompts, a copy" in done.stdout
    assert "state_5.sqlite" in done.stderr
