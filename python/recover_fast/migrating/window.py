"""Decides which steps the model gets, and holds no more than those in memory.

Sizes are bytes of UTF-8. Code takes about three or four of them a token, so what is sent whole
leaves room to work in a context of 200,000 tokens.
"""

from collections import deque
from collections.abc import Iterator
from datetime import datetime

from msgspec import Struct

from recover_fast.clients.writing import Prompt, Reply, Summary
from recover_fast.model import Event, EventKind, Image

SENT_WHOLE = 420_000
WORKING_SET = 200_000

_ITEM = 60
_IMAGE = 5_000
"""An image also counts for a share of its bytes, since a request has a limit on those too."""
_PROMPTS_RECALLED = 30
_EXCERPT = 600
_SUMMARY_RECALLED = 30_000


class Slot(Struct, gc=False):
    step: Prompt | Reply
    node: int
    size: int = 0
    is_open: bool = True
    """It has not left the window, so it can still take a late result."""


class Window:
    """The latest steps. Those that leave it lie behind a compaction point."""

    def __init__(self) -> None:
        self.slots: deque[Slot] = deque()
        self.size = 0
        self.overflowed = False
        """Steps have left for which no summary stands."""
        self._summary = ""
        self._first_prompt: str | None = None
        self._prompts: deque[str] = deque(maxlen=_PROMPTS_RECALLED)
        self._last_answer = ""

    def grow(self, slot: Slot, text: str, images: tuple[Image, ...] = ()) -> None:
        is_too_long = len(text) > SENT_WHOLE  # However it is counted.
        size = _ITEM + (len(text) if is_too_long or text.isascii() else len(text.encode()))
        for image in images:
            size += max(_IMAGE, len(image.base64) // 50)
        slot.size += size
        self.size += size

    def shrink_to(self, size: int) -> Iterator[Slot]:
        while self.slots and self.size > size:
            self.overflowed = True
            yield self._pop()

    def all_but(self, count: int) -> Iterator[Slot]:
        while len(self.slots) > count:
            yield self._pop()

    def note_summary(self, text: str) -> None:
        self._summary = text[:_SUMMARY_RECALLED]

    def start_after(self, summary: str) -> None:
        self.overflowed = len(summary) > WORKING_SET
        self._prompts.clear()
        self.size = sum(slot.size for slot in self.slots)
        self.size += _ITEM + len(summary[:WORKING_SET].encode())

    def digest(self, time: datetime, source: str) -> Summary:
        """Stands for the steps that have left. It quotes them, and says that it is no summary."""
        sections = {
            "The conversation began with this prompt": self._first_prompt,
            "The last summary that the earlier agent made": self._summary,
            "The last prompts before the cut": "\n".join(f"- {text}" for text in self._prompts),
            "The last answer before the cut": _excerpt(self._last_answer, 4 * _EXCERPT),
        }
        opening = (
            "[Moved here by recover-fast. The conversation is too long to send whole, so its"
            " earlier turns are left out, but for these excerpts. The latest turns follow in full."
            f" `recover-fast show {source}` prints all of it.]"
        )
        parts = (f"{heading}:\n{text}" for heading, text in sections.items() if text)
        return Summary(time, "\n\n".join([opening, *parts]))

    def _pop(self) -> Slot:
        slot = self.slots.popleft()
        slot.is_open = False
        self.size -= slot.size
        if isinstance(step := slot.step, Reply):
            for part in step.parts:
                if type(part) is Event and part.kind is EventKind.ASSISTANT:
                    self._last_answer = part.text
        elif self._first_prompt is None:
            self._first_prompt = _excerpt(step.text, 4 * _EXCERPT)
        elif step.typed:
            self._prompts.append(_excerpt(step.text, _EXCERPT))
        return slot


def _excerpt(text: str, length: int) -> str:
    return text if len(text) <= length else f"{text[:length]}…"
