"""Turns events into steps that an API accepts, mending them by the rules of `repair`."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from recover_fast.clients import ADAPTERS
from recover_fast.clients.writing import (
    NativeTarget,
    Prompt,
    Reply,
    Result,
    Step,
    Summary,
    Target,
    ToolCall,
)
from recover_fast.migrating.calls import Calls
from recover_fast.migrating.images import text_and_images
from recover_fast.migrating.source import REPORT_TAG, Source
from recover_fast.migrating.window import SENT_WHOLE, WORKING_SET, Slot, Window
from recover_fast.model import Event, EventKind, Image

NO_RESULT = (
    "No result was recorded: the call was interrupted, or its output was not saved."
    " Its outcome is unknown."
)
NO_PROMPT = "[The prompt that began this conversation was not recorded.]"
_ORPHAN = "[The result of a tool call that was not recorded, or came long before:]\n"


class Steps:
    def __init__(self, source: Source, target: Target) -> None:
        self._source, self._target, self._tally = source, target, target.tally
        cwd = next(iter(source.origin.cwds), target.heading.cwd)
        self._calls = Calls(source.client, cwd, self._tally)
        self._window = Window()
        self._time = source.origin.created_at
        self._replying: Slot | None = None
        self._waiting: dict[str | None, list[tuple[Slot, ToolCall]]] = {}
        """By their ids in the source, the calls that have no result yet."""
        self._started = False

    def of(self, events: Iterable[Event]) -> Iterator[Step]:
        window = self._window
        adders = {
            EventKind.USER: self._add_prompt,
            EventKind.SYSTEM: self._add_report,
            EventKind.ASSISTANT: self._add_text,
            EventKind.THOUGHT: self._add_text,
            EventKind.TOOL_CALL: self._add_call,
            EventKind.TOOL_RESULT: self._add_result,
        }
        for event in events:
            self._time = event.time or self._time
            if add := adders.get(event.kind):
                add(event)
            else:
                yield from self._compact(event)
            if window.size > SENT_WHOLE:
                yield from self._put_behind(window.shrink_to(SENT_WHOLE))
        if window.overflowed:
            yield from self._put_behind(window.shrink_to(WORKING_SET))
            self._tally.changed["history_shortened"] += 1
            digest = window.digest(self._start_time(), f"{self._source.client}:{self._source.id}")
            yield digest if self._target.takes_summaries else Prompt(digest.time, digest.text)
        yield from self._finished(window.all_but(0))

    def _start_time(self) -> datetime:
        return self._window.slots[0].step.time if self._window.slots else self._time

    def _open(self, step: Prompt | Reply, node: int) -> Slot:
        self._started = True
        self._window.slots.append(slot := Slot(step, node))
        return slot

    def _content(self, event: Event, takes_images: bool) -> tuple[str, tuple[Image, ...]]:
        if not event.images:
            return event.text, ()
        is_native = isinstance(self._target, NativeTarget)
        return text_and_images(event, self._tally, inline=takes_images, linked=is_native)

    def _add_prompt(self, event: Event) -> None:
        text, images = self._content(event, self._target.takes_images)
        if not images and (not text or text.isspace()):
            self._tally.dropped["empty_text"] += 1
            return
        self._replying = None
        slot = self._open(Prompt(self._time, text, images), event.node)
        self._window.grow(slot, text, images)

    def _add_report(self, event: Event) -> None:
        """In Claude Code's own tag, so that no model takes it for the user's words."""
        self._begin(event)
        self._replying, text = None, event.text
        if not text.startswith(f"<{REPORT_TAG}>"):
            text = f"<{REPORT_TAG}>\n{text}\n</{REPORT_TAG}>"
        slot = self._open(Prompt(self._time, text, typed=False), event.node)
        self._window.grow(slot, text)

    def _begin(self, event: Event) -> None:
        """The APIs want a prompt first, and the pickers list no session without one."""
        if not self._started:
            self._tally.changed["first_prompt_missing"] += 1
            self._add_prompt(Event(EventKind.USER, text=NO_PROMPT, node=event.node))

    def _add_text(self, event: Event) -> None:
        if not event.text or event.text.isspace():
            self._tally.dropped["empty_text"] += 1
        elif not self._target.takes_thoughts and event.kind is EventKind.THOUGHT:
            self._tally.dropped["reasoning"] += 1
        else:
            self._add_to_reply(event, event)

    def _add_call(self, event: Event) -> None:
        slot = self._add_to_reply(call := self._calls.call(event), event)
        waiting = self._waiting.get(event.call_id)
        if waiting and waiting[0][0] is slot:
            waiting.append((slot, call))
        else:
            self._waiting[event.call_id] = [(slot, call)]

    def _add_to_reply(self, part: Event | ToolCall, event: Event) -> Slot:
        slot = self._replying
        if slot is None or not slot.is_open or slot.size > WORKING_SET // 2:
            self._begin(event)
            slot = self._replying = self._open(Reply(self._time), event.node)
        assert isinstance(slot.step, Reply)
        slot.step.parts.append(part)
        self._window.grow(slot, event.text)
        return slot

    def _add_result(self, event: Event) -> None:
        self._replying = None
        waiting = self._waiting.pop(event.call_id, None)
        if not waiting or not waiting[0][0].is_open:
            self._tally.changed["orphan_tool_result"] += 1
            text = _ORPHAN + ("It failed.\n" if event.failed else "") + event.text
            self._add_prompt(Event(EventKind.USER, text=text, images=event.images, node=event.node))
            return
        slot, call = waiting.pop(0)
        if waiting:
            self._waiting[event.call_id] = waiting
        text, images = self._content(event, self._target.takes_result_images)
        if event.failed and not text.strip():
            text = "The call failed, with no output."
        call.answered = True
        result = Result(call, self._time, text, event.failed, images, self._calls.work(call, event))
        assert isinstance(slot.step, Reply)
        slot.step.results.append(result)
        self._window.grow(slot, text, images)

    def _compact(self, event: Event) -> Iterator[Step]:
        """Without a summary that the target can use, the turns behind it are sent in its place."""
        window, self._replying = self._window, None
        if not event.text.strip():
            self._tally.dropped["compacted_encrypted"] += 1
            return
        window.note_summary(event.text)
        if not self._target.takes_summaries:
            if window.slots or window.overflowed:
                self._tally.dropped["summaries"] += 1
            else:
                self._add_prompt(event)
            return
        self._begin(event)
        yield from self._finished(window.all_but(self._kept_beside(event)))
        self._tally.carried["summaries"] += 1
        yield Summary(self._start_time(), event.text)
        window.start_after(event.text)

    def _kept_beside(self, compaction: Event) -> int:
        """How many of the latest steps the source went on sending: its summary omits them."""
        slots = self._window.slots
        if isinstance(first_node := compaction.details, int):
            return sum(slot.node >= first_node for slot in slots)
        if ADAPTERS[self._source.client].summaries_omit_last_turn:
            turns = (
                n for n, slot in enumerate(reversed(slots), 1) if isinstance(slot.step, Prompt)
            )
            return next(turns, 0)
        return 0

    def _put_behind(self, slots: Iterable[Slot]) -> Iterator[Step]:
        if self._target.takes_summaries:
            yield from self._finished(slots)
            return
        self._tally.dropped["earlier_steps"] += sum(1 for _ in slots)

    def _finished(self, slots: Iterable[Slot]) -> Iterator[Step]:
        carried = self._tally.carried
        for slot in slots:
            if not isinstance(step := slot.step, Reply):
                carried["prompts" if step.typed else "task_reports"] += 1
                carried["images"] += len(step.images)
                yield step
                continue
            calls = 0
            for part in step.parts:
                if isinstance(part, ToolCall):
                    calls += 1
                else:
                    carried["reasoning" if part.kind is EventKind.THOUGHT else "answers"] += 1
            carried["tool_calls"] += calls
            carried["tool_results"] += len(step.results)
            for result in step.results:
                if result.images:
                    carried["images"] += len(result.images)
            if calls == len(step.results):
                yield step
            else:
                yield from self._answered(step)

    def _answered(self, reply: Reply) -> Iterator[Reply]:
        """Gives each call that has no result one that says so, before the text that follows it."""
        results = {result.call.id: result for result in reply.results}
        piece = Reply(reply.time)
        for part in reply.parts:
            if isinstance(part, ToolCall):
                if not part.answered:
                    self._tally.changed["unanswered_tool_call"] += 1
                    work = self._calls.work(part, None)
                    results[part.id] = Result(part, reply.time, NO_RESULT, True, (), work)
                piece.results.append(results[part.id])
            elif piece.results:
                yield piece
                piece = Reply(reply.time)
            piece.parts.append(part)
        yield piece
