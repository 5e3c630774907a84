"""What real clients recorded gives the files that they made."""

import pytest

from tests.support import copy_sample, needs_samples

pytestmark = needs_samples

CART = b"def total(items):\n    return sum(i['price'] * i['qty'] for i in items)\n"
TOTALS, SUPPORTED = b"Totals now use quantities.\n", b"Quantities are supported.\n"
PLACES = {
    "claude-code": (".claude", "/home/dev/acme-shop"),
    "codex": (".codex", "/home/dev/acme-shop"),
    "copilot": (".copilot", "/home/devb/acme-shop"),
    "gemini-cli": (".gemini", "/home/devb/acme-shop"),
    "opencode": (".local/share/opencode", "/home/devb/acme-shop"),
}


@pytest.mark.parametrize(
    ("sample", "notes"),
    [
        ("claude-code/2.1.358", TOTALS),
        *((f"claude-code/{version}", None) for version in ("2.1.22", "2.0.50", "1.0.100")),
        *((f"codex/{version}", TOTALS) for version in ("0.177.4", "0.120.0", "0.46.0")),
        ("copilot/1.0.102", SUPPORTED),
        *((f"gemini-cli/{version}", SUPPORTED) for version in ("0.72.0", "0.36.0")),
        *((f"opencode/{version}", SUPPORTED) for version in ("2.2.5", "1.19.5", "1.1.65")),
    ],
)
def test_the_cart_and_the_notes_come_back_exactly(cli, home, tmp_path, sample, notes):
    folder, project = PLACES[sample.partition("/")[0]]
    copy_sample(f"corpus/{sample}", home / folder)
    answer = cli.json("files", "--project", project, "--output", tmp_path / "out")
    expected = {"cart.py": CART} | ({"NOTES.md": notes} if notes else {})
    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == expected
    assert {file["path"]: file["exact"] for file in answer["files"]} == dict.fromkeys(
        expected, True
    )


def test_a_call_is_credited_to_the_session_that_made_it_not_to_a_fork(cli, home):
    copy_sample("corpus/codex/0.120.0", home / ".codex")
    files = cli.json("files", "--project", "/home/dev/acme-shop")["files"]
    assert {file["session_id"][:13] for file in files} == {"01a2d54e-fc16"}


def test_a_transcript_without_results_gives_text_but_no_promise(cli, home, tmp_path):
    copy_sample("corpus/cursor", home)
    arguments = ("--project", "/home/dev/cursor-probe", "--output", tmp_path / "out")
    assert not any(file["exact"] for file in cli.json("files", *arguments)["files"])
    assert "line 6\nline 7 CHANGED\nline 8\n" in (tmp_path / "out/notes.md").read_text()


def test_ranges_that_were_read_come_back_with_their_gaps_marked(cli, home, tmp_path):
    copy_sample("corpus/cline", home)
    arguments = ("--project", "/Users/example/dev/cline", "--output", tmp_path / "out")
    (file,) = cli.json("files", "button.tsx", *arguments)["files"]
    assert (file["state"], file["reason"]) == ("partial", "lines 46 onward were never seen")
    text = (tmp_path / "out" / file["written"]).read_text()
    assert text.startswith("import { Slot }")
    assert text.endswith("[recover-fast: lines are missing here]")
