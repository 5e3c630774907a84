"""Homes to archive, and ways to look at what is left of them."""

import json
import os
import time
from pathlib import Path

import recover_fast
from recover_fast import Settings
from tests.finding.transcripts import chat, claude_session

VAULT = "ai-session-archive"
OURS = (VAULT, ".cache/recover-fast", ".local/state/recover-fast", ".config/recover-fast")
DAY = 86400


def files_in(home):
    """By relative path, the bytes of each file that is not recover-fast's own."""
    paths = (path for path in home.rglob("*") if path.is_file())
    named = ((path.relative_to(home).as_posix(), path) for path in paths)
    return {name: path.read_bytes() for name, path in named if not name.startswith(OURS)}


def age(home, days=40):
    then = time.time() - days * DAY
    for name in files_in(home):
        os.utime(home / name, (then, then))


def old_session(home, number=1, *texts):
    path = claude_session(home, number, chat(*(texts or ("Fix the cart.", "Done."))))
    age(home)
    return path


def export(**options):
    return recover_fast.export_archive(apply=True, **options)


def prune(**options):
    return recover_fast.prune_archived(apply=True, **options)


def restore(*sessions, **options):
    return recover_fast.restore_archived(sessions or None, apply=True, **options)


def elsewhere(home, other):
    """Settings for restoring this home's vault into another, empty home."""
    other.mkdir(exist_ok=True)
    return Settings.load(home=other, vault=home / VAULT)


def rows(home):
    return list(map(json.loads, (home / VAULT / "manifest.jsonl").read_bytes().splitlines()))


def views(home):
    return sorted(path for path in (home / VAULT).glob("*/*/*.jsonl"))


def view_lines(path):
    def refuse(constant):
        raise ValueError(constant)

    return [json.loads(line, parse_constant=refuse) for line in path.read_bytes().splitlines()]


def packs(home):
    return sorted((home / VAULT / "store").glob("*.pack"))


def flip(path: Path, at):
    data = bytearray(path.read_bytes())
    data[at] ^= 0x10
    path.write_bytes(data)


def append(path, data):
    with path.open("ab") as file:
        file.write(data)


def reasons(report):
    return " | ".join(outcome.reason or "" for outcome in report.sessions)
