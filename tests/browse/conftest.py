import shutil

import pytest

from tests.browse import sample
from tests.support import write


@pytest.fixture(autouse=True)
def programs(tmp_path, monkeypatch):
    """All that is on the PATH: Git, and stand-ins that say how they were started."""
    folder = tmp_path / "bin"
    for name in ("claude", "codex"):
        said = f'echo "{name} ran in $PWD with: $*"; {shutil.which("stty")} -a'
        write(folder / name, f"#!/bin/sh\n{said}\n").chmod(0o755)
    (folder / "git").symlink_to(shutil.which("git"))
    monkeypatch.setenv("PATH", str(folder))
    monkeypatch.chdir(tmp_path)
    return folder


@pytest.fixture
def lived_in(home):
    sample.fill(home)
    return home
