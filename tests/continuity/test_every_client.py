"""Any client's session can be followed through a move, and handed on."""

from pathlib import Path

import pytest

import recover_fast as rf
from tests.clients.cases import all_cases
from tests.continuity.world import folder
from tests.finding.transcripts import make_idle


@pytest.mark.parametrize("case", all_cases(), ids=str)
def test_a_session_is_relinked_resumed_and_handed_off(home, case):
    case.lay_out(home)
    for path in home.rglob("*"):
        make_idle(path)
    sessions = [session for session in rf.list_sessions() if session.title]
    session = next((session for session in sessions if session.cwd), sessions[0])
    reference, new = f"{session.client}:{session.id}", folder(home / "new place")
    said = [event.text for event in rf.open_session(session).events()]

    if session.cwd:
        assert rf.relink(session.cwd, new, apply=True).applied
        assert session.id in {s.id for s in rf.list_sessions(rf.Filters(project=new))}
        assert [event.text for event in rf.open_session(reference).events()] == said
        try:
            outcome = rf.resume_command(reference).cwd
        except rf.RecoverFastError as error:
            outcome = error.code
        may_lack_one = case.client in ("cursor", "cline", "vscode-copilot", "openclaw")
        assert outcome == str(new) or (may_lack_one and outcome == "resume_unsupported")

    done = rf.handoff(reference, new)
    assert done.manifest.parsed_events == len(said)
    assert not [p for p in Path(done.path).parent.rglob("*") if p.suffix in (".db", ".vscdb")]
    assert rf.handoff(reference, new).reused
