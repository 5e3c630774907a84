"""The part of a conversation that the next agent reads first: chosen in one pass, to a budget."""

from collections import deque
from enum import StrEnum

from msgspec import Struct

from recover_fast.continuity.transcribing import Entry, left_out, shortened
from recover_fast.model import EventKind
from recover_fast.system.limits import KIB

BUDGET = 128 * KIB
_EVENT_BYTES = 32 * KIB
_HEAD_SHARE = 0.8
_RECENT_PROMPTS = 20
_ROOM = BUDGET - 512  # The rest is for the marks of omission, of which there are at most four.


class Strategy(StrEnum):
    ORIGINAL_ONLY = "original_only"
    COMPLETE = "complete"
    SINCE_COMPACTION = "since_compaction"
    RECENT_TURNS = "recent_turns"


class WorkingSet(Struct, frozen=True, rename="camel"):
    strategy: Strategy
    included_events: int
    total_events: int
    byte_budget: int


class _Piece(Struct, frozen=True, gc=False):
    number: int
    node: int
    text: bytes


class Selector:
    """Holds no more than the budget, and a few events beside it."""

    def __init__(self) -> None:
        self._whole: list[bytes] | None = []
        self._whole_bytes = 0
        self._tail: deque[_Piece] = deque()
        self._tail_bytes = 0
        self._dropped: _Piece | None = None
        """The newest that no longer fits in the tail."""
        self._first_prompt: _Piece | None = None
        self._last_prompt: _Piece | None = None
        self._prompts: deque[int] = deque(maxlen=_RECENT_PROMPTS)
        self._summary: _Piece | None = None
        self._kept_from: int | None = None

    def add(self, entry: Entry, rendered: bytes) -> None:
        if self._whole is not None:
            self._whole_bytes += len(rendered)
            self._whole.append(rendered)
            if self._whole_bytes > BUDGET:
                self._whole = None
        text = rendered if len(rendered) <= _EVENT_BYTES else _cut(entry)
        piece, kind = _Piece(entry.number, entry.event.node, text), entry.event.kind
        self._tail.append(piece)
        self._tail_bytes += len(text)
        while self._tail_bytes > _ROOM:
            self._dropped = self._tail.popleft()
            self._tail_bytes -= len(self._dropped.text)
        if kind is EventKind.USER:
            self._first_prompt, self._last_prompt = self._first_prompt or piece, piece
            self._prompts.append(piece.number)
        elif kind is EventKind.COMPACTION and entry.event.text:  # Some summaries are encrypted.
            self._summary, self._kept_from = piece, entry.kept_from

    def select(self) -> tuple[WorkingSet, bytes]:
        total = self._tail[-1].number if self._tail else 0
        if self._whole is not None:
            strategy = Strategy.COMPLETE if total else Strategy.ORIGINAL_ONLY
            return WorkingSet(strategy, total, total, BUDGET), b"".join(self._whole)
        pieces = self._since_compaction()
        strategy = Strategy.SINCE_COMPACTION if pieces else Strategy.RECENT_TURNS
        pieces = pieces or self._recent_turns()
        texts, expected = [], 1
        for piece in pieces:
            if piece.number > expected:
                texts.append(left_out(expected, piece.number - 1).encode())
            texts.append(piece.text)
            expected = piece.number + 1
        return WorkingSet(strategy, len(pieces), total, BUDGET), b"".join(texts)

    def _since_compaction(self) -> list[_Piece]:
        summary, kept_from = self._summary, self._kept_from

        def is_needed(piece: _Piece) -> bool:
            is_kept = kept_from is not None and piece.node >= kept_from
            return summary is not None and (piece.number >= summary.number or is_kept)

        if self._dropped and is_needed(self._dropped):
            return []
        return list(filter(is_needed, self._tail))

    def _recent_turns(self) -> list[_Piece]:
        pinned = filter(None, (self._first_prompt, self._summary, self._last_prompt))
        chosen = {piece.number: piece for piece in pinned}
        room = _ROOM - sum(len(piece.text) for piece in chosen.values())
        start = self._prompts[0] if len(self._prompts) == _RECENT_PROMPTS else 1
        for piece in reversed(self._tail):
            if piece.number not in chosen:
                room -= len(piece.text)
                if room < 0 or piece.number < start:
                    break
                chosen[piece.number] = piece
        return [chosen[number] for number in sorted(chosen)]


def _cut(entry: Entry) -> bytes:
    """The limit is in bytes, which wide characters and a long fence use up sooner."""
    characters = _EVENT_BYTES - KIB
    while (
        len(text := entry.rendered(shortened(entry.body, characters, _HEAD_SHARE))) > _EVENT_BYTES
    ):
        characters = min(characters, len(entry.body)) * _EVENT_BYTES // len(text) - 64
    return text
