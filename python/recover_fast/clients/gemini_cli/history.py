"""Replays Gemini CLI's log of changes to a list of messages, keeping what the changes drop."""

from typing import Any

from msgspec import Struct, field

from recover_fast.clients.common.tree import ROOT, Tree
from recover_fast.clients.common.values import as_dict, as_list, as_text, joined
from recover_fast.clients.common.whole_json import open_document, shaped
from recover_fast.clients.reading import ReadContext
from recover_fast.system.folds import Facts

SNAPSHOT = "<state_snapshot>"
INJECTED = (SNAPSHOT, "<session_context>", "<hook_context>")
_MASKED = "<tool_output_masked>"


class LogFacts(Facts, frozen=True):
    record_marks = (("id", "timestamp", "type"), ("$set",), ("$patch",), ("$rewindTo",))


class Call(Struct, rename="camel"):
    id: str | None = None
    name: str | None = None
    args: Any = None
    status: Any = None
    timestamp: Any = None
    result: Any = None
    result_display: Any = None


class Message(Struct, rename="camel"):
    id: str | None = None
    timestamp: Any = None
    type: str | None = None
    content: Any = None
    thoughts: Any = None
    tool_calls: list[Call] | None = None

    @property
    def parts(self) -> list[dict[str, Any]]:
        return parts_of(self.content)

    @property
    def text(self) -> str:
        spoken = (as_text(part.get("text")) for part in self.parts if not part.get("thought"))
        return joined(spoken)

    @property
    def is_snapshot(self) -> bool:
        return self.type == "user" and SNAPSHOT in self.text and self.text.lstrip()[0] == "<"


class _Update(Struct, rename="camel"):
    id: str
    content: Any = None
    tool_calls: list[Call] | None = None


class _Record(Message):
    session_id: Any = None
    messages: Any = None
    set: dict[str, Any] | None = field(default=None, name="$set")
    patch: dict[str, Any] | None = field(default=None, name="$patch")
    rewind_to: str | None = field(default=None, name="$rewindTo")


class Entry(Struct, eq=False):
    message: Message
    node: int
    removed: bool = False
    """The model no longer sees it."""
    original: "Entry | None" = None
    """Set on the copy that a compaction made of a turn it kept."""


class History:
    """Every message that was ever in the list, in the order in which they were added.

    That is the order in which the user saw them, so `orderIds` is not applied.
    """

    def __init__(self, path: str, context: ReadContext) -> None:
        self.path = path
        self.context = context
        self.tree = Tree()
        self.entries: list[Entry] = []
        self._live: list[Entry] = []
        self._by_id: dict[str, Entry] = {}

    @classmethod
    def of_file(cls, path: str, context: ReadContext) -> "History":
        history = cls(path, context)
        if path.endswith(".json"):
            history.replace_all(open_document(path, context).fields.get("messages"))
        else:
            for _, record in context.records(path, _Record, LogFacts):
                history._apply(record)
        return history

    def replace_all(self, stored: Any) -> None:
        if not isinstance(stored, list):
            return
        messages = list(shaped(stored, Message, self.path, self.context))
        dropped = list(self._by_id.keys() - {message.id for message in messages})
        compacts = any(m.is_snapshot and m.id not in self._by_id for m in messages)
        if not compacts:
            self._remove(dropped)
        for message in messages:
            self._put(message)
        if compacts:
            self._remove(dropped)

    def _apply(self, record: _Record) -> None:
        if record.rewind_to is not None:
            entry = self._by_id.get(record.rewind_to)
            self._rewind(ROOT if entry is None else (entry.original or entry).node)
        elif record.patch is not None:
            self._patch(record.patch)
        elif record.set is not None:
            self.replace_all(record.set.get("messages"))
        elif record.session_id is not None:
            self.replace_all(record.messages)
        elif record.type is not None:
            self._put(record)
        else:
            self.context.unknown("(no type)")

    def _put(self, message: Message) -> None:
        if message.id in self._by_id:
            entry = self._by_id[message.id]
            entry.message, entry.removed = message, False
            return
        entry = Entry(message, self.tree.grow())
        self.entries.append(entry)
        self._live.append(entry)
        if message.id is not None:
            self._by_id[message.id] = entry

    def _patch(self, patch: dict[str, Any]) -> None:
        updates = [patch] if "id" in patch else patch.get("updates")
        for update in shaped(updates, _Update, self.path, self.context):
            if entry := self._by_id.get(update.id):
                _update(entry.message, update)
        self._remove([as_text(each) for each in as_list(patch.get("removeIds"))])

    def _rewind(self, node: int) -> None:
        """Abandon `node` and everything after it."""
        while self._live and self._live[-1].node >= node:
            self._by_id.pop(self._live.pop().message.id or "", None)
        self.tree.tip = self._live[-1].node if self._live else ROOT

    def _remove(self, message_ids: list[str]) -> None:
        """Removing the latest messages undoes them. Older ones only leave the model's view."""
        found = {entry for each in message_ids if (entry := self._by_id.get(each))}
        removed = sorted((entry for entry in found if not entry.removed), key=lambda e: e.node)
        if not removed:
            return
        for entry in removed:
            entry.removed = True
        later = [entry for entry in self._live if entry.node > removed[-1].node]
        snapshots = [entry.node for entry in later if entry.message.is_snapshot]
        if snapshots:
            _mark_copies([entry for entry in later if entry.node > snapshots[-1]], removed)
            return
        undone = None
        for entry in reversed(self._live):
            if entry in found:
                undone = entry
            elif entry.message.type in ("user", "gemini"):
                break
        if undone:
            self._rewind(undone.node)


def parts_of(content: Any) -> list[dict[str, Any]]:
    """Content is a part or a list of them, and a part is text or an object."""
    parts = content if isinstance(content, list) else [content]
    return [{"text": part} if isinstance(part, str) else as_dict(part) for part in parts]


def _update(message: Message, update: _Update) -> None:
    if update.content is not None:
        message.content = update.content
    results = {call.id: call.result for call in update.tool_calls or () if call.result}
    for call in message.tool_calls or ():
        # To save tokens the client later masks old outputs. The user saw the whole of them.
        if call.id in results and not (call.result and _MASKED in str(results[call.id])):
            call.result = results[call.id]


def _mark_copies(candidates: list[Entry], removed: list[Entry]) -> None:
    originals: dict[object, list[Entry]] = {}
    for entry in removed:
        originals.setdefault(_likeness(entry.message), []).append(entry)
    for entry in reversed(candidates):
        if alike := originals.get(_likeness(entry.message)):
            original = alike.pop()
            entry.original = original.original or original


def _likeness(message: Message) -> object:
    """What a message has in common with its copy, which holds its calls as parts."""
    called = {call.name for call in message.tool_calls or ()}
    for part in message.parts:
        for key in ("functionCall", "functionResponse"):
            if key in part:
                called.add(as_text(as_dict(part[key]).get("name")))
    return message.type, "".join(message.text.split()), frozenset(called)
