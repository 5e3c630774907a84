"""Works out which records of which rollouts make up a Codex thread, and its branches.

A fork or a revert starts a new file whose header points into an earlier one, its *base*. Older
threads copy their history in, and record an undo as an event.
"""

import sys
from collections.abc import Sequence
from enum import Enum, auto

from msgspec import Struct

from recover_fast.clients.codex import CodexFacts, rollout_id
from recover_fast.clients.codex.places import rollouts_around
from recover_fast.clients.codex.records import Parts, looks_typed, texts_in, typed_texts
from recover_fast.clients.common.tree import ROOT, Tree
from recover_fast.clients.reading import ReadContext


class _Base(Struct):
    thread_id: str
    end_ordinal_exclusive: int = sys.maxsize


class _Item(Struct, gc=False):
    type: str | None = None
    content: Parts = None


class _Payload(Struct, gc=False):
    type: str | None = None
    role: str | None = None
    content: Parts = None
    message: object = None
    item: _Item | None = None
    num_turns: int = 0
    history_base: _Base | None = None
    subagent_history_start_ordinal: int | None = None


class _Record(_Payload, gc=False):
    ordinal: int | None = None
    payload: _Payload | None = None


class _Step(Enum):
    TURN = auto()
    MESSAGE = auto()
    """A user-role message to the model: a prompt, or injected text."""
    PROMPT_EVENT = auto()
    UNDO = auto()


class _Mark(Struct, gc=False):
    step: _Step
    number: int
    ordinal: int
    value: int = 0
    """The hash of a text, or how many turns are undone."""
    looks_typed: bool = False


class Stretch(Struct):
    """The records of one file that belong to the thread."""

    path: str
    start: int = 0
    end: int = 0
    nodes: list[tuple[int, int]] = []
    """From each record number on, the node that records belong to."""
    prompts: set[int] = set()
    """The records that are prompts: a message, or an event that has no message."""
    tips: list[tuple[int, int]] = []
    """From each ordinal on, the last node of the live branch."""


class Outline:
    def __init__(self, paths: Sequence[str], context: ReadContext) -> None:
        """`paths` are the thread's own files, the current one last."""
        self.tree = Tree()
        self.stretches: list[Stretch] = []
        self._context = context
        self._own = {rollout_id(path): path for path in paths}
        self._elsewhere: dict[str, str] | None = None
        self._placed: dict[str, Stretch] = {}
        self._turn_starts: dict[int, int] = {}
        """For the node of each prompt, the node that an undo of its turn goes back to."""
        for path in self._own.values():
            self._add_with_bases(path)
        self.tree.tip = self._placed[paths[-1]].tips[-1][1]

    def _add_with_bases(self, path: str) -> None:
        """Bases come first. They can chain to any length, or by damage into a loop."""
        chain: dict[str, tuple[Stretch, list[_Mark], _Base | None]] = {}
        next_path: str | None = path
        end = sys.maxsize
        while next_path and next_path not in self._placed and next_path not in chain:
            is_own = next_path in self._own.values()
            stretch = Stretch(next_path)
            marks, base = self._survey(stretch, sys.maxsize if is_own else end)
            chain[next_path] = stretch, marks, base
            end = min(end, base.end_ordinal_exclusive) if base else end
            next_path = self._path_of(base, stretch.path) if base else None
        below = self._placed.get(next_path or "")
        for stretch, marks, base in reversed(chain.values()):
            self.tree.tip = (
                _tip_before(below, base.end_ordinal_exclusive) if below and base else ROOT
            )
            self._grow(stretch, marks)
            self.stretches.append(stretch)
            below = self._placed[stretch.path] = stretch

    def _path_of(self, base: _Base, beside: str) -> str | None:
        wanted = base.thread_id.lower()
        if wanted in self._own:
            return self._own[wanted]
        if self._context.query:
            return None  # What a base says is found in the base's own thread.
        if self._elsewhere is None:
            self._elsewhere = rollouts_around(beside, self._context.settings)
        if wanted not in self._elsewhere:
            self._context.warn(beside, "the transcript that holds its earlier history is missing")
        return self._elsewhere.get(wanted)

    def _survey(self, stretch: Stretch, end_ordinal: int) -> tuple[list[_Mark], _Base | None]:
        marks: list[_Mark] = []
        header: _Payload | None = None
        records = self._context.records(stretch.path, _Record, CodexFacts, lenient=True)
        for number, record in records:
            payload, ordinal = record.payload or record, record.ordinal or 0
            if ordinal >= end_ordinal:
                break
            stretch.end = number + 1
            if header is None and record.type == "session_meta":
                header = payload
            if header and ordinal < (header.subagent_history_start_ordinal or 0):
                stretch.start = number + 1  # Inherited from the thread that spawned this one.
            elif mark := _mark(payload, number, ordinal):
                marks.append(mark)
        return marks, header.history_base if header else None

    def _grow(self, stretch: Stretch, marks: list[_Mark]) -> None:
        tree = self.tree
        stretch.prompts = _prompts(marks)
        stretch.nodes.append((0, tree.tip))
        stretch.tips.append((-1, tree.tip))
        before_turn: int | None = None
        for mark in marks:
            if mark.step is _Step.UNDO:
                tree.tip, before_turn = self._undone(tree.tip, mark.value), None
            elif mark.step is _Step.TURN:
                before_turn = tree.tip
                tree.grow()
            elif mark.number in stretch.prompts:
                start = tree.tip if before_turn is None else before_turn
                self._turn_starts[tree.grow()], before_turn = start, None
            else:
                continue
            stretch.nodes.append((mark.number, tree.tip))
            stretch.tips.append((mark.ordinal, tree.tip))

    def _undone(self, node: int, turns: int) -> int:
        while turns > 0 and node != ROOT:
            turns -= node in self._turn_starts
            node = self._turn_starts.get(node, self.tree.parents[node])
        return node


def _tip_before(stretch: Stretch, ordinal: int) -> int:
    return next((tip for start, tip in reversed(stretch.tips) if start < ordinal), ROOT)


def _mark(payload: _Payload, number: int, ordinal: int) -> _Mark | None:
    match payload.type:
        case "task_started" | "turn_started":
            return _Mark(_Step.TURN, number, ordinal)
        case "thread_rolled_back":
            return _Mark(_Step.UNDO, number, ordinal, payload.num_turns)
        case "message" if payload.role == "user":
            text = "".join(typed_texts(payload.content)).strip()
            return _Mark(_Step.MESSAGE, number, ordinal, hash(text), looks_typed(text))
        case "user_message":
            return _Mark(_Step.PROMPT_EVENT, number, ordinal, hash(str(payload.message).strip()))
        case "item_completed" if payload.item and payload.item.type == "UserMessage":
            text = "".join(texts_in(payload.item.content)).strip()
            return _Mark(_Step.PROMPT_EVENT, number, ordinal, hash(text))
    return None


def _prompts(marks: list[_Mark]) -> set[int]:
    """A prompt is a message that the user was also shown. With no such events, its look decides."""
    shown = {mark.value for mark in marks if mark.step is _Step.PROMPT_EVENT}
    sent = {mark.value for mark in marks if mark.step is _Step.MESSAGE}
    return {
        mark.number
        for mark in marks
        if (mark.step is _Step.MESSAGE and (mark.value in shown if shown else mark.looks_typed))
        or (mark.step is _Step.PROMPT_EVENT and mark.value not in sent)
    }
