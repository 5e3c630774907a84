"""One bad file never stops the rest, and one that a command needs is named."""

import json

import pytest

import recover_fast as rf
from tests.finding.transcripts import call, chat, new_id, said
from tests.strength import odd_files as odd
from tests.strength.commands import AT_A_TERMINAL, INVOCATIONS, starting
from tests.strength.sample import MAIN, Sample
from tests.strength.trials import as_usual, linux_only, run_confined, samples, try_each
from tests.support import write

pytestmark = linux_only

_OF_EVERYTHING = starting("archive export", "archive prune", "archive run", "secrets", "search")
_STATE = ".local/state/recover-fast"


@pytest.fixture(scope="module")
def odd_homes():
    with samples(odd.add_all, home=odd.NOT_UTF8) as made:
        yield made


@pytest.fixture(scope="module")
def homes():
    with samples() as made:
        yield made


def test_every_command_does_its_work_among_odd_files(odd_homes):
    def codes(invocation, _):
        if invocation in starting("archive schedule"):  # A crontab cannot hold this home's name.
            return {2}
        return {0, 1} if invocation in _OF_EVERYTHING else {invocation.code}

    try_each(odd_homes, INVOCATIONS, codes)


def test_browse_and_review_do_their_work_among_odd_files(odd_homes):
    try_each(odd_homes, AT_A_TERMINAL, as_usual)


def test_a_limit_can_be_reached_and_passing_it_is_named(odd_homes):
    sample = odd_homes[0]
    sample.reset()
    files = json.loads(run_confined(sample, ["scan", "--json"]).stdout)["files"]
    status = {file["path"]: file["status"] for file in files}
    for name in odd.LIMITS:
        assert status[str(sample.transcript(odd.AT_LIMIT[name]))] == "ok", name
        assert status[str(sample.transcript(odd.PAST_LIMIT[name]))].endswith("_partial"), name
        assert "limits." not in run_confined(sample, ["show", odd.AT_LIMIT[name]]).stderr
        past = run_confined(sample, ["show", odd.PAST_LIMIT[name]])
        assert f"limits.{name}" in past.stderr
        assert "How large?" in past.stdout


def test_a_record_at_the_usual_limit_on_depth_is_read(tmp_path):
    sample = Sample(tmp_path).lay_out(other_clients=False)
    records = [*chat("Go deep."), said(2, "assistant", call("toolu_1", nested="HERE"))]
    path = sample.add_session(MAIN, records)
    path.write_bytes(path.read_bytes().replace(b'"HERE"', b"[" * 995 + b'"floor"' + b"]" * 995))
    done = run_confined(sample, ["show", MAIN, "--full"])
    assert "floor" in done.stdout
    assert not done.stderr


def test_the_limit_on_files_can_be_reached(tmp_path):
    sample = Sample(tmp_path).lay_out(other_clients=False)
    arguments = ["scan", "--client", "claude", "--json"]
    count = json.loads(run_confined(sample, arguments).stdout)["totals"]["files"]
    for limit, error in ((count, None), (count - 1, "too_many_files")):
        write(sample.config, f"[limits]\nhome_files = {limit}")
        assert json.loads(run_confined(sample, arguments).stdout).get("error") == error


@pytest.mark.parametrize("spoil", [odd.fifo, odd.loop, odd.unreadable])
def test_a_file_that_a_command_needs_is_named(homes, spoil):
    def spoil_inputs(sample):
        state = sample.home / _STATE
        entries, words = state.glob("journal/changes/*"), state.rglob("words.index")
        for path in (sample.annotations, sample.pack, sample.bundle / "CHECKSUMS.json", *entries):
            spoil(path)
        for path in (*words, *sample.vault.glob("rows/*")):
            spoil(path)

    named = {
        "inspect": "annotations.json",
        "unpack": "main.pack.json",
        "verify": "CHECKSUMS.json",
        "undo": "journal/changes/",
        "context search": "words.index",
        "archive verify": "rows/",
    }
    ended = try_each(homes, starting(*named), lambda *_: {1, 2}, spoil=spoil_inputs)
    for start, name in named.items():
        done = ended[starting(start)[0]]
        assert name in done.stdout + done.stderr, done
    ended = try_each(homes, starting("scan"), lambda *_: {2}, spoil=lambda s: spoil(s.config))
    assert all("config.toml" in done.stderr for done in ended.values())


def test_live_sessions_are_read_whatever_is_wrong_with_our_own_files(homes):
    def spoil(sample):
        odd.unreadable(sample.vault / "manifest.jsonl")
        for path in sample.home.glob(".cache/recover-fast/*/*"):
            odd.fifo(path)

    ended = try_each(homes, starting("list", "search", "show", "check"), as_usual, spoil=spoil)
    assert "archived sessions are left out" in ended[starting("list")[0]].stderr


def test_nothing_is_changed_that_the_journal_could_not_file(homes):
    def spoil(sample):
        odd.unreadable(sample.home / _STATE / "journal/changes")

    try_each(homes, starting("repair", "undo"), lambda *_: {2}, spoil=spoil)


def test_bombs_in_place_of_a_pack_and_a_vault(homes):
    zstd, gzip = odd.zstd_bomb(), odd.gzip_bomb()

    def spoil(sample):
        sample.pack.write_bytes(zstd)
        for path in sample.vault.glob(
            "store/*.pack"
        ):  # Its table stays, and its frame is the bomb.
            stored = path.read_bytes()
            path.write_bytes(stored[: 8 + int.from_bytes(stored[4:8], "little")] + zstd)
        for path in sample.vault.glob("rows/*"):
            path.write_bytes(gzip)

    reading = starting("unpack", "archive verify", "archive restore")
    for done in try_each(homes, reading, lambda *_: {1, 2}, spoil=spoil).values():
        assert "memory" not in done.stdout + done.stderr


def test_a_long_line_takes_a_few_times_its_size_and_less_memory_is_a_clear_error(tmp_path):
    sample, size = Sample(tmp_path).lay_out(other_clients=False), 64 << 20
    text = "\x1b[1mok\r\n".ljust(1 << 10, "x") * (size >> 10)
    sample.add_session(
        MAIN, [*chat("Print it."), said(2, "assistant", text), said(3, "user", text)]
    )
    sample.make_idle()
    for more in (["--full"], ["--output", sample.out / "long.md"]):
        done = run_confined(sample, ["show", MAIN, *more], memory=6 * size)
        assert (done.returncode, done.stderr) == (0, "")
    assert (sample.out / "long.md").read_text().count("\ufffd[1mok\nx") == 2 * (size >> 10)
    for arguments in (["show", MAIN], ["pack", MAIN, sample.out / "pack"], ["check", MAIN]):
        done = run_confined(sample, arguments, memory=2 * size)
        assert done.returncode in (1, 2), done
        assert "memory" in done.stdout + done.stderr
        assert "Traceback" not in done.stderr


def test_a_folder_with_a_nul_in_its_name_is_only_a_missing_one(tmp_path):
    sample, session = Sample(tmp_path).lay_out(other_clients=False), new_id(90)
    path = sample.add_session(session, chat("Where am I?", "Nowhere."), cwd="/srv/a")
    path.write_bytes(path.read_bytes().replace(b'"/srv/a"', b'"/srv/a\\u0000b"'))
    sample.make_idle()
    for command in ("discover", "relink", "report", "project status", f"check {session}"):
        assert sample.run(command.split()).returncode == 0, command
    assert "not linked to a folder that exists" in sample.run(["resume", session]).stderr
    with pytest.raises(rf.RecoverFastError, match="NUL"):
        rf.Filters(project="/srv/a\0b")
