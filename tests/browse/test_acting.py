"""The keys that do something with a session."""

import shutil

import recover_fast as rf
from tests.browse.driving import browsing, driven
from tests.browse.sample import FEATURED
from tests.support import unchanged, write


def titled(title):
    return [session for session in rf.list_sessions() if title in session.title]


@driven
async def test_repair_shows_its_plan_and_only_y_carries_it_out(lived_in):
    async with browsing() as person:
        with unchanged(lived_in / ".claude"):
            assert "Set the unfinished record aside" in await person.press("j", "p")
            assert "Repair it?" in await person.press("enter")
            assert "Nothing was changed" in await person.press("n")
        assert "recover-fast undo" in await person.press("p", "y")
        await person.press("enter")
        assert person.row("Move checkout").startswith("Move")
        assert "Nothing to repair" in await person.press("p")
    assert rf.check().ok


@driven
async def test_repair_has_a_client_list_what_it_hid(lived_in):
    async with browsing() as person:
        assert "started from the terminal" in await person.press("j", "j", "j", "p")
        await person.press("y", "enter")
        assert person.row("Nightly").startswith("Nightly")


@driven
async def test_migrate_asks_first_and_the_copy_joins_the_tree(lived_in):
    async with browsing() as person:
        with unchanged(lived_in / ".codex"):
            assert "opencode  (not installed)" in await person.press("m")
            assert str(lived_in / ".codex") in await person.press("1")
            await person.press("n")
        assert "written for codex" in await person.press("m", "1", "y")
        assert "16 sessions" in await person.press("n")
        assert "already written" in await person.press("m", "1", "y")
    assert len(list(rf.list_sessions(rf.Filters(["codex"])))) == 7


@driven
async def test_a_handoff_needs_consent_to_the_unmasked_copy(lived_in):
    async with browsing() as person:
        assert "exact, unmasked copy" in await person.press("o", "1")
        assert "Nothing was kept" in await person.press("n")
        assert not list(lived_in.rglob("handoff.md"))
        assert "The handoff is ready" in await person.press("o", "1", "y")
        await person.press("n")
        assert person.app.printed_at_exit == [f"@{path}" for path in lived_in.rglob("handoff.md")]


@driven
async def test_hide_describe_and_link_are_stored_as_the_commands_store_them(lived_in):
    shop, blog = lived_in / "src/storefront", lived_in / "src/blog"
    async with browsing() as person:
        with unchanged(shop):
            assert "Set the project up?" in await person.press("h")
            await person.press("n")
        await person.press("h", "y")
        assert person.row(FEATURED).startswith("h ")
        await person.press("d")
        await person.type("[b]Cents")
        await person.press("enter", "d", "tab")
        (row,) = (row for row in rf.project_status(shop).sessions if row.title == FEATURED)
        assert (row.hidden, row.label) == (True, "[b]Cents")
        await person.press("h")
        assert person.row("Cents").startswith("[b]Cents")
        await person.press("l")
        await person.type("~/src/blog")
        await person.press("enter", "y")
        assert person.tree[0] == "▾ blog 3"
    assert FEATURED in [row.title for row in rf.project_status(blog).sessions]


@driven
async def test_copying_uses_the_desktop_or_else_shows_the_path(lived_in, programs, tmp_path):
    mention = f"@{titled(FEATURED)[0].path}"
    async with browsing() as person:
        assert "If it does not paste" in await person.press("c")
        assert person.app.clipboard == mention
        copied = tmp_path / "copied"
        write(programs / "pbcopy", f"#!/bin/sh\n/bin/cat > {copied}\n").chmod(0o755)
        assert "Copied @" in await person.press("n", "c")
        assert copied.read_text() == mention


@driven
async def test_a_session_in_the_vault_is_marked_read_and_copied(lived_in):
    rf.init_archive()
    rf.export_archive(apply=True, older_than=0)
    shutil.rmtree(lived_in / ".claude/projects")
    async with browsing() as person:
        assert person.row(FEATURED).startswith("a ")
        assert "only in the vault" in person.screen
        assert "Each coupon rounds" in person.screen
        assert "archive restore" in await person.press("r")
        await person.press("enter", "c")
        assert person.app.clipboard.endswith(".md")


@driven
async def test_what_cannot_be_started_is_explained_and_the_browser_stays(lived_in, programs):
    async with browsing(home=lived_in) as person:
        assert "not --home" in await person.press("r")
        (command,) = person.app.printed_at_exit
        assert command.startswith(f"cd {lived_in}/src/storefront && claude --resume ")
    (programs / "claude").unlink()
    async with browsing() as person:
        assert "no program `claude`" in await person.press("r")
        shutil.rmtree(lived_in / "src/storefront")
        assert "Press l to link it" in await person.press("y", "enter", "h")
        assert person.app.return_value is None
