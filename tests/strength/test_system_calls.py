"""No command opens a network socket or a credential file, by Python, Rust, SQLite or Git."""

import json
import os
import re
import shutil
import subprocess
import sys

import pytest

from tests.clients.cases import all_cases
from tests.clients.databases import SECRET
from tests.strength.commands import AT_A_TERMINAL, INVOCATIONS
from tests.strength.sample import Sample
from tests.strength.terminal import converse
from tests.support import write

pytestmark = pytest.mark.skipif(
    not shutil.which("strace") and not os.environ.get("CI"), reason="needs strace"
)

SETTINGS = {
    ".claude/settings.json": json.dumps({"cleanupPeriodDays": 30, "env": {"KEY": SECRET}}),
    ".claude.json": json.dumps({"primaryApiKey": SECRET, "projects": {}}),
    ".codex/config.toml": f'[mcp_servers.a.env]\nKEY = "{SECRET}"\n',
    ".gemini/settings.json": json.dumps({"mcpServers": {"a": {"env": {"KEY": SECRET}}}}),
}
"""These may hold keys, but are opened for one setting each. Nothing else of them may come out."""
CREDENTIALS = {
    *(place for case in all_cases() for place in case.credentials),
    *(".claude/sessions/1.key", ".config/Code/User/globalStorage/state.vscdb"),
    *(".git-credentials", ".netrc", ".ssh/id_ed25519", ".aws/credentials"),
} - SETTINGS.keys()


@pytest.fixture(scope="module")
def prepared(tmp_path_factory):
    sample = Sample(tmp_path_factory.mktemp("traced")).lay_out()
    for place, text in (dict.fromkeys(CREDENTIALS, json.dumps({"key": SECRET})) | SETTINGS).items():
        write(sample.home / place, text)
    remote = ("remote", "add", "origin", f"https://ada:{SECRET}@example.invalid/tides.git")
    subprocess.run(["git", *remote], cwd=sample.project, env=sample.environment, check=True)
    return sample.prepare().keep()


class Trace:
    def __init__(self, sample, folder):
        self._home, self._log = sample.home, folder / "calls"
        calls = "trace=socket,/^open"
        self.command = ("strace", "-fqqy", "--seccomp-bpf", "-e", calls, "-o", str(self._log))

    def opened(self):
        """With `-y`, each result names the file itself, by whatever path it was reached."""
        return set(re.findall(r"= \d+<(.*)>$", self._log.read_text(), re.MULTILINE))

    def offences(self):
        """A Unix socket is how libc asks for a user's name."""
        sockets = set(re.findall(r"socket\((\w+)", self._log.read_text())) - {"AF_UNIX"}
        opened = self.opened()
        return sockets | {place for place in CREDENTIALS if f"{self._home}/{place}" in opened}


@pytest.mark.parametrize("invocation", INVOCATIONS + AT_A_TERMINAL, ids=str)
def test_a_command_opens_no_socket_and_no_credential(prepared, invocation, tmp_path):
    prepared.reset()
    holders = files_with_the_secret(prepared)
    trace = Trace(prepared, tmp_path)
    arguments = invocation.arguments(prepared)
    done = converse(prepared, arguments, invocation.exchanges, through=trace.command)
    assert done.returncode == invocation.code, done
    assert any("recover_fast" in path for path in trace.opened())
    assert not trace.offences()
    assert SECRET not in done.stdout + done.stderr
    assert files_with_the_secret(prepared) <= holders


def test_nothing_that_was_made_from_the_home_holds_a_credential(prepared):
    prepared.reset()
    ours = re.compile("recover-fast|ai-session-archive|/bundle/|pack.json")
    names = (str(path).removeprefix(str(prepared.root)) for path in files_with_the_secret(prepared))
    assert not list(filter(ours.search, names))


def files_with_the_secret(sample):
    files = (path for path in sample.root.rglob("*") if path.is_file())
    return {path for path in files if SECRET.encode() in path.read_bytes()}


def test_the_trace_would_notice(prepared, tmp_path):
    """In a thread, in SQLite, in a child process, and by another path. Nothing is connected to."""
    script = """if True:
        import os, socket, sqlite3, subprocess, threading
        threading.Thread(target=lambda: socket.socket().close()).start()
        sqlite3.connect(".config/Code/User/globalStorage/state.vscdb").close()
        subprocess.run(["git", "hash-object", ".claude/../.codex/auth.json"], check=True)
    """
    prepared.reset()
    trace = Trace(prepared, tmp_path)
    command = [*trace.command, sys.executable, "-c", script]
    subprocess.run(command, cwd=prepared.home, env=prepared.environment, check=True)
    database = ".config/Code/User/globalStorage/state.vscdb"
    assert trace.offences() == {"AF_INET", database, ".codex/auth.json"}
