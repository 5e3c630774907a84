import json
import os
import re
import signal
import subprocess
import sys
import time

import pytest
import zstandard
from hypothesis import given, settings
from hypothesis import strategies as st

import recover_fast
from recover_fast import Settings, Status
from tests.finding.transcripts import chat, claude_session, codex_session, make_idle, new_id
from tests.support import COMMAND, SHARED, copy_sample, jsonl, needs_samples, unchanged, write


def only_file(*paths, **options):
    (file,) = recover_fast.scan(*paths, **options).files
    return file


@needs_samples
@pytest.mark.parametrize(("client", "folder"), [("claude-code", ".claude"), ("codex", ".codex")])
def test_every_sample_has_its_expected_counts_kind_and_parent(client, folder, tmp_path, cli):
    versions = json.loads((SHARED / "corpus" / client / "expected.json").read_text())
    for version, samples in versions.items():
        root = copy_sample(f"corpus/{client}/{version}", tmp_path / version / folder)
        with unchanged(root):
            report = cli.json("scan", "--home", root.parent)
        files = {os.path.relpath(file["path"], root): file for file in report["files"]}
        assert files.keys() == {sample["file"] for sample in samples}
        for sample in samples:
            file = files[sample["file"]]
            assert file["client"] == client
            assert file["kind"] == ("subagent" if sample["kind"] == "subagent" else "main")
            assert file["session_id"] == sample.get("thread_id", sample.get("session_id"))
            assert file["agent_id"] == sample.get("agent_id")
            assert file.get("parent_id") == sample.get("parent_thread_id")
            assert file["cwd"] == sample["cwd"]
            assert (file["records"], file["tool_calls"]) == (sample["lines"], sample["tool_calls"])
            assert file["status"] == ("ok" if sample["lines"] else "empty")
        assert report["totals"]["records"] == sum(sample["lines"] for sample in samples)
        assert report["totals"]["bytes"] == sum((root / name).stat().st_size for name in files)


@needs_samples
def test_every_damaged_sample_keeps_its_records(cli):
    table = (SHARED / "damage/README.md").read_text()
    rows = re.findall(r"^\| \[[^]]+\]\((\S+)\) \| ([\w ]+) \|.*?\| (\d+) \| `", table, re.M)
    files = cli.json("scan", SHARED / "damage")["files"]
    assert len(rows) == len(files) == 16
    for (name, client, records), file in zip(rows, files, strict=True):
        assert file["path"].endswith(name)
        assert (file["client"], file["kind"]) == (client.lower().replace(" ", "-"), "main")
        assert file["records"] == int(records)
    statuses = [file["status"] for file in files]
    assert statuses == ["truncated_partial", *["malformed_partial"] * 3, *["ok"] * 12]


@pytest.mark.parametrize(
    ("content", "status", "records"),
    [
        (b"", Status.EMPTY, 0),
        (b"\xef\xbb\xbf{}\r\n\r\n \n{}\r\n", Status.OK, 2),
        (b'[1]\n"text"\n{"a":"\\ud83d"}\n', Status.OK, 1),
        (b'{"n":' + b"9" * 5000 + b"}\n", Status.OK, 1),
        (b"{}\n{}", Status.TRUNCATED_PARTIAL, 2),
        (b'{}\n{"a":', Status.TRUNCATED_PARTIAL, 1),
        (b'{"a":\n{}', Status.MALFORMED_PARTIAL, 1),
        (b'{"a":"\xff"}\n', Status.MALFORMED_PARTIAL, 1),
        (b"[" * 100_000 + b"\n{}\n", Status.MALFORMED_PARTIAL, 1),
        (b'{"sessionId":5}\n', Status.STRUCTURAL_PARTIAL, 1),
    ],
    ids=range(10),
)
def test_each_input_gets_its_named_status(content, status, records, tmp_path):
    file = only_file(write(tmp_path / "a.jsonl", content))
    assert (file.status, file.records) == (status, records)


@settings(max_examples=60)
@given(st.lists(st.sampled_from(["glue", "nul", "stub", "blank", "none"]), min_size=1), st.data())
def test_damage_never_costs_a_whole_record(tmp_path, faults, data):
    lines = [jsonl(record) for record in chat(*["a {brace}{ and é"] * len(faults))]
    content = b""
    for line, fault in zip(lines, faults, strict=True):
        stub = line[: data.draw(st.integers(1, len(line) - 2))] if fault == "stub" else b""
        ending = {"glue": b"", "nul": b"\0\0\n", "blank": b"\n\n"}.get(fault, b"\n")
        content += stub + line[:-1] + ending
    assert only_file(write(tmp_path / "a.jsonl", content)).records == len(lines)


def test_a_file_is_known_by_its_content_wherever_it_lies(home, tmp_path):
    claude_session(home, 1, chat("Hello")).rename(tmp_path / "backup.txt")
    codex_session(home, new_id(2), "Hello").rename(tmp_path / "renamed.JSONL")
    write(tmp_path / "data.jsonl", '{"id": 1}\n')
    write(tmp_path / "notes.txt", "not looked at")
    files = recover_fast.scan(tmp_path, tmp_path / "backup.txt", tmp_path).files
    assert [(file.client, file.kind, file.session_id) for file in files] == [
        ("claude-code", "main", new_id(1)),
        (None, "other", None),
        ("codex", "main", new_id(2)),
    ]


def test_variables_move_the_folders_but_not_those_of_another_home(home, tmp_path, monkeypatch):
    claude_session(home, 1, chat("At home"))
    claude_session(tmp_path, 2, chat("Moved"))
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / ".claude"))
    assert only_file().session_id == new_id(2)
    assert only_file(settings=Settings.load(home=home)).session_id == new_id(1)


def test_links_fifos_and_odd_names_neither_hang_nor_stop_the_rest(home, cli):
    good = claude_session(home, 1, chat("Hello"))
    os.mkfifo(good.with_name("pipe.jsonl"))
    good.with_name("loop").symlink_to(good.parent)
    write(good.with_name("broken.jsonl.zst"), b"not zstd")
    odd = write(good.with_name(os.fsdecode(b"\xff\x1b[31m.jsonl")), b"junk\n")
    report = cli.json("scan", home)
    assert {file["path"]: file["status"] for file in report["files"]} == {
        str(good): "ok",
        str(good.with_name("broken.jsonl.zst")): "read_error",
        str(odd): "malformed_partial",
    }
    assert {entry["reason"] for entry in report["skipped"]} == {"symlink", "special_file"}
    text = cli.run("scan", home).stdout
    assert "2 files damaged or unstable" in text
    assert "\x1b" not in text


def test_the_report_gives_totals_by_client_and_project_and_a_next_step(home, cli):
    claude_session(home, 1, chat("Hello", "Hi"))
    codex_session(home, new_id(2), "Hello")
    text = cli.run("scan", "--home", home).stdout
    assert re.search(r"^2 files, 5 records, .*B/s\)$", text, re.M)
    assert re.search(r"1 +3 .* codex$", text, re.M)
    assert re.search(r"2 +5 .* /src/shop$", text, re.M)
    assert f"recover-fast list --home {home}" in text


def test_check_is_suggested_only_for_damage(home, cli):
    path = claude_session(home, 1, chat("Hello", "Hi"))
    assert "recover-fast check" not in cli.run("scan").stdout
    write(path, path.read_bytes() + b"junk\n")
    assert f"recover-fast check --home {home}\n" in cli.run("scan", "--home", home).stdout
    assert f"recover-fast check {path}\n" in cli.run("scan", path.parent).stdout


def test_limits_come_from_the_config_file_as_an_editor_saves_it(home, tmp_path, cli):
    claude_session(home, 1, chat("a", "b", "c"))
    config = write(tmp_path / "c.toml", "\ufeff[limits]\r\nfile_records = 2\r\n")
    (file,) = cli.json("scan", "--config", config)["files"]
    assert (file["status"], file["records"]) == ("bounded_partial", 2)
    assert cli.json("scan")["files"][0]["status"] == "ok"

    claude_session(home, 2, chat("a"))
    write(home / ".config/recover-fast/config.toml", "[limits]\nhome_files = 1\n")
    assert cli.json("scan", code=2)["error"] == "too_many_files"


@pytest.mark.parametrize(
    ("arguments", "code"),
    [
        (["missing"], "path_not_found"),
        (["--home", "missing"], "home_invalid"),
        (["--config", "missing"], "config_invalid"),
        (["--config", "typo.toml"], "config_invalid"),
        (["--client", "nobody"], "usage"),
        (["--nonsense"], "usage"),
    ],
)
def test_a_refusal_is_a_document_with_a_hint(arguments, code, tmp_path, cli):
    write(tmp_path / "typo.toml", "[limits]\nline_byte = 5\n")
    refusal = cli.json("scan", *arguments, code=2, cwd=tmp_path)
    assert (refusal["ok"], refusal["error"]) == (False, code)
    assert refusal["message"]
    assert refusal["hint"]


CHANGE_DURING_SCAN = """
import os, sys, recover_fast
path, change = sys.argv[1:]

def meddle(files_done, files, bytes_read):
    global change
    if bytes_read and not files_done and change:
        if change == "truncate":
            os.truncate(path, 100)
        elif change == "append":
            os.write(os.open(path, os.O_WRONLY | os.O_APPEND), b"{}\\n")
        else:
            open(path + ".new", "w").close()
            os.replace(path + ".new", path)
        change = None

settings = recover_fast.Settings.load(progress=meddle, cache=False)
print(recover_fast.scan(path, settings=settings).files[0].status)
"""


@pytest.mark.parametrize("change", ["truncate", "append", "replace"])
@pytest.mark.parametrize("mapped", [True, False])
def test_a_file_that_changes_during_the_scan_is_unstable(change, mapped, tmp_path):
    # Damage is slow to get through, which leaves the time to meddle.
    path = write(tmp_path / "a.jsonl", (b'{"{"' * 250 + b"\n") * 40_000)
    script = [sys.executable, "-c", CHANGE_DURING_SCAN, make_idle(path) if mapped else path, change]
    assert subprocess.run(script, capture_output=True, text=True, check=True).stdout == "unstable\n"


@pytest.fixture
def endless(tmp_path):
    """A small file that takes minutes to read."""
    frame = zstandard.compress((b'{"{"' * 250 + b"\n") * 100_000)
    return write(tmp_path / "endless.jsonl.zst", frame * 2000)


@pytest.mark.skipif(sys.platform != "linux", reason="it watches the process through /proc")
def test_ctrl_c_stops_a_scan(endless):
    with subprocess.Popen([*COMMAND, "scan", endless, "--json"], stdout=subprocess.PIPE) as process:
        while len(os.listdir(f"/proc/{process.pid}/task")) < 2:
            time.sleep(0.01)
        process.send_signal(signal.SIGINT)
        try:
            output, _ = process.communicate(timeout=60)
        finally:
            process.kill()
    assert (process.returncode, json.loads(output)["error"]) == (130, "interrupted")


def test_an_error_from_the_progress_callback_stops_a_scan(endless):
    def give_up(*_):
        raise InterruptedError

    with pytest.raises(InterruptedError):
        recover_fast.scan(endless, settings=Settings.load(progress=give_up))


@pytest.mark.skipif(sys.platform != "linux", reason="it reads the peak from /proc")
def test_memory_does_not_grow_with_the_file(tmp_path):
    path = write(tmp_path / "a.jsonl", b"")
    with path.open("wb") as file:
        file.writelines([b'{"a":"', *[b"x" * (1 << 20)] * 150, b'"}\n'])
        file.writelines([jsonl(*chat("y" * 4000)) * 250] * 100)
    script = (
        "import sys, recover_fast; print(recover_fast.scan(sys.argv[1]).totals.records);"
        "print(open('/proc/self/status').read())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, make_idle(path)], text=True)
    assert printed.startswith("25001\n")
    assert int(re.search(r"VmHWM:\s+(\d+) kB", printed)[1]) < 100_000


def test_help_loads_neither_the_scanner_nor_rich():
    command = [sys.executable, "-X", "importtime", *COMMAND[1:], "--help"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "click" in loaded
    assert not loaded & {"msgspec", "rich", "sqlite3", "recover_fast._native"}
    assert "Example: recover-fast scan" in done.stdout


def test_every_public_name_can_be_imported():
    assert all(getattr(recover_fast, name) is not None for name in recover_fast.__all__)


FAIL_WHILE_LISTING = """
import os, signal, sys, time, recover_fast
from recover_fast.sessions import catalog
endless, failure = sys.argv[1:]

def walk(root, skipped):
    yield from [endless] * 40
    time.sleep(0.1)  # Some threads are now reading, or waiting for a path.
    os.kill(os.getpid(), signal.SIGINT) if failure == "KeyboardInterrupt" else 1 / 0
    time.sleep(60)

catalog.walk = walk
recover_fast.scan(settings=recover_fast.Settings.load(cache=False))
"""


@pytest.mark.parametrize("failure", ["KeyboardInterrupt", "ZeroDivisionError"])
@pytest.mark.parametrize("is_reading", [True, False])
def test_a_failure_while_folders_are_being_listed_stops_a_scan(home, endless, failure, is_reading):
    path = codex_session(home, new_id(1), "a")
    if is_reading:
        path = endless.rename(path.with_suffix(".jsonl.zst"))
    script = [sys.executable, "-c", FAIL_WHILE_LISTING, path, failure]
    done = subprocess.run(script, capture_output=True, text=True, timeout=50)
    assert done.stderr.splitlines()[-1].startswith(failure)


def test_files_come_in_order_of_path_however_they_were_found_and_read(home, cli):
    sample = claude_session(home, 0, chat("a"))
    for number in range(300):
        folder = ("a", "a b", "a-b", "a.b", "é", "Z")[number % 6]
        write(sample.parent.parent / folder / f"{new_id(number)}.jsonl", sample.read_bytes())
    codex_session(home, new_id(1), "a")
    for _ in ("read", "remembered"):
        report = cli.json("scan")
        paths = [file["path"] for file in report["files"]]
        assert paths == sorted(paths) == [file.path for file in recover_fast.scan().files]
        assert report["totals"]["files"] == len(paths) == 302
