"""Completion in real shells, and the progress bar on a real terminal."""

import contextlib
import os
import pty
import re
import select
import shutil
import subprocess
import sys
import threading

import pytest

import recover_fast
from tests.finding.transcripts import chat, new_id
from tests.first_contact.test_overview import session
from tests.support import COMMAND, jsonl, write

_PATIENCE_SECONDS = 60


@pytest.fixture(autouse=True)
def _installed(home, monkeypatch):
    monkeypatch.setenv("PATH", os.path.dirname(sys.executable), prepend=os.pathsep)
    monkeypatch.setenv("TERM", "xterm")
    monkeypatch.setenv("LANG", "C.UTF-8")


@contextlib.contextmanager
def terminal():
    screen, device = pty.openpty()

    def wait_for(pattern):
        shown = b""
        while not re.search(pattern, shown.decode(errors="ignore")):
            assert select.select([screen], [], [], _PATIENCE_SECONDS)[0], shown
            shown += os.read(screen, 1 << 16)
        return shown.decode(errors="ignore")

    try:
        yield screen, device, wait_for
    finally:
        os.close(screen)
        os.close(device)


def offered(line):
    words = f"recover-fast {line}"
    asked = {"COMP_WORDS": words, "COMP_CWORD": str(words.count(" "))}
    environment = {**os.environ, **asked, "_RECOVER_FAST_COMPLETE": "zsh_complete"}
    done = subprocess.run(COMMAND, env=environment, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    lines = done.stdout.splitlines()
    return list(zip(lines[::3], lines[1::3], lines[2::3], strict=False))


@pytest.mark.parametrize("shell", ["bash", "zsh", "fish"])
def test_after_the_set_up_line_the_tab_key_completes(cli, home, tmp_path, shell):
    if not shutil.which(shell) and not os.environ.get("CI"):
        pytest.skip(f"{shell} is not installed")
    session(home, tmp_path, 1)
    # With this folder, fish does not set about reading every manual page.
    (home / ".local/share/fish/generated_completions").mkdir(parents=True)
    start_up = {"bash": ".bashrc", "zsh": ".zshrc", "fish": ".config/fish/config.fish"}[shell]
    write(home / start_up, "")
    line = cli.run("completion", env={**os.environ, "SHELL": f"/bin/{shell}"}).stdout.split("\n")[1]
    subprocess.run([shell, "-c", line], check=True)
    with terminal() as (screen, device, wait_for):
        in_charge = "import os, sys; os.login_tty(0); os.execvp(sys.argv[1], sys.argv[1:])"
        with subprocess.Popen([sys.executable, "-c", in_charge, shell, "-i"], stdin=device) as run:
            try:
                wait_for(r"[#$%>] ")
                os.write(screen, f"recover-fast sho\t{new_id(1)[:3]}\t\r".encode())
                assert new_id(1) in wait_for("Hello")
            finally:
                run.kill()


def test_clients_and_paths_are_offered():
    assert [value for _, value, _ in offered("archive export --client co")] == ["codex", "copilot"]
    assert offered("migrate abc --to open")[0][1] == "opencode"
    assert offered("--home ")[0][0] == "dir"
    assert offered("show ./")[0][0] == "file"
    assert offered("show --home /no/such/home ") == []


def test_ids_get_titles_from_the_cache_and_only_plain_ones_are_offered(cli, tmp_path):
    path = session(tmp_path, tmp_path, 1, text="Tide \x1b[31mtables")
    write(path.with_name("a b;c.jsonl"), jsonl(*chat("Odd", sessionId="a b;c")))
    line = f"check --home {tmp_path} "
    assert offered(line) == [("plain", new_id(1), "claude-code")]
    cli.run("list", "--home", tmp_path)
    ((_, id, title),) = offered(line)
    assert (id, title[:4], title.isprintable()) == (new_id(1), "Tide", True)


def test_slow_work_shows_its_throughput_and_gives_the_cursor_back(cli, home, tmp_path):
    packed = cli.run("pack", session(home, tmp_path, 1), "-").stdout.encode()
    command = [*COMMAND, "unpack", "-", "--to", "codex", "--json"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with terminal() as (_, device, wait_for):
        with subprocess.Popen(command, stderr=device, **pipes) as run:
            os.write(run.stdin.fileno(), packed)
            wait_for(r"B at [\d.]+ k?B/s")
            assert run.communicate()[0].startswith(b"{")
        assert wait_for(r"\x1b\[\?25h")


def test_saving_originals_reports_progress(home, tmp_path):
    path = session(home, tmp_path, 1, tail=b'{"type":')
    beside = []

    def progress(*now):
        if threading.current_thread() is not threading.main_thread():
            beside.append(now)

    recover_fast.repair(path, apply=True, settings=recover_fast.Settings.load(progress=progress))
    assert beside[0] == (0, 1, 0)
