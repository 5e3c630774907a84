"""Spreads a home over all cores, for the peers that decode in Python.

It forks by hand and imports next to nothing, because start-up counts towards a peer's time.
"""

import gc
import marshal
import mmap
import os
from collections.abc import Callable, Iterator

Range = tuple[str, int, int, int]
"""A path, a start, an end and the file's size. It owns the lines that start within it."""
Found = tuple[int, set[str | None], set[str | None], int]
"""Records, session ids, folders, and the number of tool-call ids."""
Fold = Callable[[Iterator[bytes | memoryview]], Found]

BATCH_BYTES = 16 << 20
FILE_COST_BYTES = 32 << 10
"""Opening a file takes about as long as decoding this much."""
MAX_BATCHES = 2000
"""All their numbers must fit in a pipe's buffer."""
CHUNK_BYTES = 256 << 10


def scan(home: str, fold_claude: Fold, fold_codex: Fold) -> dict[str, object]:
    gc.disable()
    codex = os.path.join(home, ".codex", "sessions")
    batches = _batches([*_walk(os.path.join(home, ".claude", "projects")), *_walk(codex)])

    def work(number: int) -> list[tuple[str, Found]]:
        return [
            (part[0], (fold_codex if part[0].startswith(codex) else fold_claude)(_chunks(*part)))
            for part in batches[number]
        ]

    files: dict[str, Found] = {}
    for path, found in _on_all_cores(work, len(batches)):
        if known := files.get(path):
            found = (
                found[0] + known[0],
                found[1] | known[1],
                found[2] | known[2],
                found[3] + known[3],
            )
        files[path] = found
    return {
        "files": [
            {
                "path": path,
                "records": records,
                "sessions": [session for session in sessions if session],
                "cwds": [cwd for cwd in cwds if cwd],
                "tool_calls": calls,
            }
            for path, (records, sessions, cwds, calls) in files.items()
        ]
    }


def _walk(root: str) -> Iterator[tuple[str, int]]:
    folders = [root] if os.path.isdir(root) else []
    while folders:
        for entry in os.scandir(folders.pop()):
            if entry.is_dir():
                folders.append(entry.path)
            elif entry.name.endswith(".jsonl"):
                yield entry.path, entry.stat().st_size


def _batches(files: list[tuple[str, int]]) -> list[list[Range]]:
    """Cuts large files and groups small ones, so that all batches take about as long."""
    total = sum(size + FILE_COST_BYTES for _, size in files)
    target = max(min(BATCH_BYTES, total // 64), total // MAX_BATCHES, CHUNK_BYTES)
    batches: list[list[Range]] = []
    room = 0
    for path, size in files:
        for start in range(0, size, target):
            if room <= 0:
                batches.append([])
                room = target
            end = min(start + target, size)
            batches[-1].append((path, start, end, size))
            room -= end - start + FILE_COST_BYTES
    return batches


def _chunks(path: str, start: int, end: int, size: int) -> Iterator[bytes | memoryview]:
    """Whole lines, in pieces that stay in the processor's cache."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        if size <= CHUNK_BYTES:
            yield os.read(descriptor, size)
            return
        data = mmap.mmap(descriptor, size, prot=mmap.PROT_READ)
    finally:
        os.close(descriptor)
    view = memoryview(data)
    if start:
        start = data.find(b"\n", start - 1, end) + 1 or end
    while start < end:
        stop = data.find(b"\n", min(start + CHUNK_BYTES, end) - 1) + 1 or size
        yield view[start:stop]
        start = stop


def _on_all_cores(
    work: Callable[[int], list[tuple[str, Found]]], count: int
) -> list[tuple[str, Found]]:
    """Each process takes the next batch number from a shared pipe, until it is empty."""
    queue, feed = os.pipe()
    os.write(feed, b"".join(number.to_bytes(2) for number in range(count)))
    os.close(feed)

    def drain() -> list[tuple[str, Found]]:
        results = []
        while number := os.read(queue, 2):
            results += work(int.from_bytes(number))
        return results

    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = []
    for _ in range((cores or 1) - 1):
        answer, reply = os.pipe()
        if (pid := os.fork()) == 0:
            with open(reply, "wb") as pipe:
                pipe.write(marshal.dumps(drain()))
            os._exit(0)
        os.close(reply)
        workers.append((pid, answer))
    results = drain()
    for pid, answer in workers:
        with open(answer, "rb") as source:
            results += marshal.loads(source.read())
        os.waitpid(pid, 0)
    return results
