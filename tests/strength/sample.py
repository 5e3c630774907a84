"""A small home in which every command has real work to do."""

import os
import shutil
import subprocess
import time
from pathlib import Path

from recover_fast.clients.claude_code.places import project_folder_name
from recover_fast.demo import sample as demo
from tests.clients.cases import cursor, openclaw, opencode
from tests.finding.transcripts import call, chat, new_id, result, said
from tests.support import COMMAND, FIXTURES, jsonl, write

MAIN, THREAD = demo.MAIN, demo.CODEX_THREAD
EDITING, TORN, BLOATED, MOVED, MENDED, PRUNED, DELETED, UNARCHIVED = map(new_id, range(1, 9))
HANG_SECONDS = 60

_OTHER_CLIENTS = {
    "cline/data": ".cline/data",
    "cline/extension": ".config/Code/User/globalStorage/saoudrizwan.claude-dev",
    "copilot/early": ".copilot",
    "cursor/transcripts": ".cursor",
    "gemini-cli/early": ".gemini",
    "vscode-copilot": ".config/Code",
}


class Sample:
    """Everything is under `root`: the home, the project, TMPDIR and what commands read or make.

    `lay_out` writes what the clients would. `prepare` then runs the product to make what other
    commands need: a bundle, a pack, a vault, a journal, a registry and a working set. Change the
    files between the two to plant something. `keep` and `reset` give each command the same start.
    """

    def __init__(self, root, home="home"):
        self.root = Path(root).resolve() / "sample"
        self.home = self.root / home
        self.project = self.root / "tide-tables"
        self.old, self.new = self.root / "old-place", self.root / "new-place"
        self.tmp, self.out = self.root / "tmp", self.root / "out"
        self.bundle, self.pack = self.root / "bundle", self.root / "main.pack.json"
        self.annotations = self.root / "annotations.json"
        self.config = self.home / ".config/recover-fast/config.toml"
        self.vault = self.home / "ai-session-archive"
        self._kept = self.root.with_name("kept")

    @property
    def environment(self):
        kept = {
            name: os.environ[name] for name in ("PATH", "LD_LIBRARY_PATH") if name in os.environ
        }
        return kept | {"HOME": str(self.home), "TMPDIR": str(self.tmp)}

    def transcript(self, session, cwd=None):
        folder = project_folder_name(str(cwd or self.project))
        return self.home / ".claude/projects" / folder / f"{session}.jsonl"

    def add_session(self, session, records, *, cwd=None, tail=b""):
        place = {"sessionId": session, "cwd": str(cwd or self.project)}
        text = jsonl(*(record | place for record in records))
        own = text.replace(b'uid":"u', b'uid":"%s-' % session[:8].encode())
        return write(self.transcript(session, cwd), own + tail)

    def lay_out(self, *, other_clients=True):
        for folder in (self.tmp, self.out, self.new):
            folder.mkdir(parents=True)
        for name, data in demo.home_files(str(self.project)).items():
            write(self.home / name, data)
        for name, text in demo.PROJECT_FILES.items():
            write(self.project / name, text)
        write(self.annotations, demo.annotations())
        git = "git -c user.name=A -c user.email=a@example.invalid"
        script = f"git init -q --template= . && git add -A && {git} commit -qm Start"
        subprocess.run(["sh", "-c", script], cwd=self.project, env=self.environment, check=True)
        self._add_troubled_sessions()
        if other_clients:
            for source, target in _OTHER_CLIENTS.items():
                shutil.copytree(FIXTURES / source, self.home / target, dirs_exist_ok=True)
            for lay_out in (cursor.ide, cursor.cli_stores, openclaw.migrated, opencode.upgraded):
                lay_out(self.home)
        return self

    def _add_troubled_sessions(self):
        target = {"file_path": f"{self.project}/notes.md", "content": "Spring tides.\n"}
        details = {"type": "create", "filePath": target["file_path"], "content": target["content"]}
        editing = [
            said(1, "user", "Keep notes on the tides."),
            said(2, "assistant", call("toolu_1", "Write", **target)),
            said(3, "user", result("toolu_1", "File created."), toolUseResult=details),
            said(4, "assistant", "Noted."),
        ]
        self.add_session(EDITING, editing)
        talk = chat("Is the tide in?", "It is.")
        for session in (TORN, MENDED):
            self.add_session(session, talk, tail=b'{"type":"user","mess')
        self.add_session(BLOATED, [*talk, {"type": "api-request-blob", "blob": "x" * 20_000}])
        self.add_session(MOVED, talk, cwd=self.old)
        self.add_session(PRUNED, talk)
        prompt = {"display": "Chart the neap tides.", "timestamp": 1772359200000}
        place = {"project": str(self.project), "sessionId": DELETED}
        write(self.home / ".claude/history.jsonl", jsonl(prompt | place))

    def prepare(self):
        self.make_idle()
        self._succeed("archive", "export", "--apply")
        self.transcript(PRUNED).unlink()
        self.make_idle(self.add_session(UNARCHIVED, chat("Is this kept?", "Not yet.")))
        self._succeed("pack", MAIN, self.pack)
        self._succeed("repair", MENDED, "--apply")
        self.make_idle(self.transcript(MENDED))
        self._succeed("project", "init")
        self._succeed("context", "build", "--thread", MAIN, "--yes")
        self._succeed("build", "--project", self.project, "--output", self.bundle)
        return self

    def _succeed(self, *arguments):
        done = self.run(arguments)
        assert done.returncode == 0, done

    def make_idle(self, *paths):
        then = time.time() - 20 * 86400
        for path in paths or self.home.rglob("*"):
            os.utime(path, (then, then), follow_symlinks=False)

    def keep(self):
        _copy(self.root, self._kept)
        return self

    def reset(self):
        _copy(self._kept, self.root)

    def start(self, arguments, *, through=(), command=COMMAND, **options):
        """The real command in its own process. `through` is a program that starts it."""
        pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        usual = pipes | {"cwd": self.project, "env": self.environment}
        return subprocess.Popen([*through, *command, *map(str, arguments)], **usual | options)

    def run(self, arguments, **options):
        return finish(self.start(arguments, **options))


def finish(process):
    """How it ended, with its output as text. One that hangs is killed, and fails the test."""
    with process:
        try:
            printed = process.communicate(timeout=HANG_SECONDS)
        finally:
            process.kill()
    stdout, stderr = ((data or b"").decode(errors="replace") for data in printed)
    return subprocess.CompletedProcess(process.args, process.returncode, stdout, stderr)


def _copy(source, target):
    """`cp` keeps FIFOs, links, modes and times as they are."""
    script = 'chmod -R u+rwx "$2" 2>/dev/null; rm -rf "$2" && cp -a "$1" "$2"'
    subprocess.run(["sh", "-c", script, "sh", source, target], check=True)
