"""The shared damage cases, and homes to put transcripts in."""

import json
import os
import time
from typing import NamedTuple

from recover_fast.clients.claude_code.places import project_folder_name
from tests.support import SHARED, write

TIDES = "/home/dev/src/tide-table"
ABOUT_THE_MACHINE = {"missing-project", "missing-database", "clean-up"}


class Case(NamedTuple):
    name: str
    findings: set
    """Codes and lines."""
    records: int
    """After the repair."""
    untouched: int
    """How many of them keep their bytes."""
    resume: tuple
    """Messages that the client loads before the repair, and in all."""


CASES = [
    Case("01-torn-tail", {("torn-tail", 4)}, 3, 3, (3, 3)),
    Case("02-nul-fill", {("nul-fill", 2), ("nul-fill", 6)}, 5, 5, (5, 5)),
    Case("03-glued-records", {("glued-records", 2)}, 4, 4, (1, 4)),
    Case("04-stub-then-record", {("stub", 7)}, 10, 10, (2, 2)),
    Case("05-missing-parent", {("missing-parent", 5)}, 6, 5, (2, 6)),
    Case("06-unpaired-tool-blocks", {("unanswered-call", 2), ("orphan-result", 7)}, 9, 6, (6, 8)),
    Case(
        "07-unsigned-thinking", {("unsigned-thinking", 2), ("unsigned-thinking", 5)}, 7, 5, (9, 9)
    ),
    Case("08-empty-text-block", {("empty-text", 1), ("empty-text", 2)}, 3, 1, (3, 4)),
    Case("09-lone-surrogate", {("lone-surrogate", 3)}, 4, 3, (4, 4)),
    Case("10-replayed-records", {("duplicate-uuid", line) for line in (5, 6, 7, 8)}, 6, 6, (6, 6)),
    Case("11-oversized-image", {("oversized-image", 3)}, 4, 3, (4, 4)),
    Case("12-two-writers", {("branches", 3)}, 8, 8, (4, 8)),
    Case("13-bom-crlf", {("bom", 1), ("crlf", 1)}, 8, 8, (0, 2)),
    Case("14-missing-header", {("missing-header", 1)}, 8, 7, (0, 2)),
    Case("15-repeated-ordinal", {("repeated-ordinal", 8)}, 14, 14, (3, 3)),
    Case("16-healthy-oddities", set(), 13, 13, (3, 9)),
]
HEALTHY = ("12-two-writers", "16-healthy-oddities")


def idle(path, days=0.1):
    """Nothing counts as in use once it is a minute old."""
    for each in (path, *path.rglob("*")) if path.is_dir() else (path,):
        os.utime(each, (time.time() - days * 86400,) * 2)
    return path


def place(home, name, content, cwd=TIDES):
    """Put a transcript where its client would."""
    if name.startswith("rollout-"):
        folder = home.joinpath(".codex/sessions", *name[8:18].split("-"))
    else:
        folder = home / ".claude/projects" / project_folder_name(str(cwd))
    return idle(write(folder / name, content))


def place_case(home, name, cwd=TIDES):
    (source,) = (SHARED / "damage" / name).glob("*.jsonl")
    return place(home, source.name, source.read_bytes(), cwd)


def id_of(path):
    return path.name.removesuffix(".zst").removesuffix(".jsonl")[-36:]


def records_in(path):
    """Fails unless the file is UTF-8 with one object a line, and ends in a newline."""
    *lines, rest = path.read_bytes().split(b"\n")
    records = [json.loads(line.decode()) for line in lines]
    json.dumps(records, ensure_ascii=False).encode()
    assert rest == b""
    assert all(isinstance(record, dict) for record in records)
    return records


def codes(session, severity=None):
    return {f.code for f in session.findings if severity in (None, f.severity)} - ABOUT_THE_MACHINE


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}
