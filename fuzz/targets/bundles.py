"""A tampered bundle never verifies, and one with forged checksums still gets a verdict."""

import json

import recover_fast as rf
from fuzz.damage import damage_file
from fuzz.targets import files_in
from recover_fast.system.documents import pretty_json
from tests.recovery.test_verify import copy_of_sample
from tests.support import unchanged

QUICK = 100
_INDEX = "share/common/EVIDENCE_INDEX.json"
_CHECKSUMS = "CHECKSUMS.json"


def check(choices, folder):
    bundle = copy_of_sample(folder / "bundle")
    is_share, is_forged = choices.one_in(3), not choices.one_in(4)
    root = bundle.path / "share" if is_share else bundle.path
    listing = bundle.path / (_INDEX if is_share else _CHECKSUMS)
    files = files_in(root)
    victim = choices.choice(choices.choice(([f for f in files if ".json" in f.name], files)))
    before = victim.read_bytes()
    damage_file(victim, choices)
    is_changed = victim.read_bytes() != before
    if is_forged and victim.name != _CHECKSUMS:
        if victim.is_relative_to(bundle.path / "share") and victim != bundle.path / _INDEX:
            bundle.reseal(_INDEX, bundle.path / "share")
        bundle.reseal(_CHECKSUMS, bundle.path)

    with unchanged(folder):
        verdict = rf.verify(root, check_sources=choices.one_in(4))
    pretty_json(verdict)  # As the command prints it.
    assert verdict.ok == (not verdict.errors)
    if victim == listing:  # Nothing holds its own checksum, but it must still list the same.
        assert not verdict.ok or _listed(victim.read_bytes()) == _listed(before)
    elif not is_forged:
        assert verdict.ok != is_changed, victim


def _listed(listing):
    return {row["path"]: row["sha256"].lower() for row in json.loads(listing)["files"]}
