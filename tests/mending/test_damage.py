"""Each shared damage case gets its stated findings and repair."""

import base64
import json
import re
from pathlib import Path

import pytest

import recover_fast
from tests.mending.samples import (
    ABOUT_THE_MACHINE,
    CASES,
    HEALTHY,
    codes,
    contents,
    id_of,
    idle,
    place_case,
    records_in,
)
from tests.support import SHARED, copy_sample, needs_samples, unchanged

pytestmark = needs_samples
each_case = pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)


def repaired(home, name, **choices):
    path = place_case(home, name)
    (result,) = recover_fast.repair(id_of(path), apply=True, **choices).sessions
    return result, records_in(Path(result.path))


def is_one_chain(records):
    return [r["parentUuid"] for r in records] == [None, *(r["uuid"] for r in records[:-1])]


@each_case
def test_findings(home, case):
    path = place_case(home, case.name)
    with unchanged(path.parent):
        reports = recover_fast.check(), recover_fast.check(id_of(path))
    for report in reports:
        (session,) = report.sessions
        found = {(f.code, f.line) for f in session.findings if f.code not in ABOUT_THE_MACHINE}
        assert (found, report.ok) == (case.findings, case.name in HEALTHY)
    assert (session.messages_on_resume, session.messages) == case.resume


@each_case
def test_repair_is_exact_final_and_can_be_undone(home, case):
    path = place_case(home, case.name)
    root, original = path.parents[1], path.read_bytes()
    with unchanged(root):
        assert recover_fast.repair(id_of(path)).ok
    report = recover_fast.repair(id_of(path), apply=True)
    assert (report.ok, report.applied) == (True, case.name not in HEALTHY)
    assert len(records_in(path)) == case.records
    assert sum(line in original for line in path.read_bytes().split(b"\n")[:-1]) == case.untouched
    assert recover_fast.check(id_of(path)).ok
    with unchanged(root):
        assert not recover_fast.repair(id_of(path), apply=True).applied
    if report.applied:
        recover_fast.undo(apply=True)
    assert contents(root) == {path: original}


def test_a_stub_is_set_aside(home):
    stub = place_case(home, "01-torn-tail").read_bytes().rpartition(b"\n")[2]
    result, _ = repaired(home, "01-torn-tail")
    assert [Path(path).read_bytes() for path in result.new_files] == [stub + b"\n"]


@pytest.mark.parametrize("number", ["02", "03", "05", "06", "07", "08", "10"])
def test_the_records_end_up_on_one_chain(home, number):
    name = next(case.name for case in CASES if case.name.startswith(number))
    assert is_one_chain(repaired(home, name)[1])


def test_no_success_is_made_up_for_a_call_and_an_orphan_keeps_its_text(home):
    _, records = repaired(home, "06-unpaired-tool-blocks")
    (added,), (orphan,) = (records[at]["message"]["content"] for at in (2, 7))
    assert added["is_error"]
    assert added["tool_use_id"] == records[1]["message"]["content"][0]["id"]
    assert orphan["type"] == "text"
    assert orphan["text"].endswith("export finished: 365 rows")


def test_an_oversized_image_is_saved_and_both_copies_go(home):
    original = records_in(place_case(home, "11-oversized-image"))
    data = original[2]["toolUseResult"]["file"]["base64"]
    result, records = repaired(home, "11-oversized-image")
    assert [Path(path).read_bytes() for path in result.new_files] == [base64.b64decode(data)]
    assert data not in json.dumps(records)
    assert records[2]["message"]["content"][0]["type"] == "tool_result"


def test_a_rebuilt_header_names_what_was_defaulted(home):
    result, records = repaired(home, "14-missing-header")
    header = records[0]["payload"]
    assert (header["id"], header["cwd"]) == (result.id, "/home/dev/src/seed-swap")
    assert "originator, cli_version, source, model_provider" in result.changes[0].action


def test_a_repeated_ordinal_needs_no_renumbering(home):
    assert [r["ordinal"] for r in repaired(home, "15-repeated-ordinal")[1]] == list(range(14))


def test_a_lost_branch_becomes_a_session_of_its_own(home):
    path = place_case(home, "12-two-writers")
    original = records_in(path)
    result, records = repaired(home, "12-two-writers", branch=1, copy=True)
    assert records_in(path) == original
    assert records == [original[n - 1] | {"sessionId": result.copy_id} for n in (1, 2, 3, 5, 6, 7)]


def test_a_lost_branch_becomes_the_live_one(home):
    original = records_in(place_case(home, "12-two-writers"))
    result, records = repaired(home, "12-two-writers", branch=1)
    assert records[:-1] == original
    assert recover_fast.check(result.id).sessions[0].messages_on_resume == 6
    with pytest.raises(recover_fast.RecoverFastError, match="no abandoned branch 2"):
        recover_fast.repair(result.id, branch=2)


@pytest.mark.parametrize("version", sorted(SHARED.glob("corpus/c[lo][ad]*/*.*.*")), ids=str)
def test_no_corpus_sample_is_damaged(home, version):
    root = home / (".codex" if version.parent.name == "codex" else ".claude")
    idle(copy_sample(version.relative_to(SHARED), root))
    for database in root.glob("*.sqlite"):
        database.unlink()
    report = recover_fast.check()
    assert report.ok
    assert report.sessions
    assert recover_fast.check(*(session.path for session in report.sessions)).ok
    with unchanged(root):
        assert not recover_fast.repair(*(s.path for s in report.sessions), apply=True).applied


def test_the_printed_fix_works_on_another_home(tmp_path, cli):
    path = place_case(tmp_path, "05-missing-parent")
    (session,) = cli.json("check", "--home", tmp_path, code=1)["sessions"]
    finding = session["findings"][0]
    assert (session["id"], finding["severity"], finding["line"]) == (id_of(path), "error", 5)
    assert "Resume loads 2 of its 6 messages." in cli.run("check", path, code=1).stdout
    assert "--apply" in cli.run("repair", path).stdout
    assert re.search("undo [0-9a-f]+ --apply", cli.run(*finding["fix"][1:]).stdout)
    assert cli.json("check", "--home", tmp_path)["ok"]


def test_repairing_all_is_one_change_and_needs_to_be_asked_for(home, cli):
    for case in CASES:
        place_case(home, case.name)
    before = contents(home / ".claude") | contents(home / ".codex")
    assert cli.json("repair", code=2)["error"] == "usage"
    assert len(cli.json("repair", "--all", "--apply")["sessions"]) == len(CASES) - len(HEALTHY)
    assert {code for s in recover_fast.check().sessions for code in codes(s)} == {"branches"}
    recover_fast.undo(apply=True)
    assert contents(home / ".claude") | contents(home / ".codex") == before


def test_a_session_that_is_being_written_is_left_alone(home):
    path, other = place_case(home, "01-torn-tail"), place_case(home, "03-glued-records")
    with path.open("ab"), other.open("ab"), unchanged(path.parent):
        assert codes(recover_fast.check(id_of(path)).sessions[0]) == {"in-use"}
        with pytest.raises(recover_fast.RecoverFastError, match="open for writing"):
            recover_fast.repair(id_of(path), apply=True)
        report = recover_fast.repair(everything=True, apply=True)
    assert (report.ok, [session.outcome for session in report.sessions]) == (True, ["skipped"])


def test_a_line_past_the_limit_is_never_dropped(home, tmp_path, cli):
    path, other = place_case(home, "07-unsigned-thinking"), place_case(home, "02-nul-fill")
    path.write_bytes(path.read_bytes() + b'{"type":"note","text":"%s"}\n' % (b"x" * 3000))
    original = idle(path).read_bytes()
    (tmp_path / "limits.toml").write_text("[limits]\nline_bytes = 2000\n")
    report = cli.json("repair", "--all", "--apply", "--config", tmp_path / "limits.toml", code=1)
    outcomes = {session["id"]: session["outcome"] for session in report["sessions"]}
    assert outcomes == {id_of(path): "failed", id_of(other): "repaired"}
    assert path.read_bytes() == original
