"""What a person needs to see of a session, and the sentences in it that may be worth passing on.

Quotes are found by their place and by cue words. They are only ever offered, never believed.
"""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from enum import StrEnum
from typing import Any

from msgspec import Struct

from recover_fast.model import Event, EventKind

_PROMPT_CHARS = 600
_QUOTE_CHARS = range(8, 600)
_QUOTED_TEXT_CHARS = 50_000
_KEPT_PASSAGES = 200

_EDITING_TOOL = re.compile(r"(?i)write|edit|patch|replace|create|insert|delete")
_PATH_KEYS = ("file_path", "filePath", "path", "notebook_path", "target_file", "filename")
# In Codex's code mode a patch is inside JavaScript, where a line ends in an escape.
_PATCHED_FILE = re.compile(r"\*\*\* (?:Add|Update|Delete) File: (.{1,1024}?)(?:\n|\\n)")

_LIST_KEYS = ("todos", "todoList", "plan")
_ITEM_KEYS = ("content", "step", "title", "description")
_CLOSED = ("completed", "cancelled", "done")
_PROPOSED_PLAN = re.compile(r"(?s)<proposed_plan>(.*?)(?:</proposed_plan>|\Z)")

_HEADING = re.compile(r"#+ .*|.{1,60}:\W*|\*\*.{1,60}\*\*")
_BULLET = re.compile(r"(?:[-*+•]|\d{1,3}[.)])\s+(?:\[(?P<box>[ xX])\]\s+)?")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])|(?<=[。！？])")
_STEPS_HEADING = re.compile(r"(?i)step|pending|to-?do|remaining|follow-up")
_DECISIONS_HEADING = re.compile(r"(?i)decision|approach|constraint|assumption")
_DECIDES = re.compile(
    r"(?i)\b(?:decid\w+|decision|chose\w*|agreed|go with|stick with|switch(?:ed)? to|instead"
    r"|rather than|always|never|must|do not|don't|from now on|let's|we(?:'ll| will)?(?: use| keep)"
    r"|prefer\w*)\b|^(?:use|keep|name|call)\b"
)
_LOOKS_AHEAD = re.compile(
    r"(?i)\b(?:next|still needs?|to-?do|tomorrow|later|after that|remaining|not yet)\b"
)


class Origin(StrEnum):
    TODO = "to-do list"
    PLAN = "plan"
    SUMMARY = "compaction summary"
    USER = "prompt"


class Passage(Struct, frozen=True):
    text: str
    origin: Origin


class Digest(Struct):
    """Passages come newest first."""

    prompts: int = 0
    first_prompt: str = ""
    last_prompt: str = ""
    files: list[str] = []
    """Those that an editing tool or a patch was given."""
    decisions: list[Passage] = []
    steps: list[Passage] = []
    remarks: list[Passage] = []
    """Whatever else the user said: a decision need have no cue word, nor be in English."""


def digest_of(events: Iterable[Event]) -> Digest:
    reader = _Reader()
    for event in events:
        reader.take(event)
    return reader.finish()


class _Reader:
    def __init__(self) -> None:
        self._digest = Digest()
        self._files: dict[str, None] = {}
        self._texts: deque[Passage] = deque(maxlen=_KEPT_PASSAGES)
        self._plans: dict[str | None, Passage] = {}
        self._open_items: list[str] = []

    def take(self, event: Event) -> None:
        match event.kind:
            case EventKind.USER if event.text.strip():
                digest = self._digest
                digest.prompts += 1
                digest.last_prompt = event.text[:_PROMPT_CHARS]
                digest.first_prompt = digest.first_prompt or digest.last_prompt
                self._keep(event.text, Origin.USER)
            case EventKind.COMPACTION:
                self._keep(event.text, Origin.SUMMARY)
            case EventKind.ASSISTANT:
                for plan in _PROPOSED_PLAN.findall(event.text):
                    self._keep(plan, Origin.PLAN)
            case EventKind.TOOL_CALL:
                self._files |= dict.fromkeys(_edited_files(event))
                self._take_plan(event.call_id, event.arguments)
            case EventKind.TOOL_RESULT:
                offered = self._plans.pop(event.call_id, None)
                if event.failed and offered is not None and offered in self._texts:
                    self._texts.remove(offered)  # The user turned that plan down.

    def finish(self) -> Digest:
        digest = self._digest
        digest.files = list(self._files)
        digest.steps = [Passage(item, Origin.TODO) for item in self._open_items]
        for whole in reversed(self._texts):
            for heading, sentence in _sentences(whole.text):
                passage = Passage(sentence, whole.origin)
                if _STEPS_HEADING.search(heading) or _LOOKS_AHEAD.search(sentence):
                    digest.steps.append(passage)
                if _DECISIONS_HEADING.search(heading) or _DECIDES.search(sentence):
                    digest.decisions.append(passage)
                elif whole.origin in (Origin.USER, Origin.PLAN):
                    digest.remarks.append(passage)
        return digest

    def _keep(self, text: str, origin: Origin) -> Passage:
        self._texts.append(Passage(text[:_QUOTED_TEXT_CHARS], origin))
        return self._texts[-1]

    def _take_plan(self, call_id: str | None, arguments: Any) -> None:
        """Each call gives a whole to-do list, so only the last one counts."""
        if not isinstance(arguments, dict):
            return
        if isinstance(plan := arguments.get("plan"), str):
            self._plans[call_id] = self._keep(plan, Origin.PLAN)
        for key in _LIST_KEYS:
            if isinstance(items := arguments.get(key), list):
                self._open_items = list(_open_items(items))
        if isinstance(checklist := arguments.get("task_progress"), str):
            self._open_items = [sentence for _, sentence in _sentences(checklist)]


def _edited_files(call: Event) -> Iterator[str]:
    yield from _PATCHED_FILE.findall(call.text)
    if isinstance(call.arguments, dict) and _EDITING_TOOL.search(call.tool or ""):
        paths = map(call.arguments.get, _PATH_KEYS)
        yield from (path for path in paths if isinstance(path, str))


def _open_items(items: list[Any]) -> Iterator[str]:
    for item in items:
        if isinstance(item, dict) and item.get("status") not in _CLOSED:
            text = next(filter(None, map(item.get, _ITEM_KEYS)), None)
            if isinstance(text, str) and text.strip():
                yield " ".join(text.split())


def _sentences(text: str) -> Iterator[tuple[str, str]]:
    """Each with the heading above it. Code, questions and ticked items are left out."""
    heading, in_code = "", False
    for line in map(str.strip, text.splitlines()):
        bullet = _BULLET.match(line)
        line = line[bullet.end() :] if bullet else line
        if line.startswith("```"):
            in_code = not in_code
        elif in_code or (bullet and bullet["box"] in ("x", "X")):
            continue
        elif _HEADING.fullmatch(line):
            heading = line
        else:
            for sentence in map(str.strip, _SENTENCE_END.split(line)):
                if len(sentence) in _QUOTE_CHARS and not sentence.endswith(("?", "？")):
                    yield heading, sentence
