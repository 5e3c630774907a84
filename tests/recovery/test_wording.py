"""`verify` derives a bundle's documents again, so their wording is part of the format.

If this fails, bundles that people already hold would no longer verify. Undo the change, or give the
format a new version and keep the old wording for the old one.
"""

import msgspec
from msgspec.structs import replace

from recover_fast.recovery.bundle import layout
from recover_fast.recovery.bundle.assessment import assess
from recover_fast.recovery.bundle.derived import Conflict, Gap
from recover_fast.recovery.bundle.findings import Findings, Review, TreeStatus
from recover_fast.recovery.bundle.gaps import RULES
from recover_fast.recovery.bundle.prose import recovery_report
from recover_fast.recovery.bundle.render import render_share
from recover_fast.recovery.bundle.terms import ConflictCode, ConflictStatus, Readiness, Route
from tests.support import FIXTURES

SAMPLE = FIXTURES / "bundle-1.0"


def sample_findings():
    def load(file):
        return file.decode((SAMPLE / file.path).read_bytes())

    state = load(layout.SHARED_STATE)
    return Findings(
        selected_worktree_id=state.project.selected_worktree_id,
        inventory_count=state.project.file_inventory_count,
        inventory_capped=False,
        git=state.git,
        worktrees=state.worktrees,
        transcripts=load(layout.TRANSCRIPTS),
        scan=load(layout.SOURCE_SCAN),
        decisions=load(layout.DECISIONS),
        continuation=load(layout.SHARED_CONTINUATION).continuation,
        review=load(layout.HEADER).annotations,
    )


def drafts():
    """The sample bundle is ready. These findings give the other two levels."""
    unreviewed = replace(sample_findings(), decisions=[], continuation=None, review=Review())
    git = replace(unreviewed.git, head=None, branch=None, status=TreeStatus(False, None, None))
    return {
        Readiness.REVIEW_REQUIRED: unreviewed,
        Readiness.STRUCTURAL_ONLY: replace(unreviewed, transcripts=[], git=git),
    }


def report_of_every_gap():
    findings = sample_findings()
    subjects = tuple(f"T-{number:04}" for number in range(1, 11))
    states = [(code, subjects[:1], "open", True) for code in RULES]
    states += [(next(iter(RULES)), subjects, status, False) for status in ("accepted", "open")]
    gaps = [
        Gap("G-0001", code, RULES[code].scope, names, (), *state) for code, names, *state in states
    ]
    conflicts = [
        Conflict("X-0001", code, "T-0001", ConflictStatus.CONTRADICTORY, "unresolved")
        for code in ConflictCode
    ]
    rules = {
        code: f"{rule.scope}{' (acceptable)' * rule.acceptable}" for code, rule in RULES.items()
    }
    report = recovery_report(findings, replace(assess(findings), gaps=gaps, conflicts=conflicts))
    return report + msgspec.json.format(msgspec.json.encode(rules)).decode() + "\n"


def wording():
    sections = {"every gap": report_of_every_gap()}
    for readiness, findings in drafts().items():
        assessment = assess(findings)
        assert assessment.readiness is readiness
        for file, data in render_share(findings, assessment, tuple(sorted(Route))).items():
            if file.path.endswith((".md", "ROUTE.json", "GAPS.jsonl")):
                sections[f"{readiness} {file.path}"] = data.decode()
    return "".join(f"==> {name}\n{text}" for name, text in sorted(sections.items()))


def test_format_1_0_keeps_its_wording_for_every_route_readiness_and_gap():
    assert wording() == (FIXTURES / "wording-1.0.txt").read_text()
