"""Agents that really change a folder, with a real shell, and record it as their clients do."""

import difflib
import subprocess
import uuid
from datetime import UTC, datetime, timedelta
from pathlib import Path

from recover_fast import Filters, Settings, rebuild_files
from tests.support import jsonl, write

START = datetime(2026, 3, 1, 10, tzinfo=UTC)


class World:
    def __init__(self, folder):
        self.home, self.project = Path(folder, "home"), Path(folder, "work", "shop")
        self.home.mkdir(parents=True)
        self.project.mkdir(parents=True)
        self.now = START
        self.agents = []

    def tick(self):
        self.now += timedelta(seconds=1)
        return self.now.isoformat(timespec="milliseconds").replace("+00:00", "Z")

    def shell(self, command, cwd=None):
        done = subprocess.run(
            ["bash", "-c", command],
            cwd=cwd or self.project,
            env={"PATH": "/usr/bin:/bin", "HOME": str(self.home), "V": "value"},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            timeout=20,
        )
        return done.returncode, done.stdout.decode(errors="replace")

    def commit(self):
        git = "git -c user.name=A -c user.email=a@example.invalid"
        script = f"git init -q . && git add -A && {git} commit -qm A && git rev-parse HEAD"
        return self.shell(script)[1].split()[-1]

    def save(self):
        for agent in self.agents:
            write(agent.path, jsonl(*agent.records))
        return "--home", self.home, "--project", self.project

    def rebuilt(self, *globs, **options):
        self.save()
        settings = Settings.load(home=self.home, cache=False)
        found = rebuild_files(Filters(project=self.project), globs, settings=settings, **options)
        return {file.path: file for file in found.files}


class Claude:
    """With `terse`, as a subagent is recorded: only what the model was shown."""

    def __init__(self, world, *, terse=False, cwd=None):
        self.world, self.terse, self.cwd = world, terse, cwd or world.project
        self.id = str(uuid.uuid4())
        self.path = world.home / ".claude/projects/shop" / f"{self.id}.jsonl"
        self.records, self.leaf = [], None
        world.agents.append(self)
        self.say("Go on.")

    def add(self, kind, **fields):
        parent, self.leaf = self.leaf, str(uuid.uuid4())
        chain = {"parentUuid": parent, "uuid": self.leaf, "isSidechain": False, "type": kind}
        place = {"sessionId": self.id, "cwd": str(self.cwd), "timestamp": self.world.tick()}
        self.records.append(chain | place | fields)

    def say(self, text):
        self.add("user", message={"role": "user", "content": text})

    def call(self, tool, **arguments):
        call_id = f"toolu_{uuid.uuid4().hex}"
        block = {"type": "tool_use", "id": call_id, "name": tool, "input": arguments}
        self.add("assistant", message={"id": call_id, "role": "assistant", "content": [block]})
        return call_id

    def answer(self, call_id, text="Done.", details=None, *, failed=False):
        block = {"type": "tool_result", "tool_use_id": call_id, "content": text, "is_error": failed}
        extra = {} if self.terse or details is None else {"toolUseResult": details}
        self.add("user", message={"role": "user", "content": [block]}, **extra)

    def fork(self):
        twin = Claude(self.world, terse=self.terse)
        twin.records = [record | {"sessionId": twin.id} for record in self.records]
        twin.leaf = self.leaf
        return twin

    def run(self, command):
        call_id = self.call("Bash", command=command)
        code, output = self.world.shell(command, self.cwd)
        text = f"Exit code {code}\n{output}" if code else output.strip()
        self.answer(call_id, text, {"stdout": text, "stderr": ""}, failed=bool(code))

    def write(self, name, text):
        path = self.world.project / name
        call_id = self.call("Write", file_path=str(path), content=text)
        try:
            write(path, text)
        except OSError as error:
            return self.answer(call_id, str(error), failed=True)
        return self.answer(call_id, details={"content": text})

    def read(self, name, start=1, limit=None):
        path = self.world.project / name
        asked = {"offset": start, "limit": limit} if limit else {}
        call_id = self.call("Read", file_path=str(path), **asked)
        lines = _shown(path).split("\n") if path.is_file() else []
        part = lines[start - 1 :][:limit]
        if not part:
            return self.answer(call_id, "File does not exist.", failed=True)
        counts = {"startLine": start, "numLines": len(part), "totalLines": len(lines)}
        numbered = "\n".join(f"{number}\t{line}" for number, line in enumerate(part, start))
        return self.answer(call_id, numbered, {"file": {"content": "\n".join(part), **counts}})

    def edit(self, name, old, new, *, everywhere=False, keeps_original=False):
        path = self.world.project / name
        arguments = {"old_string": old, "new_string": new, "replace_all": everywhere}
        call_id = self.call("Edit", file_path=str(path), **arguments)
        before = _shown(path) if path.is_file() else ""
        if old not in before or (before.count(old) > 1 and not everywhere):
            return self.answer(call_id, "<tool_use_error>No match.</tool_use_error>", failed=True)
        after = before.replace(old, new)
        write(path, after.replace("\n", "\r\n") if b"\r\n" in path.read_bytes() else after)
        details = {"oldString": old, "newString": new, "replaceAll": everywhere}
        return self.answer(
            call_id, details=details | {"originalFile": before if keeps_original else None}
        )

    def back_up(self, name):
        path, copy = self.world.project / name, f"{uuid.uuid4().hex[:16]}@v1"
        if path.is_file():
            write(self.world.home / ".claude/file-history" / self.id / copy, path.read_bytes())
            backup = {"backupFileName": copy, "backupTime": self.world.tick()}
            self.records.append(
                {"type": "file-history-delta", "trackingPath": name, "backup": backup}
            )


class Codex:
    """In code mode, where only the completed items say what was done."""

    def __init__(self, world, commit=None):
        self.world, self.id, self.records = world, str(uuid.uuid4()), []
        name = f"rollout-2026-03-01T10-00-00-{self.id}.jsonl"
        self.path = world.home / ".codex/sessions/2026/03/01" / name
        world.agents.append(self)
        self.add("session_meta", id=self.id, cwd=str(world.project), git={"commit_hash": commit})

    def add(self, kind, **payload):
        self.records.append({"timestamp": self.world.tick(), "type": kind, "payload": payload})

    def script(self, tool, **item):
        call = {"call_id": f"call_{uuid.uuid4().hex}"}
        source = f"text(await tools.{tool}(input));"
        self.add("response_item", type="custom_tool_call", name="exec", input=source, **call)
        self.add("event_msg", type="item_completed", item={"id": f"exec-{uuid.uuid4()}", **item})
        self.add("response_item", type="custom_tool_call_output", output="Script completed", **call)

    def run(self, command):
        code, output = self.world.shell(command)
        self.script(
            "exec_command",
            type="CommandExecution",
            command=["/bin/bash", "-lc", command],
            cwd=self.world.project.as_uri(),
            status="failed" if code else "completed",
            exit_code=code,
            aggregated_output=output,
        )

    def edit(self, name, old, new):
        path = self.world.project / name
        before = path.read_bytes().decode() if path.is_file() else ""
        if (after := before.replace(old, new, 1)) != before and "\r" not in before:
            write(path, after)
            sides = (text.splitlines(keepends=True) for text in (before, after))
            diff = "".join(
                line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
                for line in list(difflib.unified_diff(*sides, n=1))[2:]
            )
            changes = {str(path): {"type": "update", "unified_diff": diff, "move_path": None}}
            self.script("apply_patch", type="FileChange", status="completed", changes=changes)

    def patch(self, body, output="Success. Updated the following files:"):
        """As older versions record a patch. It does not change the folder."""
        call = {"call_id": f"call_{uuid.uuid4().hex}"}
        patch = f"*** Begin Patch\n{body}\n*** End Patch\n"
        self.add("response_item", type="custom_tool_call", name="apply_patch", input=patch, **call)
        self.add("response_item", type="custom_tool_call_output", output=output, **call)


def _shown(path):
    return path.read_bytes().decode(errors="replace").replace("\r\n", "\n")
