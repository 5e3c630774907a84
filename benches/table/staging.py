"""What some cases need done to a home first. Each gives the folder that is then to be HOME."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import UUID

from benches import mend, slim
from benches.homes.session import EPOCH_MS
from benches.table.homes import Home

PROMPTS_PER_SESSION = 3


@contextmanager
def as_it_is(home: Home, scratch: Path) -> Iterator[Path]:
    yield home.path


@contextmanager
def damaged_copy(home: Home, scratch: Path) -> Iterator[Path]:
    """A home of one session, which has faults and bloat all through it."""
    source = home.path / home.session.path
    is_claude = home.session.path.startswith(".claude")
    records = slim.with_request_log(source, home.session.sessions[0]) if is_claude else None
    mend.damage(source, home.session.path, scratch / "home", records)
    yield scratch / "home"


@contextmanager
def project_moved(home: Home, scratch: Path) -> Iterator[Path]:
    os.rename(home.project, f"{home.project}-moved")
    try:
        yield home.path
    finally:
        os.rename(f"{home.project}-moved", home.project)


def lost_sessions(home: Home) -> int:
    return len(home.files) // 10 + 1


@contextmanager
def sessions_lost(home: Home, scratch: Path) -> Iterator[Path]:
    """Claude Code's history of prompts, in which one session in eleven has no transcript."""
    kept = {file.sessions[0]: file.cwd for file in home.files if file.path.startswith(".claude")}
    lost = {str(UUID(int=number, version=4)): home.project for number in range(lost_sessions(home))}
    (home.path / ".claude").mkdir(exist_ok=True)
    with (home.path / ".claude/history.jsonl").open("wb") as history:
        for number, (name, folder) in enumerate([*(kept | lost).items()] * PROMPTS_PER_SESSION):
            prompt = {"display": f"Run step {number}.", "timestamp": EPOCH_MS + number * 60_000}
            history.write(slim.line({**prompt, "project": folder, "sessionId": name}))
    yield home.path
