"""Helpers that test modules share."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

PROJECT = Path(__file__).resolve().parent.parent
FIXTURES = PROJECT / "fixtures"
SHARED = Path(os.environ.get("RECOVER_FAST_SAMPLES", PROJECT.parent / "shared"))
COMMAND = (sys.executable, "-m", "recover_fast")

needs_samples = pytest.mark.skipif(
    not (SHARED / "corpus").is_dir() and not os.environ.get("CI"),
    reason="the client samples are not beside this checkout; set RECOVER_FAST_SAMPLES",
)


class Cli:
    """Runs the real command in its own process."""

    def run(self, *arguments, code=0, **options):
        done = subprocess.run(
            [*COMMAND, *map(str, arguments)],
            capture_output=True,
            encoding="utf-8",
            timeout=120,
            **options,
        )
        assert "Traceback" not in done.stderr, done.stderr
        assert done.returncode == code, done.stdout + done.stderr
        return done

    def json(self, *arguments, code=0, **options):
        return json.loads(self.run(*arguments, "--json", code=code, **options).stdout)


def copy_sample(name, target):
    """A writable copy of a folder of the shared samples, such as `corpus/codex/0.177.4`."""
    shutil.copytree(SHARED / name, target, dirs_exist_ok=True, copy_function=shutil.copyfile)
    for folder, _, _ in os.walk(target):
        os.chmod(folder, 0o755)
    return Path(target)


def jsonl(*records):
    lines = (json.dumps(r, separators=(",", ":"), ensure_ascii=False) + "\n" for r in records)
    return "".join(lines).encode()


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@contextlib.contextmanager
def unchanged(*folders):
    """Fails if anything under these folders is added, removed, written or touched."""

    def state():
        paths = [path for folder in folders for path in (folder, *folder.rglob("*"))]
        return {p: (p.lstat().st_mtime_ns, p.is_file() and p.read_bytes()) for p in paths}

    before = state()
    yield
    assert state() == before
