"""Everything that a home should not hold, all in one."""

import gzip
import json
import os
import shutil

import zstandard

from tests.finding.transcripts import chat, new_id
from tests.strength.promises import client_files
from tests.strength.sample import MAIN, MOVED, THREAD
from tests.support import write

NOT_UTF8 = os.fsdecode(b"caf\xe9")
LIMITS = {"line_bytes": 30_000, "file_bytes": 200_000, "file_records": 300, "json_depth": 40}
AT_LIMIT = {name: new_id(number) for number, name in enumerate(LIMITS, 20)}
PAST_LIMIT = {name: new_id(number) for number, name in enumerate(LIMITS, 30)}
_BLOCK = bytes(16 << 20)


def zstd_bomb():
    """4 GiB."""
    return zstandard.compress(_BLOCK) * 256


def gzip_bomb():
    """2 GiB."""
    return gzip.compress(_BLOCK) * 128


def fifo(path):
    _vacate(path)
    os.mkfifo(path)


def loop(path):
    _vacate(path)
    os.symlink(path.name, path)


def unreadable(path):
    if not path.exists():
        write(path, "{}\n")
    path.chmod(0)


def _vacate(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def add_all(sample):
    """The sessions that the table of commands names stay as they are."""
    _spoil_other_clients(sample)
    projects = sample.home / ".claude/projects"
    day = next(sample.home.glob(f".codex/**/*{THREAD}.jsonl")).parent
    for number, spoil in enumerate((fifo, loop, unreadable), 40):
        session = new_id(number)
        spoil(sample.transcript(session))
        spoil(day / f"rollout-2026-01-02T10-00-00-{session}.jsonl")
        write(projects / f"-{spoil.__name__}/{session}.jsonl", "{}\n")
        spoil(projects / f"-{spoil.__name__}")
    fifo(next(projects.rglob("*.meta.json")))
    fifo(sample.home / ".codex/session_index.jsonl")
    fifo(sample.home / ".codex/history.jsonl")
    loop(sample.transcript(MAIN).with_name("sessions-index.json"))
    loop(sample.project / "loop")
    fifo(sample.project / "pipe")
    write(day / f"rollout-2026-01-02T10-00-00-{new_id(50)}.jsonl.zst", zstd_bomb())

    talk = sample.add_session(new_id(51), chat("Odd name.", "Yes."))
    write(projects / NOT_UTF8 / talk.name, talk.read_bytes())
    talk.rename(talk.with_name(f"{NOT_UTF8}.jsonl"))
    write(sample.transcript(MOVED, sample.old).with_suffix("") / "tool-results" / NOT_UTF8, "x")
    write(sample.project / NOT_UTF8, "x")

    write(sample.config, "[limits]\n" + "".join(f"{k} = {v}\n" for k, v in LIMITS.items()))
    for name, limit in LIMITS.items():
        _add_of_size(sample, AT_LIMIT[name], name, limit)
        _add_of_size(sample, PAST_LIMIT[name], name, limit + 1)
    sample.make_idle()


def _spoil_other_clients(sample):
    others = (
        p for p in sorted(client_files(sample)) if "/.claude/" not in p and "/.codex/" not in p
    )
    for number, path in enumerate(others):
        if number % 2:
            (fifo, loop, unreadable)[number % 3](sample.home / path)


def _add_of_size(sample, session, name, size):
    path = sample.add_session(session, chat("How large?", "Just so."))
    start = path.read_bytes()

    def line(length):
        return json.dumps({"type": "tag", "tag": "x" * (length - 26)}).encode() + b"\n"

    match name:
        case "line_bytes":
            rest = line(size)
        case "file_bytes":
            whole, last = divmod(size - len(start) - 1000, 1000)
            rest = line(999) * whole + line(999 + last)
        case "file_records":
            rest = line(30) * (size - 2)
        case _:
            rest = b'{"type":"tag","tag":%b%b}\n' % (b"[" * (size - 1), b"]" * (size - 1))
    path.write_bytes(start + rest)
