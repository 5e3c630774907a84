"""A pack carries a conversation to another machine, whole or not at all."""

import hashlib
import json
import stat
from pathlib import Path

import pytest

from recover_fast import RecoverFastError, migrate, pack, unpack
from tests.migrating.sessions import (
    CLAUDE_ID,
    assistant,
    claude_session,
    events_in,
    image,
    outline_of,
    png,
    result,
    use,
    user,
)
from tests.support import FIXTURES, unchanged, write

KEY = "sk-ant-api03-abcdefgh12345678"
TOKEN = "ghp_" + "aB3dE5fG7hJ9" * 3


@pytest.fixture
def session(home, project):
    return claude_session(
        home,
        project,
        user([{"type": "text", "text": f"Use {KEY}, café."}, image(png())]),
        user("<system-reminder>Rules.</system-reminder>"),
        assistant("Using it.", use("a", command=f"KEY={KEY} make", limit=1.5)),
        result("a", f"Refused {KEY}\n]", failed=True),
        title=f"About {KEY}",
    )


@pytest.fixture
def packed(project, session):
    return Path(pack(session, project / "cart.json").output)


def test_it_is_one_private_document_with_the_digest_of_its_compact_conversation(packed):
    document = json.loads(packed.read_bytes())
    assert document.keys() == {"schema", "version", "created_at", "digest", "conversation"}
    compact = json.dumps(
        document["conversation"], sort_keys=True, separators=(",", ":"), ensure_ascii=False
    )
    assert document["digest"] == hashlib.sha256(compact.encode()).hexdigest()
    assert stat.S_IMODE(packed.stat().st_mode) == 0o600


@pytest.mark.parametrize("target", ["claude-code", "codex"])
def test_unpacking_gives_what_migrating_does(project, session, packed, target):
    direct = migrate(session, target, output=project / "a")
    carried = unpack(packed, target, output=project / "b")
    assert Path(carried.output).read_bytes() == Path(direct.output).read_bytes()
    assert carried.dropped == direct.dropped == {"system": 1}


def test_entries_that_take_several_reads_come_through_whole(home, project):
    turns = [(assistant(use(name)), result(name, "é, ]\n" * 500_000)) for name in "ab"]
    session = claude_session(home, project, user("Go."), *turns[0], *turns[1])
    direct = migrate(session, "codex", output=project / "a")
    carried = unpack(pack(session, project / "a.json").output, "codex", output=project / "b")
    assert Path(carried.output).read_bytes() == Path(direct.output).read_bytes()
    results = [event.text for event in events_in(carried.output) if event.kind == "tool_result"]
    assert results == ["é, ]\n" * 500_000] * 2


def test_on_another_machine_it_goes_to_its_own_client_and_the_new_folder(
    project, session, packed, cli, monkeypatch
):
    (other := project / "other").mkdir()
    monkeypatch.setenv("HOME", str(other))
    moved = cli.json("unpack", packed, "--cwd", ".", cwd=other)
    assert (moved["target_client"], moved["cwd"]) == ("claude-code", str(other))
    assert outline_of(moved["target_id"]) == outline_of(session)


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: json.dumps(json.loads(data), indent=2).encode(),
        lambda data: json.dumps(json.loads(data), sort_keys=True).encode("utf-16"),
    ],
)
def test_a_pack_that_another_program_saved_is_still_good(session, packed, resave):
    write(packed, resave(packed.read_bytes()))
    assert outline_of(unpack(packed, "codex").output) == outline_of(session)


@pytest.mark.parametrize(
    ("spoil", "code"),
    [
        (lambda data: data.replace(b"Using", b"Losing"), "pack_digest_mismatch"),
        (lambda data: data.replace(b'"version":1', b'"version":2'), "pack_version_unknown"),
        (lambda data: data.replace(b"recover-fast.pack", b"other"), "pack_schema_unknown"),
        (lambda data: data[:-90], "pack_invalid"),
        (lambda data: data[: data.index(b"\n]")], "pack_invalid"),
        (lambda data: b"", "pack_invalid"),
        (lambda data: b"[]", "pack_schema_unknown"),
    ],
)
def test_a_spoilt_pack_is_refused_before_anything_is_written(home, packed, spoil, code):
    write(packed, spoil(packed.read_bytes()))
    with unchanged(home), pytest.raises(RecoverFastError) as refusal:
        unpack(packed, "codex")
    assert refusal.value.code == code


def test_redacting_masks_secrets_everywhere_and_counts_the_images(project, packed, cli):
    report = cli.json("pack", CLAUDE_ID, project / "safe.json", "--redact")
    assert (report["changed"], report["dropped"]["images_redacted"]) == ({"secrets_masked": 3}, 1)
    unpacked = cli.run("unpack", packed, "--redact", "-o", project / "out").stdout
    written = [project / "safe.json", *(project / "out").rglob("*.jsonl")]
    for text in (unpacked, *(path.read_text() for path in written)):
        assert KEY not in text
        assert png() not in text


def test_redacting_reaches_the_folder_the_branch_a_cut_title_and_the_report(home, project):
    cut = f"{'Deploy it. ' * 17}with {TOKEN}"
    said = user(cut, gitBranch=f"fix/{TOKEN}")
    session = claude_session(home, f"/srv/{TOKEN}", said, {"type": TOKEN})
    pack(session, project / "safe.json", redact=True)
    assert TOKEN[:8] not in (project / "safe.json").read_text()


def test_an_image_that_is_left_out_gets_one_note_and_is_no_secret(home, project):
    session = claude_session(home, project, user([{"type": "text", "text": "See."}, image(png())]))
    moved = migrate(session, redact=True)
    assert events_in(moved.output)[0].text == "See.\n[An image was left out.]"
    assert (moved.changed, moved.dropped) == ({}, {"images_redacted": 1})


def test_it_holds_no_file_that_the_model_never_saw(home, project):
    edit = use("a", "Edit", file_path="/x/.env", old_string="A=1", new_string="A=2")
    done = result("a", "Done.") | {"toolUseResult": {"originalFile": f"A=1\nB={TOKEN}"}}
    pack(claude_session(home, project, user("Go."), assistant(edit), done), project / "a.json")
    assert TOKEN not in (project / "a.json").read_text()


def test_it_replaces_a_file_only_on_request_and_never_the_session(session, packed, cli):
    earlier = packed.read_bytes()
    assert cli.json("pack", CLAUDE_ID, packed, code=2)["error"] == "output_exists"
    assert "--overwrite" in cli.run("pack", CLAUDE_ID, packed, code=2).stderr
    assert cli.run("pack", CLAUDE_ID, packed, "-f").stdout.endswith(" -f --apply\n")
    assert (
        Path(cli.json("pack", CLAUDE_ID, packed, "-f", "--apply")["backup"]).read_bytes() == earlier
    )
    refusal = cli.json("pack", CLAUDE_ID, session, "-f", "--apply", code=2)
    assert refusal["error"] == "output_is_source"


def test_a_pack_of_version_1_stays_readable(project):
    moved = unpack(FIXTURES / "pack-1.json", "codex", cwd=project)
    events = [(event.kind, event.text) for event in events_in(moved.output)]
    assert (moved.title, events[0]) == ("Cart totals", ("user", "Fix the total."))
    assert [kind for kind, _ in events[1:]] == ["thought", "tool_call", "tool_result", "compaction"]


def test_a_copy_that_holds_a_credential_says_so(home, project, tmp_path, cli):
    claude_session(home, project, user(f"Use {TOKEN}"), assistant("Done."))
    for made in (pack(CLAUDE_ID, tmp_path / "a"), migrate(CLAUDE_ID, "codex")):
        assert any("1 likely secret" in warning for warning in made.warnings)
        assert TOKEN not in str(made.warnings)
    assert "1 likely secret" in cli.run("pack", CLAUDE_ID, "-").stderr
    assert pack(CLAUDE_ID, tmp_path / "b", redact=True).warnings == []
