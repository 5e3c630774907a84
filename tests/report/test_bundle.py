import pytest

import recover_fast as rf
from tests.recovery.world import MAIN, prompt, refused
from tests.report.markup import Page
from tests.support import unchanged


def described(bundle, tmp_path):
    with unchanged(bundle):
        return rf.write_bundle_report(bundle, tmp_path / "b.html"), Page(tmp_path / "b.html")


def test_it_names_what_blocks_a_bundle_and_the_next_command(world, tmp_path):
    world.main(prompt("Canary"))
    (world.project / "new.py").touch()
    bundle = world.build()
    made, page = described(bundle.path, tmp_path)
    assert (made.ok, made.recovery_readiness) == (True, "REVIEW_REQUIRED")
    assert [code for code in bundle.blocking if code not in page.text] == []
    assert f"recover-fast review --project {world.project}" in page.text
    assert "1 change" in page.text
    assert MAIN in page.text
    assert "Canary" not in page.source


def test_a_project_with_no_session(world, tmp_path):
    assert "recover-fast discover" in described(world.build().path, tmp_path)[1].text


def test_the_page_of_a_share_folder_names_no_path_and_no_id(world, tmp_path):
    world.main()
    made, page = described(
        world.reviewed(known_gaps=[{"code": "lost_laptop"}]).path / "share", tmp_path
    )
    assert made.recovery_readiness == "HANDOFF_READY"
    for text in ("Finish the checkout.", "Totals are kept in cents.", "lost_laptop"):
        assert text in page.text
    for private in (str(tmp_path), str(world.home), "shop", MAIN):
        assert private not in page.source


def forge_readiness(bundle):
    bundle["BUNDLE.json"] = bundle["BUNDLE.json"] | {"recovery_readiness": "HANDOFF_READY"}
    bundle["evidence/gaps.jsonl"] = []


def change_a_decision(bundle):
    path = bundle.path / "sessions/decisions.jsonl"
    path.write_text(path.read_text().replace("cents", "euros"))


@pytest.mark.parametrize(
    ("build", "tamper"),
    [
        ("build", forge_readiness),
        ("reviewed", change_a_decision),
        ("reviewed", lambda bundle: (bundle.path / "CHECKSUMS.json").unlink()),
        ("reviewed", lambda bundle: (bundle.path / "BUNDLE.json").chmod(0o644)),
    ],
)
def test_a_tampered_bundle_is_never_shown_as_ready(world, tmp_path, cli, build, tamper):
    world.main()
    tamper(bundle := getattr(world, build)())
    made = cli.json("report", "--bundle", bundle.path, "--output", tmp_path / "b.html", code=1)
    assert (made["recovery_readiness"], made["errors"]) == (None, bundle.verify().errors)
    text = Page(tmp_path / "b.html").text
    assert "It did not verify" in text
    assert "Ready" not in text
    assert "Totals" not in text


def test_refusals(world, tmp_path, cli):
    bundle = world.build().path
    for folder in (tmp_path / "missing", world.project):
        with refused("bundle_root_invalid"):
            rf.write_bundle_report(folder, tmp_path / "b.html")
    for folder in (bundle, bundle / "share"):
        with unchanged(bundle), refused("source_output_overlap"):
            rf.write_bundle_report(folder, bundle / "b.html")
    assert cli.json("report", "--bundle", bundle, "--since", "3d", code=2)["error"] == "usage"
