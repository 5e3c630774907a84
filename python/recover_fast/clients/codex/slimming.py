"""What Codex does not need of a rollout.

Each compaction holds a new copy of the prompts, images and all, and Codex starts from the last
one, or from the one before if the user goes back past that. Whatever is repeated earlier is spare,
unless a fork leaves the rollout there. No record goes, so every ordinal stays.
"""

import sys
from bisect import bisect_left
from typing import Any

import msgspec
from msgspec import Raw, Struct

from recover_fast.clients.codex import CodexFacts
from recover_fast.clients.codex.records import looks_typed
from recover_fast.clients.codex.rewriting import CodexRewriter
from recover_fast.clients.common.values import objects_in
from recover_fast.clients.slimming import Copies, Part, Slimming, Trim, remove_from

_RECENT_PROMPT_CHARACTERS = 32_000
"""An old compaction keeps this much, for a user who later goes back to it."""
_IMAGE = b'"input_image"'
_IMAGE_NOTE = "[An image from earlier in this conversation.]"


class _Payload(Struct, gc=False):
    type: str | None = None
    role: str | None = None
    replacement_history: list[Raw] | None = None


class _Record(Struct, gc=False):
    type: str | None = None
    ordinal: int = 0
    payload: _Payload | None = None


def weigh(path: str, rewriter: CodexRewriter) -> Slimming:
    fork_ordinals = [fork.ordinal for fork in rewriter.forks_around(path).of(path)]
    slimming, trimmer = Slimming(path, CodexFacts, rewriter.settings), _Trimmer()
    compactions: list[int] = []
    rollbacks: list[int] = []
    trims: dict[int, tuple[Part, Trim]] = {}
    ends: list[int] = []
    waiting = sorted(fork_ordinals, reverse=True)
    for number, line, record in slimming.survey(_Record):
        while waiting and record.ordinal >= waiting[-1]:
            waiting.pop()
            ends.append(number)
        payload = record.payload or _Payload()
        part = _part_of(record.type, payload.type or "")
        slimming.sizes[part] += len(line)
        if part is Part.COMPACTIONS and payload.replacement_history is not None:
            compactions.append(number)
            trims[number] = part, trimmer.compaction
        elif part is Part.TOOL_RESULTS and _IMAGE in line:
            trims[number] = part, trimmer.output
        elif part is Part.MESSAGES and payload.role == "user":
            trimmer.note_prompt(number, line)
        elif payload.type == "thread_rolled_back":
            rollbacks.append(number)
    read = sorted((_start(end, compactions, rollbacks), end) for end in {*ends, sys.maxsize})
    # Going back by a turn or two can cross the last compaction.
    read.append((compactions[-2] if len(compactions) > 1 else 0, sys.maxsize))
    slimming.trim({n: trim for n, trim in trims.items() if not _is_within(n, read)})
    return slimming


def _part_of(record_type: str | None, kind: str) -> Part:
    if record_type == "compacted":
        return Part.COMPACTIONS
    if record_type != "response_item":
        return Part.OTHER
    return Part.TOOL_RESULTS if kind.endswith("_output") else Part.MESSAGES


def _start(end: int, compactions: list[int], rollbacks: list[int]) -> int:
    """From which record Codex builds a history that stops before `end`."""
    earlier = bisect_left(compactions, end)
    start = compactions[earlier - 1] if earlier else 0
    # An undo after the last compaction may reach back past it, by any distance.
    return 0 if bisect_left(rollbacks, start) < bisect_left(rollbacks, end) else start


def _is_within(number: int, ranges: list[tuple[int, int]]) -> bool:
    return any(start <= number < end for start, end in ranges)


class _Trimmer:
    def __init__(self) -> None:
        self._copies = Copies()

    def note_prompt(self, number: int, line: bytes) -> None:
        for part in objects_in(msgspec.json.decode(line)["payload"].get("content")):
            self._copies.note(number, part.get("image_url") or part.get("text"))

    def output(self, number: int, record: Any) -> bool:
        payload = record["payload"]
        trimmed = remove_from(payload.get("output"), lambda part: self._is_copy(number, part))
        if trimmed and not payload["output"]:
            payload["output"] = ""
        return trimmed

    def compaction(self, number: int, record: Any) -> bool:
        payload = record["payload"]
        history = payload["replacement_history"]
        spare, room, trimmed = set(), _RECENT_PROMPT_CHARACTERS, False
        for item in reversed(objects_in(history)):
            if item.get("role") != "user":
                continue
            trimmed |= self._without_image_copies(number, item)
            texts: list[Any] = [part.get("text") for part in objects_in(item.get("content"))]
            room -= sum(len(text) for text in texts if isinstance(text, str))
            copies = [text == _IMAGE_NOTE or self._copies.note(number, text) for text in texts]
            if room < 0 and texts and all(copies) and looks_typed(texts[0]):
                spare.add(id(item))
        # Codex pairs the two lists by position.
        if isinstance(notes := payload.get("replacement_history_metadata"), list):
            notes[:] = [n for n, item in zip(notes, history, strict=False) if id(item) not in spare]
        return remove_from(history, lambda item: id(item) in spare) or trimmed

    def _without_image_copies(self, number: int, message: dict[str, Any]) -> bool:
        """A note takes each one's place, since Codex describes a message's parts by position."""
        copies = [p for p in objects_in(message.get("content")) if self._is_copy(number, p)]
        for part in copies:
            part.clear()
            part.update(type="input_text", text=_IMAGE_NOTE)
        return bool(copies)

    def _is_copy(self, number: int, part: dict[str, Any]) -> bool:
        return self._copies.note(number, part.get("image_url"))


WEIGHER = weigh
