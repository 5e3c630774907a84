"""What the writers of both clients share: a clock, the project's files and a counted output."""

import os
import time
from functools import lru_cache
from pathlib import Path
from random import Random
from typing import Any

import msgspec
from msgspec import Struct

from benches.homes.manifest import FileCounts
from benches.homes.plan import Plan
from benches.homes.text import RARE_WORD, Author

Json = dict[str, Any]

# Sessions start in the first half of 2025, so that no file looks as if it were still in use.
EPOCH_MS = 1_735_689_600_000
SPAN_MS = 180 * 86_400_000
FLUSH_BYTES = 1 << 20
OPEN_SOURCES = 12
CONTEXT_LINES = 3

_encoder = msgspec.json.Encoder()


@lru_cache(maxsize=1)
def _minute(minute: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M", time.gmtime(minute * 60))


class Edit(Struct, frozen=True):
    path: str
    original: str
    old: str
    new: str
    start: int
    old_lines: int
    new_lines: int
    hunk: list[str]


class Session:
    """The state that a main thread shares with its subagents and forks."""

    def __init__(self, plan: Plan, home: Path, seed: int, index: int) -> None:
        self.plan = plan
        self.style = plan.style
        self.home = home
        self.cwd = str(home / "work" / plan.project)
        self.rng = Random(f"{seed} {index}")
        self.author = Author(self.rng, seed)
        self.now_ms = EPOCH_MS + self.rng.randrange(SPAN_MS)
        self.branch = "main" if self.author.chance(0.7) else f"fix/{self.author.name()}"
        self.files: list[FileCounts] = []
        self._sources: dict[str, str] = {}

    def tick(self) -> str:
        """Moves the clock on, and gives the time."""
        self.now_ms += 1 + self.rng.getrandbits(12)
        minute, ms = divmod(self.now_ms, 60_000)
        return f"{_minute(minute)}:{ms // 1000:02}.{ms % 1000:03}Z"

    def message(self) -> str:
        return self.author.message(self.author.size(self.style.message))

    def output(self) -> str:
        return self.author.log(self.author.size(self.style.output))

    def image(self) -> str | None:
        if not self.author.chance(self.style.image_share):
            return None
        return self.author.image(int(self.style.image * self.rng.uniform(0.3, 1.7)))

    def create(self) -> tuple[str, str]:
        """A new source file: its path and text."""
        if len(self._sources) >= OPEN_SOURCES:
            del self._sources[next(iter(self._sources))]
        path = f"{self.cwd}/{self.author.source_path()}"
        self._sources[path] = self.author.code(self.author.size(self.style.output))
        return path, self._sources[path]

    def read(self) -> tuple[str, str]:
        if self._sources and self.author.chance(0.3):
            return self.rng.choice(list(self._sources.items()))
        return self.create()

    def edit(self) -> Edit | None:
        """Changes a file that the session has seen, so that replaying its calls gives the text."""
        if not self._sources:
            return None
        path, original = self.rng.choice(list(self._sources.items()))
        lines = original.splitlines()
        start = self.rng.randrange(len(lines))
        end = start + self.rng.randint(1, 8)
        old = "\n".join(lines[start:end]) + "\n"
        if original.find(old) != original.rfind(old):
            return None  # A client refuses an edit whose old text is not unique.
        new = self.author.code(int(len(old) * self.rng.uniform(0.5, 1.5)))
        self._sources[path] = original.replace(old, new)
        before, after = lines[max(start - CONTEXT_LINES, 0) : start], lines[end:][:CONTEXT_LINES]
        removed, added = lines[start:end], new.splitlines()
        parts = ((" ", before), ("-", removed), ("+", added), (" ", after))
        hunk = [sign + line for sign, part in parts for line in part]
        first = start - len(before) + 1
        return Edit(
            path, original, old, new, first, len(hunk) - len(added), len(hunk) - len(removed), hunk
        )


class Output:
    """One transcript on its way to `size` bytes."""

    def __init__(self, session: Session, path: Path, size: int, rare_messages: int = 0) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self.path = path
        self.size = size
        self.records = 0
        self.tool_calls = 0
        self.longest_line = 0
        self._session = session
        self._rare_at = [size * index // rare_messages for index in range(rare_messages)]
        self._file = path.open("wb")
        self._buffer = bytearray()
        self._flushed = 0

    @property
    def bytes(self) -> int:
        return self._flushed + len(self._buffer)

    @property
    def full(self) -> bool:
        return self.bytes >= self.size

    @property
    def done(self) -> bool:
        return self.full and not self._rare_at

    def plant(self, prompt: str) -> str:
        """Adds the rare word to a prompt, if the file has reached the next place for it."""
        if self._rare_at and self.bytes >= self._rare_at[0]:
            del self._rare_at[0]
            return f"{prompt} Mind the {RARE_WORD} case."
        return prompt

    def add(self, record: Json) -> None:
        start = len(self._buffer)
        _encoder.encode_into(record, self._buffer, -1)
        self.longest_line = max(self.longest_line, len(self._buffer) - start)
        self._buffer += b"\n"
        self.records += 1
        if len(self._buffer) >= FLUSH_BYTES:
            self._flush()

    def copy(self, other: "Output") -> None:
        self._buffer += other.path.read_bytes()
        self.records += other.records
        self.tool_calls += other.tool_calls
        self.longest_line = max(self.longest_line, other.longest_line)

    def close(self, sessions: tuple[str, ...]) -> None:
        self._flush()
        self._file.close()
        session = self._session
        os.utime(self.path, ns=(session.now_ms * 10**6,) * 2)
        name = str(self.path.relative_to(session.home))
        counts = (self.bytes, self.records, self.tool_calls)
        session.files.append(FileCounts(name, *counts, sessions, session.cwd, self.longest_line))

    def _flush(self) -> None:
        self._flushed += self._file.write(self._buffer)
        self._buffer.clear()
