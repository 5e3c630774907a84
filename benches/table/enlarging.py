"""Makes a large home from a small one at the speed of the disk, by copying it under new ids.

Three hexadecimal digits of every id give way to the number of the copy, so sizes stay the same.
"""

import os
import re
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from benches.homes.manifest import FileCounts

_GAP = b"\1\1\1"
"""No JSON text holds it."""
# Each starts with fixed text, which `re` finds many times faster than one of several.
_IDS = (
    (re.compile(rb"-[a9][0-9a-f]{3}-(?=[0-9a-f]{12})"), b"-a" + _GAP + b"-"),
    (re.compile(rb"_[0-9a-f]{3}(?=[0-9a-f]{21}\b)"), b"_" + _GAP),
    (re.compile(rb'gentId":"a[0-9a-f]{3}'), b'gentId":"a' + _GAP),
)
_AGENT_FILE = re.compile(r"(?<=/agent-a)[0-9a-f]{3}")
_YEAR = 2025


def more_sessions(home: Path, files: list[FileCounts], copies: int) -> list[FileCounts]:
    """Puts `copies` of each file in its place."""
    with ThreadPoolExecutor(os.cpu_count()) as pool:
        groups = pool.map(partial(_multiply, home, copies), files)
        return [file for group in groups for file in group]


def longer_session(home: Path, file: FileCounts, copies: int) -> FileCounts:
    """Makes a Claude Code session go on, with a year and a new set of ids for each copy."""
    path, session = home / file.path, file.sessions[0].encode()
    written = path.stat().st_mtime_ns
    pieces = _with_gaps(path.read_bytes()).replace(_with_gaps(session), session).split(_GAP)
    leaf = b"null"
    with path.open("wb") as output:
        for copy, label in enumerate(_labels(copies), 1):
            data = label.join(pieces).replace(
                b'"timestamp":"%d' % _YEAR, b'"timestamp":"%d' % (_YEAR - copies + copy)
            )
            head, _, rest = data.partition(b"\n")
            output.write(head.replace(b'"parentUuid":null', b'"parentUuid":' + leaf) + b"\n")
            output.write(rest)
            start = data.rindex(b'"uuid":') + len(b'"uuid":')
            leaf = data[start : data.index(b",", start)]
    os.utime(path, ns=(written, written))
    counts = {"records": file.records * copies, "tool_calls": file.tool_calls * copies}
    return replace(file, bytes=path.stat().st_size, **counts)


def _multiply(home: Path, copies: int, file: FileCounts) -> list[FileCounts]:
    sidecar = file.path.removesuffix(".jsonl") + ".meta.json"
    for name in (file.path, sidecar) if (home / sidecar).exists() else (file.path,):
        source = home / name
        written = source.stat().st_mtime_ns
        pieces = _with_gaps(source.read_bytes()).split(_GAP)
        source.unlink()
        for label in _labels(copies):
            path = home / _renamed(name, label)
            if "/subagents/" in name:
                path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(label.join(pieces))
            os.utime(path, ns=(written, written))
    return [
        replace(
            file,
            path=_renamed(file.path, label),
            sessions=tuple(_renamed(session, label) for session in file.sessions),
        )
        for label in _labels(copies)
    ]


def _labels(copies: int) -> Iterator[bytes]:
    return (b"%03x" % copy for copy in range(copies))


def _with_gaps(data: bytes) -> bytes:
    for pattern, replacement in _IDS:
        data = pattern.sub(replacement, data)
    return data


def _renamed(name: str, label: bytes) -> str:
    return _AGENT_FILE.sub(label.decode(), _with_gaps(name.encode()).replace(_GAP, label).decode())
