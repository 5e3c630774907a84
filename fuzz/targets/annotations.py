"""Damaged annotations are refused, or give a bundle that verifies and shares only what may be."""

import json

import recover_fast as rf
from fuzz.damage import damaged
from fuzz.targets import age
from tests.recovery.world import APPROVED, CONTINUATION, DECISION, MAIN, OWNED, World, sha256
from tests.support import unchanged, write

QUICK = 30
_UNAPPROVED = "words that nobody approved"
_PRIVATE = "a label that stays private"


def check(choices, folder):
    world = World(folder / "home", folder)
    digest = sha256(world.main())
    age(world.home)
    owned = OWNED | {"evidence_codes": ["read"], "content_project_ref": "shop"}
    withheld = {"summary": _UNAPPROVED, "status": "active", "confidence": "verified"}
    document = {
        "schema_version": "1.0",
        "sessions_by_id": {MAIN: OWNED},
        "transcripts_by_sha256": {digest: owned},
        "decisions": [
            DECISION | {"decision_id": "D-cents", "evidence_transcript_sha256": [digest]}
        ],
        "continuation": CONTINUATION | {"blocked_by": ["A review."]},
        "known_gaps": [{"code": "lost_laptop"}],
        "accepted_gaps": [APPROVED | {"code": "transcript_parse_incomplete", "subject": digest}],
    }
    data = damaged(json.dumps(document).encode(), choices)
    # These go in after the damage, which could otherwise copy them to an approved place.
    data = data.replace(b'"decisions": [{', b'"decisions": [%b, {' % json.dumps(withheld).encode())
    label = f'"private_content_label": "{_PRIVATE}", "content_project_ref"'
    data = data.replace(b'"content_project_ref"', label.encode())
    encoding = choices.choice((None, None, "utf-8-sig", "utf-16"))
    data = data.decode(errors="replace").encode(encoding) if encoding else data
    path = write(folder / "notes/annotations.json", data)

    with unchanged(world.projects, world.project, path.parent):
        try:
            bundle = world.build(annotations=path)
        except rf.RecoverFastError as error:
            if not error.code.startswith("annotations_"):
                raise
            assert not (folder / "bundle-1").exists()
        else:
            assert bundle.verify().details == []
            shared = bundle.text("share")
            assert _UNAPPROVED not in shared
            assert _PRIVATE not in shared
            rf.open_review(world.project, annotations=path)
    assert world.leftovers() == []
