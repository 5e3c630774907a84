"""A chat's state, and the replay of the editor's log of changes to it."""

from enum import IntEnum
from typing import Any

from msgspec import Struct

from recover_fast.clients.common.tree import ROOT, Tree
from recover_fast.clients.common.values import as_dict, as_list, as_text
from recover_fast.clients.reading import ReadContext
from recover_fast.system.folds import Facts

Request = dict[str, Any]

_MOST_LOST_REQUESTS = 100


class LogFacts(Facts, frozen=True):
    record_marks = (("kind", "k"),)


class _Operation(IntEnum):
    REPLACE_ALL = 0
    SET = 1
    APPEND = 2
    DELETE = 3


class _Change(Struct, gc=False):
    kind: int | None = None
    k: list[str | int] = []
    v: Any = None
    i: int | None = None


class Chat:
    """A session's fields as they are now, and every request that it has had."""

    def __init__(self, fields: Any = None) -> None:
        self.fields = as_dict(fields)
        self._seen: dict[object, tuple[object, Request]] = {}
        """By key, in order of first appearance: the key of the request before, and the request."""

    @classmethod
    def replay(cls, path: str, context: ReadContext) -> "Chat":
        chat = cls()
        for _, change in context.records(path, _Change, LogFacts):
            if change.kind not in tuple(_Operation):
                context.unknown(f"kind {change.kind}")
            elif change.k[:1] != ["inputState"]:  # The draft in the input box, often huge.
                chat._apply(change, context)
        return chat

    @property
    def requests(self) -> list[Request]:
        return [each for each in as_list(self.fields.get("requests")) if isinstance(each, dict)]

    def turns(self) -> tuple[list[tuple[int, Request]], Tree]:
        """Every request with its node. Those that were undone are off the live branch."""
        live = self._remember()
        in_order, is_live = iter(live), set(live)
        tree = Tree()
        nodes: dict[object, int] = {}
        turns = []
        for slot in self._seen:
            key = next(in_order) if slot in is_live else slot
            before, request = self._seen[key]
            nodes[key] = tree.grow() if key in is_live else tree.add(nodes.get(before, ROOT))
            turns.append((nodes[key], request))
        return turns, tree

    def _remember(self) -> list[object]:
        """Note the present requests before a change drops any. Gives the live ones' keys."""
        live: dict[object, None] = {}
        before: object = None
        for request in self.requests:
            key: object = as_text(request.get("requestId"))
            if not key or key in live:
                key = id(request)
            self._seen[key] = (before, request)
            before = key
            if not _is_undone(request):
                live[key] = None
        return list(live)

    def _apply(self, change: _Change, context: ReadContext) -> None:
        only_adds = change.kind == _Operation.APPEND and change.i is None
        if change.k[:1] in ([], ["requests"]) and len(change.k) <= 2 and not only_adds:
            self._remember()
        if change.kind == _Operation.REPLACE_ALL:
            self.fields = as_dict(change.v)
            return
        try:
            _change(self._holder(change.k), change.k[-1], change)
        except (LookupError, TypeError, AttributeError):
            context.unknown("(a change to something that is not there)")

    def _holder(self, path: list[str | int]) -> Any:
        """What holds the last step of `path`. Whatever a damaged line took is made again."""
        if len(path) > 1 and path[0] == "requests" and isinstance(path[1], int):
            requests = self.fields.setdefault("requests", [])
            if (lost := path[1] + 1 - len(requests)) <= _MOST_LOST_REQUESTS:
                requests.extend({} for _ in range(lost))
        holder: Any = self.fields
        for step in path[:-1]:
            if isinstance(step, str) and holder.get(step) is None:
                holder[step] = {}
            holder = holder[step]
        return holder


def _change(holder: Any, key: str | int, change: _Change) -> None:
    if isinstance(holder, dict) and not isinstance(key, str):
        raise TypeError
    if change.kind == _Operation.APPEND:
        items = as_list(holder.get(key) if isinstance(holder, dict) else holder[key])
        if change.i is not None:
            del items[max(change.i, 0) :]
        items += as_list(change.v)
        holder[key] = items
    elif isinstance(holder, list) and key == len(holder):
        holder.append(change.v)
    else:
        holder[key] = change.v if change.kind == _Operation.SET else None


def _is_undone(request: Request) -> bool:
    """After an undo a request stays in the list until the next prompt is sent."""
    mark = request.get("shouldBeRemovedOnSend")
    return bool(mark) and not as_dict(mark).get("afterUndoStop")
