"""A restore, and the undoing of a prune, write many files at once."""

import itertools
import random
import sys
import threading

import pytest

import recover_fast
from recover_fast.system import beside
from recover_fast.system.store import Store
from tests.archiving.homes import age, export, files_in, flip, packs, prune, restore
from tests.finding.transcripts import chat, claude_session


@pytest.fixture
def originals(home, monkeypatch):
    """Twelve pruned sessions in a pack each, and enough for a thread each."""
    monkeypatch.setattr(beside, "_BYTES_A_TASK", 1)
    for number in range(1, 13):
        claude_session(home, number, chat(random.Random(number).randbytes(60_000).hex()))
        age(home)
        export()
    files = files_in(home)
    assert prune().pruned == 12
    return files


def test_every_way_back_gives_the_same_bytes(home, originals, tmp_path):
    restore(output=tmp_path / "copy")
    assert files_in(tmp_path / "copy") == originals
    (change,) = restore().changes
    assert files_in(home) == originals
    recover_fast.undo(change, apply=True)  # It refuses unless the journal has the right hashes.
    assert files_in(home) == {}
    recover_fast.undo(apply=True)
    assert files_in(home) == originals


def test_a_damaged_pack_costs_only_its_own_session(home, originals):
    flip(packs(home)[5], -30_000)
    assert restore().restored == 11
    restored = files_in(home)
    assert len(restored) == 11
    assert restored.items() < originals.items()


def test_an_interruption_leaves_the_home_and_the_interpreter_as_they_were(
    home, originals, monkeypatch
):
    read, calls, threads = Store.read, itertools.count(), threading.active_count()

    sys.setswitchinterval(0.005)  # The default.

    def read_or_stop(store, sha256):
        if next(calls) == 5:
            raise KeyboardInterrupt
        return read(store, sha256)

    monkeypatch.setattr(Store, "read", read_or_stop)
    with pytest.raises(KeyboardInterrupt):
        restore()
    assert (files_in(home), threading.active_count()) == ({}, threads)
    assert sys.getswitchinterval() == pytest.approx(0.005)
    assert restore().restored == 12
