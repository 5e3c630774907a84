"""Runs a program where only loopback, a throw-away home and the scripted model exist."""

import json
import os
import pwd
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import PROJECT

KEY = "made-up-key-for-the-scripted-model"
INSTALLED = PROJECT / ".clients" / "node_modules"
TIMEOUT = 150


class ClientError(Exception):
    """The client did not do what it was asked to."""


def installed(pattern):
    """The one file of the pinned clients that matches. A missing client fails the test."""
    found = sorted(INSTALLED.glob(pattern))
    assert found, f"{INSTALLED / pattern} is missing; run `make test-clients`"
    return str(found[0])


def search_path():
    folders = ["/usr/local/bin", "/usr/bin", "/bin", "/usr/sbin", "/sbin"]
    if node := shutil.which("node"):
        folders.insert(0, os.path.dirname(node))
    return os.pathsep.join(folders)


def run(driver, argv, *, home, cwd, env, **details):
    """Hands one job to `inside.py` and returns its outcome, with the model's request `bodies`."""
    own_home = Path(pwd.getpwuid(os.getuid()).pw_dir).resolve()
    assert not own_home.is_relative_to(home.resolve()), "clients run only in a throw-away home"
    basics = {"PATH": search_path(), "LANG": "C.UTF-8", "HOME": str(home)}
    unshare = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
    if os.geteuid():
        unshare.append("--map-root-user")
    with tempfile.TemporaryDirectory() as scratch:
        temporary = Path(scratch, "tmp")
        temporary.mkdir()
        usual = {"USER": "dev", "TZ": "UTC", "SHELL": "/bin/bash", "TERM": "xterm-256color"}
        job = {
            "driver": driver,
            "argv": [str(argument) for argument in argv],
            "cwd": str(cwd),
            "env": {**basics, **usual, "TMPDIR": str(temporary), **env},
            "scratch": scratch,
            **details,
        }
        done = subprocess.run(
            [*unshare, sys.executable, "-S", "-m", "tests.real_clients.inside"],
            cwd=PROJECT,
            env=basics,
            input=json.dumps(job),
            capture_output=True,
            encoding="utf-8",
            timeout=TIMEOUT,
        )
    assert done.returncode == 0, f"the sandbox failed:\n{done.stderr}"
    outcome = json.loads(done.stdout)
    if "error" in outcome:
        raise ClientError(outcome["error"])
    return outcome
