import os
from pathlib import Path

import pytest


@pytest.fixture(autouse=True)
def throwaway_home(
    tmp_path_factory: pytest.TempPathFactory, monkeypatch: pytest.MonkeyPatch
) -> Path:
    """Keeps the settings, caches and transcripts of whoever runs this out of reach."""
    for name in list(os.environ):
        if name.startswith(("CLAUDE", "CODEX", "XDG_", "RECOVER_FAST", "APPDATA")):
            monkeypatch.delenv(name)
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    return home
