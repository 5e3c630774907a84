"""What every command promises, whatever goes wrong."""

import json
import os
import re
import stat

_OWN = (".cache", ".config/recover-fast", ".local/state/recover-fast", "ai-session-archive")
_TEMPORARY = re.compile(r"\.recover-fast-.*|draft|.*\.(unfinished|replaced)|.*-\w{8}\.\w{12}")
_CRASHES = ("Traceback", "Exception ignored", "panicked", "memory allocation of")


def _files(root):
    for folder, folders, names in os.walk(root):
        yield from (os.path.join(folder, name) for name in folders + names)


def client_files(sample):
    """By path, the bytes of each file that a client wrote."""
    own = tuple(str(sample.home / folder) for folder in _OWN)
    found = {}
    for path in _files(sample.home):
        status = os.lstat(path)
        if not path.startswith(own) and stat.S_ISREG(status.st_mode) and os.access(path, os.R_OK):
            with open(path, "rb") as file:
                found[path] = file.read()
    return found


def error_of(done):
    """The message and the hint of a refusal, from text or from JSON. None if there is none."""
    if found := re.search(r"^Error: (.+)\n((?s:.+))", done.stderr, re.MULTILINE):
        return found[1], found[2]
    try:
        document = json.loads(done.stdout)
        return document["message"], document["hint"]
    except (ValueError, KeyError):
        return None


def broken_promises(sample, invocation, done, before, codes):
    """In words. `before` is `client_files`, and `codes` are the exit codes that would be right."""
    if any(sign in done.stderr for sign in _CRASHES):
        yield "it crashed"
    if done.returncode not in codes:
        yield f"its exit code is {done.returncode}, not one of {sorted(codes)}"
    if done.returncode == 2 and not all(error_of(done) or [None]):
        yield "it does not say what happened and what to do"
    left = [path for path in _files(sample.root) if _TEMPORARY.fullmatch(os.path.basename(path))]
    is_result = invocation.line == "demo" and (not done.returncode or "output" in done.stderr)
    left += [] if is_result else os.listdir(sample.tmp)
    if left:
        yield f"it left {left}"
    while not invocation.line.startswith("undo") and (altered := _altered(sample, before)):
        if (undone := sample.run(["undo", "--apply"])).returncode:
            yield f"it altered {altered}, which undo does not restore: {undone.stderr}"
            break


def _altered(sample, before):
    now = client_files(sample)
    return [
        path
        for path, data in before.items()
        if path not in now or not (now[path].startswith(data) or data.startswith(b"SQLite"))
    ]
