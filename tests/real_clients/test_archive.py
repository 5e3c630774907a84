"""The real clients list and resume what the archive has deleted and put back."""

import json
import shutil

import pytest

import recover_fast
from recover_fast import Settings
from tests.archiving.homes import VAULT, age, files_in
from tests.real_clients.test_harness import SHOP, recorded
from tests.support import copy_sample, needs_samples

pytestmark = needs_samples


def archive_and_delete(home, tmp_path, sample, folder):
    """On another machine. The vault is then copied to this one."""
    first = tmp_path / "first"
    copy_sample(sample, first / folder)
    age(first)
    settings = Settings.load(home=first, vault=tmp_path / "vault")
    assert recover_fast.run_archive(older_than=0, apply=True, settings=settings).ok
    assert not [name for name in files_in(first) if "/projects/" in name or "rollout-" in name]
    shutil.copytree(tmp_path / "vault", home / VAULT)


def test_claude_code_lists_and_resumes_a_restored_session(home, tmp_path, claude):
    archive_and_delete(home, tmp_path, "corpus/claude-code/2.1.358", ".claude")
    session_id, outline = recorded("claude-code", "2.1.358", "c7a63e0b")
    assert recover_fast.restore_archived(apply=True).ok
    assert "Cart quantities" in claude.picker(SHOP)
    request = claude.resume(session_id, SHOP)
    assert (request.outline, request.refusals) == (outline, [])


@pytest.mark.parametrize("sample", ["", "/sessions"], ids=["with its rows", "with no rows"])
@pytest.mark.parametrize("is_used", [True, False], ids=["used home", "new home"])
def test_codex_lists_and_resumes_a_restored_fork(home, tmp_path, codex, sample, is_used):
    archive_and_delete(home, tmp_path, f"corpus/codex/0.177.4{sample}", f".codex{sample}")
    thread_id, outline = recorded("codex", "0.177.4", "01a2d54e-cc36")
    if is_used:
        codex.seed(SHOP)
    assert recover_fast.restore_archived([thread_id], apply=True).restored == 2
    keeps_name = is_used and not sample  # Codex leaves names out of an index that it makes anew.
    assert ("Cart quantities" if keeps_name else "Fix the cart total.") in codex.picker(SHOP)
    (listed,) = codex.call(SHOP, ("thread/list", {}))
    assert thread_id in json.dumps(listed)
    request = codex.resume(thread_id, SHOP, app_server=True)
    assert (request.outline, request.refusals) == (outline, [])


def test_codex_resumes_a_thread_that_was_pruned_from_its_own_home(home, codex):
    thread_id = codex.seed(SHOP, "Count the files.")
    age(home)
    assert recover_fast.run_archive(older_than=0, apply=True).prune.pruned == 1
    codex.seed(SHOP)
    assert recover_fast.restore_archived([thread_id], apply=True).restored == 1
    assert "Count the files." in codex.picker(SHOP)
    assert codex.resume(thread_id, SHOP).prompts[0] == "Count the files."
