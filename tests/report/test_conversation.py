import base64
import os
import stat
import tracemalloc

import markupsafe
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recover_fast as rf
from recover_fast.system.html import escape_html
from recover_fast.system.text import harmless, without_colours
from tests.clients.cases import all_cases
from tests.finding.transcripts import call, chat, claude_session, result, said
from tests.report import homes
from tests.report.markup import HOSTILE, Page
from tests.support import needs_samples

KEY = "sk-ant-api03-" + "Zx9Kq2Lm" * 12
SVG = base64.b64encode(b'<svg xmlns="http://www.w3.org/2000/svg" onload="alert(1)"/>').decode()
PIECES = [
    *(HOSTILE, "[a](javascript:alert(1))", "![a](http://127.0.0.1:9/a)", "<http://a.invalid>"),
    *("```", '```x" onload="y', "`", "*", "~~", "# ", "> ", "- ", "3. ", "[a]", "[a]: /b", "]("),
    *("|a|b|\n|:-:|-|\n", "<div>", "<!--", "<style>", "&#x202e;", "&#27;", "\n", "\n\n", "    "),
    *("\x1b[31m", "\x1b[", "\r\n", "\r", "\0", "\x85", "\u202e", "\u2067", "é…£", "&", "1", "m"),
]
texts = st.lists(st.sampled_from(PIECES), max_size=12).map("".join)


@pytest.fixture
def page_of(home, tmp_path):
    def make(*contents, **options):
        number = len(os.listdir(tmp_path)) + 1
        records = [said(n, *each) for n, each in enumerate([("user", "Hi"), *contents], 1)]
        opened = rf.open_session(claude_session(home, number, records))
        rf.write_conversation(opened, tmp_path / f"{number}.html", **options)
        return Page(tmp_path / f"{number}.html")

    return make


def test_markdown_is_rendered_for_the_assistant_alone(page_of):
    text = "# Plan\n**Bold** [docs](http://a.invalid) ![logo](logo.png)\n\n[unused]: /kept"
    page = page_of(("assistant", text), ("user", "**Typed**"))
    assert "<h3>Plan</h3>" in page.source
    assert "<strong>Bold</strong> docs (http://a.invalid) [Image: logo] (logo.png)" in page.source
    assert "[unused]: /kept" in page.text
    assert "**Typed**" in page.text


@given(st.lists(texts, min_size=5, max_size=5))
def test_no_text_becomes_markup_of_its_own(page_of, replies):
    page = page_of(*(("assistant", f"{reply}.") for reply in replies), ("user", "The end"))
    assert len(page.all("article")) == 7
    assert "The end" in page.text
    assert page.all("img") == page.all("a") == []


@given(texts | st.text())
def test_the_native_escape_agrees_with_its_plain_parts(text):
    plain = harmless(without_colours(text.replace("\r\n", "\n").replace("\r", "\ufffd")))
    assert escape_html(text) == markupsafe.escape(plain)


def test_markdown_nested_very_deeply(page_of):
    page = page_of(("assistant", "> " * 20_000 + "Deep"), ("assistant", "[" * 20_000 + "Wide"))
    assert "Deep" in page.text
    assert "[Wide" in page.text


def test_calls_made_together_each_get_their_own_result(page_of):
    calls = call("a", command="first") + call("b", command="second") + call("c", command="third")
    page = page_of(("assistant", calls), ("user", result("b", "two") + result("a", "one")))
    steps = page.source.split("<details")[1:]
    assert [("one<" in s, "two<" in s, "no result" in s) for s in steps] == [
        (True, False, False),
        (False, True, False),
        (False, False, True),
    ]
    assert not any("open" in each for each in page.all("details"))


def test_a_late_result_is_shown_by_itself(page_of):
    chatter = [("assistant", f"Waiting {n}") for n in range(80)]
    page = page_of(
        ("assistant", call("a", command="slow")), *chatter, ("user", result("a", "Done"))
    )
    assert page.text.index("slow") < page.text.index("Waiting 79") < page.text.index("Done")
    assert "no result here" in page.text


def test_an_edit_is_a_diff_unless_it_failed(page_of):
    edit = call("e", "Edit", file_path="/src/shop/a.py", old_string="k\nold", new_string="k\nnew")
    page = page_of(("assistant", edit), ("user", result("e", "Edited")))
    assert "<span> k</span><del>-old</del><ins>+new</ins>" in page.source
    assert "Edit a.py +1 −1" in page.text
    page = page_of(("assistant", edit), ("user", [result("e", "No")[0] | {"is_error": True}]))
    assert page.all("ins") == []
    assert "Edit failed" in page.text
    assert "k new" in page.text


def test_only_raster_data_is_shown_as_an_image(page_of):
    png = homes.png()
    linked = {"type": "image", "source": {"type": "url", "url": "file:///logo.png"}}
    shown = [homes.image(png, "image/svg+xml"), homes.image(f"{png[:20]}\n{png[20:]}")]
    refused = [homes.image(SVG, "image/svg+xml"), homes.image(SVG), homes.image(png + HOSTILE)]
    page = page_of(
        ("assistant", call("r", "Read", file_path="logo.png")),
        ("user", result("r", [*shown, *refused, homes.image("iVB"), linked])),
    )
    assert [each["src"] for each in page.all("img")] == [f"data:image/png;base64,{png}"] * 2
    assert page.text.count("not shown") == 4
    assert "not loaded: file:///logo.png" in page.text


def test_redact_masks_every_place_and_drops_images(home, tmp_path, cli):
    session, path = homes.working_session(home, 1, KEY), tmp_path / "c.HTML"
    assert cli.json("show", session, "--redact", "--output", path)["output"] == str(path)
    page = Page(path)
    assert KEY[10:30] not in page.source
    assert page.all("img") == []
    assert page.all("ins")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    assert cli.json("show", session, "--output", path, code=2)["error"] == "output_exists"


def test_branch_and_full(home, tmp_path, cli):
    thought = [{"type": "thinking", "thinking": "Hmm"}]
    rewound = [said(3, "user", "Old way"), said(4, "assistant", thought)]
    live = [said(5, "user", "New way", parent=2), said(6, "assistant", "Fine")]
    session = claude_session(home, 1, [*chat("Hi", "Ho"), *rewound, *live])
    cli.run("show", session, "--branch", 1, "--full", "--output", tmp_path / "c.html")
    page = Page(tmp_path / "c.html")
    assert "abandoned branch 1" in page.text
    assert ("Old way" in page.text, "New way" in page.text) == (True, False)
    assert ["open" in each for each in page.all("details")] == [True]


@pytest.mark.parametrize("option", ["--raw", "--compact", "--tree", "--branch=9"])
def test_nothing_but_a_page_gets_a_name_that_a_browser_opens(home, tmp_path, cli, option):
    session = claude_session(home, 1, chat(HOSTILE, "Ho"))
    cli.run("show", session, option, "--output", tmp_path / "c.html", code=2)
    assert os.listdir(tmp_path) == []


def test_a_very_long_text_arrives_whole(page_of):
    output = "<é>\r\n" * 300_000 + "y" * 1_100_000
    page = page_of(("assistant", call("a")), ("user", result("a", output)))
    assert page.source.count("&lt;é&gt;\n" * 300_000 + "y" * 1_100_000) == 1


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_every_client_has_a_report_without_titles_and_pages_with_prompts(home, tmp_path, case):
    case.lay_out(home)
    rf.write_report(tmp_path / "r.html")
    report = Page(tmp_path / "r.html").text
    for number, session in enumerate(rf.list_sessions(subagents=True)):
        assert len(session.title or "") < 12 or session.title not in report
        opened = rf.open_session(session)
        rf.write_conversation(opened, tmp_path / f"{number}.html")
        text = Page(tmp_path / f"{number}.html").text
        for event in opened.events():
            assert event.kind != "user" or " ".join(event.text.split()) in text


def test_damage_is_named_on_the_page(home, tmp_path):
    session = claude_session(home, 1, chat("Hi", "Ho"))
    session.write_bytes(b"{broken\n" + session.read_bytes())
    rf.write_conversation(rf.open_session(session), tmp_path / "c.html")
    assert "Some of the conversation may be missing" in Page(tmp_path / "c.html").text


def test_memory_does_not_grow_behind_a_call_that_is_never_answered(home, tmp_path):
    replies = [said(n, "user", "x" * 1_000_000) for n in range(3, 43)]
    opened = rf.open_session(claude_session(home, 1, [*chat("Hi", call("a")), *replies]))
    write = rf.write_conversation
    tracemalloc.start()
    try:
        page = write(opened, tmp_path / "c.html")
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 25_000_000 < 40_000_000 < page.bytes


@needs_samples
def test_the_real_clients_edits_become_diffs(home, tmp_path):
    homes.with_samples(home)
    with_diffs = set()
    for number, session in enumerate(rf.list_sessions(subagents=True)):
        opened = rf.open_session(session)
        assert rf.write_conversation(opened, tmp_path / f"{number}.html").ok
        page = Page(tmp_path / f"{number}.html")
        with_diffs.update([session.client] * bool(page.all("del")))
    assert with_diffs == {"claude-code", "codex", "gemini-cli", "copilot"}
