"""A home and a project to recover, and ways to read and tamper with the bundles built from them."""

import contextlib
import hashlib
import json
import os
import subprocess
from pathlib import Path

import msgspec
import pytest

from recover_fast import RecoverFastError, Settings, recovery
from tests.support import jsonl, write

MAIN = "11111111-1111-4111-8111-111111111111"
SECOND = "22222222-2222-4222-8222-222222222222"
APPROVED = {"human_reviewed": True, "share_approved": True}
OWNED = {
    **APPROVED,
    "content_project": "this-project",
    "mapping_status": "confirmed",
    "confidence": "verified",
}
DECISION = {
    **APPROVED,
    "summary": "Totals are kept in cents.",
    "status": "active",
    "confidence": "verified",
    "current_artifact_corroborated": True,
}
CONTINUATION = {**APPROVED, "objective": "Finish the checkout.", "next_steps": ["Add tests."]}


@contextlib.contextmanager
def refused(*codes):
    with pytest.raises(RecoverFastError) as raised:
        yield
    assert raised.value.code in codes


def git(folder, *arguments):
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    command = ["git", *identity, "-C", str(folder), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()


def make_repository(path):
    write(path / "cart.py", "TOTAL = 0\n")
    git(path, "init", "--quiet", "--initial-branch=main")
    git(path, "add", "--all")
    git(path, "commit", "--quiet", "--message", "Start")
    return path


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


def call(call_id):
    block = {"type": "tool_use", "id": call_id, "name": "Agent", "input": {}}
    return {"type": "assistant", "message": {"role": "assistant", "content": [block]}}


def result(call_id):
    block = {"type": "tool_result", "tool_use_id": call_id, "content": "done"}
    return {"type": "user", "message": {"role": "user", "content": [block]}}


def prompt(text="Hello"):
    return {"type": "user", "message": {"role": "user", "content": text}}


class Bundle:
    def __init__(self, path, built=None):
        self.path = Path(path)
        self.built = built

    def __getitem__(self, name):
        text = (self.path / name).read_text()
        if name.endswith(".jsonl"):
            return [json.loads(line) for line in text.split("\n") if line]
        return json.loads(text) if name.endswith(".json") else text

    def __setitem__(self, name, value):
        """Replace a file and give it a fresh checksum, as a careful forger would."""
        if not isinstance(value, str):
            value = jsonl(*value).decode() if name.endswith(".jsonl") else json.dumps(value)
        (self.path / name).write_text(value)
        self.reseal("CHECKSUMS.json", self.path)

    def reseal(self, listing, root):
        sums = self[listing]
        for row in sums["files"]:
            file = root / row["path"]
            row.update(sha256=sha256(file), size=file.stat().st_size)
        (self.path / listing).write_text(json.dumps(sums))

    @property
    def readiness(self):
        return self["BUNDLE.json"]["recovery_readiness"]

    @property
    def blocking(self):
        """The subjects of each blocking gap, but for the one that only says "not ready"."""
        gaps = self["evidence/gaps.jsonl"]
        return {
            g["code"]: g["subjects"]
            for g in gaps
            if g["blocking"] and g["scope"] != "recovery_readiness"
        }

    @property
    def problems(self):
        return {problem.path: problem.message for problem in self.built.annotation_problems}

    @property
    def rows(self):
        """The transcript index, by source path."""
        sources = self["private/SOURCE_MAP.json"]["transcripts"]
        rows = self["sessions/transcript_index.jsonl"]
        return {Path(s["source_path"]): row for s, row in zip(sources, rows, strict=True)}

    def parents(self, path):
        paths = {row["transcript_id"]: source for source, row in self.rows.items()}
        return [paths[name] for name in self.rows[path]["parent_transcripts"]]

    def text(self, folder=""):
        files = (path for path in (self.path / folder).rglob("*") if path.is_file())
        return "\n".join(path.read_text() for path in files)

    def verify(self, **options):
        return recovery.verify(self.path, **options)

    def drift(self):
        checks = self.verify(check_sources=True).sources
        return {check.source: check.status for check in checks if check.status != "unchanged"}


class World:
    def __init__(self, home, folder):
        self.home = home
        self.folder = folder.resolve()
        self.project = make_repository(self.folder / "shop")
        self.projects = home / ".claude/projects"
        self.desktop = home / "Library/Application Support/Claude/claude-code-sessions"
        self._builds = 0

    def transcript(self, name, records, **common):
        common = {key: str(v) if isinstance(v, Path) else v for key, v in common.items()}
        stamped = (
            {"uuid": f"u{at}", "timestamp": "2026-01-02T09:00:00.000Z", **common, **record}
            for at, record in enumerate(records or [prompt()])
        )
        return write(self.projects / name, jsonl(*stamped))

    def main(self, *records, session=MAIN, bucket="shop", **fields):
        fields = {"sessionId": session, "isSidechain": False, "cwd": self.project, **fields}
        return self.transcript(f"{bucket}/{session}.jsonl", records, **fields)

    def subagent(self, agent, *records, session=MAIN, started_by=None, **fields):
        stem = f"shop/{session}/subagents/agent-{agent}"
        if started_by:
            write(self.projects / f"{stem}.meta.json", json.dumps({"toolUseId": started_by}))
        identity = {"sessionId": session, "isSidechain": True, "agentId": agent}
        return self.transcript(
            f"{stem}.jsonl", records, **{**identity, "cwd": self.project, **fields}
        )

    def annotations(self, **changes):
        """A complete review of the session `MAIN`, with `changes` made to it."""
        document = {
            "schema_version": "1.0",
            "sessions_by_id": {MAIN: OWNED},
            "decisions": [DECISION],
            "continuation": CONTINUATION,
            **changes,
        }
        return write(self.folder / "annotations.json", json.dumps(document))

    def settings(self, scan=None, **limits):
        settings = Settings.load()
        return msgspec.structs.replace(
            settings,
            limits=msgspec.structs.replace(settings.limits, **scan or {}),
            recovery_limits=msgspec.structs.replace(settings.recovery_limits, **limits),
        )

    def build(self, project=None, **options):
        self._builds += 1
        output = self.folder / f"bundle-{self._builds}"
        return Bundle(output, recovery.build(project or self.project, output, **options))

    def reviewed(self, project=None, settings=None, **changes):
        return self.build(project, annotations=self.annotations(**changes), settings=settings)

    def accepting(self, bundle):
        """Build again, approving each acceptance that the template of `bundle` offers."""
        offered = bundle["review/ANNOTATIONS.example.json"]["accepted_gaps"]
        return self.reviewed(accepted_gaps=[entry | APPROVED for entry in offered])

    def leftovers(self):
        return [name for name in os.listdir(self.folder) if name.startswith(".")]
